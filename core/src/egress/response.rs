//! What the caller's side makes of a response.

use alloc::vec::Vec;

use super::{
    Egress,
    exchange::{Sent, State},
    refusal::{Cause, Failure},
    ticket::Returning,
};
use crate::{
    Edit,
    host::{Counter, EgressHost, Total},
    wire::{self, Answer, Keeping, Receipt, Support, Terms},
};

impl Egress {
    pub(super) fn judge(&mut self, state: State, host: &impl EgressHost) -> Returning {
        let if_answered = |edit| host.response_header(wire::ANSWER).map(|_| edit);
        let edit = match state {
            State::Sent(sent) => return self.judge_own(&sent, host),
            // The writer must learn that its wire form was rejoined, or it would make a real
            // refusal retryable. It must not take the answer for a promise of this proxy's.
            State::Relayed => if_answered(Edit::set(wire::ANSWER, Terms::NONE)),
            State::Screened => if_answered(Edit::remove(wire::ANSWER)),
            State::Done | State::NotRejoined { .. } => None,
        };
        Returning::with(edit.into_iter().collect())
    }

    fn judge_own(&mut self, sent: &Sent, host: &impl EgressHost) -> Returning {
        let is_upstream = sent.contact.is_connection();
        let answer = host.response_header(wire::ANSWER).map(|text| self.read_answer(&text));
        if answer.is_none() && !is_upstream && host.is_local_reply() {
            self.peers.on_silence(&sent.contact);
            return Returning::with(Vec::new());
        }
        self.learn(sent, answer, host);

        let cause = sent.may_have_failed(answer, self.config.negotiate);
        let failure = cause.map(|cause| Failure { is_upstream, cause });
        let mut edits = failure.map(|failure| failure.retry_edits(host)).unwrap_or_default();
        let made_retryable = !edits.is_empty();
        edits.extend(answer.map(|_| Edit::remove(wire::ANSWER)));
        Returning {
            edits,
            unanswered: answer.is_none(),
            made_retryable,
            wants_trailers: cause == Some(Cause::NoIngress) && !made_retryable,
            retry_cause: cause.filter(|_| made_retryable),
        }
    }

    fn learn(&mut self, sent: &Sent, answer: Option<Answer>, host: &impl EgressHost) {
        // With no negotiation, only the version is taken from answers.
        let heeded = answer.map(|answer| match answer.version() {
            Some(version) if !self.config.negotiate => Answer::Terms(Support::assumed(version)),
            _ => answer,
        });
        if let Some(standing) = self.peers.on_response(&sent.contact, heeded, host)
            && self.config.negotiate
        {
            self.warnings.on_change(standing, host);
        }

        if let Some(Answer::Receipt(Receipt { keeping: Some(keeping), .. })) = answer
            && let Some(used) = sent.store_use
        {
            if keeping == Keeping::Missed {
                host.count(Counter::Total(Total::Missed), 1);
            }
            if let Some(trust) = self.peers.get(&sent.contact).and_then(|peer| peer.trust()) {
                self.references.on_keeping(used, keeping, trust);
            }
        }
    }

    fn read_answer(&mut self, text: &[u8]) -> Answer {
        match &self.last_answer {
            Some((last, answer)) if last == text => *answer,
            _ => {
                let answer = Answer::read(text, &self.config, &self.dictionaries);
                self.last_answer = Some((text.to_vec(), answer));
                answer
            }
        }
    }
}

impl Sent {
    /// Whether the request may have used something that the peer does not take.
    fn may_have_failed(&self, answer: Option<Answer>, negotiates: bool) -> Option<Cause> {
        let used = self.rewritten?;
        match answer {
            None => Some(Cause::NoIngress),
            Some(_) if !negotiates => None,
            // Terms that allow nothing come from a filter that had nothing to refuse.
            Some(Answer::Terms(now)) if now.version.is_none() || now.covers(used) => None,
            Some(Answer::Terms(now)) if now.covers_but_for_dictionaries(used) => {
                Some(Cause::OtherDictionaries)
            }
            Some(Answer::Terms(_)) => Some(Cause::OtherTerms),
            // A refusal comes with the terms, but a header that is no longer read passes in silence.
            Some(Answer::Receipt(receipt)) => {
                (receipt.tag != used.tag && self.has_other_header).then_some(Cause::OtherTerms)
            }
        }
    }
}
