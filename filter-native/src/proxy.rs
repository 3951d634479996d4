//! Answers the core's questions about the current request with Envoy's callbacks.

use std::{borrow::Cow, time::Duration};

use jwt_split_core::host::{Counter, EgressHost, Host, IngressHost, Side};

use crate::{
    abi::{self, Attribute, Call, Level, Map},
    filter::Filter,
    plugin,
};

pub(crate) struct Proxy<'a> {
    pub(crate) call: &'a Call<'a>,
    pub(crate) filter: &'a Filter,
}

impl Proxy<'_> {
    fn note_key(&self) -> &'static str {
        match self.filter.side {
            Side::Egress => "jwt_split.egress_note",
            Side::Ingress => "jwt_split.ingress_note",
        }
    }
}

impl Host for Proxy<'_> {
    fn now(&self) -> Duration {
        plugin::now()
    }

    fn count(&self, counter: Counter, amount: u64) {
        if let Some(&Some(id)) = self.filter.counters.get(counter) {
            self.call.count(id, amount);
        }
    }

    fn warn(&self, message: &str) {
        abi::log(Level::Warn, message);
    }

    fn set_filter_state(&self, key: &'static str, value: &str) {
        self.call.set_readable_state(key, value);
    }

    fn leave_note(&self, note: Vec<u8>) {
        self.call.set_state(self.note_key(), note);
    }

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        self.call.state(self.note_key()).map(Cow::Owned)
    }
}

impl EgressHost for Proxy<'_> {
    /// Never stale: asking makes Envoy choose the route, and a module's edits do not clear it.
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        self.call.cluster().map(Cow::Borrowed)
    }

    fn endpoint(&self) -> Option<Cow<'_, [u8]>> {
        self.call.text(Attribute::UpstreamAddress).map(Cow::Borrowed)
    }

    fn connection(&self) -> Option<u64> {
        self.call.upstream_connection()
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        self.call.header(Map::Response, name).map(Cow::Borrowed)
    }

    fn is_local_reply(&self) -> bool {
        self.call.text(Attribute::ResponseCodeDetails).is_some_and(|text| text != b"via_upstream")
    }

    fn response_trailer(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        self.call.header(Map::Trailers, name).map(Cow::Borrowed)
    }
}

impl IngressHost for Proxy<'_> {
    fn downstream_connection(&self) -> Option<u64> {
        self.call.number(Attribute::ConnectionId)
    }

    fn response_size(&self) -> (usize, usize) {
        let headers = self.call.headers(Map::Response);
        (headers.len(), headers.iter().map(|(name, value)| name.len() + value.len()).sum())
    }
}
