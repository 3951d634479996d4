//! Compresses the tokens of one request. Each is packed or referred to, and gets its form last.

use alloc::vec::Vec;
use core::time::Duration;

use super::form::{Form, ListRoom};
use super::packer::{Packer, Packing};
use super::references::{References, Use};
use super::{indexing::Indexing, peer::Peer};
use crate::config::{Config, Format, Index};
use crate::wire::header::{AUTHORIZATION, Edit, Header, PACKED, PARTS, has};
use crate::wire::span::{Sizes, Span};
use crate::wire::terms::{Terms, only};
use crate::wire::{list, name::Name, offer::Offer, swap::Swaps};
use crate::{dictionary::Dictionary, host::EgressHost, learn::Advice};
use crate::{jws::is_same, metrics::EgressOutcome as Outcome};

/// What compresses tokens, from one request to the next.
pub(super) struct Compressor {
    packer: Packer,
    indexing: Indexing,
    pub(super) references: References,
}

/// One request's tokens, and what may be done with them.
pub(super) struct Job<'a> {
    pub(super) request: &'a [Header<'a>],
    pub(super) spans: Vec<Span<'a>>,
    /// With `lists`, `keeps` and `learns` only if this request is to use them.
    pub(super) terms: Terms,
    pub(super) tag: u32,
    /// Whether headers can be added.
    pub(super) has_room: bool,
    pub(super) now: Duration,
    /// What the host's clock showed then, if the receiver's memory is to be used.
    pub(super) reading: Duration,
}

/// What came of a [`Job`]: at least one token.
pub(super) struct Compressed<'a> {
    pub(super) job: Job<'a>,
    pub(super) outcome: Outcome,
    pub(super) sizes: Sizes,
    tokens: Vec<Token<'a>>,
}

struct Token<'a> {
    /// Its first copy.
    span: Span<'a>,
    form: Form,
    store_use: Option<Use>,
    packing: Option<Packing>,
}

impl Compressor {
    pub(super) fn new(config: &Config) -> Self {
        let packer = Packer::new(config.dictionaries.clone());
        let indexing = Indexing::new(config.hpack_table_size);
        Self { packer, indexing, references: References::new() }
    }

    pub(super) fn built_in(&self) -> &Dictionary {
        &self.packer.built_in
    }

    /// Or the reason that all stay whole. `peer` is missing while a connection is being opened.
    pub(super) fn compress<'a>(
        &mut self,
        job: Job<'a>,
        config: &Config,
        mut peer: Option<&mut Peer>,
        host: &impl EgressHost,
    ) -> Result<Compressed<'a>, Outcome> {
        let (mut tokens, mut sizes, mut reason) = (Vec::with_capacity(1), Sizes::default(), None);
        let mut list = job.terms.lists.then(|| ListRoom::new(job.request));
        let most = if job.terms.lists { list::MAX_TOKENS } else { usize::MAX };
        for (span, copies) in job.distinct().take(most) {
            let whole = copies * span.text.len();
            // The tokens of a list share the limit.
            let spent = if job.terms.lists { sizes.whole } else { 0 };
            let token = if !job.terms.lists && !job.terms.has_header(span.name) {
                Err(Outcome::Unsupported)
            } else if spent + whole > job.terms.max_token_len {
                Err(Outcome::TooLarge)
            } else {
                self.one(span, &job, config, peer.as_deref_mut(), host)
            };
            match token {
                Ok(token)
                    if list.as_mut().is_none_or(|it| it.admits(&token.form, copies, whole)) =>
                {
                    sizes += Sizes { whole, compressed: token.form.len(copies) };
                    tokens.push(token);
                }
                Err(why) if job.terms.lists || reason.is_none() => reason = Some(why),
                _ => {}
            }
        }
        let first = tokens.first().ok_or(reason.unwrap_or(Outcome::NotSmaller))?;
        // A list counts as a reference only if all its entries are.
        let has_data = job.terms.lists && tokens.iter().any(|token| token.packing.is_some());
        let outcome = if has_data { Outcome::Indexed } else { first.form.outcome };
        Ok(Compressed { job, outcome, sizes, tokens })
    }

    fn one<'a>(
        &mut self,
        span: Span<'a>,
        job: &Job<'_>,
        config: &Config,
        peer: Option<&mut Peer>,
        host: &impl EgressHost,
    ) -> Result<Token<'a>, Outcome> {
        let (Job { request, terms, now, .. }, token) = (job, span.text);
        // No other header has side headers or a name of its own.
        let may_name = span.is_in(AUTHORIZATION) && job.has_room && !has(request, PACKED);
        if span.is_in(AUTHORIZATION) && config.format == Format::Parts {
            if !may_name || PARTS.iter().any(|name| has(request, name)) {
                return Err(Outcome::NoRoom);
            }
            let form = Form::parts(token, config.negotiate)?;
            return Ok(Token { span, form, store_use: None, packing: None });
        }

        // Beside headers with the `parts` names, a name would be read as theirs.
        let may_refer = terms.keeps && (terms.lists || may_name && !has(request, PARTS[0]));
        let store = peer.as_ref().filter(|_| may_refer).map(|peer| &peer.store);
        let store_use = store.and_then(|store| self.references.plan(token, store, *now));
        if let Some(Use { name, refers: true, .. }) = store_use {
            let form = Form::reference(name, terms.lists);
            return Ok(Token { span, form, store_use, packing: None });
        }
        let pupil = peer.as_ref().filter(|it| terms.learns && !it.reliance.is_paused(*now));
        let advise = pupil.map(|&&mut Peer { pupil, .. }| {
            move |origin| Some(host.learner()?.advise(token, origin, pupil, job.reading))
        });
        let (packed, packing) = self.packer.pack(token, &terms.dictionaries, advise)?;

        let planned = store_use.map(|it| it.name);
        let name = || *packed.name.get_or_init(|| planned.unwrap_or_else(|| Name::of(token)));
        let is_indexed = || match (config.index, peer) {
            // A token that the receiver keeps would only take room in HPACK's table.
            (Index::Auto, Some(peer)) if store_use.is_none() => {
                let connections = peer.connections();
                self.indexing.pays(&packed.data, request, connections, &mut peer.estimate)
            }
            (index, _) => index == Index::Always,
        };
        let form = if terms.lists {
            Form::listed(name(), &packed.data, store_use.is_some())
        } else if may_name && Form::NAMED_LEN + packed.data.len() < token.len() && is_indexed() {
            Form::indexed(name(), &packed.data)
        } else {
            Form::inline(&packed.data)
        };
        Ok(Token { span, form, store_use, packing: Some(packing) })
    }
}

