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
const CODECS: [(Codec, &str); 2] = [(Codec::Nghttp2, NGHTTP2), (Codec::Oghttp2, "oghttp2")];
const TABLE_SIZES: [usize; 2] = [DEFAULT_TABLE_BYTES, LARGE_TABLE_BYTES];

/// Positions among the table sizes and the codecs.
const DEFAULT: (usize, usize) = (0, 0);
const TUNED: (usize, usize) = (1, 1);

pub(super) struct Model {
    /// Each lane's form, with its totals by table size and codec.
    lanes: Vec<(Option<Form>, [[Totals; 2]; 2])>,
    requests_with_token: u64,
    batch: Vec<Filtered>,
    batch_bytes: usize,
    /// Those that the last batch had room for, without and with a hash on the token. Others start
    /// with empty tables.
    connections: [HashMap<u64, Connection>; 2],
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
            connections: Default::default(),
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
            let Some(format) = form.filter(|&form| sole_setting(form).is_none()) else { continue };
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

    fn run_batch(&mut self, destinations: &mut Tally<Usage>) {
        let batch = std::mem::take(&mut self.batch);
        let mut usages: Vec<_> = batch.iter().map(Usage::of).collect();
        for is_hashed in [false, true] {
            self.run_connections(batch.iter().zip(&mut usages).collect(), is_hashed);
        }
        for (request, usage) in batch.iter().zip(&usages) {
            self.requests_with_token += usage.with_token;
            *destinations.entry(&request.call.host, &request.call.subjects) += usage;
        }
        self.batch_bytes = 0;
    }

    /// Runs one connection at a time, so that not all need to be held.
    fn run_connections(&mut self, mut batch: Vec<(&Filtered, &mut Usage)>, is_hashed: bool) {
        let key = |request: &Filtered| request.call.departure(is_hashed).connection();
        batch.sort_by_key(|(request, _)| key(request));

        let mut earlier = std::mem::take(&mut self.connections[usize::from(is_hashed)]);
        let mut held_bytes = 0;
        for requests in batch.chunk_by_mut(|a, b| key(a.0) == key(b.0)) {
            let key = key(requests[0].0);
            let mut connection = earlier.remove(&key).unwrap_or_else(|| self.connect());
            for (request, usage) in requests {
                self.send(request, is_hashed, &mut connection, usage);
            }
            if held_bytes < MAX_HELD_BYTES {
                held_bytes +=
                    connection.iter().flatten().flatten().map(Encoder::memory).sum::<usize>();
                self.connections[usize::from(is_hashed)].insert(key, connection);
            }
        }
    }

    fn connect(&self) -> Connection {
        let encoders =
            || TABLE_SIZES.map(|size| CODECS.map(|(codec, _)| Encoder::new(codec, size)));
        self.lanes.iter().map(|_| encoders()).collect()
    }

    /// Counts the lanes that are hashed, or else the others.
    fn send(
        &mut self,
        request: &Filtered,
        is_hashed: bool,
        connection: &mut Connection,
        usage: &mut Usage,
    ) {
        let lanes = self.lanes.iter_mut().zip(connection).zip(&request.changes);
        let mut block = Block::default();
        for (((form, totals), encoders), changes) in lanes {
            if form.is_some_and(Form::is_hashed) != is_hashed {
                continue;
            }
            let (sole, mut hpack) = (form.and_then(sole_setting), [[0; 2]; 2]);
            block.set(&request.block, &changes.default_table);
            let http1_bytes = block.http1_bytes;
            for setting @ (table, codec) in [DEFAULT, (0, 1), (1, 0), TUNED] {
                if let (Some(changes), (1, 0)) = (&changes.large_table, setting) {
                    block.set(&request.block, changes);
                }
                if sole.is_none_or(|sole| sole == setting) {
                    hpack[table][codec] =
                        block.send(&mut encoders[table][codec], &mut totals[table][codec]) as u64;
                }
            }

            let [own, tuned] = [sole.unwrap_or(DEFAULT), TUNED].map(|(t, codec)| hpack[t][codec]);
            let http1_answer = changes.default_table.http1_answer_bytes as u64;
            // HPACK sends an answer as an index.
            let hpack_answer = u64::from(http1_answer > 0);
            let (head, answer) = match request.call.protocol {
                Protocol::Http1 if sole != Some(TUNED) => (http1_bytes as u64, http1_answer),
                _ => (own, hpack_answer),
            };
            let Some(form) = *form else {
                (usage.baseline, usage.tuned_baseline) = (head, tuned);
                continue;
            };
            let (upgraded, references) = (own + hpack_answer, changes.is_reference.into());
            usage[form] = Bytes { head, cold_head: head, answer, upgraded, references };
            if request.is_warm_up {
                usage[form].cold_head = usage[Form::Plain].head;
            }
        }
    }
}

/// The one table size and codec that a form is weighed with. `None` for all.
fn sole_setting(form: Form) -> Option<(usize, usize)> {
    form.learns().then_some(DEFAULT).or(form.is_tuned().then_some(TUNED))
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
