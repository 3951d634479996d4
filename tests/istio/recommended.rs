//! The recommended install, and the chart's values that go with it.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use jwt_split_core::Config;
use serde_json::json;

use crate::checkout::{Checkout, RECOMMENDED, REGISTRY};
use crate::mesh::configuration;
use crate::servers::ApiServer;
use crate::tools::{run, text, yaml_documents};

#[test]
#[ignore = "needs helm and kubectl"]
fn it_has_the_cores_defaults_until_a_key_is_set() -> Result<()> {
    let checkout = Checkout::new()?;
    let mut changed = Config::default();
    (changed.learn, changed.headers) = (false, vec!["cookie".into()]);
    for (resources, expected) in [
        (checkout.render(RECOMMENDED)?, Config::default()),
        (checkout.render_with("")?, Config::default()),
        (checkout.render_with("config.learn=false,config.headers={cookie}")?, changed),
    ] {
        let configs: Vec<_> = resources.iter().filter_map(configuration).collect();
        // Each filter in Wasm, natively, and natively on waypoints.
        assert_eq!(configs.len(), 6);
        for config in configs {
            let config = Config::from_json(config.to_string().as_bytes())?;
            assert_eq!(json!(config), json!(expected));
        }
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, helm, kube-apiserver, etcd and kubectl"]
async fn every_value_goes_with_it_for_two_revisions_at_once() -> Result<()> {
    let (cluster, checkout) = (ApiServer::start().await?, Checkout::new()?);
    let note = "a: b\n---\n{{ fail 1 }} \"'";
    let values = json!({
        "imagePullSecret": "login",
        "gateways": "wasm",
        "scope": {"namespaces": Vec::from_iter((0..100).map(|n| format!("team-{n}")))},
        "commonLabels": {"on": "true", "app.kubernetes.io/name": "not ours"},
        "commonAnnotations": {"note": note},
        "hpackTable": {"cart": {"host": "cart", "port": 1, "namespace": "shop", "labels": {"a": "b"}}},
        "monitoring": {"dashboard": true},
    });
    fs::write(checkout.path("values.json"), values.to_string())?;
    for revision in ["blue", "1-31"] {
        let flags = format!("{REGISTRY} -f values.json --set revision={revision}");
        cluster.helm(&checkout, &format!("install jwt-split-{revision} istio/chart {flags}"))?;
    }

    let resources = cluster.resources()?;
    let mut revisions = BTreeSet::new();
    for resource in &resources {
        let (metadata, labels) = (&resource["metadata"], &resource["metadata"]["labels"]);
        assert_eq!([&labels["on"], &labels["app.kubernetes.io/name"]], ["true", "jwt-split"]);
        assert_eq!(metadata["annotations"]["note"], note);
        assert!(
            resource["kind"] == "EnvoyFilter" || resource["spec"]["imagePullSecret"] == "login"
        );
        revisions.insert(text(&labels["istio.io/rev"]));
    }
    // Two plugins and two EnvoyFilters, the same for waypoints, and the table's two.
    assert_eq!((resources.len(), revisions), (2 * 10, ["1-31", "blue"].into()));
    Ok(())
}

#[test]
#[ignore = "needs helm"]
fn the_chart_works_as_a_dependency() -> Result<()> {
    let checkout = Checkout::new()?;
    fs::create_dir_all(checkout.path("platform/charts"))?;
    fs::rename(checkout.path("istio/chart"), checkout.path("platform/charts/jwt-split"))?;
    let ours = json!({"registry": "registry.example.com/mesh", "monitoring": {"dashboard": true}});
    let values = json!({"global": {"domain": "example.com"}, "jwt-split": ours});
    fs::write(checkout.path("platform/values.yaml"), values.to_string())?;

    for condition in ["jwt-split.enabled", ""] {
        let dependency = json!({"name": "jwt-split", "version": "*", "condition": condition});
        let parent = json!({"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]});
        fs::write(checkout.path("platform/Chart.yaml"), parent.to_string())?;
        for (is_enabled, count) in [(true, 7), (false, 0)] {
            let value = format!("--set=jwt-split.enabled={is_enabled}");
            let rendered = run(checkout.helm().args(["template", "platform", &value]))?;
            let resources = yaml_documents(&rendered)?;
            assert_eq!(resources.iter().filter(|one| one.is_object()).count(), count);
        }
    }
    Ok(())
}
