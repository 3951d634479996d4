//! The mesh that the user describes, and the connection that a request would take in it.

use std::time::Duration;

use clap::value_parser;
use hashlink::LruCache;
use serde::Serialize;

use super::place::Place;
use super::sender::Departure;
use crate::read::distinct::hash;

#[derive(Clone, Copy, Serialize, clap::Args)]
#[command(next_help_heading = "Your mesh")]
pub struct Mesh {
    /// Model Istio's sidecars: their peer-metadata headers and their load balancing
    #[arg(long)]
    pub(crate) istio: bool,

    /// Where the egress filter will run
    #[arg(long, value_enum, default_value_t = Place::Upstream)]
    pub(crate) place: Place,

    /// Worker threads of each caller's Envoy; Istio's sidecars have 2 by default
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1024))]
    pub(crate) workers: u32,

    /// Endpoints (pods) of each destination
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=4096))]
    pub(crate) endpoints: u32,

    /// What the hop speaks, where the input does not say
    #[arg(long, value_enum, default_value_t = Protocol::Http2)]
    #[serde(skip)]
    pub(crate) protocol: Protocol,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
pub(crate) enum Protocol {
    Http1,
    Http2,
}

/// Each of Envoy's workers keeps its own connection to each endpoint.
pub(crate) struct Balancer {
    mesh: Mesh,
    requests: u64,
    /// By pool, the endpoint that was picked last.
    turns: LruCache<u64, u32>,
}

impl Balancer {
    pub(crate) fn new(mesh: Mesh) -> Self {
        Self { mesh, requests: 0, turns: LruCache::new(MAX_POOLS) }
    }

    /// `route` stands for a caller and a destination. `arrival` is the connection that brought the
    /// request, if known: one worker serves all of a connection.
    pub(crate) fn pick(&mut self, route: u64, arrival: Option<u64>, time: Duration) -> Departure {
        self.requests += 1;
        let Mesh { workers, endpoints, istio, .. } = self.mesh;
        let worker = hash(arrival.unwrap_or(self.requests)) % u64::from(workers);
        let pool = hash((route, worker));
        // Istio's default is least request, which is random among equals. Envoy's is round robin.
        let endpoint = match istio {
            true => (hash((pool, self.requests)) % u64::from(endpoints)) as u32,
            false => {
                let turn = self.turns.get(&pool).map_or(0, |last| (last + 1) % endpoints);
                self.turns.insert(pool, turn);
                turn
            }
        };
        Departure { pool, endpoint, last_endpoint: endpoints - 1, time }
    }
}

/// How many pools anything is remembered of.
pub(crate) const MAX_POOLS: usize = 32_768;
