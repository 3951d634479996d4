//! What the core asks of the proxy that it runs in, about the request in hand.
//!
//! It asks only what it needs, since each question may cost a call out of a sandbox. A method has a
//! default only if doing nothing is safe, and costs no more than a saving or a report.

use alloc::{borrow::Cow, vec::Vec};
use core::{ops::DerefMut, time::Duration};

use crate::learn::Learner;
use crate::memory::Taught;
use crate::metrics::Counter;
use crate::wire::ends::{Endpoint, Ends, Identities};

/// What both filters need.
pub trait Host {
    /// The time since any fixed moment.
    fn now(&self) -> Duration;

    /// A number for the client's connection that the proxy never gives to another. `None` for a
    /// request that came by none, such as a mirror's copy.
    fn downstream_connection(&self) -> Option<u64>;

    /// The value of a header of the response, `:status` included.
    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>>;

    /// Leaves bytes for the filters of this side that see this very request again, after a retry
    /// or an internal redirect. They may hold its token. A client must have no way to set them.
    fn leave_note(&self, note: Vec<u8>);

    /// The bytes last left for this request.
    fn note(&self) -> Option<Cow<'_, [u8]>>;

    /// Adds to a counter.
    fn count(&self, counter: Counter, amount: u64);

    /// Logs a warning. The core limits how often, and puts no token or claim in it.
    fn warn(&self, _message: &str) {}

    /// Sets a key that the request's access log can read, or replaces its value. Every key starts
    /// with `wasm.`, since a Wasm filter can set no other.
    fn set_filter_state(&self, _key: &str, _value: &str) {}
}

/// The caller's proxy.
pub trait EgressHost: Host {
    /// The name of the upstream cluster, or the host where there are no clusters.
    fn cluster(&self) -> Option<Cow<'_, [u8]>>;

    /// Whether the route may have been cleared since [`Self::cluster`] was chosen.
    fn cluster_may_be_stale(&self) -> bool;

    /// The endpoint, once one is chosen. A filter that has one before the request leaves runs after
    /// load balancing, and for each attempt.
    fn endpoint(&self) -> Option<Endpoint>;

    /// What tells the connection from the others that are open to that endpoint. `None` while it
    /// is being opened.
    fn connection(&self) -> Option<u64>;

    /// Those of that connection, if it has mutual TLS. It is asked only once the connection is open.
    fn identities(&self) -> Option<Identities<'_>>;

    /// Whether this proxy made the response, after a time-out or a failed connection, say.
    fn is_local_reply(&self) -> bool;

    /// What this configuration has learned. Other workers may share it, so it is not held for long.
    fn learner(&self) -> Option<impl DerefMut<Target = Learner>> {
        None::<&mut Learner>
    }

    /// The [learner](Self::learner) has samples to pass on, and may have training to hand out.
    fn wake_trainer(&self) {}
}

/// The receiver's proxy.
pub trait IngressHost: Host {
    /// What proves to a caller that this proxy is the other end of its connection.
    fn ends(&self) -> Ends;

    /// How many headers the response has, and how many bytes of names and values.
    fn response_size(&self) -> (usize, usize);

    /// What callers have taught. Other workers may share it, so it is not held for long.
    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        None::<&mut Taught>
    }
}
