use std::io::Read;

use jwt_split_core::Dictionary;

use crate::notice::Notices;
use crate::rejoin::Rejoiner;
use crate::wanted::Wanted;
use crate::{Error, Problem, Request, Summary, capture, text};

/// Reads any supported input. The default looks for tokens in all headers.
#[derive(Default)]
pub struct Reader {
    wanted: Wanted,
    dictionaries: Vec<Dictionary>,
}

impl Reader {
    /// Looks for tokens in `headers`, or in all if there are none, and rejoins packed ones with
    /// `dictionaries`.
    pub fn new(headers: &[String], dictionaries: &[Dictionary]) -> Self {
        Self { wanted: Wanted::new(headers), dictionaries: dictionaries.to_vec() }
    }

    /// Calls `each` with every request of `input`, in order.
    pub fn read(
        &self,
        mut input: impl Read,
        mut each: impl FnMut(Request),
    ) -> Result<Summary, Error> {
        let mut start = Vec::new();
        input.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        if let Some(&(_, format, remedy)) = PACKAGED.iter().find(|p| start.starts_with(p.0)) {
            return Err(Error::Packaged { format, remedy });
        }

        let mut input = start.as_slice().chain(input);
        let (mut notices, mut not_rejoined) = (Notices::default(), Notices::default());
        let mut number = 0;
        let mut deliver = |(request, problem): (Request, Option<Problem>)| {
            number += 1;
            if let Some(problem) = problem {
                not_rejoined.add(problem, number);
            }
            each(request);
        };
        let mut rejoiner = Rejoiner::new(&self.wanted, &self.dictionaries);
        let mut summary = Summary::default();
        if capture::is_capture(&start) {
            capture::read(&mut input, &mut notices, &mut summary, &mut |head| {
                deliver(rejoiner.request(head))
            })?;
        } else {
            let encoding = text::encoding(&start)?;
            text::read(&mut input, encoding, &self.wanted, &mut notices, &mut |mut request| {
                let problem = rejoiner.rejoin(&mut request);
                deliver((request, problem));
            })?;
        }
        Ok(Summary { notices: [notices.0, not_rejoined.0].concat(), ..summary })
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
