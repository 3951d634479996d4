//! Traces, logs, HTTP archives and token lists. Each record is judged on its own, so they may be
//! mixed.

mod debug_log;
mod document;
mod har;
mod lines;
mod list;
mod listed;
mod tap;
mod trace;

use std::io::Read;

use encoding_rs::Encoding;
use serde_json::value::RawValue;

use self::debug_log::DebugLog;
use self::document::Document;
use self::lines::Lines;
pub(crate) use self::lines::encoding;
pub use self::lines::read_text;
use self::trace::Line;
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
    let mut text = Text { wanted, sink, debug_log: DebugLog::default(), may_be_title: true };
    let mut document = None::<Document>;
    let mut number = 0;
    loop {
        number += lines.skip_empty() + 1;
        text.sink.place.number = number;
        let is_in_json = |start: &[u8]| document.is_some() || is_json(start);
        let line = match lines.next(number, is_in_json) {
            Ok(Some(line)) => line,
            Ok(None) => break,
            Err(Error::Io(error)) if is_cut_off(&error) => {
                text.sink.report(Problem::TextCutOff);
                break;
            }
            Err(error) => return Err(error),
        };
        let line = line.trim_matches(scan::is_blank);
        match document.take().or_else(|| Document::opened_by(line, number)) {
            None => text.line(line)?,
            Some(mut open) => match open.push(line)? {
                true => text.document(&open)?,
                false => document = Some(open),
            },
        }
    }
    if let Some(unclosed) = document {
        text.sink.place.number = unclosed.first_line;
        text.sink.report(Problem::LooseJson);
        text.line_by_line(&unclosed)?;
    }
    text.line("")
}

struct Text<'a, 's> {
    wanted: &'a Wanted,
    sink: &'a mut Sink<'s>,
    debug_log: DebugLog,
    may_be_title: bool,
}

impl Text<'_, '_> {
    fn document(&mut self, document: &Document) -> Result<(), Error> {
        self.sink.place.number = document.first_line;
        if self.recording(&document.text) {
            return Ok(());
        }
        let is_short = document.text.len() <= MAX_LINE_BYTES;
        match is_short.then(|| trace::parse(&document.text, self.wanted)) {
            // With no path, destination or time, it may as well hold the tokens of many.
            Some(Line::Request { request, bad_number }) if trace::is_one_request(&request) => {
                self.record(Line::Request { request, bad_number }, "");
                Ok(())
            }
            Some(Line::NotHttp) => Ok(()),
            Some(Line::Loose | Line::Broken) => {
                self.sink.report(Problem::LooseJson);
                self.line_by_line(document)
            }
            _ => self.line_by_line(document),
        }
    }

    fn line_by_line(&mut self, document: &Document) -> Result<(), Error> {
        for (line, number) in document.text.lines().zip(document.first_line..) {
            self.sink.place.number = number;
            if scan::tokens(&scan::with_spaces(line)).next().is_some() {
                self.line(line)?;
            }
        }
        Ok(())
    }

    fn line(&mut self, line: &str) -> Result<(), Error> {
        if !self.debug_log.is_next_message(line) && self.debug_log.take(line) {
            return Ok(());
        }
        if let Some(request) = self.debug_log.end(line, self.wanted) {
            self.sink.request(request);
        }
        let is_comment = line.starts_with('#') || line.starts_with("//");
        if is_comment || !line.contains(char::is_alphanumeric) || self.debug_log.take(line) {
            return Ok(());
        }
        if line.starts_with("[{")
            && let Ok(elements) = serde_json::from_str::<Vec<&RawValue>>(line)
        {
            return elements.iter().try_for_each(|element| self.record_or_recording(element.get()));
        }
        self.record_or_recording(line)
    }

    fn record_or_recording(&mut self, line: &str) -> Result<(), Error> {
        if self.recording(line) {
            return Ok(());
        }
        if line.len() > MAX_LINE_BYTES {
            return Err(Error::LongLine(self.sink.place.number));
        }
        self.record(trace::parse(line, self.wanted), line);
        Ok(())
    }

    /// Reads `json` if it is an HTTP archive or tap output.
    fn recording(&mut self, json: &str) -> bool {
        let json = document::bare(json);
        if !json.starts_with('{') {
            return false;
        }
        if let Some(requests) = tap::parse(json, self.wanted) {
            requests.for_each(|request| self.sink.request(request));
            return true;
        }
        if let Some(requests) = har::parse(json, self.wanted) {
            requests.for_each(|request| self.sink.request(request));
            return true;
        }
        if ["\"startedDateTime\"", "\"http_buffered_trace\""].iter().any(|key| json.contains(key)) {
            self.sink.report(Problem::BadRecording);
        }
        false
    }

    fn record(&mut self, kind: Line, line: &str) {
        let may_be_title = std::mem::take(&mut self.may_be_title);
        match kind {
            Line::Request { request, bad_number } => {
                if bad_number {
                    self.sink.report(Problem::BadNumber);
                }
                self.sink.request(*request);
            }
            Line::NotHttp => {}
            Line::Broken => self.sink.report(Problem::BadJson),
            Line::Loose | Line::Other => {
                let line = &*scan::with_spaces(line);
                let mut requests = list::requests(line, self.wanted).peekable();
                if requests.peek().is_some() {
                    if matches!(kind, Line::Loose) {
                        self.sink.report(Problem::LooseJson);
                    }
                } else if !self.debug_log.is_seen && (!may_be_title || scan::has_long_word(line)) {
                    self.sink.report(Problem::NoToken);
                }
                requests.for_each(|request| self.sink.request(request));
            }
        }
    }
}

fn is_json(start: &[u8]) -> bool {
    start.iter().find(|byte| byte.is_ascii_graphic()).is_some_and(|byte| b"[{".contains(byte))
}

const MAX_LINE_BYTES: usize = 1 << 20;
