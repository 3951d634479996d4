//! The ingress filter, with a store that forgets by size: the real one's limits are not on the wire.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ops::DerefMut;
use std::time::Duration;

use jwt_split_core::host::{Counter, Host, IngressExchange, IngressHost, Store, Taught};
use jwt_split_core::{Config, Dictionary, Edit, Header, Ingress, IngressOutcome};

use crate::Problem;

pub(crate) struct Receiver {
    ingress: Ingress,
    /// The newer takes what is supplied. Once it is full, the older is dropped.
    stores: [Option<Store>; 2],
    older_bytes: usize,
    taught: RefCell<Taught>,
}

impl Receiver {
    pub(crate) fn new(dictionaries: &[Dictionary]) -> Self {
        let mut config = Config::default();
        config.headers = vec!["*".into()];
        config.dictionaries = dictionaries.to_vec();
        (config.accept_bare_parts, config.learn) = (true, true);
        (config.references, config.reference_store_bytes) = (true, u32::MAX);
        let ingress = Ingress::new(config);
        Self {
            stores: [Store::new(&ingress, 0), None],
            ingress,
            older_bytes: 0,
            taught: Taught::new(0).into(),
        }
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
            let host = Arrival { connection, taught: &self.taught, outcome: Cell::new(None) };
            let mut exchange = IngressExchange::default();
            let edits = exchange.on_request(&self.ingress, store.as_mut(), headers, &host);
            // A lesson is taken with the response.
            exchange.on_response_headers(&self.ingress, &host);
            match host.outcome.get() {
                Some(IngressOutcome::UnknownName) => {}
                Some(IngressOutcome::Untaught) => return Err(Problem::Untaught),
                _ => return edits.map_err(|_| Problem::NotRejoined),
            }
        }
        Err(Problem::NameAlone)
    }
}

struct Arrival<'a> {
    connection: Option<u64>,
    taught: &'a RefCell<Taught>,
    outcome: Cell<Option<IngressOutcome>>,
}

impl Host for Arrival<'_> {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn repeats_headers(&self) -> bool {
        true
    }

    fn count(&self, counter: Counter, _: u64) {
        if let Counter::Ingress(outcome) = counter {
            self.outcome.set(Some(outcome));
        }
    }
}

impl IngressHost for Arrival<'_> {
    fn downstream_connection(&self) -> Option<u64> {
        self.connection
    }

    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        Some(self.taught.borrow_mut())
    }

    fn outgoing_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        (name == ":status").then_some(b"200".into())
    }

    fn response_size(&self) -> (usize, usize) {
        (0, 0)
    }
}

const STORE_BYTES: usize = 8 << 20;
