//! Decides on a request, in stages: what it inherited, its tokens, its peer, the terms, the edits.

use alloc::vec::Vec;
use core::time::Duration;

use super::{
    Egress,
    exchange::{Decision, Sent, State},
    inherited::Inherited,
    note,
    peer::{Contact, Doubt, Peer},
    references::Use,
    refusal::Authority,
    retries,
    rewrite::{Rewrite, Rewritten},
    teaching::{self, Homework, Pupil},
    tokens::Tokens,
};
use crate::{
    Config, Edit, EgressOutcome, Header,
    host::{Counter, EgressHost, Place, Total},
    wire::{self, Embedded, Lesson, Offer, Support, has},
};

impl Egress {
    pub(super) fn decide(&mut self, headers: &[Header<'_>], host: &impl EgressHost) -> Decision {
        let embedded = self.search.find(headers);
        let mut decision = match Inherited::find(headers, &self.config, !embedded.is_empty(), host)
        {
            Inherited::Nothing => self.first_attempt(headers, embedded, host),
            Inherited::Own(undo) => self.later_attempt(headers, host).after(undo),
            Inherited::Offer(removal) => {
                match self.first_attempt(headers, embedded, host).after(removal) {
                    decision @ Decision { state: State::Sent(_), .. } => decision,
                    decision => Decision { state: State::Screened, ..decision },
                }
            }
            Inherited::WireForm(edits) => {
                self.peers.on_passing(host);
                let untouched = Decision::untouched(EgressOutcome::AlreadySplit);
                Decision { edits, state: State::Relayed(host.place()), ..untouched }
            }
        };
        // An application that echoes its request's headers would let a client answer for it.
        if matches!(decision.state, State::Sent(_)) && has(headers, wire::ANSWER) {
            decision.edits.retain(|edit| edit.name != wire::ANSWER);
            decision.edits.push(Edit::remove(wire::ANSWER));
        }
        decision
    }

    fn first_attempt<'a>(
        &mut self,
        headers: &[Header<'a>],
        embedded: Vec<Embedded<'a>>,
        host: &impl EgressHost,
    ) -> Decision {
        let Self { config, packer, peers, references, warnings, clock, .. } = self;
        let tokens = match Tokens::find(headers, embedded, config, host) {
            Ok(tokens) => tokens,
            Err(outcome) => {
                peers.on_passing(host);
                return Decision::untouched(outcome);
            }
        };
        let contact = match peers.contact(config, host.place(), host) {
            Ok(contact) => contact,
            Err(outcome) => {
                if outcome == EgressOutcome::ConnectionUnknown {
                    warnings.on_unknown_connection(host);
                }
                return Decision::untouched(outcome);
            }
        };
        let (has_room, has_only_embedded) = (has_room(headers), tokens.credentials.is_empty());
        let whole = |outcome, contact| whole(outcome, contact, has_only_embedded, headers, host);
        let (mut peer, knows_connection) = (peers.get(&contact), contact.place.knows_connection());
        // A cookie that is not restored counts as none, so the operator's word is not enough for it.
        if has_only_embedded && !knows_connection {
            return Decision::untouched(EgressOutcome::ConnectionUnknown);
        }
        // Each endpoint of a service has receipts of its own, so there only terms will do.
        let offers = config.negotiate && !config.observe_only && !knows_connection;
        let support = match terms(config, peer.as_deref()) {
            Ok(support) if has_room || !offers => support,
            Err(doubt) if has_room => return whole(doubt.into(), contact),
            _ => return Decision::untouched(EgressOutcome::NoRoom),
        };

        if config.references && !knows_connection {
            host.count(Counter::Total(Total::ConnectionUnknown), 1);
        }
        let (refers, learns) = (config.references && support.keeps, config.learn && support.learns);
        let leans_on_memory =
            (refers || learns) && knows_connection && retries::seem_possible(headers, host);
        let now = leans_on_memory.then(|| clock.advance(host.now()));
        let rewrite = Rewrite {
            config,
            packer,
            headers,
            has_room,
            support: &support,
            peer: peer.as_deref_mut(),
            references: now.filter(|_| refers).map(|now| (references, now)),
            learning: now.filter(|_| learns),
        };
        let mut rewritten =
            match (support.lists && knows_connection && has_room, &tokens.embedded[..]) {
                (true, places @ [_, ..]) => rewrite.listed(places),
                _ if !has_only_embedded => rewrite.all(&tokens.credentials),
                _ if has_room => Rewritten::nothing(EgressOutcome::Unsupported),
                _ => Rewritten::nothing(EgressOutcome::NoRoom),
            };
        let (outcome, bytes) = (rewritten.outcome, rewritten.bytes);
        let pupil = peer.map(Peer::pupil).zip(now).filter(|_| !rewritten.packings.is_empty());
        if config.observe_only {
            let outcome = if bytes.whole > 0 { EgressOutcome::Observed } else { outcome };
            let state = pupil.map_or(State::Done, |(pupil, now)| {
                State::Observed(Homework::observe(pupil, &rewritten.packings, now, host))
            });
            return Decision { bytes, state, ..Decision::untouched(outcome) };
        }
        if rewritten.edits.is_empty() {
            // Only an offer can tell whether the peer has come to take more.
            let may_change =
                matches!(outcome, EgressOutcome::Unsupported | EgressOutcome::TooLarge);
            if offers || may_change && config.negotiate && has_room {
                return whole(outcome, contact);
            }
            return Decision::untouched(outcome);
        }

        let is_list = !rewritten.listed.is_empty();
        host.leave_note(match is_list {
            true => note::write_listed(contact.place, contact.serial, &rewritten.listed),
            false => note::write(contact.place, contact.serial, headers, &rewritten.edits),
        });
        let homework =
            pupil.map(|(pupil, now)| teach(&mut rewritten, pupil, headers, has_room, now, host));
        let mut edits = rewritten.edits;
        let offer = rewritten.offer.or(offers.then_some(Offer::Plain));
        edits.extend(offer.map(Offer::edit));
        let sent = Sent {
            contact,
            rewritten: Some(support.for_headers(rewritten.headers, is_list)),
            authority: Authority::of(headers),
            store_uses: rewritten.store_uses,
            has_only_embedded,
            homework,
        };
        Decision { edits, outcome, bytes, state: State::Sent(sent) }
    }

    /// A retry must not fail as the attempt before it did, and a redirect may lead anywhere.
    fn later_attempt(&mut self, headers: &[Header<'_>], host: &impl EgressHost) -> Decision {
        let (outcome, place, has_room) =
            (EgressOutcome::LaterAttempt, host.place(), has_room(headers));
        if place == Place::AheadOfRouter {
            return Decision::untouched(outcome);
        }
        match self.peers.contact(&self.config, place, host) {
            Ok(contact) if self.config.negotiate && has_room => {
                whole(outcome, contact, false, headers, host)
            }
            _ => {
                host.leave_note(note::write(place, 0, headers, &[]));
                Decision::untouched(outcome)
            }
        }
    }
}

/// What the peer is taken to restore.
fn terms(config: &Config, peer: Option<&Peer>) -> Result<Support, Doubt> {
    match peer {
        _ if config.observe_only => Ok(Support::observed(config.negotiate)),
        _ if !config.negotiate => Ok(Support::ASSUMED),
        Some(peer) => peer.terms(),
        None => Err(Doubt::Unasked),
    }
}

/// Adds a lesson to the edits, if one is due and the request can carry it.
fn teach(
    rewritten: &mut Rewritten<'_>,
    pupil: &mut Pupil,
    headers: &[Header<'_>],
    has_room: bool,
    now: Duration,
    host: &impl EgressHost,
) -> Homework {
    // A request has one offer. `parts` needs its own, even beside a packed token in another
    // header, and a reference must have none.
    let may_offer = has_room
        && rewritten.offer != Some(Offer::Parts)
        && rewritten.store_uses.iter().all(|it| matches!(it, Use::Supply(_)));
    let saved = rewritten.bytes.whole.saturating_sub(rewritten.bytes.split);
    let room = || may_offer.then(|| teaching::room(headers, saved))?;
    let (homework, lesson) = Homework::set(pupil, &rewritten.packings, room, now, host);
    if homework.has_used_learned {
        host.count(Counter::Total(Total::PackedWithLearned), 1);
    }
    if let Some(lesson) = lesson.map(Lesson::into_value) {
        host.count(Counter::Total(Total::LessonBytes), lesson.len() as u64);
        rewritten.edits.push(Edit::set(wire::OFFER, lesson));
        rewritten.offer = None;
        rewritten.store_uses.clear();
    }
    homework
}

/// The tokens as they are, with an offer.
fn whole(
    outcome: EgressOutcome,
    contact: Contact,
    has_only_embedded: bool,
    headers: &[Header<'_>],
    host: &impl EgressHost,
) -> Decision {
    if contact.place != Place::AheadOfRouter {
        host.leave_note(note::write(contact.place, contact.serial, headers, &[]));
    }
    let authority = Authority::of(headers);
    let sent = Sent {
        contact,
        rewritten: None,
        authority,
        store_uses: Vec::new(),
        has_only_embedded,
        homework: None,
    };
    Decision {
        edits: [Offer::Plain.edit()].into(),
        state: State::Sent(sent),
        ..Decision::untouched(outcome)
    }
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
