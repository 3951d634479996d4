//! The files in `istio/` against a real API server, registry, Envoy and Prometheus.
//!
//! Outside [`istiod`] there is no Istio: [`mesh`] does its part. The tests find their tools on PATH,
//! and fail without them. Run them with
//! `cargo test --workspace --test istio -- --ignored --skip istiod::`.

mod changes;
mod chart;
mod checkout;
mod docs;
mod envoy_filters;
mod fail_open;
mod gateways;
mod guard;
mod images;
mod install;
mod istiod;
mod kustomize;
mod mesh;
mod monitoring;
mod pods;
mod recommended;
mod runtimes;
mod servers;
mod tools;
mod tune;
