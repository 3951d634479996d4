//! One request's headers without their text, so that a batch of them takes little memory.

use jwt_split_core::Header;
use jwt_split_traffic::hpack::{Encoder, Field};

use super::outgoing::Outgoing;
use super::sender::{OFFER, Sent};
use crate::read::sums::Totals;

#[derive(Default)]
pub(super) struct Block {
    fields: Vec<Field>,
    /// The field that holds the main token, or most of it.
    token: Option<usize>,
    /// Its length as the head of an HTTP/1.1 request.
    pub(super) http1_bytes: usize,
}

/// What one way to send does to a [`Block`].
#[derive(Default)]
pub(super) struct Changes {
    /// A position past the end adds a field, and no field removes one.
    fields: Vec<(u32, Option<Field>)>,
    token: Option<usize>,
    http1_growth: isize,
    /// What the response gains over HTTP/1.1.
    pub(super) http1_answer_bytes: usize,
}

impl Block {
    pub(super) fn new(headers: &[Header<'_>], token: Option<usize>) -> Self {
        Self {
            fields: headers.iter().map(|(name, value)| Field::new(name, value)).collect(),
            token,
            http1_bytes: headers.iter().copied().map(http1_bytes).sum::<usize>() + "\r\n".len(),
        }
    }

    /// Becomes `original` with `changes`, in the memory that it has.
    pub(super) fn set(&mut self, original: &Self, changes: &Changes) {
        let fields = &mut self.fields;
        fields.clone_from(&original.fields);
        for &(position, field) in &changes.fields {
            match (field, fields.get_mut(position as usize)) {
                (Some(field), Some(old)) => *old = field,
                (Some(field), None) => fields.push(field),
                (None, _) => _ = fields.remove(position as usize),
            }
        }
        self.token = changes.token.or(original.token);
        self.http1_bytes = original.http1_bytes.saturating_add_signed(changes.http1_growth);
    }

    /// Gives its bytes after HPACK.
    pub(super) fn send(&self, encoder: &mut Encoder, totals: &mut Totals) -> usize {
        let mut bytes = 0;
        for (position, field) in self.fields.iter().enumerate() {
            let sent = encoder.send(field);
            bytes += sent.bytes;
            if self.token.is_some() {
                totals.evicted_bytes += sent.evicted_bytes as u64;
            }
            totals.hits += u64::from(sent.hit && self.token == Some(position));
        }
        totals.bytes += bytes as u64;
        bytes
    }

    pub(super) fn memory(&self) -> usize {
        self.fields.capacity() * size_of::<Field>()
    }
}

impl Changes {
    pub(super) fn by_filter(headers: &[Header<'_>], sent: &Sent) -> Self {
        let mut changes = Self { fields: Vec::with_capacity(sent.edits.len()), ..Self::default() };
        let (mut end, mut longest_added) = (headers.len(), 0);
        for (done, edit) in sent.edits.iter().enumerate() {
            let (name, Some(value)) = (edit.name.as_bytes(), &edit.value) else { continue };
            let copy =
                sent.edits[..done].iter().filter(|earlier| earlier.name == edit.name).count();
            let present = (0..headers.len()).filter(|&at| headers[at].0 == name).nth(copy);
            let position = present.unwrap_or(end);
            changes.fields.push((position as u32, Some(Field::new(name, value))));
            changes.http1_growth += http1_bytes((name, value)) as isize;
            match present {
                Some(old) => changes.http1_growth -= http1_bytes(headers[old]) as isize,
                None => end += 1,
            }
            if present.is_none() && edit.name != OFFER && value.len() > longest_added {
                (longest_added, changes.token) = (value.len(), Some(position));
            }
        }
        if sent.answer_bytes > 0 {
            changes.http1_answer_bytes = sent.answer_bytes + PUNCTUATION;
        }
        changes
    }

    pub(super) fn removing_tokens(headers: &[Header<'_>], request: &Outgoing) -> Self {
        let mut changes = Self::default();
        for (position, rest) in request.without_embedded() {
            let (name, value) = headers[position];
            changes.fields.push((position as u32, Some(Field::new(name, &rest))));
            changes.http1_growth -= (value.len() - rest.len()) as isize;
        }
        for position in request.tokens.clone().rev() {
            changes.fields.push((position as u32, None));
            changes.http1_growth -= http1_bytes(headers[position]) as isize;
        }
        changes
    }

    pub(super) fn memory(&self) -> usize {
        self.fields.capacity() * size_of::<(u32, Option<Field>)>()
    }
}

/// What a header takes of an HTTP/1.1 request's head.
pub(super) fn http1_bytes((name, value): Header<'_>) -> usize {
    match name {
        b":method" => value.len() + " ".len(),
        b":path" => value.len() + " HTTP/1.1\r\n".len(),
        b":authority" => "host".len() + value.len() + PUNCTUATION,
        [b':', ..] => 0,
        _ => name.len() + value.len() + PUNCTUATION,
    }
}

const PUNCTUATION: usize = ": \r\n".len();
