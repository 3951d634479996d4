//! From the plans to a verdict, and the sentences that give it.

use std::collections::BTreeSet;

use jwt_split_core::Config;
use jwt_split_traffic::hpack::DEFAULT_TABLE_BYTES;
use serde::Serialize;

use super::figures::{dollars, percent, whole};
use super::values::{self, Keys};
use crate::simulate::cpu::Runtime;
use crate::simulate::destination::Destination;
use crate::simulate::form::Form;
use crate::simulate::mesh::Mesh;
use crate::simulate::model::{Cost, NGHTTP2};
use crate::simulate::money::{Month, Tariff};
use crate::simulate::place::Place;
use crate::simulate::plan::{Plan, Setup, simplest_good};
use crate::simulate::usage::{Usage, is_clearly_less};

#[derive(Serialize)]
pub(crate) struct Recommendation {
    pub(crate) verdict: Verdict,
    /// The position of the advised one among the plans.
    pub(crate) plan: Option<usize>,
    /// For the advised plan or, if that is a hash with no filter, for the best without a hash.
    pub(crate) values: Option<Keys>,
    pub(crate) format: Form,
    pub(crate) references: bool,
    pub(crate) saving: f64,
    pub(crate) destinations: BTreeSet<String>,
    pub(crate) larger_table_suffices: bool,
    pub(crate) reasons: Vec<String>,
    pub(crate) plugin_config: Option<Keys>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Install,
    TuneEnvoy,
    DoNotInstall,
    /// The input does not tell.
    Unknown,
}

/// The plans that the advice speaks of.
pub(crate) struct Choice<'a> {
    pub(crate) all: &'a [Plan],
    best: Option<&'a Plan>,
    without_hash: Option<&'a Plan>,
    /// The best if that has the filters, or else the first that has.
    pub(crate) with_filters: &'a Plan,
}

impl<'a> Choice<'a> {
    pub(crate) fn among(all: &'a [Plan]) -> Option<Self> {
        let best = simplest_good(all.iter());
        let without_hash = simplest_good(all.iter().filter(|plan| !plan.needs_hash));
        let mut in_order = best.into_iter().chain(without_hash).chain(all);
        let with_filters = in_order.find(|plan| plan.runtime.is_some())?;
        Some(Self { all, best, without_hash, with_filters })
    }
}

/// What the advice rests on.
pub(crate) struct Case<'a> {
    pub(crate) choice: &'a Choice<'a>,
    pub(crate) all: &'a Usage,
    pub(crate) costs: &'a [Cost],
    pub(crate) destinations: &'a [Destination],
    pub(crate) mesh: Mesh,
    pub(crate) tariff: &'a Tariff,
    /// With the trained dictionaries and the `headers` that were seen.
    pub(crate) config: &'a Config,
    pub(crate) has_responses: bool,
    /// What the input leaves open, each with its remedy.
    pub(crate) doubts: Vec<&'static str>,
}

