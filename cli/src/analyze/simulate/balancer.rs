//! The connection that a request would take. Each of Envoy's workers has its own to each endpoint.

use std::time::Duration;

use hashlink::LruCache;
use jwt_split_traffic::{Departure, Request};

use crate::analyze::options::Mesh;
use crate::analyze::read::tokens::AUTHORIZATION;
use crate::sums::hash;

pub(super) struct Balancer {
    mesh: Mesh,
    requests: u64,
    /// By caller the worker that took its latest connection, and by pool the latest endpoint.
    turns: LruCache<u64, u32>,
    /// The worker that serves each captured connection.
    arrivals: LruCache<u64, u32>,
    /// The service of each pod that a log shows as an endpoint, and whether it makes calls too.
    pods: LruCache<String, (u64, bool)>,
}

impl Balancer {
    pub(super) fn new(mesh: Mesh) -> Self {
        let (turns, arrivals) = (LruCache::new(REMEMBERED), LruCache::new(REMEMBERED));
        Self { mesh, requests: 0, turns, arrivals, pods: LruCache::new(REMEMBERED) }
    }

    /// Where it goes as it is balanced, and with a hash on `authorization`. Also tells whether its
    /// endpoint makes calls of its own.
    pub(super) fn pick(
        &mut self,
        request: &Request,
        caller: u64,
        service: u64,
        time: Duration,
    ) -> (Departure, Departure, bool) {
        self.requests += 1;
        let Mesh { workers, endpoints, istio, .. } = self.mesh;
        let among = |hash: u64, choices: u32| (hash % u64::from(choices)) as u32;
        // One worker serves all of a connection. The kernel picks it at random, but a guess that
        // two connections share one would promise repeats that may not come.
        let worker = match &request.captured {
            Some(captured) => {
                let known = self.arrivals.get(&captured.connection).copied();
                let worker = known.unwrap_or_else(|| self.next_turn(caller, workers));
                self.arrivals.insert(captured.connection, worker);
                worker
            }
            None => among(hash(self.requests), workers),
        };
        let pool = hash((caller, service, worker));
        // Istio's default is least request, which is random among equals. Envoy's is round robin.
        let endpoint = match istio {
            true => among(hash((pool, self.requests)), endpoints),
            false => self.next_turn(pool, endpoints),
        };
        let balanced = Departure { service, pool, endpoint, time };

        let callers_pod = request.caller.as_ref().and_then(|address| self.pods.get_mut(address));
        let callers_service = callers_pod.filter(|_| endpoints > 1).map(|(service, calls)| {
            *calls = true;
            *service
        });
        let token =
            request.credentials.iter().find(|it| it.header.as_deref() == Some(AUTHORIZATION));
        let hashed = token.map_or(balanced, |token| {
            let endpoint = among(hash(&token.value), endpoints);
            // Where the same hash chose the caller, all of a token's calls leave from one pod.
            let pool = callers_service.map_or(pool, |it| hash((it, endpoint, service, worker)));
            Departure { pool, endpoint, ..balanced }
        });
        let goes_on = request.endpoint.clone().is_some_and(|address| {
            let calls = self.pods.get(&address).is_some_and(|&(_, calls)| calls);
            self.pods.insert(address, (service, calls));
            calls
        });
        (balanced, hashed, goes_on)
    }

    fn next_turn(&mut self, key: u64, choices: u32) -> u32 {
        let turn = self.turns.get(&key).map_or(0, |last| (last + 1) % choices);
        self.turns.insert(key, turn);
        turn
    }
}

const REMEMBERED: usize = 65_536;
