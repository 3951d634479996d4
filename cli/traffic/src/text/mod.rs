//! Traces, logs, HTTP archives and token lists. Each record is judged on its own, so they may be
//! mixed.

mod collected;
mod debug_log;
mod document;
mod har;
mod hops;
mod lines;
mod list;
mod tap;
mod trace;

use std::io::Read;

use encoding_rs::Encoding;
use serde_json::Value;
use serde_json::value::RawValue;

use self::debug_log::DebugLog;
use self::document::Document;
pub(crate) use self::hops::Hops;
pub(crate) use self::lines::encoding;
pub use self::lines::read_text;
use self::lines::{Lines, MAX_LINE_BYTES};
use self::trace::Record;
use crate::sink::Sink;
use crate::unpack::is_cut_off;
use crate::{Error, Problem, scan};

pub(crate) fn read(
    input: &mut dyn Read,
    encoding: Option<&'static Encoding>,
    hops: &mut Hops,
    sink: &mut Sink<'_>,
) -> Result<(), Error> {
    let mut lines = Lines::new(input, encoding);
    let mut text = Text { hops, sink, debug_log: DebugLog::default(), may_be_title: true };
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
    hops: &'a mut Hops,
    sink: &'a mut Sink<'s>,
    debug_log: DebugLog,
    may_be_title: bool,
}

impl Text<'_, '_> {
    fn document(&mut self, document: &Document) -> Result<(), Error> {
        self.sink.place.number = document.first_line;
        let json = document::bare(&document.text);
        if self.recording(json) {
            return Ok(());
        }
        let Ok(json) = serde_json::from_str(json) else {
            self.sink.report(Problem::LooseJson);
            return self.line_by_line(document);
        };
        // With no path, destination or time, it may as well hold the tokens of many.
        let mut records = self.records(&json);
        records.retain(|record| record.request.as_ref().is_none_or(trace::is_one_request));
        if self.take(records) { Ok(()) } else { self.line_by_line(document) }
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
        if let Some(request) = self.debug_log.end(line, self.sink.wanted) {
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
        let (json, may_be_title) = (document::bare(line), std::mem::take(&mut self.may_be_title));
        if self.recording(json) {
            return Ok(());
        }
        let parsed = json.starts_with('{').then(|| serde_json::from_str(json).ok());
        let is_bad_json = matches!(parsed, Some(None));
        let records = self.records(&parsed.flatten().unwrap_or_else(|| line.into()));
        if self.take(records) {
            return Ok(());
        }
        if line.len() > MAX_LINE_BYTES {
            return Err(Error::LongLine(self.sink.place.number));
        }
        // A token in it may be cut off, so none is taken.
        if is_bad_json && !json.ends_with('}') {
            self.sink.report(Problem::BadJson);
            return Ok(());
        }
        let line = &*scan::with_spaces(line);
        let mut requests = list::requests(line, self.sink.wanted).peekable();
        if requests.peek().is_some() {
            if is_bad_json || line.contains("bytes_sent") {
                self.sink.report(Problem::LooseJson);
            }
        } else if !self.debug_log.is_seen && (!may_be_title || scan::has_long_word(line)) {
            self.sink.report(Problem::NoToken);
        }
        requests.for_each(|request| self.sink.request(request));
        Ok(())
    }

    /// Reads `json` if it is an HTTP archive or tap output.
    fn recording(&mut self, json: &str) -> bool {
        if !json.starts_with('{') {
            return false;
        }
        if let Some(requests) = tap::parse(json, self.sink.wanted) {
            requests.for_each(|request| self.sink.request(request));
            return true;
        }
        if let Some(requests) = har::parse(json, self.sink.wanted) {
            requests.for_each(|request| self.sink.request(request));
            return true;
        }
        if ["\"startedDateTime\"", "\"http_buffered_trace\""].iter().any(|key| json.contains(key)) {
            self.sink.report(Problem::BadRecording);
        }
        false
    }

    /// Those of an access log inside `json`, or else `json` as the record of a trace.
    fn records(&self, json: &Value) -> Vec<Record> {
        let mut objects = collected::in_json(json, 0);
        objects.extend(json.as_object().filter(|_| objects.is_empty()).cloned());
        objects.iter().filter_map(|object| trace::parse(object, self.sink.wanted)).collect()
    }

    /// Tells whether there were any.
    fn take(&mut self, records: Vec<Record>) -> bool {
        let has_any = !records.is_empty();
        for Record { request, has_bad_number, hop } in records {
            let Some(request) = request else { continue };
            if has_bad_number {
                self.sink.report(Problem::BadNumber);
            }
            if hop.is_none_or(|hop| self.hops.is_new(hop)) {
                self.sink.request(request);
            }
        }
        has_any
    }
}

fn is_json(start: &[u8]) -> bool {
    start.iter().find(|byte| byte.is_ascii_graphic()).is_some_and(|byte| b"[{".contains(byte))
}
