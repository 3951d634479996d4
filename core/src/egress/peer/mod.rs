//! What is known of the peers that requests go to, in bounded memory.
//!
//! Ahead of the router a peer is a whole [`Cluster`]. Upstream of it, a peer is one [`Connection`],
//! or a [`Tunnel`] where the host cannot tell those apart.

mod cluster;
mod connection;
mod endpoints;
mod negotiation;
mod openings;
mod standing;
mod tunnel;

use hashlink::LruCache;
use xxhash_rust::xxh64::xxh64;

pub(super) use self::standing::Standing;
use self::{
    cluster::Cluster,
    connection::Connection,
    negotiation::Turn,
    openings::{Openings, Pool},
    tunnel::Tunnel,
};
use super::{
    indexing::{Estimate, Sightings, Tables},
    note,
    references::Trust,
    refusal, scope,
    teaching::Pupil,
};
use crate::{
    Config, EgressOutcome, Header,
    host::{ConnectionIds, EgressHost, Place},
    wire::{Answer, Support, Version},
};

/// A peer that is forgotten only has to negotiate again.
pub(super) struct Peers {
    known: LruCache<u64, Peer>,
    openings: Openings,
    /// Whether any peer depends on seeing connections being opened.
    watches_openings: bool,
    /// Puts requests and responses in order.
    serial: u64,
}

pub(super) struct Peer {
    key: u64,
    far_end: FarEnd,
    estimate: Estimate,
    /// As last reported.
    standing: Option<Standing>,
}

/// The most that the filter's [`Place`] lets it know.
enum FarEnd {
    Cluster(Cluster),
    Connection(Connection),
    Tunnel(Tunnel),
}

/// Ties a response to the peer that its request went to.
#[derive(Debug)]
pub(super) struct Contact {
    pub(super) serial: u64,
    pub(super) place: Place,
    link: Link,
}

#[derive(Clone, Copy, Debug)]
enum Link {
    Peer {
        key: u64,
        turn: Option<Turn>,
    },
    /// The request opens a connection, which only its response will identify.
    Opening(Pool, ConnectionIds),
}

/// How to treat a peer for one request.
pub(super) struct Stance {
    /// `None` while tokens must stay whole.
    pub(super) support: Option<Support>,
    pub(super) offers: bool,
}

impl Peers {
    pub(super) fn new() -> Self {
        Self {
            known: LruCache::new(MAX_PEERS),
            openings: Openings::new(),
            watches_openings: false,
            serial: 0,
        }
    }

    /// Finds the request's peer, or the reason to leave the request alone.
    pub(super) fn contact(
        &mut self,
        config: &Config,
        place: Place,
        has_room: bool,
        host: &impl EgressHost,
    ) -> Result<(Contact, Stance), EgressOutcome> {
        self.serial += 1;
        let negotiates = config.negotiate && !config.observe_only;
        // Without the offer, a route that removes the marker would look like a missing filter.
        let lacks_room = negotiates && !has_room;
        let (link, agreed) = match place {
            Place::AheadOfRouter => self.with_cluster(config, lacks_room, host),
            Place::Upstream { endpoint, ids: ConnectionIds::Shared } => {
                self.with_tunnel(endpoint, config, lacks_room, host)
            }
            Place::Upstream { endpoint, ids } => self.with_connection(endpoint, ids, config, host),
        }?;
        let contact = Contact { serial: self.serial, place, link };
        let stance = match agreed {
            _ if config.observe_only => Stance { support: Some(Support::ALL), offers: false },
            _ if !negotiates => {
                let version = agreed.and_then(|agreed| agreed.version).unwrap_or(Version::Split1);
                Stance { support: Some(Support::assumed(version)), offers: false }
            }
            None if !has_room => return Err(EgressOutcome::NoRoom),
            support => Stance { offers: support.is_none() || !place.knows_connection(), support },
        };
        Ok((contact, stance))
    }

    /// A request with nothing to split can open a connection too.
    pub(super) fn on_passing(&mut self, host: &impl EgressHost) {
        if self.watches_openings
            && host.connection().is_none()
            && let Place::Upstream { endpoint, ids } = host.place()
        {
            self.serial += 1;
            self.on_opening(endpoint, ids, host);
        }
    }

