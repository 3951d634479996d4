//! What could be done about the tokens, and what each plan is worth.

use std::collections::BTreeSet;

use serde::Serialize;

use super::cpu::Runtime;
use super::destination;
use super::form::Form;
use super::mesh::Mesh;
use super::money::{Month, Tariff};
use super::place::Place;
use super::usage::Usage;
use crate::read::sums::rounded;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setup {
    NoChange,
    TunedEnvoy,
    TunedEnvoyWithHash,
    Recommended,
    RecommendedWithReferences,
    Base,
}

impl Setup {
    pub(crate) fn form(self) -> Form {
        match self {
            Self::NoChange => Form::Plain,
            Self::TunedEnvoy => Form::Tuned,
            Self::TunedEnvoyWithHash => Form::TunedHashed,
            Self::Recommended => Form::Learned,
            Self::RecommendedWithReferences => Form::LearnedReferences,
            Self::Base => Form::Packed,
        }
    }

    /// Those that `mesh` allows, simplest first. A filter is more to run than a setting, a hash
    /// changes load balancing, and the native module takes a change to every pod.
    fn all(mesh: Mesh) -> Vec<(Self, Option<Runtime>)> {
        let (wasm, native) = (Some(Runtime::Wasm), Some(Runtime::Native));
        let mut all = match mesh.place {
            Place::AheadOfRouter => vec![(Self::NoChange, None), (Self::Base, wasm)],
            Place::Upstream => vec![
                (Self::NoChange, None),
                (Self::TunedEnvoy, None),
                (Self::Recommended, wasm),
                (Self::TunedEnvoyWithHash, None),
                (Self::RecommendedWithReferences, wasm),
                (Self::Recommended, native),
                (Self::RecommendedWithReferences, native),
            ],
        };
        all.retain(|&(setup, _)| mesh.endpoints > 1 || setup != Self::TunedEnvoyWithHash);
        all
    }
}

#[derive(Serialize)]
pub(crate) struct Plan {
    #[serde(rename = "plan")]
    pub(crate) setup: Setup,
    /// `None` if it needs no filter.
    pub(crate) runtime: Option<Runtime>,
    /// With one endpoint there is nothing for a hash to choose.
    pub(crate) needs_hash: bool,
    pub(crate) token_bytes: f64,
    pub(crate) bytes: f64,
    pub(crate) saving: f64,
    #[serde(flatten)]
    pub(crate) month: Month,
    /// Patterns for the hosts where compressing costs more than it saves.
    pub(crate) exclude_destinations: BTreeSet<String>,
    /// The requests to all other hosts.
    #[serde(skip)]
    pub(crate) covered: Usage,
    /// Whether it takes enough off the hop to be worth a change.
    #[serde(skip)]
    pub(crate) is_material: bool,
}

/// The traffic, and the terms on which a plan for it is judged.
pub(crate) struct Planner<'a> {
    pub(crate) all: &'a Usage,
    pub(crate) destinations: &'a [(Option<String>, Usage)],
    pub(crate) mesh: Mesh,
    pub(crate) tariff: &'a Tariff,
}

impl Planner<'_> {
    /// Simplest first.
    pub(crate) fn plans(&self) -> Vec<Plan> {
        let plan = |(setup, runtime): (Setup, Option<Runtime>)| {
            let loses = |usage: &Usage| {
                runtime.is_some_and(|runtime| self.tariff.loses(usage, setup.form(), runtime))
            };
            // A plan that fails even so is shown as it would be installed, with nothing excluded.
            Some(self.plan(setup, runtime, loses))
                .filter(Plan::is_worthwhile)
                .unwrap_or_else(|| self.plan(setup, runtime, |_| false))
        };
        Setup::all(self.mesh).into_iter().map(plan).collect()
    }

    fn plan(&self, setup: Setup, runtime: Option<Runtime>, loses: impl Fn(&Usage) -> bool) -> Plan {
        let (all, form) = (self.all, setup.form());
        let (mut covered, mut excluded, mut paying_tokens) = (Usage::default(), BTreeSet::new(), 0);
        for (name, usage) in self.destinations {
            match name.as_deref().and_then(destination::pattern).filter(|_| loses(usage)) {
                Some(pattern) => _ = excluded.insert(pattern),
                None => covered += usage,
            }
            paying_tokens += if usage.pays(form) { usage.with_token } else { 0 };
        }

        let (plain, saved) = (all.bytes(Form::Plain), covered.saved_bytes(form));
        let heads = all[Form::Plain].head - covered[Form::Plain].head + covered[form].head;
        Plan {
            setup,
            runtime,
            needs_hash: form.is_hashed() && self.mesh.endpoints > 1,
            token_bytes: all.token_bytes(form, heads),
            bytes: rounded(all.for_each_request(plain - saved)),
            saving: rounded(saved / plain),
            month: self.tariff.month(all, &covered, form, runtime),
            exclude_destinations: excluded,
            covered,
            is_material: all.pays(form) || paying_tokens * 10 >= all.with_token,
        }
    }
}

impl Plan {
    pub(crate) fn is_worthwhile(&self) -> bool {
        self.is_material && self.month.net_dollars > 0.0
    }
}

/// The first of `plans` that nets most of what the best one does. `None` if none is worthwhile.
pub(crate) fn simplest_good<'a>(plans: impl Iterator<Item = &'a Plan> + Clone) -> Option<&'a Plan> {
    let mut worthwhile = plans.filter(|plan| plan.is_worthwhile());
    let best = worthwhile.clone().map(|plan| plan.month.net_dollars).fold(0.0, f64::max);
    worthwhile.find(|plan| plan.month.net_dollars >= MOST * best)
}

const MOST: f64 = 2.0 / 3.0;
