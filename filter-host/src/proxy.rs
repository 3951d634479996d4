//! Answers the core's questions about the current request with host calls.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ops::DerefMut;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use jwt_split_core::host::{EgressHost, Host, IngressHost};
use jwt_split_core::{ConnectionIds, Counter, Endpoint, Ends, Identities, Learner, Side, Taught};
use proxy_wasm::hostcalls;
use proxy_wasm::types::{LogLevel, MapType};
use xxhash_rust::xxh64::xxh64;

use crate::timer::{Pace, Timer};
use crate::{calls, metrics::Metrics};

pub struct Proxy {
    metrics: Metrics,
    pub timer: Timer,
    pub learner: Option<RefCell<Learner>>,
    pub taught: Option<Rc<RefCell<Taught>>>,
    note: &'static str,
    /// Of recent connections, by their ids. It saves two host calls in three.
    ends: [Cell<Option<(u64, Ends)>>; 64],
    /// Envoy passes it to the callback, which saves asking.
    pub response_header_count: Cell<usize>,
}

impl Proxy {
    /// Call it while the plugin is being configured.
    pub fn new(side: Side) -> Self {
        let note = match side {
            Side::Egress => "jwt_split_egress_note",
            Side::Ingress => "jwt_split_ingress_note",
        };
        declare_for_the_request(note);
        Self {
            metrics: Metrics::new(side),
            timer: Timer::default(),
            learner: None,
            taught: None,
            note,
            ends: [const { Cell::new(None) }; 64],
            response_header_count: 0.into(),
        }
    }

    /// Reports what was counted. `wanted` is the pace that the plugin's own work needs.
    pub fn on_tick(&self, wanted: Pace) {
        self.timer.set(if self.metrics.report() { wanted.max(Pace::Slow) } else { wanted });
    }
}

impl Host for Proxy {
    fn now(&self) -> Duration {
        let now = hostcalls::get_current_time().unwrap_or(UNIX_EPOCH);
        now.duration_since(UNIX_EPOCH).unwrap_or_default()
    }

    fn downstream_connection(&self) -> Option<u64> {
        Some(u64::from_le_bytes(*property("connection\0id")?.first_chunk()?))
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        hostcalls::get_map_value_bytes(MapType::HttpResponseHeaders, name).ok()?.map(Cow::Owned)
    }

    fn count(&self, counter: Counter, amount: u64) {
        self.metrics.add(counter, amount);
        self.timer.at_least(Pace::Slow);
    }

    fn warn(&self, message: &str) {
        let _ = hostcalls::log(LogLevel::Warn, message);
    }

    fn set_filter_state(&self, key: &str, value: &str) {
        // Envoy puts the prefix back.
        calls::set_property(key.strip_prefix("wasm.").unwrap_or(key), value.as_bytes());
    }

    fn leave_note(&self, note: Vec<u8>) {
        calls::set_property(self.note, &note);
    }

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        property(self.note)
    }
}

impl EgressHost for Proxy {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        property("xds\0cluster_name")
    }

    /// On a gateway `jwt_authn` clears the route, so that claims can choose another. No host call
    /// makes Envoy choose it, or tells that it has yet to.
    fn cluster_may_be_stale(&self) -> bool {
        calls::property("metadata\0filter_metadata\0envoy.filters.http.jwt_authn") != Ok(None)
    }

    fn endpoint(&self) -> Option<Endpoint> {
        let address = property("upstream\0address")?;
        // Only a connection over IP has a local address of its own.
        let is_ip = matches!(*address, [b'0'..=b'9' | b'[', ..]);
        let ids = if is_ip { ConnectionIds::Reused } else { ConnectionIds::Shared };
        Some(Endpoint::new(&address, ids))
    }

    fn connection(&self) -> Option<u64> {
        property("upstream\0local_address").map(|address| xxh64(&address, 0))
    }

    fn identities(&self) -> Option<Identities<'_>> {
        identities("upstream\0uri_san_local_certificate", "upstream\0uri_san_peer_certificate")
    }

    fn learner(&self) -> Option<impl DerefMut<Target = Learner>> {
        self.learner.as_ref()?.try_borrow_mut().ok()
    }

    fn wake_trainer(&self) {
        self.timer.at_least(Pace::Fast);
    }

    fn is_local_reply(&self) -> bool {
        // In doubt it came from upstream, which errs towards sending tokens whole.
        property("response\0code_details").is_some_and(|details| *details != *b"via_upstream")
    }
}

impl IngressHost for Proxy {
    fn ends(&self) -> Ends {
        let id = self.downstream_connection();
        let slot = id.and_then(|id| self.ends.get(id as usize % self.ends.len()));
        if let Some((_, ends)) = slot.and_then(Cell::get).filter(|&(of, _)| Some(of) == id) {
            return ends;
        }
        let identities = identities(
            "connection\0uri_san_peer_certificate",
            "connection\0uri_san_local_certificate",
        );
        let ends = Ends::new(property("destination\0address").as_deref(), identities);
        slot.into_iter().for_each(|slot| slot.set(id.map(|id| (id, ends))));
        ends
    }

    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        self.taught.as_ref()?.try_borrow_mut().ok()
    }

    fn response_size(&self) -> (usize, usize) {
        (self.response_header_count.get(), calls::header_bytes(MapType::HttpResponseHeaders))
    }
}

fn identities(caller: &str, receiver: &str) -> Option<Identities<'static>> {
    Some(Identities { caller: property(caller)?, receiver: property(receiver)? })
}

fn property(path: &str) -> Option<Cow<'static, [u8]>> {
    calls::property(path).ok()?.map(Cow::Owned)
}

/// Has it last through retries and redirects.
fn declare_for_the_request(property: &str) {
    // Envoy's `DeclarePropertyArguments`, with its name and its span.
    let declaration = [&[0x0a, property.len() as u8], property.as_bytes(), &[0x28, 1]].concat();
    let _ = hostcalls::call_foreign_function("declare_property", Some(&declaration));
}
