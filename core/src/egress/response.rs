//! What the caller's side makes of a response.

use alloc::vec::Vec;

use super::{
    Egress,
    exchange::{Sent, State},
    peer::Doubt,
    refusal::Cause,
};
use crate::{
    Edit,
    host::{Counter, EgressHost, Place, Total, filter_state},
    wire::{self, Answer, Ends, Keeping, Receipt, Terms, status::Response},
};

impl Egress {
    pub(super) fn judge(&mut self, state: State, host: &impl EgressHost) -> Vec<Edit> {
        match state {
            State::Sent(mut sent) => self.judge_own(&mut sent, host),
            State::Relayed(place) => self.judge_relayed(place, host),
            State::Screened => Vec::from_iter(
                host.response_header(wire::ANSWER).map(|_| Edit::remove(wire::ANSWER)),
            ),
            State::Observed(homework) => {
                homework.if_accepted(|_| {}, host);
                Vec::new()
            }
            State::Done => Vec::new(),
        }
    }

    fn judge_own(&mut self, sent: &mut Sent, host: &impl EgressHost) -> Vec<Edit> {
        let (place, answer) = (sent.contact.place, self.read_answer(host));
        if answer.is_none() {
            if place == Place::AheadOfRouter && host.is_local_reply() {
                return Vec::new();
            }
            host.count(Counter::Total(Total::Unanswered), 1);
        }
        let is_believed = self.heed(sent, answer.as_ref(), host);
        // The next hop has passed the request on, so it may have run it. A refusal that names no one
        // is not like that: it comes from what stands in for a filter.
        let is_from_beyond =
            !is_believed && answer.as_ref().and_then(Answer::ends).is_some_and(Ends::are_stated);

        let response = Response(|name: &str| host.response_header(name));
        let mut edits = match refusal(sent, answer.as_ref(), host).filter(|_| !is_from_beyond) {
            Some(cause) => {
                if !response.asks_for_retry() {
                    self.report_made_retryable(cause, host);
                }
                cause.retry_edits(place, host)
            }
            None if sent.rewritten.is_none()
                || is_from_beyond
                || matches!(answer, Some(Answer::Receipt(_))) =>
            {
                response.disarm(host)
            }
            // It may be a refusal of this very request, whose answer was dropped.
            None => Vec::new(),
        };
        edits.extend(answer.map(|_| Edit::remove(wire::ANSWER)));
        edits
    }

    /// The writer of the wire form must learn whether it was refused, but must not take the answer
    /// for a promise of this proxy's.
    fn judge_relayed(&mut self, place: Place, host: &impl EgressHost) -> Vec<Edit> {
        let Some(answer) = self.read_answer(host) else { return Vec::new() };
        if !answer.is_refusal() {
            return [Edit::set(wire::ANSWER, Terms::NONE)].into();
        }
        let mut edits = match Response(|name: &str| host.response_header(name)).asks_for_retry() {
            true => Cause::OtherTerms.retry_edits(place, host),
            false => Vec::new(),
        };
        edits.push(Edit::set(wire::ANSWER, Terms::refusal(Terms::NONE)));
        edits
    }

    /// Takes in what the response shows of its peer. Tells whether its answer, if any, is believed.
    fn heed(&mut self, sent: &mut Sent, answer: Option<&Answer>, host: &impl EgressHost) -> bool {
        let Some(peer) = self.peers.responding(&sent.contact, host) else { return true };
        let heeded = match answer {
            Some(answer) if peer.believes(answer) => Ok(answer),
            Some(_) => Err(Doubt::Unproven),
            None => Err(Doubt::Unanswered),
        };
        // Its `none` says nothing of what it does with other tokens.
        let is_none = heeded.ok().and_then(Answer::terms).is_some_and(|terms| !terms.restores);
        if is_none && sent.has_only_embedded && sent.rewritten.is_none() {
            return true;
        }
        if let Some(standing) = peer.on_response(sent.contact.serial, heeded, host)
            && self.config.negotiate
        {
            self.warnings.on_change(standing, host);
        }

        if let Ok(&Answer::Receipt(Receipt { keeping: Some(keeping), .. })) = heeded {
            if keeping == Keeping::Missed && !sent.store_uses.is_empty() {
                host.count(Counter::Total(Total::Missed), 1);
            }
            for &used in &sent.store_uses {
                self.references.on_keeping(used, keeping, peer.trust(), self.clock.now());
            }
        }
        if let Some(homework) = sent.homework.take() {
            homework.settle(peer.pupil(), heeded.ok(), host);
        }
        heeded != Err(Doubt::Unproven)
    }

    fn report_made_retryable(&self, cause: Cause, host: &impl EgressHost) {
        host.count(Counter::Total(Total::MadeRetryable), 1);
        if self.config.filter_state {
            host.set_filter_state(filter_state::RETRY_CAUSE, cause.label());
        }
    }

    fn read_answer(&mut self, host: &impl EgressHost) -> Option<Answer> {
        let text = host.response_header(wire::ANSWER)?;
        if self.last_answer.as_ref().is_none_or(|(last, _)| *last != *text) {
            let answer = Answer::read(&text, &self.config.headers);
            self.last_answer = Some((text.into_owned(), answer));
        }
        self.last_answer.as_ref().map(|(_, answer)| answer.clone())
    }
}

/// Who refused the wire form, if the response proves that the application never saw it.
fn refusal(sent: &Sent, answer: Option<&Answer>, host: &impl EgressHost) -> Option<Cause> {
    let used = sent.rewritten.as_ref()?;
    let may_have_passed_unread = match answer {
        Some(answer) if answer.is_refusal() => return Some(Cause::OtherTerms),
        Some(Answer::Terms(now, _) | Answer::Refusal(now, _)) => !now.has_headers_of(used),
        // It shows that one wire form was read, so a token that is malformed by itself is not ours.
        Some(Answer::Receipt(receipt)) => receipt.tag != used.tag && used.has_several_headers(),
        None => true,
    };
    (may_have_passed_unread && sent.authority.found_token_malformed(host))
        .then_some(Cause::NoIngress)
}
