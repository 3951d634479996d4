//! Envoy's debug log, which lists a message's headers as lines of `'name', 'value'`.

use crate::Request;
use crate::wanted::Wanted;

#[derive(Default)]
pub(super) struct DebugLog {
    headers: Vec<(String, String)>,
    /// Whether the input has had such a line.
    pub(super) is_seen: bool,
    /// The connection manager and the router each log a request, if their levels allow.
    manager_logs_requests: bool,
    is_repeat: bool,
}

impl DebugLog {
    /// Tells whether `line` was a header.
    pub(super) fn take(&mut self, line: &str) -> bool {
        let Some((name, value)) = header(line) else { return false };
        self.headers.push((name.to_owned(), value.to_owned()));
        self.is_seen = true;
        true
    }

    /// Whether `line` is a header that the message has, and that none has twice.
    pub(super) fn is_next_message(&self, line: &str) -> bool {
        let is_single = |name: &&str| name.starts_with(':') || *name == "authorization";
        let name = header(line).map(|(name, _)| name);
        let has = |name| self.headers.iter().any(|(other, _)| other == name);
        self.headers.len() >= MAX_HEADERS || name.filter(is_single).is_some_and(has)
    }

    /// Ends the message, and gives it if it is a new request. `next` is the line that follows it.
    pub(super) fn end(&mut self, next: &str, wanted: &Wanted) -> Option<Request> {
        let (headers, was_repeat) = (std::mem::take(&mut self.headers), self.is_repeat);
        self.manager_logs_requests |= next.contains("request headers complete");
        self.is_repeat = self.manager_logs_requests && next.contains("router decoding headers");

        let has = |name: &str| headers.iter().any(|(other, _)| other == name);
        if headers.is_empty() || was_repeat || has(":status") {
            return None;
        }
        let request = wanted.request(headers.iter().map(|(n, v)| (&**n, &**v)));
        // Trailers are listed in the same way.
        (request.has_tokens() || has(":method") || has(":authority")).then_some(request)
    }
}

fn header(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix('\'')?.split_once("', '")?;
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b":-_".contains(&byte);
    // A quoted list of tokens has the same shape.
    Some((name, rest.rsplit_once('\'')?.0)).filter(|_| name.bytes().all(is_name))
}

/// Envoy refuses a request with more.
pub(super) const MAX_HEADERS: usize = 100;
