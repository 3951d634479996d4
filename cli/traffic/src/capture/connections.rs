//! Sorts segments into connections, and bounds their memory.

use std::collections::HashMap;
use std::net::SocketAddr;

use foldhash::fast::RandomState;

use super::connection::Connection;
use super::packet::Segment;
use crate::sink::Sink;

#[derive(Default)]
pub(crate) struct Connections {
    /// By the sender and the receiver of their first segment.
    all: HashMap<Ends, Connection, RandomState>,
    /// Behind Istio's redirect, requests go to the sidecar's loopback address, while replies come
    /// from the address that was called. This gives the former for each such client.
    sidecars: HashMap<SocketAddr, SocketAddr, RandomState>,
    opened: u64,
    memory: usize,
}

type Ends = [SocketAddr; 2];

impl Connections {
    pub(super) fn receive(&mut self, segment: Segment<'_>, sink: &mut Sink<'_>) {
        let found = self.find(&segment);
        let (ends, side) = match found {
            Some((ends, side)) if !self.all[&ends].is_replaced_by(side, &segment, sink.place) => {
                (ends, side)
            }
            _ if segment.has_content() => {
                if let Some(mut replaced) = found.and_then(|(ends, _)| self.remove(ends)) {
                    replaced.close(sink);
                }
                (self.open(&segment, sink), 0)
            }
            _ => return,
        };
        self.update(ends, |connection| connection.receive(side, &segment, sink));
        if self.memory > MAX_MEMORY {
            self.make_room(sink);
        }
    }

    pub(crate) fn finish(mut self, sink: &mut Sink<'_>) {
        for ends in self.by_worth() {
            self.update(ends, |connection| connection.close(sink));
        }
    }

    /// The connection of `segment`, and the side that sent it.
    fn find(&self, segment: &Segment<'_>) -> Option<(Ends, usize)> {
        let Segment { from, to, .. } = *segment;
        let redirected = self.sidecars.get(&to).map(|&sidecar| [to, sidecar]).filter(|ends| {
            !from.ip().is_loopback()
                && self.all.get(ends).is_some_and(|c| c.is_answered_by(segment))
        });
        let mut direct = [([from, to], 0), ([to, from], 1)].into_iter();
        redirected.map(|ends| (ends, 1)).or_else(|| direct.find(|d| self.all.contains_key(&d.0)))
    }

    fn open(&mut self, segment: &Segment<'_>, sink: &Sink<'_>) -> Ends {
        let Segment { from, to, time, .. } = *segment;
        if to.ip().is_loopback() && !from.ip().is_loopback() {
            self.sidecars.insert(from, to);
        }
        self.opened += 1;
        let connection = Connection::new(self.opened, [from, to], time, sink.place);
        self.memory += connection.memory();
        if let Some(stray) = self.all.insert([from, to], connection) {
            self.memory -= stray.memory();
        }
        [from, to]
    }

    fn remove(&mut self, ends: Ends) -> Option<Connection> {
        if self.sidecars.get(&ends[0]) == Some(&ends[1]) {
            self.sidecars.remove(&ends[0]);
        }
        self.all.remove(&ends).inspect(|connection| self.memory -= connection.memory())
    }

    /// Changes a connection, and keeps count of its memory.
    fn update(&mut self, ends: Ends, change: impl FnOnce(&mut Connection)) {
        let Some(connection) = self.all.get_mut(&ends) else { return };
        self.memory -= connection.memory();
        change(connection);
        self.memory += connection.memory();
    }

    /// Frees a quarter of the memory, sparing live clients for as long as it can.
    fn make_room(&mut self, sink: &mut Sink<'_>) {
        let order = self.by_worth();
        let is_enough = |connections: &Self| connections.memory <= MAX_MEMORY / 4 * 3;
        for &ends in &order {
            if is_enough(self) {
                return;
            } else if self.all[&ends].is_open() {
                self.update(ends, |connection| connection.shed(sink));
            } else {
                self.remove(ends);
            }
        }
        for ends in order {
            if is_enough(self) {
                return;
            } else if let Some(connection) = self.remove(ends) {
                connection.forget(sink);
            }
        }
    }

    /// The closed ones first, then those that show no HTTP, and among equals the idlest.
    fn by_worth(&self) -> Vec<Ends> {
        let worth = |c: &Connection| (c.is_open(), c.has_client(), c.last_packet);
        let mut order: Vec<_> = self.all.iter().map(|(&ends, c)| (worth(c), ends)).collect();
        order.sort_unstable();
        order.into_iter().map(|(_, ends)| ends).collect()
    }
}

const MAX_MEMORY: usize = 48 << 20;
