//! What the two sides of a connection say. A side that loses its place looks for the next head.

use std::mem::{replace, take};
use std::net::SocketAddr;
use std::time::Duration;

use super::exchanges::Exchanges;
use super::http1::Http1;
use super::http2::Http2;
use super::ledger::Ledger;
use super::parser::{Event, Parser};
use super::search::Search;
use super::stream::{Piece, Stream};
use crate::notice::Place;
use crate::request::Head;
use crate::sink::Sink;
use crate::{Captured, Problem, Protocol, Request, request};

pub(super) struct Conversation {
    id: u64,
    ends: [SocketAddr; 2],
    first_packet: Place,
    sides: [Side; 2],
    exchanges: Exchanges,
    ledger: Ledger,
    /// What to report if no HTTP turns up. `None` once some has.
    foreign: Option<Problem>,
    /// The first thing that made the client's side lose its place.
    trouble: Option<(Problem, Place)>,
    /// The number of the latest request.
    latest: Option<u32>,
    lost: u64,
}

#[derive(Default)]
struct Side {
    /// `None` in a tunnel, or in a protocol other than HTTP.
    parser: Option<Box<dyn Parser>>,
    footing: Footing,
    /// How many bytes it has sent.
    position: u64,
    /// Where the latest segment that did not continue a head began.
    segment_start: u64,
    /// The heads that broke off since the last whole one.
    broken_heads: u64,
    has_responded: bool,
}

#[derive(Default)]
enum Footing {
    /// At its first bytes, which have yet to show that they are HTTP.
    Start,
    Sure,
    /// The parser began at a guess, if at all.
    #[default]
    Unsure,
    /// An HTTP/1 request in the middle of a segment: pipelined, or else only quoted in a body.
    Doubting(Duration, Head),
}

impl Side {
    fn read_with(&mut self, parser: impl Parser + 'static, footing: Footing) {
        self.parser = Some(Box::new(parser));
        self.footing = footing;
    }

    fn is_in_head(&self) -> bool {
        self.parser.as_ref().is_some_and(|parser| parser.is_in_head())
    }

    fn memory(&self) -> usize {
        let parser = self.parser.as_deref().map_or(0, |it| size_of_val(it) + it.memory());
        let Footing::Doubting(_, head) = &self.footing else { return parser };
        parser + head.bytes + head.fields.len() * 128
    }
}

impl Conversation {
    pub(super) fn new(id: u64, ends: [SocketAddr; 2], first_packet: Place) -> Self {
        let side = |_| Side { parser: Some(Box::new(Search::default())), ..Side::default() };
        let (sides, foreign) = (std::array::from_fn(side), Some(Problem::OtherProtocol));
        let (exchanges, ledger, trouble, latest, lost) = Default::default();
        Self { id, ends, first_packet, sides, exchanges, ledger, foreign, trouble, latest, lost }
    }

    /// The next bytes of `side` are its first.
    pub(super) fn start(&mut self, side: usize) {
        self.sides[side].read_with(Http1::default(), Footing::Start);
    }

    pub(super) fn drain(&mut self, from: &mut Stream, side: usize, wait: bool, sink: &mut Sink) {
        while let Some(piece) = from.pop(wait) {
            match piece {
                Piece::Bytes(time, bytes) => self.feed(side, time, &bytes, sink),
                Piece::Gap(missing) => self.skip(side, missing, sink),
            }
        }
    }

    fn feed(&mut self, side: usize, time: Duration, mut bytes: &[u8], sink: &mut Sink) {
        let own = &mut self.sides[side];
        if own.position == 0
            && matches!(own.footing, Footing::Start)
            && let Some(parser) = Http1::behind_proxy_header(bytes)
        {
            own.read_with(parser, Footing::Start);
        }
        if !own.is_in_head() {
            own.segment_start = own.position;
        }
        if self.foreign.is_some() && matches!(bytes, [20..=23, 3, 0..=4, ..]) {
            self.foreign = Some(Problem::Tls);
            self.stop_parsing();
        }
        while sink.expansion.check().is_ok() {
            let (before, is_server) = (bytes.len(), self.is_server(side));
            let Some(parser) = &mut self.sides[side].parser else {
                return self.advance(side, before as u64);
            };
            let step = parser.step(&mut bytes, &mut self.exchanges, is_server);
            sink.expansion.add(parser.take_decoded_bytes());
            self.advance(side, (before - bytes.len()) as u64);
            match step {
                Ok(None) => return,
                Ok(Some(event)) => self.handle(side, time, event, sink),
                Err(problem) => self.fail(side, problem, sink.place),
            }
        }
    }

    /// Goes past bytes that crossed the hop, but not the capture.
    fn skip(&mut self, side: usize, missing: u64, sink: &Sink<'_>) {
        self.advance(side, missing);
        let own = &mut self.sides[side];
        if let Some(parser) = &mut own.parser
            && !parser.skip(missing)
        {
            own.broken_heads += u64::from(parser.is_near_head());
            self.search(side, Problem::Gap, sink.place);
        }
    }

    pub(super) fn shed(&mut self) {
        self.sides.iter_mut().flat_map(|side| &mut side.parser).for_each(|parser| parser.shed());
    }

    pub(super) fn finish(mut self, sink: &mut Sink<'_>) {
        let unread = self.ledger.close(&mut sink.summary);
        sink.summary.unread_bytes += unread;
        if let Some(problem) = self.foreign.filter(|_| unread > 0) {
            return sink.report_at(problem, self.first_packet, 1);
        }
        let clients =
            (0..2).filter(|&side| !self.is_server(side) && !self.sides[side].has_responded);
        let mut lost = self.lost + clients.map(|side| self.sides[side].broken_heads).sum::<u64>();
        if let Some((problem, place)) = self.trouble {
            sink.report_at(problem, place, 1);
            lost = lost.max(self.exchanges.unasked);
        }
        sink.report_at(Problem::Lost, self.trouble.map_or(self.first_packet, |t| t.1), lost);
    }

