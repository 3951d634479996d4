//! What is known of the peers that requests go to, in bounded memory.
//!
//! Ahead of the router a peer is a whole [`Cluster`]. Upstream of it, a peer is one [`Connection`].

mod cluster;
mod connection;
mod endpoints;
mod negotiation;
mod standing;

use hashlink::LruCache;
use xxhash_rust::xxh64::xxh64;

pub(super) use self::standing::Standing;
use self::{cluster::Cluster, connection::Connection, negotiation::Turn};
use super::{
    indexing::{Estimate, Sightings, Tables},
    note,
    references::Trust,
    refusal, scope,
};
use crate::{
    Config, EgressOutcome, Header,
    host::EgressHost,
    wire::{Answer, Support, Version},
};

/// A peer that is forgotten only has to negotiate again.
pub(super) struct Peers {
    known: LruCache<u64, Peer>,
    /// By endpoint, when a request last found no connection to it open.
    openings: LruCache<u64, u64>,
    /// Puts requests and responses in order.
    serial: u64,
}

pub(super) struct Peer {
    key: u64,
    kind: Kind,
    estimate: Estimate,
    /// As last reported.
    standing: Option<Standing>,
}

enum Kind {
    Cluster(Cluster),
    Connection(Connection),
}

/// Ties a response to the peer that its request went to.
#[derive(Debug)]
pub(super) struct Contact {
    pub(super) serial: u64,
    way: Way,
}

#[derive(Clone, Copy, Debug)]
enum Way {
    Cluster { key: u64, turn: Option<Turn> },
    Connection { key: u64 },
    Opening { endpoint: u64 },
}

/// How to treat a peer for one request.
#[derive(Clone, Copy)]
pub(super) struct Stance {
    /// `None` while tokens must stay whole.
    pub(super) support: Option<Support>,
    pub(super) offers: bool,
}

impl Peers {
    pub(super) fn new() -> Self {
        Self { known: LruCache::new(MAX_PEERS), openings: LruCache::new(MAX_PEERS), serial: 0 }
    }

    /// Finds the request's peer, or the reason to leave the request alone.
    pub(super) fn contact(
        &mut self,
        config: &Config,
        has_room: bool,
        host: &impl EgressHost,
    ) -> Result<(Contact, Stance), EgressOutcome> {
        self.serial += 1;
        let negotiates = config.negotiate && !config.observe_only;
        let (way, agreed) = match host.endpoint() {
            Some(endpoint) => self.with_connection(xxh64(&endpoint, 0), config, host)?,
            // Without the offer, a route that removes the marker would look like a missing filter.
            None => self.with_cluster(config, negotiates && !has_room, host)?,
        };
        let contact = Contact { serial: self.serial, way };
        let stance = match agreed {
            _ if config.observe_only => Stance { support: Some(Support::ALL), offers: false },
            _ if !negotiates => {
                let version = agreed.and_then(|agreed| agreed.version).unwrap_or(Version::Split1);
                Stance { support: Some(Support::assumed(version)), offers: false }
            }
            None if !has_room => return Err(EgressOutcome::NoRoom),
            support => Stance { support, offers: support.is_none() || !contact.is_connection() },
        };
        Ok((contact, stance))
    }

    /// A request with nothing to split can open a connection too.
    pub(super) fn on_passing(&mut self, host: &impl EgressHost) {
        if !self.openings.is_empty()
            && host.connection().is_none()
            && let Some(endpoint) = host.endpoint()
        {
            self.serial += 1;
            self.openings.insert(xxh64(&endpoint, 0), self.serial);
        }
    }

    pub(super) fn get(&mut self, contact: &Contact) -> Option<&mut Peer> {
        match contact.way {
            Way::Cluster { key, .. } | Way::Connection { key } => self.known.peek_mut(&key),
            Way::Opening { .. } => None,
        }
    }

    /// `answer` is `None` if the response has none. Gives the peer's standing if that has changed.
    pub(super) fn on_response(
        &mut self,
        contact: &Contact,
        answer: Option<Answer>,
        host: &impl EgressHost,
    ) -> Option<Standing> {
        self.serial += 1;
        let now = self.serial;
        let peer = match contact.way {
            // The host describes the latest attempt, which after a hedge is another one.
            Way::Opening { endpoint } => host
                .connection()
                .filter(|_| {
                    host.note().and_then(|text| note::attempt(&text)) == Some(contact.serial)
                })
                .and_then(|id| self.connection(connection_key(endpoint, id), endpoint)),
            _ => self.get(contact),
        }?;
        let standing = match (&mut peer.kind, contact.way) {
            (Kind::Connection(connection), _) => {
                connection.on_response(contact.serial, now, answer);
                match answer {
                    // One on other terms costs a single offer.
                    Some(Answer::Receipt(_)) => None,
                    Some(Answer::Terms(_)) => connection.agreed().map(Standing::on),
                    None if peer.standing == Some(Standing::Unanswered) => None,
                    None => (!refusal::is_load_shedding(host)).then_some(Standing::Unanswered),
                }
            }
            (Kind::Cluster(cluster), Way::Cluster { key, turn }) => {
                let went_elsewhere = || host.cluster().is_some_and(|name| xxh64(&name, 0) != key);
                cluster.on_response(turn, answer, went_elsewhere, host);
                cluster.standing()
            }
            _ => None,
        };
        standing.filter(|&new| peer.standing.replace(new) != Some(new))
    }

