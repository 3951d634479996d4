//! The ingress filter, and what it remembers.

use std::cell::RefCell;
use std::time::Duration;

use jwt_split_core::IngressOutcome::{UnknownName, Untaught};
use jwt_split_core::{Config, Counter, Dictionary, Ingress, IngressExchange, Store, Taught};

use super::host::{Proxy, apply, borrowed};
use crate::notice::Problem;
use crate::request::{AUTHORIZATION, Header};

/// It stands for the receivers of all connections.
pub(crate) struct Receiver {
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
    pub(super) fn new(config: Config, forgets_past: usize) -> Self {
        let (ingress, taught) = (Ingress::new(config), Taught::new(0).into());
        let stores = [ingress.new_store(0), None];
        Self { ingress, stores, older_bytes: 0, forgets_past, taught, now: Duration::ZERO }
    }

    /// One that takes every form, and forgets by size: the real one's limits are not on the wire.
    pub(crate) fn of_recordings(dictionaries: &[Dictionary]) -> Self {
        let mut config = Config::default();
        (config.dictionaries, config.accept_bare_parts) = (dictionaries.to_vec(), true);
        (config.references, config.reference_store_bytes) = (true, u32::MAX);
        Self::new(config, 8 << 20)
    }

    /// Lets time pass.
    pub(super) fn advance(&mut self, now: Duration) {
        if now.as_secs() > self.now.as_secs() {
            self.taught.get_mut().sweep(now);
        }
        self.now = now;
    }

    /// Gives the answer that the response gains. Only on a `connection` can a reference be resolved.
    /// On failure, `authorization` is dropped.
    pub(crate) fn restore(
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
            let taught = Some(&self.taught);
            let host = Proxy { connection, now: self.now, taught, ..Proxy::default() };
            let (mut exchange, ingress) = (IngressExchange::default(), &self.ingress);
            let edits = exchange.on_request(ingress, store.as_mut(), &borrowed(headers), &host);
            // A lesson is taken with the response.
            let answer = exchange.on_response(&host).pop();
            match (edits, host.outcome.get()) {
                (Ok(edits), _) => {
                    apply(&edits, headers);
                    return Ok(answer.and_then(|edit| edit.value));
                }
                (_, Some(Counter::Ingress(UnknownName))) => {}
                (_, Some(Counter::Ingress(Untaught))) => problem = Problem::Untaught,
                _ => problem = Problem::NotRestored,
            }
        }
        headers.retain(|header| header.0 != AUTHORIZATION.as_bytes());
        Err(problem)
    }
}
