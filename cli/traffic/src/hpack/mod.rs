//! HPACK (RFC 7541): a decoder for captures, and a model of what Envoy's encoders would send.

mod decoder;
mod dynamic_table;
mod huffman;
mod model;
mod static_table;

pub(crate) use decoder::{Decoded, Decoder};
pub use dynamic_table::DEFAULT_TABLE_BYTES;
pub use model::{Codec, Encoder, Field, Sent, string_bytes};
