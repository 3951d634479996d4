//! Both filters on real Envoy, a module a topic.
//!
//! `old` and `new` in a test's name are the two pinned Envoys. To run each test on one Envoy only:
//! `cargo test -p jwt-split-tests --test e2e -- --skip old_ --skip oghttp2`.

mod authentication;
mod chain;
mod configuration;
mod cost;
mod credentials;
mod harness;
mod layers;
mod limits;
mod metrics;
mod modules;
mod negotiation;
mod other_clients;
mod placement;
mod refusals;
mod rollout;
mod routing;
mod soak;
mod thesis;
