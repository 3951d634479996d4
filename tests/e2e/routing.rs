//! Envoy's router runs after the egress filter. What still works, and what needs an exclusion.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use http::Response;
use jwt_split_harness::{Body, Client, Envoy, Hop, Options, Protocol, Server, Sidecar, wait_for};
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use jwt_split_tests::{istio, on_every_envoy, witness};
use serde_json::{Value, json};

on_every_envoy!(
    every_retry_carries_the_token,
    weighted_routes_split_only_where_they_can,
    a_mirror_needs_the_filter_or_an_exclusion,
    a_route_on_the_tokens_text_needs_an_exclusion,
    hashing_on_the_token_needs_the_inline_form_or_an_exclusion,
    routes_can_remove_and_set_the_credential,
);

/// An application behind a sidecar that has the witness and the ingress filter.
struct Pod {
    server: Server,
    sidecar: Envoy,
}

impl Pod {
    async fn start(options: &Options) -> Result<Self> {
        Self::running(Server::start().await?, options).await
    }

    async fn running(server: Server, options: &Options) -> Result<Self> {
        let hop = witness::watch(Hop::split(&json!({}))).with_options(options);
        Ok(Self { sidecar: hop.ingress.start(&[server.address()]).await?, server })
    }

    fn address(&self) -> SocketAddr {
        self.sidecar.address()
    }
}

fn caller(config: &Value, options: &Options) -> Sidecar {
    Hop::split(config).with_options(options).egress
}

fn eager() -> Value {
    json!({"negotiate": false})
}

fn excluding_cart() -> Value {
    json!({"negotiate": false, "exclude_destinations": ["cart.shop.svc.cluster.local"]})
}

async fn every_retry_carries_the_token(options: Options) -> Result<()> {
    let attempts = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&attempts);
    let fails_twice = Server::custom(move |request| {
        let mut log = log.lock().unwrap();
        log.push(request.headers().clone());
        let status = if log.len() % 3 == 0 { 200 } else { 503 };
        std::future::ready(Response::builder().status(status).body(Body::empty()).unwrap())
    });
    let pod = Pod::running(fails_twice.await?, &options).await?;
    let request = echo(Protocol::Http2, &fixtures::token()?)?;

    for config in
        [json!({"index": "always"}), json!({"index": "never"}), json!({"format": "parts"})]
    {
        let mut sidecar = caller(&config, &options);
        let back_off = json!({"base_interval": "0.001s"});
        sidecar.routes()[0]["route"]["retry_policy"] =
            json!({"retry_on": "5xx", "num_retries": 2, "retry_back_off": back_off});
        let egress = sidecar.start(&[pod.address()]).await?;
        let client = Client::new(egress.address());
        for _ in 0..40 {
            assert!(client.send(&request).await?.is_ok());
        }
        let attempts = std::mem::take(&mut *attempts.lock().unwrap());
        assert_eq!(attempts.len(), 120);
        assert!(attempts[117..].iter().all(witness::saw_split), "{config}");
        for received in attempts {
            assert_eq!(received.get_all("authorization"), request.headers.get_all("authorization"));
        }
    }
    Ok(())
}

async fn weighted_routes_split_only_where_they_can(options: Options) -> Result<()> {
    let (pod, bare, external) =
        (Pod::start(&options).await?, Server::start().await?, Server::start().await?);
    let mut sidecar = caller(&json!({}), &options);
    let canary = "outbound|7070|canary|cart.shop.svc.cluster.local";
    sidecar.add_cluster(canary, &[bare.address()]);
    sidecar.add_cluster(istio::EXTERNAL_CLUSTER, &[external.address()]);
    let clusters = [&istio::cluster("cart"), canary, istio::EXTERNAL_CLUSTER];
    let clusters = clusters.map(|name| json!({"name": name, "weight": 1}));
    sidecar.routes()[0]["route"] = json!({"weighted_clusters": {"clusters": clusters}});
    let egress = sidecar.start(&[pod.address()]).await?;

    let (client, request) =
        (Client::new(egress.address()), echo(Protocol::Grpc, &fixtures::token()?)?);
    for _ in 0..600 {
        let received = client.send(&request).await?.echoed()?;
        assert_eq!(received["authorization"], request.headers["authorization"]);
    }
    assert!(witness::saw_split(&pod.server.last_headers()));
    assert!(bare.requests() > 0 && external.requests() > 0);
    Ok(())
}

async fn a_mirror_needs_the_filter_or_an_exclusion(options: Options) -> Result<()> {
    let (primary, mirror) = (Pod::start(&options).await?, Pod::start(&options).await?);
    let bare_mirror = Server::start().await?;
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;

    for (round, (config, split)) in (1..).zip([(eager(), true), (excluding_cart(), false)]) {
        let mut sidecar = caller(&config, &options);
        sidecar.add_cluster("mirror", &[mirror.address()]);
        sidecar.add_cluster("bare", &[bare_mirror.address()]);
        sidecar.routes()[0]["route"]["request_mirror_policies"] =
            json!([{"cluster": "mirror"}, {"cluster": "bare"}]);
        let egress = sidecar.start(&[primary.address()]).await?;

        assert_eq!(witness::deliver(&Client::new(egress.address()), &request).await?, split);
        let copied = || mirror.server.requests() == round && bare_mirror.requests() == round;
        wait_for("both copies", async || Ok(copied().then_some(()))).await?;
        let sent = &request.headers["authorization"];
        assert_eq!(mirror.server.last_headers()["authorization"], sent);
        assert_eq!(bare_mirror.last_headers()["authorization"] != sent, split);
    }
    Ok(())
}

