//! The path of a request: find its tokens, ask the connection, compress, and choose the one offer.

use alloc::vec::Vec;

use super::attempt::{Attempt, Sent};
use super::compress::{Compressed, Job};
use super::note::{Note, Place};
use super::{filter::Egress, inherited::Inherited, learning::Learning, peers::Contact};
use super::{refusal::Authority, tokens::Tokens};
use crate::report::{EgressOutcome, Total};
use crate::wire::header::{self, ANSWER, Edit, Header, has};
use crate::wire::{offer::Offer, span::Sizes, terms::Terms};
use crate::{host::EgressHost, retry};

pub(super) struct Decision {
    pub(super) edits: Vec<Edit>,
    pub(super) outcome: EgressOutcome,
    pub(super) sizes: Sizes,
    pub(super) attempt: Attempt,
}

impl Egress {
    pub(super) fn decide(&mut self, request: &[Header<'_>], host: &impl EgressHost) -> Decision {
        let tokens = Tokens::find(request, &self.config, &self.terms);
        let inherited = Inherited::find(request, &tokens, host);
        let first_attempt = |egress: &mut Self| {
            egress.first_attempt(request, tokens, host).unwrap_or_else(Decision::untouched)
        };
        let mut decision = match inherited {
            Inherited::Nothing => first_attempt(self),
            Inherited::Own(undo) => self.later_attempt(request, host).after(undo),
            Inherited::Offer(removal) => match first_attempt(self).after(removal) {
                decision @ Decision { attempt: Attempt::Sent(_), .. } => decision,
                decision => Decision { attempt: Attempt::Screened, ..decision },
            },
            Inherited::Compressed(edits) => {
                self.peers.on_passing(host);
                let attempt = Attempt::Relayed(Place::of(host.endpoint()));
                Decision { edits, attempt, ..Decision::untouched(EgressOutcome::AlreadySplit) }
            }
        };
        // An application that echoes its request's headers would let a client answer for it.
        if matches!(decision.attempt, Attempt::Sent(_)) && has(request, ANSWER) {
            decision.edits.retain(|edit| edit.name != ANSWER);
            decision.edits.push(Edit::remove(ANSWER));
        }
        decision
    }

    /// Or the reason to leave the request as it is.
    fn first_attempt<'a>(
        &mut self,
        request: &'a [Header<'a>],
        tokens: Tokens<'a>,
        host: &impl EgressHost,
    ) -> Result<Decision, EgressOutcome> {
        let tokens = tokens.usable(request, &self.config);
        let tokens = tokens.inspect_err(|_| self.peers.on_passing(host))?;

        let contact = self.peers.contact(&self.config, host.endpoint(), host);
        let contact = contact.inspect_err(|&reason| self.warnings.on_no_contact(reason, host))?;
        // A cookie that is not restored counts as none, so the operator's word is not enough for it.
        if tokens.need_list() && !contact.knows_connection() {
            return Err(EgressOutcome::ConnectionUnknown);
        }
        let sent = Sent::new(contact, Authority::of(request), tokens.need_list());

        let compressed = self
            .ask(&contact, request, tokens, host)
            .and_then(|job| self.compressor.compress(job, &self.config, self.peers.get(&contact)));
        match compressed {
            Ok(compressed) => Ok(self.send(compressed, sent, host)),
            Err(reason) => self.send_whole(reason, sent, request, host),
        }
    }

    /// A retry must not fail as the attempt before it did, and a redirect may lead anywhere.
    fn later_attempt(&mut self, request: &[Header<'_>], host: &impl EgressHost) -> Decision {
        let (outcome, endpoint) = (EgressOutcome::LaterAttempt, host.endpoint());
        if endpoint.is_none() {
            return Decision::untouched(outcome);
        }
        let offered = self.peers.contact(&self.config, endpoint, host).and_then(|contact| {
            let sent = Sent::new(contact, Authority::of(request), false);
            self.send_whole(outcome, sent, request, host)
        });
        offered.unwrap_or_else(|_| {
            Note::new(Place::AfterLoadBalancing, 0).leave(host);
            Decision::untouched(outcome)
        })
    }

    /// What the far end allows, and of that what this request can use.
    fn ask<'a>(
        &mut self,
        contact: &Contact,
        request: &'a [Header<'a>],
        tokens: Tokens<'a>,
        host: &impl EgressHost,
    ) -> Result<Job<'a>, EgressOutcome> {
        let (has_room, knows_connection) = (has_room(request), contact.knows_connection());
        let assumed = |learns, lists| Terms { keeps: false, learns, lists, ..self.terms.clone() };
        let (mut terms, tag) = match self.peers.get(contact) {
            _ if self.config.observe_only => {
                (assumed(self.config.negotiate && self.terms.learns, true), 0)
            }
            _ if !self.config.negotiate => (assumed(false, false), 0),
            _ if !knows_connection && !has_room => return Err(EgressOutcome::NoRoom),
            peer => (peer.map_or(Err(EgressOutcome::Negotiating), |peer| peer.terms()))
                .map_err(|doubt| if has_room { doubt } else { EgressOutcome::NoRoom })?,
        };
        if self.config.references && !knows_connection {
            host.count(Total::ConnectionUnknown.into(), 1);
        }

        terms.lists &= knows_connection && has_room && !tokens.anywhere.is_empty();
        if tokens.need_list() && !terms.lists {
            return Err(if has_room { EgressOutcome::Unsupported } else { EgressOutcome::NoRoom });
        }
        // What the receiver has lost costs a retry.
        let leans_on_memory = (terms.keeps || terms.learns)
            && knows_connection
            && retry::seems_possible(request, host);
        terms.keeps &= leans_on_memory;
        terms.learns &= leans_on_memory;
        let now = if leans_on_memory { self.clock.advance(host.now()) } else { self.clock.now() };
        let spans = if terms.lists { tokens.anywhere } else { tokens.credentials };
        Ok(Job { request, spans, terms, tag, has_room, now })
    }

    fn send(&mut self, compressed: Compressed<'_>, sent: Sent, host: &impl EgressHost) -> Decision {
        let Compressed { job, outcome, sizes, .. } = &compressed;
        let (contact, outcome, sizes) = (sent.contact, *outcome, *sizes);
        let uploads = self.peers.get(&contact).map(|peer| &mut peer.uploads);
        let uploads = uploads.filter(|_| compressed.packings().next().is_some());
        if self.config.observe_only {
            let learning = uploads.map(|uploads| Learning::observe(uploads, &compressed, host));
            let attempt = learning.map_or(Attempt::Done, Attempt::Observed);
            return Decision { sizes, attempt, ..Decision::untouched(EgressOutcome::Observed) };
        }
        let (learning, lesson) = uploads.map(|it| Learning::teach(it, &compressed, host)).unzip();
        let asks_for_terms = self.config.negotiate && !contact.knows_connection();
        let offer =
            lesson.flatten().or(compressed.offer()).or(asks_for_terms.then_some(Offer::Plain));

        let mut edits = compressed.edits();
        let note = Note::new(contact.place, contact.serial);
        match job.terms.lists {
            true => note.with_list(compressed.listed()).leave(host),
            false => note.with_edits(&edits, job.request).leave(host),
        }
        edits.extend(offer.map(Offer::edit));
        let (used, store_uses) =
            (Some((compressed.needs(), job.tag)), compressed.store_uses().collect());
        let attempt = Attempt::Sent(Sent { used, store_uses, learning, ..sent });
        Decision { edits, outcome, sizes, attempt }
    }

    /// With an offer, if its answer could change the `outcome` of later requests.
    fn send_whole(
        &self,
        outcome: EgressOutcome,
        sent: Sent,
        request: &[Header<'_>],
        host: &impl EgressHost,
    ) -> Result<Decision, EgressOutcome> {
        use EgressOutcome::{
            LaterAttempt, Negotiating, TooLarge, Unanswered, Unproven, Unsupported,
        };
        // Each endpoint of a service has receipts of its own, so there only terms will do.
        let may_change = !sent.contact.knows_connection()
            || [Negotiating, Unanswered, Unproven, Unsupported, TooLarge, LaterAttempt]
                .contains(&outcome);
        if !(may_change && self.config.negotiate && !self.config.observe_only && has_room(request))
        {
            return Err(outcome);
        }
        if sent.contact.place == Place::AfterLoadBalancing {
            Note::new(sent.contact.place, sent.contact.serial).leave(host);
        }
        let (edits, attempt) = ([Offer::Plain.edit()].into(), Attempt::Sent(sent));
        Ok(Decision { edits, attempt, ..Decision::untouched(outcome) })
    }
}

impl Decision {
    fn untouched(outcome: EgressOutcome) -> Self {
        Self { edits: Vec::new(), outcome, sizes: Sizes::default(), attempt: Attempt::Done }
    }

    /// Puts `earlier` edits first, less those that its own would overwrite.
    fn after(mut self, mut earlier: Vec<Edit>) -> Self {
        earlier.retain(|first| self.edits.iter().all(|edit| edit.name != first.name));
        earlier.append(&mut self.edits);
        Self { edits: earlier, ..self }
    }
}

fn has_room(request: &[Header<'_>]) -> bool {
    header::has_room(header::size(request))
}
