//! One far end that requests go to: a connection or, where the filter cannot see those, a covered
//! service as a whole.

mod negotiation;
mod openings;
mod peers;
mod service;
mod standing;

use alloc::boxed::Box;

use self::{negotiation::Negotiation, openings::Pool, service::Service};
pub(super) use self::{
    peers::{Contact, Peers},
    standing::{Doubt, Standing},
};
use super::{
    indexing::{Estimate, Sightings, Tables},
    references::Trust,
    refusal,
    teaching::Pupil,
};
use crate::{
    Header,
    host::EgressHost,
    wire::{Answer, CallersView, Support},
};

/// Its moments are serial numbers of [`Peers`].
pub(super) struct Peer {
    key: u64,
    pool: Pool,
    far_end: FarEnd,
    negotiation: Negotiation,
    /// When it was last known to be open.
    heard: u64,
    /// As last reported.
    standing: Option<Standing>,
    estimate: Estimate,
    trust: Trust,
    pupil: Pupil,
}

enum FarEnd {
    /// A connection whose answers must prove who gave them.
    Connection(CallersView),
    CoveredConnection,
    CoveredService(Box<Service>),
}

impl Peer {
    fn new(key: u64, pool: Pool, far_end: FarEnd, now: u64) -> Self {
        Self {
            key,
            pool,
            far_end,
            negotiation: Negotiation::new(),
            heard: now,
            standing: None,
            estimate: Estimate::default(),
            trust: Trust::new(now),
            pupil: Pupil::new(pool.cluster),
        }
    }

    /// What it is known to restore.
    pub(super) fn terms(&self) -> Result<Support, Doubt> {
        let mut terms = self.negotiation.agreed()?.clone();
        if let FarEnd::CoveredService(service) = &self.far_end {
            service.narrow(&mut terms);
        }
        Ok(terms)
    }

    pub(super) fn believes(&self, answer: &Answer) -> bool {
        match (&self.far_end, answer.ends()) {
            (FarEnd::Connection(view), Some(stated)) => view.is_proved_by(stated),
            _ => true,
        }
    }

    /// Gives its standing, if that has changed.
    pub(super) fn on_response(
        &mut self,
        sent: u64,
        answer: Result<&Answer, Doubt>,
        host: &impl EgressHost,
    ) -> Option<Standing> {
        self.negotiation.on_response(sent, answer);
        if let FarEnd::CoveredService(service) = &mut self.far_end {
            service.on_response(answer.ok().and_then(Answer::terms), host);
        }
        let standing = match answer {
            // One on other terms costs a single offer.
            Ok(Answer::Receipt(_)) => return None,
            Ok(_) => Standing::on(self.negotiation.agreed().ok()?),
            Err(doubt) => {
                self.pupil.forget_receiver();
                Standing::Doubted(doubt)
            }
        };
        // A limiter ahead of the ingress filter refuses without an answer.
        let is_shed = || answer == Err(Doubt::Unanswered) && refusal::is_load_shedding(host);
        (self.standing != Some(standing) && !is_shed()).then(|| *self.standing.insert(standing))
    }

    pub(super) fn indexing_pays(
        &mut self,
        data: &[u8],
        headers: &[Header<'_>],
        table_size: u32,
        sightings: &mut Sightings,
    ) -> bool {
        let count = match &self.far_end {
            FarEnd::CoveredService(service) => service.endpoint_count(),
            FarEnd::Connection(_) | FarEnd::CoveredConnection => 1,
        };
        let tables = Tables { peer: self.key, size: table_size, count };
        self.estimate.pays(data, headers, &tables, sightings)
    }

    pub(super) fn trust(&mut self) -> &mut Trust {
        &mut self.trust
    }

    pub(super) fn pupil(&mut self) -> &mut Pupil {
        &mut self.pupil
    }
}
