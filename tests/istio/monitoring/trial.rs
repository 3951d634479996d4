//! The trial's panels on made-up series, since stock Envoy lacks Istio's standard metrics and
//! nothing here runs cAdvisor.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Dashboard, promtool};
use crate::tools::{items, text};

const CART: &str = r#"cluster_name="outbound|7070||cart.shop.svc.cluster.local""#;
const DATABASE: &str = r#"cluster_name="outbound|5432||orders.shop.svc.cluster.local""#;
const INBOUND: &str = r#"cluster_name="inbound|8080||""#;

/// What a pod does in a second, in which it sends 1,000 requests.
#[derive(Clone, Copy)]
struct Pod {
    /// `None` if it has never had the egress filter.
    compressed_characters: Option<f64>,
    sent_bytes: f64,
    cores: f64,
    /// Of each kind: 401s, gRPC errors under a 200, and gRPC errors under a 503.
    failures: f64,
    /// Every request takes more than half of this, and no more than all of it.
    milliseconds: u32,
}

const CONTROL: Pod = Pod {
    compressed_characters: None,
    sent_bytes: 1_400_000.0,
    cores: 0.25,
    failures: 0.0,
    milliseconds: 10,
};
const COMPRESSING: Pod = Pod {
    compressed_characters: Some(1_700_000.0),
    sent_bytes: 400_000.0,
    cores: 0.375,
    failures: 2.0,
    milliseconds: 20,
};

#[test]
#[ignore = "needs promtool"]
fn each_panel_gives_the_figure_worked_out_by_hand() -> Result<()> {
    let stranger = Pod { sent_bytes: 9e9, cores: 9.0, failures: 99.0, ..COMPRESSING };
    let mut input = [
        COMPRESSING.series("shop", "frontend-a"),
        CONTROL.series("shop", "frontend-b"),
        CONTROL.series("shop", "frontend-c"),
        // It has left the compressing group, and its counter stands still.
        Pod { compressed_characters: Some(0.0), ..CONTROL }.series("shop", "frontend-d"),
        stranger.series("shop", "checkout-a"),
        stranger.series("staging", "frontend-b"),
    ]
    .concat();
    // It started before Istio had the byte counters.
    let old = r#"namespace="shop", pod="frontend-e", container="istio-proxy""#;
    input.push(rising(&format!("container_cpu_usage_seconds_total{{{old}}}"), 9.0));

    let mut dashboard = Dashboard::of("shop", "10m")?;
    dashboard.set("price_per_gb", "0.05")?;
    // In 730 hours, 4,000 requests a second save 1,000 bytes each, and cost the callers half a core.
    let (traffic, cpu) = (10_512.0 * 0.67 * 0.05, 0.5 * 1.5 * 730.0 * 0.04);
    let expected = [
        ("Money a month", vec![traffic, cpu, traffic - cpu]),
        ("Requests a pod", vec![1000.0, 1000.0]),
        ("Bytes a request", vec![500.0, 1500.0]),
        ("Failed requests", vec![0.006, 0.0]),
        ("p99 latency", vec![19.9, 9.95]),
        ("Sidecar CPU a request", vec![375e-6, 250e-6]),
    ];

    let mut checks = Vec::new();
    for panel in dashboard.trial() {
        let title = text(&panel["title"]);
        let (_, values) = expected.iter().find(|one| one.0 == title).context(title.to_owned())?;
        assert_eq!(items(&panel["targets"]).len(), values.len(), "{title}");
        for (target, value) in items(&panel["targets"]).iter().zip(values) {
            // promtool allows for no rounding error.
            let query = format!("round(1e6 * ({}))", dashboard.as_sent(target));
            let sample = json!({"labels": "{}", "value": f64::round(1e6 * value)});
            checks.push(json!({"expr": query, "eval_time": "20m", "exp_samples": [sample]}));
        }
    }
    assert_eq!(dashboard.trial().count(), expected.len());
    promtool(&json!({"interval": "1m", "input_series": input, "promql_expr_test": checks}))
}

impl Pod {
    fn series(self, namespace: &str, pod: &str) -> Vec<Value> {
        let mut all = Vec::new();
        let mut add = |name: &str, labels: &str, rate: f64| {
            let series = format!(r#"{name}{{namespace="{namespace}", pod="{pod}", {labels}}}"#);
            all.push(rising(&series, rate));
        };
        if let Some(characters) = self.compressed_characters {
            add("jwt_split_egress_token_bytes_before_total", "", characters);
        }
        for (cluster, requests, sent, received) in [
            (CART, 1e3, self.sent_bytes, 1e5),
            (DATABASE, 0.0, 7e6, 7e6),
            (INBOUND, 70.0, 7e6, 7e6),
        ] {
            add("envoy_cluster_upstream_rq_total", cluster, requests);
            add("envoy_cluster_upstream_cx_tx_bytes_total", cluster, sent);
            add("envoy_cluster_upstream_cx_rx_bytes_total", cluster, received);
        }
        add("container_cpu_usage_seconds_total", r#"container="istio-proxy""#, self.cores);
        add("container_cpu_usage_seconds_total", r#"container="app""#, 7.0);

        // Istio has no series for an outcome that has never happened.
        for (reporter, code, grpc, rate) in [
            ("source", 200, "", 500.0),
            ("source", 200, "0", 500.0 - 3.0 * self.failures),
            ("source", 401, "", self.failures),
            ("source", 200, "16", self.failures),
            ("source", 503, "14", self.failures),
            ("destination", 500, "", 70.0),
        ] {
            let labels = format!(
                r#"reporter="{reporter}", response_code="{code}", grpc_response_status="{grpc}""#
            );
            if rate > 0.0 {
                add("istio_requests_total", &labels, rate);
            }
        }
        for bound in [5.0, 10.0, 20.0, f64::INFINITY] {
            let within = if bound >= self.milliseconds.into() { 1e3 } else { 0.0 };
            for (reporter, rate) in [("source", within), ("destination", 70.0)] {
                let labels = format!(r#"reporter="{reporter}", le="{bound}""#);
                add("istio_request_duration_milliseconds_bucket", &labels, rate);
            }
        }
        all
    }
}

/// A counter that rises by so much a second, for 20 minutes.
fn rising(series: &str, rate: f64) -> Value {
    json!({"series": series, "values": format!("0+{}x20", rate * 60.0)})
}
