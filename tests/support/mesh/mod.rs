//! A gateway that verifies tokens, and three services in a row behind it, set up as Istio would.
//!
//! ```text
//! client -> gateway -REST-> frontend -gRPC-> checkout -gRPC-> cart
//! ```
//!
//! Every pod has an Envoy of its own, with two workers. Every hop has mutual TLS, Istio's peer
//! metadata and a tap.

mod running;
mod traffic;

use jwt_split_harness::{Hop, Options, Place, Runtime, Sidecar};
use serde_json::{Value, json};

pub use self::{running::RunningMesh, traffic::Traffic};

/// How the proxies of a mesh are configured.
#[derive(Clone)]
pub struct Mesh {
    /// The pods of each service; by default 4.
    pub endpoints: usize,
    outbound: Sidecar,
    inbound: Sidecar,
    upgrades_to_http2: bool,
}

const WORKERS: usize = 2;

impl Mesh {
    /// Istio's defaults, with no filter.
    pub fn plain() -> Self {
        Self::of(Hop::plain(), Options::default())
    }

    /// The best that Envoy does alone: HTTP/2 on every hop, oghttp2 and a 64 KiB HPACK table.
    pub fn tuned() -> Self {
        Self { upgrades_to_http2: true, ..Self::of(Hop::plain(), Options::tuned()) }
    }

    /// Two WasmPlugins, with every destination covered.
    pub fn base() -> Self {
        Self::of(Hop::split(&json!({})), Options::default().placed(Place::AheadOfRouter))
    }

    /// The filters after load balancing, with this configuration.
    pub fn split(config: &Value, runtime: Runtime) -> Self {
        Self::of(Hop::split(config), Options { runtime, ..Options::default() })
    }

    /// Chooses endpoints by a hash of the token, in place of least request.
    pub fn hashing(mut self) -> Self {
        self.outbound.balance_by_hash().push(json!({"cookie": {"name": traffic::SESSION_COOKIE}}));
        self
    }

    fn of(hop: Hop, options: Options) -> Self {
        let Hop { egress: mut outbound, ingress: inbound, .. } =
            hop.with_options(&Options { workers: WORKERS, ..options }).with_peer_metadata();
        outbound.cluster()["lb_policy"] = "LEAST_REQUEST".into();
        Self { endpoints: 4, outbound, inbound, upgrades_to_http2: false }
    }
}
