//! What is learned of, and who is taught it.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::xxh64;

use crate::{codec::table::hash, jws::strings_of};

/// A topic is the tokens of one issuer and audience that go to one cluster. So a service is taught
/// only from tokens that it was sent.
#[derive(Clone, Copy, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub(super) struct TopicId(pub(super) u64);

/// The hash of a token's issuer and audience.
#[derive(Clone, Copy)]
pub(crate) struct Origin(u64);

/// The memory in which one endpoint of a cluster holds what it is taught, as its receiver has named
/// it. Every connection on which it is named leads there.
#[derive(Clone, Copy)]
pub(crate) struct Pupil {
    cluster: u64,
    id: u64,
}

/// One topic, as it is taught to one pupil.
#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct Course {
    pub(super) topic: TopicId,
    pub(super) pupil: u64,
}

impl Origin {
    /// Of several audiences only the least counts, since some issuers give each user another list.
    pub(crate) fn of(text: &[u8]) -> Self {
        let (issuer, audience) = (strings_of(text, b"iss").next(), strings_of(text, b"aud").min());
        Self(xxh64(audience.unwrap_or_default(), xxh64(issuer.unwrap_or_default(), 0)))
    }
}

impl Pupil {
    /// With no `holder`, it is one that is only imagined, under `observe_only`.
    pub(crate) fn new(cluster: u64, endpoint: u64, holder: Option<u32>) -> Self {
        let holder = holder.map_or(u64::MAX, u64::from);
        Self { cluster, id: xxh64(&holder.to_le_bytes(), endpoint) }
    }

    /// `exclusions` is the hash of the excluded claims: what was learned under others is another topic.
    pub(super) fn course(self, origin: Origin, exclusions: u64) -> Course {
        Course { topic: TopicId(hash(hash(origin.0 ^ exclusions) ^ self.cluster)), pupil: self.id }
    }
}
