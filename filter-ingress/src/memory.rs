//! What a worker remembers through changes of configuration.

use std::{cell::RefCell, rc::Rc};

use jwt_split_core::{Side, Store, Taught};
use jwt_split_filter_host::{Gauge, Shared};

pub(crate) struct Memory {
    pub(crate) store: RefCell<Option<Store>>,
    pub(crate) taught: Rc<RefCell<Taught>>,
    pub(crate) gauges: [Gauge; 3],
}

impl Memory {
    pub(crate) fn new(seed: u64) -> Rc<Self> {
        Rc::new(Self {
            store: RefCell::new(None),
            taught: Rc::new(Taught::sharing(Shared, seed).into()),
            gauges: Side::memory_gauges().map(|name| Gauge::new(&name)),
        })
    }
}
