//! The receiver's filter: reads the headers, asks `jwt_split_core::Ingress`, applies, counts.
//!
//! Before implementing another callback, take it off the list of unused ones in `harness/build.rs`.

#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

use std::rc::Rc;

use jwt_split_core::{ConfigError, Ingress, IngressOutcome};
use jwt_split_filter_host::{
    Counters,
    headers::{RequestHeaders, apply, response_header_bytes},
    load_config,
};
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
    counters: Counters,
}

impl RootContext for Root {
    fn on_configure(&mut self, _: usize) -> bool {
        // Callers may be splitting already, so a wrong key must not stop the rejoining.
        let config = load_config(ROLE, self).unwrap_or_else(ConfigError::into_valid_part);
        let outcomes = IngressOutcome::ALL.iter().map(|outcome| outcome.label());
        let counters = Counters::new(ROLE, TOTALS.into_iter().chain(outcomes));

        self.0 = Some(Rc::new(Plugin { ingress: Ingress::new(config), counters }));
        true
    }

    fn on_tick(&mut self) {
        self.0.iter().for_each(|plugin| plugin.counters.on_tick());
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(Exchange { plugin: self.0.clone(), wants_answer: false }))
    }
}

impl Context for Root {}

/// One request and its response.
struct Exchange {
    plugin: Option<Rc<Plugin>>,
    wants_answer: bool,
}

impl HttpContext for Exchange {
    fn on_http_request_headers(&mut self, _: usize, _: bool) -> Action {
        let Some(Plugin { ingress, counters }) = self.plugin.as_deref() else {
            return Action::Continue;
        };
        let inbound = ingress.on_request(&RequestHeaders::fetch().list());
        counters.add(TOTALS.len() + inbound.outcome as usize, 1);
        match inbound.action {
            Ok(edits) => {
                apply(MapType::HttpRequestHeaders, &edits);
                counters.add(BYTES_BEFORE, inbound.bytes.split);
                counters.add(BYTES_AFTER, inbound.bytes.whole);
                self.wants_answer = inbound.wants_answer;
                Action::Continue
            }
            Err(rejection) => {
                let answer = ingress.answer(0, 0).filter(|_| inbound.wants_answer);
                self.send_http_response(
                    rejection.status.into(),
                    Vec::from_iter(answer),
                    Some(rejection.message.as_bytes()),
                );
                // The request ends here: nothing waits for it to go on.
                Action::Pause
            }
        }
    }

    fn on_http_response_headers(&mut self, count: usize, _: bool) -> Action {
        if let Some(plugin) = self.plugin.as_deref().filter(|_| self.wants_answer)
            && let Some((name, value)) = plugin.ingress.answer(count, response_header_bytes())
        {
            self.set_http_response_header(name, Some(value));
        }
        Action::Continue
    }
}

impl Context for Exchange {}

const ROLE: &str = "ingress";
/// The counters that come before the outcomes'.
const TOTALS: [&str; 2] = ["token_bytes_before", "token_bytes_after"];
const BYTES_BEFORE: usize = 0;
const BYTES_AFTER: usize = 1;
