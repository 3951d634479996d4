//! A request as the caller's Envoy would send it on, before any jwt-split filter.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use jwt_split_traffic::{self as traffic, Header, Request};

use super::block::http1_bytes;
use super::clock::Clock;
use super::destination;
use super::mesh::{Balancer, Mesh, Protocol};
use super::sender::Departure;
use crate::read::distinct::Distinct;
use crate::read::jwt::Jwt;
use crate::read::tokens::Found;
use crate::read::{distinct, jwt};

pub(super) struct Outgoing {
    pub(super) call: Call,
    pub(super) headers: Vec<Header>,
    /// Which of the headers hold JWTs.
    pub(super) tokens: Range<usize>,
    /// The JWTs that are inside others.
    pub(super) embedded: Vec<Vec<u8>>,
}

/// All that matters of a request but its headers.
pub(super) struct Call {
    balanced: Departure,
    /// The endpoint that a hash of its token would choose.
    hashed_endpoint: u32,
    pub(super) protocol: Protocol,
    /// Empty if the input names none.
    pub(super) host: String,
    pub(super) subjects: Vec<u64>,
    /// Of all its tokens together.
    pub(super) token_length: u64,
    pub(super) captured_head: u64,
    /// Its body, its response and their framing, as far as no capture held them.
    pub(super) other_bytes: u64,
    /// The part of those that HTTP/2 is known to save.
    pub(super) upgrade_saves: u64,
}

impl Call {
    pub(super) fn departure(&self, is_hashed: bool) -> Departure {
        let endpoint = if is_hashed { self.hashed_endpoint } else { self.balanced.endpoint };
        Departure { endpoint, ..self.balanced }
    }
}

pub(super) struct Forwarder {
    mesh: Mesh,
    balancer: Balancer,
    pub(super) requests: u64,
    pub(super) clock: Clock,
    pub(super) callers: Distinct,
    /// Whether any request was captured behind the receiver's sidecar.
    has_inbound: bool,
}

impl Forwarder {
    pub(super) fn new(mesh: Mesh, clock: Clock) -> Self {
        let (balancer, callers) = (Balancer::new(mesh), Distinct::default());
        Self { mesh, balancer, requests: 0, clock, callers, has_inbound: false }
    }

    pub(super) fn caveats(&self) -> Vec<String> {
        let inbound = self.has_inbound.then_some(
            "Behind a receiver's sidecar all pods of a caller look like one, so references and a \
             tuned Envoy seem better than they are. Capture in the calling pod, or multiply \
             --workers by the calling pods.",
        );
        self.clock.caveat().into_iter().chain(inbound).map(str::to_owned).collect()
    }

    pub(super) fn forward(&mut self, request: &Request, found: &Found<'_>) -> Outgoing {
        let captured = request.captured.as_ref();
        let protocol = match request.protocol {
            Some(traffic::Protocol::Http1) => Protocol::Http1,
            Some(_) => Protocol::Http2,
            None => self.mesh.protocol,
        };
        let (mut headers, other_bytes) = match captured {
            Some(captured) => (forwarded(&captured.other_headers), 0),
            None => typical(request, protocol),
        };
        headers.extend(found.others.iter().map(|&(name, value)| (name.into(), value.into())));
        if captured.is_none() && request.listed_headers.is_empty() && !found.embedded.is_empty() {
            let cookie =
                |(jwt, n): (&Jwt<'_>, u32)| [format!("session{n}=").into(), jwt.whole()].concat();
            let cookies: Vec<_> = found.embedded.iter().zip(1..).map(cookie).collect();
            headers.push((b"cookie".into(), cookies.join(&b"; "[..])));
        }
        let tokens = headers.len()..headers.len() + found.tokens.len();
        for token in &found.tokens {
            let value = &token.credential.value;
            let scheme = &value[..value.len() - jwt::token(value).len()];
            headers.push((token.header.into(), [scheme, &token.jwt.whole()].concat()));
        }

        self.requests += 1;
        add(&mut headers, "x-forwarded-proto", "http");
        add(&mut headers, "x-request-id", &request_id(self.requests));
        // Responses carry the same, and only HPACK makes that cheap.
        let peer_bytes = if self.mesh.istio { add_peer_metadata(&mut headers) } else { 0 };
        let upgrade_saves = if protocol == Protocol::Http1 { peer_bytes as u64 } else { 0 };

        let caller = caller(request);
        self.callers.add(caller);
        self.has_inbound |= captured.is_some_and(|it| ISTIO_INBOUND.contains(&it.client));
        let service = distinct::hash((&request.destination, protocol));
        let time = self.clock.advance(request.time);
        let balanced = self.balancer.pick(caller, service, captured.map(|c| c.connection), time);
        let hashed = found.tokens.first().map(|token| self.balancer.by_hash(token.jwt.text));
        let call = Call {
            balanced,
            hashed_endpoint: hashed.unwrap_or(balanced.endpoint),
            protocol,
            host: request.destination.as_deref().map(destination::host).unwrap_or_default(),
            subjects: found.jwts().map(Jwt::subject).collect(),
            token_length: found.jwts().map(|jwt| jwt.text.len() as u64).sum(),
            captured_head: captured.map_or(0, |captured| captured.head_bytes as u64),
            other_bytes: other_bytes.saturating_add(upgrade_saves),
            upgrade_saves,
        };
        Outgoing {
            call,
            headers,
            tokens,
            embedded: found.embedded.iter().map(Jwt::whole).collect(),
        }
    }
}

impl Outgoing {
    pub(super) fn borrowed(&self) -> Vec<jwt_split_core::Header<'_>> {
        self.headers.iter().map(|(name, value)| (&**name, &**value)).collect()
    }

