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

/// Envoy runs between any two tokens, and pushes the tables out of the processor's nearer caches.
/// Reading a small one from end to end is quicker than waiting for its lines one by one.
fn prefetch<T, N: Into<u64>>(items: &[T], any_field: impl Fn(&T) -> N) {
    const CACHE_LINE: usize = 64;
    if size_of_val(items) <= 16 << 10 {
        let lines = items.iter().step_by(CACHE_LINE / size_of::<T>());
        core::hint::black_box(lines.fold(0, |all, item| all | any_field(item).into()));
    }
}
