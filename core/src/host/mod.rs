//! The core as a proxy sees it.
//!
//! A filter keeps an [`EgressExchange`] or an [`IngressExchange`] for each request, tells it what
//! happens, and applies the edits that it returns. The exchange asks the host only what it needs,
//! since each question may cost a call out of a sandbox, and tells it what to count.

pub(crate) mod filter_state;
mod place;
mod report;
mod throttle;

use alloc::{borrow::Cow, vec::Vec};
use core::{ops::DerefMut, time::Duration};

pub(crate) use self::throttle::Throttle;
pub use self::{
    place::{ConnectionIds, Place},
    report::{Counter, Counters, Side},
};
pub use crate::{
    egress::EgressExchange,
    ingress::{IngressExchange, SharedData, Store, Taught},
    learn::{Learner, Trained, Training},
    outcome::Total,
    wire::{Ends, Identities},
};

/// What both sides need of the proxy, about the current request.
pub trait Host {
    /// The time since any fixed moment.
    fn now(&self) -> Duration;

    /// Adds to a counter.
    fn count(&self, counter: Counter, amount: u64);

    /// Whether it applies edits as [`Edit::steps`](crate::Edit::steps) has them. Tokens in cookies
    /// and inside other values need that.
    fn repeats_headers(&self) -> bool {
        false
    }

    /// Logs a warning. The core limits how often, and puts no token or claim in it.
    fn warn(&self, _message: &str) {}

    /// Sets a key that the request's access log can read, or replaces its value. Every key starts
    /// with `wasm.`, since a Wasm filter can set no other.
    fn set_filter_state(&self, _key: &'static str, _value: &str) {}

    /// Leaves bytes for the filters of this side that see this very request again, after a retry
    /// or an internal redirect. They may hold its token. A client must have no way to set them.
    fn leave_note(&self, _note: Vec<u8>) {}

    /// The bytes last left for this request.
    fn note(&self) -> Option<Cow<'_, [u8]>> {
        None
    }
}

/// The caller's proxy.
pub trait EgressHost: Host {
    /// The name of the upstream cluster, or the host where there are no clusters.
    fn cluster(&self) -> Option<Cow<'_, [u8]>>;

    /// Whether the route may have been cleared since [`Self::cluster`] was chosen.
    fn cluster_may_be_stale(&self) -> bool {
        false
    }

    /// Where the filter runs. It is asked only before the request leaves. A host that does not say
    /// is taken to be upstream if it knows the [endpoint](Self::endpoint) by then.
    fn place(&self) -> Place {
        let upstream = |address: Cow<'_, [u8]>| Place::upstream(&address, ConnectionIds::Reused);
        self.endpoint().map_or(Place::AheadOfRouter, upstream)
    }

    /// The address of the endpoint, once one is chosen.
    fn endpoint(&self) -> Option<Cow<'_, [u8]>> {
        None
    }

    /// What tells the connection from the others that are open to that endpoint. `None` while it
    /// is being opened.
    fn connection(&self) -> Option<u64> {
        None
    }

    /// Those of that connection, if it has mutual TLS. It is asked only once the connection is open.
    fn identities(&self) -> Option<Identities<'_>> {
        None
    }

    /// Whether the request is a mirror's copy, which is never retried.
    fn is_mirror(&self) -> bool {
        false
    }

    /// What this configuration has learned. Other workers may share it, so it is not held for long.
    fn learner(&self) -> Option<impl DerefMut<Target = Learner>>
    where
        Self: Sized,
    {
        None::<&mut Learner>
    }

    /// The [learner](Self::learner) has training to hand out.
    fn wake_trainer(&self) {}

    /// The value of a response header, `:status` included.
    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>>;

    /// Whether this proxy made the response, after a time-out or a failed connection, say.
    fn is_local_reply(&self) -> bool {
        false
    }
}

/// The receiver's proxy.
pub trait IngressHost: Host {
    /// A number for the request's connection that the proxy never gives to another.
    fn downstream_connection(&self) -> Option<u64> {
        None
    }

    /// What proves to a caller that this proxy is the other end of its connection. Without it, only
    /// callers that list the destination in `covered_destinations` compress tokens.
    fn ends(&self) -> Ends {
        Ends::default()
    }

    /// What callers have taught. Other workers may share it, so it is not held for long.
    fn taught(&self) -> Option<impl DerefMut<Target = Taught>>
    where
        Self: Sized,
    {
        None::<&mut Taught>
    }

    /// The value of a header of the response, `:status` included.
    fn outgoing_header(&self, _name: &str) -> Option<Cow<'_, [u8]>> {
        None
    }

    /// How many headers the response has, and how many bytes of names and values.
    fn response_size(&self) -> (usize, usize);
}
