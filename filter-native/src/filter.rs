//! The filters: host calls around the core's exchanges.

use std::sync::{Arc, Mutex, MutexGuard};

use jwt_split_core::{Config, Counters, Rejection, Side};
use jwt_split_core::{Egress, EgressExchange, Ingress, IngressExchange};
use thread_local::ThreadLocal;

use crate::envoy::{self, Call, Level, Map, Stats};
use crate::lock::lock;
use crate::plugin::{Plugin, Role};
use crate::proxy::Proxy;
use crate::{contain, stores, threads};

/// One entry of Envoy's configuration.
pub(crate) struct Filter {
    side: Side,
    counters: Counters<Option<usize>>,
    plugin: Arc<Plugin>,
    /// What each worker has learned, behind a lock that no other takes. Two filters in one chain
    /// see different answers, so this is not the plugin's.
    egresses: ThreadLocal<Mutex<Egress>>,
}

impl Filter {
    /// `None` makes Envoy reject the configuration.
    pub(crate) fn new(name: &[u8], json: &[u8], stats: &Stats) -> Option<Self> {
        let Some(&side) = Side::ALL.iter().find(|side| side.label().as_bytes() == name) else {
            envoy::log(Level::Error, "jwt-split: `filter_name` must be `egress` or `ingress`");
            return None;
        };
        let plugin = Plugin::get(side, json);
        for (name, value) in &plugin.gauges {
            if let Some(gauge) = stats.define_gauge(name) {
                stats.set_gauge(gauge, *value);
            }
        }
        if side == Side::Ingress {
            threads::report_to(stats)?;
        }
        if !threads::start(&plugin) {
            let problem = "jwt-split: `references` and `learn` need a thread, and none can start";
            envoy::log(Level::Error, problem);
            return None;
        }
        let counters = Counters::new(side, |name| stats.define_counter(name));
        Some(Self { side, counters, plugin, egresses: ThreadLocal::new() })
    }

    fn proxy<'a>(&'a self, call: &'a Call<'a>) -> Proxy<'a> {
        let learner = self.plugin.learner.as_ref();
        Proxy { call, side: self.side, counters: &self.counters, learner }
    }

    fn egress(&self, config: Option<&Config>) -> MutexGuard<'_, Egress> {
        lock(self.egresses.get_or(|| config.cloned().map_or_else(Egress::idle, Egress::new).into()))
    }
}

/// One request, or upstream one attempt.
pub(crate) struct Stream<'a> {
    filter: &'a Filter,
    exchange: Exchange<'a>,
}

enum Exchange<'a> {
    Egress(Option<&'a Config>, EgressExchange),
    Ingress(&'a Ingress, IngressExchange),
}

impl<'a> Stream<'a> {
    pub(crate) fn new(filter: &'a Filter) -> Self {
        let exchange = match &filter.plugin.role {
            Role::Egress(config) => Exchange::Egress(config.as_ref(), EgressExchange::default()),
            Role::Ingress(ingress) => Exchange::Ingress(ingress, IngressExchange::default()),
        };
        Self { filter, exchange }
    }

    pub(crate) fn on_request(&mut self, call: &mut Call<'_>) -> Result<(), Rejection> {
        if self.filter.side == Side::Egress {
            call.choose_route();
        }
        let (headers, proxy) = (call.headers(Map::Request), self.filter.proxy(call));
        let edits = contain::decision(&headers, || match &mut self.exchange {
            Exchange::Egress(config, exchange) => {
                Ok(exchange.on_request(&mut self.filter.egress(*config), &headers, &proxy))
            }
            Exchange::Ingress(ingress, exchange) => {
                exchange.on_request(ingress, stores::local(ingress).as_mut(), &headers, &proxy)
            }
        })?;
        call.apply(Map::Request, &edits);
        // Envoy chose the route while the tokens were still compressed.
        if self.filter.side == Side::Ingress && edits.iter().any(|edit| edit.value.is_some()) {
            call.clear_route();
        }

        // On an open connection they are sent as this hook returns. A retry's hash, a hedge and
        // the log of a cancelled call all come later, and some with no hook before them.
        let has_edited = matches!(&self.exchange, Exchange::Egress(_, it) if it.has_edited());
        if has_edited && call.upstream_connection().is_some() {
            call.schedule();
        }
        Ok(())
    }

    pub(crate) fn on_response(&mut self, call: &mut Call<'_>) {
        self.undo(call);
        let edits = match &mut self.exchange {
            Exchange::Egress(config, exchange) if exchange.is_open() => {
                call.choose_route();
                let proxy = self.filter.proxy(call);
                exchange.on_response(&mut self.filter.egress(*config), &proxy)
            }
            Exchange::Egress(..) => return,
            Exchange::Ingress(_, exchange) => exchange.on_response(&self.filter.proxy(call)),
        };
        call.apply(Map::Response, &edits);
    }

    /// Envoy calls this only ahead of the router: before it logs, and before it redirects.
    pub(crate) fn on_complete(&mut self, call: &mut Call<'_>) {
        self.undo(call);
        if let Exchange::Ingress(_, exchange) = &mut self.exchange {
            exchange.on_end(&self.filter.proxy(call));
        }
    }

    pub(crate) fn undo(&mut self, call: &mut Call<'_>) {
        if let Exchange::Egress(_, exchange) = &mut self.exchange
            && exchange.has_edited()
        {
            let proxy = self.filter.proxy(call);
            let edits = exchange.undo(&call.headers(Map::Request), &proxy);
            call.apply(Map::Request, &edits);
        }
    }
}
