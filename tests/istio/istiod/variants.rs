//! What the presets, the chart's values and the sampler are for.

use std::fs;

use anyhow::{Result, ensure};
use jwt_split_harness::{Client, Runtime, Server, Status, wait_for};
use jwt_split_tests::fixtures;
use serde_json::json;
use tonic::Code;

use super::cluster::{GATEWAY, SIDECARS, request_authentication};
use super::load;
use super::network::NODE;
use super::operator::Operator;
use crate::checkout::{PLUGINS_ONLY, RECOMMENDED, ROOT};
use crate::tools::text;

super::in_clusters! {
    a_custom_authorizer_sees_the_token: custom_authorizer,
    the_larger_table_lowers_the_byte_count: hpack_table,
    a_gateway_runs_wasm_only_on_request: wasm_on_gateways,
    the_chart_gives_references_and_filter_state: chart,
    the_sampler_feeds_train: sampler,
}

/// Adds keys to the mesh's configuration, which istiod reads again by itself.
fn extend_mesh_config(operator: &Operator, yaml: &str) -> Result<()> {
    let mut map = operator.cluster.api.get("-n istio-system configmap istio")?;
    map["data"]["mesh"] = format!("{}\n{yaml}", text(&map["data"]["mesh"])).into();
    operator.cluster.api.send("replace", &map.to_string()).map(drop)
}

async fn custom_authorizer(mut operator: Operator) -> Result<()> {
    let authorizer = Server::start().await?;
    let port = authorizer.address().port();
    let http = json!({"service": "authorizer.example", "port": port, "timeout": "30s"});
    extend_mesh_config(
        &operator,
        &format!("extensionProviders: {}", json!([{"name": "own", "envoyExtAuthzHttp": http}])),
    )?;
    let service = format!(
        "apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {{ name: authorizer }}
spec:
  hosts: [authorizer.example]
  ports: [{{ name: http, number: {port}, protocol: HTTP }}]
  resolution: STATIC
  endpoints: [{{ address: {NODE} }}]"
    );
    let policy = "apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: authorizer }
spec: { selector: { matchLabels: { app: cart } }, action: CUSTOM, provider: { name: own }, rules: [{}] }";
    for resource in [&service, policy] {
        operator.cluster.api.send("-n shop apply", resource)?;
        operator.cluster.sync().await?;
    }

    for (folder, sees_it) in [(PLUGINS_ONLY, false), (RECOMMENDED, true)] {
        operator.apply(folder).await?;
        operator.verify().await?;
        operator.cluster.no_call_failed(folder).await?;
        let seen = authorizer.last_headers()["authorization"].to_str()?.replace("Bearer ", "");
        assert_eq!(operator.cluster.tokens.contains(&seen), sees_it, "{folder}");
    }
    Ok(())
}

async fn hpack_table(mut operator: Operator) -> Result<()> {
    let mut sizes = Vec::new();
    let (host, labels) = ("cart.shop.svc.cluster.local", json!({"app": "cart"}));
    let cart = json!({"host": host, "port": 7070, "namespace": "shop", "labels": labels});
    for table in [json!({}), json!({"cart": cart})] {
        operator.install(&json!({"hpackTable": table, "config": {"learn": false}})).await?;
        operator.verify().await?;
        sizes.push(bytes_a_call_to_cart(&mut operator).await?);
    }
    println!("bytes a call, with TLS: {sizes:?}");
    ensure!(sizes[1] < sizes[0] * 2 / 3);
    operator.cluster.no_call_failed("the larger table").await
}

/// What cart's pod receives from frontend's on the connections to its service.
async fn bytes_a_call_to_cart(operator: &mut Operator) -> Result<u64> {
    // A table is as large as it was when its connection opened, and takes some calls to fill.
    operator.restart("frontend").await?;
    operator.cluster.load.advance(500).await?;
    Ok(operator.bytes_a_call([["frontend", "cart"]]).await?[0])
}

