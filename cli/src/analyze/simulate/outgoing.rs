//! A request as the caller's Envoy would send it on, before any jwt-split filter.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use datasketches::theta::ThetaSketch;
use jwt_split_core::tokens_in;
use jwt_split_traffic::{Departure, Header, Protocol, Request};

use super::balancer::Balancer;
use super::clock::Clock;
use super::headers::{
    PEER_METADATA, REST_HTTP2_BYTES, REST_RESPONSE_HEAD_BYTES, add, add_credentials,
    add_peer_metadata, forwarded, http1_bytes, request_id, typical,
};
use super::service::{self, Service};
use super::usage::{Heads, Usage};
use crate::analyze::options::Mesh;
use crate::analyze::read::tokens::Found;
use crate::jwt::Jwt;
use crate::sums::{distinct, hash};

pub(super) struct Outgoing {
    pub(super) headers: Vec<Header>,
    /// Which of the headers are JWTs.
    tokens: Range<usize>,
    pub(super) balanced: Departure,
    /// With a hash on `authorization`.
    pub(super) hashed: Departure,
    pub(super) is_from_gateway: bool,
    /// Empty if the input names none.
    pub(super) host: String,
    pub(super) subjects: Vec<u64>,
    /// All but the bytes of its headers.
    pub(super) usage: Usage,
    is_http1: bool,
    /// What HTTP/2 adds to its response, less what it saves there.
    http2_response: f64,
    /// The peer metadata of an HTTP/1.1 response, if the input does not hold it.
    http1_response: f64,
}

pub(super) struct Forwarder {
    mesh: Mesh,
    balancer: Balancer,
    requests: u64,
    pub(super) clock: Clock,
    pub(super) callers: ThetaSketch,
    pub(super) domains: BTreeSet<String>,
    /// Whether any request was captured behind the receiver's sidecar.
    has_inbound: bool,
}

impl Forwarder {
    pub(super) fn new(mesh: Mesh) -> Self {
        Self {
            mesh,
            balancer: Balancer::new(mesh),
            requests: 0,
            clock: Clock::new(mesh.rate),
            callers: distinct(),
            domains: BTreeSet::new(),
            has_inbound: false,
        }
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let inbound = self.has_inbound.then_some(
            "Behind a receiver's sidecar all pods of a caller look like one, so references seem \
             better than they are. Capture in the calling pod, or multiply --workers by the \
             calling pods.",
        );
        self.clock.note().into_iter().chain(inbound).map(str::to_owned).collect()
    }

    pub(super) fn forward(&mut self, request: &Request, found: &Found<'_>) -> Outgoing {
        let captured = request.captured.as_ref();
        let protocol = request.protocol.unwrap_or(self.mesh.protocol);
        let (mut headers, other_bytes) = match captured {
            Some(_) => (forwarded(&request.other_headers), 0.0),
            None => typical(request, protocol),
        };
        let tokens = add_credentials(&mut headers, request, found);
        self.requests += 1;
        add(&mut headers, "x-forwarded-proto", "http");
        add(&mut headers, "x-request-id", &request_id(self.requests));

        let host = request.destination.as_deref().map(service::host).unwrap_or_default();
        let is_doubtful = !request.is_out_of_reach && !self.is_service(&host);
        let is_in_mesh = !request.is_out_of_reach && !is_doubtful;
        // Responses carry the same, and only HPACK makes that cheap.
        let added_peer_bytes =
            if self.mesh.istio && is_in_mesh { add_peer_metadata(&mut headers) } else { 0 };
        let peer_bytes = headers.iter().filter(|it| it.0.starts_with(PEER_METADATA.as_bytes()));
        let peer_bytes = peer_bytes.map(http1_bytes).sum::<usize>();

        let caller = caller(request);
        self.callers.update(caller);
        self.has_inbound |= captured.is_some_and(|it| ISTIO_INBOUND.contains(&it.client));
        let service = hash((&request.destination, protocol));
        let time = self.clock.advance(request.time);
        let (balanced, hashed, goes_on) = self.balancer.pick(request, caller, service, time);
        let (has_token, is_rest) = (found.jwts().next().is_some(), protocol == Protocol::Http1);
        let is_http1 = is_rest && !(self.mesh.already_http2 && is_in_mesh);
        // Only a capture between the proxies holds a response's peer metadata.
        let captured_peer_bytes = captured.map_or(0, |_| peer_bytes - added_peer_bytes);
        Outgoing {
            headers,
            tokens,
            balanced,
            hashed,
            is_from_gateway: self.mesh.is_gateway().unwrap_or(request.is_from_gateway),
            host,
            subjects: found.jwts().map(Jwt::subject).collect(),
            usage: Usage {
                requests: 1.0,
                with_token: has_token.into(),
                upgradable: (is_http1 && is_in_mesh).into(),
                out_of_reach: (has_token && !is_in_mesh).into(),
                doubtful: (has_token && is_doubtful).into(),
                going_on: goes_on.into(),
                token_length: found.jwts().map(|jwt| jwt.text.len() as f64).sum(),
                captured_heads: captured.map_or(0.0, |captured| captured.head_bytes as f64),
                other_bytes,
                ..Usage::default()
            },
            is_http1,
            http1_response: (peer_bytes - captured_peer_bytes) as f64,
            http2_response: match is_rest {
                true => REST_HTTP2_BYTES - REST_RESPONSE_HEAD_BYTES - captured_peer_bytes as f64,
                false => 0.0,
            },
        }
    }

