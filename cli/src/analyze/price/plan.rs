//! Each series of steps that could be taken, and what it is worth.

use serde::Serialize;

use super::money::{Month, Tariff};
use crate::analyze::simulate::simulation::Prediction;
use crate::analyze::simulate::usage::{Runtime, Setup, Usage};
use crate::sums::rounded;

#[derive(Serialize)]
pub(crate) struct Plan {
    pub(crate) steps: Vec<Taken>,
    pub(crate) runtime: Option<Runtime>,
    pub(crate) token_bytes: f64,
    pub(crate) bytes: f64,
    pub(crate) saving: f64,
    #[serde(flatten)]
    pub(crate) month: Month,
    #[serde(skip)]
    pub(crate) setup: Setup,
    /// Whether it takes a tenth off the hop, or off hosts that get a tenth of the requests.
    #[serde(skip)]
    pub(crate) is_material: bool,
}

/// A step, and what it adds to those before it.
#[derive(Serialize)]
pub(crate) struct Taken {
    pub(crate) step: Step,
    pub(crate) saved_bytes: f64,
    pub(crate) added_dollars: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Http2,
    Wasm,
    Native,
    /// References, with a hash on the token for some hosts.
    Hash,
    /// References, where no host gains by a hash.
    References,
}

impl Step {
    /// For a table, and for a sentence.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Http2 => ("HTTP/2", "HTTP/2 between the proxies"),
            Self::Wasm => ("Wasm", "the Wasm filters"),
            Self::Native => ("native", "the native module"),
            Self::Hash => ("hash", "a hash on the token"),
            Self::References => ("references", "references"),
        }
    }
}

impl Prediction {
    /// The first has no step, and each comes after those that it builds on.
    pub(crate) fn plans(&self, tariff: &Tariff) -> Vec<Plan> {
        let mut setups = Vec::new();
        for http2 in [false, true].into_iter().filter(|&it| !it || self.all.upgradable > 0.0) {
            setups.push(Setup { http2, ..Setup::default() });
            for runtime in [Some(Runtime::Wasm), Some(Runtime::Native)] {
                setups.extend([false, true].map(|references| Setup { http2, runtime, references }));
            }
        }
        setups.into_iter().map(|setup| self.plan(setup, tariff)).collect()
    }

    /// A mean for a request.
    fn mean(&self, of_host: impl Fn(&Usage) -> f64) -> f64 {
        self.hosts.iter().map(|(_, usage)| of_host(usage)).sum::<f64>() / self.all.requests
    }

    fn plan(&self, setup: Setup, tariff: &Tariff) -> Plan {
        let has_hash = self.hosts.iter().any(|(_, usage)| usage.is_hashed(setup));
        let filters = if setup.runtime == Some(Runtime::Wasm) { Step::Wasm } else { Step::Native };
        // Each is of the steps so far, and in the end of the whole plan.
        let (mut steps, mut before, mut saved) = (Vec::new(), Setup::default(), 0.0);
        let mut month = tariff.month(&self.all, saved, before);
        for (step, after) in [
            (Step::Http2, Setup { http2: setup.http2, ..before }),
            (filters, Setup { references: false, ..setup }),
            (if has_hash { Step::Hash } else { Step::References }, setup),
        ] {
            if after == before {
                continue;
            }
            let (saved_before, net_before) = (saved, month.net_dollars);
            saved = self.mean(|usage| usage.saved_bytes(after));
            month = tariff.month(&self.all, saved, after);
            let added_dollars = rounded(month.net_dollars - net_before);
            steps.push(Taken { step, saved_bytes: rounded(saved - saved_before), added_dollars });
            before = after;
        }

        let today = self.mean(|usage| usage.bytes(Setup::default()));
        let paying = self.mean(|usage| if usage.pays(setup) { usage.requests } else { 0.0 });
        let token_bytes = self.mean(|usage| usage.token_bytes(setup)) * self.all.requests;
        Plan {
            steps,
            runtime: setup.runtime,
            token_bytes: rounded(token_bytes / self.all.with_token),
            bytes: rounded(today - saved),
            saving: rounded(saved / today),
            month,
            setup,
            is_material: saved > 0.1 * today || paying >= 0.1,
        }
    }
}

/// The position of the plan that nets most, leaving out steps that add under a twentieth. `None`
/// if no plan is worthwhile.
pub(crate) fn best(plans: &[Plan], allows: impl Fn(&Plan) -> bool) -> Option<usize> {
    let net = |position: usize| plans[position].month.net_dollars;
    let worthwhile = (0..plans.len()).filter(|&it| plans[it].is_material && net(it) > 0.0);
    let allowed = worthwhile.filter(|&it| allows(&plans[it]));
    let most = allowed.clone().map(net).fold(0.0, f64::max);
    allowed.filter(|&it| net(it) >= 0.95 * most).min_by(|&a, &b| {
        plans[a].steps.len().cmp(&plans[b].steps.len()).then(net(b).total_cmp(&net(a)))
    })
}
