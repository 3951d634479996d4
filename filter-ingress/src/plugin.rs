//! One configuration of the filter, and the memory that it shares with those before and after it.
//!
//! Envoy keeps a worker's VM through a change of configuration, and starts the new plugin before it
//! ends the old one.

use std::cell::{RefCell, RefMut};
use std::rc::{Rc, Weak};

use jwt_split_core::host::{Host, IngressHost};
use jwt_split_core::{Config, Ingress, Side, Store, Taught};
use jwt_split_filter_host::{Gauge, Pace, Proxy};

use crate::shared::Shared;

pub(crate) struct Plugin {
    pub(crate) ingress: Ingress,
    pub(crate) proxy: Proxy,
    memory: Rc<Memory>,
}

struct Memory {
    store: RefCell<Option<Store>>,
    store_gauge: Gauge,
    taught: Rc<RefCell<Taught>>,
    taught_gauges: [Gauge; 2],
}

thread_local! {
    static PLUGINS: RefCell<Vec<Weak<Plugin>>> = const { RefCell::new(Vec::new()) };
}

impl Plugin {
    pub(crate) fn new(config: Config) -> Rc<Self> {
        let mut proxy = Proxy::new(Side::Ingress);
        let earlier: Vec<_> = PLUGINS.take().iter().filter_map(Weak::upgrade).collect();
        let ingresses: Vec<_> = earlier.iter().map(|plugin| &plugin.ingress).collect();
        let ingress = Ingress::succeeding(&ingresses, config, proxy.now());
        let seed = proxy.now().as_nanos() as u64;
        let memory = earlier.first().map_or_else(|| Memory::new(seed), |it| Rc::clone(&it.memory));
        proxy.taught = Some(Rc::clone(&memory.taught));

        let plugin = Rc::new(Self { ingress, proxy, memory });
        if let Some(store @ None) = plugin.store().as_deref_mut() {
            *store = plugin.ingress.new_store(seed);
        }
        // The old plugin's timer ends with it, and tokens may be waiting to be wiped.
        plugin.proxy.timer.at_least(Pace::Slow);
        PLUGINS.set(earlier.iter().chain([&plugin]).map(Rc::downgrade).collect());
        plugin
    }

    pub(crate) fn store(&self) -> Option<RefMut<'_, Option<Store>>> {
        self.memory.store.try_borrow_mut().ok()
    }

    pub(crate) fn on_tick(&self) {
        if let Some(Some(store)) = self.store().as_deref_mut() {
            store.sweep(self.proxy.now());
        }
        let bytes = self.ingress.store_bytes();
        let mut is_idle = bytes == 0;
        self.memory.store_gauge.set(bytes);
        if let Some(mut taught) = self.proxy.taught() {
            taught.sweep(self.proxy.now());
            let [dictionaries, taught_bytes] = &self.memory.taught_gauges;
            dictionaries.set(taught.dictionaries());
            taught_bytes.set(taught.bytes());
            is_idle &= taught.is_idle();
        }
        self.proxy.on_tick(if is_idle { Pace::Stopped } else { Pace::Slow });
    }
}

impl Memory {
    fn new(seed: u64) -> Rc<Self> {
        Rc::new(Self {
            store: RefCell::new(None),
            store_gauge: Gauge::new(&Side::store_gauge()),
            taught: Rc::new(Taught::sharing(Shared, seed).into()),
            taught_gauges: Side::taught_gauges().map(|name| Gauge::new(&name)),
        })
    }
}
