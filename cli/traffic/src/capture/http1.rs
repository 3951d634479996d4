//! One direction of an HTTP/1 connection: finds where each message ends (RFC 9112, section 6).

use super::exchanges::{Exchanges, Kind};
use super::http1_head::{self, Body, Message};
use super::http2::{Http2, PREFACE};
use super::parser::{Event, MAX_HEAD_BYTES, Parser, Step, pass};
use crate::Problem;

pub(super) const METHODS: [&str; 9] =
    ["GET ", "POST ", "PUT ", "PATCH ", "DELETE ", "HEAD ", "OPTIONS ", "CONNECT ", "TRACE "];

#[derive(Default)]
pub(super) struct Http1 {
    state: State,
    /// The head or line that is being gathered.
    partial: Vec<u8>,
    /// The request that the message belongs to.
    request: Option<u32>,
    is_client: bool,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    FirstLine,
    Headers,
    /// After `Expect: 100-continue`. If the server refuses, the body may never be sent.
    Expecting(Body),
    Body(u64),
    ChunkSize,
    Chunk(u64),
    Trailers,
}

impl From<Body> for State {
    fn from(body: Body) -> Self {
        match body {
            Body::Sized(0) => Self::FirstLine,
            Body::Sized(length) => Self::Body(length),
            Body::Chunked => Self::ChunkSize,
            Body::UntilClose => Self::Body(u64::MAX),
        }
    }
}

impl Parser for Http1 {
    fn step(&mut self, bytes: &mut &[u8], exchanges: &mut Exchanges, _: bool) -> Step {
        while let Some(&first) = bytes.first() {
            match &mut self.state {
                State::FirstLine if self.partial.is_empty() => {
                    let is_text = first.is_ascii_uppercase();
                    match exchanges.latest().filter(|_| self.is_client) {
                        Some(Kind::Connect) => return Ok(Some(Event::Tunnel)),
                        Some(Kind::Upgrade) if !is_text => return Ok(Some(Event::Tunnel)),
                        // A server's HTTP/2 has no preface, but begins with a frame's length.
                        _ if first == 0 && !self.is_client => {
                            return Ok(Some(Event::Switch(Box::new(Http2::starting_in(0)))));
                        }
                        _ if matches!(first, b'\r' | b'\n') => {}
                        _ if is_text => self.partial.push(first),
                        _ => return Err(Problem::BadHttp),
                    }
                    *bytes = &bytes[1..];
                }
                State::Expecting(body) => {
                    let is_request =
                        METHODS.iter().any(|start| bytes.starts_with(start.as_bytes()));
                    let is_given_up = is_request && exchanges.latest().is_none();
                    self.state = if is_given_up { State::FirstLine } else { (*body).into() };
                }
                State::Body(left) | State::Chunk(left) => {
                    pass(bytes, left);
                    self.end_if_passed();
                    return Ok(Some(Event::Part(self.request)));
                }
                _ => {
                    if self.gather_line(bytes)?
                        && let Some(event) = self.end_line(exchanges)?
                    {
                        return Ok(Some(event));
                    }
                }
            }
        }
        Ok(None)
    }

    fn skip(&mut self, missing: u64) -> bool {
        if let State::Expecting(body) = self.state {
            self.state = body.into();
        }
        let (State::Body(left) | State::Chunk(left)) = &mut self.state else { return false };
        let Some(rest) = left.checked_sub(missing) else { return false };
        *left = rest;
        self.end_if_passed();
        true
    }

    fn memory(&self) -> usize {
        self.partial.capacity()
    }

    fn is_in_head(&self) -> bool {
        matches!(self.state, State::FirstLine | State::Headers) && !self.partial.is_empty()
    }

    fn is_near_head(&self) -> bool {
        matches!(self.state, State::FirstLine | State::Body(_)) || self.is_in_head()
    }
}

