//! What the caller's side makes of a response.

use alloc::{format, vec::Vec};

use super::refusal::{Authority, Cause};
use super::{filter::Egress, learning::Learning, note::Place, peers::Contact, references::Use};
use crate::metrics::{EgressOutcome as Outcome, Total};
use crate::wire::answer::{Answer, Keeping, NONE, REFUSED};
use crate::wire::header::{ANSWER, Edit, Header};
use crate::wire::{ends::Ends, terms::Terms};
use crate::{host::EgressHost, retry};

/// What one attempt at a request leaves for its response to settle.
#[derive(Default)]
pub(super) enum Attempt {
    /// Whatever comes back is left alone.
    #[default]
    Done,
    /// The request carries this filter's offer or compressed tokens.
    Sent(Sent),
    /// It carries tokens that someone else compressed.
    Relayed(Place),
    /// It came with someone else's offer, and left with none.
    Screened,
    /// It left as it came, under `observe_only`, and its tokens may be learned from.
    Observed(Learning),
}

pub(super) struct Sent {
    pub(super) contact: Contact,
    pub(super) authority: Authority,
    /// Its tokens are all where a receiver that reads no lists would not see them.
    pub(super) needs_list: bool,
    /// What its compressed tokens ask of the receiver, and the tag of the terms that allowed it.
    pub(super) used: Option<(Terms, u32)>,
    pub(super) store_uses: Vec<Use>,
    pub(super) learning: Option<Learning>,
}

impl Sent {
    /// With its tokens whole.
    pub(super) fn new(contact: Contact, request: &[Header<'_>], needs_list: bool) -> Self {
        let authority = Authority::of(request);
        Self { contact, authority, needs_list, used: None, store_uses: Vec::new(), learning: None }
    }
}

impl Egress {
    pub(super) fn judge(&mut self, attempt: Attempt, host: &impl EgressHost) -> Vec<Edit> {
        match attempt {
            Attempt::Sent(sent) => return self.judge_own(sent, host),
            Attempt::Relayed(place) => return self.judge_relayed(place, host),
            Attempt::Screened if host.response_header(ANSWER).is_some() => {
                return [Edit::remove(ANSWER)].into();
            }
            Attempt::Observed(learning) => {
                learning.settle_observed(self.compressor.built_in(), host)
            }
            Attempt::Screened | Attempt::Done => {}
        }
        Vec::new()
    }

    fn judge_own(&mut self, mut sent: Sent, host: &impl EgressHost) -> Vec<Edit> {
        let (place, answer) = (sent.contact.place, self.read_answer(host));
        let answer = answer.as_ref();
        if answer.is_none() {
            if place == Place::BeforeRouting && host.is_local_reply() {
                return Vec::new();
            }
            host.count(Total::Unanswered.into(), 1);
        }
        // The next hop has passed the request on, so it may have run it. A refusal that names no one
        // is not like that: it comes from what stands in for a filter.
        let is_from_beyond = !self.heed(&mut sent, answer, host)
            && answer.and_then(|answer| answer.ends).is_some_and(|ends| ends != Ends::default());

        let mut edits = match refusal(&sent, answer, host).filter(|_| !is_from_beyond) {
            Some(cause) => {
                if !retry::is_asked_for(host) {
                    host.count(Total::MadeRetryable.into(), 1);
                    if self.config.filter_state {
                        host.set_filter_state(RETRY_CAUSE, cause.label());
                    }
                }
                cause.retry_edits(place, host)
            }
            None if sent.used.is_none()
                || is_from_beyond
                || answer.is_some_and(Answer::is_receipt) =>
            {
                retry::disarm(host)
            }
            // It may be a refusal of this very request, whose answer was dropped.
            None => Vec::new(),
        };
        edits.extend(answer.map(|_| Edit::remove(ANSWER)));
        edits
    }

    /// Whoever compressed the tokens must learn whether they were refused, but must not take the
    /// answer for a promise of this proxy's.
    fn judge_relayed(&mut self, place: Place, host: &impl EgressHost) -> Vec<Edit> {
        let Some(Answer { is_refusal, .. }) = self.read_answer(host) else { return Vec::new() };
        let mut edits = match is_refusal && retry::is_asked_for(host) {
            true => Cause::OtherTerms.retry_edits(place, host),
            false => Vec::new(),
        };
        edits.push(Edit::set(ANSWER, format!("{NONE}{}", if is_refusal { REFUSED } else { "" })));
        edits
    }

    /// Takes in what the response shows of its peer. Tells whether its answer, if any, is believed.
    fn heed(&mut self, sent: &mut Sent, answer: Option<&Answer>, host: &impl EgressHost) -> bool {
        let Some(peer) = self.peers.responding(&sent.contact, host) else { return true };
        let believed = peer.believed(answer);
        // Its `none` says nothing of what it does with other tokens.
        let is_none = matches!(believed, Ok(Answer { terms: Some(terms), .. }) if !terms.restores);
        if is_none && sent.needs_list && sent.used.is_none() {
            return true;
        }
        let now = self.clock.now();
        if let Some(standing) = peer.on_response(sent.contact.serial, believed, now, host)
            && self.config.negotiate
        {
            self.warnings.on_change(standing, host);
        }

        if let Ok(&Answer { keeping: Some(keeping), .. }) = believed {
            if keeping == Keeping::Missed && !sent.store_uses.is_empty() {
                host.count(Total::Missed.into(), 1);
            }
            for &used in &sent.store_uses {
                self.compressor.references.settle(used, keeping, &mut peer.store, now);
            }
        }
        if let Some(learning) = sent.learning.take() {
            believed.iter().for_each(|it| learning.heed_miss(it, &mut peer.reliance, now, host));
            // One on other terms may be from another pupil.
            let tag = sent.used.as_ref().map(|&(_, tag)| tag);
            let receipt = believed.ok().filter(|it| it.is_receipt() && Some(it.tag) == tag);
            learning.settle(receipt, self.compressor.built_in(), host);
        }
        believed.err() != Some(Outcome::Unproven)
    }

    fn read_answer(&mut self, host: &impl EgressHost) -> Option<Answer> {
        let text = host.response_header(ANSWER)?;
        if self.last_answer.as_ref().is_none_or(|(last, _)| *last != *text) {
            self.last_answer = Some((text.to_vec(), Answer::read(&text, &self.terms)));
        }
        self.last_answer.as_ref().map(|(_, answer)| answer.clone())
    }
}

/// Who refused the compressed tokens, if the response proves that the application never saw them.
fn refusal(sent: &Sent, answer: Option<&Answer>, host: &impl EgressHost) -> Option<Cause> {
    let (used, tag) = sent.used.as_ref()?;
    let may_have_passed_unread = match answer {
        Some(answer) if answer.is_refusal => return Some(Cause::OtherTerms),
        Some(Answer { terms: Some(now), .. }) => {
            !now.restores || used.lists && !now.lists || used.and(now).headers != used.headers
        }
        // It shows that one token was restored, so a token that is malformed by itself is not ours.
        Some(receipt) => receipt.tag != *tag && used.headers.len() > 1,
        None => true,
    };
    (may_have_passed_unread && sent.authority.found_token_malformed(host))
        .then_some(Cause::NoIngress)
}

/// Why a response was made retryable. No filter can set the code details of an upstream's response.
const RETRY_CAUSE: &str = "wasm.jwt_split_egress_retry_cause";
