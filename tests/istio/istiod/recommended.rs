//! The recommended install: plugins that an EnvoyFilter places.

use anyhow::{Result, ensure};
use jwt_split_harness::wait_for;
use serde_json::{Value, json};

use super::cluster::{GATEWAY, SIDECARS, request_authentication};
use super::network::NODE;
use super::operator::Operator;
use crate::checkout::RECOMMENDED;
use crate::servers::Registry;
use crate::tools::{items, text};

super::in_clusters! {
    from_install_to_removal: lifecycle,
    from_a_private_registry: private_registry,
    from_one_namespace_to_the_mesh: widen,
    for_two_revisions: revisions,
    without_its_plugins: missing_plugins,
}

async fn lifecycle(mut operator: Operator) -> Result<()> {
    let authentication = request_authentication(&operator.cluster.issuer);
    operator.cluster.api.send("-n istio-system apply", &authentication)?;
    operator.cluster.sync().await?;
    let hops = [["frontend", "cart"], ["cart", "frontend"]];
    let whole = operator.bytes_a_call(hops).await?;

    operator.apply(RECOMMENDED).await?;
    operator.verify().await?;
    assert_eq!(operator.runtime(GATEWAY)?, None);
    operator.until_it_rises(&SIDECARS, "egress_learned_used").await?;
    has_each_filter_in_its_place_only(&operator)?;
    operator.restart("cart").await?;
    operator.cluster.load.advance(1000).await?;
    let compressed = operator.bytes_a_call(hops).await?;
    println!("bytes a call, with TLS: {whole:?} whole, {compressed:?} compressed");
    ensure!(compressed.iter().zip(whole).all(|(compressed, whole)| *compressed < whole * 2 / 3));
    operator.cluster.no_call_failed("install").await?;

    operator.set_paused(true)?;
    operator.apply(RECOMMENDED).await?;
    operator.until_it_rises(&SIDECARS, "egress_untouched_observed").await?;
    operator.set_paused(false)?;
    operator.apply(RECOMMENDED).await?;
    operator.until_it_rises(&SIDECARS, "egress_learned_used").await?;
    assert_eq!(operator.count("cart", "ingress_rejected").await?, 0);
    operator.cluster.no_call_failed("pause and resume").await?;

    operator.kubectl(&format!("delete -k {RECOMMENDED}"))?;
    operator.cluster.sync().await?;
    ensure!(!operator.is_touched("cart")?);
    operator.cluster.no_call_failed("remove").await
}

fn has_each_filter_in_its_place_only(operator: &Operator) -> Result<()> {
    let ours = |filters: &Value| -> Vec<usize> {
        let is_ours = |index: &usize| text(&filters[index]["name"]).contains("jwt-split");
        (0..items(filters).len()).filter(is_ours).collect()
    };
    for listener in items(&operator.cluster.proxy("frontend")?.listeners()?) {
        let chains = items(&listener["filter_chains"]).iter();
        let network_filters = chains.flat_map(|chain| items(&chain["filters"]));
        for filters in network_filters.filter_map(|one| one["typed_config"].get("http_filters")) {
            let router = &filters[items(filters).len() - 1]["typed_config"];
            let places = (ours(filters), ours(&router["upstream_http_filters"]));
            match listener["traffic_direction"] == "INBOUND" {
                true => assert_eq!(places, (vec![0, 1], vec![])),
                false => assert_eq!(places, (vec![], vec![0])),
            }
        }
    }
    Ok(())
}

/// Pushes the images to a registry that wants a login, and keeps that in the Secret `login`.
pub(super) async fn use_private_registry(operator: &Operator) -> Result<Registry> {
    let registry = Registry::private().await?;
    let (host, [user, password]) =
        (format!("{NODE}:{}", registry.address().port()), Registry::LOGIN);
    operator.checkout.push_with(&host, &format!("--dest-creds={user}:{password}"))?;
    operator.kubectl(&format!(
        "-n istio-system create secret docker-registry login --docker-server={host} \
         --docker-username={user} --docker-password={password}"
    ))?;
    Ok(registry)
}

async fn private_registry(mut operator: Operator) -> Result<()> {
    let _registry = use_private_registry(&operator).await?;
    operator.until_egress_fails(|| operator.begin_to_install("jwt-split", &json!({}))).await?;
    ensure!(operator.cluster.proxy("frontend")?.log()?.contains("UNAUTHORIZED"));
    operator.cluster.no_call_failed("no login").await?;

    operator.install(&json!({"imagePullSecret": "login"})).await?;
    operator.verify().await?;
    operator.restart("frontend").await?;
    operator.until_compressed().await?;
    operator.cluster.no_call_failed("a login, and a new pod").await
}

async fn widen(mut operator: Operator) -> Result<()> {
    let updates = |operator: &Operator| {
        operator.cluster.proxy("cart")?.admin("stats?filter=listener_modified")
    };
    let mut first = None;
    for namespaces in [&["shop"][..], &["shop", "istio-system"], &["shop"], &[]] {
        let scope = json!({"namespaces": namespaces});
        operator.install(&json!({"scope": scope})).await?;
        operator.until_compressed().await?;
        assert_eq!(operator.is_touched(GATEWAY)?, namespaces != ["shop"]);
        operator.cluster.no_call_failed(&format!("{namespaces:?}")).await?;
        // A proxy that stays in scope drains no connection.
        let updates = updates(&operator)?;
        assert_eq!(*first.get_or_insert(updates.clone()), updates);
    }
    Ok(())
}

async fn revisions(mut operator: Operator) -> Result<()> {
    operator.cluster.add_revision("next").await?;
    let values = |revision| json!({"revision": revision});
    operator.install(&values("default")).await?;
    operator.verify().await?;

    operator.kubectl("label namespace shop istio-injection- istio.io/rev=next")?;
    operator.restart("cart").await?;
    ensure!(operator.is_touched("frontend")? && !operator.is_touched("cart")?);
    operator.cluster.no_call_failed("a revision with no install").await?;

    operator.begin_to_install("jwt-split-next", &values("next"))?;
    operator.cluster.sync().await?;
    operator.verify().await?;
    for (app, own, other) in [("cart", "next", "default"), ("frontend", "default", "next")] {
        let listeners = operator.cluster.proxy(app)?.listeners()?.to_string();
        let has = |revision| listeners.contains(&format!("gress-module-{revision}"));
        ensure!(has(own) && !has(other), "{app} has another revision's filter");
    }
    operator.cluster.no_call_failed("two installs").await?;

    operator.restart("frontend").await?;
    operator.uninstall("jwt-split").await?;
    ensure!(!operator.is_touched(GATEWAY)?);
    operator.until_it_rises(&SIDECARS, "egress_rewritten").await?;
    operator.cluster.no_call_failed("the old one removed").await
}

/// As when a sync stops halfway.
async fn missing_plugins(mut operator: Operator) -> Result<()> {
    operator.apply(RECOMMENDED).await?;
    operator.until_compressed().await?;
    operator.kubectl("-n istio-system delete wasmplugins --all")?;
    operator.cluster.no_call_failed("no plugins").await?;
    operator.restart("frontend").await?;
    operator.cluster.no_call_failed("a new pod").await?;
    assert_eq!(operator.count("frontend", "egress").await?, 0);

    operator.begin_to_apply(RECOMMENDED)?;
    let has_started = async || Ok((operator.count("frontend", "egress").await? > 0).then_some(()));
    wait_for("the modules", has_started).await?;
    operator.verify().await?;
    operator.cluster.no_call_failed("the plugins again").await
}
