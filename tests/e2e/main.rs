//! Both filters on real Envoy, a module a topic.
//!
//! A test's name ends with the egress filter's place, the runtime and the Envoy. To run one set-up:
//! `cargo test -p jwt-split-tests --test e2e upstream_wasm_1_40`.

mod anywhere;
#[cfg(target_arch = "x86_64")]
mod arm64;
mod authentication;
mod between;
mod chain;
mod configuration;
mod connections;
mod cost;
mod credentials;
mod harness;
mod layers;
mod learning;
mod lessons;
mod limits;
mod logs;
mod memory;
mod metrics;
mod modules;
mod native;
mod negotiation;
mod next_hop;
mod other_clients;
mod outages;
mod placement;
mod references;
mod refusals;
mod rollout;
mod routing;
mod second_runs;
mod soak;
mod strays;
mod thesis;
mod tunnels;
mod upgrade;
mod wasm_limits;
