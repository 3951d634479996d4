//! HTTP archives, as browsers and debugging proxies export them.

use serde::Deserialize;
use serde_json::Value;

use super::trace;
use crate::wanted::Wanted;
use crate::{Request, request};

pub(super) fn parse(json: &str, wanted: &Wanted) -> Option<impl Iterator<Item = Request>> {
    let Archive { log } = serde_json::from_str(json).ok()?;
    Some(log.entries.into_iter().filter_map(|entry| entry.into_request(wanted)))
}

#[derive(Deserialize)]
struct Archive {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    started_date_time: Option<String>,
    request: Message,
    response: Option<Message>,
}

/// A size that is not known is -1.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Message {
    method: String,
    url: String,
    http_version: String,
    headers: Vec<Header>,
    body_size: Value,
    /// Chrome gives only this over HTTP/2.
    #[serde(rename = "_transferSize")]
    transfer_size: Value,
    content: Option<Content>,
}

#[derive(Deserialize)]
struct Header {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Content {
    #[serde(default)]
    size: Value,
}

impl Entry {
    /// `None` for one that is not HTTP, such as a `data:` URL.
    fn into_request(self, wanted: &Wanted) -> Option<Request> {
        let Message { method, url, http_version, headers, .. } = &self.request;
        let address = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
        let (authority, path) = address.split_at(address.find(['/', '?']).unwrap_or(address.len()));
        let headers = headers.iter().map(|header| (&*header.name, &*header.value));
        let regular = headers.filter(|(name, _)| !name.starts_with(':'));
        let method = (!method.is_empty()).then_some((":method", &**method));
        Some(Request {
            time: self.started_date_time.as_deref().and_then(trace::timestamp),
            path: Some(if path.is_empty() { "/" } else { path }.to_owned()),
            destination: Some(request::destination(authority.as_bytes())),
            protocol: trace::protocol(http_version),
            body_bytes: self.request.size(),
            response_bytes: self.response.as_ref().and_then(Message::size),
            ..wanted.request(method.into_iter().chain(regular))
        })
    }
}

impl Message {
    fn size(&self) -> Option<u64> {
        let content = self.content.as_ref().map(|content| &content.size);
        let mut sizes = [&self.body_size, &self.transfer_size].into_iter().chain(content);
        sizes.find_map(trace::number).map(|size| size as u64)
    }
}
