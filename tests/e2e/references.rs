//! References on real Envoy. Reloads of the receiver are in `rollout`.

use anyhow::Result;
use http::HeaderValue;
use jwt_split_harness::{
    Client, ECHO_PATH, Envoy, Options, Protocol, Request, Sidecar, Tap, wait_for,
};
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::load::Load;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{upstream_of_the_router, witness};
use serde_json::{Value, json};

upstream_of_the_router!(
    a_repeat_sends_only_a_name_that_is_of_no_use_to_anyone_else,
    a_restart_of_the_receiver_fails_no_call,
    a_proxy_that_mixes_connections_fails_no_call,
    the_store_keeps_to_its_cap_its_word_and_its_time,
);

const STORE_BYTES: &str = "wasmcustom.jwt_split_ingress_store_bytes";

fn on() -> Value {
    json!({"references": true})
}

async fn start(receiver: &Value, options: &Options) -> Result<(Pod, Envoy, Client)> {
    let pod = Pod::start(receiver, options).await?;
    let egress = pod::caller(&on(), options).start(&[pod.address()]).await?;
    let client = Client::new(egress.address());
    Ok((pod, egress, client))
}

/// The credential that the third call with this token has on the hop.
async fn third_call(client: &Client, pod: &Pod, request: &Request) -> Result<HeaderValue> {
    for _ in 0..3 {
        witness::deliver(client, request).await?;
    }
    Ok(pod.server.last_headers()[witness::HEADER].clone())
}

fn is_name(credential: &HeaderValue) -> bool {
    credential.as_bytes().strip_prefix(b"Bearer split2.").is_some_and(|name| name.len() == 16)
}

async fn a_repeat_sends_only_a_name_that_is_of_no_use_to_anyone_else(
    options: Options,
) -> Result<()> {
    let (pod, egress, client) = start(&on(), &options).await?;
    let (_, tokens) = fixtures::users(3)?;
    for (protocol, token) in PROTOCOLS.into_iter().zip(&tokens) {
        let name = third_call(&client, &pod, &echo(protocol, token)?).await?;
        assert!(is_name(&name), "{name:?}");

        // The first sends it on a connection of its own, the second on the one that supplied it.
        let served = pod.server.requests();
        for thief in [&Client::new(pod.address()), &client] {
            let stolen = Request::new(protocol, ECHO_PATH).header("authorization", &name)?;
            let reply = thief.send(&stolen).await?;
            assert!(fixtures::is_retryable(&reply), "{reply:?}");
        }
        assert_eq!(pod.server.requests(), served);
    }
    let sent = egress.wait_for_stat(&counter("egress_rewritten_reference"), 3).await?;
    pod.sidecar.wait_for_stat(&counter("ingress_rejoined_reference"), sent).await?;
    pod.sidecar.wait_for_stat(&counter("ingress_rejected_unknown_name"), 6).await?;
    assert_eq!(pod.sidecar.wait_for_stat(&counter("ingress_tokens_kept"), 3).await?, 3);
    Ok(())
}

/// The caller's connections end at a proxy that is covered by mistake, so they outlive the receiver's sidecar.
async fn a_restart_of_the_receiver_fails_no_call(options: Options) -> Result<()> {
    let pods = [Pod::start(&on(), &options).await?, Pod::start(&on(), &options).await?];
    let mut proxy = Sidecar { options: options.clone(), ..Sidecar::ingress() }.with_filters([]);
    proxy.add_cluster("restarted", &[pods[1].address()]);
    let matcher =
        json!({"prefix": "/", "headers": [{"name": "x-restarted", "present_match": true}]});
    proxy.routes().insert(0, json!({"match": matcher, "route": {"cluster": "restarted"}}));
    let proxy = proxy.start(&[pods[0].address()]).await?;

    let (_, tokens) = fixtures::users(3)?;
    for (protocol, token) in PROTOCOLS.into_iter().zip(&tokens) {
        let egress =
            pod::caller(&fixtures::covered(on()), &options).start(&[proxy.address()]).await?;
        let (client, request) = (Client::new(egress.address()), echo(protocol, token)?);
        assert!(is_name(&third_call(&client, &pods[0], &request).await?));

        let before = pods[1].server.requests();
        let request = Request { body_bytes: 10_000, ..request.header("x-restarted", "1")? };
        assert!(!witness::deliver(&client, &request).await?, "the retry was not whole");
        assert_eq!(pods[1].server.requests(), before + 1);
        egress.wait_for_stat(&counter("egress_references_missed"), 1).await?;
    }
    Ok(())
}

async fn a_proxy_that_mixes_connections_fails_no_call(options: Options) -> Result<()> {
    let pod = Pod::start(&on(), &Options { workers: 2, ..options.clone() }).await?;
    let connections = Tap::start(pod.address(), 3).await?;
    let proxy = Sidecar { options: options.clone(), ..Sidecar::ingress() }.with_filters([]);
    let proxy = proxy.start(&connections.addresses()).await?;
    let egress = pod::caller(&fixtures::covered(on()), &options).start(&[proxy.address()]).await?;

    let mut load = Load::start(egress.address(), &fixtures::users(6)?.1)?;
    load.advance(300).await?;
    assert!(load.failures().is_empty(), "{:?}", load.failures());
    assert!(load.lanes().iter().all(|lane| lane.compressed > 250));
    let misses = egress.wait_for_stat(&counter("egress_references_missed"), 1).await?;
    assert!(misses < 60, "{misses} misses");
    Ok(())
}

async fn the_store_keeps_to_its_cap_its_word_and_its_time(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(30)?;
    let small = json!({"references": true, "reference_store_bytes": 5000});
    let (pod, egress, client) = start(&small, &options).await?;
    let first = echo(Protocol::Grpc, &tokens[0])?;
    assert!(is_name(&third_call(&client, &pod, &first).await?));
    for token in &tokens[1..] {
        third_call(&client, &pod, &echo(Protocol::Grpc, token)?).await?;
    }
    assert!(is_name(&third_call(&client, &pod, &first).await?));
    pod.sidecar.wait_for_stat(&counter("ingress_tokens_not_kept"), 20).await?;
    assert!(pod.sidecar.wait_for_stat(STORE_BYTES, 4000).await? <= 5000);
    assert_eq!(egress.stat(&counter("egress_references_missed")).await?, 0);

    let (pod, _egress, client) =
        start(&json!({"references": true, "reference_seconds": 2}), &options).await?;
    let is_held = async |expected| -> Result<_> {
        Ok(((pod.sidecar.stat(STORE_BYTES).await? > 0) == expected).then_some(()))
    };
    wait_for("a token to be kept", async || {
        witness::deliver(&client, &first).await?;
        is_held(true).await
    })
    .await?;
    wait_for("an idle store to empty", async || is_held(false).await).await
}
