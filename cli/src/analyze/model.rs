//! Sends each request in every form, through each codec with each table size.

use jwt_split_core::{Config, Format};
use jwt_split_traffic::hpack::{Codec, Encoder};

use super::block::{Block, Changes};
use super::outgoing::Outgoing;
use super::report::{Cost, Form, Totals};
use crate::place::Place;
use crate::sender::{Receiver, Sender};

pub(super) const DEFAULT_TABLE: u32 = 4096;
pub(super) const LARGE_TABLE: u32 = 65536;
pub(super) const NGHTTP2: &str = "nghttp2";
pub(super) const OGHTTP2: &str = "oghttp2";
const CODECS: [(Codec, &str); 2] = [(Codec::Nghttp2, NGHTTP2), (Codec::Oghttp2, OGHTTP2)];

pub(super) struct Model {
    lanes: Vec<Lane>,
    receiver: Receiver,
    /// One store serves both table sizes, since they supply the same tokens at the same times.
    keeping_receiver: Receiver,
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

/// What the lanes with references do to one request.
pub(super) struct Referred(Vec<Changes>);

impl Model {
    pub(super) fn new(config: &Config, place: Place) -> Self {
        let is_authorization = config.headers == Config::default().headers;
        let forms = [
            (None, true),
            (Some(Form::Plain), true),
            (Some(Form::Parts), is_authorization),
            (Some(Form::Packed), true),
            (Some(Form::Trained), !config.dictionaries.is_empty()),
            (Some(Form::References), is_authorization && place == Place::Upstream),
        ];
        let forms = forms.into_iter().filter_map(|(form, applies)| applies.then_some(form));

        let lane = |form: Option<Form>, table_size| {
            let filter = form.and_then(|form| configure(config, form)).map(|mut config| {
                config.hpack_table_size = table_size;
                Sender::new(config, place)
            });
            Lane { form, table_size, filter, totals: Default::default() }
        };
        let both_sizes = |form| [DEFAULT_TABLE, LARGE_TABLE].map(|size| lane(form, size));
        Self {
            lanes: forms.flat_map(both_sizes).collect(),
            receiver: Receiver::new(config.clone()),
            keeping_receiver: Receiver::new(
                configure(config, Form::References).unwrap_or_default(),
            ),
            tokens: 0,
        }
    }

    pub(super) fn connect(&self) -> Connection {
        let encoders = |lane: &Lane| CODECS.map(|c| Encoder::new(c.0, lane.table_size as usize));
        Connection(self.lanes.iter().map(encoders).collect())
    }

    /// References expire and share one store, so this must see requests in the input's order.
    pub(super) fn refer(&mut self, request: &Outgoing) -> Referred {
        let lanes = self.lanes.iter_mut().filter(|lane| lane.form == Some(Form::References));
        Referred(lanes.map(|lane| lane.filter(request, &mut self.keeping_receiver)).collect())
    }

    pub(super) fn send(&mut self, request: &Outgoing, referred: &Referred, on: &mut Connection) {
        self.tokens += u64::from(request.token.is_some());
        let (unchanged, mut referred) = (Block::new(request), referred.0.iter());

        for (lane, encoders) in self.lanes.iter_mut().zip(&mut on.0) {
            let mut block = unchanged.clone();
            match lane.form {
                None => block.remove_token(),
                Some(Form::References) => referred.next().into_iter().for_each(|c| block.apply(c)),
                Some(_) => block.apply(&lane.filter(request, &mut self.receiver)),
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

impl Lane {
    fn filter(&mut self, request: &Outgoing, receiver: &mut Receiver) -> Changes {
        let Some(filter) = self.filter.as_mut().filter(|_| request.token.is_some()) else {
            return Changes::default();
        };
        let headers: Vec<_> = request.headers.iter().map(|(n, v)| (&**n, &**v)).collect();
        Changes::new(&headers, &filter.send(&headers, request.departure, receiver).0)
    }
}

/// The filters' configuration for a form, if it needs the filters.
pub(super) fn configure(config: &Config, form: Form) -> Option<Config> {
    let mut config = config.clone();
    match form {
        Form::Plain => return None,
        Form::Parts => (config.format, config.dictionaries) = (Format::Parts, Vec::new()),
        Form::Packed => config.dictionaries.clear(),
        Form::Trained => {}
        Form::References => config.references = true,
    }
    Some(config)
}
