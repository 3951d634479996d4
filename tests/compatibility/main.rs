//! Nothing that a user of an earlier release relies on has changed.
//!
//! What a release offers is asked of its own build, which `make baseline` makes from git history.

mod command;
mod configuration;
mod interface;
mod manifests;
mod metrics;
mod release;
mod saving;
mod today;
mod wire;

use std::collections::BTreeSet;

use self::release::Release;

/// `example` is something that the release has, so that reading nothing cannot pass.
#[track_caller]
fn assert_nothing_lost(
    release: &Release,
    before: &BTreeSet<String>,
    now: &BTreeSet<String>,
    example: &str,
) {
    assert!(before.contains(example), "{example} is not among {before:#?}");
    let lost: Vec<_> = before.difference(now).collect();
    assert!(lost.is_empty(), "{release} had these, and this build does not: {lost:#?}");
}
