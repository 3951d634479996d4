//! The two places where a filter can run in Envoy.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// After load balancing, as in the recommended install
    Upstream,
    /// Before routing, as in the plugins-only install, for a mesh that allows no EnvoyFilter
    AheadOfRouter,
}
