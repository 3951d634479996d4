//! What the user says of their mesh, and of their bill.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use jwt_split_traffic::Protocol;
use serde::Serialize;

#[derive(Clone, Copy, Serialize, clap::Args)]
#[command(next_help_heading = "Your mesh")]
pub(crate) struct Mesh {
    /// Model Istio's sidecars: their peer-metadata headers and their load balancing
    #[arg(long)]
    pub(crate) istio: bool,

    /// What sends the requests [default: what an access log shows, or else sidecar]
    #[arg(long, value_enum)]
    #[serde(skip)]
    caller: Option<Caller>,

    /// Worker threads of each caller's Envoy; Istio's sidecars have 2 by default
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1024))]
    pub(crate) workers: u32,

    /// Endpoints (pods) of each destination
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=4096))]
    pub(crate) endpoints: u32,

    /// What the applications speak, where the input does not say
    #[arg(long, default_value = "http2", value_parser = protocol())]
    #[serde(skip)]
    pub(crate) protocol: Protocol,

    /// The proxies already speak HTTP/2 to each other, whatever the applications do
    #[arg(long)]
    pub(crate) already_http2: bool,

    /// Requests a second, over all callers [default: the input's, or 1000 if it gives none]
    #[arg(long, value_name = "N", value_parser = rate)]
    #[serde(skip)]
    pub(crate) rate: Option<f64>,

    /// Proxies that would load the filters [default: the input's callers and endpoints]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000))]
    #[serde(skip)]
    pub(crate) proxies: Option<u64>,
}

impl Mesh {
    /// `None` if the user does not say what sends the requests.
    pub(crate) fn is_gateway(&self) -> Option<bool> {
        self.caller.map(|caller| caller == Caller::Gateway)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Caller {
    /// A sidecar
    Sidecar,
    /// A gateway or a waypoint, which routes every host to a Kubernetes Service
    Gateway,
}

#[derive(Clone, Copy, Serialize, clap::Args)]
#[command(next_help_heading = "Money (the defaults are assumptions)")]
pub(crate) struct Prices {
    /// What a GB costs between zones, both ends' charges together
    #[arg(long, value_name = "DOLLARS", default_value_t = 0.02, value_parser = amount)]
    pub(crate) price_per_gb: f64,

    /// The share of calls that cross zones, as 0.5 or 50%; the default is that of three zones
    #[arg(long, value_name = "SHARE", default_value_t = 0.67, value_parser = share)]
    pub(crate) cross_zone: f64,

    /// What one core costs for an hour
    #[arg(long, value_name = "DOLLARS", default_value_t = 0.04, value_parser = amount)]
    pub(crate) price_per_core_hour: f64,

    /// What a GB of memory costs for an hour
    #[arg(long, value_name = "DOLLARS", default_value_t = 0.005, value_parser = amount)]
    pub(crate) price_per_memory_gb_hour: f64,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    number(text, 0.001, 1e9).ok_or("expected a number from 0.001 to 1e9, such as 2500")
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = number(text.strip_prefix('$').unwrap_or(text), 0.0, 1e6);
    amount.ok_or("expected a number from 0 to 1e6, such as 0.02")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => number(percent, 0.0, 100.0).map(|percent| percent / 100.0),
        None => number(text, 0.0, 1.0),
    };
    share.ok_or("expected 0 to 1, or 0% to 100%")
}

fn number(text: &str, least: f64, most: f64) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (least..=most).contains(number))
}

fn protocol() -> impl TypedValueParser<Value = Protocol> {
    let names = PossibleValuesParser::new(["http1", "http2"]);
    names.map(|name| if name == "http1" { Protocol::Http1 } else { Protocol::Http2 })
}
