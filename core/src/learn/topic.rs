//! Which tokens share a learned dictionary.

use core::iter;

use memchr::memmem;
use xxhash_rust::xxh64::xxh64;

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
        let issuer = value_after(text, br#""iss""#).and_then(|value| strings(value).next());
        let audience = value_after(text, br#""aud""#).and_then(|value| strings(value).min());
        Self(xxh64(audience.unwrap_or_default(), xxh64(issuer.unwrap_or_default(), 0)))
    }

    pub(crate) fn bound_for(self, cluster: u64) -> Topic {
        Topic(xxh64(&self.0.to_le_bytes(), cluster))
    }
}

/// All that follows the first member of this name, from its value on.
fn value_after<'a>(text: &'a [u8], quoted_name: &[u8]) -> Option<&'a [u8]> {
    let value = memmem::find_iter(text, quoted_name).find_map(|start| {
        text.get(start + quoted_name.len()..)?.trim_ascii_start().strip_prefix(b":")
    });
    value.map(<[u8]>::trim_ascii_start)
}

/// The string that `value` starts with, or those of the list that it starts with.
fn strings(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    let list = value.strip_prefix(b"[");
    let mut next = list.or(Some(value));
    iter::from_fn(move || {
        let inside = next?.trim_ascii_start().strip_prefix(b"\"")?;
        let (string, rest) = inside.split_at_checked(memchr::memchr(b'"', inside)?)?;
        next = list.and(rest.get(1..)?.trim_ascii_start().strip_prefix(b","));
        Some(string)
    })
}
