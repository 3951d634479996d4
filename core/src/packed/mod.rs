//! The `packed` format: only what a [`Dictionary`] cannot predict travels.
//!
//! ```
//! use jwt_split_core::{Dictionary, packed};
//!
//! let token = b"eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhZGEiLCJzY29wZSI6Im9wZW5pZCJ9.c2ln";
//! let wire = packed::pack(token, &Dictionary::built_in())?;
//! assert!(wire.starts_with(b"split1.") && wire.len() < token.len() / 2);
//! assert_eq!(packed::unpack(&wire, &[], 65_536)?, token);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod armor;
mod choice;
pub(crate) mod frame;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use alloc::vec::Vec;
use core::cell::OnceCell;

pub(crate) use self::choice::best_frame;
use self::frame::{Decoded, Label};
use crate::codec::{bits::BitWriter, decode::Decoder, parse};
use crate::dictionary::Dictionary;
use crate::error::{CompressError, RestoreError};
use crate::wire::marker::{INLINE_PREFIX, Marker};

/// Packs a token (without its scheme) into `split1.<data>`.
pub fn pack(token: &[u8], dictionary: &Dictionary) -> Result<Vec<u8>, CompressError> {
    let frame = best_frame(&Decoded::parse(token)?, dictionary, &[]);
    Ok([INLINE_PREFIX, &data_of(&frame, token.len())?].concat())
}

/// Gives back the token that [`pack`] was given, if it is at most `max_len` bytes long.
///
/// The built-in dictionary need not be among `dictionaries`, but listing it saves building it.
/// A learned one is found there too.
pub fn unpack(
    wire: &[u8],
    dictionaries: &[Dictionary],
    max_len: usize,
) -> Result<Vec<u8>, RestoreError> {
    let built_in = OnceCell::new();
    let find = |label| {
        let dictionary = match label {
            Label::Name(name) => dictionaries.iter().find(|it| it.name() == name),
            Label::Id(id) => (dictionaries.iter().find(|it| it.id() == id)).or_else(|| {
                Some(built_in.get_or_init(Dictionary::built_in)).filter(|it| it.id() == id)
            }),
        };
        dictionary.map(Dictionary::decoder)
    };
    match Marker::parse(wire) {
        Some(Marker::Inline(data)) => token_of(data, max_len, find),
        Some(Marker::OtherVersion) => Err(RestoreError::UnknownVersion),
        Some(Marker::Bare | Marker::Named(_)) | None => Err(RestoreError::Malformed),
    }
}

/// Tells where the bits of a packed token go: the decoded header and payload piece by piece, with
/// a zero byte between the two, then the signature and the framing, which have no text.
pub fn explain(token: &[u8], dictionary: &Dictionary) -> Result<Vec<Cost>, CompressError> {
    let decoded = Decoded::parse(token)?;
    let mut costs = Vec::new();
    parse::parse(decoded.text(), &dictionary.encoder().phrases, |piece| {
        let mut bits = BitWriter::default();
        dictionary.encoder().write_piece(piece, &mut bits);
        if !piece.text.is_empty() {
            let method = piece.step.kind.label();
            costs.push(Cost { text: piece.text.to_vec(), method, bits: bits.bit_len() });
        }
    });
    costs.push(Cost { text: Vec::new(), method: "signature", bits: decoded.signature().len() * 8 });
    let counted: usize = costs.iter().map(|cost| cost.bits).sum();
    let framing = (decoded.to_frame(dictionary).0.len() * 8).saturating_sub(counted);
    costs.push(Cost { text: Vec::new(), method: "framing", bits: framing });
    Ok(costs)
}

/// One line of [`explain`]. It holds claims, so it has no `Debug`.
#[non_exhaustive]
pub struct Cost {
    /// The piece of decoded text.
    pub text: Vec<u8>,
    /// How it travels, in a word for people: `dictionary`, `uuid`, `signature` and so on.
    pub method: &'static str,
    /// What that takes.
    pub bits: usize,
}

/// A frame as `<data>`, if that makes a marker of less than `token_len`.
pub(crate) fn data_of(frame: &[u8], token_len: usize) -> Result<Vec<u8>, CompressError> {
    let data = armor::encode(frame);
    (INLINE_PREFIX.len() + data.len() < token_len).then_some(data).ok_or(CompressError::NotSmaller)
}

/// The token that `<data>` stands for. `find` gives the dictionary with a label.
pub(crate) fn token_of<'a>(
    data: &[u8],
    max_len: usize,
    find: impl FnOnce(Label) -> Option<&'a Decoder>,
) -> Result<Vec<u8>, RestoreError> {
    // Packing never lengthens a token.
    if data.len() > max_len {
        return Err(RestoreError::TooLarge);
    }
    frame::read(&armor::decode(data).ok_or(RestoreError::Characters)?, max_len, find)
}
