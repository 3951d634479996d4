//! Envoy's callbacks, which are the same for both filters.
//!
//! Before implementing another, take it off the list of unused ones in `modules/`.

use std::rc::Rc;

use jwt_split_core::{Config, ConfigError, Edit, Header, Rejection, Side};
use proxy_wasm::hostcalls;
use proxy_wasm::traits::{Context, HttpContext, RootContext};
use proxy_wasm::types::{Action, ContextType, LogLevel, MapType, MetricType};

use crate::calls;
use crate::headers::{self, RequestHeaders};

/// One configuration of a filter, on one worker.
pub trait Filter: 'static {
    const SIDE: Side;
    /// What it keeps for one request.
    type Exchange: Default;

    /// A wrong configuration is accepted too: under Istio, a rejected one makes new pods answer 500.
    fn new(config: Result<Config, ConfigError>) -> Rc<Self>;

    fn on_tick(&self);

    fn on_request(&self, exchange: &mut Self::Exchange, headers: &[Header<'_>]) -> Decision;

    fn on_response(&self, exchange: &mut Self::Exchange, header_count: usize) -> Vec<Edit>;

    fn on_end(&self, _: &mut Self::Exchange) {}
}

pub type Decision = Result<Vec<Edit>, Rejection>;

/// Call it from `proxy_wasm::main!`.
pub fn register<F: Filter>() {
    proxy_wasm::set_log_level(LogLevel::Info);
    proxy_wasm::set_root_context(|_| Box::new(Root::<F>(None)));
}

struct Root<F>(Option<Rc<F>>);

impl<F: Filter> RootContext for Root<F> {
    fn on_configure(&mut self, _: usize) -> bool {
        let config = Config::from_json(&self.get_plugin_configuration().unwrap_or_default());
        let level = if config.is_ok() { log::Level::Info } else { log::Level::Error };
        log::log!(level, "{}", F::SIDE.describe(&config));
        for (name, value) in F::SIDE.gauges(&config) {
            if let Ok(gauge) = hostcalls::define_metric(MetricType::Gauge, &name) {
                let _ = hostcalls::record_metric(gauge, value);
            }
        }
        self.0 = Some(F::new(config));
        true
    }

    fn on_tick(&mut self) {
        self.0.iter().for_each(|filter| filter.on_tick());
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }

    fn create_http_context(&self, _: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(Stream { filter: self.0.clone(), exchange: F::Exchange::default() }))
    }
}

impl<F> Context for Root<F> {}

struct Stream<F: Filter> {
    filter: Option<Rc<F>>,
    exchange: F::Exchange,
}

impl<F: Filter> HttpContext for Stream<F> {
    fn on_http_request_headers(&mut self, _: usize, _: bool) -> Action {
        let Some(filter) = &self.filter else { return Action::Continue };
        match filter.on_request(&mut self.exchange, &RequestHeaders::fetch().list()) {
            Ok(edits) => headers::apply(MapType::HttpRequestHeaders, &edits),
            Err(Rejection { status, message, code_details, headers }) => {
                let headers = headers::serialize(&headers);
                calls::send_local_response(status, &code_details, &message, &headers);
                // The request ends here: nothing waits for it to go on.
                return Action::Pause;
            }
        }
        Action::Continue
    }

    fn on_http_response_headers(&mut self, count: usize, _: bool) -> Action {
        if let Some(filter) = &self.filter {
            let edits = filter.on_response(&mut self.exchange, count);
            headers::apply(MapType::HttpResponseHeaders, &edits);
        }
        Action::Continue
    }
}

impl<F: Filter> Context for Stream<F> {}

impl<F: Filter> Drop for Stream<F> {
    fn drop(&mut self) {
        self.filter.iter().for_each(|filter| filter.on_end(&mut self.exchange));
    }
}
