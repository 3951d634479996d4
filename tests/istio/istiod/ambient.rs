//! A gateway that verifies tokens calls a waypoint, which calls a pod with a sidecar, both by HBONE.

use anyhow::{Result, ensure};
use jwt_split_harness::{Client, wait_for};
use serde_json::{Value, json};

use super::cluster::{GATEWAY, request_authentication};
use super::load;
use super::operator::Operator;
use super::recommended::use_private_registry;
use crate::tools::items;

const WAYPOINT: &str = "waypoint";
const CALLERS: [&str; 2] = [GATEWAY, WAYPOINT];
const RECEIVERS: [&str; 2] = [WAYPOINT, "frontend"];
const HOPS: [[&str; 2]; 2] = [[GATEWAY, WAYPOINT], [WAYPOINT, "frontend"]];

super::in_clusters! { Ambient => in_wasm: wasm, natively: native }

async fn wasm(mut operator: Operator) -> Result<()> {
    add_waypoint(&mut operator).await?;
    let _registry = use_private_registry(&operator).await?;
    let scope = json!({"namespaces": ["istio-system", "shop"]});
    from_install_to_removal(operator, json!({"imagePullSecret": "login", "scope": scope})).await
}

async fn native(mut operator: Operator) -> Result<()> {
    add_waypoint(&mut operator).await?;
    let mut values = json!({"preset": "recommended", "ambient": true, "runtime": "native"});
    operator.install(&values).await?;
    ensure!(!operator.has_filters(WAYPOINT)?, "a waypoint with no mount has the filters");
    operator.uninstall("jwt-split").await?;

    let patch = "--from-file=deployment=istio/variants/native/gateway-patch.yaml";
    operator.kubectl(&format!("-n shop create configmap jwt-split-waypoint {patch}"))?;
    let parameters = json!({"group": "", "kind": "ConfigMap", "name": "jwt-split-waypoint"});
    let patch = json!({"spec": {"infrastructure": {"parametersRef": parameters}}});
    operator.kubectl(&format!("-n shop patch gtw waypoint --type=merge --patch={patch}"))?;
    until_deployed(&operator, "jwt-split-native").await?;
    operator.mount_native_module().await?;
    from_install_to_removal(operator, values.take()).await
}

async fn from_install_to_removal(mut operator: Operator, mut values: Value) -> Result<()> {
    let whole = operator.bytes_a_call(HOPS).await?;
    operator.cluster.no_call_failed("no filter").await?;

    (values["preset"], values["ambient"]) = ("recommended".into(), true.into());
    values["config"] = json!({"exclude_destinations": ["ledger.shop.svc.cluster.local"]});
    operator.install(&values).await?;
    let is_native = values["runtime"] == "native";
    let idle = if is_native { "unproven" } else { "connection_unknown" };
    operator.until_it_rises(&CALLERS, &format!("egress_untouched_{idle}")).await?;
    for app in CALLERS {
        assert_eq!(operator.count(app, "egress_rewritten").await?, 0);
    }

    values["config"]["covered_destinations"] = json!(["frontend.shop.svc.cluster.local"]);
    operator.install(&values).await?;
    operator.until_it_rises(&CALLERS, "egress_rewritten").await?;
    operator.until_it_rises(&RECEIVERS, "ingress_rejoined").await?;
    if is_native {
        operator.until_it_rises(&CALLERS, "egress_learned_used").await?;
    }
    operator.verify().await?;
    let denials = operator.cluster.proxy(WAYPOINT)?.admin("stats?filter=rbac.denied")?;
    ensure!(denials.lines().any(|line| line.ends_with(": 1")), "the waypoint has {denials}");
    for app in RECEIVERS {
        let listeners = operator.cluster.proxy(app)?.listeners()?;
        let tunnel = items(&listeners).iter().find(|one| one["name"] == "connect_terminate");
        ensure!(tunnel.is_some_and(|listener| !listener.to_string().contains("jwt-split")));
    }
    operator.cluster.load.advance(1000).await?;
    let compressed = operator.bytes_a_call(HOPS).await?;
    println!("bytes a call, with TLS and HBONE: {whole:?} whole, {compressed:?} compressed");
    ensure!(compressed.iter().zip(whole).all(|(compressed, whole)| *compressed < whole * 4 / 5));
    operator.cluster.no_call_failed("install").await?;

    operator.restart("frontend").await?;
    operator.until_it_rises(&RECEIVERS, "ingress_rejoined").await?;
    operator.cluster.no_call_failed("a new pod").await?;
    the_excluded_service_gets_whole_tokens(&mut operator).await?;

    operator.uninstall("jwt-split").await?;
    ensure!(!operator.has_filters(WAYPOINT)?);
    operator.cluster.no_call_failed("remove").await
}

async fn add_waypoint(operator: &mut Operator) -> Result<()> {
    let authentication = request_authentication(&operator.cluster.issuer);
    let api = &operator.cluster.api;
    api.send("-n istio-system apply", &authentication)?;
    api.send("-n shop apply", include_str!("waypoint.yaml"))?;
    // A waypoint takes only the resources that name it.
    let waypoint =
        json!({"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": WAYPOINT});
    for resource in [
        "-n istio-system envoyfilter stock-envoy",
        "-n shop requestauthentication shop",
        "-n shop authorizationpolicy customers",
    ] {
        let mut copy = api.get(resource)?;
        copy["metadata"] = json!({"name": WAYPOINT, "namespace": "shop"});
        copy["spec"]["targetRefs"] = json!([waypoint]);
        api.send("create", &copy.to_string())?;
    }
    until_deployed(operator, "istio-proxy").await?;
    operator.cluster.roll_out().await?;
    operator.cluster.no_call_failed("a waypoint").await?;

    operator.kubectl(
        "-n shop label service frontend ledger istio.io/use-waypoint=waypoint \
         istio.io/ingress-use-waypoint=true",
    )?;
    operator.cluster.sync().await?;
    // Istio's own change of route is not the filters' doing.
    operator.cluster.failures("calls by way of the waypoint").await.map(drop)
}

/// Waits for istiod to write the waypoint's Deployment, with this in it.
async fn until_deployed(operator: &Operator, text: &str) -> Result<()> {
    let is_written = async || {
        let deployment = operator.kubectl("-n shop get deployment waypoint -ojson").ok();
        Ok(deployment.filter(|json| json.contains(text)).map(drop))
    };
    wait_for("the waypoint's Deployment", is_written).await
}

/// Its calls share their waypoint and their pod with the load's, which are compressed meanwhile.
async fn the_excluded_service_gets_whole_tokens(operator: &mut Operator) -> Result<()> {
    const CALLS: u64 = 40;
    let (client, token) = (Client::new(operator.cluster.gateway()), &operator.cluster.tokens[0]);
    let request = load::short_call(token)?.header("to", "ledger")?;
    for _ in 0..CALLS {
        assert_eq!(client.send(&request).await?.text(), format!("authorization: Bearer {token}\n"));
    }
    operator.until_it_rises(&CALLERS, "egress_rewritten").await?;
    for app in CALLERS {
        assert_eq!(operator.count(app, "egress_untouched_other_destination").await?, CALLS);
    }
    Ok(())
}
