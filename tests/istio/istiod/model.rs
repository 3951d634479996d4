//! What the other tests take Istio to write, against what it does write.

use anyhow::{Context, Result};
use jwt_split_harness::Issuer;
use jwt_split_tests::istio;
use serde_json::Value;

use super::cluster::GATEWAY;
use super::operator::Operator;
use crate::checkout::PLUGINS_ONLY;
use crate::mesh::plugin_filter;
use crate::pods::{Pods, exported_stats, filter_name};
use crate::tools::items;

super::in_clusters! { the_model_of_istio_is_true: compare }

async fn compare(mut operator: Operator) -> Result<()> {
    operator.apply(PLUGINS_ONLY).await?;
    operator.until_compressed().await?;
    let proxy = operator.cluster.proxy("frontend")?;
    let pods = Pods { istio: operator.cluster.istio, ..Pods::default() };
    let plugins = operator.checkout.render(PLUGINS_ONLY)?;
    let [egress, ingress] = [0, 1].map(|side| plugin_filter(&filter_name(&plugins[side])));

    let listeners = proxy.listeners()?;
    let outbound = &named(&listeners, "0.0.0.0_7070")?["filter_chains"][0];
    let inbound = named(&named(&listeners, "virtualInbound")?["filter_chains"], "0.0.0.0_7070")?;
    let [outbound, inbound] = [outbound, inbound]
        .map(|chain| items(&chain["filters"][0]["typed_config"]["http_filters"]));
    let jwt_authn = istio::jwt_authn(&Issuer::jwks([&operator.cluster.issuer]));
    assert_eq!(outbound[0], egress);
    assert_eq!(outbound[1..4], istio::trailing_filters());
    assert_eq!(inbound[..2], [ingress, jwt_authn]);
    assert_eq!(inbound[2]["name"], istio::require_role("customer")["name"]);
    assert_eq!(inbound[3..6], istio::trailing_filters());

    let mut model = pods.bare_hop()?.egress;
    let routes = proxy.config("dynamic_route_configs", "route_config")?;
    let host =
        named(&named(&routes, "7070")?["virtual_hosts"], "cart.shop.svc.cluster.local:7070")?;
    let modelled = &model.manager()["route_config"]["virtual_hosts"][0];
    for path in [
        "/include_request_attempt_count",
        "/routes/0/route/cluster",
        "/routes/0/route/timeout",
        "/routes/0/route/retry_policy",
    ] {
        assert_eq!(host.pointer(path), modelled.pointer(path), "{path}");
    }
    let clusters = proxy.config("dynamic_active_clusters", "cluster")?;
    let cluster = named(&clusters, &istio::cluster("cart"))?;
    for path in ["/alt_stat_name", "/circuit_breakers/thresholds/0/max_retries"] {
        assert_eq!(cluster.pointer(path), model.cluster().pointer(path), "{path}");
    }

    let gateway_clusters =
        operator.cluster.proxy(GATEWAY)?.config("dynamic_active_clusters", "cluster")?;
    istio::eject_after_five_errors(model.cluster());
    for cluster in [cluster, named(&gateway_clusters, &istio::cluster("frontend"))?] {
        for path in [
            "/lb_policy",
            "/outlier_detection/consecutive_5xx",
            "/outlier_detection/max_ejection_percent",
        ] {
            assert_eq!(cluster.pointer(path), model.cluster().pointer(path), "{path}");
        }
    }

    let dump: Value = serde_json::from_str(&proxy.admin("config_dump")?)?;
    let matcher = &dump["configs"][0]["bootstrap"]["stats_config"]["stats_matcher"];
    assert_eq!(matcher["inclusion_list"]["patterns"], exported_stats());
    Ok(())
}

fn named<'a>(list: &'a Value, name: &str) -> Result<&'a Value> {
    items(list).iter().find(|item| item["name"] == name).with_context(|| format!("no {name}"))
}
