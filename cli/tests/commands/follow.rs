//! Follows `analyze`'s advice, step by step, in a mesh with a REST hop and two of gRPC.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use jwt_split_harness::{Request, Runtime, binary};
use jwt_split_tests::mesh::{Mesh, Traffic};
use serde_json::json;

use crate::{analyze, steps};

#[tokio::test]
#[ignore = "takes two minutes"]
async fn each_step_saves_what_was_predicted_to_within_a_tenth() -> Result<()> {
    binary::install(binary::DEFAULT_VERSION)?;
    let (traffic, random) = (Traffic::new(800, 16_000)?, RandomState::new());
    // The filters learn from other users than those who are measured.
    let (earlier, calls): (Vec<_>, Vec<_>) = traffic
        .requests
        .iter()
        .cloned()
        .partition(|it| random.hash_one(Vec::from_iter(it.headers.values())).is_multiple_of(2));
    let pods = Mesh::plain().endpoints;
    let log: String = calls
        .iter()
        .zip(0..)
        .map(|(call, at)| logged(call, |hop| random.hash_one((at, hop)) as usize % pods))
        .collect();
    let report = analyze(&format!("--istio --workers 2 --endpoints {pods} --rate 50000"), log);
    let advice = &report["recommendation"];
    let plan = &report["plans"][advice["plan"].as_u64().unwrap() as usize];
    assert_eq!(steps(plan), "http2 native hash");
    assert_eq!(advice["commands"][2].as_str().unwrap().matches(".shop.svc").count(), 3);

    // A replay keeps no times, and no token expires in the log.
    let mut config = advice["values"]["config"].clone();
    config["reference_seconds"] = 3600.into();
    let mut bytes = Vec::new();
    for mesh in [
        Mesh::plain(),
        Mesh::plain().upgraded(),
        Mesh::compressing(&json!({}), Runtime::Native).upgraded(),
        Mesh::compressing(&config, Runtime::Native).upgraded().hashing_on_authorization(),
    ] {
        let mesh = mesh.start(&traffic).await?;
        mesh.send_all(&earlier).await?;
        mesh.take_hop_bytes();
        mesh.send_all(&calls).await?;
        bytes.push(mesh.take_hop_bytes() / calls.len() as f64);
    }
    println!("With no change: predicted {}, sent {:.0}", report["plans"][0]["bytes"], bytes[0]);
    let errors =
        plan["steps"].as_array().unwrap().iter().zip(bytes.windows(2)).map(|(step, it)| {
            let (predicted, saved) = (step["saved_bytes"].as_f64().unwrap(), it[0] - it[1]);
            println!("{}: predicted to save {predicted:.0}, saved {saved:.0}", step["step"]);
            (predicted - saved).abs() / saved
        });
    assert!(errors.fold(0.0, f64::max) <= 0.1);
    Ok(())
}

/// The callers' access log lines for one call. `pod` picks the endpoint that serves each hop.
fn logged(call: &Request, pod: impl Fn(usize) -> usize) -> String {
    let hops = [("frontend", "HTTP/1.1"), ("checkout", "HTTP/2"), ("cart", "HTTP/2")];
    let address = |hop: usize| format!("10.0.{hop}.{}:80", if hop == 0 { 0 } else { pod(hop) });
    let line = |(hop, (service, protocol)): (usize, _)| {
        let mut line = json!({
            "protocol": protocol,
            "path": if hop == 0 { &call.path } else { "/shop.Orders/Place" },
            "bytes_received": call.body_bytes,
            "bytes_sent": call.body_bytes,
            "upstream_cluster": format!("outbound|80||{service}.shop.svc.cluster.local"),
            "downstream_remote_address": if hop == 0 { "203.0.113.9:80".into() } else { address(hop) },
            "upstream_local_address": address(hop),
            "upstream_host": address(hop + 1),
        });
        for (name, value) in &call.headers {
            line[name.as_str()] = value.to_str().unwrap().into();
        }
        format!("{line}\n")
    };
    hops.into_iter().enumerate().map(line).collect()
}
