//! Decodes HPACK's Huffman code, a symbol at a time. Most of a capture's tokens are in it, and the
//! decoder of `httlib-huffman` takes four fifths of the time to read one.

use std::sync::LazyLock;

use httlib_huffman::encoder::table::ENCODE_TABLE;

pub(super) fn decode(mut bytes: &[u8]) -> Option<Vec<u8>> {
    let Codes { all, by_first_byte } = &*CODES;
    let mut text = Vec::with_capacity(bytes.len() + bytes.len() / 3);
    // The next bits, from the top.
    let (mut window, mut bits) = (0u64, 0);
    loop {
        while bits < 32
            && let Some(&byte) = bytes.split_off_first()
        {
            window |= u64::from(byte) << (56 - bits);
            bits += 8;
        }
        let mut code = by_first_byte[(window >> 56) as usize];
        if code.length > 8 {
            code = find(all, window);
        }
        if code.length > bits {
            let is_padding = bits < 8 && window.leading_ones() == bits;
            return is_padding.then_some(text);
        }
        // The one symbol that is no byte may not be sent.
        text.push(code.symbol.try_into().ok()?);
        window <<= code.length;
        bits -= code.length;
    }
}

struct Codes {
    /// In the order of their bits.
    all: Vec<Code>,
    by_first_byte: [Code; 256],
}

#[derive(Clone, Copy)]
struct Code {
    /// From the top.
    bits: u64,
    length: u32,
    symbol: u16,
}

static CODES: LazyLock<Codes> = LazyLock::new(|| {
    let code = |(symbol, (length, bits)): (u16, (u8, u32))| Code {
        bits: u64::from(bits) << (64 - length),
        length: length.into(),
        symbol,
    };
    let mut all: Vec<_> = (0..).zip(ENCODE_TABLE).map(code).collect();
    all.sort_unstable_by_key(|code| code.bits);
    Codes { by_first_byte: std::array::from_fn(|byte| find(&all, (byte as u64) << 56)), all }
});

/// The code that `window` begins with.
fn find(all: &[Code], window: u64) -> Code {
    all[all.partition_point(|code| code.bits <= window) - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_every_pair_of_bytes_that_the_crate_encodes() {
        for pair in (0..=u16::MAX).map(u16::to_be_bytes) {
            let (text, mut encoded) = (pair.repeat(3), Vec::new());
            httlib_huffman::encode(&text, &mut encoded).unwrap();
            assert_eq!(decode(&encoded), Some(text));
        }
    }

    #[test]
    fn refuses_wrong_padding_and_the_end_symbol() {
        assert_eq!([&b""[..], b"\x1f"].map(decode), [Some(vec![]), Some(b"a".to_vec())]);
        for bytes in [&b"\x1e"[..], b"\x1f\xff", b"\xff\xff\xff\xff"] {
            assert_eq!(decode(bytes), None);
        }
    }
}
