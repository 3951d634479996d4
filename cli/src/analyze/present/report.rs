//! What `analyze` reports. The field names are the keys of `--json`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::figures::percent;
use super::verdict::{Case, Recommendation};
use crate::analyze::options::{Mesh, Prices};
use crate::analyze::price::money::Tariff;
use crate::analyze::price::plan::Plan;
use crate::analyze::read::census::Traffic;
use crate::analyze::simulate::simulation::Prediction;
use crate::analyze::simulate::usage::{Runtime, Setup, Usage};
use crate::sums::rounded;

/// `Serialize` gives its JSON.
#[derive(Serialize)]
pub(crate) struct Report {
    pub(super) recommendation: Recommendation,
    pub(super) plans: Vec<Plan>,
    pub(super) money: Money,
    /// Under the best plan, with the native module added if it has no filters.
    pub(super) destinations: Vec<Destination>,
    #[serde(flatten)]
    pub(super) traffic: Traffic,
    #[serde(flatten)]
    pub(super) mesh: Mesh,
    pub(super) callers: u64,
}

#[derive(Serialize)]
pub(super) struct Money {
    #[serde(flatten)]
    pub(super) tariff: Tariff,
    /// What today's bytes cost, which keeping every call in its zone would save.
    pub(super) zone_local_dollars: f64,
    /// The share of calls across zones from which each runtime pays. `None` if none would do.
    pub(super) wasm_break_even: Option<f64>,
    pub(super) native_break_even: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Destination {
    /// `None` gathers those whose names are withheld: one row for those that pay, one for the rest.
    pub(super) name: Option<String>,
    pub(super) requests: u64,
    pub(super) bytes: f64,
    pub(super) saved_bytes: f64,
    pub(super) saving: f64,
    pub(super) pays: bool,
}

impl Report {
    pub(crate) fn new(
        mut traffic: Traffic,
        prediction: Prediction,
        mesh: Mesh,
        prices: Prices,
    ) -> Self {
        let receivers = prediction.hosts.len() as u64 * u64::from(mesh.endpoints);
        let proxies = mesh.proxies.unwrap_or(prediction.callers + receivers);
        let tariff = Tariff { rate: prediction.rate, prices, proxies };
        let plans = prediction.plans(&tariff);
        let case = Case::new(&plans, &prediction, &traffic, tariff);
        let money = Money {
            tariff,
            zone_local_dollars: rounded(tariff.across_zones(plans[0].bytes) * prices.cross_zone),
            wasm_break_even: case.break_even(Runtime::Wasm),
            native_break_even: case.break_even(Runtime::Native),
        };
        let destinations = ranked(&prediction.hosts, case.with_filters.setup);
        let recommendation = case.recommend();

        let Prediction { all, notes, callers, .. } = prediction;
        traffic.notes.extend(notes);
        traffic.notes.extend((all.out_of_reach > 0.0).then(|| {
            format!(
                "{} of the calls with a token count with no saving: they go to a pod's address, \
                 out of the mesh or through a tunnel, and not to a Kubernetes Service.",
                percent(all.out_of_reach / all.with_token)
            )
        }));
        Self { recommendation, plans, money, destinations, traffic, mesh, callers }
    }
}

/// Those that save the most bytes first.
fn ranked(hosts: &[(Option<String>, Usage)], setup: Setup) -> Vec<Destination> {
    let mut rows = BTreeMap::<_, Usage>::new();
    for (name, usage) in hosts.iter().filter(|(_, usage)| usage.requests > 0.0) {
        *rows.entry((name, usage.pays(setup))).or_default() += *usage;
    }
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| b.1.saved_bytes(setup).total_cmp(&a.1.saved_bytes(setup)));
    let row = |((name, pays), usage): ((&Option<String>, _), Usage)| Destination {
        name: name.clone(),
        requests: usage.requests as u64,
        bytes: rounded(usage.bytes(Setup::default()) / usage.requests),
        saved_bytes: rounded(usage.saved_bytes(setup) / usage.requests),
        saving: rounded(usage.saved_bytes(setup) / usage.bytes(Setup::default())),
        pays,
    };
    rows.into_iter().map(row).collect()
}
