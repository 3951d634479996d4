//! The receiver's filter: host calls around `jwt_split_core::host::IngressExchange`.
//!
//! Before implementing another callback, take it off the list of unused ones in `modules/`.

#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

use std::{
    cell::{RefCell, RefMut},
    rc::Rc,
};

use jwt_split_core::{
    ConfigError, Ingress,
    host::{Host, IngressExchange, Side, Store},
};
use jwt_split_filter_host::{Gauge, Proxy, RequestHeaders, apply, load_config, reply};
use proxy_wasm::{
    traits::{Context, HttpContext, RootContext},
    types::{Action, ContextType, LogLevel, MapType},
};

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::new(Root(None)));
}}

struct Root(Option<Rc<Plugin>>);

struct Plugin {
    ingress: Ingress,
    store: Option<RefCell<Store>>,
    store_gauge: Gauge,
    proxy: Proxy,
}

impl Plugin {
    fn store(&self) -> Option<RefMut<'_, Store>> {
        self.store.as_ref()?.try_borrow_mut().ok()
    }
}

impl RootContext for Root {
    fn on_configure(&mut self, _: usize) -> bool {
        // Callers may be splitting already, so a wrong key must not stop the rejoining.
        let config = load_config(Side::Ingress, self).unwrap_or_else(ConfigError::into_valid_part);
        let (ingress, proxy) = (Ingress::new(config), Proxy::new(Side::Ingress));
        let store = Store::new(&ingress, proxy.now().as_nanos() as u64).map(RefCell::new);
        let store_gauge = Gauge::new(&Side::store_gauge());
        self.0 = Some(Rc::new(Plugin { ingress, store, store_gauge, proxy }));
        true
    }

    fn on_tick(&mut self) {
        let Some(plugin) = self.0.as_deref() else { return };
        plugin.store().iter_mut().for_each(|store| store.sweep(plugin.proxy.now()));
        let bytes = plugin.ingress.store_bytes();
        plugin.store_gauge.set(bytes);
        plugin.proxy.metrics.on_tick(bytes > 0);
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(Stream { plugin: self.0.clone(), exchange: IngressExchange::default() }))
    }
}

impl Context for Root {}

struct Stream {
    plugin: Option<Rc<Plugin>>,
    exchange: IngressExchange,
}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _: usize, _: bool) -> Action {
        let Some(plugin @ Plugin { ingress, proxy, .. }) = self.plugin.as_deref() else {
            return Action::Continue;
        };
        let headers = RequestHeaders::fetch();
        let action = self.exchange.on_request(
            ingress,
            plugin.store().as_deref_mut(),
            &headers.list(),
            proxy,
        );
        match action {
            Ok(edits) => {
                apply(MapType::HttpRequestHeaders, &edits);
                Action::Continue
            }
            Err(rejection) => {
                reply(&rejection);
                // The request ends here: nothing waits for it to go on.
                Action::Pause
            }
        }
    }

    fn on_http_response_headers(&mut self, count: usize, _: bool) -> Action {
        if let Some(Plugin { ingress, proxy, .. }) = self.plugin.as_deref() {
            proxy.response_header_count.set(count);
            if let Some((name, value)) = self.exchange.on_response(ingress, proxy) {
                self.set_http_response_header(name, Some(&value));
            }
        }
        Action::Continue
    }
}

impl Context for Stream {}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(Plugin { ingress, proxy, .. }) = self.plugin.as_deref() {
            self.exchange.on_end(ingress, proxy);
        }
    }
}
