//! How an answer says who gave it, and how a caller tells whether that is its next hop.
//!
//! Proxies and applications pass offers and answers on. So an answer may come from far beyond the
//! connection, and a token compressed on its word would be read by whatever lies between.

use alloc::borrow::Cow;

use xxhash_rust::xxh64::xxh64;

/// The URI names in the two certificates of a connection with mutual TLS.
pub struct Identities<'a> {
    /// That of the end that opened the connection.
    pub caller: Cow<'a, [u8]>,
    /// That of the end that accepted it.
    pub receiver: Cow<'a, [u8]>,
}

/// The endpoint that a request goes to.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub(crate) address: u64,
    pub(crate) ids: ConnectionIds,
}

/// How far a host can tell apart its connections to one endpoint.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ConnectionIds {
    /// No other connection ever has the same id.
    Unique,
    /// A later connection may have the same one, as with ports.
    Reused,
    /// All connections to the endpoint have the same one, as through a tunnel.
    Shared,
}

/// A connection as its receiver sees it, in hashes. The default proves nothing.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Ends {
    pub(super) address: Option<u64>,
    pub(super) identities: Option<u64>,
}

/// A connection as its caller sees it.
#[derive(Clone, Copy)]
pub(crate) struct CallersView {
    ends: Ends,
    shares_identity: bool,
}

impl Endpoint {
    /// `address` is written as for [`Ends::new`].
    pub fn new(address: &[u8], ids: ConnectionIds) -> Self {
        Self { address: xxh64(address, 0), ids }
    }
}

impl Ends {
    /// `address` is the one that the connection was made to, as in `10.0.0.7:8080` or `[::1]:8080`.
    pub fn new(address: Option<&[u8]>, identities: Option<Identities<'_>>) -> Self {
        let address = address.map(|address| xxh64(address, 0));
        Self { address, identities: identities.map(|it| it.hash()) }
    }
}

impl CallersView {
    /// `address` is an [`Endpoint`]'s.
    pub(crate) fn new(address: u64, identities: Option<Identities<'_>>) -> Self {
        Self {
            shares_identity: identities.as_ref().is_some_and(|it| it.caller == it.receiver),
            ends: Ends { address: Some(address), identities: identities.map(|it| it.hash()) },
        }
    }

    /// Whether the receiver that states these ends is the other end of this very connection.
    pub(crate) fn is_proved_by(self, stated: Ends) -> bool {
        // A proxy that also runs under a shared identity would leave the pair as it was.
        let do_identities_decide = self.ends.identities.is_some() && !self.shares_identity;
        // Where they differ, something on the way has ended TLS, even if it has kept the address.
        self.ends.identities == stated.identities
            && (do_identities_decide || self.ends.address == stated.address)
    }
}

impl Identities<'_> {
    fn hash(&self) -> u64 {
        xxh64(&self.receiver, xxh64(&self.caller, 0))
    }
}
