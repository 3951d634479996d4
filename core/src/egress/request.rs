//! The path of a request: find its tokens, ask the connection, compress, and choose the one offer.

use alloc::vec::Vec;
use core::time::Duration;

use super::compress::{Compressed, Job};
use super::note::{Note, Place};
use super::response::{Attempt, Sent};
use super::{filter::Egress, inherited::Inherited, learning::Learning};
use super::{peers::Contact, tokens::Tokens};
use crate::metrics::{EgressOutcome as Outcome, Total};
use crate::wire::header::{self, ANSWER, Edit, Header, has};
use crate::wire::{offer::Offer, span::Sizes, terms::Terms};
use crate::{host::EgressHost, retry};

/// One attempt, on its way through an egress filter.
pub(super) struct Request<'a, H> {
    pub(super) egress: &'a mut Egress,
    pub(super) headers: &'a [Header<'a>],
    pub(super) host: &'a H,
}

pub(super) struct Decision {
    pub(super) edits: Vec<Edit>,
    pub(super) outcome: Outcome,
    pub(super) sizes: Sizes,
    pub(super) attempt: Attempt,
}

impl<'a, H: EgressHost> Request<'a, H> {
    pub(super) fn decide(mut self) -> Decision {
        let tokens = Tokens::find(self.headers, &self.egress.config, &self.egress.terms);
        let mut decision = match Inherited::find(self.headers, &tokens, self.host) {
            Inherited::Nothing => self.first_attempt(tokens).unwrap_or_else(Decision::untouched),
            Inherited::Own(undo) => self.later_attempt().after(undo),
            Inherited::Offer(removal) => {
                let decision = self.first_attempt(tokens).unwrap_or_else(Decision::untouched);
                match decision.attempt {
                    Attempt::Sent(_) => decision.after(removal),
                    _ => Decision { attempt: Attempt::Screened, ..decision }.after(removal),
                }
            }
            Inherited::Compressed(edits) => {
                self.egress.peers.on_passing(self.host);
                let attempt = Attempt::Relayed(Place::of(self.host.endpoint()));
                Decision { edits, attempt, ..Decision::untouched(Outcome::AlreadySplit) }
            }
        };
        // An application that echoes its request's headers would let a client answer for it.
        if matches!(decision.attempt, Attempt::Sent(_)) && has(self.headers, ANSWER) {
            decision.edits.retain(|edit| edit.name != ANSWER);
            decision.edits.push(Edit::remove(ANSWER));
        }
        decision
    }

    /// Or the reason to leave the request as it is.
    fn first_attempt(&mut self, tokens: Tokens<'a>) -> Result<Decision, Outcome> {
        let (Egress { config, peers, warnings, .. }, host) = (&mut *self.egress, self.host);
        let tokens = tokens.usable(self.headers, config).inspect_err(|_| peers.on_passing(host))?;

        let contact = peers.contact(config, host.endpoint(), host);
        let contact = contact.inspect_err(|&reason| warnings.on_no_contact(reason, host))?;
        // A cookie that is not restored counts as none, so the operator's word is not enough for it.
        if tokens.need_list() && !contact.knows_connection() {
            return Err(Outcome::ConnectionUnknown);
        }
        let sent = Sent::new(contact, self.headers, tokens.need_list());
        let job = self.ask(&contact, tokens);

        let Egress { config, peers, compressor, .. } = &mut *self.egress;
        match job.and_then(|job| compressor.compress(job, config, peers.get(&contact), host)) {
            Ok(compressed) => Ok(self.send(&compressed, sent)),
            Err(reason) => self.send_whole(reason, sent),
        }
    }

    /// A retry must not fail as the attempt before it did, and a redirect may lead anywhere.
    fn later_attempt(&mut self) -> Decision {
        let (outcome, endpoint) = (Outcome::LaterAttempt, self.host.endpoint());
        if endpoint.is_none() {
            return Decision::untouched(outcome);
        }
        let contact = self.egress.peers.contact(&self.egress.config, endpoint, self.host);
        let sent = contact.map(|contact| Sent::new(contact, self.headers, false));
        sent.and_then(|sent| self.send_whole(outcome, sent)).unwrap_or_else(|_| {
            Note::new(Place::AfterLoadBalancing, 0).leave(self.host);
            Decision::untouched(outcome)
        })
    }

