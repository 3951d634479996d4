//! Where a filter runs, which decides whose routes, clusters and policies it meets.

use super::reach::Reach;

#[derive(Clone, Copy, Default)]
pub(super) struct Site {
    /// Counts the documents in the order that they were read.
    pub(super) document: usize,
    /// Counts the HTTP connection managers likewise.
    pub(super) manager: Option<usize>,
    /// The cluster, for a filter in a cluster's own chain.
    pub(super) cluster: Option<&'static str>,
    /// For a filter in an Istio resource.
    pub(super) reach: Option<Reach<'static>>,
    /// `None` if the files do not tell.
    pub(super) place: Option<Place>,
    /// Whether an earlier filter of its chain judges tokens.
    pub(super) is_behind_authentication: bool,
}

/// The two places where a filter can run in Envoy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    AfterLoadBalancing,
    BeforeRouting,
}