    /// The request ended with no word from the peer.
    pub(super) fn on_silence(&mut self, contact: &Contact) {
        if let Way::Cluster { turn: Some(turn), .. } = contact.way
            && let Some(Peer { kind: Kind::Cluster(cluster), .. }) = self.get(contact)
        {
            cluster.on_silence(turn);
        }
    }

    fn with_cluster(
        &mut self,
        config: &Config,
        lacks_room: bool,
        host: &impl EgressHost,
    ) -> Result<(Way, Option<Support>), EgressOutcome> {
        let key = cluster_in_scope(config, host)?;
        if host.cluster_may_be_stale() {
            return Err(EgressOutcome::UnsureRoute);
        }
        if lacks_room {
            return Err(EgressOutcome::NoRoom);
        }
        if self.known.get(&key).is_none() {
            self.known.insert(key, Peer::new(key, Kind::Cluster(Cluster::new())));
        }
        let Some(Peer { kind: Kind::Cluster(cluster), .. }) = self.known.peek_mut(&key) else {
            return Err(EgressOutcome::UnsureRoute);
        };
        let (turn, agreed) = cluster.on_request(config, host)?;
        Ok((Way::Cluster { key, turn }, agreed))
    }

    fn with_connection(
        &mut self,
        endpoint: u64,
        config: &Config,
        host: &impl EgressHost,
    ) -> Result<(Way, Option<Support>), EgressOutcome> {
        let Some(key) = host.connection().map(|id| connection_key(endpoint, id)) else {
            self.openings.insert(endpoint, self.serial);
            return cluster_in_scope(config, host).map(|_| (Way::Opening { endpoint }, None));
        };
        let agreed = match self.connection(key, endpoint) {
            Some(Peer { kind: Kind::Connection(connection), .. }) => connection.agreed(),
            _ => None,
        };
        // A connection serves one cluster, and only those in scope get to answer.
        if agreed.is_none() {
            cluster_in_scope(config, host)?;
        }
        Ok((Way::Connection { key }, agreed))
    }

    /// A host may tell connections apart by their ports, which come round again. So a connection
    /// is taken for a new one unless it has been heard since the last one to its endpoint was
    /// opened. That is seldom wrong, as one is opened only when all the others are busy.
    fn connection(&mut self, key: u64, endpoint: u64) -> Option<&mut Peer> {
        let opened = self.openings.get(&endpoint).copied().unwrap_or_else(|| {
            self.openings.insert(endpoint, self.serial);
            self.serial
        });
        let is_the_same = matches!(
            self.known.get(&key),
            Some(Peer { kind: Kind::Connection(known), .. }) if known.heard() >= opened
        );
        if !is_the_same {
            self.known.insert(key, Peer::new(key, Kind::Connection(Connection::new(self.serial))));
        }
        self.known.peek_mut(&key)
    }
}

impl Peer {
    fn new(key: u64, kind: Kind) -> Self {
        Self { key, kind, estimate: Estimate::default(), standing: None }
    }

    pub(super) fn indexing_pays(
        &mut self,
        data: &[u8],
        headers: &[Header<'_>],
        table_size: u32,
        sightings: &mut Sightings,
    ) -> bool {
        let count = match &self.kind {
            Kind::Cluster(cluster) => cluster.endpoint_count(),
            Kind::Connection(_) => 1,
        };
        let tables = Tables { peer: self.key, size: table_size, count };
        self.estimate.pays(data, headers, &tables, sightings)
    }

    /// Only a connection leads to one store.
    pub(super) fn trust(&mut self) -> Option<&mut Trust> {
        match &mut self.kind {
            Kind::Connection(connection) => Some(&mut connection.trust),
            Kind::Cluster(_) => None,
        }
    }
}

impl Contact {
    pub(super) fn is_connection(&self) -> bool {
        !matches!(self.way, Way::Cluster { .. })
    }
}

/// The hash of the cluster's name.
fn cluster_in_scope(config: &Config, host: &impl EgressHost) -> Result<u64, EgressOutcome> {
    let cluster = host.cluster().filter(|cluster| scope::includes(config, cluster));
    cluster.map(|name| xxh64(&name, 0)).ok_or(EgressOutcome::OtherDestination)
}

/// Two connections may have one local port, if they lead to different endpoints.
fn connection_key(endpoint: u64, id: u64) -> u64 {
    xxh64(&id.to_le_bytes(), endpoint)
}

const MAX_PEERS: usize = 4096;
