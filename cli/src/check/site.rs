//! Where a filter is declared, which decides whose routes, clusters and policies it meets.

use super::reach::Reach;

#[derive(Clone, Default)]
pub(super) struct Site {
    /// Counts the documents in the order that they were read.
    pub(super) document: usize,
    /// Counts the HTTP connection managers likewise.
    pub(super) manager: Option<usize>,
    /// The cluster, for a filter in a cluster's own chain.
    pub(super) cluster: Option<String>,
    /// For a filter in an Istio resource.
    pub(super) reach: Option<Reach>,
}
