//! One request's header block, as HPACK measures it.

use jwt_split_core::{Edit, Header};
use jwt_split_traffic::hpack::{Encoder, Field};

use super::outgoing::Outgoing;
use super::report::Totals;

#[derive(Clone)]
pub(super) struct Block {
    fields: Vec<Field>,
    /// The field that holds the token, or most of it.
    token: Option<usize>,
}

/// A filter's edits without their text, so that a batch of them takes little memory.
#[derive(Default)]
pub(super) struct Changes {
    /// A position past the end adds a field.
    fields: Vec<(usize, Field)>,
    token: Option<usize>,
}

impl Block {
    pub(super) fn new(request: &Outgoing) -> Self {
        let fields = request.headers.iter().map(|(name, value)| Field::new(name, value));
        Self { fields: fields.collect(), token: request.token }
    }

    pub(super) fn remove_token(&mut self) {
        if let Some(position) = self.token.take() {
            self.fields.remove(position);
        }
    }

    pub(super) fn apply(&mut self, changes: &Changes) {
        for &(position, field) in &changes.fields {
            match self.fields.get_mut(position) {
                Some(old) => *old = field,
                None => self.fields.push(field),
            }
        }
        self.token = changes.token.or(self.token);
    }

    pub(super) fn send(&self, encoder: &mut Encoder, totals: &mut Totals) {
        for (position, field) in self.fields.iter().enumerate() {
            let sent = encoder.send(field);
            totals.bytes += sent.bytes as u64;
            if self.token.is_some() {
                totals.evicted_bytes += sent.evicted_bytes as u64;
            }
            totals.hits += u64::from(sent.hit && self.token == Some(position));
        }
    }
}

impl Changes {
    pub(super) fn new(headers: &[Header<'_>], edits: &[Edit]) -> Self {
        let mut changes = Self { fields: Vec::with_capacity(edits.len()), token: None };
        let (mut end, mut longest) = (headers.len(), 0);
        for Edit { name, value } in edits {
            let Some(value) = value else { continue };
            let present = headers.iter().position(|header| header.0 == name.as_bytes());
            let position = present.unwrap_or(end);
            end += usize::from(present.is_none());
            changes.fields.push((position, Field::new(name.as_bytes(), value)));
            // One edit alone is the offer, or the token rewritten in place.
            if edits.len() > 1 && value.len() > longest {
                (longest, changes.token) = (value.len(), Some(position));
            }
        }
        changes
    }
}
