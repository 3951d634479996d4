//! Answers the core's questions, as far as a layer can: it sees no connection and no endpoint.

use std::borrow::Cow;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http::Response;
use jwt_split_core::host::{EgressHost, Host, IngressHost};
use jwt_split_core::{Counter, Counters, Endpoint, Ends, Identities};
use tonic::body::Body;

use crate::headers::STATUS;

/// One call, in a client or in a server.
#[derive(Default)]
pub(crate) struct Call<'a> {
    pub(crate) now: Duration,
    pub(crate) counters: Option<&'a Counters<AtomicU64>>,
    /// In a client, the server's name.
    pub(crate) host: &'a str,
    /// In a server, where the call came to.
    pub(crate) address: Option<SocketAddr>,
    pub(crate) response: Option<&'a Response<Body>>,
}

impl Host for Call<'_> {
    fn now(&self) -> Duration {
        self.now
    }

    fn downstream_connection(&self) -> Option<u64> {
        None
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        match name {
            STATUS => Some(self.response?.status().as_str().as_bytes().to_vec().into()),
            _ => self.response?.headers().get(name).map(|value| value.as_bytes().into()),
        }
    }

    /// A retry gets the request as the application wrote it, so there is nothing to undo.
    fn leave_note(&self, _: Vec<u8>) {}

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        None
    }

    fn count(&self, counter: Counter, amount: u64) {
        if let Some(count) = self.counters.and_then(|counters| counters.get(counter)) {
            count.fetch_add(amount, Ordering::Relaxed);
        }
    }
}

impl EgressHost for Call<'_> {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.host.as_bytes().into())
    }

    fn cluster_may_be_stale(&self) -> bool {
        false
    }

    fn endpoint(&self) -> Option<Endpoint> {
        None
    }

    fn connection(&self) -> Option<u64> {
        None
    }

    fn identities(&self) -> Option<Identities<'_>> {
        None
    }

    /// A channel reports its own failures as errors.
    fn is_local_reply(&self) -> bool {
        false
    }
}

impl IngressHost for Call<'_> {
    fn ends(&self) -> Ends {
        let Some(address) = self.address else { return Ends::default() };
        // A socket for both families sees an IPv4 caller at an IPv6 address.
        let address = SocketAddr::new(address.ip().to_canonical(), address.port());
        Ends::new(Some(address.to_string().as_bytes()), None)
    }

    fn response_size(&self) -> (usize, usize) {
        let headers = self.response.into_iter().flat_map(Response::headers);
        headers.fold((0, 0), |(count, bytes), (name, value)| {
            (count + 1, bytes + name.as_str().len() + value.len())
        })
    }
}
