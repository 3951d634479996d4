//! Estimates whether putting packed tokens in HPACK's table pays.
//!
//! It follows what each connection's table would hold if every token were indexed. A token found
//! there saves its bytes. One that is not pushes the stable headers towards eviction, and they
//! then have to be sent again.

use alloc::{vec, vec::Vec};

use crate::wire::header::{Header, PACKED};
use crate::{codec::table, jws::fingerprint};

/// When recent tokens entered their tables, for all peers. It holds only short hashes.
pub(super) struct Indexing {
    table_size: i64,
    sightings: Vec<Sighting>,
}

#[derive(Clone, Copy, Default)]
struct Sighting {
    fingerprint: u32,
    inserted_before: u32,
}

/// The estimate for one peer.
#[derive(Default)]
pub(super) struct Estimate {
    /// Bytes ever inserted, over all its connections.
    inserted: u32,
    requests: u64,
    /// Bytes that indexing saved on recent requests, with older ones fading.
    gain: i64,
}

impl Indexing {
    pub(super) fn new(table_size: u32) -> Self {
        Self { table_size: table_size.into(), sightings: vec![Sighting::default(); SIGHTINGS] }
    }

    /// The request may meet the table of any of the peer's `connections`.
    pub(super) fn pays(
        &mut self,
        data: &[u8],
        headers: &[Header<'_>],
        (peer, connections): (u64, u32),
        estimate: &mut Estimate,
    ) -> bool {
        let entry = entry_size(PACKED.as_bytes(), data);
        let traffic = Traffic::of(headers);
        let cycle = self.table_size - traffic.stable;
        // nghttp2 does not index a field of over three quarters of the table.
        if entry * 4 > self.table_size * 3 || entry >= cycle {
            return false;
        }

        estimate.requests += 1;
        let connection = (table::hash(estimate.requests) >> 40) % u64::from(connections);
        let hash = fingerprint(data, peer ^ connection);
        // Each connection has a stretch of the slots, so that a busy one finds them in the cache.
        let stretch = (self.table_size as u64 / TABLE_BYTES_A_SLOT).next_power_of_two();
        let slot = peer.wrapping_add(connection * stretch).wrapping_add(hash % stretch);
        let Some(sighting) = self.sightings.get_mut(slot as usize % SIGHTINGS) else {
            return false;
        };
        let fingerprint = (hash >> 32) as u32;

        let age = i64::from(estimate.inserted.wrapping_sub(sighting.inserted_before) / connections);
        let gain = if sighting.fingerprint == fingerprint && age <= cycle {
            on_the_wire(data.len() as i64) - NAME
        } else {
            *sighting = Sighting { fingerprint, inserted_before: estimate.inserted };
            estimate.inserted = estimate.inserted.wrapping_add(entry as u32);
            -EXTRA_FIELD - NAME - on_the_wire(traffic.stable_text) * entry / cycle
        };
        estimate.inserted = estimate.inserted.wrapping_add(traffic.one_off as u32);
        estimate.gain += gain - estimate.gain / MEMORY;
        estimate.gain > 0
    }
}

/// What the other headers do to the table.
#[derive(Default)]
struct Traffic {
    /// Table bytes of the headers that repeat, and the length of their text.
    stable: i64,
    stable_text: i64,
    /// Table bytes of those that differ on each request.
    one_off: i64,
}

impl Traffic {
    fn of(headers: &[Header<'_>]) -> Self {
        let mut traffic = Self::default();
        for &(name, value) in headers {
            match name {
                b":method" | b":scheme" | b":path" | b"content-length" | b"authorization" => {}
                b"x-request-id" | b"traceparent" | b"grpc-timeout" | b"x-b3-traceid"
                | b"x-b3-spanid" | b"x-b3-parentspanid" => {
                    traffic.one_off += entry_size(name, value);
                }
                _ => {
                    traffic.stable += entry_size(name, value);
                    traffic.stable_text += (name.len() + value.len()) as i64;
                }
            }
        }
        traffic
    }
}

/// RFC 7541, section 4.1.
fn entry_size(name: &[u8], value: &[u8]) -> i64 {
    (name.len() + value.len() + 32) as i64
}

/// After Huffman coding.
fn on_the_wire(text_len: i64) -> i64 {
    text_len * 3 / 4
}

/// The bytes of one more field: its name's index and its length.
const EXTRA_FIELD: i64 = 3;
/// The bytes of the token's name, which the inline form does without.
const NAME: i64 = 13;
/// How many requests the estimate mostly rests on.
const MEMORY: i64 = 256;
/// Some 25 slots for each token that a table can hold.
const TABLE_BYTES_A_SLOT: u64 = 16;
const SIGHTINGS: usize = 8192;
