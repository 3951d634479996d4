//! HPACK (RFC 7541): a decoder for captures, and a model of what Envoy's encoders would send.

mod decoder;
mod huffman;
mod model;
mod static_table;

pub(crate) use decoder::{Decoded, Decoder};
pub use model::{Codec, Encoder, Field, Sent, string_bytes};

/// The dynamic table's size until the peers agree on another.
pub const DEFAULT_TABLE_BYTES: usize = 4096;

/// What an entry takes of the dynamic table.
fn entry_bytes(name: &[u8], value: &[u8]) -> usize {
    name.len() + value.len() + 32
}
