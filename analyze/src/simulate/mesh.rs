//! The mesh that the user describes.

use clap::value_parser;
use serde::Serialize;

use super::money::parse_rate;

#[derive(Clone, Copy, Serialize, clap::Args)]
#[command(next_help_heading = "Your mesh")]
pub(crate) struct Mesh {
    /// Model Istio's sidecars: their peer-metadata headers and their load balancing
    #[arg(long)]
    pub(crate) istio: bool,

    /// What sends the requests [default: what an access log shows, or else sidecar]
    #[arg(long, value_enum)]
    #[serde(skip)]
    pub(crate) caller: Option<Caller>,

    /// Worker threads of each caller's Envoy; Istio's sidecars have 2 by default
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1024))]
    pub(crate) workers: u32,

    /// Endpoints (pods) of each destination
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=4096))]
    pub(crate) endpoints: u32,

    /// What the applications speak, where the input does not say
    #[arg(long, value_enum, default_value_t = Protocol::Http2)]
    #[serde(skip)]
    pub(crate) protocol: Protocol,

    /// The proxies already speak HTTP/2 to each other, whatever the applications do
    #[arg(long)]
    pub(crate) already_http2: bool,

    /// Requests a second, over all callers [default: the input's, or 1000 if it gives none]
    #[arg(long, value_name = "N", value_parser = parse_rate)]
    #[serde(skip)]
    pub(crate) rate: Option<f64>,

    /// Proxies that would load the filters [default: the input's callers and endpoints]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000))]
    #[serde(skip)]
    pub(crate) proxies: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Caller {
    /// A sidecar
    Sidecar,
    /// A gateway or a waypoint, which routes every host to a Kubernetes Service
    Gateway,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, clap::ValueEnum)]
pub(crate) enum Protocol {
    Http1,
    Http2,
}
