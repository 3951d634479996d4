//! One TCP connection. Side 0 is whichever end was heard first.

use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use super::conversation::Conversation;
use super::packet::Segment;
use super::stream::Stream;
use crate::Problem;
use crate::notice::Place;
use crate::sink::Sink;

pub(super) struct Connection {
    pub(super) last_packet: Place,
    times: Range<Duration>,
    streams: [Option<Stream>; 2],
    /// `None` once it is closed. The rest stays, so that a repeated segment is known for one.
    conversation: Option<Box<Conversation>>,
}

impl Connection {
    pub(super) fn new(id: u64, ends: [SocketAddr; 2], time: Duration, place: Place) -> Self {
        let conversation = Some(Box::new(Conversation::new(id, ends, place)));
        Self { last_packet: place, times: time..time, streams: [None, None], conversation }
    }

    /// Whether `segment` belongs to another connection, which has the same ports.
    pub(super) fn is_replaced_by(&self, side: usize, segment: &Segment<'_>, place: Place) -> bool {
        let opens = segment.syn && segment.acknowledged.is_none();
        let is_no_later = segment.time <= self.times.start && segment.time < self.times.end;
        if place.input != self.last_packet.input && (opens || is_no_later) {
            return true;
        }
        match &self.streams[side] {
            Some(stream) if segment.syn && !stream.may_start_at(segment.sequence) => true,
            Some(stream) => segment.has_content() && !stream.is_near(segment.sequence),
            None => opens && !self.is_open(),
        }
    }

    /// Whether the numbers of `segment` make it a reply to side 0.
    pub(super) fn is_answered_by(&self, segment: &Segment<'_>) -> bool {
        let [Some(own), peer] = &self.streams else { return false };
        segment.acknowledged.is_some_and(|sequence| own.is_near(sequence))
            && peer.as_ref().is_none_or(|peer| peer.is_near(segment.sequence))
    }

    pub(super) fn receive(&mut self, side: usize, segment: &Segment<'_>, sink: &mut Sink<'_>) {
        (self.last_packet, self.times.end) = (sink.place, segment.time);
        let Some(conversation) = &mut self.conversation else { return };

        // The peer's bytes first, as this segment may be the answer to them.
        if let (Some(peer), Some(sequence)) = (&mut self.streams[1 - side], segment.acknowledged) {
            if segment.syn && peer.is_near(sequence) && peer.start_at(sequence) {
                conversation.start(1 - side);
            }
            peer.acknowledge(sequence);
            conversation.drain(peer, 1 - side, true, sink);
        }
        if segment.reset {
            return self.close(sink);
        }
        let own = self.streams[side].get_or_insert_with(|| Stream::near(segment.sequence));
        if segment.syn && own.start_at(segment.sequence) {
            conversation.start(side);
        }
        if own.is_near(segment.sequence) {
            own.push(segment);
            conversation.drain(own, side, true, sink);
        }
        if self.streams.iter().flatten().all(Stream::is_complete) {
            self.close(sink);
        }
    }

    /// Stops waiting for missing segments, and frees what it can do without.
    pub(super) fn shed(&mut self, sink: &mut Sink<'_>) {
        let Some(conversation) = &mut self.conversation else { return };
        for (side, stream) in self.streams.iter_mut().enumerate() {
            let Some(stream) = stream else { continue };
            stream.start_midway();
            conversation.drain(stream, side, false, sink);
        }
        conversation.shed();
    }

    pub(super) fn close(&mut self, sink: &mut Sink<'_>) {
        self.shed(sink);
        if let Some(conversation) = self.conversation.take() {
            conversation.finish(sink);
        }
    }

    /// Closes it early, for lack of memory.
    pub(super) fn forget(mut self, sink: &mut Sink<'_>) {
        if self.has_client() && self.last_packet.input == sink.place.input {
            sink.report(Problem::Crowded);
        }
        self.close(sink);
    }

    pub(super) fn is_open(&self) -> bool {
        self.conversation.is_some()
    }

    pub(super) fn has_client(&self) -> bool {
        self.conversation.as_ref().is_some_and(|conversation| conversation.has_client())
    }

    /// Roughly the memory that it takes, with its place in a map that has room to grow.
    pub(super) fn memory(&self) -> usize {
        2 * size_of::<([SocketAddr; 2], Self)>()
            + self.streams.iter().flatten().map(Stream::memory).sum::<usize>()
            + self.conversation.as_ref().map_or(0, |conversation| conversation.memory())
    }
}
