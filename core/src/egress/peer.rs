//! One far end that requests go to: a connection or, where the filter cannot see those, a covered
//! service as a whole.
//!
//! It gets whole tokens and an offer until an answer comes, and again when a receipt is missing.

use alloc::boxed::Box;
use core::time::Duration;

use super::{indexing::Estimate, openings::Pool, references::RemoteStore, refusal};
use super::{reliance::Reliance, service::Service};
use crate::wire::{answer::Answer, ends::CallersView, terms::Terms};
use crate::{host::EgressHost, learn::Pupil, metrics::EgressOutcome as Outcome};

/// Its moments are the serial numbers of requests and responses.
pub(super) struct Peer {
    key: u64,
    pub(super) pool: Pool,
    far_end: FarEnd,
    /// When it was last known to be open.
    pub(super) heard: u64,
    /// As it last stated them, with their tag.
    terms: Option<(Terms, u32)>,
    /// When the latest request that got a fitting answer was sent.
    answered: u64,
    /// When the latest one that did not was sent. A slow answer to an older one proves nothing.
    unanswered: u64,
    /// What that one got instead.
    doubt: Outcome,
    /// Whether tokens are compressed for it and if not why, as last reported.
    standing: Option<Result<(), Outcome>>,
    pub(super) estimate: Estimate,
    pub(super) store: RemoteStore,
    /// Where it holds what it is taught, as its terms last said.
    pub(super) pupil: Pupil,
    /// How far that is relied on.
    pub(super) reliance: Reliance,
}

pub(super) enum FarEnd {
    /// A connection whose answers must prove who gave them.
    Connection(CallersView),
    CoveredConnection,
    CoveredService(Box<Service>),
}

impl Peer {
    pub(super) fn new(key: u64, pool: Pool, far_end: FarEnd, now: u64) -> Self {
        Self {
            key,
            pool,
            far_end,
            heard: now,
            terms: None,
            answered: 0,
            unanswered: 0,
            doubt: Outcome::Negotiating,
            standing: None,
            estimate: Estimate::default(),
            store: RemoteStore::new(now),
            pupil: Pupil::new(pool.cluster, pool.endpoint, None),
            reliance: Reliance::default(),
        }
    }

    /// What it is known to restore, and the tag of that. Or why it is not known.
    pub(super) fn terms(&self) -> Result<(Terms, u32), Outcome> {
        let (terms, tag) = self.agreed()?;
        match &self.far_end {
            FarEnd::CoveredService(service) => Ok((service.narrow(terms), *tag)),
            _ => Ok((terms.clone(), *tag)),
        }
    }

    /// The answer, if there is one and it is believed.
    pub(super) fn believed<'a>(&self, answer: Option<&'a Answer>) -> Result<&'a Answer, Outcome> {
        let answer = answer.ok_or(Outcome::Unanswered)?;
        match (&self.far_end, answer.ends) {
            (FarEnd::Connection(view), Some(ends)) if !view.is_proved_by(ends) => {
                Err(Outcome::Unproven)
            }
            _ => Ok(answer),
        }
    }

    /// Gives its standing, if that has changed.
    pub(super) fn on_response(
        &mut self,
        sent: u64,
        answer: Result<&Answer, Outcome>,
        now: Duration,
        host: &impl EgressHost,
    ) -> Option<Result<(), Outcome>> {
        self.negotiate(sent, answer, now);
        if let FarEnd::CoveredService(service) = &mut self.far_end {
            service.on_response(answer.ok().and_then(|answer| answer.terms.as_ref()), host);
        }
        let standing = match answer {
            // One on other terms costs a single offer.
            Ok(answer) if answer.is_receipt() => return None,
            Ok(_) => match self.agreed().ok()? {
                (terms, _) if terms.restores && !terms.headers.is_empty() => Ok(()),
                _ => Err(Outcome::Unsupported),
            },
            Err(doubt) => Err(doubt),
        };
        // A limiter ahead of the ingress filter refuses without an answer.
        let is_shed = || standing == Err(Outcome::Unanswered) && refusal::is_load_shedding(host);
        (self.standing != Some(standing) && !is_shed()).then(|| *self.standing.insert(standing))
    }

    /// Its key, and how many connections it stands for.
    pub(super) fn connections(&self) -> (u64, u32) {
        match &self.far_end {
            FarEnd::CoveredService(service) => (self.key, service.endpoint_count()),
            _ => (self.key, 1),
        }
    }

    fn agreed(&self) -> Result<&(Terms, u32), Outcome> {
        self.terms.as_ref().filter(|_| self.answered > self.unanswered).ok_or(self.doubt)
    }

    fn negotiate(&mut self, sent: u64, answer: Result<&Answer, Outcome>, now: Duration) {
        match answer {
            Ok(Answer { terms: Some(terms), tag, holder, .. }) => {
                if sent > self.answered {
                    (self.terms, self.answered) = (Some((terms.clone(), *tag)), sent);
                    self.pupil = Pupil::new(self.pool.cluster, self.pool.endpoint, *holder);
                    holder.iter().for_each(|&holder| self.reliance.on_word_from(holder, now));
                }
            }
            Ok(receipt) if self.terms.as_ref().is_some_and(|(_, tag)| *tag == receipt.tag) => {
                self.answered = self.answered.max(sent);
            }
            // Even behind newer answers: it may be from a slow pod beyond a proxy.
            _ => {
                (self.answered, self.unanswered) = (0, self.unanswered.max(sent));
                self.doubt = answer.err().unwrap_or(Outcome::Negotiating);
            }
        }
    }
}
