//! What `analyze` reports. The field names are the keys of `--json`.

use serde::Serialize;

use super::recommend::Recommendation;
use crate::read::census::Traffic;
use crate::read::sums::rounded;
use crate::simulate::form::Form;
use crate::simulate::mesh::Mesh;
use crate::simulate::model::Cost;
use crate::simulate::money::Money;
use crate::simulate::plan::Destination;
use crate::simulate::usage::Usage;

/// `Display` gives its text, and `Serialize` its JSON.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub(crate) traffic: Traffic,
    #[serde(flatten)]
    pub(crate) mesh: Mesh,
    pub(crate) costs: Vec<Cost>,
    pub(crate) hop: Hop,
    pub(crate) destinations: Vec<Destination>,
    pub(crate) money: Money,
    pub(crate) recommendation: Recommendation,
    pub(crate) notes: Vec<String>,
}

/// All bytes on the hop, with each request in its own protocol and Envoy's defaults.
#[derive(Serialize)]
pub(crate) struct Hop {
    pub(crate) http1_requests: u64,
    pub(crate) warm_up_requests: u64,
    pub(crate) has_responses: bool,
    pub(crate) formats: Vec<HopCost>,
}

#[derive(Serialize)]
pub(crate) struct HopCost {
    pub(crate) format: Form,
    pub(crate) token_bytes: f64,
    pub(crate) cold_token_bytes: f64,
    pub(crate) bytes: f64,
    pub(crate) saving: f64,
    pub(crate) http2_bytes: f64,
}

impl Hop {
    pub(crate) fn new(forms: &[Form], all: &Usage, has_responses: bool) -> Self {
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