/// Any header edit makes Envoy match the routes again, now against the wire form.
async fn a_route_on_the_tokens_text_needs_an_exclusion(options: Options) -> Result<()> {
    let (matched, fallback) = (Pod::start(&options).await?, Pod::start(&options).await?);
    let request = echo(Protocol::Grpc, &fixtures::token()?)?;
    for (prefix, config, expected) in [
        ("Bearer ", eager(), &matched),
        ("Bearer eyJ", eager(), &fallback),
        ("Bearer eyJ", excluding_cart(), &matched),
    ] {
        let mut sidecar = caller(&config, &options);
        sidecar.add_cluster("fallback", &[fallback.address()]);
        sidecar.routes()[0]["match"]["headers"] =
            json!([{"name": "authorization", "string_match": {"prefix": prefix}}]);
        sidecar.routes().push(json!({"match": {"prefix": "/"}, "route": {"cluster": "fallback"}}));
        let egress = sidecar.start(&[matched.address()]).await?;

        let before = expected.server.requests();
        witness::deliver(&Client::new(egress.address()), &request).await?;
        assert_eq!(expected.server.requests(), before + 1, "{prefix:?} with {config}");
    }
    Ok(())
}

async fn hashing_on_the_token_needs_the_inline_form_or_an_exclusion(
    options: Options,
) -> Result<()> {
    let servers = [Server::start().await?, Server::start().await?, Server::start().await?];
    let (_, tokens) = fixtures::users(40)?;
    let backends = async |mut sidecar: Sidecar| -> Result<Vec<usize>> {
        sidecar.cluster()["lb_policy"] = "RING_HASH".into();
        sidecar.routes()[0]["route"]["hash_policy"] =
            json!([{"header": {"header_name": "authorization"}}]);
        let egress = sidecar.start(&servers.each_ref().map(Server::address)).await?;
        let client = Client::new(egress.address());
        let mut backends = Vec::new();
        for token in tokens.iter().chain(&tokens) {
            let before = servers.each_ref().map(Server::requests);
            client.send(&echo(Protocol::Grpc, token)?).await?.echoed()?;
            backends.extend((0..servers.len()).find(|i| servers[*i].requests() > before[*i]));
        }
        let (first, again) = backends.split_at(tokens.len());
        assert_eq!(first, again, "a token moved between backends");
        Ok(backends)
    };
    let spread = |backends: Vec<usize>| BTreeSet::from_iter(backends).len();
    let [inline, indexed, _] = fixtures::wire_forms();

    let without_filter = backends(Hop::plain().with_options(&options).egress).await?;
    assert_eq!(backends(caller(&excluding_cart(), &options)).await?, without_filter);
    assert!(spread(backends(caller(&inline, &options)).await?) > 1);
    assert_eq!(spread(backends(caller(&indexed, &options)).await?), 1);
    Ok(())
}

/// A VirtualService's `headers.request`, which the router applies to the wire form.
async fn routes_can_remove_and_set_the_credential(options: Options) -> Result<()> {
    let pod = Pod::start(&options).await?;
    let (_, tokens) = fixtures::users(2)?;
    let replacement = format!("Bearer {}", tokens[1]);
    for config in fixtures::wire_forms() {
        let mut sidecar = caller(&config, &options);
        let mut setting = sidecar.routes()[0].clone();
        setting["match"]["headers"] = json!([{"name": "x-set", "present_match": true}]);
        let header = json!({"key": "authorization", "value": replacement});
        setting["request_headers_to_add"] =
            json!([{"header": header, "append_action": "OVERWRITE_IF_EXISTS_OR_ADD"}]);
        sidecar.routes()[0]["request_headers_to_remove"] = json!(["authorization"]);
        sidecar.routes().insert(0, setting);
        let egress = sidecar.start(&[pod.address()]).await?;

        let client = Client::new(egress.address());
        for protocol in PROTOCOLS {
            let request = echo(protocol, &tokens[0])?;
            let removed = client.send(&request).await?.echoed()?;
            let set = client.send(&request.header("x-set", "1")?).await?.echoed()?;
            assert_eq!(removed.get("authorization"), None, "{config}");
            assert_eq!(Vec::from_iter(set.get_all("authorization")), [&replacement], "{config}");
            let mut names = removed.keys().chain(set.keys());
            assert_eq!(names.find(|name| name.as_str().starts_with("x-jwt-")), None, "{config}");
        }
    }
    Ok(())
}
