//! What `analyze` reports. The field names are the keys of `--json`.

use jwt_split_core::Dictionary;
use serde::Serialize;

use super::recommend::Recommendation;
use crate::read::census::Traffic;
use crate::read::sums::rounded;
use crate::simulate::cpu::Runtime;
use crate::simulate::destination::Destination;
use crate::simulate::form::Form;
use crate::simulate::mesh::Mesh;
use crate::simulate::model::Cost;
use crate::simulate::money::Tariff;
use crate::simulate::plan::Plan;
use crate::simulate::usage::Usage;

/// `Display` gives its summary, and `Serialize` its JSON.
#[derive(Serialize)]
pub struct Report {
    pub(crate) recommendation: Recommendation,
    pub(crate) plans: Vec<Plan>,
    #[serde(flatten)]
    pub(crate) traffic: Traffic,
    #[serde(flatten)]
    pub(crate) mesh: Mesh,
    pub(crate) callers: u64,
    pub(crate) costs: Vec<Cost>,
    pub(crate) hop: Hop,
    pub(crate) destinations: Vec<Destination>,
    pub(crate) money: Money,
    /// Those of the trained forms.
    pub(crate) dictionaries: Vec<Dictionary>,
    pub(crate) notes: Vec<String>,
    /// How many of the notes, from the first, bear on the plans.
    #[serde(skip)]
    pub(crate) main_notes: usize,
}

/// A month with the filters in either runtime, even where they are not advised.
#[derive(Serialize)]
pub(crate) struct Money {
    pub(crate) format: Form,
    #[serde(flatten)]
    pub(crate) tariff: Tariff,
    gb_saved: f64,
    dollars_saved: f64,
    wasm: Cpu,
    native: Cpu,
}

#[derive(Serialize)]
struct Cpu {
    microseconds: f64,
    cores: f64,
    dollars: f64,
    /// Memory is left out.
    net_dollars: f64,
}

impl Money {
    pub(crate) fn new(plan: &Plan, all: &Usage, tariff: Tariff) -> Self {
        let format = plan.setup.form();
        let [wasm, native] = [Runtime::Wasm, Runtime::Native].map(|runtime| {
            let month = tariff.month(all, &plan.covered, format, Some(runtime));
            Cpu {
                microseconds: month.microseconds,
                cores: month.cores,
                dollars: month.cpu_dollars,
                net_dollars: rounded(month.dollars_saved - month.cpu_dollars),
            }
        });
        let (gb_saved, dollars_saved) = (plan.month.gb_saved, plan.month.dollars_saved);
        Self { format, tariff, gb_saved, dollars_saved, wasm, native }
    }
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
        // Filters that have just started have learned nothing.
        let cold = |form: Form| all[if form.learns() { Form::Packed } else { form }].cold_head;
        let cost = |&format| HopCost {
            format,
            token_bytes: all.token_bytes(format, all[format].head),
            cold_token_bytes: all.token_bytes(format, cold(format)),
            bytes: rounded(all.for_each_request(all.bytes(format))),
            saving: rounded(all.saving(format)),
            http2_bytes: rounded(all.for_each_request(all.upgraded_bytes(format))),
        };
        Self {
            http1_requests: all.http1,
            warm_up_requests: all.warm_up,
            has_responses,
            formats: forms.iter().filter(|form| !form.is_tuned()).map(cost).collect(),
        }
    }
}
