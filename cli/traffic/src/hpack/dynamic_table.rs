//! The sizes that the decoder and the encoders must agree on.

/// The dynamic table's size until the peers agree on another.
pub const DEFAULT_TABLE_BYTES: usize = 4096;

/// What an entry takes of the dynamic table.
pub(super) fn entry_bytes(name: &[u8], value: &[u8]) -> usize {
    name.len() + value.len() + 32
}
