//! Sends each request in every form, through each codec with each table size.

use jwt_split_core::{Config, Edit, Format, Header};
use jwt_split_traffic::hpack::{Codec, Encoder, Field};

use super::outgoing::Outgoing;
use super::report::{Cost, Form, Totals};
use crate::sender::Sender;

pub(super) const DEFAULT_TABLE: u32 = 4096;
pub(super) const LARGE_TABLE: u32 = 65536;
pub(super) const NGHTTP2: &str = "nghttp2";
pub(super) const OGHTTP2: &str = "oghttp2";
const CODECS: [(Codec, &str); 2] = [(Codec::Nghttp2, NGHTTP2), (Codec::Oghttp2, OGHTTP2)];

pub(super) struct Model {
    lanes: Vec<Lane>,
    tokens: u64,
}

/// One way to send, with one table size.
struct Lane {
    /// `None` is the baseline: the same requests without their tokens.
    form: Option<Form>,
    table_size: u32,
    filter: Option<Sender>,
    /// By codec.
    totals: [Totals; 2],
}

/// The HPACK tables of one connection, by lane and codec.
pub(super) struct Connection(Vec<[Encoder; 2]>);

impl Model {
    pub(super) fn new(config: &Config) -> Self {
        let mut forms = vec![None, Some(Form::Plain)];
        forms.extend((config.headers == Config::default().headers).then_some(Some(Form::Parts)));
        forms.push(Some(Form::Packed));
        forms.extend((!config.dictionaries.is_empty()).then_some(Some(Form::Trained)));

        let lane = |form: Option<Form>, table_size| {
            let filter = form.and_then(|form| configure(config, form)).map(|mut config| {
                config.hpack_table_size = table_size;
                Sender::new(config)
            });
            Lane { form, table_size, filter, totals: Default::default() }
        };
        let both_sizes = |form| [DEFAULT_TABLE, LARGE_TABLE].map(|size| lane(form, size));
        Self { lanes: forms.into_iter().flat_map(both_sizes).collect(), tokens: 0 }
    }

    pub(super) fn connect(&self) -> Connection {
        let encoders = |lane: &Lane| CODECS.map(|c| Encoder::new(c.0, lane.table_size as usize));
        Connection(self.lanes.iter().map(encoders).collect())
    }

    pub(super) fn send(&mut self, request: &Outgoing, connection: &mut Connection) {
        self.tokens += u64::from(request.token.is_some());
        let headers: Vec<Header<'_>> = request.headers.iter().map(|(n, v)| (&**n, &**v)).collect();
        let measured: Vec<_> = headers.iter().map(|(n, v)| Field::new(n, v)).collect();

        for (lane, encoders) in self.lanes.iter_mut().zip(&mut connection.0) {
            let mut block = Block { fields: measured.clone(), token: request.token };
            match (request.token, lane.form, &mut lane.filter) {
                (Some(position), None, _) => {
                    block.fields.remove(position);
                    block.token = None;
                }
                (Some(_), _, Some(filter)) => {
                    block.edit(&headers, &filter.send(&headers, request.connection).0);
                }
                _ => {}
            }
            for (encoder, totals) in encoders.iter_mut().zip(&mut lane.totals) {
                block.send(encoder, totals);
            }
        }
    }

    pub(super) fn costs(&self) -> Vec<Cost> {
        let mut costs = Vec::new();
        // The first two lanes are the baselines, and table sizes alternate.
        for (lane, baseline) in self.lanes.iter().zip(self.lanes[..2].iter().cycle()) {
            let Some(format) = lane.form else { continue };
            for (i, (_, codec)) in CODECS.into_iter().enumerate() {
                let hpack = lane.totals[i].means(baseline.totals[i].bytes, self.tokens);
                costs.push(Cost { format, codec, table_size: lane.table_size, hpack });
            }
        }
        costs
    }
}

/// The filters' configuration for a form, if it needs the filters.
pub(super) fn configure(config: &Config, form: Form) -> Option<Config> {
    let mut config = config.clone();
    if form != Form::Trained {
        config.dictionaries.clear();
    }
    if form == Form::Parts {
        config.format = Format::Parts;
    }
    (form != Form::Plain).then_some(config)
}

/// One request's header block.
struct Block {
    fields: Vec<Field>,
    /// The field that holds the token, or most of it.
    token: Option<usize>,
}

impl Block {
    fn edit(&mut self, headers: &[Header<'_>], edits: &[Edit]) {
        // One edit alone is the offer, or the token rewritten in place.
        let mut longest = 0;
        for Edit { name, value } in edits {
            let Some(value) = value else { continue };
            let field = Field::new(name.as_bytes(), value);
            let present = headers.iter().position(|header| header.0 == name.as_bytes());
            let position = present.unwrap_or(self.fields.len());
            match self.fields.get_mut(position) {
                Some(old) => *old = field,
                None => self.fields.push(field),
            }
            if edits.len() > 1 && value.len() > longest {
                (longest, self.token) = (value.len(), Some(position));
            }
        }
    }

    fn send(&self, encoder: &mut Encoder, totals: &mut Totals) {
        for (position, field) in self.fields.iter().enumerate() {
            let sent = encoder.send(field);
            totals.bytes += sent.bytes as u64;
            if self.token.is_some() {
                totals.evicted_bytes += sent.evicted_bytes as u64;
            }
            totals.hits += u64::from(sent.hit && self.token == Some(position));
        }
    }
}
