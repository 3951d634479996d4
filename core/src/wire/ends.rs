//! How an answer says who gave it, and how a caller tells whether that is its next hop.
//!
//! Proxies and applications pass offers and answers on. So an answer may come from far beyond the
//! connection, and a token compressed on its word would be read by whatever lies between.

use alloc::borrow::Cow;
use core::fmt;

use xxhash_rust::xxh64::xxh64;

/// The URI names in the two certificates of a connection with mutual TLS.
pub struct Identities<'a> {
    /// That of the end that opened the connection.
    pub caller: Cow<'a, [u8]>,
    /// That of the end that accepted it.
    pub receiver: Cow<'a, [u8]>,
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

impl Ends {
    pub(super) const ADDRESS: &str = "at=";
    pub(super) const IDENTITIES: &str = "between=";

    /// `address` is the one that the connection was made to, as in `10.0.0.7:8080` or `[::1]:8080`.
    pub fn new(address: Option<&[u8]>, identities: Option<Identities<'_>>) -> Self {
        Self { address: address.map(hash_address), identities: identities.map(|it| it.hash()) }
    }

    pub(crate) fn are_stated(self) -> bool {
        self != Self::default()
    }
}

/// Its words in an answer, each after a space.
impl fmt::Display for Ends {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        [(Self::ADDRESS, self.address), (Self::IDENTITIES, self.identities)]
            .into_iter()
            .try_for_each(|(key, hash)| hash.map_or(Ok(()), |hash| write!(f, " {key}{hash:x}")))
    }
}

impl CallersView {
    /// `address` is from [`hash_address`].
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

pub(crate) fn hash_address(address: &[u8]) -> u64 {
    xxh64(address, 0)
}
