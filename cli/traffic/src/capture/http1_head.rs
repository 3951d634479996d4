//! What one whole HTTP/1 head says.

use httparse::{EMPTY_HEADER, Header};

use super::exchanges::Kind;
use crate::Protocol;
use crate::request::Head;

pub(super) enum Message {
    Request { head: Head, kind: Kind, body: Body, expects_continue: bool },
    Response { status: u16, body: Body, is_to_http2: bool },
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    Sized(u64),
    Chunked,
    UntilClose,
}

pub(super) fn parse(text: &[u8]) -> Option<Message> {
    let mut room = vec![EMPTY_HEADER; memchr::memchr_iter(b'\n', text).count()];
    if text.starts_with(b"HTTP/") { response(text, &mut room) } else { request(text, &mut room) }
}

fn response<'a>(text: &'a [u8], room: &mut [Header<'a>]) -> Option<Message> {
    let mut response = httparse::Response::new(room);
    httparse::ParserConfig::default()
        .allow_obsolete_multiline_headers_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .parse_response(&mut response, text)
        .ok()?;
    Some(Message::Response {
        status: response.code?,
        body: body(response.headers, Body::UntilClose)?,
        is_to_http2: ends_with(response.headers, "upgrade", "h2c"),
    })
}

fn request<'a>(text: &'a [u8], room: &mut [Header<'a>]) -> Option<Message> {
    let mut request = httparse::Request::new(room);
    request.parse(text).ok()?;
    let (method, target, headers) = (request.method?, request.path?, &*request.headers);

    // A request to a proxy has a whole URL.
    let path = match target.strip_prefix("http://") {
        Some(url) => url.find('/').map_or("/", |start| &url[start..]),
        None => target,
    };
    let pseudo = [(":method", method), (":scheme", "http"), (":path", path)];
    let mut fields = Vec::from(pseudo.map(|(name, value)| field(name, value.as_bytes())));
    fields.extend(last(headers, "host").map(|host| field(":authority", host)));
    let others = headers.iter().filter(|header| !header.name.eq_ignore_ascii_case("host"));
    fields.extend(others.map(|header| field(header.name, header.value)));

    Some(Message::Request {
        head: Head { protocol: Protocol::Http1, number: 0, bytes: text.len(), fields },
        kind: match method {
            "HEAD" => Kind::Head,
            "CONNECT" => Kind::Connect,
            _ if last(headers, "upgrade").is_some() => Kind::Upgrade,
            _ => Kind::Other,
        },
        body: body(headers, Body::Sized(0))?,
        expects_continue: ends_with(headers, "expect", "100-continue"),
    })
}

fn field(name: &str, value: &[u8]) -> crate::Header {
    (name.to_ascii_lowercase().into_bytes(), value.to_vec())
}

fn body(headers: &[Header<'_>], otherwise: Body) -> Option<Body> {
    if ends_with(headers, "transfer-encoding", "chunked") {
        return Some(Body::Chunked);
    }
    let Some(length) = last(headers, "content-length") else { return Some(otherwise) };
    str::from_utf8(last_item(length)).ok()?.parse().ok().map(Body::Sized)
}

/// Whether the list in the header `name` ends with `item`.
fn ends_with(headers: &[Header<'_>], name: &str, item: &str) -> bool {
    last(headers, name).is_some_and(|list| last_item(list).eq_ignore_ascii_case(item.as_bytes()))
}

fn last<'a>(headers: &[Header<'a>], name: &str) -> Option<&'a [u8]> {
    headers.iter().rfind(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
}

fn last_item(list: &[u8]) -> &[u8] {
    list.rsplit(|&byte| byte == b',').next().unwrap_or(list).trim_ascii()
}
