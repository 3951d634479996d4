//! Counts each lane's bytes on the hop: as HTTP/1.1, and through each HTTP/2 codec.

use std::collections::HashMap;

use jwt_split_traffic::hpack::{Codec, Encoder};
use serde::Serialize;

use super::block::Block;
use super::filters::{Filtered, Lane};
use super::form::Form;
use super::mesh::Protocol;
use super::usage::{Bytes, Usage};
use crate::read::sums::{Hpack, Totals};
use crate::read::tally::Tally;

pub(crate) const NGHTTP2: &str = "nghttp2";
pub(crate) const OGHTTP2: &str = "oghttp2";
const CODECS: [(Codec, &str); 2] = [(Codec::Nghttp2, NGHTTP2), (Codec::Oghttp2, OGHTTP2)];

pub(super) struct Model {
    /// With their totals by codec.
    lanes: Vec<(Lane, [Totals; 2])>,
    requests_with_token: u64,
    batch: Vec<Filtered>,
    batch_bytes: usize,
    /// Those that the last batch had room for. Others start with empty tables.
    connections: HashMap<u64, Connection>,
}

/// The HPACK tables of one connection, by lane and codec.
type Connection = Vec<[Encoder; 2]>;

impl Model {
    pub(super) fn new(lanes: Vec<Lane>) -> Self {
        Self {
            lanes: lanes.into_iter().map(|lane| (lane, Default::default())).collect(),
            requests_with_token: 0,
            batch: Vec::new(),
            batch_bytes: 0,
            connections: HashMap::new(),
        }
    }

    pub(super) fn add(&mut self, request: Filtered, destinations: &mut Tally<Usage>) {
        self.batch_bytes += request.memory();
        self.batch.push(request);
        if self.batch_bytes > MAX_BATCH_BYTES {
            self.run_batch(destinations);
        }
    }

    pub(super) fn finish(mut self, destinations: &mut Tally<Usage>) -> Vec<Cost> {
        self.run_batch(destinations);
        let mut costs = Vec::new();
        for ((lane, totals), (_, baseline)) in self.lanes.iter().zip(self.lanes[..2].iter().cycle())
        {
            let Some(format) = lane.form else { continue };
            for (i, (_, codec)) in CODECS.into_iter().enumerate() {
                let hpack = totals[i].means(baseline[i].bytes, self.requests_with_token);
                costs.push(Cost { format, codec, table_size: lane.table_size, hpack });
            }
        }
        costs
    }

    /// Runs one connection at a time, so that not all need to be held.
    fn run_batch(&mut self, destinations: &mut Tally<Usage>) {
        let batch = std::mem::take(&mut self.batch);
        let key = |request: &&Filtered| request.call.departure.connection();
        let mut sorted: Vec<_> = batch.iter().collect();
        sorted.sort_by_key(key);

        let (mut earlier, mut held_bytes) = (std::mem::take(&mut self.connections), 0);
        for requests in sorted.chunk_by(|a, b| key(a) == key(b)) {
            let key = key(&requests[0]);
            let mut connection = earlier.remove(&key).unwrap_or_else(|| self.connect());
            for request in requests {
                let usage = destinations.entry(&request.call.host, &request.call.subjects);
                *usage += &self.send(request, &mut connection);
            }
            if held_bytes < MAX_HELD_BYTES {
                held_bytes += connection.iter().flatten().map(Encoder::memory).sum::<usize>();
                self.connections.insert(key, connection);
            }
        }
        self.batch_bytes = 0;
    }

    fn connect(&self) -> Connection {
        let encoders = |lane: &Lane| CODECS.map(|c| Encoder::new(c.0, lane.table_size as usize));
        self.lanes.iter().map(|(lane, _)| encoders(lane)).collect()
    }

    fn send(&mut self, request: &Filtered, connection: &mut Connection) -> Usage {
        let mut usage = Usage::of(request);
        self.requests_with_token += usage.with_token;
        let lanes = self.lanes.iter_mut().zip(connection).zip(&request.changes);
        let mut block = Block::default();
        for (((lane, totals), encoders), changes) in lanes {
            if let Some(changes) = changes {
                block.set(&request.block, changes);
            }
            let [hpack, _] =
                [0, 1].map(|codec| block.send(&mut encoders[codec], &mut totals[codec]));
            let Some(changes) = changes.as_ref().filter(|_| !lane.is_large()) else { continue };
            // HPACK sends an answer as an index.
            let hpack_answer = usize::from(changes.http1_answer_bytes > 0);
            let (head, answer) = match request.call.protocol {
                Protocol::Http1 => (block.http1_bytes, changes.http1_answer_bytes),
                Protocol::Http2 => (hpack, hpack_answer),
            };
            let [head, answer, upgraded] = [head, answer, hpack + hpack_answer].map(|n| n as u64);
            let Some(form) = lane.form else {
                usage.baseline = head;
                continue;
            };
            let is_whole = request.is_warm_up && form != Form::Plain;
            let cold_head = if is_whole { usage[Form::Plain].head } else { head };
            usage[form] = Bytes { head, cold_head, answer, upgraded };
        }
        usage
    }
}

/// What a token costs over HTTP/2.
#[derive(Serialize)]
pub(crate) struct Cost {
    pub(crate) format: Form,
    pub(crate) codec: &'static str,
    pub(crate) table_size: u32,
    #[serde(flatten)]
    pub(crate) hpack: Hpack,
}

const MAX_BATCH_BYTES: usize = 24 << 20;
const MAX_HELD_BYTES: usize = 12 << 20;
