//! One record of a trace, or of a JSON access log with the keys of Istio or Envoy Gateway.

use std::time::Duration;

use serde_json::{Map, Value};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::debug_log::MAX_HEADERS;
use super::lines::without_colours;
use super::{document, list};
use crate::wanted::Wanted;
use crate::{Protocol, Request, request, scan};

pub(super) enum Line {
    Request {
        request: Box<Request>,
        bad_number: bool,
    },
    /// An access log's record of a TCP connection.
    NotHttp,
    /// Begins like a JSON object but is none. A token in it may be cut off, so none is taken.
    Broken,
    /// Has both braces, so its tokens are whole, but is no JSON object.
    Loose,
    /// Not a line of a trace, though it may hold tokens.
    Other,
}

pub(super) fn parse(line: &str, wanted: &Wanted) -> Line {
    let line = document::bare(line);
    if !line.starts_with('{') {
        return Line::Other;
    }
    let object: Map<String, Value> = match serde_json::from_str(line) {
        Ok(object) => object,
        Err(_) if line.ends_with('}') => return Line::Loose,
        Err(_) => return Line::Broken,
    };
    let field = |name: &str| {
        let (_, value) = object.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        Some(value).filter(|value| !value.is_null() && !value.as_str().is_some_and(is_absent))
    };
    let first = |names: &[&str]| names.iter().find_map(|name| field(name));
    let text = |names: &[&str]| first(names).and_then(Value::as_str).map(str::trim);

    let seconds = field("t").map(|t| Duration::try_from_secs_f64(number(t)?).ok());
    let time = seconds.or_else(|| field("start_time").map(|time| timestamp(time.as_str()?)));
    let sizes = [["body_bytes", "bytes_received"], ["response_bytes", "bytes_sent"]]
        .map(|names| first(&names).map(|bytes| number(bytes).map(|bytes| bytes as u64)));
    // Istio's clusters are `direction|port|subset|host`. At a gateway, only they name the service.
    let cluster = text(&["upstream_cluster"]).unwrap_or_default();
    let service = cluster.strip_prefix("outbound|").and_then(|rest| rest.split(['|', ';']).nth(2));
    let destination =
        text(&["destination"]).or(service).or(text(&["authority", ":authority", "host"]));
    let callers_address = match cluster.starts_with("inbound") {
        true => text(&["downstream_remote_address"]),
        false => text(&["upstream_local_address"]),
    };
    let mut request = Request {
        time: time.flatten(),
        path: text(&["path", ":path", "x-envoy-origin-path"]).map(str::to_owned),
        caller: text(&["caller"]).or(callers_address.map(host)).map(str::to_owned),
        destination: destination.map(|name| request::destination(name.as_bytes())),
        protocol: text(&["upstream_protocol", "protocol"]).and_then(protocol),
        body_bytes: sizes[0].flatten(),
        response_bytes: sizes[1].flatten(),
        ..Request::default()
    };
    add_tokens(&mut request, &object, line, wanted);
    if request.credentials.is_empty() && request.cookie_tokens.is_empty() && request.path.is_none()
    {
        match (seconds, time, request.protocol) {
            (None, None, _) => return Line::Other,
            (None, Some(_), None) => return Line::NotHttp,
            _ => {}
        }
    }
    let bad_number = time == Some(None) || sizes.contains(&Some(None));
    Line::Request { request: Box::new(request), bad_number }
}

/// Whether it has anything but tokens.
pub(super) fn is_one_request(request: &Request) -> bool {
    let has_sizes = request.body_bytes.or(request.response_bytes).is_some();
    request.time.is_some() || request.path.is_some() || request.destination.is_some() || has_sizes
}

fn add_tokens(request: &mut Request, object: &Map<String, Value>, line: &str, wanted: &Wanted) {
    for (key, value) in object {
        let Some(value) = value.as_str().filter(|value| !is_absent(value)) else { continue };
        let (name, value) = (header_name(key, wanted), without_colours(value.into()));
        if name == "cookie" {
            let tokens = scan::embedded_tokens(value.as_bytes());
            request.cookie_tokens.extend(tokens.into_iter().filter(|_| wanted.searches(b"cookie")));
        } else if list::is_header(&name, wanted) {
            let value = scan::tidy(&value, &name);
            if wanted.takes(name.as_bytes(), &value) {
                request.credentials.push(list::credential(name, value));
            }
        }
    }
    if !request.credentials.is_empty() {
        return;
    }
    // Logs keep tokens under names of their own, or deeper down.
    let line = scan::with_spaces(line);
    for found in list::requests(&line, wanted).take(MAX_HEADERS) {
        for token in found.cookie_tokens {
            if !request.cookie_tokens.contains(&token) {
                request.cookie_tokens.push(token);
            }
        }
        for credential in found.credentials {
            if request.credentials.iter().all(|earlier| earlier.header != credential.header) {
                request.credentials.push(credential);
                request.is_header_guessed |= found.is_header_guessed;
            }
        }
    }
}

/// Istio spells a header's name with underscores, as in `x_forwarded_for`.
fn header_name(key: &str, wanted: &Wanted) -> String {
    let key = key.trim().to_ascii_lowercase();
    let dashed = key.replace('_', "-");
    let is_header = dashed.starts_with("x-") || wanted.names(dashed.as_bytes());
    if is_header && !wanted.names(key.as_bytes()) { dashed } else { key }
}

/// Envoy writes a dash for what a request lacks.
fn is_absent(value: &str) -> bool {
    matches!(value, "" | "-")
}

/// An address without its port.
fn host(address: &str) -> &str {
    address.rsplit_once(':').map_or(address, |(host, _)| host)
}

pub(super) fn timestamp(text: &str) -> Option<Duration> {
    let mut text = text.trim().to_owned();
    // `%z`, in a log's own format, leaves the colon out of the offset.
    if let [.., b'+' | b'-', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = text.as_bytes() {
        text.insert(text.len() - 2, ':');
    }
    let time = OffsetDateTime::parse(&text, &Rfc3339).ok()?;
    (time - OffsetDateTime::UNIX_EPOCH).try_into().ok()
}

/// As Envoy's access logs spell it, or ALPN.
pub(super) fn protocol(name: &str) -> Option<Protocol> {
    match name.trim().to_ascii_lowercase().trim_start_matches("http").trim_start_matches('/') {
        "1" | "1.0" | "1.1" => Some(Protocol::Http1),
        "2" | "2.0" | "h2" | "h2c" | "grpc" => Some(Protocol::Http2),
        _ => None,
    }
}

pub(super) fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.is_finite() && number >= 0.0).then_some(number)
}
