//! Captures, layer by layer: file, packet, connection, byte stream, HTTP/2 frames.

mod connections;
mod file;
mod flow;
mod http2;
mod packet;
mod protocol;
mod stream;

use std::collections::HashMap;
use std::io::Read;
use std::net::SocketAddr;
use std::time::Duration;

use self::connections::Connections;
pub(crate) use self::file::is_capture;
use crate::hpack::Decoded;
use crate::notice::Notices;
use crate::{Error, HopBytes, Problem, Summary, request};

/// The header block that opens a request.
pub(crate) struct Head {
    pub(crate) time: Duration,
    pub(crate) client: SocketAddr,
    pub(crate) server: SocketAddr,
    /// Tells its connection from every other, even one with the same ports.
    pub(crate) connection: u64,
    pub(crate) fields: Vec<Decoded>,
}

impl Head {
    pub(crate) fn destination(&self) -> String {
        let authority = self.fields.iter().find(|field| field.header.0 == b":authority");
        authority.map_or_else(|| self.server.to_string(), |f| request::destination(&f.header.1))
    }
}

/// Where the layers report to, and the packet that they are at.
struct Sink<'a> {
    packet: u64,
    time: Duration,
    notices: &'a mut Notices,
    each: &'a mut dyn FnMut(Head),
    /// By client.
    hops: HashMap<SocketAddr, (Option<String>, HopBytes)>,
}

pub(crate) fn read(
    input: &mut dyn Read,
    notices: &mut Notices,
    summary: &mut Summary,
    each: &mut dyn FnMut(Head),
) -> Result<(), Error> {
    let mut sink = Sink { packet: 0, time: Duration::ZERO, notices, each, hops: HashMap::new() };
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
                let bytes = segment.payload.len() as u64;
                if let Some((_, hop)) = sink.hops.get_mut(&segment.from) {
                    hop.sent += bytes;
                } else if let Some((_, hop)) = sink.hops.get_mut(&segment.to) {
                    hop.received += bytes;
                } else {
                    summary.unread_bytes += bytes;
                }
            }
            Err(problem) => sink.notices.add(problem, sink.packet),
        }
    })?;
    connections.finish(&mut sink);
    for (destination, bytes) in sink.hops.into_values() {
        match destination {
            Some(destination) => summary.count(&destination, bytes),
            None => summary.unread_bytes += bytes.sent + bytes.received,
        }
    }
    if let Some(problem) = early_end {
        sink.notices.add(problem, sink.packet + 1);
    }
    Ok(())
}