    /// What the far end allows, and of that what this request can use.
    fn ask(&mut self, contact: &Contact, tokens: Tokens<'a>) -> Result<Job<'a>, Outcome> {
        let (has_room, knows_connection) = (self.has_room(), contact.knows_connection());
        let unless_crowded = |reason| if has_room { reason } else { Outcome::NoRoom };
        let Egress { config, terms: ours, peers, clock, .. } = &mut *self.egress;
        let assumed = |learns, lists| (Terms { keeps: false, learns, lists, ..ours.clone() }, 0);
        let (mut terms, tag) = match peers.get(contact) {
            _ if config.observe_only => assumed(config.negotiate && config.learn, true),
            _ if !config.negotiate => assumed(false, false),
            _ if !knows_connection && !has_room => return Err(Outcome::NoRoom),
            Some(peer) => peer.terms().map_err(unless_crowded)?,
            None => return Err(unless_crowded(Outcome::Negotiating)),
        };
        if config.references && !knows_connection {
            self.host.count(Total::ConnectionUnknown.into(), 1);
        }

        terms.lists &= knows_connection && has_room && !tokens.anywhere.is_empty();
        if tokens.need_list() && !terms.lists {
            return Err(unless_crowded(Outcome::Unsupported));
        }
        // What the receiver has lost costs a retry.
        let leans_on_memory = (terms.keeps || terms.learns)
            && knows_connection
            && retry::seems_possible(self.headers, self.host);
        terms.keeps &= leans_on_memory;
        terms.learns &= leans_on_memory;
        let reading = if leans_on_memory { self.host.now() } else { Duration::ZERO };
        let now = if leans_on_memory { clock.advance(reading) } else { clock.now() };
        let spans = if terms.lists { tokens.anywhere } else { tokens.credentials };
        Ok(Job { request: self.headers, spans, terms, tag, has_room, now, reading })
    }

    fn send(&mut self, compressed: &Compressed<'_>, sent: Sent) -> Decision {
        let (&Compressed { ref job, outcome, sizes, .. }, contact) = (compressed, sent.contact);
        let (Egress { config, peers, .. }, host) = (&mut *self.egress, self.host);
        let peer = peers.get(&contact).filter(|_| compressed.advised().next().is_some());
        let start = |epoch| Learning::start(compressed, epoch, config.observe_only, host);
        let (learning, lesson) = peer.map(|peer| start(peer.reliance.epoch)).unzip();
        if config.observe_only {
            let attempt = learning.map_or(Attempt::Done, Attempt::Observed);
            return Decision { sizes, attempt, ..Decision::untouched(Outcome::Observed) };
        }

        // Each endpoint of a service has receipts of its own, so there only terms will do.
        let plain = (config.negotiate && !contact.knows_connection()).then_some(Offer::Plain);
        let offer = lesson.flatten().or(compressed.offer()).or(plain);

        let (mut edits, note) = (compressed.edits(), Note::new(contact.place, contact.serial));
        match job.terms.lists {
            true => note.with_list(compressed.listed()).leave(host),
            false => note.with_edits(&edits, self.headers).leave(host),
        }
        edits.extend(offer.map(Offer::edit));
        let (used, store_uses) = (Some(compressed.needs()), compressed.store_uses().collect());
        let attempt = Attempt::Sent(Sent { used, store_uses, learning, ..sent });
        Decision { edits, outcome, sizes, attempt }
    }

    /// With an offer, if its answer could change the `outcome` of later requests.
    fn send_whole(&self, outcome: Outcome, sent: Sent) -> Result<Decision, Outcome> {
        let (config, contact) = (&self.egress.config, sent.contact);
        let is_final = contact.knows_connection() && FINAL.contains(&outcome);
        if is_final || !config.negotiate || config.observe_only || !self.has_room() {
            return Err(outcome);
        }
        if contact.place == Place::AfterLoadBalancing {
            Note::new(contact.place, contact.serial).leave(self.host);
        }
        let (edits, attempt) = ([Offer::Plain.edit()].into(), Attempt::Sent(sent));
        Ok(Decision { edits, attempt, ..Decision::untouched(outcome) })
    }

    fn has_room(&self) -> bool {
        header::has_room(header::size(self.headers))
    }
}

impl Decision {
    fn untouched(outcome: Outcome) -> Self {
        Self { edits: Vec::new(), outcome, sizes: Sizes::default(), attempt: Attempt::Done }
    }

    /// Puts `earlier` edits first, less those that its own would overwrite.
    fn after(mut self, mut earlier: Vec<Edit>) -> Self {
        earlier.retain(|first| self.edits.iter().all(|edit| edit.name != first.name));
        earlier.append(&mut self.edits);
        Self { edits: earlier, ..self }
    }
}

/// Reasons for a whole token that lie in the request, so that no other terms would change them.
const FINAL: [Outcome; 4] =
    [Outcome::NotJwt, Outcome::Inexact, Outcome::NotSmaller, Outcome::NoRoom];
