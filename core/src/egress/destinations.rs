//! Which destinations are in scope, and what is known of each, in bounded memory.

use alloc::{collections::BTreeMap, string::String};

use super::{endpoints::Endpoints, indexing::Estimate, negotiation::Negotiation};
use crate::Config;

pub(super) struct Destination {
    pub(super) negotiation: Negotiation,
    pub(super) endpoints: Endpoints,
    pub(super) estimate: Estimate,
}

/// Two generations, by the hash of the cluster's name. A destination that goes unused for a whole
/// generation is forgotten, which only means that it negotiates again.
#[derive(Default)]
pub(super) struct Destinations {
    recent: BTreeMap<u64, Destination>,
    older: BTreeMap<u64, Destination>,
}

impl Destinations {
    pub(super) fn entry(&mut self, key: u64) -> &mut Destination {
        let mut revived = None;
        if !self.recent.contains_key(&key) {
            revived = self.older.remove(&key);
            if self.recent.len() == GENERATION {
                self.older = core::mem::take(&mut self.recent);
            }
        }
        self.recent.entry(key).or_insert_with(|| {
            revived.unwrap_or_else(|| Destination {
                negotiation: Negotiation::new(),
                endpoints: Endpoints::default(),
                estimate: Estimate::default(),
            })
        })
    }

    pub(super) fn known(&mut self, key: u64) -> Option<&mut Destination> {
        self.recent.get_mut(&key).or_else(|| self.older.get_mut(&key))
    }
}

pub(super) fn is_in_scope(cluster: &[u8], config: &Config) -> bool {
    // Istio's names are `direction|port|subset|host`. The host is empty for the local application.
    let mut fields = cluster.splitn(4, |&byte| byte == b'|');
    let host = match fields.next() {
        Some(b"outbound" | b"inbound" | b"inbound-vip") => fields.nth(2).unwrap_or(cluster),
        _ => cluster,
    };
    let any_matches =
        |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern.as_bytes(), host));
    !host.is_empty()
        && any_matches(&config.destinations)
        && !any_matches(&config.exclude_destinations)
}

/// `*` stands for any text, dots included. Case is ignored, as in host names.
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let matched = || {
        let mut literals = pattern.split(|&byte| byte == b'*');
        let first = literals.next()?;
        let (start, mut rest) = name.split_at_checked(first.len())?;
        let Some(last) = literals.next_back() else {
            return Some(name.eq_ignore_ascii_case(first));
        };
        for literal in literals.filter(|literal| !literal.is_empty()) {
            let found = rest
                .windows(literal.len())
                .position(|window| window.eq_ignore_ascii_case(literal))?;
            rest = rest.get(found + literal.len()..)?;
        }
        let end = rest.get(rest.len().checked_sub(last.len())?..)?;
        Some(start.eq_ignore_ascii_case(first) && end.eq_ignore_ascii_case(last))
    };
    matched().unwrap_or(false)
}

const GENERATION: usize = 2048;
