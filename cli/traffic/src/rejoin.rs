//! Finds a request's credentials among its headers, rejoining them as the ingress filter would.

use std::mem;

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
        let is_list =
            |field: &Decoded| field.header.0 == PACKED && field.header.1.starts_with(b"3 ");
        let problem = match fields.iter().any(is_list) {
            true => self.rejoin_list(&mut fields, connection).err(),
            false => self.rejoin_authorization(&mut fields, connection).err(),
        };
        for Decoded { header: (name, value), wire_bytes, hit, .. } in fields {
            let is_known = name != Decoded::UNKNOWN;
            if self.wanted.takes(&name, &value) {
                let header = is_known.then(|| String::from_utf8_lossy(&name).into());
                request.credentials.push(Credential { header, value, wire_bytes, hit });
            } else if is_known {
                if self.wanted.searches(&name) {
                    let tokens = if name == b"cookie" {
                        &mut request.cookie_tokens
                    } else {
                        &mut request.inner_tokens
                    };
                    tokens.extend(scan::embedded_tokens(&value));
                }
                captured.other_headers.push((name, value));
            }
        }
        let problem = problem.or(self.rejoin(&mut request));
        let is_lost = request.credentials.is_empty()
            && request.embedded_tokens().next().is_none()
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

    /// Puts a list's tokens back in their places. The first header that changes takes its cost.
    fn rejoin_list(&mut self, fields: &mut Vec<Decoded>, connection: u64) -> Result<(), Problem> {
        let headers: Vec<_> = fields.iter().map(|f| (&*f.header.0, &*f.header.1)).collect();
        let edits = self.receiver.receive(&headers, Some(connection));
        let edits =
            edits.inspect_err(|_| fields.retain(|it| it.header.0 != AUTHORIZATION.as_bytes()))?;
        let (set, removed): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|edit| edit.value.is_some());

        let is_removed =
            |it: &mut Decoded| removed.iter().any(|edit| edit.name.as_bytes() == it.header.0);
        let mut cost: usize = fields.extract_if(.., is_removed).map(|it| it.wire_bytes).sum();
        // The edits set every header from the first that changes.
        let unchanged = fields.len() - set.len();
        for (field, value) in
            fields[unchanged..].iter_mut().zip(set.into_iter().filter_map(|it| it.value))
        {
            if field.header.1 != value {
                (field.header.1, field.wire_bytes) =
                    (value, field.wire_bytes + mem::take(&mut cost));
            }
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

const PACKED: &[u8] = b"x-jwt-packed";
