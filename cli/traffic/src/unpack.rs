//! Opens gzip, and names the other wrappings that an input may come in.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::GzDecoder;

use crate::Error;
use crate::expansion::Expansion;

pub(crate) struct Unpacked<'a> {
    /// Enough to tell the format by.
    pub(crate) start: Vec<u8>,
    /// The content from its first byte. If it was gzipped and is cut off, it ends in an error.
    pub(crate) whole: Box<dyn Read + 'a>,
}

pub(crate) fn unpack<'a>(
    input: impl Read + 'a,
    expansion: &'a Expansion,
) -> Result<Unpacked<'a>, Error> {
    let mut unpacked = peek(expansion.meter(input, true))?;
    if unpacked.start.starts_with(GZIP) {
        let members = Members(Some(GzDecoder::new(BufReader::new(unpacked.whole))));
        unpacked = peek(expansion.meter(members, false))?;
    }
    let has =
        |offset: usize, magic| unpacked.start.get(offset..).is_some_and(|s| s.starts_with(magic));
    match PACKAGED.iter().find(|&&(offset, magic, ..)| has(offset, magic)) {
        Some(&(.., format, remedy)) => Err(Error::Packaged { format, remedy }),
        None => Ok(unpacked),
    }
}

/// Whether `error` says that gzipped input ends early, as when its writer was killed.
pub(crate) fn is_cut_off(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::UnexpectedEof
}

fn peek<'a>(mut input: impl Read + 'a) -> io::Result<Unpacked<'a>> {
    let mut start = Vec::new();
    input.by_ref().take(512).read_to_end(&mut start)?;
    Ok(Unpacked { whole: Box::new(Cursor::new(start.clone()).chain(input)), start })
}

/// Every member of a gzip file. Like `gzip`, it takes the zeros that pad a file to a block's size.
struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let has_more = skip_zeros(member.get_mut())?;
            self.0 = self.0.take().filter(|_| has_more).map(|it| GzDecoder::new(it.into_inner()));
        }
        Ok(0)
    }
}

/// Tells whether anything follows them.
fn skip_zeros(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let buffer = input.fill_buf()?;
        match buffer.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!buffer.is_empty()),
            zeros => input.consume(zeros),
        }
    }
}

const GZIP: &[u8] = b"\x1f\x8b";

const PACKAGED: [(usize, &[u8], &str, &str); 6] = [
    (0, GZIP, "twice gzipped", "pipe it in through `gzip -dc`"),
    (0, b"\x28\xb5\x2f\xfd", "zstd", "pipe it in through `zstd -dc`"),
    (0, b"\xfd7zXZ", "xz", "pipe it in through `xz -dc`"),
    (0, b"BZh9", "bzip2", "pipe it in through `bzip2 -dc`"),
    (0, b"PK\x03\x04", "zip", "unpack it, or if it is a spreadsheet save it as CSV"),
    (256, b"\0ustar", "tar", "unpack it, and give the files in it"),
];
