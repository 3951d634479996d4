//! The Helm chart: it is the kustomize variants, and it refuses what would not work.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use jwt_split_tests::fixtures;
use serde_json::{Value, json};

use crate::checkout::{Checkout, PLUGINS_ONLY, RECOMMENDED, REGISTRY, ROOT};
use crate::mesh::configuration;
use crate::servers::{ApiServer, Registry};
use crate::tools::{run, text, yaml_documents};

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, helm, kube-apiserver, etcd, kubectl, docker-registry and skopeo"]
async fn each_upgrade_leaves_the_api_server_with_just_that_variant() -> Result<()> {
    let (cluster, registry) = (ApiServer::start().await?, Registry::start().await?);
    let checkout = Checkout::pushed_to(&registry)?;
    let [line, _] = two_dictionaries()?;
    checkout.add_dictionary(&line)?;
    fs::write(checkout.path("dictionary.txt"), line + "\n")?;

    for (folder, values) in [
        (RECOMMENDED, ""),
        (PLUGINS_ONLY, "--set preset=plugins-only,config.covered_destinations={*}"),
        ("istio/variants/recommended", "--set preset=recommended"),
    ] {
        checkout.cover_as_needed(folder)?;
        let expected = comparable(checkout.render(folder)?);
        let values = format!("{values} --set-file dictionaries=dictionary.txt");
        assert_eq!(comparable(checkout.render_chart(&values)?), expected, "{values}");
        // The server drops a field that it does not know, which the comparison would show.
        cluster.helm(&checkout, &format!("upgrade --install jwt-split istio/chart {values}"))?;
        assert_eq!(comparable(cluster.resources()?), expected, "{values}");
    }

    cluster.helm(&checkout, "upgrade jwt-split istio/chart --set monitoring.dashboard=true")?;
    let map = cluster.kubectl(&checkout, "get configmaps -A -l grafana_dashboard=1 -ojson")?;
    let map: Value = serde_json::from_str(&map)?;
    let dashboard = checkout.read("istio/monitoring/dashboard.json")?;
    assert_eq!(map["items"][0]["data"]["jwt-split.json"], dashboard);

    cluster.helm(&checkout, "uninstall jwt-split")?;
    assert_eq!(cluster.resources()?, [] as [Value; 0]);
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn a_registry_alone_is_enough() -> Result<()> {
    let checkout = Checkout::new()?;
    fs::write(checkout.path("istio/chart/pins.yaml"), "{registry: '', digests: {}}")?;
    let url = |values: &str| -> Result<String> {
        Ok(text(&plugins(&checkout, values)?[0]["spec"]["url"]).to_owned())
    };
    let (image, digest) = ("oci://registry.example.com/mesh/jwt-split-egress", "7".repeat(64));
    let tagged = format!("{image}:{}", env!("CARGO_PKG_VERSION"));
    assert_eq!(url(REGISTRY)?, tagged);
    assert_eq!(url("--set registry=oci://registry.example.com/mesh/")?, tagged);
    let pinned = url(&format!("{REGISTRY} --set digests.egress=sha256:{digest}"))?;
    assert_eq!(pinned, format!("{image}@sha256:{digest}"));
    let private = plugins(&checkout, &format!("{REGISTRY} --set imagePullSecret=login"))?;
    assert!(private.iter().all(|plugin| plugin["spec"]["imagePullSecret"] == "login"));
    assert!(url("").unwrap_err().to_string().contains("set `registry`"));
    assert_eq!(checkout.render_chart("--set runtime=native")?.len(), 4, "it pulls nothing");
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn every_key_reaches_the_filters_that_read_it() -> Result<()> {
    let checkout = Checkout::new()?;
    let schema = json_file("config.schema.json")?;
    let keys = || schema["properties"].as_object().into_iter().flatten();
    let mut config: Value = keys().map(|(key, about)| (key, about["default"].clone())).collect();
    let odd = ["{{ fail 1 }}", "a\n---\nkind: Secret", "\"'\\ #é <no value>", "null", "1e3", "*"];
    config["exclude_destinations"] = json!(odd);
    let values = json!({"config": config, "scope": {"labels": {"on": "true"}}});
    fs::write(checkout.path("values.json"), values.to_string())?;

    let mut for_ingress = config.clone();
    let is_egress =
        |key: &str| text(&schema["properties"][key]["description"]).starts_with("Egress");
    for_ingress.as_object_mut().unwrap().retain(|key, _| !is_egress(key));
    let resources = checkout.render_chart(&format!("{REGISTRY} -f values.json"))?;
    assert_eq!(resources.len(), 4);
    for resource in &resources {
        let is_egress = resource["metadata"]["labels"]["app.kubernetes.io/component"] == "egress";
        assert_eq!(configuration(resource), Some(if is_egress { &config } else { &for_ingress }));
        assert!(resource.to_string().contains(r#""on":"true""#));
    }
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn dictionaries_are_read_as_people_save_them() -> Result<()> {
    let (checkout, [a, b]) = (Checkout::new()?, two_dictionaries()?);
    let config = |values: &str, file: &str| -> Result<Value> {
        fs::write(checkout.path("file"), file)?;
        Ok(plugins(&checkout, &format!("{REGISTRY} {values}"))?[1]["spec"]["pluginConfig"].take())
    };
    let both = json!({"dictionaries": [a, b]});
    for file in [
        format!("{a}\n{b}"),
        format!("\u{feff}{a}\r\n\r\n  {b} \r\n\r\n"),
        format!("Our dictionaries\n\"{a}\",\n'{b}'\n{a}\n"),
        format!("# {b}\n{a}  # okta\n# entra\n{b}\n"),
    ] {
        assert_eq!(config("--set-file dictionaries=file", &file)?, both);
    }
    for values in [
        format!("--set-file dictionaries.okta=file --set dictionaries.zitadel={b}"),
        format!("--set dictionaries[0]={a},dictionaries[1]={b}"),
        format!("--set config.dictionaries={{{a}}},dictionaries={b}"),
    ] {
        assert_eq!(config(&values, &a)?, both);
    }
    let retired = "--set-file retiredDictionaries=file";
    assert_eq!(config(retired, &a)?, json!({"dictionaries": [], "retired_dictionaries": [a]}));
    assert_eq!(config(retired, "\u{feff}\r\n")?, json!({"dictionaries": []}));

    let token = fixtures::token()?;
    for (file, complaint) in [
        (String::new(), "holds no line"),
        (token.clone(), "holds no line"),
        (format!("{}\n{}\n", &a[..64], &a[64..]), "wrapped"),
        (format!("{}\n{}\n", &a[..a.len() - 3], &a[a.len() - 3..]), "wrapped"),
        ((0..32).map(|n| format!("{a}{n}\n")).collect(), "the limit is 31"),
    ] {
        let error = config("--set-file dictionaries=file", &file).unwrap_err().to_string();
        assert!(error.contains(complaint) && !error.contains(&token), "{error}");
    }
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn typos_and_wrong_combinations_are_refused() -> Result<()> {
    let checkout = Checkout::new()?;
    let plugins_only = "preset=plugins-only,config.covered_destinations={*}";
    for (values, complaint) in [
        ("place=upstream", "place"),
        ("gateways=true", "wasm"),
        ("scope.namespaces=shop", "namespaces"),
        ("scope.namespace=Shop", "Shop"),
        ("config.refrences=true", "refrences"),
        ("config.format=part", "parts"),
        ("config.observe_only=yes", "boolean"),
        ("config.reference_seconds=1", "reference_seconds"),
        ("hpackTable.cart.port=7070", "host"),
        ("registry=mesh", "set `registry`"),
        ("dictionaries=dictionary.txt", "--set-file"),
        ("dictionaries=dict1.A,retiredDictionaries=dict1.A", "keep it in one"),
        ("preset=recomended", "recommended"),
        ("revision=1.31", "1.31"),
        ("imagePullSecret=login,runtime=native", "no proxy pulls"),
        ("gateways=wasm,runtime=native", "no proxy runs Wasm"),
        ("scope.namespaces={shop},scope.namespace=shop", "not both"),
        (r"commonLabels.istio\.io/rev=blue", "set `revision`"),
        ("preset=plugins-only", "list in `config.covered_destinations`"),
        (&format!("{plugins_only},runtime=native"), "need EnvoyFilters"),
        (&format!("{plugins_only},config.references=true"), "need EnvoyFilters"),
        (&format!("{plugins_only},scope.namespaces={{shop}}"), "need EnvoyFilters"),
        (&format!("{plugins_only} -a extensions.istio.io/v1alpha1/WasmPlugin"), "Istio 1.30"),
    ] {
        let error = checkout.render_with(values).unwrap_err().to_string();
        let (_, printed) = error.split_once(" failed: ").unwrap();
        assert!(printed.contains(complaint), "{error}");
    }
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn the_prometheus_rule_holds_the_alerts() -> Result<()> {
    let checkout = Checkout::new()?;
    let values = "monitoring.alerts=true,monitoring.namespace=watch,monitoring.labels.release=ours";
    let resources = checkout.render_with(values)?;
    let rule = resources.iter().find(|one| one["kind"] == "PrometheusRule").unwrap();
    assert_eq!(rule["spec"], yaml_documents(&checkout.read("istio/monitoring/alerts.yaml")?)?[0]);
    assert_eq!(rule["metadata"]["namespace"], "watch");
    assert_eq!(rule["metadata"]["labels"]["release"], "ours");
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn the_generated_files_are_the_charts() -> Result<()> {
    let checkout = Checkout::new()?;
    run(&mut Command::new(checkout.path("istio/generate.sh")))?;
    let mut diff = Command::new("diff");
    run(diff.arg("-r").arg(format!("{ROOT}/istio")).arg(checkout.path("istio")))
        .context("run: istio/generate.sh")?;
    Ok(())
}

/// Helm reads no schema from outside a chart, and no version from outside Chart.yaml.
#[test]
fn the_chart_has_the_schema_and_the_version_of_this_build() -> Result<()> {
    let (config, values) =
        (json_file("config.schema.json")?, json_file("chart/values.schema.json")?);
    let is_same = values["$defs"] == config["$defs"]
        && values["properties"]["config"]["properties"] == config["properties"];
    assert!(is_same, "run: make schemas");

    let chart = yaml_documents(&fs::read_to_string(format!("{ROOT}/istio/chart/Chart.yaml"))?)?;
    assert_eq!([&chart[0]["version"], &chart[0]["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
    Ok(())
}

fn plugins(checkout: &Checkout, arguments: &str) -> Result<Vec<Value>> {
    checkout.render_chart(&format!("{arguments} --show-only templates/plugins.yaml"))
}

/// Resources by name, without what Helm or the API server adds.
fn comparable(resources: Vec<Value>) -> BTreeMap<String, Value> {
    let mut by_name = BTreeMap::new();
    for mut resource in resources {
        let mut metadata = resource["metadata"].take();
        metadata["labels"]["app.kubernetes.io/managed-by"] = "anyone".into();
        resource["metadata"] = metadata["labels"].take();
        let name = format!("{} {} {}", resource["kind"], metadata["namespace"], metadata["name"]);
        assert!(by_name.insert(name, resource).is_none());
    }
    by_name
}

fn two_dictionaries() -> Result<[String; 2]> {
    let tokens = fixtures::users(60)?.1;
    Ok([fixtures::train(&tokens[..30])?, fixtures::train(&tokens[30..])?])
}

fn json_file(name: &str) -> Result<Value> {
    Ok(serde_json::from_str(&fs::read_to_string(format!("{ROOT}/istio/{name}"))?)?)
}
