//! The caller's filter: host calls around `jwt_split_core::EgressExchange`.
//!
//! Before implementing another callback, take it off the list of unused ones in `modules/`.

mod trainer;

use std::{cell::RefCell, rc::Rc};

use jwt_split_core::{Egress, EgressExchange, Learner, Side};
use jwt_split_filter_host::{Proxy, RequestHeaders, apply, load_config};
use proxy_wasm::traits::{Context, HttpContext, RootContext};
use proxy_wasm::types::{Action, ContextType, LogLevel, MapType};

use crate::trainer::Trainer;

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::<Root>::default());
}}

#[derive(Default)]
struct Root {
    plugin: Option<Rc<Plugin>>,
    trainer: Trainer,
}

struct Plugin {
    egress: RefCell<Egress>,
    proxy: Proxy,
}

impl RootContext for Root {
    fn on_configure(&mut self, _: usize) -> bool {
        let (config, proxy) = (load_config(Side::Egress, self).ok(), Proxy::new(Side::Egress));
        proxy.learner.replace(config.as_ref().and_then(Learner::new));
        let egress = config.map_or_else(Egress::idle, Egress::new).into();
        *self =
            Self { plugin: Some(Rc::new(Plugin { egress, proxy })), trainer: Trainer::default() };
        true
    }

    fn on_tick(&mut self) {
        if let Some(Plugin { proxy, .. }) = self.plugin.as_deref() {
            proxy.on_tick(self.trainer.on_tick(proxy));
        }
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(Stream { plugin: self.plugin.clone(), exchange: EgressExchange::default() }))
    }
}

impl Context for Root {}

struct Stream {
    plugin: Option<Rc<Plugin>>,
    exchange: EgressExchange,
}

impl Stream {
    fn step(&mut self, step: impl FnOnce(&mut EgressExchange, &mut Egress, &Proxy)) -> Action {
        if let Some(Plugin { egress, proxy }) = self.plugin.as_deref()
            && let Ok(mut egress) = egress.try_borrow_mut()
        {
            step(&mut self.exchange, &mut egress, proxy);
        }
        Action::Continue
    }
}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _: usize, _: bool) -> Action {
        self.step(|exchange, egress, proxy| {
            let edits = exchange.on_request(egress, &RequestHeaders::fetch().list(), proxy);
            apply(MapType::HttpRequestHeaders, &edits);
        })
    }

    fn on_http_response_headers(&mut self, _: usize, _: bool) -> Action {
        self.step(|exchange, egress, proxy| {
            apply(MapType::HttpResponseHeaders, &exchange.on_response(egress, proxy));
        })
    }
}

impl Context for Stream {}
