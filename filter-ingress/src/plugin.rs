//! One configuration of the filter, and the memory that it shares with those before and after it.
//!
//! Envoy keeps a worker's VM through a change of configuration, and starts the new plugin before it
//! ends the old one.

use std::{
    cell::{RefCell, RefMut},
    rc::{Rc, Weak},
};

use jwt_split_core::{
    Config, Ingress,
    host::{Host, Side, Store},
};
use jwt_split_filter_host::{Gauge, Proxy};

pub(crate) struct Plugin {
    pub(crate) ingress: Ingress,
    pub(crate) proxy: Proxy,
    memory: Rc<Memory>,
}

struct Memory {
    store: RefCell<Option<Store>>,
    gauge: Gauge,
}

thread_local! {
    static PLUGINS: RefCell<Vec<Weak<Plugin>>> = const { RefCell::new(Vec::new()) };
}

impl Plugin {
    pub(crate) fn new(config: Config) -> Rc<Self> {
        let proxy = Proxy::new(Side::Ingress);
        let earlier: Vec<_> = PLUGINS.take().iter().filter_map(Weak::upgrade).collect();
        let ingresses: Vec<_> = earlier.iter().map(|plugin| &plugin.ingress).collect();
        let ingress = Ingress::succeeding(&ingresses, config, proxy.now());
        let memory = earlier.first().map_or_else(Memory::new, |plugin| Rc::clone(&plugin.memory));

        let plugin = Rc::new(Self { ingress, proxy, memory });
        if let Some(store @ None) = plugin.store().as_deref_mut() {
            *store = Store::new(&plugin.ingress, plugin.proxy.now().as_nanos() as u64);
        }
        // The old plugin's timer ends with it, and tokens may be waiting to be wiped.
        plugin.proxy.metrics.start_ticking();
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
        self.memory.gauge.set(bytes);
        self.proxy.metrics.on_tick(bytes > 0);
    }
}

impl Memory {
    fn new() -> Rc<Self> {
        Rc::new(Self { store: RefCell::new(None), gauge: Gauge::new(&Side::store_gauge()) })
    }
}