    pub(super) fn has_tokens(&self) -> bool {
        !self.tokens.is_empty() || !self.embedded.is_empty()
    }

    /// The first header with a token.
    pub(super) fn main_header(&self) -> Option<usize> {
        self.tokens.clone().next().or_else(|| self.without_embedded().next().map(|(at, _)| at))
    }

    /// Each header that has tokens inside its value: its position, and its value without them.
    pub(super) fn without_embedded(&self) -> impl Iterator<Item = (usize, Vec<u8>)> {
        let headers = self.headers.iter().take(self.tokens.start).enumerate();
        headers.filter(|_| !self.embedded.is_empty()).filter_map(|(position, (_, value))| {
            let mut rest = value.clone();
            for token in &self.embedded {
                if let Some(start) = memchr::memmem::find(&rest, token) {
                    rest.drain(start..start + token.len());
                }
            }
            (rest.len() < value.len()).then_some((position, rest))
        })
    }

    /// Roughly the memory that it takes.
    pub(super) fn memory(&self) -> usize {
        let text: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        let text = text + self.embedded.iter().map(Vec::len).sum::<usize>();
        size_of::<Self>() + self.headers.capacity() * (size_of::<Header>() + 32) + text
    }
}

/// Stands for the proxy that would send it on. Each has connections of its own.
fn caller(request: &Request) -> u64 {
    let headers = request.captured.as_ref().map_or(&request.listed_headers, |it| &it.other_headers);
    let value = |name: &str| headers.iter().find(|it| it.0 == name.as_bytes()).map(|it| &it.1);
    let (pod, workload) = (value("x-envoy-peer-metadata-id"), value("x-forwarded-client-cert"));
    // Several callers may share a host, but each has a sidecar of its own there.
    let ends = request.captured.as_ref().filter(|_| pod.is_none()).map(|captured| {
        (captured.client, Some(captured.server).filter(|server| server.ip().is_loopback()))
    });
    distinct::hash((&request.caller, ends, pod, workload))
}

/// Envoy drops the headers that are about one connection.
fn forwarded(headers: &[Header]) -> Vec<Header> {
    let dropped: [&[u8]; 4] = [b"connection", b"keep-alive", b"upgrade", b"http2-settings"];
    headers.iter().filter(|(name, _)| !dropped.contains(&&**name)).cloned().collect()
}

/// Where a text does not list a request's headers, it is taken for a bare gRPC or REST call. Gives
/// its headers, and all its other bytes.
fn typical(request: &Request, protocol: Protocol) -> (Vec<Header>, u64) {
    let (body, response) = (request.body_bytes.unwrap_or(0), request.response_bytes.unwrap_or(0));
    let length = body.to_string();
    let listed = forwarded(&request.listed_headers);
    let (method, more): (_, &[_]) = match protocol {
        _ if !listed.is_empty() => ("GET", &[]),
        Protocol::Http2 => ("POST", &GRPC_HEADERS),
        Protocol::Http1 if body == 0 => ("GET", &[]),
        Protocol::Http1 => ("POST", &[("content-length", &*length)]),
    };
    let framing = match protocol {
        Protocol::Http2 => GRPC_FRAMING_BYTES,
        Protocol::Http1 => REST_RESPONSE_HEAD_BYTES,
    };
    let pseudo = [
        (":method", method),
        (":scheme", "http"),
        (":path", request.path.as_deref().unwrap_or("/shop.Cart/GetCart")),
        (":authority", request.destination.as_deref().unwrap_or("cart.shop:7070")),
    ];
    let mut headers: Vec<Header> =
        pseudo.iter().chain(more).map(|&(name, value)| (name.into(), value.into())).collect();
    for header in listed {
        match headers[..pseudo.len()].iter_mut().find(|assumed| assumed.0 == header.0) {
            Some(assumed) => *assumed = header,
            None => headers.push(header),
        }
    }
    (headers, body.saturating_add(response).saturating_add(framing))
}

/// Adds a header unless the request has one, and gives the HTTP/1.1 bytes that it added.
fn add(headers: &mut Vec<Header>, name: &str, value: &str) -> usize {
    if headers.iter().any(|(present, _)| present == name.as_bytes()) {
        return 0;
    }
    headers.push((name.into(), value.into()));
    http1_bytes((name.as_bytes(), value.as_bytes()))
}

fn add_peer_metadata(headers: &mut Vec<Header>) -> usize {
    add(headers, "x-envoy-peer-metadata", &PEER_METADATA_PIECE.repeat(12))
        + add(headers, "x-envoy-peer-metadata-id", PEER_ID)
}

/// As long as a UUID, before and after Huffman coding.
fn request_id(number: u64) -> String {
    format!("{number:016x}-47c9-4e5b-b8d3-9f6e")
}

/// Where Istio's sidecar calls its own application from.
const ISTIO_INBOUND: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(127, 0, 0, 6)), IpAddr::V6(Ipv6Addr::new(0, 0, 0, 0, 0, 0, 0, 6))];

const GRPC_HEADERS: [(&str, &str); 2] = [("te", "trailers"), ("content-type", "application/grpc")];
/// Six frame headers, two message prefixes, and the response's headers and trailers as indexes.
const GRPC_FRAMING_BYTES: u64 = 6 * 9 + 2 * 5 + 12;
/// The status, `content-length`, `date`, `server` and `x-envoy-upstream-service-time`.
const REST_RESPONSE_HEAD_BYTES: u64 = 125;

/// Istio's header is a protobuf in base64, about twelve times as long as this.
const PEER_METADATA_PIECE: &str = "ChoKCkNMVVNURVJfSUQSDBoKS3ViZXJuZXRlcwoT";
const PEER_ID: &str = "sidecar~10.244.0.12~frontend-5c8d7f6b94-abcde.shop~shop.svc.cluster.local";
