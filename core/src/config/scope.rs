//! Where a configuration applies: to which destinations, and to which headers.

use alloc::string::String;

use super::keys::{Config, EVERY_HEADER};
use crate::wire::header::{AUTHORIZATION, COOKIE};
use crate::{dictionary::Dictionary, wire::terms::Terms};

impl Config {
    /// Whether an egress filter compresses tokens for this cluster, or for the cluster of this host.
    pub fn is_destination(&self, cluster: &[u8]) -> bool {
        is_among(&self.destinations, cluster) && !is_among(&self.exclude_destinations, cluster)
    }

    /// Whether that is a destination, and in `covered_destinations` too.
    pub fn covers(&self, cluster: &[u8]) -> bool {
        is_among(&self.covered_destinations, cluster) && self.is_destination(cluster)
    }

    /// The most that a filter with this configuration takes part in.
    pub(crate) fn terms(&self) -> Terms {
        let named = self.headers.iter().filter(|name| *name != EVERY_HEADER).cloned();
        let implied = self.has_header(EVERY_HEADER) && !self.has_header(AUTHORIZATION);
        Terms {
            restores: true,
            lists: self.has_header(EVERY_HEADER) || self.has_header(COOKIE),
            max_token_len: self.max_token_bytes as usize,
            headers: named.chain(implied.then(|| AUTHORIZATION.into())).collect(),
            dictionaries: self.dictionaries.iter().map(Dictionary::id).collect(),
            keeps: self.references,
            learns: self.learn,
        }
    }

    /// Whether a list may carry tokens from inside this header.
    pub(crate) fn searches(&self, header: &[u8]) -> bool {
        self.headers.iter().any(|name| name == EVERY_HEADER || name.as_bytes() == header)
    }

    fn has_header(&self, wanted: &str) -> bool {
        self.headers.iter().any(|name| name == wanted)
    }
}

fn is_among(patterns: &[String], cluster: &[u8]) -> bool {
    // Istio's names are `direction|port|subset|host`. The host is empty for the local application.
    let mut fields = cluster.splitn(4, |&byte| byte == b'|');
    let host = match fields.next() {
        Some(b"outbound" | b"inbound" | b"inbound-vip") => fields.nth(2).unwrap_or(cluster),
        _ => cluster,
    };
    !host.is_empty() && patterns.iter().any(|it| matches(it.as_bytes(), host) == Some(true))
}

/// `*` stands for any text, dots included. Case is ignored, as in host names.
fn matches(pattern: &[u8], name: &[u8]) -> Option<bool> {
    let mut literals = pattern.split(|&byte| byte == b'*');
    let first = literals.next()?;
    let (start, mut rest) = name.split_at_checked(first.len())?;
    let Some(last) = literals.next_back() else { return Some(name.eq_ignore_ascii_case(first)) };
    for literal in literals.filter(|literal| !literal.is_empty()) {
        let found = rest.windows(literal.len()).position(|it| it.eq_ignore_ascii_case(literal))?;
        rest = rest.get(found + literal.len()..)?;
    }
    let end = rest.get(rest.len().checked_sub(last.len())?..)?;
    Some(start.eq_ignore_ascii_case(first) && end.eq_ignore_ascii_case(last))
}
