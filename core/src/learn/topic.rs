//! Which tokens share a learned dictionary.

use xxhash_rust::xxh64::xxh64;

use crate::jws::strings_of;

/// The tokens of one issuer and audience that go to one cluster. So a service is taught only from
/// tokens that it was sent.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Topic(u64);

/// The hash of a token's issuer and audience.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin(u64);

impl Origin {
    /// Of several audiences only the least counts, since some issuers give each user another list.
    pub(crate) fn of(text: &[u8]) -> Self {
        let (issuer, audience) = (strings_of(text, b"iss").next(), strings_of(text, b"aud").min());
        Self(xxh64(audience.unwrap_or_default(), xxh64(issuer.unwrap_or_default(), 0)))
    }

    pub(crate) fn bound_for(self, cluster: u64) -> Topic {
        Topic(xxh64(&self.0.to_le_bytes(), cluster))
    }
}