impl Case<'_> {
    pub(crate) fn recommend(mut self) -> Recommendation {
        if self.mesh.place == Place::AheadOfRouter && self.mesh.caller.is_none() {
            self.doubts.push(
                "whether the caller is a gateway that verifies tokens, where a filter before \
                 routing compresses none. Say so with --caller.",
            );
        }
        let Choice { all: plans, best, without_hash, .. } = *self.choice;
        let install = best.filter(|plan| plan.runtime.is_some());
        let (verdict, reasons) = match best {
            _ if !self.doubts.is_empty() => (Verdict::Unknown, self.undecided()),
            None => (Verdict::DoNotInstall, vec![self.against()]),
            Some(plan) if plan.runtime.is_none() => (Verdict::TuneEnvoy, self.in_favour(plan)),
            Some(plan) => (Verdict::Install, self.in_favour(plan)),
        };
        let is_decided = verdict != Verdict::Unknown;
        let position = plans.iter().position(|it| best.is_none_or(|best| std::ptr::eq(it, best)));
        let fallback = without_hash.filter(|_| best.is_some_and(|best| best.needs_hash));
        let paying = self.destinations.iter().filter(|destination| destination.pays);
        let patterns: BTreeSet<_> = paying.filter_map(|it| it.pattern.clone()).collect();
        Recommendation {
            verdict,
            plan: position.filter(|_| is_decided),
            values: (install.or(fallback).filter(|_| is_decided))
                .and_then(|plan| values::of(plan, self.config)),
            format: match install.map_or(Form::Plain, |plan| plan.setup.form()) {
                Form::LearnedReferences => Form::Learned,
                form => form,
            },
            references: install.is_some_and(|plan| plan.setup == Setup::RecommendedWithReferences),
            saving: install.map_or(0.0, |plan| plan.saving),
            destinations: patterns,
            larger_table_suffices: self.larger_table_suffices(),
            reasons,
            plugin_config: install.and_then(|plan| values::plugin_config(plan, self.config)),
        }
    }

    fn undecided(&self) -> Vec<String> {
        let plan = self.choice.with_filters;
        let first = format!(
            "No verdict. On assumptions that may not hold, {} would save {} of the bytes on the hop.",
            name(plan),
            self.share(plan),
        );
        let doubts = self.doubts.iter().map(|doubt| format!("The input does not tell {doubt}"));
        [first].into_iter().chain(doubts).collect()
    }

    fn against(&self) -> String {
        let plan = self.choice.with_filters;
        let Month { dollars_saved, cpu_dollars, memory_dollars, .. } = plan.month;
        let (name, share) = (name(plan), self.share(plan));
        let cause = if self.mesh.leaves_tokens_whole() {
            "before routing, the egress filter compresses nothing in a gateway that verifies \
             tokens. The recommended install does; leave out --place to weigh it."
                .to_owned()
        } else if !plan.is_material {
            format!("{name} would save only {share} of the bytes on the hop.")
        } else {
            let (worth, cost) = (dollars(dollars_saved), dollars(plan.month.dollars_spent()));
            // Memory is the one cost that does not grow with the rate.
            let break_even = (dollars_saved > cpu_dollars).then(|| {
                let times = memory_dollars / (dollars_saved - cpu_dollars);
                let rate = whole((times * self.tariff.rate.requests_per_second).ceil());
                format!(" It pays from {rate} requests a second.")
            });
            format!(
                "{name} would save {share} of the bytes on the hop, but they are worth {worth} a \
                 month, and its CPU and memory cost {cost}.{}",
                break_even.unwrap_or_default()
            )
        };
        format!("Do not install jwt-split: {cause}")
    }

    fn in_favour(&self, plan: &Plan) -> Vec<String> {
        let advice = match plan.runtime {
            Some(_) => "Install jwt-split",
            None => "Tune Envoy instead of installing jwt-split",
        };
        let hash = plan.needs_hash.then(|| {
            format!(
                "A hash replaces least request and zone-aware routing (see docs/hashing.md). \
                 Without one, {}.",
                self.choice.without_hash.map_or("nothing pays".to_owned(), |it| self.worth(it))
            )
        });
        let others = [hash, self.outside_the_mesh(plan), self.upgrade(plan), self.training(plan)];
        let verdict = format!("{advice}: {}.", self.worth(plan));
        [verdict].into_iter().chain(others.into_iter().flatten()).collect()
    }

    fn worth(&self, plan: &Plan) -> String {
        let (share, net) = (self.share(plan), dollars(plan.month.net_dollars));
        let after = if plan.runtime.is_some() { " after CPU and memory" } else { "" };
        format!("{} saves {share} of the bytes on the hop, or {net} a month{after}", name(plan))
    }

    /// Of the saving that the default `destinations` may not reach.
    fn outside_the_mesh(&self, plan: &Plan) -> Option<String> {
        let saved = |it: &Destination| it.saved_bytes.max(0.0) * it.requests as f64;
        let is_outside = |it: &&Destination| {
            it.pattern.as_ref().is_some_and(|pattern| !pattern.ends_with(".svc.cluster.local"))
        };
        let share = self.destinations.iter().filter(is_outside).map(saved).sum::<f64>()
            / self.destinations.iter().map(saved).sum::<f64>();
        (plan.runtime.is_some() && share >= 0.1).then(|| {
            format!(
                "{} of the saving is at hosts that are not named like a Kubernetes Service. It \
                 holds only if they are routed to one.",
                percent(share)
            )
        })
    }

    fn upgrade(&self, plan: &Plan) -> Option<String> {
        let with_filters = self.choice.with_filters;
        let today = self.all.bytes(Form::Plain);
        let upgraded = self.all.upgraded_bytes(with_filters.setup.form());
        (self.all.http1 > 0 && is_clearly_less(upgraded, today * (1.0 - plan.saving))).then(|| {
            format!(
                "With HTTP/2 between the proxies (Istio's `h2UpgradePolicy`), {} would save {}.",
                name(with_filters),
                percent(1.0 - upgraded / today)
            )
        })
    }

    fn training(&self, plan: &Plan) -> Option<String> {
        let helps = plan.setup == Setup::Base
            && !self.config.dictionaries.is_empty()
            && is_clearly_less(self.all.bytes(Form::Trained), self.all.bytes(Form::Packed));
        helps.then(|| {
            let share = percent(self.all.saving(Form::Trained));
            format!("With a trained dictionary, which --details prints, it would save {share}.")
        })
    }

    /// Whether another codec or table does as well as the filters. They are no answer where most
    /// is HTTP/1.1.
    fn larger_table_suffices(&self) -> bool {
        let by_default = self.all.token_bytes(Form::Plain, self.all[Form::Plain].head);
        let is_rival = |cost: &Cost| {
            cost.format == Form::Plain
                && (cost.codec, cost.table_size) != (NGHTTP2, DEFAULT_TABLE_BYTES)
                && is_clearly_less(cost.hpack.token_bytes, by_default)
                && !is_clearly_less(self.choice.with_filters.token_bytes, cost.hpack.token_bytes)
        };
        self.all.http1 * 2 < self.all.requests && self.costs.iter().any(is_rival)
    }

    fn share(&self, plan: &Plan) -> String {
        format!("{}{}", if self.has_responses { "" } else { "at most " }, percent(plan.saving))
    }
}

/// As the subject of a sentence.
fn name(plan: &Plan) -> String {
    let setup = match (plan.setup, plan.needs_hash) {
        (Setup::NoChange, _) => "no change",
        (Setup::TunedEnvoy, _) => "a tuned Envoy",
        (Setup::TunedEnvoyWithHash, _) => "a tuned Envoy with a hash on the token",
        (Setup::Recommended, _) => "the recommended install",
        (Setup::RecommendedWithReferences, false) => "the recommended install with references",
        (Setup::RecommendedWithReferences, true) => {
            "the recommended install with references and a hash on the token"
        }
        (Setup::Base, _) => "the plugins-only install",
    };
    let runtime =
        if plan.runtime == Some(Runtime::Native) { ", as the native module," } else { "" };
    format!("{setup}{runtime}")
}
