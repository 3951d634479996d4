//! Runs the filters on each request, in every form and with each table size.

use hashlink::LruCache;
use jwt_split_core::{Config, EgressOutcome, Header};

use super::block::{Block, Changes};
use super::form::Form;
use super::mesh::MAX_POOLS;
use super::outgoing::{Call, Outgoing};
use super::place::Place;
use super::sender::{Receiver, Sender};

pub(crate) const DEFAULT_TABLE: u32 = 4096;
pub(crate) const LARGE_TABLE: u32 = 65536;

/// One way to send, with one table size.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    /// `None` is the baseline: the same requests without their tokens.
    pub(super) form: Option<Form>,
    pub(super) table_size: u32,
}

impl Lane {
    /// The baselines first, then the forms in order. Table sizes alternate.
    pub(super) fn all(config: &Config, place: Place) -> Vec<Self> {
        let forms = Form::ALL.into_iter().filter(|form| match form {
            Form::Trained => !config.dictionaries.is_empty(),
            Form::References => place == Place::Upstream,
            _ => true,
        });
        let both_sizes =
            |form| [DEFAULT_TABLE, LARGE_TABLE].map(|table_size| Self { form, table_size });
        [None].into_iter().chain(forms.map(Some)).flat_map(both_sizes).collect()
    }

    pub(super) fn is_large(self) -> bool {
        self.table_size == LARGE_TABLE
    }
}

pub(super) struct Filters {
    senders: Vec<(Lane, Option<Sender>)>,
    receiver: Receiver,
    /// One store serves both table sizes, since they supply the same tokens at the same times.
    keeping_receiver: Receiver,
    /// By pool, how many more requests would travel whole after a cold start.
    warm_ups: LruCache<u64, u32>,
}

/// A request, with what each lane does to it.
pub(super) struct Filtered {
    pub(super) call: Call,
    pub(super) block: Block,
    /// `None` for a lane that does as the one before it, which the larger table's mostly does.
    pub(super) changes: Vec<Option<Changes>>,
    /// Whether it would travel whole after a cold start.
    pub(super) is_warm_up: bool,
    pub(super) is_reference: bool,
}

impl Filters {
    pub(super) fn new(config: &Config, place: Place) -> Self {
        let sender = |lane: Lane| {
            // Parts are the same whatever the table.
            let form = lane.form.filter(|&form| form != Form::Parts || !lane.is_large())?;
            let mut config = form.configure(config)?;
            config.hpack_table_size = lane.table_size;
            Some(Sender::new(config, place))
        };
        let keeping = Form::References.configure(config).unwrap_or_default();
        Self {
            senders: Lane::all(config, place).into_iter().map(|it| (it, sender(it))).collect(),
            receiver: Receiver::new(config.clone()),
            keeping_receiver: Receiver::new(keeping),
            warm_ups: LruCache::new(MAX_POOLS),
        }
    }

    /// References expire and share one store, so this must see requests in the input's order.
    pub(super) fn run(&mut self, request: Outgoing) -> Filtered {
        let headers: Vec<Header<'_>> = request.headers.iter().map(|(n, v)| (&**n, &**v)).collect();
        let departure = request.call.departure;
        let (mut warm_up, mut is_reference) = (0, false);
        let mut last_edits = Vec::new();

        let changes = self.senders.iter_mut().map(|(lane, sender)| {
            let receiver = match lane.form {
                None if !lane.is_large() => {
                    return Some(Changes::removing_tokens(&headers, &request.tokens));
                }
                Some(Form::References) => &mut self.keeping_receiver,
                _ => &mut self.receiver,
            };
            let Some(sender) = sender.as_mut().filter(|_| !request.tokens.is_empty()) else {
                return (!lane.is_large()).then(Changes::default);
            };
            let sent = sender.send(&headers, departure, receiver);
            warm_up = sent.warm_up;
            is_reference |= sent.outcome == EgressOutcome::Reference;
            let differs = !lane.is_large() || sent.edits != last_edits;
            let changes = differs.then(|| Changes::by_filter(&headers, &sent));
            last_edits = sent.edits;
            changes
        });
        let changes = changes.collect();

        let is_warm_up = !request.tokens.is_empty() && self.warms_up(departure.pool, warm_up);
        let block = Block::new(&headers, request.tokens.clone().next());
        Filtered { call: request.call, block, changes, is_warm_up, is_reference }
    }

    /// A sender negotiates all at once. A real one would spend the pool's next requests on it.
    fn warms_up(&mut self, pool: u64, more: u32) -> bool {
        let left = self.warm_ups.remove(&pool).unwrap_or(0) + more;
        if left > 1 {
            self.warm_ups.insert(pool, left - 1);
        }
        left > 0
    }
}

impl Filtered {
    /// Roughly the memory that it takes.
    pub(super) fn memory(&self) -> usize {
        let fields: usize = self.changes.iter().flatten().map(Changes::memory).sum();
        let changes = size_of_val(&*self.changes) + fields;
        size_of::<Self>() + self.call.host.len() + self.block.memory() + changes
    }
}
