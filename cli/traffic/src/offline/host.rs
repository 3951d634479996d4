//! Stands in for either proxy, for one request.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ops::DerefMut;
use std::time::Duration;

use jwt_split_core::host::{EgressHost, Host, IngressHost};
use jwt_split_core::{ConnectionIds, Counter, Edit, Endpoint, Ends, Identities, Learner, Taught};

use crate::request::Header;

pub(super) const ANSWER: &str = "x-jwt-split-answer";

#[derive(Default)]
pub(super) struct Proxy<'a> {
    pub(super) now: Duration,
    pub(super) cluster: u64,
    /// The one between the two proxies.
    pub(super) connection: Option<u64>,
    pub(super) learner: Option<&'a RefCell<Learner>>,
    pub(super) taught: Option<&'a RefCell<Taught>>,
    pub(super) answer: Option<Vec<u8>>,
    pub(super) outcome: Cell<Option<Counter>>,
    pub(super) wakes_trainer: Cell<bool>,
}

impl Proxy<'_> {
    /// The receiver's, which each connection has for itself.
    fn address(&self) -> [u8; 8] {
        self.connection.unwrap_or(0).to_le_bytes()
    }
}

impl Host for Proxy<'_> {
    fn now(&self) -> Duration {
        self.now
    }

    fn downstream_connection(&self) -> Option<u64> {
        self.connection
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        match name {
            ANSWER => self.answer.as_deref().map(Cow::from),
            _ => (name == ":status").then_some(b"200".into()),
        }
    }

    fn leave_note(&self, _: Vec<u8>) {}

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        None
    }

    fn count(&self, counter: Counter, _: u64) {
        if matches!(counter, Counter::Egress(_) | Counter::Ingress(_)) {
            self.outcome.set(Some(counter));
        }
    }
}

impl EgressHost for Proxy<'_> {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.cluster.to_le_bytes().to_vec().into())
    }

    fn cluster_may_be_stale(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Endpoint> {
        Some(Endpoint::new(&self.address(), ConnectionIds::Unique))
    }

    fn connection(&self) -> Option<u64> {
        self.connection
    }

    fn identities(&self) -> Option<Identities<'_>> {
        None
    }

    fn is_local_reply(&self) -> bool {
        false
    }

    fn learner(&self) -> Option<impl DerefMut<Target = Learner>> {
        self.learner.map(RefCell::borrow_mut)
    }

    fn wake_trainer(&self) {
        self.wakes_trainer.set(true);
    }
}

impl IngressHost for Proxy<'_> {
    fn ends(&self) -> Ends {
        Ends::new(Some(&self.address()), None)
    }

    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }

    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        self.taught.map(RefCell::borrow_mut)
    }
}

/// The headers as the core takes them.
pub(super) fn borrowed(headers: &[Header]) -> Vec<jwt_split_core::Header<'_>> {
    headers.iter().map(|(name, value)| (&**name, &**value)).collect()
}

/// Makes a filter's edits as Envoy does, which moves a header to the end as it sets it.
pub(super) fn apply(edits: &[Edit], headers: &mut Vec<Header>) {
    for (Edit { name, value }, adds) in Edit::steps(edits) {
        headers.retain(|header| adds || header.0 != name.as_bytes());
        headers.extend(value.clone().map(|value| (name.as_bytes().to_vec(), value)));
    }
}
