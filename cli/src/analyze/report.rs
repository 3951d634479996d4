//! What `analyze` reports. The field names are the keys of `--json`.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::place::Place;

#[derive(Serialize)]
pub(super) struct Report {
    #[serde(flatten)]
    pub(super) traffic: Traffic,
    pub(super) istio: bool,
    pub(super) place: Place,
    pub(super) costs: Vec<Cost>,
    pub(super) recommendation: Recommendation,
    pub(super) notes: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Traffic {
    pub(super) requests: u64,
    pub(super) requests_with_token: u64,
    pub(super) distinct_tokens: u64,
    pub(super) requests_per_token: f64,
    pub(super) token_length: Lengths,
    pub(super) issuers: Vec<Share>,
    pub(super) claims: Vec<Share>,
    pub(super) signature_length: f64,
    pub(super) captured: Option<Hpack>,
}

#[derive(Serialize)]
pub(super) struct Lengths {
    pub(super) min: usize,
    pub(super) median: usize,
    pub(super) p99: usize,
    pub(super) max: usize,
    pub(super) mean: f64,
}

/// An issuer with its tokens, or a claim with its part of them.
#[derive(Serialize)]
pub(super) struct Share {
    /// `None` gathers all whose names are withheld.
    pub(super) name: Option<String>,
    pub(super) requests: u64,
    pub(super) mean_length: f64,
}

#[derive(Serialize)]
pub(super) struct Cost {
    pub(super) format: Form,
    pub(super) codec: &'static str,
    pub(super) table_size: u32,
    #[serde(flatten)]
    pub(super) hpack: Hpack,
}

/// The ways to send a token, simplest first.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Form {
    Plain,
    Parts,
    Packed,
    Trained,
    /// On top of `Trained`, or of `Packed` where there is no dictionary.
    References,
}

impl Form {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Parts => "parts",
            Self::Packed => "packed",
            Self::Trained => "packed, trained",
            Self::References => "with references",
        }
    }
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Hpack {
    pub(super) token_bytes: f64,
    pub(super) hit_rate: f64,
    pub(super) churn_bytes: f64,
}

#[derive(Serialize)]
pub(super) struct Recommendation {
    pub(super) format: Form,
    pub(super) references: bool,
    pub(super) larger_table_suffices: bool,
    pub(super) reasons: Vec<String>,
    pub(super) plugin_config: Option<Map<String, Value>>,
}

/// Running sums for an [`Hpack`].
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) bytes: u64,
    pub(super) evicted_bytes: u64,
    pub(super) hits: u64,
}

impl Totals {
    /// Means over the requests with a token, after taking `baseline_bytes` off.
    pub(super) fn means(self, baseline_bytes: u64, tokens: u64) -> Hpack {
        Hpack {
            token_bytes: mean(self.bytes.saturating_sub(baseline_bytes), tokens),
            hit_rate: mean(self.hits, tokens),
            churn_bytes: mean(self.evicted_bytes, tokens),
        }
    }
}

/// To three decimals.
pub(super) fn mean(sum: u64, count: u64) -> f64 {
    (sum as f64 * 1000.0 / count.max(1) as f64).round() / 1000.0
}