impl Http1 {
    /// If a connection's `first` segment begins with the PROXY protocol's header, which a load
    /// balancer adds, one that reads from behind it.
    pub(super) fn behind_proxy_header(first: &[u8]) -> Option<Self> {
        let length = match first.strip_prefix(b"\r\n\r\n\0\r\nQUIT\n") {
            Some(&[_, _, high, low, ..]) => 16 + u64::from(u16::from_be_bytes([high, low])),
            _ if first.starts_with(b"PROXY ") => memchr::memchr(b'\n', first)? as u64 + 1,
            _ => return None,
        };
        Some(Self { state: State::Body(length), ..Self::default() })
    }

    /// Reads from a head midway, whose first line has been taken.
    pub(super) fn after(line: Vec<u8>) -> Self {
        Self { state: State::Headers, partial: line, ..Self::default() }
    }

    fn end_if_passed(&mut self) {
        match self.state {
            State::Body(0) => self.state = State::FirstLine,
            State::Chunk(0) => self.state = State::ChunkSize,
            _ => {}
        }
    }

    /// Moves bytes to `partial`, and says whether they complete a line.
    fn gather_line(&mut self, bytes: &mut &[u8]) -> Result<bool, Problem> {
        let end = memchr::memchr(b'\n', bytes);
        let (taken, rest) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
        if self.partial.len() + taken.len() > MAX_HEAD_BYTES {
            return Err(Problem::Oversized);
        }
        self.partial.extend_from_slice(taken);
        *bytes = rest;
        Ok(end.is_some())
    }

    fn end_line(&mut self, exchanges: &mut Exchanges) -> Step {
        let is_blank = matches!(self.partial[..], [.., b'\n', b'\r', b'\n'] | [.., b'\n', b'\n']);
        let event = match self.state {
            State::FirstLine if memchr::memmem::find(&self.partial, b"HTTP/").is_none() => {
                return Err(Problem::BadHttp);
            }
            State::FirstLine => {
                self.state = State::Headers;
                return Ok(None);
            }
            State::Headers if is_blank => self.end_head(exchanges)?,
            State::ChunkSize => {
                let Ok(httparse::Status::Complete((_, size))) =
                    httparse::parse_chunk_size(&self.partial)
                else {
                    return Err(Problem::BadHttp);
                };
                if size == 0 {
                    self.state = State::Trailers;
                    return Ok(None);
                }
                self.state = State::Chunk(size.saturating_add("\r\n".len() as u64));
                Event::Part(self.request)
            }
            State::Trailers if is_blank => {
                self.state = State::FirstLine;
                Event::Part(self.request)
            }
            _ => return Ok(None),
        };
        // An idle connection is to hold no buffer.
        self.partial = Vec::new();
        Ok(Some(event))
    }

    fn end_head(&mut self, exchanges: &mut Exchanges) -> Result<Event, Problem> {
        if PREFACE.starts_with(&self.partial) {
            return Ok(Event::Preface);
        }
        match http1_head::parse(&self.partial).ok_or(Problem::BadHttp)? {
            Message::Request { mut head, kind, body, expects_continue } => {
                head.number = exchanges.ask(kind);
                (self.request, self.is_client) = (Some(head.number), true);
                self.state = if expects_continue { State::Expecting(body) } else { body.into() };
                Ok(Event::Request(head))
            }
            Message::Response { status, body, is_to_http2 } => {
                let is_interim = status < 200 && status != 101;
                let (request, kind) = exchanges.answer(is_interim).unzip();
                self.request = request;
                self.state = match (status, kind) {
                    (101, _) if !is_to_http2 => return Ok(Event::Tunnel),
                    (200..300, Some(Kind::Connect)) => return Ok(Event::Tunnel),
                    (..200 | 204 | 304, _) | (_, Some(Kind::Head)) => State::FirstLine,
                    _ => body.into(),
                };
                Ok(Event::Response(request))
            }
        }
    }
}
