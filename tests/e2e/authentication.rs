//! Envoy's own authentication and authorization decide as they do without jwt-split.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use http::Response;
use jwt_split_harness::{
    Algorithm, Body, Hop, Issuer, Options, Protocol, Request, RunningHop, Server, Status, filter,
    wait_for, workload,
};
use jwt_split_tests::fixtures::{self, PROTOCOLS, comparable, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, on_each_runtime, peer_metadata, witness};
use serde_json::{Value, json};

on_each_runtime!(verdicts_are_the_same, an_external_authorizer_sees_the_token_if_it_comes_second);

const ALGORITHMS: [Algorithm; 4] =
    [Algorithm::HS256, Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA];

async fn verdicts_are_the_same(options: Options) -> Result<()> {
    let new_issuers = || ALGORITHMS.into_iter().map(Issuer::new).collect::<Result<Vec<_>>>();
    let (first, second) = (new_issuers()?, new_issuers()?);
    let jwks = Arc::new(Mutex::new(Issuer::jwks(&first)));
    let served = Arc::clone(&jwks);
    let key_server = Server::custom(move |_| {
        std::future::ready(Response::new(Body::new(served.lock().unwrap().to_string())))
    });
    let key_server = key_server.await?;

    // The dictionary knows the first keys' ids only, as it would in a real rotation.
    let config = json!({"dictionaries": [fixtures::train(&workload::tokens(&first[1], 0..30)?)?]});
    let plain = guarded(Hop::plain(), &key_server, &options).await?;
    let compressed = guarded(Hop::compressing(&config), &key_server, &options).await?;
    for protocol in PROTOCOLS {
        witness::negotiate(&compressed.client, &echo(protocol, &mint(&first[0], json!({}))?)?)
            .await?;
    }
    assert_verdicts(&plain, &compressed, &first, &second).await?;

    *jwks.lock().unwrap() = Issuer::jwks(&second);
    let probe = echo(Protocol::Grpc, &mint(&second[0], json!({}))?)?;
    for hop in [&plain, &compressed] {
        let accepted = async || Ok(hop.client.send(&probe).await?.is_ok().then_some(()));
        wait_for("the new keys", accepted).await?;
    }
    assert_verdicts(&plain, &compressed, &second, &first).await?;
    the_counters_rule_the_filters_out(&compressed).await
}

/// The first step of docs/troubleshooting.md, after 401s that were all the tokens' own fault.
async fn the_counters_rule_the_filters_out(hop: &RunningHop) -> Result<()> {
    // Once this one is counted, so are all before it.
    hop.client.send(&Request::new(Protocol::Http1, "/")).await?;
    for (envoy, last, telling) in [
        (&hop.egress, "egress_untouched_no_credential", "egress_responses_unanswered"),
        (&hop.ingress, "ingress_untouched_plain", "ingress_rejected"),
    ] {
        envoy.wait_for_stat(&fixtures::counter(last), 1).await?;
        assert_eq!(envoy.stats(telling).await?.into_values().max(), Some(0), "{telling}");
    }
    Ok(())
}

/// Puts jwt_authn and RBAC where Istio does, with the keys fetched from `key_server`.
async fn guarded(mut hop: Hop, key_server: &Server, options: &Options) -> Result<RunningHop> {
    let uri = json!({"uri": "http://login.shop.example/keys", "cluster": "keys", "timeout": "60s"});
    let provider = json!({"remote_jwks": {"http_uri": uri, "cache_duration": "0.2s"}});
    for sidecar in [&mut hop.egress, &mut hop.ingress] {
        sidecar.filters = sidecar.filters.drain(..).map(istio::as_plugin).collect();
    }
    hop.ingress.add_cluster("keys", &[key_server.address()]);
    hop.ingress.filters.extend([istio::jwt_authn_with(provider), istio::require_role("customer")]);
    hop.ingress.filters.extend(istio::trailing_filters());
    hop.egress.filters.extend(istio::trailing_filters());
    peer_metadata::exchange(witness::watch(hop)).with_options(options).start().await
}

async fn assert_verdicts(
    plain: &RunningHop,
    compressed: &RunningHop,
    current: &[Issuer],
    unknown: &[Issuer],
) -> Result<()> {
    for (issuer, stranger) in current.iter().zip(unknown) {
        let (valid, guest) = (mint(issuer, json!({}))?, mint(issuer, json!({"roles": ["guest"]}))?);
        let cases = [
            ("valid", valid.clone(), 200),
            ("lacking the role", guest.clone(), 403),
            ("expired", mint(issuer, json!({"exp": 1_700_000_000}))?, 401),
            ("tampered", with_signature_of(&valid, &guest), 401),
            ("signed by an unknown key", mint(stranger, json!({}))?, 401),
        ];
        for (name, token, status) in cases {
            for protocol in PROTOCOLS {
                let request = echo(protocol, &token)?;
                let expected = plain.client.send(&request).await?;
                let reply = compressed.client.send(&request).await?;
                assert_eq!(reply.status, expected.status, "{name} over {protocol:?}");
                assert!(
                    protocol == Protocol::Grpc || reply.status == Status::Http(status),
                    "{name}"
                );
                if !reply.is_ok() {
                    assert_eq!(reply.text(), expected.text(), "{name} over {protocol:?}");
                    assert_eq!(comparable(reply.headers), comparable(expected.headers), "{name}");
                }
            }
        }
        let still_compressed =
            witness::deliver(&compressed.client, &echo(Protocol::Grpc, &valid)?).await?;
        assert!(still_compressed, "refusals by the server's policy must not end the compressing");
    }
    Ok(())
}

fn mint(issuer: &Issuer, changes: Value) -> Result<String> {
    let mut claims = workload::claims(7);
    for (name, value) in changes.as_object().into_iter().flatten() {
        claims[name] = value.clone();
    }
    issuer.mint(&claims)
}

fn with_signature_of(token: &str, other: &str) -> String {
    format!("{}.{}", token.rsplit_once('.').unwrap().0, other.rsplit_once('.').unwrap().1)
}

/// Istio puts a CUSTOM authorizer ahead of every WasmPlugin; only an EnvoyFilter can precede it.
async fn an_external_authorizer_sees_the_token_if_it_comes_second(options: Options) -> Result<()> {
    let authorizer = Server::start().await?;
    let uri = json!({"uri": "http://authorizer", "cluster": "authorizer", "timeout": "60s"});
    let config = json!({"http_service": {"server_uri": uri}});
    let ext_authz =
        filter::built_in("envoy.filters.http.ext_authz", "ext_authz.v3.ExtAuthz", config);
    let (issuer, tokens) = fixtures::users(1)?;
    let request = echo(Protocol::Grpc, &tokens[0])?;

    for (position, sees_the_token) in [(1, true), (0, false)] {
        let mut hop = Hop::compressing(&json!({"negotiate": false})).with_options(&options);
        hop.ingress.filters.insert(position, ext_authz.clone());
        hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
        hop.ingress.add_cluster("authorizer", &[authorizer.address()]);
        let hop = witness::watch(hop).start().await?;

        assert!(witness::deliver(&hop.client, &request).await?);
        let seen = &authorizer.last_headers()["authorization"];
        assert_eq!(seen == request.headers["authorization"], sees_the_token);
    }
    Ok(())
}
