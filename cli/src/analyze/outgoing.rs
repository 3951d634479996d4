//! A request as the caller's Envoy would send it on, before any jwt-split filter.

use jwt_split_traffic::{Header, Request};

use super::clock::Clock;
use crate::distinct;
use crate::jwt::{self, Jwt};
use crate::sender::Departure;

pub(super) struct Outgoing {
    /// Envoy pools requests, so all from one host to one authority share a connection.
    pub(super) departure: Departure,
    pub(super) headers: Vec<Header>,
    /// Which of the headers holds a JWT.
    pub(super) token: Option<usize>,
}

pub(super) struct Forwarder {
    pub(super) credential_header: String,
    pub(super) istio: bool,
    pub(super) requests: u64,
    pub(super) clock: Clock,
}

impl Forwarder {
    pub(super) fn forward(&mut self, request: &Request, jwt: Option<&Jwt<'_>>) -> Outgoing {
        let mut headers = match &request.captured {
            Some(captured) => captured.other_headers.clone(),
            None => grpc_headers(request.path.as_deref().unwrap_or("/shop.Cart/GetCart")),
        };
        let authority = headers.iter().find(|(name, _)| name == b":authority");
        let connection = distinct::hash((request.captured.as_ref().map(|c| c.client), authority));

        let token = jwt.map(|_| headers.len());
        if let Some(credential) = request.credential() {
            let scheme = &credential[..credential.len() - jwt::token(credential).len()];
            let value =
                jwt.map_or_else(|| credential.to_vec(), |jwt| [scheme, &jwt.whole()].concat());
            headers.push((self.credential_header.clone().into_bytes(), value));
        }

        self.requests += 1;
        let mut add = |name: &str, value: &str| {
            if headers.iter().all(|(present, _)| present != name.as_bytes()) {
                headers.push((name.into(), value.into()));
            }
        };
        add("x-forwarded-proto", "http");
        // Its characters cost the same with and without a token. What counts is its room in the table.
        add("x-request-id", &format!("{:036}", self.requests));
        if self.istio {
            add("x-envoy-peer-metadata", &PEER_METADATA_PIECE.repeat(12));
            add("x-envoy-peer-metadata-id", PEER_ID);
        }
        let departure = Departure { connection, time: self.clock.advance(request.time) };
        Outgoing { departure, headers, token }
    }
}

impl Outgoing {
    /// Roughly the memory that it takes.
    pub(super) fn memory(&self) -> usize {
        let text: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        size_of::<Self>() + self.headers.capacity() * (size_of::<Header>() + 32) + text
    }
}

/// Traces and lists do not say what else a request had, so it is taken for a gRPC call.
fn grpc_headers(path: &str) -> Vec<Header> {
    let headers = [
        (":method", "POST"),
        (":scheme", "http"),
        (":path", path),
        (":authority", "cart.shop:7070"),
        ("te", "trailers"),
        ("content-type", "application/grpc"),
    ];
    headers.map(|(name, value)| (name.into(), value.into())).into()
}

/// Istio's header is a protobuf in base64, about twelve times as long as this.
const PEER_METADATA_PIECE: &str = "ChoKCkNMVVNURVJfSUQSDBoKS3ViZXJuZXRlcwoT";
const PEER_ID: &str = "sidecar~10.244.0.12~frontend-5c8d7f6b94-abcde.shop~shop.svc.cluster.local";