impl<'a> Job<'a> {
    /// The first copy of each token, and how many it has.
    fn distinct(&self) -> impl Iterator<Item = (Span<'a>, usize)> {
        self.spans.iter().filter_map(|span| {
            let mut copies = self.spans.iter().filter(|other| self.are_copies(span, other));
            core::ptr::eq(copies.next()?, span).then(|| (*span, 1 + copies.count()))
        })
    }

    /// Only a list sends a token once for all its places.
    fn are_copies(&self, a: &Span<'_>, b: &Span<'_>) -> bool {
        if self.terms.lists { is_same(a.text, b.text) } else { a.header == b.header }
    }
}

impl Compressed<'_> {
    /// The side headers come first, so that a VM that dies halfway leaves no marker without its token.
    pub(super) fn edits(&self) -> Vec<Edit> {
        let Job { request, spans, terms, .. } = &self.job;
        let swaps = spans.iter().filter_map(|span| {
            let token = self.tokens.iter().find(|token| self.job.are_copies(&token.span, span))?;
            Some((*span, &token.form.marker[..]))
        });
        let mut edits = Swaps { swaps: swaps.collect(), is_list: terms.lists }.edits(request);
        edits.splice(..0, Form::side_headers(self.tokens.iter().map(|it| &it.form), terms.lists));
        edits
    }

    /// The offer that its forms need. A list says by itself what is to be kept.
    pub(super) fn offer(&self) -> Option<Offer> {
        let supplies = || self.store_uses().any(|it| !it.refers);
        match self.has_parts() {
            true => Some(Offer::Parts),
            false => (!self.job.terms.lists && supplies()).then_some(Offer::Keep),
        }
    }

    /// Whether a lesson can be its offer. `parts` needs its own, and a reference must have none.
    pub(super) fn can_carry_lesson(&self) -> bool {
        let only_supplies = self.store_uses().all(|it| !it.refers);
        self.job.has_room && !self.has_parts() && only_supplies
    }

    /// What a receiver must allow to restore it, and the tag of the terms that did.
    pub(super) fn needs(&self) -> (Terms, u32) {
        let Job { terms, tag, .. } = &self.job;
        let is_used = |name: &str| !terms.lists && self.tokens.iter().any(|it| it.span.is_in(name));
        (Terms { headers: only(&terms.headers, |name| is_used(name)), ..terms.clone() }, *tag)
    }

    pub(super) fn store_uses(&self) -> impl Iterator<Item = Use> {
        self.tokens.iter().filter_map(|token| token.store_use)
    }

    /// The tokens that take part in learning.
    pub(super) fn advised(&self) -> impl Iterator<Item = (&[u8], &Packing, &Advice)> {
        self.tokens.iter().filter_map(|token| {
            let packing = token.packing.as_ref()?;
            Some((token.span.text, packing, packing.advice.as_ref()?))
        })
    }

    /// The name and the text of each token of a list.
    pub(super) fn listed(&self) -> impl Iterator<Item = [&[u8]; 2]> {
        self.tokens.iter().filter_map(|Token { span, form, .. }| {
            Some([form.marker.strip_prefix(list::MARKER_PREFIX)?, span.text])
        })
    }

    fn has_parts(&self) -> bool {
        self.tokens.iter().any(|token| token.form.outcome == Outcome::Parts)
    }
}
