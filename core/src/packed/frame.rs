//! What surrounds the steps: the dictionary's id, the padding flags, the signature, the checksum.

use alloc::{vec, vec::Vec};

use xxhash_rust::xxh64::xxh64;

use crate::{
    Dictionary, JoinError, SplitError,
    codec::{
        bits::{BitReader, BitWriter},
        decode::read_text,
        encode::{Fit, write_text},
        work,
    },
    jws::{self, Segments},
};

/// A token with its base64url undone.
pub(crate) struct Decoded {
    /// The header, [`SEPARATOR`], the payload, and from `text_len` on the signature.
    bytes: Vec<u8>,
    text_len: usize,
    /// A bit for each segment that ends in `=`, the header's highest.
    padded: u32,
}

impl Decoded {
    pub(crate) fn parse(token: &[u8]) -> Result<Self, SplitError> {
        let Segments { header, payload, signature } = Segments::parse(token)?;
        work::count(token.len());
        let mut bytes = vec![0; token.len() / 4 * 3 + 8];
        let (mut len, mut padded) = (0, 0);
        let mut append = |segment: &[u8], gap: usize| {
            padded = padded << 1 | u32::from(segment.ends_with(b"="));
            len += gap;
            len += jws::decode(segment, bytes.get_mut(len..).unwrap_or_default())?;
            Ok::<_, SplitError>(len)
        };
        // The zero left in the gap is the separator.
        let (header_len, text_len, len) =
            (append(header, 0)?, append(payload, 1)?, append(signature, 0)?);
        if !bytes.starts_with(b"{") || memchr::memchr(SEPARATOR, &bytes) != Some(header_len) {
            return Err(SplitError::NotJwt);
        }
        bytes.truncate(len);
        Ok(Self { bytes, text_len, padded })
    }

    pub(crate) fn text(&self) -> &[u8] {
        self.bytes.get(..self.text_len).unwrap_or_default()
    }

    pub(super) fn signature(&self) -> &[u8] {
        self.bytes.get(self.text_len..).unwrap_or_default()
    }

    pub(super) fn to_frame(&self, dictionary: &Dictionary) -> (Vec<u8>, Fit) {
        let mut bits = BitWriter::with_capacity(self.bytes.len() + 16);
        bits.put(dictionary.id(), 32);
        match self.padded {
            0 => bits.put(0, 1),
            padded => bits.put(0b1000 | padded, 4),
        }
        let fit = write_text(self.text(), dictionary.codebook(), &mut bits);
        let mut frame = bits.into_bytes();
        frame.extend_from_slice(self.signature());
        frame.extend(checksum(&frame));
        (frame, fit)
    }
}

/// A frame whose checksum holds.
pub(super) struct Frame<'a> {
    pub(super) dictionary_id: u32,
    body: &'a [u8],
}

impl<'a> Frame<'a> {
    pub(super) fn parse(frame: &'a [u8]) -> Result<Self, JoinError> {
        let (checked, &expected) = frame.split_last_chunk().ok_or(JoinError::Checksum)?;
        match checked.split_first_chunk() {
            Some((&id, body)) if checksum(checked) == expected => {
                Ok(Self { dictionary_id: u32::from_be_bytes(id), body })
            }
            _ => Err(JoinError::Checksum),
        }
    }

    pub(super) fn append_token(
        &self,
        dictionary: &Dictionary,
        max_len: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), JoinError> {
        let mut bits = BitReader::new(self.body);
        let padded = if bits.take(1) == 1 { bits.take(3) } else { 0 };
        let mut text = Vec::with_capacity(TYPICAL_TEXT_LEN.max(self.body.len() * 2).min(max_len));
        read_text(&mut bits, dictionary.codebook(), max_len, &mut text)?;
        let signature = bits.into_rest().ok_or(JoinError::Malformed)?;
        let (header, payload) = halves(&text).ok_or(JoinError::Malformed)?;

        let segments =
            [(header, padded & 4 != 0), (payload, padded & 2 != 0), (signature, padded & 1 != 0)];
        let len =
            segments.iter().map(|&(bytes, padded)| jws::encoded_len(bytes, padded)).sum::<usize>()
                + 2;
        if len > max_len {
            return Err(JoinError::TooLarge);
        }
        let mut start = out.len();
        // The dots that no segment overwrites are the separators.
        out.resize(start + len, b'.');
        for (bytes, padded) in segments {
            start += jws::encode(bytes, padded, out.get_mut(start..).unwrap_or_default()) + 1;
        }
        Ok(())
    }
}

/// The header and the payload of a text.
pub(crate) fn halves(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let header_len = memchr::memchr(SEPARATOR, text)?;
    Some((text.get(..header_len)?, text.get(header_len + 1..)?))
}

fn checksum(bytes: &[u8]) -> [u8; 2] {
    (xxh64(bytes, 0) as u16).to_be_bytes()
}

/// No JSON text holds this byte.
const SEPARATOR: u8 = 0;
const TYPICAL_TEXT_LEN: usize = 1024;
