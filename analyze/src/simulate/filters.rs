//! Runs the filters on each request, in every form and with each table size.

use std::collections::HashSet;
use std::time::Duration;

use hashlink::LruCache;
use jwt_split_core::Config;

use super::block::Block;
use super::form::Form;
use super::lane::{Lane, LaneChanges};
use super::mesh::{MAX_POOLS, Mesh};
use super::outgoing::{Call, Outgoing};

pub(super) struct Filters {
    mesh: Mesh,
    lanes: Vec<Lane>,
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
}

impl Filters {
    pub(super) fn new(config: &Config, mesh: Mesh) -> Self {
        Self { mesh, lanes: Lane::all(config, mesh), warm_ups: LruCache::new(MAX_POOLS) }
    }

    /// Starts afresh the lanes that `config` bears on.
    pub(super) fn reconfigure(&mut self, config: &Config) {
        for lane in self.lanes.iter_mut().filter(|lane| !lane.learns()) {
            *lane = Lane::new(lane.form, config, self.mesh);
        }
    }

    /// The form of each lane.
    pub(super) fn forms(&self) -> impl Iterator<Item = Option<Form>> {
        self.lanes.iter().map(|lane| lane.form)
    }

    /// Lets the filters learn from `requests`, up to `most_passes` times over. A recording is
    /// short, and a mesh that runs all month has learned long since.
    pub(super) fn rehearse(&mut self, requests: &[Outgoing], most_passes: usize) {
        let Some(last) = requests.last() else { return };
        let connections = requests.iter().map(|request| request.call.departure(false).connection());
        let calls = connections.collect::<HashSet<_>>().len() * CALLS_TO_TEACH;
        let passes = calls.div_ceil(requests.len()).min(most_passes);
        // The pause lets every reference expire, or the same tokens would seem to return.
        let pause = Duration::from_secs(u64::from(Config::default().reference_seconds) + 1);
        let length = last.call.departure(false).time.saturating_add(pause);
        for lane in self.lanes.iter_mut().filter(|lane| lane.learns()) {
            // Sampling comes first, or connections would be taught a first draft and keep it long.
            requests.iter().take(CALLS_TO_SAMPLE).for_each(|request| lane.sample(request));
            lane.wait(length);
            for _ in 0..passes {
                requests.iter().for_each(|request| _ = lane.send(request, &request.borrowed()));
                lane.wait(length);
            }
        }
    }

    /// References expire and share one store, so this must see requests in the input's order.
    pub(super) fn run(&mut self, request: Outgoing) -> Filtered {
        let headers = request.borrowed();
        let send = |lane: &mut Lane| lane.send(&request, &headers);
        let changes: Vec<_> = self.lanes.iter_mut().map(send).collect();

        let built_in = self.forms().position(|form| form == Some(Form::Packed));
        let warm_up = built_in.map_or(0, |lane| changes[lane].warm_up);
        let pool = request.call.departure(false).pool;
        let is_warm_up = request.has_tokens() && self.warms_up(pool, warm_up);
        let block = Block::new(&headers, request.main_header());
        Filtered { call: request.call, block, changes, is_warm_up }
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

const CALLS_TO_SAMPLE: usize = 2048;
/// A connection that has carried this many has been taught all but the least useful dictionaries.
const CALLS_TO_TEACH: usize = 64;
