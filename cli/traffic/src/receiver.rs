//! The ingress filter, outside a proxy. The application behind it accepts every request.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ops::DerefMut;
use std::time::Duration;

use jwt_split_core::host::{Host, IngressHost};
use jwt_split_core::{
    Config, Counter, Dictionary, Ends, Ingress, IngressExchange, IngressOutcome, Store, Taught,
};

use crate::request::AUTHORIZATION;
use crate::{Header, Problem, apply, borrowed};

/// It stands for the receivers of all connections.
pub struct Receiver {
    ingress: Ingress,
    /// The newer takes what is supplied. Once it holds `forgets_past` bytes, the older is dropped.
    stores: [Option<Store>; 2],
    older_bytes: usize,
    forgets_past: usize,
    taught: RefCell<Taught>,
    /// The time by which tokens and dictionaries expire.
    now: Duration,
}

impl Receiver {
    /// With the limits of a real one.
    pub fn new(config: Config) -> Self {
        let (ingress, taught) = (Ingress::new(config), Taught::new(0).into());
        let stores = [ingress.new_store(0), None];
        Self {
            ingress,
            stores,
            older_bytes: 0,
            forgets_past: usize::MAX,
            taught,
            now: Duration::ZERO,
        }
    }

    /// One that takes every form, and forgets by size: the real one's limits are not on the wire.
    pub(crate) fn of_recordings(dictionaries: &[Dictionary]) -> Self {
        let mut config = Config::default();
        (config.dictionaries, config.accept_bare_parts) = (dictionaries.to_vec(), true);
        (config.references, config.reference_store_bytes) = (true, u32::MAX);
        Self { forgets_past: 8 << 20, ..Self::new(config) }
    }

    /// Lets time pass.
    pub fn advance(&mut self, now: Duration) {
        if now.as_secs() > self.now.as_secs() {
            self.taught.get_mut().sweep(now);
        }
        self.now = now;
    }

    /// Gives the answer that the response gains. Only on a `connection` can a reference be resolved.
    /// On failure, `authorization` is dropped.
    pub fn restore(
        &mut self,
        headers: &mut Vec<Header>,
        connection: Option<u64>,
    ) -> Result<Option<Vec<u8>>, Problem> {
        if self.ingress.store_bytes().saturating_sub(self.older_bytes) > self.forgets_past {
            self.stores.swap(0, 1);
            self.stores[0] = self.ingress.new_store(0);
            self.older_bytes = self.ingress.store_bytes();
        }
        let mut problem = Problem::NameAlone;
        for store in &mut self.stores {
            let host = Arrival {
                connection,
                now: self.now,
                taught: &self.taught,
                outcome: Cell::new(None),
            };
            let mut exchange = IngressExchange::default();
            let edits =
                exchange.on_request(&self.ingress, store.as_mut(), &borrowed(headers), &host);
            // A lesson is taken with the response.
            let answer = exchange.on_response(&host).pop();
            match (edits, host.outcome.get()) {
                (Ok(edits), _) => {
                    apply(&edits, headers);
                    return Ok(answer.and_then(|edit| edit.value));
                }
                (_, Some(IngressOutcome::UnknownName)) => {}
                (_, Some(IngressOutcome::Untaught)) => problem = Problem::Untaught,
                _ => problem = Problem::NotRejoined,
            }
        }
        headers.retain(|header| header.0 != AUTHORIZATION.as_bytes());
        Err(problem)
    }
}

struct Arrival<'a> {
    connection: Option<u64>,
    now: Duration,
    taught: &'a RefCell<Taught>,
    outcome: Cell<Option<IngressOutcome>>,
}

impl Host for Arrival<'_> {
    fn now(&self) -> Duration {
        self.now
    }

    fn downstream_connection(&self) -> Option<u64> {
        self.connection
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        (name == ":status").then_some(b"200".into())
    }

    fn leave_note(&self, _: Vec<u8>) {}

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        None
    }

    fn count(&self, counter: Counter, _: u64) {
        if let Counter::Ingress(outcome) = counter {
            self.outcome.set(Some(outcome));
        }
    }
}

impl IngressHost for Arrival<'_> {
    fn ends(&self) -> Ends {
        Ends::new(Some(&self.connection.unwrap_or(0).to_le_bytes()), None)
    }

    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        Some(self.taught.borrow_mut())
    }

    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }
}
