//! A plan as shell commands, to be run in the unpacked release archive.

use std::collections::BTreeSet;

use jwt_split_core::Config;
use serde_json::{Value, json};

use super::figures::{dollars, whole};
use crate::analyze::price::plan::{Plan, Step, Taken};
use crate::analyze::simulate::service::Service;
use crate::analyze::simulate::simulation::Prediction;
use crate::analyze::simulate::usage::Usage;

/// The chart's values once every step is taken.
pub(super) fn values(plan: &Plan, prediction: &Prediction) -> Value {
    let mut values = json!({});
    if let Some(destinations) = destinations(prediction) {
        values["config"]["destinations"] = destinations;
    }
    if plan.setup.references {
        values["config"]["references"] = true.into();
    }
    values
}

/// `None` if the default will do.
fn destinations(prediction: &Prediction) -> Option<Value> {
    let default = Config::default().destinations;
    let seen = prediction.domains.iter().map(|domain| format!("*.svc.{domain}"));
    let all = BTreeSet::from_iter(seen.chain(default.iter().cloned()));
    (all.len() > default.len()).then(|| json!(all))
}

/// A script for each step.
pub(super) fn of(plan: &Plan, prediction: &Prediction) -> Vec<String> {
    let scope = destinations(prediction)
        .map(|list| format!(" \\\n  --set-json 'config.destinations={list}'"));
    let install = format!("helm upgrade --install {RELEASE}{}", scope.unwrap_or_default());
    let references =
        format!("helm upgrade {RELEASE} --reuse-values \\\n  --set config.references=true");
    let script = |(number, &Taken { step, saved_bytes, added_dollars })| {
        let commands = match step {
            Step::Http2 => tune("http2", prediction, |usage| usage.upgradable > 0.0),
            Step::Wasm => format!("{PUSH}\n{install}"),
            Step::Native => format!("{PUSH} {PROXY_IMAGE}\n{install}\n{USE_NATIVE}"),
            Step::References => references.clone(),
            Step::Hash => {
                let hash = tune("hash", prediction, |usage| usage.is_hashed(plan.setup));
                format!("{references}\n# It replaces least request: see docs/tuning.md.\n{hash}")
            }
        };
        let (title, bytes, money) = (step.names().1, whole(saved_bytes), dollars(added_dollars));
        format!("# Step {number}, {title}: {bytes} bytes a request, {money} a month\n{commands}")
    };
    (1..).zip(&plan.steps).map(script).collect()
}

/// For the hosts that the step `takes`. A variable stands for what the input does not tell.
fn tune(step: &str, prediction: &Prediction, takes: impl Fn(&Usage) -> bool) -> String {
    let argument = |host: &Option<String>| match host.as_deref().map(|it| (it, Service::of(it))) {
        Some((host, Some(Service { namespace: Some(_), .. }))) => host.to_owned(),
        Some((host, Some(_))) => format!("{host}.\"${{NAMESPACE:?}}\""),
        _ => "${OTHER_SERVICES:?as SERVICE.NAMESPACE}".to_owned(),
    };
    let hosts = prediction.hosts.iter().filter(|(_, usage)| takes(usage));
    let arguments = BTreeSet::from_iter(hosts.map(|(host, _)| argument(host)));
    format!("istio/tune.sh {step} {}", Vec::from_iter(arguments).join(" \\\n  "))
}

const RELEASE: &str = "jwt-split istio/chart -n istio-system";
const PUSH: &str = r#"istio/images/push.sh "${REGISTRY:?}""#;
const PROXY_IMAGE: &str = r#""${PROXY_IMAGE:?Istio 1.31 or 1.32}""#;
const USE_NATIVE: &str =
    "# Set Istio's global.proxy.image to the printed image, and restart your pods.";
