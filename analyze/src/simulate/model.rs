//! Counts each lane's bytes on the hop: as HTTP/1.1, and through each HTTP/2 codec.

use std::collections::HashMap;

use jwt_split_traffic::hpack::{Codec, DEFAULT_TABLE_BYTES, Encoder};
use serde::Serialize;

use super::block::Block;
use super::filters::Filtered;
use super::form::Form;
use super::lane::LARGE_TABLE_BYTES;
use super::mesh::Protocol;
use super::usage::{Bytes, Usage};
use crate::read::sums::{Hpack, Totals};
use crate::read::tally::Tally;

pub(crate) const NGHTTP2: &str = "nghttp2";
pub(crate) const OGHTTP2: &str = "oghttp2";
const CODECS: [(Codec, &str); 2] = [(Codec::Nghttp2, NGHTTP2), (Codec::Oghttp2, OGHTTP2)];
const TABLE_SIZES: [usize; 2] = [DEFAULT_TABLE_BYTES, LARGE_TABLE_BYTES];

pub(super) struct Model {
    /// Each lane's form, with its totals by table size and codec.
    lanes: Vec<(Option<Form>, [[Totals; 2]; 2])>,
    requests_with_token: u64,
    batch: Vec<Filtered>,
    batch_bytes: usize,
    /// Those that the last batch had room for. Others start with empty tables.
    connections: HashMap<u64, Connection>,
}

/// The HPACK tables of one connection, by lane, table size and codec.
type Connection = Vec<[[Encoder; 2]; 2]>;

impl Model {
    pub(super) fn new(forms: impl Iterator<Item = Option<Form>>) -> Self {
        Self {
            lanes: forms.map(|form| (form, Default::default())).collect(),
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
        let baseline = self.lanes.iter().find(|(form, _)| form.is_none());
        let baseline = baseline.map(|&(_, totals)| totals).unwrap_or_default();
        let mut costs = Vec::new();
        for &(form, totals) in &self.lanes {
            let Some(format) = form else { continue };
            for (table, table_size) in TABLE_SIZES.into_iter().enumerate() {
                for (i, (_, codec)) in CODECS.into_iter().enumerate() {
                    let (totals, baseline) = (totals[table][i], baseline[table][i]);
                    let hpack = totals.means(baseline.bytes, self.requests_with_token);
                    costs.push(Cost { format, codec, table_size, hpack });
                }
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
                held_bytes +=
                    connection.iter().flatten().flatten().map(Encoder::memory).sum::<usize>();
                self.connections.insert(key, connection);
            }
        }
        self.batch_bytes = 0;
    }

    fn connect(&self) -> Connection {
        let encoders =
            || TABLE_SIZES.map(|size| CODECS.map(|(codec, _)| Encoder::new(codec, size)));
        self.lanes.iter().map(|_| encoders()).collect()
    }

    fn send(&mut self, request: &Filtered, connection: &mut Connection) -> Usage {
        let mut usage = Usage::of(request);
        self.requests_with_token += usage.with_token;
        let lanes = self.lanes.iter_mut().zip(connection).zip(&request.changes);
        let mut block = Block::default();
        for (((form, totals), encoders), changes) in lanes {
            let mut send = |block: &Block, table: usize| {
                [0, 1]
                    .map(|codec| block.send(&mut encoders[table][codec], &mut totals[table][codec]))
            };
            block.set(&request.block, &changes.default_table);
            let ([hpack, _], http1_bytes) = (send(&block, 0), block.http1_bytes);
            if let Some(changes) = &changes.large_table {
                block.set(&request.block, changes);
            }
            send(&block, 1);

            let http1_answer = changes.default_table.http1_answer_bytes;
            // HPACK sends an answer as an index.
            let hpack_answer = usize::from(http1_answer > 0);
            let (head, answer) = match request.call.protocol {
                Protocol::Http1 => (http1_bytes, http1_answer),
                Protocol::Http2 => (hpack, hpack_answer),
            };
            let [head, answer, upgraded] = [head, answer, hpack + hpack_answer].map(|n| n as u64);
            match *form {
                None => usage.baseline = head,
                Some(form) => usage[form] = Bytes { head, cold_head: head, answer, upgraded },
            }
        }
        if request.is_warm_up {
            for form in self.lanes.iter().filter_map(|&(form, _)| form) {
                usage[form].cold_head = usage[Form::Plain].head;
            }
        }
        usage
    }
}

/// What a token costs over HTTP/2.
#[derive(Serialize)]
pub(crate) struct Cost {
    pub(crate) format: Form,
    pub(crate) codec: &'static str,
    pub(crate) table_size: usize,
    #[serde(flatten)]
    pub(crate) hpack: Hpack,
}

const MAX_BATCH_BYTES: usize = 24 << 20;
const MAX_HELD_BYTES: usize = 12 << 20;