    pub(super) fn get(&mut self, contact: &Contact) -> Option<&mut Peer> {
        match contact.link {
            Link::Peer { key, .. } => self.known.peek_mut(&key),
            Link::Opening(..) => None,
        }
    }

    /// `answer` is `None` if the response has none. Gives the peer's standing if that has changed.
    pub(super) fn on_response(
        &mut self,
        contact: &Contact,
        answer: Option<&Answer>,
        host: &impl EgressHost,
    ) -> Option<Standing> {
        self.serial += 1;
        let now = self.serial;
        let (key, turn) = match contact.link {
            Link::Peer { key, turn } => (key, turn),
            // The host describes the latest attempt, which after a hedge is another one.
            Link::Opening(pool, ids) => {
                host.note().filter(|text| note::attempt(text) == Some(contact.serial))?;
                let key = connection_key(pool.endpoint, host.connection()?);
                if self.same_connection(key, ids, || Some(pool.cluster)).is_none() {
                    self.add_connection(key, pool, ids);
                }
                (key, None)
            }
        };
        let peer = self.known.peek_mut(&key)?;
        let standing = match &mut peer.far_end {
            FarEnd::Connection(connection) => {
                connection.on_response(contact.serial, now, answer);
                match answer {
                    // One on other terms costs a single offer.
                    Some(Answer::Receipt(_)) => None,
                    Some(_) => connection.agreed().map(Standing::on),
                    None if peer.standing == Some(Standing::Unanswered) => None,
                    None => (!refusal::is_load_shedding(host)).then_some(Standing::Unanswered),
                }
            }
            FarEnd::Cluster(cluster) => {
                let went_elsewhere = || self::cluster(host).is_some_and(|now| now != key);
                cluster.on_response(turn, answer, went_elsewhere, host);
                cluster.standing()
            }
            FarEnd::Tunnel(tunnel) => {
                tunnel.on_response(contact.serial, turn, answer, host);
                tunnel.standing()
            }
        };
        standing.filter(|&new| peer.standing.replace(new) != Some(new))
    }

    /// The request ended with no word from the peer.
    pub(super) fn on_silence(&mut self, contact: &Contact) {
        let Link::Peer { turn: Some(turn), .. } = contact.link else { return };
        match self.get(contact).map(|peer| &mut peer.far_end) {
            Some(FarEnd::Cluster(cluster)) => cluster.on_silence(turn),
            Some(FarEnd::Tunnel(tunnel)) => tunnel.on_silence(turn),
            _ => {}
        }
    }

    fn known_or(&mut self, key: u64, new: impl FnOnce() -> FarEnd) -> Option<&mut FarEnd> {
        if self.known.get(&key).is_none() {
            self.known.insert(key, Peer::new(key, new()));
        }
        self.known.peek_mut(&key).map(|peer| &mut peer.far_end)
    }

    fn with_cluster(
        &mut self,
        config: &Config,
        lacks_room: bool,
        host: &impl EgressHost,
    ) -> Result<(Link, Option<Support>), EgressOutcome> {
        let key = cluster_in_scope(config, host)?;
        if host.cluster_may_be_stale() {
            return Err(EgressOutcome::UnsureRoute);
        }
        if lacks_room {
            return Err(EgressOutcome::NoRoom);
        }
        let Some(FarEnd::Cluster(cluster)) = self.known_or(key, || FarEnd::Cluster(Cluster::new()))
        else {
            return Err(EgressOutcome::UnsureRoute);
        };
        let (turn, agreed) = cluster.on_request(config, host)?;
        Ok((Link::Peer { key, turn }, agreed))
    }

    fn with_tunnel(
        &mut self,
        endpoint: u64,
        config: &Config,
        lacks_room: bool,
        host: &impl EgressHost,
    ) -> Result<(Link, Option<Support>), EgressOutcome> {
        let key = Pool { cluster: cluster_in_scope(config, host)?, endpoint }.key();
        self.watches_openings = true;
        let Some(FarEnd::Tunnel(tunnel)) = self.known_or(key, || FarEnd::Tunnel(Tunnel::new()))
        else {
            return Err(EgressOutcome::UnsureRoute);
        };
        if host.connection().is_none() {
            tunnel.on_opening();
        }
        if lacks_room {
            return Err(EgressOutcome::NoRoom);
        }
        let (turn, agreed) = tunnel.on_request(config, host)?;
        Ok((Link::Peer { key, turn }, agreed))
    }

