//! Finds a request's credential among its headers, rejoining it as the ingress filter would.

use jwt_split_core::Dictionary;

use crate::capture::Head;
use crate::receiver::Receiver;
use crate::{Captured, Problem, Request};

/// Serves one input, since it remembers tokens by that input's connections.
pub(crate) struct Rejoiner<'a> {
    header: &'a str,
    receiver: Receiver,
}

impl<'a> Rejoiner<'a> {
    pub(crate) fn new(header: &'a str, dictionaries: &[Dictionary]) -> Self {
        Self { header, receiver: Receiver::new(header, dictionaries) }
    }

    /// Rejoins a credential that came without other headers.
    pub(crate) fn rejoin(&mut self, request: &mut Request) -> Option<Problem> {
        let sent = request.credential.take()?;
        let edits = match self.receiver.receive(&[(self.header.as_bytes(), &sent)], None) {
            Ok(edits) => edits,
            Err(problem) => return Some(problem),
        };
        request.credential = edits.into_iter().find_map(|edit| edit.value).or(Some(sent));
        None
    }

    pub(crate) fn request(&mut self, head: Head) -> (Request, Option<Problem>) {
        let headers: Vec<_> = head.fields.iter().map(|f| (&*f.header.0, &*f.header.1)).collect();
        let value = |name: &[u8]| headers.iter().find(|h| h.0 == name).map(|h| h.1.to_vec());
        let path = value(b":path").map(|path| String::from_utf8_lossy(&path).into_owned());
        let edits = self.receiver.receive(&headers, Some(head.connection));
        let credential = edits.as_ref().ok().and_then(|edits| {
            let rejoined = edits.iter().find_map(|edit| edit.value.clone());
            rejoined.or_else(|| value(self.header.as_bytes()))
        });

        let is_edited = |name: &[u8]| edits.iter().flatten().any(|e| e.name.as_bytes() == name);
        let evicted_bytes = head.fields.iter().map(|field| field.evicted_bytes).sum();
        let (token, others): (Vec<_>, Vec<_>) = head.fields.into_iter().partition(|field| {
            field.header.0 == self.header.as_bytes() || is_edited(&field.header.0)
        });
        let captured = Captured {
            client: head.client,
            other_headers: others.into_iter().map(|field| field.header).collect(),
            token_bytes: token.iter().map(|field| field.wire_bytes).sum(),
            token_hit: token.iter().max_by_key(|f| f.header.1.len()).is_some_and(|f| f.hit),
            evicted_bytes,
        };
        let (time, captured) = (Some(head.time), Some(captured));
        let request = Request { time, path, body_bytes: None, credential, captured };
        (request, edits.err())
    }
}
