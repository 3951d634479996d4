//! The choices that one test or benchmark is run with in turn.

use std::path::PathBuf;

use serde_json::Value;

use super::filter;

/// One of Envoy's two HTTP/2 implementations. The sender's decides what HPACK indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// Never indexes `authorization`. Envoy's default, but for 1.34 to 1.36.
    Nghttp2,
    /// Indexes every header.
    Oghttp2,
}

/// Where the egress filter runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the router's `upstream_http_filters`, as in `envoy/egress.yaml`.
    AfterLoadBalancing,
    /// In the connection manager's `http_filters`, where a WasmPlugin puts it.
    BeforeRouting,
}

/// Which build of the filters runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// `egress.wasm` and `ingress.wasm`.
    Wasm,
    /// `libjwt_split.so`, which needs Envoy 1.39 or later.
    Native,
}

/// Which Envoy runs, how it runs jwt-split, and how it speaks HTTP/2 on its listener and clusters.
#[derive(Clone, Debug)]
pub struct Options {
    /// By default, the one that [`binary::find`](super::binary::find) gives.
    pub binary: Option<PathBuf>,
    /// Worker threads; by default 1. Open connections are spread evenly over them.
    pub workers: usize,
    /// By default after load balancing.
    pub place: Place,
    /// Whether the egress filter gets `covered_destinations: ["*"]`, which it needs before routing.
    /// By default it does not.
    pub covers_all: bool,
    /// By default Wasm.
    pub runtime: Runtime,
    /// By default nghttp2, whatever the version.
    pub codec: Codec,
    /// By default 4,096. A size that the bootstrap states is kept.
    pub hpack_table_size: u32,
    /// Turning Huffman coding off needs Envoy 1.37 or later.
    pub huffman: bool,
    /// A library for `LD_PRELOAD`; by default none.
    pub preload: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            binary: None,
            workers: 1,
            place: Place::AfterLoadBalancing,
            covers_all: false,
            runtime: Runtime::Wasm,
            codec: Codec::Nghttp2,
            hpack_table_size: 4096,
            huffman: true,
            preload: None,
        }
    }
}

impl Options {
    /// The best that HPACK does for tokens with no filter: oghttp2, with its largest table.
    pub fn tuned() -> Self {
        Self { codec: Codec::Oghttp2, hpack_table_size: 64 << 10, ..Self::default() }
    }

    /// These options with the egress filter in another place, where it still compresses tokens.
    pub fn placed(self, place: Place) -> Self {
        Self { place, covers_all: place == Place::BeforeRouting, ..self }
    }

    /// One of [`filter::egress`] and [`filter::ingress`] as these options have it run; any other as
    /// it is.
    pub fn adapt(&self, filter: &Value) -> Value {
        let filter =
            if self.covers_all { filter::covering_all(filter.clone()) } else { filter.clone() };
        let native = (self.runtime == Runtime::Native).then(|| filter::as_native(&filter));
        native.flatten().unwrap_or(filter)
    }

    pub(super) fn apply_to(&self, http2: &mut Value) {
        http2["use_oghttp2_codec"] = (self.codec == Codec::Oghttp2).into();
        if http2.get("hpack_table_size").is_none() {
            http2["hpack_table_size"] = self.hpack_table_size.into();
        }
        if !self.huffman {
            http2["enable_huffman_encoding"] = false.into();
        }
    }
}
