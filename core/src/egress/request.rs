//! Decides on a request, in stages: what it inherited, its tokens, its peer, the terms, the edits.

use alloc::vec::Vec;

use super::{
    Egress,
    exchange::{Decision, Sent, State},
    inherited::Inherited,
    note,
    peer::{Contact, Stance},
    refusal::Authority,
    retries,
    rewrite::{Packer, Rewrite},
    tokens,
};
use crate::{
    Edit, EgressOutcome, Header,
    host::{Counter, EgressHost, Total},
    wire::{self, Offer},
};

impl Egress {
    pub(super) fn decide(&mut self, headers: &[Header<'_>], host: &impl EgressHost) -> Decision {
        match Inherited::find(headers, &self.config, host) {
            Inherited::Nothing => self.first_attempt(headers, host),
            Inherited::Own(undo) => self.later_attempt(headers, host).after(undo),
            Inherited::Offer(removal) => match self.first_attempt(headers, host).after(removal) {
                decision @ Decision { state: State::Sent(_), .. } => decision,
                decision => Decision { state: State::Screened, ..decision },
            },
            Inherited::WireForm(edits) => {
                self.peers.on_passing(host);
                let untouched = Decision::untouched(EgressOutcome::AlreadySplit);
                let state = State::Relayed { is_upstream: host.endpoint().is_some() };
                Decision { edits, state, ..untouched }
            }
        }
    }

    fn first_attempt(&mut self, headers: &[Header<'_>], host: &impl EgressHost) -> Decision {
        let Self { config, dictionaries, peers, cache, sightings, references, .. } = self;
        let tokens = match tokens::find(headers, config) {
            Ok(tokens) => tokens,
            Err(outcome) => {
                peers.on_passing(host);
                return Decision::untouched(outcome);
            }
        };
        let has_room = has_room(headers);
        let (contact, stance) = match peers.contact(config, has_room, host) {
            Ok(found) => found,
            Err(outcome) => return Decision::untouched(outcome),
        };
        let Stance { support, offers } = stance;
        let Some(support) = support else {
            return whole(EgressOutcome::Negotiating, contact, headers, host);
        };

        let peer = peers.get(&contact);
        let packer = Packer { config, dictionaries, cache, sightings };
        let mut rewrite = Rewrite::new(packer, headers, has_room, support, peer);
        if config.references && !contact.is_one_connection() {
            host.count(Counter::Total(Total::ConnectionUnknown), 1);
        } else if config.references && support.keeps && retries::seem_possible(headers, host) {
            rewrite.refer_with(references, host.now());
        }
        let rewritten = rewrite.all(&tokens);
        let (outcome, bytes) = (rewritten.outcome, rewritten.bytes);
        if config.observe_only {
            let outcome = if bytes.whole > 0 { EgressOutcome::Observed } else { outcome };
            return Decision { bytes, ..Decision::untouched(outcome) };
        }
        if rewritten.edits.is_empty() {
            // Only an offer can tell whether the peer has come to take more.
            let may_change =
                matches!(outcome, EgressOutcome::Unsupported | EgressOutcome::TooLarge);
            if offers || may_change && config.negotiate && has_room {
                return whole(outcome, contact, headers, host);
            }
            peers.on_silence(&contact);
            return Decision::untouched(outcome);
        }

        let mut edits = rewritten.edits;
        leave_note(&contact, headers, &edits, host);
        let offer = rewritten.offer.or_else(|| offers.then(|| Offer::for_terms(headers)));
        edits.extend(offer.map(Offer::edit));
        let sent = Sent {
            contact,
            rewritten: Some(support),
            authority: Authority::of(headers),
            store_use: rewritten.store_use,
        };
        Decision { edits, outcome, bytes, state: State::Sent(sent) }
    }

    /// A retry must not fail as the attempt before it did, and a redirect may lead anywhere.
    fn later_attempt(&mut self, headers: &[Header<'_>], host: &impl EgressHost) -> Decision {
        let outcome = EgressOutcome::LaterAttempt;
        let is_upstream = host.endpoint().is_some();
        match is_upstream.then(|| self.peers.contact(&self.config, has_room(headers), host)) {
            Some(Ok((contact, _))) if self.config.negotiate && has_room(headers) => {
                whole(outcome, contact, headers, host)
            }
            Some(_) => {
                host.leave_note(note::write(note::Place::Upstream, 0, headers, &[]));
                Decision::untouched(outcome)
            }
            None => Decision::untouched(outcome),
        }
    }
}

/// The tokens as they are, with an offer.
fn whole(
    outcome: EgressOutcome,
    contact: Contact,
    headers: &[Header<'_>],
    host: &impl EgressHost,
) -> Decision {
    if contact.is_upstream() {
        leave_note(&contact, headers, &[], host);
    }
    let authority = Authority::of(headers);
    let sent = Sent { contact, rewritten: None, authority, store_use: None };
    Decision {
        edits: [Offer::for_terms(headers).edit()].into(),
        state: State::Sent(sent),
        ..Decision::untouched(outcome)
    }
}

fn leave_note(contact: &Contact, headers: &[Header<'_>], edits: &[Edit], host: &impl EgressHost) {
    let place =
        if contact.is_upstream() { note::Place::Upstream } else { note::Place::AheadOfRouter };
    host.leave_note(note::write(place, contact.serial, headers, edits));
}

fn has_room(headers: &[Header<'_>]) -> bool {
    wire::has_room(
        headers.len(),
        headers.iter().map(|(name, value)| name.len() + value.len()).sum(),
    )
}

impl Decision {
    /// Puts `earlier` edits first, less those that its own would overwrite.
    fn after(mut self, mut earlier: Vec<Edit>) -> Self {
        earlier.retain(|first| self.edits.iter().all(|edit| edit.name != first.name));
        earlier.append(&mut self.edits);
        Self { edits: earlier, ..self }
    }
}
