//! Finds the peer that a request goes to, and that its response comes from, in bounded memory.

use hashlink::LruCache;
use xxhash_rust::xxh64::xxh64;

use super::note::{Note, Place};
use super::openings::{Openings, Pool};
use super::peer::{FarEnd, Peer};
use crate::wire::ends::{CallersView, ConnectionIds, Endpoint};
use crate::{config::Config, host::EgressHost, metrics::EgressOutcome as Outcome};

/// A peer that is forgotten only has to negotiate again.
pub(super) struct Peers {
    known: LruCache<u64, Peer>,
    openings: Openings,
    /// Whether any peer depends on seeing connections being opened.
    watches_openings: bool,
    /// Puts requests and responses in order.
    serial: u64,
}

/// Ties a response to the peer that its request went to.
#[derive(Clone, Copy)]
pub(super) struct Contact {
    pub(super) serial: u64,
    pub(super) place: Place,
    link: Link,
}

#[derive(Clone, Copy)]
enum Link {
    Service(u64),
    Connection(u64),
    /// The request opens a connection, which only its response will identify.
    Opening(Destination),
}

#[derive(Clone, Copy)]
struct Destination {
    pool: Pool,
    ids: ConnectionIds,
    is_covered: bool,
}

impl Peers {
    pub(super) fn new() -> Self {
        let known = LruCache::new(MAX_PEERS);
        Self { known, openings: Openings::new(), watches_openings: false, serial: 0 }
    }

    /// Finds the request's peer, or the reason to leave the request alone.
    pub(super) fn contact(
        &mut self,
        config: &Config,
        endpoint: Option<Endpoint>,
        host: &impl EgressHost,
    ) -> Result<Contact, Outcome> {
        self.serial += 1;
        let place = Place::of(endpoint);
        let link = match endpoint.filter(|endpoint| endpoint.ids != ConnectionIds::Shared) {
            Some(endpoint) => self.with_connection(endpoint, config, host),
            None => self.with_service(place, config, host),
        }?;
        Ok(Contact { serial: self.serial, place, link })
    }

    /// A request with nothing to compress can open a connection too.
    pub(super) fn on_passing(&mut self, host: &impl EgressHost) {
        if self.watches_openings
            && host.connection().is_none()
            && let Some(endpoint) = host.endpoint()
        {
            self.serial += 1;
            self.on_opening(endpoint, host);
        }
    }

    /// `None` while the connection is being opened.
    pub(super) fn get(&mut self, contact: &Contact) -> Option<&mut Peer> {
        match contact.link {
            Link::Service(key) | Link::Connection(key) => self.known.peek_mut(&key),
            Link::Opening(_) => None,
        }
    }

    /// The peer that the current response comes from, if that can be told.
    pub(super) fn responding(
        &mut self,
        contact: &Contact,
        host: &impl EgressHost,
    ) -> Option<&mut Peer> {
        self.serial += 1;
        let key = match contact.link {
            Link::Service(key) | Link::Connection(key) => key,
            Link::Opening(destination @ Destination { pool, ids, .. }) => {
                // The host describes the latest attempt, which after a hedge is another one.
                Note::of(contact.serial, host)?;
                let key = connection_key(pool.endpoint, host.connection()?);
                if !self.is_still_known(key, ids, || Some(pool.cluster)) {
                    self.add_connection(key, destination, host);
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
    ) -> Result<Link, Outcome> {
        let Destination { pool, is_covered, .. } = Destination::of(ANY_ENDPOINT, config, host)?;
        if !is_covered && !config.observe_only {
            return Err(Outcome::ConnectionUnknown);
        }
        if place == Place::BeforeRouting && host.cluster_may_be_stale() {
            return Err(Outcome::UnsureRoute);
        }
        let key = pool.key();
        if self.known.get(&key).is_none() {
            let far_end = FarEnd::CoveredService(Default::default());
            self.known.insert(key, Peer::new(key, pool, far_end, self.serial));
        }
        Ok(Link::Service(key))
    }

    fn with_connection(
        &mut self,
        endpoint: Endpoint,
        config: &Config,
        host: &impl EgressHost,
    ) -> Result<Link, Outcome> {
        self.watches_openings |= endpoint.ids == ConnectionIds::Reused;
        let Some(key) = host.connection().map(|id| connection_key(endpoint.address, id)) else {
            self.on_opening(endpoint, host);
            return Ok(Link::Opening(Destination::of(endpoint, config, host)?));
        };
        // A connection serves one cluster, so its scope is checked once.
        if !self.is_still_known(key, endpoint.ids, || cluster_hash(host)) {
            self.add_connection(key, Destination::of(endpoint, config, host)?, host);
        }
        Ok(Link::Connection(key))
    }

    fn on_opening(&mut self, endpoint: Endpoint, host: &impl EgressHost) {
        if endpoint.ids == ConnectionIds::Reused {
            let cluster = cluster_hash(host).unwrap_or(0);
            self.openings.record(Pool { cluster, endpoint: endpoint.address }, self.serial);
        }
    }

    /// Not if what is known under this key may be of a connection that has since closed.
    fn is_still_known(
        &mut self,
        key: u64,
        ids: ConnectionIds,
        cluster: impl Fn() -> Option<u64>,
    ) -> bool {
        let Some(&Peer { pool, heard, .. }) = self.known.get(&key) else { return false };
        ids == ConnectionIds::Unique || self.openings.is_the_same(pool, heard, cluster)
    }

    fn add_connection(&mut self, key: u64, destination: Destination, host: &impl EgressHost) {
        let Destination { pool, ids, is_covered } = destination;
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

impl Contact {
    /// Whether an answer speaks for the very connection that the next request takes.
    pub(super) fn knows_connection(&self) -> bool {
        !matches!(self.link, Link::Service(_))
    }
}

impl Destination {
    fn of(endpoint: Endpoint, config: &Config, host: &impl EgressHost) -> Result<Self, Outcome> {
        let name = host.cluster().filter(|name| config.is_destination(name));
        let name = name.ok_or(Outcome::OtherDestination)?;
        let pool = Pool { cluster: xxh64(&name, 0), endpoint: endpoint.address };
        // To turn negotiation off is to vouch for every destination.
        Ok(Self { pool, ids: endpoint.ids, is_covered: !config.negotiate || config.covers(&name) })
    }
}

/// The hash of the cluster's name.
pub(super) fn cluster_hash(host: &impl EgressHost) -> Option<u64> {
    host.cluster().map(|name| xxh64(&name, 0))
}

/// Two connections may have one local port, if they lead to different endpoints.
fn connection_key(endpoint: u64, id: u64) -> u64 {
    xxh64(&id.to_le_bytes(), endpoint)
}

const ANY_ENDPOINT: Endpoint = Endpoint { address: 0, ids: ConnectionIds::Shared };
const MAX_PEERS: usize = 4096;
