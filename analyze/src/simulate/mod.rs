//! What jwt-split would do to the traffic. Each request is made [`outgoing`], and crosses the
//! [`hop`] with and without the real [`filters`]. The [`usage`] of each host gives each [`plan`] its
//! bytes, and those its [`money`].

mod balancer;
pub(crate) mod clock;
pub(crate) mod filters;
mod headers;
mod hop;
pub(crate) mod mesh;
pub(crate) mod money;
mod outgoing;
pub(crate) mod plan;
pub(crate) mod runtime;
pub(crate) mod service;
pub(crate) mod simulation;
pub(crate) mod usage;
