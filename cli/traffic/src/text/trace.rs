//! One line of a JSON Lines trace: `t`, `path`, `body_bytes` and the credential header's name.

use std::time::Duration;

use serde_json::{Map, Value};

use super::lines::without_colours;
use super::scan;
use crate::Request;

pub(super) enum Line {
    Request {
        request: Request,
        bad_number: bool,
    },
    /// Begins like a JSON object but is none. A token in it may be cut off, so none is taken.
    Broken,
    /// Not a line of a trace, though it may hold tokens.
    Other,
}

pub(super) fn parse(line: &str, header: &str) -> Line {
    // A JSON array with one element on each line is as good as JSON Lines.
    let line = line.trim_end_matches([',', ']']).trim_start_matches(['[', '\u{1e}']).trim();
    if !line.starts_with('{') {
        return Line::Other;
    }
    let object: Map<String, Value> = match serde_json::from_str(line) {
        Ok(object) => object,
        Err(_) if line.ends_with('}') => return Line::Other,
        Err(_) => return Line::Broken,
    };
    let field = |name: &str| {
        let (_, value) = object.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
        Some(value).filter(|value| !value.is_null() && value.as_str() != Some(""))
    };

    let credential = match field(header) {
        Some(Value::String(value)) => Some(scan::tidy(&without_colours(value.into()), header)),
        // Logs keep the token under names of their own, or deeper down.
        _ => scan::credentials(line, header).next(),
    };
    let path = field("path").and_then(Value::as_str).map(str::to_owned);
    let time = field("t").map(|t| Duration::try_from_secs_f64(number(t)?).ok());
    let body_bytes = field("body_bytes").map(|bytes| number(bytes).map(|bytes| bytes as u64));
    if credential.is_none() && path.is_none() && time.is_none() {
        return Line::Other;
    }
    Line::Request {
        bad_number: time == Some(None) || body_bytes == Some(None),
        request: Request {
            time: time.flatten(),
            path,
            body_bytes: body_bytes.flatten(),
            credential,
            ..Request::default()
        },
    }
}

fn number(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.is_finite() && number >= 0.0).then_some(number)
}
