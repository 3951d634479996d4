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

use jwt_split_harness::{Hop, Options, Runtime, Sidecar};
use serde_json::{Value, json};

pub use self::running::RunningMesh;
pub use self::traffic::Traffic;
use crate::{istio, peer_metadata};

/// How the proxies of a mesh are configured.
#[derive(Clone)]
pub struct Mesh {
    /// The pods of each service; by default 4.
    pub endpoints: usize,
    /// Whether jwt-split is installed.
    pub has_filters: bool,
    gateway: Sidecar,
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

    /// The recommended install with this configuration, where every image has the module or none has.
    pub fn compressing(config: &Value, runtime: Runtime) -> Self {
        let mut mesh =
            Self::of(Hop::compressing(config), Options { runtime, ..Options::default() });
        if runtime == Runtime::Wasm {
            mesh.gateway = Self::plain().gateway;
            mesh.inbound.filters.extend(istio::sidecar_guard());
        }
        mesh.gateway.filters.extend(istio::installed("jwt-split-ingress", "GATEWAY"));
        Self { has_filters: true, ..mesh }
    }

    /// With HTTP/2 between all the proxies.
    pub fn upgraded(self) -> Self {
        Self { upgrades_to_http2: true, ..self }
    }

    /// The best that HPACK does: HTTP/2 on every hop, oghttp2 and a 64 KiB table.
    pub fn tuned(mut self) -> Self {
        let Options { codec, hpack_table_size, .. } = Options::tuned();
        for proxy in [&mut self.gateway, &mut self.outbound, &mut self.inbound] {
            proxy.options = Options { codec, hpack_table_size, ..proxy.options.clone() };
        }
        self.upgraded()
    }

    /// Chooses endpoints by a hash of `authorization` alone.
    pub fn hashing_on_authorization(self) -> Self {
        self.hashing_also_on(&[])
    }

    /// Chooses endpoints by a hash of the token, in place of least request.
    pub fn hashing(self) -> Self {
        self.hashing_also_on(&[json!({"cookie": {"name": traffic::SESSION_COOKIE}})])
    }

    fn hashing_also_on(mut self, policies: &[Value]) -> Self {
        for caller in [&mut self.gateway, &mut self.outbound] {
            caller.balance_by_hash().extend_from_slice(policies);
        }
        self
    }

    fn of(hop: Hop, options: Options) -> Self {
        let Hop { egress: mut outbound, ingress: inbound, .. } =
            peer_metadata::exchange(hop.with_options(&Options { workers: WORKERS, ..options }));
        outbound.cluster()["lb_policy"] = "LEAST_REQUEST".into();
        Self {
            endpoints: 4,
            has_filters: false,
            gateway: outbound.clone(),
            outbound,
            inbound,
            upgrades_to_http2: false,
        }
    }
}
