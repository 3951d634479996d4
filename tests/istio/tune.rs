//! istio/tune.sh, on a real API server.

use anyhow::Result;
use serde_json::{Value, json};

use crate::checkout::Checkout;
use crate::servers::ApiServer;
use crate::tools::{items, text};

fn resource(kind: &str, namespace: &str, name: &str, spec: Value) -> String {
    let version = if kind == "DestinationRule" { "networking.istio.io/v1" } else { "v1" };
    let metadata = json!({"name": name, "namespace": namespace, "labels": {"app": name}});
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}).to_string()
}

#[tokio::test]
#[ignore = "needs JWT_SPLIT_DATA, kube-apiserver, etcd, kubectl and jq"]
async fn it_keeps_existing_rules_and_skips_what_it_would_harm() -> Result<()> {
    let (cluster, checkout) = (ApiServer::start().await?, Checkout::new()?);
    cluster.run("-n shop create serviceaccount default")?;
    for (name, container) in [("cart", "istio-proxy"), ("ads", "istio-proxy"), ("legacy", "app")] {
        let service = json!({"selector": {"app": name}, "ports": [{"port": 80}]});
        let pod = json!({"containers": [{"name": container, "image": "a"}]});
        cluster.send(
            "apply",
            &(resource("Service", "shop", name, service) + &resource("Pod", "shop", name, pod)),
        )?;
    }
    let (tls, sticky) =
        (json!({"mode": "ISTIO_MUTUAL"}), json!({"consistentHash": {"useSourceIp": true}}));
    for (namespace, name, host, policy) in [
        ("istio-system", "all", "*.local", json!({"tls": tls})),
        ("shop", "ads", "ads", json!({"loadBalancer": {"simple": "RANDOM"}})),
        ("shop", "legacy", "legacy", json!({"loadBalancer": sticky})),
    ] {
        let spec = json!({"host": host, "trafficPolicy": policy});
        cluster.send("apply", &resource("DestinationRule", namespace, name, spec))?;
    }

    for (step, reason) in [("http2", "has no sidecar"), ("hash", "a hash of its own")] {
        let output = (checkout.command("istio/tune.sh"))
            .args([step, "legacy.shop", "missing.shop", "cart.shop", "ads.shop.svc.cluster.local"])
            .envs([("KUBECONFIG", cluster.kubeconfig()), ("HOME", checkout.path(""))])
            .output()?;
        let complaints = String::from_utf8(output.stderr)?;
        assert!(
            complaints.contains(reason) && complaints.contains("skipped missing.shop"),
            "{complaints}"
        );
        assert_eq!((output.status.code(), complaints.matches("skipped").count()), (Some(1), 2));
    }

    let rules = cluster.get("destinationrules --all-namespaces")?;
    let policy = |rule: &Value| {
        (text(&rule["metadata"]["name"]).to_owned(), rule["spec"]["trafficPolicy"].clone())
    };
    let pool = json!({"http": {"h2UpgradePolicy": "UPGRADE"}});
    let hash = json!({"consistentHash": {"httpHeaderName": "authorization"}});
    let expected = json!({
        "all": {"tls": tls},
        "jwt-split-cart": {"tls": tls, "connectionPool": pool, "loadBalancer": hash},
        "ads": {"connectionPool": pool, "loadBalancer": hash},
        "legacy": {"loadBalancer": sticky},
    });
    assert_eq!(Value::from_iter(items(&rules["items"]).iter().map(policy)), expected);
    let bound = cluster.get("-n istio-system envoyfilter bounded-load-ads.shop")?;
    assert_eq!(
        bound["spec"]["configPatches"][0]["match"]["cluster"]["service"],
        "ads.shop.svc.cluster.local"
    );
    cluster.get("-n istio-system envoyfilter websockets-over-http2").map(drop)
}
