//! The ingress filter, with a store that forgets by size: the real one's limits are not on the wire.

use std::cell::Cell;
use std::time::Duration;

use jwt_split_core::host::{Counter, Host, IngressExchange, IngressHost, Store};
use jwt_split_core::{Config, Dictionary, Edit, Header, Ingress, IngressOutcome};

use crate::Problem;

pub(crate) struct Receiver {
    ingress: Ingress,
    /// The newer takes what is supplied. Once it is full, the older is dropped.
    stores: [Option<Store>; 2],
    older_bytes: usize,
}

impl Receiver {
    pub(crate) fn new(dictionaries: &[Dictionary]) -> Self {
        let mut config = Config::default();
        config.dictionaries = dictionaries.to_vec();
        config.accept_bare_parts = true;
        (config.references, config.reference_store_bytes) = (true, u32::MAX);
        let ingress = Ingress::new(config);
        Self { stores: [Store::new(&ingress, 0), None], ingress, older_bytes: 0 }
    }

    /// The edits that rejoin a request. Only on a `connection` can a reference be resolved.
    pub(crate) fn receive(
        &mut self,
        headers: &[Header<'_>],
        connection: Option<u64>,
    ) -> Result<Vec<Edit>, Problem> {
        if self.ingress.store_bytes() - self.older_bytes > STORE_BYTES {
            self.stores.swap(0, 1);
            self.stores[0] = Store::new(&self.ingress, 0);
            self.older_bytes = self.ingress.store_bytes();
        }
        for store in &mut self.stores {
            let host = Arrival { connection, is_unknown_name: Cell::new(false) };
            let mut exchange = IngressExchange::default();
            let edits = exchange.on_request(&self.ingress, store.as_mut(), headers, &host);
            if !host.is_unknown_name.get() {
                return edits.map_err(|_| Problem::NotRejoined);
            }
        }
        Err(Problem::NameAlone)
    }
}

struct Arrival {
    connection: Option<u64>,
    is_unknown_name: Cell<bool>,
}

impl Host for Arrival {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn count(&self, counter: Counter, _: u64) {
        if counter == Counter::Ingress(IngressOutcome::UnknownName) {
            self.is_unknown_name.set(true);
        }
    }
}

impl IngressHost for Arrival {
    fn downstream_connection(&self) -> Option<u64> {
        self.connection
    }

    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }
}

const STORE_BYTES: usize = 8 << 20;
