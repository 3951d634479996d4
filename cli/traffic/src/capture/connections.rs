//! Sorts segments into flows, finds the clients among them, and bounds their memory.
//!
//! Each direction stands alone: behind Istio's redirect, replies come from another address than
//! the requests went to. Only clients are decoded, since only requests carry tokens.

use std::collections::HashMap;
use std::net::SocketAddr;

use super::Sink;
use super::flow::{Flow, State};
use super::http2::PREFACE;
use super::packet::Segment;
use crate::Problem;

#[derive(Default)]
pub(super) struct Connections {
    flows: HashMap<(SocketAddr, SocketAddr), Flow>,
    memory: usize,
    /// Once a client was dropped, a flow with no start may be its rest, which was reported.
    crowded: bool,
}

impl Connections {
    pub(super) fn receive(&mut self, segment: &Segment<'_>, sink: &mut Sink<'_>) {
        let (forward, back) = ((segment.from, segment.to), (segment.to, segment.from));
        match (segment.syn, segment.acknowledged) {
            (true, None) => self.open(forward, segment.sequence.wrapping_add(1), sink),
            (true, Some(first_sequence)) => {
                // Without the client's own packets, there is no client to follow.
                if self.flows.contains_key(&back) {
                    self.open(back, first_sequence, sink);
                }
                self.ignore_unplaced(forward, sink);
            }
            (false, _) if segment.payload.starts_with(PREFACE) && !self.is_followed(forward) => {
                self.open(forward, segment.sequence, sink);
            }
            (false, _) => {}
        }

        if self.flows.contains_key(&forward) || !segment.payload.is_empty() {
            // One direction speaks for a connection, so that it is reported once.
            let is_reported = self.crowded || self.flows.contains_key(&back);
            let state = if is_reported { State::Ignored } else { State::Unplaced(Vec::new()) };
            self.update(forward, state, sink, |flow, sink| flow.receive(segment, sink));
        }
        if segment.reset {
            for key in [forward, back] {
                if self.is_followed(key) {
                    self.update(key, State::Ignored, sink, Flow::close);
                }
            }
        }
        if self.memory > MAX_MEMORY {
            self.forget_idlest(sink);
        }
    }

    pub(super) fn finish(self, sink: &mut Sink<'_>) {
        let mut flows: Vec<_> = self.flows.into_values().collect();
        flows.sort_unstable_by_key(|flow| flow.first_packet);
        flows.iter_mut().for_each(|flow| flow.close(sink));
    }

    /// Starts to follow a client, unless this start was seen before.
    fn open(&mut self, key: (SocketAddr, SocketAddr), first_sequence: u32, sink: &mut Sink<'_>) {
        self.update(key, State::Ignored, sink, |flow, sink| {
            if flow.first_sequence == Some(first_sequence) {
                return;
            }
            if !matches!(flow.state, State::Unplaced(_)) {
                // The same ports serve a new connection.
                flow.close(sink);
                flow.first_packet = sink.packet;
            }
            sink.hops.entry(key.0).or_default();
            flow.start(key, first_sequence);
        });
        self.ignore_unplaced((key.1, key.0), sink);
    }

    fn ignore_unplaced(&mut self, key: (SocketAddr, SocketAddr), sink: &mut Sink<'_>) {
        self.update(key, State::Ignored, sink, |flow, _| {
            if matches!(flow.state, State::Unplaced(_)) {
                flow.state = State::Ignored;
            }
        });
    }

    fn is_followed(&self, key: (SocketAddr, SocketAddr)) -> bool {
        self.flows.get(&key).is_some_and(|flow| matches!(flow.state, State::Client(_)))
    }

    /// Changes a flow, which begins in `state` if it is new, and keeps count of its memory.
    fn update<'a>(
        &mut self,
        key: (SocketAddr, SocketAddr),
        state: State,
        sink: &mut Sink<'a>,
        change: impl FnOnce(&mut Flow, &mut Sink<'a>),
    ) {
        self.memory -= self.flows.get(&key).map_or(0, Flow::memory);
        let flow = self.flows.entry(key).or_insert_with(|| Flow::new(state, sink.packet));
        change(flow, sink);
        self.memory += flow.memory();
    }

    /// Frees a quarter of the memory, sparing live clients for as long as it can.
    fn forget_idlest(&mut self, sink: &mut Sink<'_>) {
        let rank = |(&key, flow): (_, &Flow)| (self.is_followed(key), flow.last_packet, key);
        let mut order: Vec<_> = self.flows.iter().map(rank).collect();
        order.sort_unstable();
        for (followed, _, key) in order {
            if self.memory <= MAX_MEMORY / 4 * 3 {
                break;
            }
            let Some(mut flow) = self.flows.remove(&key) else { continue };
            self.memory -= flow.memory();
            flow.close(sink);
            if followed {
                self.crowded = true;
                sink.notices.add(Problem::Crowded, flow.first_packet);
            }
        }
    }
}

const MAX_MEMORY: usize = 48 << 20;
