use std::io::Read;

use crate::notice::Notices;
use crate::{Error, Notice, Request, text};

/// Reads any supported input. The default looks for tokens in `authorization`.
pub struct Reader {
    header: String,
}

impl Reader {
    /// Calls `each` with every request of `input`, in order, and returns what had to be left out.
    pub fn read(
        &self,
        mut input: impl Read,
        mut each: impl FnMut(Request),
    ) -> Result<Vec<Notice>, Error> {
        let mut start = Vec::new();
        input.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        if let Some(&(_, format, remedy)) = PACKAGED.iter().find(|p| start.starts_with(p.0)) {
            return Err(Error::Packaged { format, remedy });
        }

        let mut input = start.as_slice().chain(input);
        let mut notices = Notices::default();
        let encoding = text::encoding(&start)?;
        text::read(&mut input, encoding, &self.header, &mut notices, &mut each)?;
        Ok(notices.0)
    }
}

impl Default for Reader {
    fn default() -> Self {
        Self { header: "authorization".to_owned() }
    }
}

const SNIFFED_BYTES: u64 = 512;

const PACKAGED: [(&[u8], &str, &str); 5] = [
    (b"\x1f\x8b", "gzip", "pipe it in through `gzip -dc`"),
    (b"\x28\xb5\x2f\xfd", "zstd", "pipe it in through `zstd -dc`"),
    (b"\xfd7zXZ", "xz", "pipe it in through `xz -dc`"),
    (b"BZh9", "bzip2", "pipe it in through `bzip2 -dc`"),
    (b"PK\x03\x04", "zip", "unpack it, or if it is a spreadsheet save it as CSV"),
];
