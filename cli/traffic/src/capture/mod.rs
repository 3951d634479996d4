//! Captures, layer by layer: file, packet, connection, byte stream, HTTP.

mod connection;
mod connections;
mod conversation;
mod exchanges;
mod file;
mod http1;
mod http1_head;
mod http2;
mod ledger;
mod packet;
mod parser;
mod search;
mod stream;

use std::io::{self, Read};

pub(crate) use self::connections::Connections;
pub(crate) use self::file::{first_time, follows_text, is_capture};
use crate::Problem;
use crate::sink::Sink;

/// Reads one file. Its connections stay open, since the next file may go on with them.
pub(crate) fn read(
    input: &mut dyn Read,
    connections: &mut Connections,
    sink: &mut Sink<'_>,
) -> io::Result<()> {
    let early_end = file::read(input, |frame| {
        sink.place.number += 1;
        match packet::segment(&frame) {
            Ok(None) => {}
            Ok(Some(segment)) => {
                sink.report_at(Problem::Snapped, sink.place, frame.snapped.into());
                connections.receive(segment, sink);
            }
            Err(problem) => sink.report(problem),
        }
    })?;
    if let Some(problem) = early_end {
        sink.place.number += 1;
        sink.report(problem);
    }
    Ok(())
}