    pub(super) fn has_client(&self) -> bool {
        self.ledger.client.is_some()
    }

    pub(super) fn memory(&self) -> usize {
        let sides: usize = self.sides.iter().map(Side::memory).sum();
        size_of::<Self>() + sides + self.exchanges.memory() + self.ledger.memory()
    }

    fn is_server(&self, side: usize) -> bool {
        self.ledger.client == Some(1 - side)
    }

    fn advance(&mut self, side: usize, bytes: u64) {
        self.sides[side].position += bytes;
        self.ledger.unbooked[side] += bytes;
    }

    fn handle(&mut self, side: usize, time: Duration, event: Event, sink: &mut Sink<'_>) {
        let is_server = self.is_server(side);
        let own = &mut self.sides[side];
        match event {
            Event::Request(_) | Event::Preface if is_server => {
                self.search(side, Problem::BadHttp, sink.place);
            }
            Event::Request(head) => self.weigh(side, time, head, sink),
            Event::Preface => {
                own.read_with(Http2::starting_in("SM\r\n\r\n".len() as u64), Footing::Sure);
                (self.foreign, self.ledger.client) = (None, Some(side));
            }
            Event::Response(request) => {
                (own.footing, own.has_responded) = (Footing::Sure, true);
                // It is HTTP after all, whatever the client opened with.
                if self.foreign.take().is_some() && self.sides[1 - side].parser.is_none() {
                    self.sides[1 - side].broken_heads += 1;
                    self.search(1 - side, Problem::BadHttp, sink.place);
                }
                self.ledger.book(side, request, &mut sink.summary);
            }
            Event::Part(request) => self.ledger.book(side, request, &mut sink.summary),
            Event::Switch(parser) => own.parser = Some(parser),
            Event::Tunnel => self.stop_parsing(),
        }
    }

    /// Delivers a request, unless it may be no more than the content of another.
    fn weigh(&mut self, side: usize, time: Duration, head: Head, sink: &mut Sink<'_>) {
        let own = &mut self.sides[side];
        let start = own.position - head.bytes as u64;
        let is_inside = head.protocol == Protocol::Http1 && start != own.segment_start;
        match replace(&mut own.footing, Footing::Sure) {
            Footing::Unsure if is_inside => return own.footing = Footing::Doubting(time, head),
            Footing::Start | Footing::Sure => {}
            Footing::Unsure => self.count_lost(side, &head, start > 0),
            // A second one just like it shows that the client pipelines.
            Footing::Doubting(time, earlier) if is_inside => {
                self.count_lost(side, &earlier, true);
                self.deliver(side, time, earlier, sink);
            }
            Footing::Doubting(..) => self.count_lost(side, &head, true),
        }
        self.deliver(side, time, head, sink);
    }

    /// Counts the requests between the latest and `head`, which a search has found.
    fn count_lost(&mut self, side: usize, head: &Head, has_skipped: bool) {
        let implied = match (head.protocol, self.latest) {
            (Protocol::Http1, latest) => u64::from(latest.is_none() && has_skipped),
            (Protocol::Http2, latest) => {
                let streams = head.number.saturating_sub(latest.unwrap_or(head.number)) / 2;
                // Each takes at least a frame header and three pseudo-headers.
                u64::from(streams.saturating_sub(1)).min(self.ledger.unbooked[side] / 12)
            }
        };
        self.lost += implied.max(take(&mut self.sides[side].broken_heads));
    }

    fn deliver(&mut self, side: usize, time: Duration, head: Head, sink: &mut Sink<'_>) {
        let (client, server) = (self.ends[side], self.ends[1 - side]);
        let authority = head.values(b":authority").find(|authority| !authority.is_empty());
        let destination = match (authority, self.ledger.latest()) {
            (Some(authority), _) => request::destination(authority),
            (None, Some(latest)) if head.is_partial() => latest.to_owned(),
            (None, _) => server.to_string(),
        };
        (self.foreign, self.ledger.client, self.latest) = (None, Some(side), Some(head.number));
        self.ledger.open(head.number, &destination);
        self.ledger.book(side, None, &mut sink.summary);
        let captured =
            Captured { client: client.ip(), server, connection: self.id, head_bytes: head.bytes };
        let (time, destination, captured) = (Some(time), Some(destination), Some(captured));
        sink.head(head, Request { time, destination, captured, ..Request::default() });
    }

    fn fail(&mut self, side: usize, problem: Problem, place: Place) {
        let own = &mut self.sides[side];
        match own.footing {
            Footing::Start if self.foreign.is_some() => own.parser = None,
            Footing::Unsure | Footing::Doubting(..) => {
                own.read_with(Search::default(), Footing::Unsure);
            }
            Footing::Start | Footing::Sure => {
                own.broken_heads += u64::from(own.is_in_head());
                self.search(side, problem, place);
            }
        }
    }

    /// Gives up on what `side` was reading.
    fn search(&mut self, side: usize, problem: Problem, place: Place) {
        let is_server = self.is_server(side);
        let own = &mut self.sides[side];
        own.read_with(Search::default(), Footing::Unsure);
        if is_server || own.has_responded {
            self.exchanges.catch_up();
        } else {
            self.trouble.get_or_insert((problem, place));
        }
    }

    fn stop_parsing(&mut self) {
        self.sides.iter_mut().for_each(|side| side.parser = None);
    }
}
