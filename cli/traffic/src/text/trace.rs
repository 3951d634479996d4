//! One record of a trace, or of an access log with the keys of Istio or Envoy Gateway.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::{Map, Value};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::debug_log::MAX_HEADERS;
use super::hops::Hop;
use super::lines::without_colours;
use super::list;
use crate::wanted::Wanted;
use crate::{Credential, Protocol, Request, request, scan};

pub(super) struct Record {
    /// `None` for a TCP connection.
    pub(super) request: Option<Request>,
    pub(super) has_bad_number: bool,
    pub(super) hop: Option<Hop>,
}

/// `None` if it is no record, though it may hold tokens.
pub(super) fn parse(object: &Map<String, Value>, wanted: &Wanted) -> Option<Record> {
    let field = |name: &str| {
        let (_, value) = object.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        Some(value).filter(|value| !value.is_null() && !value.as_str().is_some_and(is_absent))
    };
    let first = |names: &[&str]| names.iter().find_map(|name| field(name));
    let text = |names: &[&str]| first(names).and_then(Value::as_str).map(str::trim);
    let address = |name| text(&[name])?.parse::<SocketAddr>().ok();

    let seconds = field("t").map(|t| Duration::try_from_secs_f64(number(t)?).ok());
    let time = seconds.or_else(|| field("start_time").map(|time| timestamp(time.as_str()?)));
    let sizes = [["body_bytes", "bytes_received"], ["response_bytes", "bytes_sent"]]
        .map(|names| first(&names).map(|bytes| number(bytes).map(|bytes| bytes as u64)));

    // Istio's clusters are `direction|port|subset|host`. At a gateway, only they name the service.
    let cluster = text(&["upstream_cluster"]).unwrap_or_default();
    let service = cluster.split(['|', ';']).nth(3).filter(|host| !host.is_empty());
    let destination =
        text(&["destination"]).or(service).or(text(&["authority", ":authority", "host"]));
    let is_inbound = cluster.starts_with("inbound|") || cluster.starts_with("InboundPassthrough");
    let (client, own) = (address("downstream_remote_address"), address("upstream_local_address"));
    let (caller, receiver) = match is_inbound {
        true => (client, address("downstream_local_address")),
        false => (own, address("upstream_host")),
    };
    // A sidecar's client is the application in its own pod.
    let is_relayed = client.zip(own).is_some_and(|(client, own)| client.ip() != own.ip());
    let mut request = Request {
        time: time.flatten(),
        path: text(&["path", ":path", "x-envoy-origin-path"]).map(str::to_owned),
        caller: text(&["caller"]).map(str::to_owned).or(caller.map(|it| it.ip().to_string())),
        endpoint: receiver.map(|it| it.ip().to_string()),
        destination: destination.map(|name| request::destination(name.as_bytes())),
        is_from_gateway: service.is_some() && is_relayed,
        is_out_of_reach: cluster.starts_with("Passthrough")
            || cluster.starts_with("BlackHole")
            || service.is_some_and(|host| !host.contains(".svc."))
            || text(&["upstream_host"]).is_some_and(|host| host.starts_with("envoy://")),
        protocol: text(&["upstream_protocol", "protocol"]).and_then(protocol),
        body_bytes: sizes[0].flatten(),
        response_bytes: sizes[1].flatten(),
        ..Request::default()
    };
    add_tokens(&mut request, object, wanted);
    let is_request = request.has_tokens()
        || request.path.is_some()
        || seconds.is_some()
        || time.is_some() && request.protocol.is_some();
    (is_request || time.is_some()).then(|| Record {
        request: is_request.then_some(request),
        has_bad_number: time == Some(None) || sizes.contains(&Some(None)),
        hop: caller.zip(receiver).map(|(caller, to)| Hop { ends: (caller.ip(), to), is_inbound }),
    })
}

/// Whether it has anything but tokens.
pub(super) fn is_one_request(request: &Request) -> bool {
    let has_sizes = request.body_bytes.or(request.response_bytes).is_some();
    request.time.is_some() || request.path.is_some() || request.destination.is_some() || has_sizes
}

fn add_tokens(request: &mut Request, object: &Map<String, Value>, wanted: &Wanted) {
    for (key, value) in object {
        let Some(value) = value.as_str().filter(|value| !is_absent(value)) else { continue };
        let (name, value) = (header_name(key, wanted), without_colours(value.into()));
        if name == "cookie" && wanted.searches(b"cookie") {
            request.cookie_tokens.extend(scan::tokens(&scan::with_spaces(&value)).map(Vec::from));
        } else if list::is_header(&name, wanted) {
            let value = scan::tidy(&value, &name);
            if wanted.takes(name.as_bytes(), &value) {
                request.credentials.push(Credential { header: Some(name), value });
            }
        }
    }
    if !request.credentials.is_empty() {
        return;
    }
    // Logs keep tokens under names of their own, or deeper down.
    let json = serde_json::to_string(object).unwrap_or_default();
    for found in list::requests(&scan::with_spaces(&json), wanted).take(MAX_HEADERS) {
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
