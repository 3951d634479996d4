//! The two places where a filter can run in Envoy.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// In the router's upstream_http_filters, as in envoy/ and istio/variants/per-connection
    Upstream,
    /// Where a WasmPlugin puts it; references do not work there
    AheadOfRouter,
}
