//! Texts as coded steps, and back. Packed tokens and stored dictionaries are both written in them.

pub(crate) mod bits;
pub(crate) mod byte_code;
pub(crate) mod class;
pub(crate) mod codebook;
pub(crate) mod context;
pub(crate) mod decode;
pub(crate) mod encode;
pub(crate) mod parse;
pub(crate) mod phrases;
pub(crate) mod run;
mod run_finder;
pub(crate) mod step;
pub(crate) mod table;
mod text;
pub(crate) mod time;
mod trie;
pub(crate) mod uuid;
pub(crate) mod word;
pub(crate) mod work;

/// With the allocator's own bytes.
fn heap_bytes<T>(items: &alloc::vec::Vec<T>) -> usize {
    items.capacity() * size_of::<T>() + 16
}
