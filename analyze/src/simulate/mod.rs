//! What jwt-split would do to the traffic. Each request is made [`outgoing`], goes through the real
//! [`filters`] in every [`form`], and is counted by the [`model`] of the hop. The [`usage`] of each
//! destination gives each [`plan`] its bytes, and those its [`money`].

mod block;
pub(crate) mod clock;
pub(crate) mod cpu;
pub(crate) mod destination;
mod filters;
pub(crate) mod form;
pub(crate) mod lane;
pub(crate) mod mesh;
pub(crate) mod model;
pub(crate) mod money;
mod outgoing;
pub(crate) mod place;
pub(crate) mod plan;
pub(crate) mod samples;
pub(crate) mod sender;
pub(crate) mod simulation;
pub(crate) mod usage;
