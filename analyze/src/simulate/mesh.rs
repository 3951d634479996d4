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

    /// What sends the requests; it matters only before routing
    #[arg(long, value_enum)]
    #[serde(skip)]
    pub(crate) caller: Option<Caller>,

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

impl Mesh {
    /// `jwt_authn` clears the route, so a filter before routing cannot tell where a request goes.
    pub(crate) fn leaves_tokens_whole(self) -> bool {
        self.place == Place::AheadOfRouter && self.caller == Some(Caller::VerifyingGateway)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Caller {
    /// A sidecar, or a gateway that does not verify tokens
    Sidecar,
    /// A gateway with a RequestAuthentication or jwt_authn
    VerifyingGateway,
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
    /// By caller, the worker that took its latest connection.
    workers: Turns,
    /// By pool, the endpoint that was picked last.
    endpoints: Turns,
    /// The worker that serves each captured connection.
    arrivals: LruCache<u64, u32>,
}

impl Balancer {
    pub(crate) fn new(mesh: Mesh) -> Self {
        let (workers, endpoints) = (Turns::among(mesh.workers), Turns::among(mesh.endpoints));
        Self { mesh, requests: 0, workers, endpoints, arrivals: LruCache::new(MAX_POOLS) }
    }

    /// `arrival` is the connection that brought the request, if known: one worker serves all of a
    /// connection.
    pub(crate) fn pick(
        &mut self,
        caller: u64,
        service: u64,
        arrival: Option<u64>,
        time: Duration,
    ) -> Departure {
        self.requests += 1;
        let Mesh { workers, endpoints, istio, .. } = self.mesh;
        let worker = match arrival {
            Some(connection) => u64::from(self.worker_of(caller, connection)),
            None => hash(self.requests) % u64::from(workers),
        };
        let pool = hash((caller, service, worker));
        // Istio's default is least request, which is random among equals. Envoy's is round robin.
        let endpoint = match istio {
            true => (hash((pool, self.requests)) % u64::from(endpoints)) as u32,
            false => self.endpoints.next(pool),
        };
        Departure { service, pool, endpoint, time }
    }

    /// Every caller and worker picks the same endpoint for a token.
    pub(crate) fn by_hash(&self, token: &str) -> u32 {
        (hash(token) % u64::from(self.mesh.endpoints)) as u32
    }

    /// The kernel picks at random, but a guess that two connections share a worker would promise
    /// repeats that may not come.
    fn worker_of(&mut self, caller: u64, connection: u64) -> u32 {
        let known = self.arrivals.get(&connection).copied();
        let worker = known.unwrap_or_else(|| self.workers.next(caller));
        self.arrivals.insert(connection, worker);
        worker
    }
}

/// Round robin, for each key by itself.
struct Turns {
    choices: u32,
    last: LruCache<u64, u32>,
}

impl Turns {
    fn among(choices: u32) -> Self {
        Self { choices, last: LruCache::new(MAX_POOLS) }
    }

    fn next(&mut self, key: u64) -> u32 {
        let turn = self.last.get(&key).map_or(0, |last| (last + 1) % self.choices);
        self.last.insert(key, turn);
        turn
    }
}

/// How many pools anything is remembered of.
pub(crate) const MAX_POOLS: usize = 32_768;
