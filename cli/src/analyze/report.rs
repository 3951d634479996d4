//! What `analyze` reports. The field names are the keys of `--json`.

use std::ops::AddAssign;

use serde::Serialize;
use serde_json::{Map, Value};

use super::mesh::Mesh;
use super::money::Money;
use super::usage::Usage;

#[derive(Serialize)]
pub(super) struct Report {
    #[serde(flatten)]
    pub(super) traffic: Traffic,
    #[serde(flatten)]
    pub(super) mesh: Mesh,
    pub(super) costs: Vec<Cost>,
    pub(super) hop: Hop,
    pub(super) destinations: Vec<Destination>,
    pub(super) money: Money,
    pub(super) recommendation: Recommendation,
    pub(super) notes: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Traffic {
    pub(super) requests: u64,
    pub(super) requests_with_token: u64,
    pub(super) lost_requests: u64,
    pub(super) tokens: u64,
    pub(super) distinct_tokens: u64,
    pub(super) requests_per_token: f64,
    pub(super) token_length: Lengths,
    pub(super) headers: Vec<Share>,
    pub(super) cookie_tokens: u64,
    pub(super) cookie_token_length: f64,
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

/// A header or an issuer with its tokens, or a claim with its part of them.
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

/// All bytes on the hop, with each request in its own protocol and Envoy's defaults.
#[derive(Serialize)]
pub(super) struct Hop {
    pub(super) http1_requests: u64,
    pub(super) warm_up_requests: u64,
    pub(super) has_responses: bool,
    pub(super) formats: Vec<HopCost>,
}

#[derive(Serialize)]
pub(super) struct HopCost {
    pub(super) format: Form,
    pub(super) token_bytes: f64,
    pub(super) cold_token_bytes: f64,
    pub(super) bytes: f64,
    pub(super) saving: f64,
    pub(super) http2_bytes: f64,
}

impl Hop {
    pub(super) fn new(forms: &[Form], all: &Usage, has_responses: bool) -> Self {
        let cost = |&format| HopCost {
            format,
            token_bytes: all.token_bytes(all[format].head),
            cold_token_bytes: all.token_bytes(all[format].cold_head),
            bytes: rounded(all.for_each_request(all.bytes(format))),
            saving: rounded(all.saving(format)),
            http2_bytes: rounded(all.for_each_request(all.upgraded_bytes(format))),
        };
        Self {
            http1_requests: all.http1,
            warm_up_requests: all.warm_up,
            has_responses,
            formats: forms.iter().map(cost).collect(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Destination {
    /// `None` gathers those whose names are withheld: one row for those that pay, one for the rest.
    pub(super) name: Option<String>,
    /// What selects it in the `destinations` key, if its name tells.
    pub(super) pattern: Option<String>,
    pub(super) requests: u64,
    pub(super) bytes: f64,
    pub(super) saved_bytes: f64,
    pub(super) saving: f64,
    pub(super) pays: bool,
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
    pub(super) const ALL: [Self; 5] =
        [Self::Plain, Self::Parts, Self::Packed, Self::Trained, Self::References];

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
    pub(super) saving: f64,
    pub(super) destinations: Vec<String>,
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

/// Running sums for a [`Share`].
#[derive(Default)]
pub(super) struct Weight {
    pub(super) count: u64,
    pub(super) length: u64,
}

impl Weight {
    pub(super) fn add(&mut self, length: usize) {
        *self += &Self { count: 1, length: length as u64 };
    }

    pub(super) fn mean_length(&self) -> f64 {
        mean(self.length, self.count)
    }

    pub(super) fn share(&self, name: Option<String>) -> Share {
        Share { name, requests: self.count, mean_length: self.mean_length() }
    }
}

impl AddAssign<&Self> for Weight {
    fn add_assign(&mut self, other: &Self) {
        self.count += other.count;
        self.length += other.length;
    }
}

pub(super) fn mean(sum: u64, count: u64) -> f64 {
    rounded(sum as f64 / count.max(1) as f64)
}

/// To four decimals.
pub(super) fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}
