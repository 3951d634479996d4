//! Which destinations get wire forms at all, and which the operator has vouched for.

use alloc::string::String;

use crate::{Config, EgressOutcome};

impl Config {
    /// Whether an egress filter compresses tokens for this cluster, or for the cluster of this host.
    pub fn is_destination(&self, cluster: &[u8]) -> bool {
        is_covered(self, cluster).is_ok()
    }

    /// Whether that is a destination, and in `covered_destinations` too.
    pub fn covers(&self, cluster: &[u8]) -> bool {
        is_covered(self, cluster) == Ok(true)
    }
}

/// Whether the cluster is in `covered_destinations`, or the reason to leave it alone.
pub(super) fn is_covered(config: &Config, cluster: &[u8]) -> Result<bool, EgressOutcome> {
    // Istio's names are `direction|port|subset|host`. The host is empty for the local application.
    let mut fields = cluster.splitn(4, |&byte| byte == b'|');
    let host = match fields.next() {
        Some(b"outbound" | b"inbound" | b"inbound-vip") => fields.nth(2).unwrap_or(cluster),
        _ => cluster,
    };
    let is_in =
        |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern.as_bytes(), host));
    if host.is_empty() || !is_in(&config.destinations) || is_in(&config.exclude_destinations) {
        return Err(EgressOutcome::OtherDestination);
    }
    Ok(is_in(&config.covered_destinations))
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
