//! What a worker remembers through changes of configuration.

use std::{cell::RefCell, rc::Rc};

use jwt_split_core::{SharedData, Side, Store, Taught};
use jwt_split_filter_host::Gauge;
use proxy_wasm::hostcalls;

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

/// Envoy's shared data, which belongs to the process.
struct Shared;

impl SharedData for Shared {
    fn get(&self, key: &str) -> (Vec<u8>, u32) {
        let (value, version) = hostcalls::get_shared_data(key).unwrap_or_default();
        (value.unwrap_or_default(), version.unwrap_or(NO_VERSION))
    }

    fn set(&self, key: &str, value: &[u8], version: u32) -> bool {
        hostcalls::set_shared_data(key, Some(value), Some(version)).is_ok()
    }
}

/// Envoy takes any version for a new key, and takes 0 as leave to overwrite.
const NO_VERSION: u32 = u32::MAX;
