//! Nothing that a user of release 0.1.0 relies on has changed.
//!
//! What 0.1.0 offers is asked of its own build, which `make baseline` makes from git history.

mod baseline;
mod command;
mod configuration;
mod interface;
mod metrics;
mod today;
mod wire;

use std::collections::BTreeSet;

/// `example` is something that 0.1.0 has, so that reading nothing cannot pass.
#[track_caller]
fn assert_nothing_lost(before: &BTreeSet<String>, now: &BTreeSet<String>, example: &str) {
    assert!(before.contains(example), "{example} is not among {before:#?}");
    let lost: Vec<_> = before.difference(now).collect();
    assert!(lost.is_empty(), "0.1.0 had these, and this build does not: {lost:#?}");
}
