//! The headers that cross the hop: those of the input, those it leaves out, and Envoy's own.

use std::ops::Range;

use jwt_split_traffic::{Header, Protocol, Request};

use crate::analyze::read::tokens::Found;
use crate::jwt::{self, Jwt};

/// What a header takes of an HTTP/1.1 request's head.
pub(super) fn http1_bytes((name, value): &Header) -> usize {
    let around = match &name[..] {
        b":method" => " ".len(),
        b":path" => " HTTP/1.1\r\n".len(),
        b":authority" => "host: \r\n".len(),
        [b':', ..] => return 0,
        _ => name.len() + ": \r\n".len(),
    };
    value.len() + around
}

/// Gives the positions of those that are JWTs.
pub(super) fn add_credentials(
    headers: &mut Vec<Header>,
    request: &Request,
    found: &Found<'_>,
) -> Range<usize> {
    headers.extend(found.others.iter().map(|&(name, value)| (name.into(), value.into())));
    if request.other_headers.is_empty() && !found.embedded.is_empty() {
        let cookie =
            |(jwt, n): (&Jwt<'_>, u32)| [format!("session{n}=").into(), jwt.whole()].concat();
        let cookies: Vec<_> = found.embedded.iter().zip(1..).map(cookie).collect();
        headers.push((b"cookie".into(), cookies.join(&b"; "[..])));
    }
    let start = headers.len();
    for token in &found.tokens {
        let value = &token.credential.value;
        let scheme = &value[..value.len() - jwt::token(value).len()];
        headers.push((token.header.into(), [scheme, &token.jwt.whole()].concat()));
    }
    start..headers.len()
}

/// Envoy drops the headers that are about one connection.
pub(super) fn forwarded(headers: &[Header]) -> Vec<Header> {
    let dropped: [&[u8]; 4] = [b"connection", b"keep-alive", b"upgrade", b"http2-settings"];
    headers.iter().filter(|(name, _)| !dropped.contains(&&**name)).cloned().collect()
}

/// Where a text does not list a request's headers, it is taken for a bare gRPC or REST call. Gives
/// its headers, and all its other bytes.
pub(super) fn typical(request: &Request, protocol: Protocol) -> (Vec<Header>, f64) {
    let (body, response) = (request.body_bytes.unwrap_or(0), request.response_bytes.unwrap_or(0));
    let length = body.to_string();
    let listed = forwarded(&request.other_headers);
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
    (headers, body as f64 + response as f64 + framing)
}

/// Adds a header unless the request has one, and gives the HTTP/1.1 bytes that it added.
pub(super) fn add(headers: &mut Vec<Header>, name: &str, value: &str) -> usize {
    if headers.iter().any(|(present, _)| present == name.as_bytes()) {
        return 0;
    }
    headers.push((name.into(), value.into()));
    headers.last().map_or(0, http1_bytes)
}

pub(super) fn add_peer_metadata(headers: &mut Vec<Header>) -> usize {
    add(headers, PEER_METADATA, &PEER_METADATA_PIECE.repeat(12))
        + add(headers, "x-envoy-peer-metadata-id", PEER_ID)
}

/// As long as a UUID, before and after Huffman coding.
pub(super) fn request_id(number: u64) -> String {
    format!("{number:016x}-47c9-4e5b-b8d3-9f6e")
}

const GRPC_HEADERS: [(&str, &str); 2] = [("te", "trailers"), ("content-type", "application/grpc")];
/// Six frame headers, two message prefixes, and the response's headers and trailers as indexes.
const GRPC_FRAMING_BYTES: f64 = (6 * 9 + 2 * 5 + 12) as f64;
/// The status, `content-length`, `date`, `server` and `x-envoy-upstream-service-time`.
pub(super) const REST_RESPONSE_HEAD_BYTES: f64 = 125.0;
/// The same after HPACK, and the call's frame headers.
pub(super) const REST_HTTP2_BYTES: f64 = 47.0;

pub(super) const PEER_METADATA: &str = "x-envoy-peer-metadata";
/// Istio's header is a protobuf in base64, about twelve times as long as this.
const PEER_METADATA_PIECE: &str = "ChoKCkNMVVNURVJfSUQSDBoKS3ViZXJuZXRlcwoT";
const PEER_ID: &str = "sidecar~10.244.0.12~frontend-5c8d7f6b94-abcde.shop~shop.svc.cluster.local";
