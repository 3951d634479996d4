//! One direction of a TCP connection.

use std::net::SocketAddr;

use super::http2::Http2;
use super::packet::Segment;
use super::stream::Stream;
use super::{Head, Sink, protocol};
use crate::Problem;

pub(super) struct Flow {
    pub(super) first_packet: u64,
    pub(super) last_packet: u64,
    /// The sequence number of its first byte, if its start was seen.
    pub(super) first_sequence: Option<u32>,
    pub(super) state: State,
}

pub(super) enum State {
    /// Its start was not seen, but may yet come out of order. Holds sequence numbers and payloads.
    Unplaced(Vec<(u32, Vec<u8>)>),
    /// A client's, followed from its start.
    Client(Box<Client>),
    /// A server's, or ended, or given up.
    Ignored,
}

impl Flow {
    pub(super) fn new(state: State, packet: u64) -> Self {
        Self { first_packet: packet, last_packet: packet, first_sequence: None, state }
    }

    /// Follows this flow as a client's that begins at `first_sequence`.
    pub(super) fn start(&mut self, ends: (SocketAddr, SocketAddr), first_sequence: u32) {
        let mut stream = Stream::new(first_sequence);
        if let State::Unplaced(early) = &self.state {
            early.iter().for_each(|(sequence, payload)| stream.push(*sequence, payload, false));
        }
        self.first_sequence = Some(first_sequence);
        let client = Client { ends, connection: self.first_packet, stream, http2: Http2::new() };
        self.state = State::Client(Box::new(client));
    }

    pub(super) fn receive(&mut self, segment: &Segment<'_>, sink: &mut Sink<'_>) {
        self.last_packet = sink.packet;
        match &mut self.state {
            State::Ignored => {}
            State::Unplaced(early) => {
                // Keep-alive probes carry one byte, which tells nothing.
                if segment.payload.len() > 1 {
                    early.push((segment.sequence, segment.payload.to_vec()));
                }
                if early.len() > MAX_UNPLACED_SEGMENTS {
                    self.close(sink);
                }
            }
            State::Client(client) => {
                let sequence = segment.sequence.wrapping_add(segment.syn.into());
                client.stream.push(sequence, segment.payload, segment.fin);
                match client.advance(MAX_WAITING_BYTES, sink) {
                    Ok(()) if !client.stream.is_complete() => return,
                    Ok(()) => {}
                    Err(problem) => sink.notices.add(problem, sink.packet),
                }
                self.state = State::Ignored;
            }
        }
    }

    /// Reads what can still be read, and reports what cannot.
    pub(super) fn close(&mut self, sink: &mut Sink<'_>) {
        let problem = match std::mem::replace(&mut self.state, State::Ignored) {
            State::Unplaced(early) if !early.is_empty() => {
                let mut known = early.iter().filter_map(|(_, bytes)| protocol::recognise(bytes));
                Some(known.next().unwrap_or(Problem::OtherProtocol))
            }
            State::Client(mut client) => client.advance(0, sink).err(),
            State::Unplaced(_) | State::Ignored => None,
        };
        if let Some(problem) = problem {
            sink.notices.add(problem, self.first_packet);
        }
    }

    /// Roughly the memory that this flow takes, with its place in a map.
    pub(super) fn memory(&self) -> usize {
        let held = match &self.state {
            State::Unplaced(early) => early.iter().map(|(_, payload)| payload.len() + 64).sum(),
            State::Client(c) => size_of::<Client>() + c.stream.memory() + c.http2.memory(),
            State::Ignored => 0,
        };
        held + 512
    }
}

pub(super) struct Client {
    ends: (SocketAddr, SocketAddr),
    connection: u64,
    stream: Stream,
    http2: Http2,
}

impl Client {
    /// Reads what is in order. Stops waiting for a missing segment once `patience` bytes wait.
    fn advance(&mut self, patience: usize, sink: &mut Sink<'_>) -> Result<(), Problem> {
        let (time, (client, server), connection) = (sink.time, self.ends, self.connection);
        let mut each = |fields| {
            let head = Head { time, client, server, connection, fields };
            sink.hops.entry(client).or_default().0 = Some(head.destination());
            (sink.each)(head);
        };
        loop {
            while let Some(bytes) = self.stream.pop() {
                self.http2.feed(&bytes, &mut each)?;
            }
            match self.stream.gap() {
                Some(missing) if self.stream.memory() >= patience => {
                    self.http2.skip(missing)?;
                    self.stream.skip(missing);
                }
                _ => return Ok(()),
            }
        }
    }
}

const MAX_UNPLACED_SEGMENTS: usize = 32;
/// Above the 6 MiB that Linux lets a receive window grow to.
const MAX_WAITING_BYTES: usize = 8 << 20;
