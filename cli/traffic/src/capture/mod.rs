//! Captures, layer by layer: file, packet, connection, byte stream, HTTP.

mod connection;
mod connections;
mod conversation;
mod file;
mod http1;
mod http2;
mod ledger;
mod packet;
mod parser;
mod search;
mod stream;

use std::io::{self, Read};
use std::net::SocketAddr;
use std::time::Duration;

pub(crate) use self::connections::Connections;
pub(crate) use self::file::{first_time, is_capture};
use crate::hpack::Decoded;
use crate::sink::Sink;
use crate::{Problem, Protocol};

/// What opens a request, in HTTP/2's terms.
pub(crate) struct Head {
    pub(crate) protocol: Protocol,
    /// Its stream, or its place among its connection's HTTP/1 requests.
    pub(crate) number: u32,
    pub(crate) bytes: usize,
    pub(crate) fields: Vec<Decoded>,
}

impl Head {
    pub(crate) fn values(&self, name: &[u8]) -> impl Iterator<Item = &[u8]> {
        let named = self.fields.iter().filter(move |field| field.header.0 == name);
        named.map(|field| &*field.header.1)
    }

    /// Whether it draws on HPACK entries that the capture lacks.
    pub(crate) fn is_partial(&self) -> bool {
        self.values(Decoded::UNKNOWN).next().is_some()
    }
}

/// When and where a request travelled.
pub(crate) struct Journey {
    pub(crate) time: Duration,
    pub(crate) client: SocketAddr,
    pub(crate) server: SocketAddr,
    pub(crate) connection: u64,
    pub(crate) destination: String,
}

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
                if frame.snapped {
                    sink.report(Problem::Snapped);
                }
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
