//! Finds the peer that a request goes to, and that its response comes from, in bounded memory.

use hashlink::LruCache;
use xxhash_rust::xxh64::xxh64;

use super::{
    FarEnd, Peer,
    openings::{Openings, Pool},
};
use crate::{
    Config, EgressOutcome,
    egress::{note, scope},
    host::{ConnectionIds, EgressHost, Place},
    wire::CallersView,
};

/// A peer that is forgotten only has to negotiate again.
pub(in crate::egress) struct Peers {
    known: LruCache<u64, Peer>,
    openings: Openings,
    /// Whether any peer depends on seeing connections being opened.
    watches_openings: bool,
    /// Puts requests and responses in order.
    serial: u64,
}

/// Ties a response to the peer that its request went to.
#[derive(Debug)]
pub(in crate::egress) struct Contact {
    pub(in crate::egress) serial: u64,
    pub(in crate::egress) place: Place,
    link: Link,
}

#[derive(Clone, Copy, Debug)]
enum Link {
    Peer(u64),
    /// The request opens a connection, which only its response will identify.
    Opening(Destination, ConnectionIds),
}

#[derive(Clone, Copy, Debug)]
struct Destination {
    pool: Pool,
    is_covered: bool,
}

impl Peers {
    pub(in crate::egress) fn new() -> Self {
        Self {
            known: LruCache::new(MAX_PEERS),
            openings: Openings::new(),
            watches_openings: false,
            serial: 0,
        }
    }

    /// Finds the request's peer, or the reason to leave the request alone.
    pub(in crate::egress) fn contact(
        &mut self,
        config: &Config,
        place: Place,
        host: &impl EgressHost,
    ) -> Result<Contact, EgressOutcome> {
        self.serial += 1;
        let link = match place {
            Place::Upstream { endpoint, ids } if place.knows_connection() => {
                self.with_connection(endpoint, ids, config, host)
            }
            _ => self.with_service(place, config, host),
        }?;
        Ok(Contact { serial: self.serial, place, link })
    }

    /// A request with nothing to split can open a connection too.
    pub(in crate::egress) fn on_passing(&mut self, host: &impl EgressHost) {
        if self.watches_openings
            && host.connection().is_none()
            && let Place::Upstream { endpoint, ids } = host.place()
        {
            self.serial += 1;
            self.on_opening(endpoint, ids, host);
        }
    }

    /// `None` while the connection is being opened.
    pub(in crate::egress) fn get(&mut self, contact: &Contact) -> Option<&mut Peer> {
        match contact.link {
            Link::Peer(key) => self.known.peek_mut(&key),
            Link::Opening(..) => None,
        }
    }

    /// The peer that the current response comes from, if that can be told.
    pub(in crate::egress) fn responding(
        &mut self,
        contact: &Contact,
        host: &impl EgressHost,
    ) -> Option<&mut Peer> {
        self.serial += 1;
        let key = match contact.link {
            Link::Peer(key) => key,
            // The host describes the latest attempt, which after a hedge is another one.
            Link::Opening(destination @ Destination { pool, .. }, ids) => {
                host.note().filter(|text| note::attempt(text) == Some(contact.serial))?;
                let key = connection_key(pool.endpoint, host.connection()?);
                if !self.is_still_known(key, ids, || Some(pool.cluster)) {
                    self.add_connection(key, destination, ids, host);
                }
                key
            }
        };
        let peer = self.known.peek_mut(&key)?;
        peer.heard = self.serial;
        Some(peer)
    }

    fn with_service(
        &mut self,
        place: Place,
        config: &Config,
        host: &impl EgressHost,
    ) -> Result<Link, EgressOutcome> {
        let Destination { pool, is_covered } = Destination::of(ANY_ENDPOINT, config, host)?;
        if !is_covered && !config.observe_only {
            return Err(EgressOutcome::ConnectionUnknown);
        }
        if place == Place::AheadOfRouter && host.cluster_may_be_stale() {
            return Err(EgressOutcome::UnsureRoute);
        }
        let key = pool.key();
        if self.known.get(&key).is_none() {
            let far_end = FarEnd::CoveredService(Default::default());
            self.known.insert(key, Peer::new(key, pool, far_end, self.serial));
        }
        Ok(Link::Peer(key))
    }

    fn with_connection(
        &mut self,
        endpoint: u64,
        ids: ConnectionIds,
        config: &Config,
        host: &impl EgressHost,
    ) -> Result<Link, EgressOutcome> {
        let destination = || Destination::of(endpoint, config, host);
        self.watches_openings |= ids == ConnectionIds::Reused;
        let Some(key) = host.connection().map(|id| connection_key(endpoint, id)) else {
            self.on_opening(endpoint, ids, host);
            return Ok(Link::Opening(destination()?, ids));
        };
        // A connection serves one cluster, so its scope is checked once.
        if !self.is_still_known(key, ids, || cluster(host)) {
            self.add_connection(key, destination()?, ids, host);
        }
        Ok(Link::Peer(key))
    }

    fn on_opening(&mut self, endpoint: u64, ids: ConnectionIds, host: &impl EgressHost) {
        if ids == ConnectionIds::Reused {
            let pool = Pool { cluster: cluster(host).unwrap_or_default(), endpoint };
            self.openings.record(pool, self.serial);
        }
    }

    /// Not if what is known under this key may be of a connection that has since closed.
    fn is_still_known(
        &mut self,
        key: u64,
        ids: ConnectionIds,
        cluster: impl FnOnce() -> Option<u64>,
    ) -> bool {
        self.known.get(&key).is_some_and(|known| {
            ids == ConnectionIds::Unique
                || self.openings.is_the_same(known.pool, known.heard, cluster)
        })
    }

    fn add_connection(
        &mut self,
        key: u64,
        Destination { pool, is_covered }: Destination,
        ids: ConnectionIds,
        host: &impl EgressHost,
    ) {
        if ids == ConnectionIds::Reused {
            self.openings.settle(pool, self.serial);
        }
        let far_end = match is_covered {
            true => FarEnd::CoveredConnection,
            false => FarEnd::Connection(CallersView::new(pool.endpoint, host.identities())),
        };
        self.known.insert(key, Peer::new(key, pool, far_end, self.serial));
    }
}

impl Destination {
    fn of(endpoint: u64, config: &Config, host: &impl EgressHost) -> Result<Self, EgressOutcome> {
        let name = host.cluster().ok_or(EgressOutcome::OtherDestination)?;
        // To turn negotiation off is to vouch for every destination.
        let is_covered = scope::is_covered(config, &name)? || !config.negotiate;
        Ok(Self { pool: Pool { cluster: xxh64(&name, 0), endpoint }, is_covered })
    }
}

/// The hash of the cluster's name.
fn cluster(host: &impl EgressHost) -> Option<u64> {
    host.cluster().map(|name| xxh64(&name, 0))
}

/// Two connections may have one local port, if they lead to different endpoints.
fn connection_key(endpoint: u64, id: u64) -> u64 {
    xxh64(&id.to_le_bytes(), endpoint)
}

const ANY_ENDPOINT: u64 = 0;
const MAX_PEERS: usize = 4096;
