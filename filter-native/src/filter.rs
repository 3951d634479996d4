//! The filters: host calls around the core's exchanges.

use std::sync::Arc;

use jwt_split_core::host::{Counters, EgressExchange, IngressExchange, Side};

use crate::{
    abi::{self, Call, Level, Map, Stats},
    contain::{self, Reply},
    janitor,
    plugin::{Caller, Plugin, Receiver, Role},
    proxy::Proxy,
};

/// One entry of Envoy's configuration.
pub(crate) struct Filter {
    pub(crate) side: Side,
    pub(crate) counters: Counters<Option<usize>>,
    plugin: Arc<Plugin>,
}

impl Filter {
    /// `None` makes Envoy reject the configuration.
    pub(crate) fn new(name: &[u8], json: &[u8], stats: &Stats) -> Option<Self> {
        let sides = [Side::Egress, Side::Ingress];
        let Some(side) = sides.into_iter().find(|side| side.label().as_bytes() == name) else {
            abi::log(Level::Error, "jwt-split: `filter_name` must be `egress` or `ingress`");
            return None;
        };
        let plugin = Plugin::get(side, json);
        if let Some(gauge) = stats.define_gauge(&side.config_error_gauge()) {
            stats.set_gauge(gauge, plugin.is_wrong.into());
        }
        if let Role::Ingress(receiver) = &plugin.role {
            janitor::report_to(stats, stats.define_gauge(&Side::store_gauge())?);
            if receiver.keeps_tokens && !janitor::start() {
                abi::log(
                    Level::Error,
                    "jwt-split: `references` needs a thread, and none can start",
                );
                return None;
            }
        }
        Some(Self {
            side,
            counters: Counters::new(side, |name| stats.define_counter(name)),
            plugin,
        })
    }
}

/// One request, or upstream one attempt.
pub(crate) struct Stream<'a> {
    filter: &'a Filter,
    exchange: Exchange<'a>,
}

enum Exchange<'a> {
    Egress(&'a Caller, EgressExchange),
    Ingress(&'a Receiver, IngressExchange),
}

impl<'a> Stream<'a> {
    pub(crate) fn new(filter: &'a Filter) -> Self {
        let exchange = match &filter.plugin.role {
            Role::Egress(caller) => Exchange::Egress(caller, EgressExchange::default()),
            Role::Ingress(receiver) => Exchange::Ingress(receiver, IngressExchange::default()),
        };
        Self { filter, exchange }
    }

    pub(crate) fn on_request(&mut self, call: &mut Call<'_>) -> Result<(), Reply> {
        let (headers, proxy) = (call.headers(Map::Request), Proxy { call, filter: self.filter });
        let edits = contain::decision(&headers, || match &mut self.exchange {
            Exchange::Egress(caller, exchange) => {
                Ok(exchange.on_request(&mut caller.egress(), &headers, &proxy))
            }
            Exchange::Ingress(receiver, exchange) => {
                exchange.on_request(&receiver.ingress, receiver.store().as_mut(), &headers, &proxy)
            }
        })?;
        call.apply(Map::Request, &edits);
        Ok(())
    }

    pub(crate) fn on_response(&mut self, call: &mut Call<'_>) {
        let proxy = Proxy { call, filter: self.filter };
        match &mut self.exchange {
            Exchange::Egress(caller, exchange) if exchange.is_open() => {
                let edits = exchange.on_response(&mut caller.egress(), &proxy);
                call.apply(Map::Response, &edits);
            }
            Exchange::Egress(..) => {}
            Exchange::Ingress(receiver, exchange) => {
                if let Some((name, value)) = exchange.on_response(&receiver.ingress, &proxy) {
                    call.set_header(Map::Response, name, Some(value.as_bytes()));
                }
            }
        }
    }

    pub(crate) fn on_trailers(&mut self, call: &mut Call<'_>) {
        if let Exchange::Egress(_, exchange) = &mut self.exchange {
            let edits = exchange.on_trailers(&Proxy { call, filter: self.filter });
            call.apply(Map::Trailers, &edits);
        }
    }

    /// Envoy calls this only ahead of the router, where an ingress filter is.
    pub(crate) fn on_complete(&mut self, call: &Call<'_>) {
        if let Exchange::Ingress(receiver, exchange) = &mut self.exchange {
            exchange.on_end(&receiver.ingress, &Proxy { call, filter: self.filter });
        }
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        if let Exchange::Egress(caller, exchange) = &mut self.exchange
            && exchange.is_open()
        {
            exchange.on_end(&mut caller.egress());
        }
    }
}
