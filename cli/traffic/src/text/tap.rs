//! The JSON that Envoy's HTTP tap filter writes, buffered or streamed.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::trace;
use crate::Request;
use crate::wanted::Wanted;

/// It yields nothing for a streamed segment other than a request's headers.
pub(super) fn parse(json: &str, wanted: &Wanted) -> Option<impl Iterator<Item = Request>> {
    let (request, response) = match serde_json::from_str(json).ok()? {
        Tap::HttpBufferedTrace { request, response } => (request, response),
        Tap::HttpStreamedTraceSegment { request_headers } => {
            let body = Body { truncated: true, ..Body::default() };
            (request_headers.map(|message| Message { body, ..message }), None)
        }
    };
    let read = |message: Message| {
        let values: Vec<_> = message.headers.iter().map(Header::value).collect();
        let names = message.headers.iter().map(|header| &*header.key);
        Request {
            time: message.headers_received_time.as_deref().and_then(trace::timestamp),
            body_bytes: message.size(),
            response_bytes: response.as_ref().and_then(Message::size),
            ..wanted.request(names.zip(values.iter().map(String::as_str)))
        }
    };
    Some(request.map(read).into_iter())
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tap {
    HttpBufferedTrace { request: Option<Message>, response: Option<Message> },
    HttpStreamedTraceSegment { request_headers: Option<Message> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    headers: Vec<Header>,
    body: Body,
    headers_received_time: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    key: String,
    value: String,
    /// In base64.
    raw_value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    as_string: String,
    /// In base64.
    as_bytes: String,
    truncated: bool,
}

impl Message {
    fn size(&self) -> Option<u64> {
        let Body { as_string, as_bytes, truncated } = &self.body;
        let stated = self.headers.iter().find(|header| header.key == "content-length");
        let held = as_string.len() + as_bytes.trim_end_matches('=').len() * 3 / 4;
        stated.and_then(|it| it.value().parse().ok()).or((!truncated).then_some(held as u64))
    }
}

impl Header {
    fn value(&self) -> String {
        let raw = BASE64_STANDARD.decode(&self.raw_value).unwrap_or_default();
        self.value.clone() + &String::from_utf8_lossy(&raw)
    }
}
