//! A release's kustomize folders and chart values still give the resources that they gave.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::command::Command;
use crate::{Release, assert_nothing_lost};

/// Between them they set every value of the chart.
const VALUES: [&str; 14] = [
    "runtime=wasm",
    "place=upstream,config.references=true,config.index=never",
    "place=ahead-of-router,imagePullSecret=login,rootNamespace=mesh",
    "runtime=native,scope.namespace=shop",
    "pluginKind=TrafficExtension,scope.labels.jwt-split=enabled",
    "customAuthorizer=true",
    "customAuthorizer=true,place=upstream,scope.labels.app=cart",
    "ambient=true",
    "localFile=true",
    "dictionaries=dict1.AAAA,retiredDictionaries=dict1.BBBB",
    "config.destinations={*.shop.svc.cluster.local},config.observe_only=true",
    "digests.egress=sha256:1111111111111111111111111111111111111111111111111111111111111111,\
     digests.ingress=sha256:2222222222222222222222222222222222222222222222222222222222222222",
    "hpackTable.cart.host=cart.shop.svc.cluster.local,hpackTable.cart.port=7070,\
     hpackTable.cart.namespace=shop,hpackTable.cart.labels.app=cart",
    "monitoring.alerts=true,monitoring.dashboard=true,monitoring.namespace=watch,\
     monitoring.labels.release=ours",
];

/// Keys that may differ, at any depth.
const CORRECTED: [&str; 2] = [
    // 0.2.0 matched proxies that cannot run the filter.
    "proxy",
    // Without it, 0.1.0 answered 500 until the module was fetched.
    "default_config",
];

#[test]
#[ignore = "needs the earlier releases and kubectl"]
fn every_kustomize_folder_gives_the_same_resources() -> Result<()> {
    let kubectl = Command("kubectl".into());
    for release in Release::all()? {
        let old = release.file("source/istio");
        let variants = fs::read_dir(old.join("variants"))?;
        let variants = variants.map(|entry| Ok(Path::new("variants").join(entry?.file_name())));
        for folder in variants.chain([Ok(PathBuf::new())]).collect::<Result<Vec<_>>>()? {
            let render = |istio: &Path| {
                resources(
                    &kubectl.printed(&["kustomize", &istio.join(&folder).to_string_lossy()], "")?,
                )
            };
            assert_eq!(render(&today())?, render(&old)?, "{release}: {}", folder.display());
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs the earlier releases and helm"]
fn every_chart_value_gives_the_same_resources() -> Result<()> {
    let helm = Command("helm".into());
    for release in Release::all()?.iter().filter(|release| !release.is_first()) {
        let old = release.file("source/istio");
        for values in VALUES {
            let render = |istio: &Path, version: &str| {
                let chart = istio.join("chart");
                let values = format!("registry=registry.example.com/mesh,{values}");
                let yaml =
                    helm.printed(&["template", &chart.to_string_lossy(), "--set", &values], "")?;
                resources(&yaml.replace(&format!("gress:{version}"), "gress:VERSION"))
            };
            let now = render(&today(), env!("CARGO_PKG_VERSION"))?;
            assert_eq!(now, render(&old, &release.to_string())?, "{release}: {values}");
        }

        let declared: BTreeMap<String, Value> =
            serde_yaml_ng::from_slice(&fs::read(old.join("chart/values.yaml"))?)?;
        let settings = VALUES.iter().flat_map(|values| values.split(',')).chain(["registry"]);
        let tried = settings.filter_map(|setting| setting.split(['.', '=']).next());
        let tried: BTreeSet<_> = tried.map(String::from).collect();
        assert_nothing_lost(release, &declared.into_keys().collect(), &tried, "place");
    }
    Ok(())
}

fn today() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../istio")
}

/// By name. Alerts and the dashboard are advice, and may improve.
fn resources(yaml: &str) -> Result<BTreeMap<String, Value>> {
    let mut resources = BTreeMap::new();
    for document in serde_yaml_ng::Deserializer::from_str(yaml) {
        let mut resource = Value::deserialize(document)?;
        if resource["kind"] == "PrometheusRule" || resource["kind"] == "ConfigMap" {
            (resource["spec"], resource["data"]) = (Value::Null, Value::Null);
        }
        normalise(&mut resource)?;
        let metadata = &resource["metadata"];
        let name = format!("{} {} {}", resource["kind"], metadata["namespace"], metadata["name"]);
        resources.insert(name, resource);
    }
    ensure!(resources.len() >= 2, "there are no filters in: {yaml}");
    Ok(resources)
}

fn normalise(value: &mut Value) -> Result<()> {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !CORRECTED.contains(&key.as_str()));
            fields.values_mut().try_for_each(normalise)?;
        }
        Value::Array(list) => list.iter_mut().try_for_each(normalise)?,
        Value::String(json) if json.trim_start().starts_with('{') => {
            *json = serde_json::from_str::<Value>(json)?.to_string();
        }
        _ => {}
    }
    Ok(())
}