    fn with_connection(
        &mut self,
        endpoint: u64,
        ids: ConnectionIds,
        config: &Config,
        host: &impl EgressHost,
    ) -> Result<(Link, Option<Support>), EgressOutcome> {
        let pool = || cluster_in_scope(config, host).map(|cluster| Pool { cluster, endpoint });
        self.watches_openings |= ids == ConnectionIds::Reused;
        let Some(key) = host.connection().map(|id| connection_key(endpoint, id)) else {
            self.on_opening(endpoint, ids, host);
            return Ok((Link::Opening(pool()?, ids), None));
        };
        // A connection serves one cluster, so its scope is checked once.
        let agreed = match self.same_connection(key, ids, || cluster(host)) {
            Some(connection) => connection.agreed().cloned(),
            None => {
                self.add_connection(key, pool()?, ids);
                None
            }
        };
        Ok((Link::Peer { key, turn: None }, agreed))
    }

    fn on_opening(&mut self, endpoint: u64, ids: ConnectionIds, host: &impl EgressHost) {
        let pool = || Pool { cluster: cluster(host).unwrap_or_default(), endpoint };
        match ids {
            ConnectionIds::Unique => {}
            ConnectionIds::Reused => self.openings.record(pool(), self.serial),
            ConnectionIds::Shared => {
                if let Some(Peer { far_end: FarEnd::Tunnel(tunnel), .. }) =
                    self.known.peek_mut(&pool().key())
                {
                    tunnel.on_opening();
                }
            }
        }
    }

    /// What is known under this key, unless that may be of a connection that has since closed.
    fn same_connection(
        &mut self,
        key: u64,
        ids: ConnectionIds,
        cluster: impl FnOnce() -> Option<u64>,
    ) -> Option<&Connection> {
        let FarEnd::Connection(known) = &self.known.get(&key)?.far_end else { return None };
        (ids == ConnectionIds::Unique
            || self.openings.is_the_same(known.pool, known.heard(), cluster))
        .then_some(known)
    }

    fn add_connection(&mut self, key: u64, pool: Pool, ids: ConnectionIds) {
        if ids == ConnectionIds::Reused {
            self.openings.settle(pool, self.serial);
        }
        let connection = Connection::new(pool, self.serial);
        self.known.insert(key, Peer::new(key, FarEnd::Connection(connection)));
    }
}

impl Peer {
    fn new(key: u64, far_end: FarEnd) -> Self {
        Self { key, far_end, estimate: Estimate::default(), standing: None }
    }

    pub(super) fn indexing_pays(
        &mut self,
        data: &[u8],
        headers: &[Header<'_>],
        table_size: u32,
        sightings: &mut Sightings,
    ) -> bool {
        let count = match &self.far_end {
            FarEnd::Cluster(cluster) => cluster.endpoint_count(),
            FarEnd::Connection(_) | FarEnd::Tunnel(_) => 1,
        };
        let tables = Tables { peer: self.key, size: table_size, count };
        self.estimate.pays(data, headers, &tables, sightings)
    }

    /// Only a connection leads to one store.
    pub(super) fn trust(&mut self) -> Option<&mut Trust> {
        match &mut self.far_end {
            FarEnd::Connection(connection) => Some(&mut connection.trust),
            FarEnd::Cluster(_) | FarEnd::Tunnel(_) => None,
        }
    }

    pub(super) fn pupil(&mut self) -> Option<&mut Pupil> {
        match &mut self.far_end {
            FarEnd::Connection(connection) => Some(&mut connection.pupil),
            FarEnd::Cluster(_) | FarEnd::Tunnel(_) => None,
        }
    }
}

/// The hash of the cluster's name.
fn cluster(host: &impl EgressHost) -> Option<u64> {
    host.cluster().map(|name| xxh64(&name, 0))
}

fn cluster_in_scope(config: &Config, host: &impl EgressHost) -> Result<u64, EgressOutcome> {
    let cluster = host.cluster().filter(|cluster| scope::includes(config, cluster));
    cluster.map(|name| xxh64(&name, 0)).ok_or(EgressOutcome::OtherDestination)
}

/// Two connections may have one local port, if they lead to different endpoints.
fn connection_key(endpoint: u64, id: u64) -> u64 {
    xxh64(&id.to_le_bytes(), endpoint)
}

const MAX_PEERS: usize = 4096;
