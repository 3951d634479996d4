//! Traces and token lists. Each line is judged on its own, so the two may be mixed.

mod lines;
mod list;
mod trace;

use std::io::Read;

use encoding_rs::Encoding;

use self::lines::Lines;
pub(crate) use self::lines::encoding;
pub use self::lines::read_text;
use crate::sink::Sink;
use crate::unpack::is_cut_off;
use crate::wanted::Wanted;
use crate::{Error, Problem, scan};

pub(crate) fn read(
    input: &mut dyn Read,
    encoding: Option<&'static Encoding>,
    wanted: &Wanted,
    sink: &mut Sink<'_>,
) -> Result<(), Error> {
    let mut lines = Lines::new(input, encoding);
    let mut is_first = true;
    loop {
        sink.place.number += 1;
        let line = match lines.next(sink.place.number) {
            Ok(Some(line)) => line,
            Ok(None) => return Ok(()),
            Err(Error::Io(error)) if is_cut_off(&error) => {
                sink.report(Problem::TextCutOff);
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let line = line.trim_matches(scan::is_blank);
        if line.starts_with('#') || line.starts_with("//") || !line.contains(char::is_alphanumeric)
        {
            continue;
        }

        let may_be_title = std::mem::take(&mut is_first);
        match trace::parse(line, wanted) {
            trace::Line::Request { request, bad_number } => {
                if bad_number {
                    sink.report(Problem::BadNumber);
                }
                sink.request(*request);
            }
            trace::Line::Broken => sink.report(Problem::BadJson),
            kind @ (trace::Line::Loose | trace::Line::Other) => {
                let line = &*scan::with_spaces(line);
                let mut requests = list::requests(line, wanted).peekable();
                if requests.peek().is_none() && (!may_be_title || scan::has_long_word(line)) {
                    sink.report(Problem::NoToken);
                } else if matches!(kind, trace::Line::Loose) {
                    sink.report(Problem::LooseJson);
                }
                requests.for_each(|request| sink.request(request));
            }
        }
    }
}
