//! Searches eight bytes at a time. In Wasm, the `memchr` crate takes only four.

pub(super) const WORD: usize = size_of::<u64>();

/// For a text that seldom does.
pub(crate) fn contains(text: &[u8], byte: u8) -> bool {
    let (words, rest) = text.as_chunks();
    let add = |found, &word| found | zeros(u64::from_le_bytes(word) ^ repeated(byte));
    words.iter().fold(0, add) != 0 || rest.contains(&byte)
}

/// Every place in `text` where these bytes are, and a few where they are not.
pub(crate) fn places_of(bytes: [u8; 2], text: &[u8]) -> impl Iterator<Item = usize> {
    let ([first, second], next) = (bytes.map(repeated), text.get(1..).unwrap_or_default());
    let words = text.as_chunks().0.iter().zip(next.as_chunks().0);
    let whole = words.len();
    let may_hold = move |(position, (&a, &b))| {
        let difference = u64::from_le_bytes(a) ^ first | u64::from_le_bytes(b) ^ second;
        (zeros(difference) != 0).then_some(position)
    };
    let positions = words.enumerate().filter_map(may_hold).chain([whole]);
    positions.flat_map(|position| position * WORD..(position + 1) * WORD)
}

/// Not 0 if any byte of the word is.
#[inline(always)]
fn zeros(word: u64) -> u64 {
    word.wrapping_sub(repeated(1)) & !word & repeated(0x80)
}

#[inline(always)]
fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; WORD])
}
