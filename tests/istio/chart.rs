//! The Helm chart: it is the kustomize variants, and it refuses what would not work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use jwt_split_tests::fixtures;
use serde_json::{Value, json};

use crate::checkout::{BASE, Checkout, ROOT};
use crate::mesh::configuration;
use crate::servers::{ApiServer, Registry};
use crate::tools::{run, text, yaml_documents};

pub(crate) const REGISTRY: &str = "--set registry=registry.example.com/mesh";

/// Each variant, perhaps the one that it is stacked on, and the values that give the same.
const VARIANTS: [(&str, Option<&str>, &str); 16] = [
    ("../base", None, "runtime=wasm"),
    ("ambient", None, "ambient=true"),
    ("canary", None, "scope.namespace=shop"),
    ("custom-authorizer", None, "customAuthorizer=true"),
    (
        "hpack-table",
        None,
        "hpackTable.cart.host=cart.shop.svc.cluster.local,hpackTable.cart.port=7070,\
         hpackTable.cart.namespace=shop,hpackTable.cart.labels.app=cart",
    ),
    ("local-file", None, "localFile=true"),
    ("native", None, "runtime=native"),
    ("opt-in", None, "scope.labels.jwt-split=enabled"),
    ("per-connection", None, "place=upstream"),
    ("recommended", None, "preset=recommended"),
    ("traffic-extension", None, "pluginKind=TrafficExtension"),
    ("canary", Some("native"), "scope.namespace=shop,runtime=native"),
    ("custom-authorizer", Some("per-connection"), "customAuthorizer=true,place=upstream"),
    ("opt-in", Some("per-connection"), "scope.labels.jwt-split=enabled,place=upstream"),
    ("opt-in", Some("recommended"), "scope.labels.jwt-split=enabled,preset=recommended"),
    ("traffic-extension", Some("canary"), "pluginKind=TrafficExtension,scope.namespace=shop"),
];

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, helm, kube-apiserver, etcd, kubectl, docker-registry and skopeo"]
async fn each_upgrade_leaves_the_api_server_with_just_that_variant() -> Result<()> {
    let (cluster, registry) = (ApiServer::start().await?, Registry::start().await?);
    let checkout = Checkout::pushed_to(&registry)?;
    let [line, _] = two_dictionaries()?;
    checkout.add_dictionary(&line)?;
    fs::write(checkout.path("dictionary.txt"), line + "\n")?;

    let mut folders = BTreeSet::from_iter(checkout.kustomizations()?);
    for (name, below, values) in VARIANTS {
        let folder = format!("istio/variants/{name}");
        let file = format!("{folder}/kustomization.yaml");
        let unstacked = checkout.read(&file)?;
        if let Some(below) = below {
            checkout.edit(&file, "../../base", &format!("../{below}"))?;
        }
        let expected = comparable(checkout.render(&folder)?)?;
        fs::write(checkout.path(&file), unstacked)?;

        let values = format!("--set {values} --set-file dictionaries=dictionary.txt");
        assert_eq!(comparable(checkout.render_chart(&values)?)?, expected, "{values}");
        // The server drops a field that it does not know, which the comparison would show.
        cluster.helm(&checkout, &format!("upgrade --install jwt-split istio/chart {values}"))?;
        assert_eq!(comparable(cluster.resources()?)?, expected, "{values}");
        folders.remove(&folder);
    }
    assert_eq!(folders, [BASE.to_owned()].into(), "a variant is missing from the chart");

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
        Ok(text(&checkout.render_chart(values)?[0]["spec"]["url"]).to_owned())
    };
    let (image, digest) = ("oci://registry.example.com/mesh/jwt-split-egress", "7".repeat(64));
    let tagged = format!("{image}:{}", env!("CARGO_PKG_VERSION"));
    assert_eq!(url(REGISTRY)?, tagged);
    assert_eq!(url("--set registry=oci://registry.example.com/mesh/")?, tagged);
    let pinned = url(&format!("{REGISTRY} --set digests.egress=sha256:{digest}"))?;
    assert_eq!(pinned, format!("{image}@sha256:{digest}"));
    let private = checkout.render_chart(&format!("{REGISTRY} --set imagePullSecret=login"))?;
    assert!(private.iter().all(|plugin| plugin["spec"]["imagePullSecret"] == "login"));
    assert!(url("").unwrap_err().to_string().contains("set `registry`"));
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
    for variant in ["runtime=wasm", "runtime=native", "place=upstream,customAuthorizer=true"] {
        let filters =
            checkout.render_chart(&format!("{REGISTRY} -f values.json --set {variant}"))?;
        let configs: Vec<_> = filters.iter().map(configuration).collect::<Result<_>>()?;
        assert_eq!(configs, [config.clone(), for_ingress.clone()], "{variant}");
        assert!(filters.iter().all(|filter| filter.to_string().contains(r#""on":"true""#)));
    }
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn dictionaries_are_read_as_people_save_them() -> Result<()> {
    let (checkout, [a, b]) = (Checkout::new()?, two_dictionaries()?);
    let config = |values: &str, file: &str| -> Result<Value> {
        fs::write(checkout.path("file"), file)?;
        configuration(&checkout.render_chart(&format!("{REGISTRY} {values}"))?[1])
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
    for (values, complaint) in [
        ("plaec=upstream", "plaec"),
        ("place=per-connection", "upstream"),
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
        ("runtime=native,place=ahead-of-router", "only after load balancing"),
        ("preset=recommended,place=ahead-of-router", "only after load balancing"),
        ("config.references=true", "set `preset: recommended`"),
        ("localFile=true,place=upstream", "are for plugins"),
        ("localFile=true,runtime=native", "a mount of its own"),
        ("imagePullSecret=login,customAuthorizer=true", "are for plugins"),
        ("preset=recommended,imagePullSecret=login,runtime=native", "no proxy pulls"),
        ("scope.namespaces={shop}", "needs `preset: recommended`"),
        ("preset=recommended,scope.namespaces={shop},scope.namespace=shop", "not both"),
        ("ambient=true,scope.namespace=shop", "select no waypoint"),
        ("ambient=true,runtime=native", "needs `preset: recommended`"),
        (r"commonLabels.istio\.io/rev=blue", "set `revision`"),
        ("runtime=native,scope.labels.jwt-split=enabled", "use another"),
    ] {
        let error = checkout.render_chart(&format!("{REGISTRY} --set {values}")).unwrap_err();
        let error = error.to_string();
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
    let resources = checkout.render_chart(&format!("{REGISTRY} --set {values}"))?;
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

/// Resources by name, without what Helm or the API server adds, and with JSON text in one spelling.
fn comparable(resources: Vec<Value>) -> Result<BTreeMap<String, Value>> {
    fn respell(value: &mut Value) -> Result<()> {
        match value {
            Value::Object(fields) => fields.values_mut().try_for_each(respell)?,
            Value::Array(list) => list.iter_mut().try_for_each(respell)?,
            Value::String(json) if json.trim_start().starts_with('{') => {
                *json = serde_json::from_str::<Value>(json)?.to_string();
            }
            _ => {}
        }
        Ok(())
    }
    let mut by_name = BTreeMap::new();
    for mut resource in resources {
        respell(&mut resource["spec"])?;
        let mut metadata = resource["metadata"].take();
        metadata["labels"]["app.kubernetes.io/managed-by"] = "anyone".into();
        resource["metadata"] = metadata["labels"].take();
        let name = format!("{} {} {}", resource["kind"], metadata["namespace"], metadata["name"]);
        assert!(by_name.insert(name, resource).is_none());
    }
    Ok(by_name)
}

fn two_dictionaries() -> Result<[String; 2]> {
    let tokens = fixtures::users(60)?.1;
    Ok([fixtures::train(&tokens[..30])?, fixtures::train(&tokens[30..])?])
}

fn json_file(name: &str) -> Result<Value> {
    Ok(serde_json::from_str(&fs::read_to_string(format!("{ROOT}/istio/{name}"))?)?)
}
