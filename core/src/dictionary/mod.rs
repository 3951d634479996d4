//! What both ends know about an issuer's tokens before any is sent.

pub(crate) mod built_in;
pub(crate) mod contents;

use alloc::{string::String, sync::Arc, vec::Vec};
use core::{fmt, str::FromStr};

use base64_simd::URL_SAFE_NO_PAD;
use thiserror::Error;
use xxhash_rust::xxh64::xxh64;

use self::contents::Contents;
use crate::codec::{codebook::Codebook, decode::Decoder, encode::Encoder};
use crate::wire::name::Name;

/// What an issuer always says, held at both ends so that it never travels.
///
/// A [`Trainer`](crate::Trainer) makes one. It prints as one line and parses back from it, and
/// clones are cheap.
///
/// ```
/// use jwt_split_core::Dictionary;
///
/// let line = Dictionary::built_in().to_string();
/// assert_eq!(line.parse::<Dictionary>()?.id(), Dictionary::built_in().id());
/// # Ok::<(), jwt_split_core::DictionaryError>(())
/// ```
#[derive(Clone)]
pub struct Dictionary(Arc<Tables>);

struct Tables {
    id: u32,
    line: String,
    encoder: Encoder,
    decoder: Decoder,
}

impl Dictionary {
    /// The longest line that is a dictionary, in bytes.
    pub const MAX_LINE_LEN: usize = 256 * 1024;

    /// The dictionary that needs no training: claim names and the stock values of common issuers.
    pub fn built_in() -> Self {
        Self::new(&built_in::codebook(), Contents::default().to_bytes())
    }

    /// The content hash that names it on the wire. It is shown as eight hex digits.
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// All the text that it learned from samples, for an audit before it is published.
    pub fn trained_phrases(&self) -> impl Iterator<Item = &[u8]> {
        self.decoder().trained_phrases()
    }

    pub(crate) fn from_contents(contents: Contents) -> Option<Self> {
        let bytes = contents.to_bytes();
        Some(Self::new(&contents.into_codebook()?, bytes))
    }

    /// What it goes by if it is taught.
    pub(crate) fn name(&self) -> Name {
        Name::of(self.line().as_bytes())
    }

    pub(crate) fn line(&self) -> &str {
        &self.0.line
    }

    pub(crate) fn encoder(&self) -> &Encoder {
        &self.0.encoder
    }

    pub(crate) fn decoder(&self) -> &Decoder {
        &self.0.decoder
    }

    fn new(codebook: &Codebook, mut bytes: Vec<u8>) -> Self {
        let id = id_of(&bytes);
        bytes.extend(id.to_be_bytes());
        let mut line = String::from(LINE_PREFIX);
        URL_SAFE_NO_PAD.encode_append(bytes, &mut line);
        let (encoder, decoder) = (Encoder::new(codebook), Decoder::new(codebook));
        Self(Arc::new(Tables { id, line, encoder, decoder }))
    }
}

impl FromStr for Dictionary {
    type Err = DictionaryError;

    /// Ignores a byte-order mark and white space, which editors and folded YAML add.
    fn from_str(line: &str) -> Result<Self, DictionaryError> {
        let visible = line.chars().filter(|&c| !c.is_ascii_whitespace() && c != '\u{feff}');
        let line: String = visible.take(Self::MAX_LINE_LEN + 1).collect();
        if line.len() > Self::MAX_LINE_LEN {
            return Err(DictionaryError::TooLarge);
        }
        let Some(encoded) = line.strip_prefix(LINE_PREFIX) else {
            return Err(match line.as_bytes() {
                [b'd', b'i', b'c', b't', b'2'..=b'9', ..] => DictionaryError::UnknownVersion,
                _ => DictionaryError::NotDictionary,
            });
        };
        let open =
            |body: Vec<u8>| Some(Self::new(&Contents::from_bytes(&body)?.into_codebook()?, body));
        body_of(encoded.as_bytes()).and_then(open).ok_or(DictionaryError::Damaged)
    }
}

impl fmt::Display for Dictionary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.line())
    }
}

impl fmt::Debug for Dictionary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dictionary({:08x})", self.id())
    }
}

impl PartialEq for Dictionary {
    fn eq(&self, other: &Self) -> bool {
        self.line() == other.line()
    }
}

impl Eq for Dictionary {}

/// A dictionary that a caller learned from its own traffic. Any caller can teach one, so it goes by
/// a cryptographic hash and not by its id.
pub(crate) struct Learned {
    pub(crate) name: Name,
    pub(crate) encoder: Encoder,
}

impl Learned {
    /// Only what packing needs of a line, if it is the one with this name.
    pub(crate) fn open(name: Name, line: &[u8]) -> Option<Self> {
        let mut codebook = codebook_of(name, line)?;
        // It has its own phrases for the claims that its tokens have, and is made anew if they change.
        let built_in = codebook.phrases.iter_mut().take(codebook.built_in_count);
        built_in
            .filter(|it| it.enters.is_some() && it.text.len() > 7)
            .for_each(|it| it.text.clear());
        Some(Self { name, encoder: Encoder::new(&codebook) })
    }

    /// The same for unpacking.
    pub(crate) fn decoder(name: Name, line: &[u8]) -> Option<Decoder> {
        Some(Decoder::new(&codebook_of(name, line)?))
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.encoder.heap_bytes()
    }
}

fn codebook_of(name: Name, line: &[u8]) -> Option<Codebook> {
    let encoded = line.strip_prefix(LINE_PREFIX.as_bytes()).filter(|_| Name::of(line) == name)?;
    Contents::from_bytes(&body_of(encoded)?)?.into_codebook()
}

/// Why a line is not a usable dictionary.
#[derive(Clone, Copy, Debug, Eq, Error, PartialEq)]
#[non_exhaustive]
pub enum DictionaryError {
    /// It does not start like one.
    #[error(
        "not a dictionary: expected the line starting with `dict1.` that `jwt-split train` prints"
    )]
    NotDictionary,
    /// A later release wrote it.
    #[error("the dictionary is of a later format: upgrade jwt-split")]
    UnknownVersion,
    /// It was cut off or altered.
    #[error("the dictionary is cut off or altered: copy the whole line again")]
    Damaged,
    /// It is longer than [`Dictionary::MAX_LINE_LEN`].
    #[error("the dictionary is over the limit of 256 KiB")]
    TooLarge,
}

/// `None` unless its id is the one that follows it.
fn body_of(encoded: &[u8]) -> Option<Vec<u8>> {
    let bytes = URL_SAFE_NO_PAD.decode_to_vec(encoded).ok()?;
    let (body, &id) = bytes.split_last_chunk()?;
    (id_of(body) == u32::from_be_bytes(id)).then(|| body.to_vec())
}

fn id_of(body: &[u8]) -> u32 {
    xxh64(body, 0) as u32
}

const LINE_PREFIX: &str = "dict1.";