    /// A host that the input leaves out is taken for one.
    fn is_service(&mut self, host: &str) -> bool {
        let service = Service::of(host);
        if let Some(domain) = service.as_ref().and_then(|service| service.domain) {
            self.domains.extend((self.domains.len() < MAX_DOMAINS).then(|| domain.to_owned()));
            return self.domains.contains(domain);
        }
        service.is_some() || host.is_empty() || self.mesh.is_gateway() == Some(true)
    }
}

impl Outgoing {
    pub(super) fn is_compressible(&self) -> bool {
        self.usage.with_token > self.usage.out_of_reach
    }

    /// From the bytes of its headers in each version of HTTP.
    pub(super) fn heads(&self, http1: f64, http2: f64) -> Heads {
        let (http1, http2) = (http1 + self.http1_response, http2 + self.http2_response);
        let today = if self.is_http1 { http1 } else { http2 };
        Heads { today, upgraded: if self.usage.upgradable > 0.0 { http2 } else { today } }
    }

    pub(super) fn without_tokens(&self) -> Vec<Header> {
        let strip = |(name, value): &Header| {
            let (tokens, mut rest) = (Vec::from_iter(tokens_in(value)), value.clone());
            for (start, token) in tokens.into_iter().rev() {
                rest.drain(start..start + token.len());
            }
            (name.clone(), rest)
        };
        let (before, after) =
            (&self.headers[..self.tokens.start], &self.headers[self.tokens.end..]);
        before.iter().chain(after).map(strip).collect()
    }

    /// Roughly the memory that it takes.
    pub(super) fn memory(&self) -> usize {
        let text: usize = self.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        size_of::<Self>() + self.headers.capacity() * (size_of::<Header>() + 32) + text
    }
}

/// Stands for the proxy that would send it on. Each has connections of its own.
fn caller(request: &Request) -> u64 {
    let value = |name: &str| {
        request.other_headers.iter().find(|it| it.0 == name.as_bytes()).map(|it| &it.1)
    };
    let (pod, workload) = (value("x-envoy-peer-metadata-id"), value("x-forwarded-client-cert"));
    // Several callers may share a host, but each has a sidecar of its own there.
    let ends = request.captured.as_ref().filter(|_| pod.is_none()).map(|captured| {
        (captured.client, Some(captured.server).filter(|server| server.ip().is_loopback()))
    });
    hash((&request.caller, ends, pod, workload))
}

/// Where Istio's sidecar calls its own application from.
const ISTIO_INBOUND: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(127, 0, 0, 6)), IpAddr::V6(Ipv6Addr::new(0, 0, 0, 0, 0, 0, 0, 6))];
const MAX_DOMAINS: usize = 8;
