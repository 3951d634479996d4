//! The caller's filter: reads the headers, asks `jwt_split_core::Egress`, applies, counts.
//!
//! Before implementing another callback, take it off the list of unused ones in `harness/build.rs`.

#![deny(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unreachable,
    clippy::unwrap_used
)]

mod envoy;

use std::{cell::RefCell, rc::Rc};

use jwt_split_core::{Egress, EgressOutcome, Ticket};
use jwt_split_filter_host::{
    Counters,
    headers::{RequestHeaders, apply},
    load_config,
};
use proxy_wasm::{
    traits::{Context, HttpContext, RootContext},
    types::{Action, ContextType, LogLevel, MapType},
};

use crate::envoy::Envoy;

proxy_wasm::main! {{
    proxy_wasm::set_log_level(LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::new(Root(None)));
}}

/// `None` under a wrong configuration: the wrong key might be the one that excludes a
/// destination, so nothing is split.
struct Root(Option<Rc<Plugin>>);

struct Plugin {
    egress: RefCell<Egress>,
    counters: Counters,
}

impl RootContext for Root {
    fn on_configure(&mut self, _: usize) -> bool {
        let outcomes = EgressOutcome::ALL.iter().map(|outcome| outcome.label());
        let counters = Counters::new(ROLE, TOTALS.into_iter().chain(outcomes));

        let egress = load_config(ROLE, self).ok().map(Egress::new);
        self.0 = egress.map(|egress| Rc::new(Plugin { egress: RefCell::new(egress), counters }));
        true
    }

    fn on_tick(&mut self) {
        self.0.iter().for_each(|plugin| plugin.counters.on_tick());
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(Exchange { plugin: self.0.clone(), ticket: None, wants_trailers: false }))
    }
}

impl Context for Root {}

/// One request and its response.
struct Exchange {
    plugin: Option<Rc<Plugin>>,
    ticket: Option<Ticket>,
    wants_trailers: bool,
}

impl HttpContext for Exchange {
    fn on_http_request_headers(&mut self, _: usize, _: bool) -> Action {
        if let Some(Plugin { egress, counters }) = self.plugin.as_deref()
            && let Ok(mut egress) = egress.try_borrow_mut()
        {
            let outbound = egress.on_request(&RequestHeaders::fetch().list(), &Envoy);
            apply(MapType::HttpRequestHeaders, &outbound.edits);
            self.ticket = outbound.ticket;

            let (before, after) = match outbound.outcome {
                EgressOutcome::Observed => (OBSERVED_BEFORE, OBSERVED_AFTER),
                _ => (BYTES_BEFORE, BYTES_AFTER),
            };
            counters.add(TOTALS.len() + outbound.outcome as usize, 1);
            counters.add(before, outbound.bytes.whole);
            counters.add(after, outbound.bytes.split);
        }
        Action::Continue
    }

    fn on_http_response_headers(&mut self, _: usize, _: bool) -> Action {
        if let Some(Plugin { egress, counters }) = self.plugin.as_deref()
            && let Some(ticket) = self.ticket.take()
            && let Ok(mut egress) = egress.try_borrow_mut()
        {
            let returning = egress.on_response(ticket, &Envoy);
            apply(MapType::HttpResponseHeaders, &returning.edits);
            self.wants_trailers = returning.wants_trailers;
            counters.add(UNANSWERED, returning.unanswered.into());
            counters.add(MADE_RETRYABLE, returning.made_retryable.into());
        }
        Action::Continue
    }

    fn on_http_response_trailers(&mut self, _: usize) -> Action {
        if let Some(plugin) = self.plugin.as_deref().filter(|_| self.wants_trailers)
            && let Some(status) = self.get_http_response_trailer_bytes("grpc-status")
        {
            let edits = Egress::on_trailers(&status);
            apply(MapType::HttpResponseTrailers, &edits);
            plugin.counters.add(MADE_RETRYABLE, (!edits.is_empty()).into());
        }
        Action::Continue
    }
}

impl Context for Exchange {}

const ROLE: &str = "egress";
/// The counters that come before the outcomes'.
const TOTALS: [&str; 6] = [
    "token_bytes_before",
    "token_bytes_after",
    "observed_bytes_before",
    "observed_bytes_after",
    "responses_unanswered",
    "responses_made_retryable",
];
const BYTES_BEFORE: usize = 0;
const BYTES_AFTER: usize = 1;
const OBSERVED_BEFORE: usize = 2;
const OBSERVED_AFTER: usize = 3;
const UNANSWERED: usize = 4;
const MADE_RETRYABLE: usize = 5;
