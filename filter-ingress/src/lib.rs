//! The receiver's filter: host calls around `jwt_split_core::IngressExchange`.

mod memory;

use std::cell::{RefCell, RefMut};
use std::rc::{Rc, Weak};

use jwt_split_core::host::{Host, IngressHost};
use jwt_split_core::{Config, ConfigError, Edit, Header, Ingress, IngressExchange, Side, Store};
use jwt_split_filter_host::{Decision, Filter, Pace, Proxy, register};

use crate::memory::Memory;

proxy_wasm::main! {{ register::<Plugin>() }}

struct Plugin {
    ingress: Ingress,
    proxy: Proxy,
    memory: Rc<Memory>,
}

thread_local! {
    /// Envoy keeps a worker's VM through a change of configuration, and starts the new plugin
    /// before it ends the old one.
    static PLUGINS: RefCell<Vec<Weak<Plugin>>> = const { RefCell::new(Vec::new()) };
}

impl Filter for Plugin {
    const SIDE: Side = Side::Ingress;
    type Exchange = IngressExchange;

    fn new(config: Result<Config, ConfigError>) -> Rc<Self> {
        // Callers may be compressing already, so a wrong key must not stop the restoring.
        let config = config.unwrap_or_else(ConfigError::into_valid_part);
        let mut proxy = Proxy::new(Self::SIDE);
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

    fn on_tick(&self) {
        let Some(mut taught) = self.proxy.taught() else { return };
        taught.sweep(self.proxy.now());
        if let Some(Some(store)) = self.store().as_deref_mut() {
            store.sweep(self.proxy.now());
        }
        let sizes @ [stored, ..] =
            [self.ingress.store_bytes(), taught.dictionaries(), taught.bytes()];
        self.memory.gauges.iter().zip(sizes).for_each(|(gauge, size)| gauge.set(size));
        let is_idle = stored == 0 && taught.is_idle();
        self.proxy.on_tick(if is_idle { Pace::Stopped } else { Pace::Slow });
    }

    fn on_request(&self, exchange: &mut IngressExchange, headers: &[Header<'_>]) -> Decision {
        let mut store = self.store();
        let store = store.as_deref_mut().and_then(Option::as_mut);
        exchange.on_request(&self.ingress, store, headers, &self.proxy)
    }

    fn on_response(&self, exchange: &mut IngressExchange, header_count: usize) -> Vec<Edit> {
        self.proxy.response_header_count.set(header_count);
        exchange.on_response(&self.proxy)
    }

    fn on_end(&self, exchange: &mut IngressExchange) {
        exchange.on_end(&self.proxy);
    }
}

impl Plugin {
    fn store(&self) -> Option<RefMut<'_, Option<Store>>> {
        self.memory.store.try_borrow_mut().ok()
    }
}
