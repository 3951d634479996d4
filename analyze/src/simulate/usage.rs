//! The bytes of some requests on the hop.

use std::iter::Sum;
use std::ops::{AddAssign, Index, IndexMut};

use super::filters::Filtered;
use super::form::Form;
use super::mesh::Protocol;
use crate::read::sums::mean;

#[derive(Clone, Default)]
pub(crate) struct Usage {
    pub(crate) requests: u64,
    pub(crate) with_token: u64,
    pub(crate) http1: u64,
    pub(crate) warm_up: u64,
    pub(crate) token_length: u64,
    /// All that captures held, and of that the request headers, which are modelled instead.
    pub(crate) captured_bytes: u64,
    captured_heads: u64,
    /// Bodies, responses and framing that no capture held.
    other_bytes: u64,
    /// The part of those that HTTP/2 is known to save.
    upgrade_saves: u64,
    /// Request headers without their tokens.
    pub(crate) baseline: u64,
    /// The same for a tuned Envoy.
    pub(crate) tuned_baseline: u64,
    forms: [Bytes; Form::ALL.len()],
}

/// The bytes that depend on the form.
#[derive(Clone, Default)]
pub(crate) struct Bytes {
    /// Request headers.
    pub(crate) head: u64,
    /// The same after a cold start.
    pub(crate) cold_head: u64,
    /// What the ingress filter adds to responses.
    pub(crate) answer: u64,
    /// Request headers and answers, if all were HTTP/2.
    pub(crate) upgraded: u64,
    /// How many requests were sent as references.
    pub(crate) references: u64,
}

impl Usage {
    /// All but the bytes of its headers.
    pub(super) fn of(request: &Filtered) -> Self {
        let call = &request.call;
        Self {
            requests: 1,
            with_token: (call.token_length > 0).into(),
            http1: (call.protocol == Protocol::Http1).into(),
            warm_up: request.is_warm_up.into(),
            token_length: call.token_length,
            captured_heads: call.captured_head,
            other_bytes: call.other_bytes,
            upgrade_saves: call.upgrade_saves,
            ..Self::default()
        }
    }

    /// Everything on the hop, both ways.
    pub(crate) fn bytes(&self, form: Form) -> f64 {
        match form.is_tuned() {
            true => self.upgraded_bytes(form),
            false => self.beside_heads() + (self[form].head + self[form].answer) as f64,
        }
    }

    pub(crate) fn upgraded_bytes(&self, form: Form) -> f64 {
        self.beside_heads() - self.upgrade_saves as f64 + self[form].upgraded as f64
    }

    /// Whether it has captured requests, but the reader had no room to count their other bytes.
    pub(crate) fn is_uncounted(&self) -> bool {
        self.captured_heads > 0 && self.captured_bytes == 0
    }

    pub(crate) fn saved_bytes(&self, form: Form) -> f64 {
        self.bytes(Form::Plain) - self.bytes(form)
    }

    /// The share of everything on the hop that `form` saves.
    pub(crate) fn saving(&self, form: Form) -> f64 {
        self.saved_bytes(form) / self.bytes(Form::Plain).max(1.0)
    }

    pub(crate) fn pays(&self, form: Form) -> bool {
        let [bytes, plain] = [form, Form::Plain].map(|it| self.for_each_request(self.bytes(it)));
        is_clearly_less(bytes, plain)
    }

    /// What tokens add to the `head_bytes` of `form`, for each request that has one.
    pub(crate) fn token_bytes(&self, form: Form, head_bytes: u64) -> f64 {
        let baseline = if form.is_tuned() { self.tuned_baseline } else { self.baseline };
        mean(head_bytes.saturating_sub(baseline), self.with_token)
    }

    /// Of the requests with a token.
    pub(crate) fn reference_share(&self, form: Form) -> f64 {
        mean(self[form].references, self.with_token)
    }

    pub(crate) fn for_each_request(&self, total: f64) -> f64 {
        total / self.requests.max(1) as f64
    }

    fn beside_heads(&self) -> f64 {
        self.captured_bytes.saturating_sub(self.captured_heads) as f64 + self.other_bytes as f64
    }
}

/// Whether the difference is worth a change: a tenth, and more than a few bytes.
pub(crate) fn is_clearly_less(bytes: f64, than: f64) -> bool {
    bytes < than * 0.9 && bytes < than - 10.0
}

impl Index<Form> for Usage {
    type Output = Bytes;

    fn index(&self, form: Form) -> &Bytes {
        &self.forms[form as usize]
    }
}

impl IndexMut<Form> for Usage {
    fn index_mut(&mut self, form: Form) -> &mut Bytes {
        &mut self.forms[form as usize]
    }
}

impl AddAssign<&Self> for Usage {
    fn add_assign(&mut self, other: &Self) {
        self.requests += other.requests;
        self.with_token += other.with_token;
        self.http1 += other.http1;
        self.warm_up += other.warm_up;
        self.token_length += other.token_length;
        self.captured_bytes += other.captured_bytes;
        self.captured_heads += other.captured_heads;
        // A trace may state any size.
        self.other_bytes = self.other_bytes.saturating_add(other.other_bytes);
        self.upgrade_saves += other.upgrade_saves;
        self.baseline += other.baseline;
        self.tuned_baseline += other.tuned_baseline;
        for (bytes, more) in self.forms.iter_mut().zip(&other.forms) {
            bytes.head += more.head;
            bytes.cold_head += more.cold_head;
            bytes.answer += more.answer;
            bytes.upgraded += more.upgraded;
            bytes.references += more.references;
        }
    }
}

impl<'a> Sum<&'a Self> for Usage {
    fn sum<I: Iterator<Item = &'a Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|usage| sum += usage);
        sum
    }
}
