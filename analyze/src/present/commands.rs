//! A plan as shell commands, to be run in the unpacked release archive.

use std::collections::BTreeSet;

use jwt_split_core::Config;
use serde_json::{Value, json};

use super::figures::{dollars, whole};
use super::verdict::words;
use crate::simulate::plan::{Plan, Step, Taken};
use crate::simulate::service::Service;
use crate::simulate::simulation::Prediction;
use crate::simulate::usage::Usage;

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
            Step::Http2 => for_each(prediction, |usage| usage.upgradable > 0.0, HTTP2),
            Step::Wasm => format!("istio/images/push.sh \"${{REGISTRY:?}}\"\n{install}"),
            Step::Native => format!("{PUSH_NATIVE}\n{install}\n{USE_NATIVE}"),
            Step::References => references.clone(),
            Step::Hash => format!(
                "{references}\n{}",
                for_each(prediction, |usage| usage.is_hashed(plan.setup), HASH)
            ),
        };
        let (title, bytes, money) = (words(step).1, whole(saved_bytes), dollars(added_dollars));
        format!("# Step {number}, {title}: {bytes} bytes a request, {money} a month\n{commands}")
    };
    (1..).zip(&plan.steps).map(script).collect()
}

/// Fills in a script's loop over services. A variable stands for what the input does not tell.
fn for_each(prediction: &Prediction, takes: impl Fn(&Usage) -> bool, script: &str) -> String {
    let domain = prediction.domains.first().map_or("cluster.local", String::as_str);
    let full_name = |host: &Option<String>| match host.as_deref().and_then(Service::of) {
        Some(it) => {
            let namespace = it.namespace.unwrap_or("${NAMESPACE:?}");
            format!("{}.{namespace}.svc.{}", it.name, it.domain.unwrap_or(domain))
        }
        None => "${OTHER_SERVICES:?full names}".to_owned(),
    };
    let hosts = prediction.hosts.iter().filter(|(_, usage)| takes(usage));
    let names = BTreeSet::from_iter(hosts.map(|(host, _)| full_name(host)));
    script.trim_end().replace("HOSTS", &Vec::from_iter(names).join(" \\\n  "))
}

const RELEASE: &str = "jwt-split istio/chart -n istio-system";
const PUSH_NATIVE: &str =
    r#"istio/images/push.sh "${REGISTRY:?}" "${PROXY_IMAGE:?Istio 1.31 or 1.32}""#;
const USE_NATIVE: &str =
    "# Set Istio's global.proxy.image to the printed image, and restart your pods.";
const HTTP2: &str = include_str!("http2.sh");
const HASH: &str = include_str!("hash.sh");
