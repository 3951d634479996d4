//! The receiver's filter: host calls around `jwt_split_core::IngressExchange`.
//!
//! Before implementing another callback, take it off the list of unused ones in `modules/`.

mod plugin;
mod shared;

use std::rc::Rc;

use jwt_split_core::{ConfigError, IngressExchange, Side};
use jwt_split_filter_host::{RequestHeaders, apply, load_config, reply};
use proxy_wasm::traits::{Context, HttpContext, RootContext};
use proxy_wasm::types::{Action, ContextType, LogLevel, MapType};

use crate::plugin::Plugin;

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::new(Root(None)));
}}

struct Root(Option<Rc<Plugin>>);

impl RootContext for Root {
    fn on_configure(&mut self, _: usize) -> bool {
        // Callers may be splitting already, so a wrong key must not stop the rejoining.
        let config = load_config(Side::Ingress, self).unwrap_or_else(ConfigError::into_valid_part);
        self.0 = Some(Plugin::new(config));
        true
    }

    fn on_tick(&mut self) {
        self.0.iter().for_each(|plugin| plugin.on_tick());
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
            plugin.store().as_deref_mut().and_then(Option::as_mut),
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
        if let Some(Plugin { proxy, .. }) = self.plugin.as_deref() {
            proxy.response_header_count.set(count);
            apply(MapType::HttpResponseHeaders, &self.exchange.on_response(proxy));
        }
        Action::Continue
    }
}

impl Context for Stream {}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(Plugin { proxy, .. }) = self.plugin.as_deref() {
            self.exchange.on_end(proxy);
        }
    }
}
