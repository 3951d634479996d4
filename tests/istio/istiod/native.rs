//! From Wasm to the native image and back, with no value and no failed call.

use anyhow::{Result, ensure};
use jwt_split_harness::Runtime::{self, Native, Wasm};
use serde_json::json;

use super::cluster::{GATEWAY, PROXIES};
use super::operator::Operator;

super::in_clusters! { a_gateway_then_a_workload_then_the_mesh_and_back: there_and_back }

async fn there_and_back(mut operator: Operator) -> Result<()> {
    let image = operator.push_native_image()?;
    operator.install(&json!({})).await?;
    runs(&mut operator, "no value", [None, Some(Wasm), Some(Wasm)]).await?;

    operator.set_image(GATEWAY, Some(&image)).await?;
    runs(&mut operator, "a gateway", [Some(Native), Some(Wasm), Some(Wasm)]).await?;
    operator.set_image("cart", Some(&image)).await?;
    runs(&mut operator, "a workload", [Some(Native), Some(Wasm), Some(Native)]).await?;

    set_the_meshs_image(&mut operator, &image).await?;
    for app in [GATEWAY, "cart"] {
        operator.set_image(app, None).await?;
    }
    operator.restart("frontend").await?;
    runs(&mut operator, "the mesh", [Some(Native); 3]).await?;
    for app in PROXIES {
        let proxy = operator.cluster.proxy(app)?;
        ensure!(
            !proxy.admin("stats?filter=^wasm\\.")?.contains("runtime"),
            "{app} has loaded Wasm"
        );
    }

    set_the_meshs_image(&mut operator, "proxyv2").await?;
    operator.restart("frontend").await?;
    runs(&mut operator, "a workload back", [Some(Native), Some(Wasm), Some(Native)]).await?;
    operator.install(&json!({"runtime": "native"})).await?;
    operator.cluster.no_call_failed("native only").await?;
    assert_eq!(operator.runtime("frontend")?, None);
    operator.install(&json!({"runtime": "wasm"})).await?;
    runs(&mut operator, "Wasm only", [None, Some(Wasm), Some(Wasm)]).await?;

    operator.install(&json!({})).await?;
    for app in [GATEWAY, "cart"] {
        operator.restart(app).await?;
    }
    runs(&mut operator, "the mesh back", [None, Some(Wasm), Some(Wasm)]).await
}

async fn set_the_meshs_image(operator: &mut Operator, image: &str) -> Result<()> {
    let injector = "--show-only templates/istiod-injector-configmap.yaml";
    operator.cluster.apply_istiod(&format!("--set global.proxy.image={image} {injector}")).await?;
    operator.cluster.sync().await
}

/// Each of [`PROXIES`] has that runtime, and comes to compress with what it has learned.
async fn runs(operator: &mut Operator, step: &str, runtimes: [Option<Runtime>; 3]) -> Result<()> {
    for (app, runtime) in PROXIES.into_iter().zip(runtimes) {
        assert_eq!(operator.runtime(app)?, runtime, "{step}: {app}");
        if runtime.is_some() {
            operator.until_it_rises(&[app], "egress_learned_used").await?;
        }
    }
    operator.verify().await?;
    operator.cluster.no_call_failed(step).await
}