async fn wasm_on_gateways(mut operator: Operator) -> Result<()> {
    let (client, token) = (Client::new(operator.cluster.gateway()), &operator.cluster.tokens[0]);
    let compressed = load::short_call(&fixtures::packed(token, None)?["Bearer ".len()..])?;
    for (values, runtime) in [
        (json!({"preset": "plugins-only", "config": {"covered_destinations": ["*"]}}), None),
        (json!({}), None),
        (json!({"gateways": "wasm"}), Some(Runtime::Wasm)),
    ] {
        operator.install(&values).await?;
        operator.until_compressed().await?;
        assert_eq!(operator.runtime(GATEWAY)?, runtime, "{values}");
        // The first may still meet the listener from before the change.
        client.send(&compressed).await?;
        let is_denied =
            client.send(&compressed).await?.status == Status::Grpc(Code::PermissionDenied);
        assert_eq!(is_denied, values["preset"].is_null(), "{values}");
    }

    let authentication = request_authentication(&operator.cluster.issuer);
    operator.cluster.api.send("-n istio-system apply", &authentication)?;
    operator.cluster.sync().await?;
    operator.until_it_rises(&[GATEWAY], "egress_rewritten").await?;
    operator.verify().await?;
    operator.cluster.no_call_failed("Wasm on a gateway").await
}

async fn chart(mut operator: Operator) -> Result<()> {
    let format = "%UPSTREAM_CLUSTER_RAW% %FILTER_STATE(wasm.jwt_split_egress_outcome:PLAIN)%\n";
    extend_mesh_config(
        &operator,
        &format!("accessLogFile: /dev/stdout\naccessLogFormat: {}", json!(format)),
    )?;
    let config = json!({"references": true, "filter_state": true});
    let values = json!({"pluginKind": "TrafficExtension", "config": config, "dictionaries": operator.train(1000..1100)?});

    // A chart that push.sh has not pinned pulls by tag.
    let pins = operator.checkout.read("istio/chart/pins.yaml")?;
    fs::copy(
        format!("{ROOT}/istio/chart/pins.yaml"),
        operator.checkout.path("istio/chart/pins.yaml"),
    )?;
    let mut by_tag = values.clone();
    by_tag["registry"] = operator.registry().into();
    operator.install(&by_tag).await?;
    operator.verify().await?;
    fs::write(operator.checkout.path("istio/chart/pins.yaml"), pins)?;
    operator.install(&values).await?;
    operator.verify().await?;
    operator.until_it_rises(&SIDECARS, "egress_rewritten_reference").await?;
    let line = "|cart.shop.svc.cluster.local rewritten_reference";
    let is_logged =
        async || Ok(operator.cluster.proxy("frontend")?.log()?.contains(line).then_some(()));
    wait_for("an outcome in the access log", is_logged).await?;
    operator.restart("cart").await?;
    operator.cluster.no_call_failed("references").await?;

    operator.uninstall("jwt-split").await?;
    operator.cluster.no_call_failed("uninstall").await
}

async fn sampler(mut operator: Operator) -> Result<()> {
    operator.apply(RECOMMENDED).await?;
    let pod = operator.cluster.proxy("frontend")?.pod_name().to_owned();
    operator.kubectl("-n shop apply -f istio/sampler.yaml")?;
    operator.kubectl(&format!("-n shop label pod {pod} jwt-split-sampler=on"))?;
    operator.cluster.sync().await?;
    operator.cluster.load.advance(3 * operator.cluster.tokens.len() as u64).await?;

    let log = operator.cluster.proxy("frontend")?.log()?;
    for (unsigned, signature) in
        operator.cluster.tokens.iter().filter_map(|token| token.rsplit_once('.'))
    {
        ensure!(log.contains(&format!("jwt-split sample: {unsigned}")) && !log.contains(signature));
    }
    let samples: Vec<_> =
        log.lines().filter_map(|line| line.get(line.find("jwt-split sample: ")?..)).collect();
    ensure!(operator.jwt_split("train", &samples.join("\n"))?.starts_with("dict1."));

    operator.kubectl("-n shop delete -f istio/sampler.yaml")?;
    operator.kubectl(&format!("-n shop label pod {pod} jwt-split-sampler-"))?;
    operator.cluster.sync().await?;
    operator.cluster.no_call_failed("the sampler").await
}
