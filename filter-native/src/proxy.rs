//! Answers the core's questions about the current request with Envoy's callbacks.

use std::{borrow::Cow, ops::DerefMut, sync::Mutex, time::Duration};

use jwt_split_core::host::{EgressHost, Host, IngressHost};
use jwt_split_core::{
    ConnectionIds, Counter, Counters, Endpoint, Ends, Identities, Learner, Side, Taught,
};

use crate::envoy::{self, Attribute, Call, Level, Map};
use crate::lock::lock;
use crate::{plugin, stores, threads};

pub(crate) struct Proxy<'a> {
    pub(crate) call: &'a Call<'a>,
    pub(crate) side: Side,
    pub(crate) counters: &'a Counters<Option<usize>>,
    pub(crate) learner: Option<&'a Mutex<Learner>>,
}

impl Proxy<'_> {
    fn note_key(&self) -> &'static str {
        match self.side {
            Side::Egress => "jwt_split.egress_note.bytes",
            Side::Ingress => "jwt_split.ingress_note.bytes",
        }
    }

    fn identities_in(&self, caller: Attribute, receiver: Attribute) -> Option<Identities<'_>> {
        let name = |attribute| self.call.text(attribute).map(Cow::Borrowed);
        Some(Identities { caller: name(caller)?, receiver: name(receiver)? })
    }
}

impl Host for Proxy<'_> {
    fn now(&self) -> Duration {
        plugin::now()
    }

    fn downstream_connection(&self) -> Option<u64> {
        self.call.number(Attribute::ConnectionId)
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        self.call.header(Map::Response, name).map(Cow::Borrowed)
    }

    fn count(&self, counter: Counter, amount: u64) {
        if let Some(&Some(id)) = self.counters.get(counter) {
            self.call.count(id, amount);
        }
    }

    fn warn(&self, message: &str) {
        envoy::log(Level::Warn, message);
    }

    fn set_filter_state(&self, key: &str, value: &str) {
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
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        self.call.cluster().map(Cow::Borrowed)
    }

    /// The hook has made Envoy choose the route, and a module's edits do not clear it.
    fn cluster_may_be_stale(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Endpoint> {
        Some(Endpoint::new(self.call.text(Attribute::UpstreamAddress)?, ConnectionIds::Unique))
    }

    fn connection(&self) -> Option<u64> {
        self.call.upstream_connection()
    }

    fn identities(&self) -> Option<Identities<'_>> {
        use Attribute::{UpstreamUriSanLocalCertificate, UpstreamUriSanPeerCertificate};
        self.identities_in(UpstreamUriSanLocalCertificate, UpstreamUriSanPeerCertificate)
    }

    fn learner(&self) -> Option<impl DerefMut<Target = Learner>> {
        self.learner.map(lock)
    }

    fn wake_trainer(&self) {
        threads::wake_trainer();
    }

    fn is_local_reply(&self) -> bool {
        self.call.text(Attribute::ResponseCodeDetails).is_some_and(|text| text != b"via_upstream")
    }
}

impl IngressHost for Proxy<'_> {
    fn ends(&self) -> Ends {
        use Attribute::{ConnectionUriSanLocalCertificate, ConnectionUriSanPeerCertificate};
        Ends::new(
            self.call.text(Attribute::DestinationAddress),
            self.identities_in(ConnectionUriSanPeerCertificate, ConnectionUriSanLocalCertificate),
        )
    }

    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        Some(stores::taught())
    }

    fn response_size(&self) -> (usize, usize) {
        let headers = self.call.headers(Map::Response);
        (headers.len(), headers.iter().map(|(name, value)| name.len() + value.len()).sum())
    }
}
