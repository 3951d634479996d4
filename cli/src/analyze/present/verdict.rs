//! From the plans to a verdict, and the sentences that give it.

use serde::Serialize;
use serde_json::Value;

use super::commands;
use super::figures::{dollars, percent, whole};
use crate::analyze::price::money::{Month, Tariff};
use crate::analyze::price::plan::{Plan, best};
use crate::analyze::read::census::Traffic;
use crate::analyze::simulate::simulation::Prediction;
use crate::analyze::simulate::usage::{Runtime, Setup};
use crate::sums::rounded;

#[derive(Serialize)]
pub(super) struct Recommendation {
    pub(super) verdict: Verdict,
    /// The position of the advised one among the plans.
    pub(super) plan: Option<usize>,
    pub(super) reasons: Vec<String>,
    /// The chart's, if the plan has the filters.
    values: Option<Value>,
    /// A shell script for each of the plan's steps.
    pub(super) commands: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Install,
    /// HTTP/2 between the proxies pays, and the filters do not.
    TuneEnvoy,
    DoNotInstall,
    /// The input does not tell.
    Unknown,
}

/// What the advice rests on.
pub(super) struct Case<'a> {
    plans: &'a [Plan],
    prediction: &'a Prediction,
    traffic: &'a Traffic,
    tariff: Tariff,
    /// The position of the best plan, which may have no step.
    best: usize,
    /// That plan if it has the filters, or else that plan and the native module.
    pub(super) with_filters: &'a Plan,
}

impl<'a> Case<'a> {
    pub(super) fn new(
        plans: &'a [Plan],
        prediction: &'a Prediction,
        traffic: &'a Traffic,
        tariff: Tariff,
    ) -> Self {
        let best = best(plans, |_| true).unwrap_or(0);
        let setup = plans[best].setup;
        let with_filters =
            find(plans, Setup { runtime: setup.runtime.or(Some(Runtime::Native)), ..setup });
        Self { plans, prediction, traffic, tariff, best, with_filters }
    }

    /// The share of calls across zones from which the filters in this runtime pay for themselves.
    pub(super) fn break_even(&self, runtime: Runtime) -> Option<f64> {
        let with = find(self.plans, Setup { runtime: Some(runtime), ..self.with_filters.setup });
        let worth = self.tariff.across_zones(self.without_filters().bytes - with.bytes);
        (worth > with.month.dollars_spent()).then(|| rounded(with.month.dollars_spent() / worth))
    }

    pub(super) fn recommend(&self) -> Recommendation {
        let (plan, all) = (&self.plans[self.best], &self.prediction.all);
        let mut doubts = self.traffic.doubts.clone();
        doubts.extend((plan.runtime.is_none() && all.doubtful * 10.0 > all.with_token).then_some(
            "whether addresses and public names lead to a Kubernetes Service. Give an access log \
             or a capture with the Services' names, or say --caller gateway.",
        ));
        let (verdict, reasons) = match plan.runtime {
            _ if !doubts.is_empty() => (Verdict::Unknown, self.undecided(&doubts)),
            Some(_) => (Verdict::Install, self.in_favour(plan)),
            None if plan.steps.is_empty() => (Verdict::DoNotInstall, vec![self.against()]),
            None => (Verdict::TuneEnvoy, [vec![self.against()], self.in_favour(plan)].concat()),
        };
        let advised = Some(plan).filter(|_| verdict != Verdict::Unknown);
        let filtered = advised.filter(|plan| plan.runtime.is_some());
        Recommendation {
            verdict,
            plan: advised.map(|_| self.best),
            reasons,
            values: filtered.map(|plan| commands::values(plan, self.prediction)),
            commands: advised.map_or_else(Vec::new, |plan| commands::of(plan, self.prediction)),
        }
    }

    fn without_filters(&self) -> &Plan {
        find(self.plans, Setup { http2: self.with_filters.setup.http2, ..Setup::default() })
    }

    fn undecided(&self, doubts: &[&str]) -> Vec<String> {
        let first = format!(
            "No verdict. On assumptions that may not hold, {} would save {} of the bytes on the hop.",
            name(self.with_filters),
            self.share(self.with_filters.saving),
        );
        let doubts = doubts.iter().map(|doubt| format!("The input does not tell {doubt}"));
        [first].into_iter().chain(doubts).collect()
    }

    fn against(&self) -> String {
        let (with, without) = (self.with_filters, self.without_filters());
        let Month { cpu_dollars, memory_dollars, .. } = with.month;
        let worth = with.month.dollars_saved - without.month.dollars_saved;
        let share = self.share(with.saving - without.saving);
        if !with.is_material || with.bytes >= without.bytes {
            return format!("{AGAINST}: it would save only {share} of the bytes on the hop.");
        }
        // Memory is the one cost that does not grow with the rate.
        let rate = memory_dollars / (worth - cpu_dollars) * self.tariff.rate.requests_per_second;
        let outlook = match (worth > with.month.dollars_spent(), worth > cpu_dollars) {
            (true, _) => " That leaves too little to be worth a step.".to_owned(),
            (_, true) => format!(" It pays from {} requests a second.", whole(rate.ceil())),
            _ => String::new(),
        };
        format!(
            "{AGAINST}: the native module would save {share} of the bytes on the hop, but they are \
             worth {} a month, and its CPU and memory cost {}.{outlook}",
            dollars(worth),
            dollars(with.month.dollars_spent()),
        )
    }

    fn in_favour(&self, plan: &Plan) -> Vec<String> {
        let mut reasons = vec![format!(
            "{} {}, for {} fewer bytes on the hop and a net {} a month.",
            if plan.runtime.is_some() { "Install jwt-split:" } else { "Use only" },
            name(plan),
            self.share(plan.saving),
            dollars(plan.month.net_dollars),
        )];
        if plan.runtime == Some(Runtime::Native) {
            let other = best(self.plans, |plan| plan.runtime != Some(Runtime::Native));
            let other = other.map(|position| &self.plans[position]);
            let worth =
                |it: &Plan| format!("{} would net {}", name(it), dollars(it.month.net_dollars));
            let worth = other.map_or("nothing pays".to_owned(), worth);
            reasons.push(format!("Without a new proxy image, {worth}."));
        }
        if plan.setup.http2 {
            let doubt = "An application's traffic does not show whether the proxies already speak \
                         HTTP/2. If they do, say so with --already-http2.";
            reasons.push(doubt.to_owned());
        }
        reasons
    }

    fn share(&self, share: f64) -> String {
        format!("{}{}", if self.traffic.has_responses { "" } else { "at most " }, percent(share))
    }
}

fn find(plans: &[Plan], setup: Setup) -> &Plan {
    plans.iter().find(|plan| plan.setup == setup).unwrap_or(&plans[0])
}

fn name(plan: &Plan) -> String {
    Vec::from_iter(plan.steps.iter().map(|taken| taken.step.names().1)).join(", then ")
}

const AGAINST: &str = "Do not install jwt-split";
