//! Finds a request's credentials among its headers, rejoining them as the ingress filter would.

use jwt_split_core::Dictionary;

use crate::head::{Head, Journey};
use crate::hpack::Decoded;
use crate::receiver::Receiver;
use crate::request::AUTHORIZATION;
use crate::wanted::Wanted;
use crate::{Captured, Credential, Problem, Request, scan, unnamed};

/// Remembers tokens by the connections of what it has read.
pub(crate) struct Rejoiner<'a> {
    wanted: &'a Wanted,
    receiver: Receiver,
}

impl<'a> Rejoiner<'a> {
    pub(crate) fn new(wanted: &'a Wanted, dictionaries: &[Dictionary]) -> Self {
        Self { wanted, receiver: Receiver::new(dictionaries) }
    }

    /// Rejoins credentials that each stand alone, and drops those that cannot be rejoined.
    pub(crate) fn rejoin(&mut self, request: &mut Request) -> Option<Problem> {
        let mut problem = None;
        request.credentials.retain_mut(|credential| {
            self.rejoin_inline(credential).map_err(|found| problem = Some(found)).is_ok()
        });
        problem
    }

    pub(crate) fn request(&mut self, head: Head, journey: Journey) -> (Request, Option<Problem>) {
        let Journey { time, client, server, connection, destination } = journey;
        let mut request = Request {
            time: Some(time),
            path: head.values(b":path").next().map(|path| String::from_utf8_lossy(path).into()),
            destination: Some(destination),
            protocol: Some(head.protocol),
            cookie_tokens: head.values(b"cookie").flat_map(scan::cookie_tokens).collect(),
            ..Request::default()
        };
        let mut captured = Captured {
            client: client.ip(),
            server,
            connection,
            other_headers: Vec::with_capacity(head.fields.len()),
            head_bytes: head.bytes,
            evicted_bytes: head.fields.iter().map(|field| field.evicted_bytes).sum(),
        };

        let (is_partial, mut fields) = (head.is_partial(), head.fields);
        if is_partial {
            unnamed::restore_names(&mut fields, self.wanted);
        }
        let may_hide_token = unnamed::may_hide_token(&fields);
        let problem = self.rejoin_authorization(&mut fields, connection).err();
        for Decoded { header: (name, value), wire_bytes, hit, .. } in fields {
            let is_known = name != Decoded::UNKNOWN;
            if self.wanted.takes(&name, &value) {
                let header = is_known.then(|| String::from_utf8_lossy(&name).into());
                request.credentials.push(Credential { header, value, wire_bytes, hit });
            } else if is_known {
                captured.other_headers.push((name, value));
            }
        }
        let problem = problem.or(self.rejoin(&mut request));
        let is_lost = request.credentials.is_empty()
            && request.cookie_tokens.is_empty()
            && (may_hide_token || (is_partial && problem == Some(Problem::NameAlone)));
        request.captured = Some(captured);
        (request, if is_lost { Some(Problem::Lost) } else { problem })
    }

    /// The inline form is the same in any header.
    fn rejoin_inline(&mut self, credential: &mut Credential) -> Result<(), Problem> {
        let start = memchr::memrchr(b' ', &credential.value).map_or(0, |space| space + 1);
        if !credential.value[start..].starts_with(b"split") {
            return Ok(());
        }
        let edits =
            self.receiver.receive(&[(AUTHORIZATION.as_bytes(), &credential.value)], None)?;
        if let Some(whole) = edits.into_iter().find_map(|edit| edit.value) {
            credential.value = whole;
        }
        Ok(())
    }

    /// Folds the headers of a split token into one `authorization`, which takes their cost.
    fn rejoin_authorization(
        &mut self,
        fields: &mut Vec<Decoded>,
        connection: u64,
    ) -> Result<(), Problem> {
        let name = AUTHORIZATION.as_bytes();
        if !self.wanted.names(name) {
            return Ok(());
        }
        let headers: Vec<_> = fields.iter().map(|f| (&*f.header.0, &*f.header.1)).collect();
        let edits = self.receiver.receive(&headers, Some(connection));
        let edits = edits.inspect_err(|_| fields.retain(|field| field.header.0 != name))?;

        let is_part = |field: &Decoded| {
            field.header.0 == name
                || edits.iter().any(|edit| edit.name.as_bytes() == field.header.0)
        };
        let Some(first) = fields.iter().position(is_part).filter(|_| !edits.is_empty()) else {
            return Ok(());
        };
        let parts: Vec<_> = fields.extract_if(.., |field| is_part(field)).collect();
        let wire_bytes = parts.iter().map(|part| part.wire_bytes).sum();
        let hit = parts.iter().max_by_key(|part| part.header.1.len()).is_some_and(|part| part.hit);
        let as_sent =
            parts.into_iter().find(|part| part.header.0 == name).map(|part| part.header.1);
        if let Some(value) = edits.into_iter().find_map(|edit| edit.value).or(as_sent) {
            let header = (name.to_vec(), value);
            fields.insert(first, Decoded { header, wire_bytes, hit, evicted_bytes: 0 });
        }
        Ok(())
    }
}
