//! Runs the filters on each request, in every form and with each table size.

use hashlink::LruCache;
use jwt_split_core::{Config, Header};

use super::block::Block;
use super::form::Form;
use super::lane::{Events, Lane, LaneChanges};
use super::mesh::MAX_POOLS;
use super::outgoing::{Call, Outgoing};
use super::place::Place;
use super::sender::Receiver;

pub(super) struct Filters {
    lanes: Vec<Lane>,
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
    pub(super) changes: Vec<LaneChanges>,
    /// Whether it would travel whole after a cold start.
    pub(super) is_warm_up: bool,
    pub(super) is_reference: bool,
}

impl Filters {
    pub(super) fn new(config: &Config, place: Place) -> Self {
        let keeping = Form::References.configure(config).unwrap_or_default();
        Self {
            lanes: Lane::all(config, place),
            receiver: Receiver::new(config.clone()),
            keeping_receiver: Receiver::new(keeping),
            warm_ups: LruCache::new(MAX_POOLS),
        }
    }

    /// The form of each lane.
    pub(super) fn forms(&self) -> impl Iterator<Item = Option<Form>> {
        self.lanes.iter().map(|lane| lane.form)
    }

    /// References expire and share one store, so this must see requests in the input's order.
    pub(super) fn run(&mut self, request: Outgoing) -> Filtered {
        let headers: Vec<Header<'_>> = request.headers.iter().map(|(n, v)| (&**n, &**v)).collect();
        let mut events = Events::default();
        let send = |lane: &mut Lane| {
            let receiver = match lane.form {
                Some(Form::References) => &mut self.keeping_receiver,
                _ => &mut self.receiver,
            };
            lane.send(&request, &headers, receiver, &mut events)
        };
        let changes = self.lanes.iter_mut().map(send).collect();

        let (Events { warm_up, is_reference }, departure) = (events, request.call.departure);
        let is_warm_up = request.has_tokens() && self.warms_up(departure.pool, warm_up);
        let block = Block::new(&headers, request.main_header());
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
        let changes: usize = self.changes.iter().map(LaneChanges::memory).sum();
        size_of::<Self>() + self.call.host.len() + self.block.memory() + changes
    }
}
