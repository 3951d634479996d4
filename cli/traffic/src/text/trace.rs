//! One line of a JSON Lines trace.

use std::time::Duration;

use serde_json::{Map, Value};

use super::lines::without_colours;
use super::list;
use crate::wanted::Wanted;
use crate::{Protocol, Request, request, scan};

pub(super) enum Line {
    Request {
        request: Box<Request>,
        bad_number: bool,
    },
    /// Begins like a JSON object but is none. A token in it may be cut off, so none is taken.
    Broken,
    /// Has both braces, so its tokens are whole, but is no JSON object.
    Loose,
    /// Not a line of a trace, though it may hold tokens.
    Other,
}

pub(super) fn parse(line: &str, wanted: &Wanted) -> Line {
    // A JSON array with one element on each line is as good as JSON Lines.
    let line = line.trim_end_matches([',', ']']).trim_start_matches(['[', '\u{1e}']).trim();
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
        Some(value).filter(|value| !value.is_null() && value.as_str() != Some(""))
    };

    let text = |name: &str| field(name).and_then(Value::as_str);

    let time = field("t").map(|t| Duration::try_from_secs_f64(number(t)?).ok());
    let sizes = ["body_bytes", "response_bytes"]
        .map(|name| field(name).map(|bytes| number(bytes).map(|bytes| bytes as u64)));
    let destination = ["destination", "authority", "host"].into_iter().find_map(text);
    let mut request = Request {
        time: time.flatten(),
        path: text("path").map(str::to_owned),
        destination: destination.map(|name| request::destination(name.trim().as_bytes())),
        protocol: text("protocol").and_then(protocol),
        body_bytes: sizes[0].flatten(),
        response_bytes: sizes[1].flatten(),
        ..Request::default()
    };
    add_tokens(&mut request, &object, line, wanted);
    let has_tokens = !request.credentials.is_empty() || !request.cookie_tokens.is_empty();
    if !has_tokens && request.path.is_none() && time.is_none() {
        return Line::Other;
    }
    let bad_number = time == Some(None) || sizes.contains(&Some(None));
    Line::Request { request: Box::new(request), bad_number }
}

fn add_tokens(request: &mut Request, object: &Map<String, Value>, line: &str, wanted: &Wanted) {
    for (key, value) in object {
        let Some(value) = value.as_str().filter(|value| !value.is_empty()) else { continue };
        let (name, value) = (key.trim().to_ascii_lowercase(), without_colours(value.into()));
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
    for found in list::requests(&line, wanted).take(MAX_TOKENS) {
        for token in found.cookie_tokens {
            if !request.cookie_tokens.contains(&token) {
                request.cookie_tokens.push(token);
            }
        }
        for credential in found.credentials {
            if request.credentials.iter().all(|earlier| earlier.header != credential.header) {
                request.credentials.push(credential);
            }
        }
    }
}

/// As Envoy's access logs spell it, or ALPN.
fn protocol(name: &str) -> Option<Protocol> {
    match name.trim().to_ascii_lowercase().trim_start_matches("http").trim_start_matches('/') {
        "1" | "1.0" | "1.1" => Some(Protocol::Http1),
        "2" | "2.0" | "h2" | "h2c" | "grpc" => Some(Protocol::Http2),
        _ => None,
    }
}

fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.is_finite() && number >= 0.0).then_some(number)
}

/// Envoy refuses a request with more headers than this.
const MAX_TOKENS: usize = 100;
