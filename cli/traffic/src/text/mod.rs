//! Traces and token lists. Each line is judged on its own, so the two may be mixed.

mod lines;
mod list;
mod trace;

use std::io::Read;

use encoding_rs::Encoding;

use self::lines::Lines;
pub(crate) use self::lines::encoding;
pub use self::lines::read_text;
use crate::notice::Notices;
use crate::wanted::Wanted;
use crate::{Error, Problem, Request, scan};

pub(crate) fn read(
    input: &mut dyn Read,
    encoding: Option<&'static Encoding>,
    wanted: &Wanted,
    notices: &mut Notices,
    each: &mut dyn FnMut(Request),
) -> Result<(), Error> {
    let mut lines = Lines::new(input, encoding);
    let mut is_first = true;
    while let Some((number, line)) = lines.next()? {
        let line = line.trim_matches(scan::is_blank);
        if line.starts_with('#') || line.starts_with("//") || !line.contains(char::is_alphanumeric)
        {
            continue;
        }

        let may_be_title = std::mem::take(&mut is_first);
        match trace::parse(line, wanted) {
            trace::Line::Request { request, bad_number } => {
                if bad_number {
                    notices.add(Problem::BadNumber, number);
                }
                each(*request);
            }
            trace::Line::Broken => notices.add(Problem::BadJson, number),
            trace::Line::Other => {
                let mut requests = list::requests(line, wanted).peekable();
                if requests.peek().is_none() && (!may_be_title || scan::has_long_word(line)) {
                    notices.add(Problem::NoToken, number);
                }
                requests.for_each(&mut *each);
            }
        }
    }
    Ok(())
}
