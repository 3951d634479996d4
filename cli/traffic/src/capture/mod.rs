//! Captures, layer by layer: file, packet, connection, byte stream, HTTP/2 frames.

mod connections;
mod file;
mod flow;
mod http2;
mod packet;
mod protocol;
mod stream;

use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

use self::connections::Connections;
pub(crate) use self::file::is_capture;
use crate::hpack::Decoded;
use crate::notice::Notices;
use crate::{Error, Problem};

/// The header block that opens a request.
pub(crate) struct Head {
    pub(crate) time: Duration,
    pub(crate) client: IpAddr,
    /// Tells its connection from every other, even one with the same ports.
    pub(crate) connection: u64,
    pub(crate) fields: Vec<Decoded>,
}

/// Where the layers report to, and the packet that they are at.
struct Sink<'a> {
    packet: u64,
    time: Duration,
    notices: &'a mut Notices,
    each: &'a mut dyn FnMut(Head),
}

pub(crate) fn read(
    input: &mut dyn Read,
    notices: &mut Notices,
    each: &mut dyn FnMut(Head),
) -> Result<(), Error> {
    let mut sink = Sink { packet: 0, time: Duration::ZERO, notices, each };
    let mut connections = Connections::default();
    let early_end = file::read(input, |frame| {
        sink.packet += 1;
        sink.time = frame.time;
        match packet::segment(frame.link_type, frame.data) {
            Ok(None) => {}
            Ok(Some(segment)) => {
                if frame.snapped {
                    sink.notices.add(Problem::Snapped, sink.packet);
                }
                connections.receive(&segment, &mut sink);
            }
            Err(problem) => sink.notices.add(problem, sink.packet),
        }
    })?;
    connections.finish(&mut sink);
    if let Some(problem) = early_end {
        sink.notices.add(problem, sink.packet + 1);
    }
    Ok(())
}
