//! What jwt-split would do to the traffic. Each request is made [`outgoing`], and crosses the
//! [`hop`] with and without the real filters. That gives the [`usage`] of each host.

mod balancer;
pub(super) mod clock;
mod headers;
mod hop;
mod outgoing;
pub(super) mod service;
pub(super) mod simulation;
pub(super) mod usage;
