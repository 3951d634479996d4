//! What surrounds the steps: the dictionary's label, the padding flags, the signature, the checksum.

use alloc::vec::Vec;

use xxhash_rust::xxh64::xxh64;

use crate::codec::bits::{BitReader, BitWriter};
use crate::codec::{decode::Decoder, encode::Encoder, encode::Fit, work};
use crate::dictionary::{Dictionary, Learned};
use crate::error::{CompressError, RestoreError};
use crate::jws::{self, Segment, Segments};
use crate::wire::name::Name;

/// A token with its base64url undone.
pub(crate) struct Decoded {
    /// The header, [`SEPARATOR`], the payload, and from `text_len` on the signature.
    bytes: Vec<u8>,
    text_len: usize,
    /// A bit for each segment that ends in `=`, the header's highest.
    padded: u32,
}

impl Decoded {
    pub(crate) fn parse(token: &[u8]) -> Result<Self, CompressError> {
        work::count(token.len());
        Self::decode(Segments::by_outer_dots(token)?)
            .map_err(|error| Segments::parse(token).err().unwrap_or(error))
    }

    fn decode(
        Segments { header, payload, signature }: Segments<'_>,
    ) -> Result<Self, CompressError> {
        let len = header.len() + payload.len() + signature.len();
        let (mut bytes, mut padded) = (Vec::with_capacity(len / 4 * 3 + 8), 0);
        let mut append = |gap: &[u8], segment: &[u8]| {
            padded = padded << 1 | u32::from(segment.ends_with(b"="));
            bytes.extend_from_slice(gap);
            jws::decode(segment, &mut bytes).map(|()| bytes.len())
        };
        let (header_len, text_len) = (append(&[], header)?, append(&[SEPARATOR], payload)?);
        append(&[], signature)?;
        if !bytes.starts_with(b"{") || memchr::memchr(SEPARATOR, &bytes) != Some(header_len) {
            return Err(CompressError::NotJwt);
        }
        Ok(Self { bytes, text_len, padded })
    }

    pub(crate) fn text(&self) -> &[u8] {
        self.bytes.get(..self.text_len).unwrap_or_default()
    }

    pub(super) fn signature(&self) -> &[u8] {
        self.bytes.get(self.text_len..).unwrap_or_default()
    }

    pub(super) fn to_frame(&self, dictionary: &Dictionary) -> (Vec<u8>, Fit) {
        self.write(Label::Id(dictionary.id()), dictionary.encoder())
    }

    pub(crate) fn to_learned_frame(&self, learned: &Learned) -> Vec<u8> {
        let _limit = self.work_limit(1);
        self.write(Label::Name(learned.name), &learned.encoder).0
    }

    pub(super) fn work_limit(&self, dictionaries: usize) -> impl Sized + use<> {
        work::limit(self.bytes.len() * 4 / 3 + 2, dictionaries)
    }

    fn write(&self, label: Label, encoder: &Encoder) -> (Vec<u8>, Fit) {
        let mut bits = BitWriter::with_capacity(self.bytes.len() - self.text_len / 2 + 32);
        label.write(&mut bits);
        match self.padded {
            0 => bits.put(0, 1),
            padded => bits.put(0b1000 | padded, 4),
        }
        encoder.prefetch();
        let fit = encoder.write_text(self.text(), &mut bits);
        let mut frame = bits.into_bytes();
        frame.extend_from_slice(self.signature());
        frame.extend(checksum(&frame));
        (frame, fit)
    }
}

/// The length of the frame of a token that has this text and no signature.
pub(crate) fn unsigned_len(text: &[u8], learned: &Learned) -> usize {
    Decoded { bytes: text.into(), text_len: text.len(), padded: 0 }.to_learned_frame(learned).len()
}

/// How a frame refers to its dictionary.
#[derive(Clone, Copy)]
pub(crate) enum Label {
    Id(u32),
    /// For a learned one.
    Name(Name),
}

impl Label {
    fn write(self, bits: &mut BitWriter) {
        match self {
            Self::Id(id) => bits.put(id, 32),
            Self::Name(name) => {
                let [first, second, third] = name.words();
                for (value, width) in [(first, 32), (NAME_GOES_ON, 4), (second, 32), (third, 32)] {
                    bits.put(value, width);
                }
            }
        }
    }

    fn read(bits: &mut BitReader<'_>) -> Self {
        let first = bits.take(32);
        if bits.peek() >> 60 != u64::from(NAME_GOES_ON) {
            return Self::Id(first);
        }
        bits.skip(4);
        Self::Name(Name::from_words([first, bits.take(32), bits.take(32)]))
    }
}

/// The token in a frame. `find` gives the dictionary with a label.
pub(super) fn read<'a>(
    frame: &[u8],
    max_len: usize,
    find: impl FnOnce(Label) -> Option<&'a Decoder>,
) -> Result<Vec<u8>, RestoreError> {
    let (checked, &expected) = frame.split_last_chunk().ok_or(RestoreError::Checksum)?;
    let mut bits = BitReader::new(checked);
    let label = Label::read(&mut bits);
    if bits.overran() || checksum(checked) != expected {
        return Err(RestoreError::Checksum);
    }
    let decoder = find(label).ok_or(match label {
        Label::Id(id) => RestoreError::UnknownDictionary(id),
        Label::Name(_) => RestoreError::Untaught,
    })?;

    let padded = if bits.take(1) == 1 { bits.take(3) } else { 0 };
    let mut text = Vec::with_capacity(TYPICAL_TEXT_LEN.max(bits.remaining() / 4).min(max_len));
    decoder.prefetch();
    decoder.read_text(&mut bits, max_len, &mut text)?;
    let signature = bits.into_rest().ok_or(RestoreError::Malformed)?;
    let (header, payload) = halves(&text).ok_or(RestoreError::Malformed)?;
    let segment = |(bytes, flag)| Segment::Decoded { bytes, is_padded: padded & flag != 0 };
    jws::assemble(&[(header, 4), (payload, 2), (signature, 1)].map(segment), max_len)
}

/// The header and the payload of a text.
pub(crate) fn halves(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let header_len = memchr::memchr(SEPARATOR, text)?;
    Some((text.get(..header_len)?, text.get(header_len + 1..)?))
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    (xxh64(bytes, 0) as u16).to_be_bytes()
}

/// Where the padding flags would be, these would say that one of no segments is padded.
const NAME_GOES_ON: u32 = 0b1000;
/// No JSON text holds this byte.
const SEPARATOR: u8 = 0;
const TYPICAL_TEXT_LEN: usize = 1536;
