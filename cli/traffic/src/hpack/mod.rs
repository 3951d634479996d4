//! HPACK (RFC 7541): a decoder for captures, and a model of what Envoy's encoder would send.

mod decoder;
mod model;

use std::sync::LazyLock;

use httlib_hpack::table::Table;

pub(crate) use self::decoder::Decoder;
pub use self::model::{Encoder, string_bytes};

/// The dynamic table's size until the peers agree on another.
const TABLE_BYTES: usize = 4096;

/// The first entry has index 1.
static STATIC_TABLE: LazyLock<Vec<(&[u8], &[u8])>> = LazyLock::new(|| {
    static EMPTY: LazyLock<Table<'_>> = LazyLock::new(Table::default);
    EMPTY.iter().collect()
});

/// What an entry takes of the dynamic table.
fn entry_bytes(name: &[u8], value: &[u8]) -> usize {
    name.len() + value.len() + 32
}
