//! What the caller's side makes of a response.

use alloc::vec::Vec;

use super::{
    Egress,
    exchange::{Sent, State},
    refusal::Cause,
    ticket::Returning,
};
use crate::{
    Edit,
    host::{Counter, EgressHost, Total},
    wire::{self, Answer, Keeping, Receipt, Support, Terms, status::Response},
};

impl Egress {
    pub(super) fn judge(&mut self, state: State, host: &impl EgressHost) -> Returning {
        Returning::with(match state {
            State::Sent(sent) => return self.judge_own(&sent, host),
            State::Relayed { is_upstream } => self.judge_relayed(is_upstream, host),
            State::Screened => Vec::from_iter(
                host.response_header(wire::ANSWER).map(|_| Edit::remove(wire::ANSWER)),
            ),
            State::Done => Vec::new(),
        })
    }

    fn judge_own(&mut self, sent: &Sent, host: &impl EgressHost) -> Returning {
        let is_upstream = sent.contact.is_upstream();
        let answer = self.read_answer(host);
        if answer.is_none() && !is_upstream && host.is_local_reply() {
            self.peers.on_silence(&sent.contact);
            return Returning::with(Vec::new());
        }
        self.learn(sent, answer, host);

        let response = Response(|name: &str| host.response_header(name));
        let cause = sent.refusal(answer, host);
        let retry_cause = cause.filter(|_| !response.asks_for_retry());
        let mut edits = match cause {
            Some(cause) => cause.retry_edits(is_upstream, host),
            None if sent.rewritten.is_none() || matches!(answer, Some(Answer::Receipt(_))) => {
                let edits = response.disarm();
                if !edits.is_empty() {
                    host.count(Counter::Total(Total::PassedBack), 1);
                }
                edits
            }
            // It may be a refusal of this very request, whose answer was dropped.
            None => Vec::new(),
        };
        edits.extend(answer.map(|_| Edit::remove(wire::ANSWER)));
        Returning {
            unanswered: answer.is_none(),
            made_retryable: retry_cause.is_some(),
            retry_cause,
            ..Returning::with(edits)
        }
    }

    /// The writer of the wire form must learn whether it was refused, but must not take the answer
    /// for a promise of this proxy's.
    fn judge_relayed(&mut self, is_upstream: bool, host: &impl EgressHost) -> Vec<Edit> {
        let Some(answer) = self.read_answer(host) else { return Vec::new() };
        if !answer.is_refusal() {
            return [Edit::set(wire::ANSWER, Terms::NONE)].into();
        }
        let mut edits = match Response(|name: &str| host.response_header(name)).asks_for_retry() {
            true => Cause::OtherTerms.retry_edits(is_upstream, host),
            false => Vec::new(),
        };
        edits.push(Edit::set(wire::ANSWER, Terms::refusal(Terms::NONE)));
        edits
    }

    fn learn(&mut self, sent: &Sent, answer: Option<Answer>, host: &impl EgressHost) {
        // With no negotiation, only the version is taken from answers.
        let heeded = answer.map(|answer| match (answer, answer.version()) {
            (_, Some(version)) if !self.config.negotiate => {
                Answer::Terms(Support::assumed(version))
            }
            (Answer::Refusal(terms), _) => Answer::Terms(terms),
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

    fn read_answer(&mut self, host: &impl EgressHost) -> Option<Answer> {
        let text = host.response_header(wire::ANSWER)?;
        Some(match &self.last_answer {
            Some((last, answer)) if *last == *text => *answer,
            _ => {
                let answer = Answer::read(&text, &self.config, &self.dictionaries);
                self.last_answer = Some((text.into_owned(), answer));
                answer
            }
        })
    }
}

impl Sent {
    /// Who refused the wire form, if the response proves that the application never saw it.
    fn refusal(&self, answer: Option<Answer>, host: &impl EgressHost) -> Option<Cause> {
        let used = self.rewritten?;
        let response = Response(|name: &str| host.response_header(name));
        let may_have_passed_unread = match answer {
            Some(answer) if answer.is_refusal() => return Some(Cause::OtherTerms),
            // Older releases do not say `refused`, but their reply asks for a retry already.
            Some(Answer::Terms(now))
                if !now.covers(used) && response.is_our_request_for_retry() =>
            {
                return Some(Cause::OtherTerms);
            }
            Some(Answer::Terms(now) | Answer::Refusal(now)) => !now.covers(used),
            Some(Answer::Receipt(receipt)) => receipt.tag != used.tag,
            None => true,
        };
        (may_have_passed_unread && self.authority.found_token_malformed(host))
            .then_some(Cause::NoIngress)
    }
}
