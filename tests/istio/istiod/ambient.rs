//! A gateway that verifies tokens calls a waypoint, which calls a pod with a sidecar, both by HBONE.

use std::mem;

use anyhow::{Result, ensure};
use jwt_split_harness::{Client, Runtime, wait_for};
use serde_json::{Value, json};

use super::changes::release;
use super::cluster::{GATEWAY, request_authentication};
use super::load;
use super::operator::Operator;
use super::recommended::use_private_registry;
use crate::tools::items;

const WAYPOINT: &str = "waypoint";
const FRONTEND: &str = "frontend.shop.svc.cluster.local";
const CALLERS: [&str; 2] = [GATEWAY, WAYPOINT];
const RECEIVERS: [&str; 2] = [WAYPOINT, "frontend"];
const HOPS: [[&str; 2]; 2] = [[GATEWAY, WAYPOINT], [WAYPOINT, "frontend"]];

super::in_clusters! { Ambient => in_wasm: wasm, natively: native, from_the_last_release: upgrade }

async fn wasm(mut operator: Operator) -> Result<()> {
    add_waypoint(&mut operator).await?;
    let _registry = use_private_registry(&operator).await?;
    let scope = json!({"namespaces": ["istio-system", "shop"]});
    let whole = operator.bytes_a_call(HOPS).await?;
    let mut values = values(json!([]));
    (values["imagePullSecret"], values["scope"]) = ("login".into(), scope);
    values["gateways"] = "wasm".into();
    operator.install(&values).await?;
    operator.until_it_rises(&CALLERS, "egress_untouched_connection_unknown").await?;
    for app in CALLERS {
        assert_eq!(operator.count(app, "egress_rewritten").await?, 0);
    }

    values["config"]["covered_destinations"] = json!([FRONTEND]);
    operator.install(&values).await?;
    from_install_to_removal(operator, whole, Runtime::Wasm).await
}

/// The images change under a covered service, which is the worst order.
async fn native(mut operator: Operator) -> Result<()> {
    add_waypoint(&mut operator).await?;
    let whole = operator.bytes_a_call(HOPS).await?;
    operator.install(&values(json!([FRONTEND]))).await?;
    let image = operator.push_native_image()?;
    operator.set_image(GATEWAY, Some(&image)).await?;
    operator.until_it_rises(&[GATEWAY], "egress_untouched_unanswered").await?;
    assert_eq!(operator.runtime(WAYPOINT)?, None);
    assert_eq!(operator.count(GATEWAY, "egress_rewritten").await?, 0);
    operator.cluster.no_call_failed("a native gateway").await?;

    operator
        .kubectl(&format!("-n shop annotate gtw waypoint sidecar.istio.io/proxyImage={image}"))?;
    until_deployed(&operator, "jwt-split-proxyv2").await?;
    operator.set_image("frontend", Some(&image)).await?;
    operator.until_it_rises(&CALLERS, "egress_learned_used").await?;
    from_install_to_removal(operator, whole, Runtime::Native).await
}

/// The waypoint loses its Wasm, while the gateway's may still compress for it.
async fn upgrade(mut operator: Operator) -> Result<()> {
    add_waypoint(&mut operator).await?;
    let values = json!({"preset": "recommended", "ambient": true});
    let release = release(&operator.registry())?;
    let next = mem::replace(&mut operator.checkout, release);
    // As its docs say. A gateway that got ahead of its waypoint would pause for an hour.
    let mut paused = values.clone();
    paused["config"] = json!({"observe_only": true});
    operator.install(&paused).await?;
    operator.until_it_rises(&RECEIVERS, "ingress_untouched").await?;
    operator.install(&values).await?;
    operator.until_it_rises(&RECEIVERS, "ingress_rejoined").await?;

    operator.checkout = next;
    operator.install(&values).await?;
    assert_eq!(operator.runtime(WAYPOINT)?, None);
    operator.cluster.no_call_failed("upgrade").await
}

fn values(covered: Value) -> Value {
    let excluded = ["ledger.shop.svc.cluster.local"];
    json!({"config": {"covered_destinations": covered, "exclude_destinations": excluded}})
}

/// `whole` is the bytes a call on each hop, with no filter.
async fn from_install_to_removal(
    mut operator: Operator,
    whole: [u64; 2],
    runtime: Runtime,
) -> Result<()> {
    for app in [GATEWAY, WAYPOINT, "frontend"] {
        assert_eq!(operator.runtime(app)?, Some(runtime), "{app}");
    }
    operator.until_it_rises(&CALLERS, "egress_rewritten").await?;
    operator.until_it_rises(&RECEIVERS, "ingress_rejoined").await?;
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
    ensure!(!operator.is_touched(WAYPOINT)?);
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
