//! Eight bytes at a time, which in Wasm is several times as fast as the `memchr` crate.

pub(crate) const WORD: usize = size_of::<u64>();

/// The first bytes of `text`, lowest first, and zeros if it has too few.
#[inline(always)]
pub(crate) fn word(text: &[u8]) -> u64 {
    text.first_chunk().map_or_else(|| padded(text), |&word| u64::from_le_bytes(word))
}

/// 0 unless the word holds `byte`. If it does, the lowest bit that is set lies in the first of them.
#[inline(always)]
pub(crate) fn matches(word: u64, byte: u8) -> u64 {
    let difference = word ^ repeated(byte);
    difference.wrapping_sub(repeated(1)) & !difference & repeated(0x80)
}

/// For a text that seldom does.
pub(crate) fn contains(text: &[u8], byte: u8) -> bool {
    let (words, rest) = text.as_chunks();
    let found =
        words.iter().fold(0, |found, &word| found | matches(u64::from_le_bytes(word), byte));
    found != 0 || rest.contains(&byte)
}

/// Every place in `text` where these bytes are, and a few where they are not.
pub(crate) fn places_of(bytes: [u8; 3], text: &[u8]) -> impl Iterator<Item = usize> {
    let may_hold = move |&start: &usize| {
        let window = text.get(start..).and_then(<[u8]>::first_chunk::<{ WORD + 2 }>);
        window.is_none_or(|window| {
            let words = window.windows(WORD).map(word).zip(bytes);
            matches(words.fold(0, |all, (word, byte)| all | word ^ repeated(byte)), 0) != 0
        })
    };
    (0..text.len()).step_by(WORD).filter(may_hold).flat_map(|start| start..start + WORD)
}

#[inline(always)]
fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; WORD])
}

#[cold]
fn padded(text: &[u8]) -> u64 {
    text.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}
