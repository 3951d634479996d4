//! What callers learn and teach on real Envoy. Reloads and new modules are in `outages`.

use std::collections::BTreeMap;

use anyhow::Result;
use jwt_split_core::Dictionary;
use jwt_split_harness::{
    Algorithm, Client, Hop, Issuer, Options, Protocol, Request, Server, filter, wait_for, workload,
};
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::learning::{USERS, is_learned, until_learned};
use jwt_split_tests::nginx::Nginx;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, on_the_newest_envoy, upstream_of_the_router, witness};
use serde_json::{Value, json};

upstream_of_the_router!(
    every_protocol_comes_to_use_a_learned_dictionary,
    only_what_many_share_is_taught_and_nothing_is_logged,
    observing_counts_the_size_that_learning_reaches,
    #[ignore = "needs nginx"]
    nginx_passes_a_lesson_wherever_it_passes_the_plain_request,
);
on_the_newest_envoy!(it_costs_little_more_than_a_trained_dictionary);
on_the_newest_envoy!(forged_tokens_teach_nothing);
on_the_newest_envoy!(all_workers_share_one_dictionary_and_one_teaching);

fn on() -> Value {
    json!({"index": "never"})
}

/// Delivers these requests in turn, until one crosses the hop packed with a learned dictionary.
async fn until_seen_learned(client: &Client, pod: &Pod, requests: &[Request]) -> Result<()> {
    wait_for("a learned dictionary on the hop", async || {
        for request in requests {
            witness::deliver(client, request).await?;
        }
        Ok(is_learned(&pod.server.last_headers()[witness::HEADER]).then_some(()))
    })
    .await
}

fn echoes(protocol: Protocol, tokens: &[String]) -> Result<Vec<Request>> {
    tokens.iter().map(|token| echo(protocol, token)).collect()
}

async fn every_protocol_comes_to_use_a_learned_dictionary(options: Options) -> Result<()> {
    let (pod, (_, tokens)) = (Pod::start(&on(), &options).await?, fixtures::users(USERS)?);
    let caller = pod::caller(&on(), &options).start(&[pod.address()]).await?;
    let client = Client::new(caller.address());
    for protocol in PROTOCOLS {
        until_seen_learned(&client, &pod, &echoes(protocol, &tokens)?).await?;
    }
    for name in ["egress_dictionaries_learned", "egress_dictionaries_taught"] {
        assert_eq!(caller.wait_for_stat(&counter(name), 1).await?, 1);
    }
    assert_eq!(pod.sidecar.wait_for_stat(&counter("ingress_dictionaries_taught"), 1).await?, 1);
    pod.sidecar.wait_for_stat("wasmcustom.jwt_split_ingress_taught_dictionaries", 1).await?;
    Ok(())
}

async fn observing_counts_the_size_that_learning_reaches(options: Options) -> Result<()> {
    let tokens = workload::tokens(&Issuer::new(Algorithm::ES256)?, 0..1000)?;
    let requests = echoes(Protocol::Grpc, &tokens)?;
    let mut sizes = Vec::new();
    for (observes, name) in [(false, "egress_token_bytes"), (true, "egress_observed_bytes")] {
        let hop = Hop::compressing(&json!({"observe_only": observes})).with_options(&options);
        let hop = hop.start().await?;
        let read = async || -> Result<_> {
            let stat = async |side| hop.egress.stat(&counter(&format!("{name}_{side}"))).await;
            Ok([stat("before").await? as f64, stat("after").await? as f64])
        };
        hop.replay(&requests[..500]).await?;
        let earlier = read().await?;
        hop.replay(&requests[500..]).await?;
        let later = read().await?;
        sizes.push((later[1] - earlier[1]) / (later[0] - earlier[0]));
    }
    println!("real and observed size: {sizes:.3?}");
    assert!((sizes[1] - sizes[0]).abs() < 0.05 * sizes[0], "{sizes:?}");
    Ok(())
}

async fn it_costs_little_more_than_a_trained_dictionary(options: Options) -> Result<()> {
    let tokens = workload::tokens(&Issuer::new(Algorithm::ES256)?, 0..1100)?;
    let (samples, requests) = (&tokens[..100], echoes(Protocol::Grpc, &tokens[100..])?);
    let baseline = Hop::plain().baseline(&requests[500..]).await?.request_header_bytes;
    let mut bytes = Vec::new();
    for config in [json!({"dictionaries": [fixtures::train(samples)?], "learn": false}), json!({})]
    {
        let hop = Hop::compressing(&config).with_options(&options).start().await?;
        hop.replay(&requests[..500]).await?;
        bytes.push(hop.replay(&requests[500..]).await?.request_header_bytes - baseline);
    }
    assert!(bytes[1] * 100 < bytes[0] * 110, "{bytes:?}");
    Ok(())
}

async fn all_workers_share_one_dictionary_and_one_teaching(options: Options) -> Result<()> {
    let options = Options { workers: 3, ..options };
    // Just enough for a first dictionary, and more than any one worker gets.
    let (pod, (_, tokens)) = (Pod::start(&on(), &options).await?, fixtures::users(24)?);
    let caller = pod::caller(&on(), &options).start(&[pod.address()]).await?;
    let clients = [(); 3].map(|()| Client::new(caller.address()));
    let requests = echoes(Protocol::Grpc, &tokens)?;
    wait_for("every worker to use a learned dictionary", async || {
        let mut are_all_learned = true;
        for (request, client) in requests.iter().zip(clients.iter().cycle()) {
            witness::deliver(client, request).await?;
            are_all_learned &= is_learned(&pod.server.last_headers()[witness::HEADER]);
        }
        Ok(are_all_learned.then_some(()))
    })
    .await?;
    for name in ["egress_dictionaries_learned", "egress_dictionaries_taught"] {
        assert_eq!(caller.wait_for_stat(&counter(name), 1).await?, 1);
    }
    assert_eq!(pod.sidecar.wait_for_stat(&counter("ingress_dictionaries_taught"), 1).await?, 1);
    Ok(())
}

async fn only_what_many_share_is_taught_and_nothing_is_logged(options: Options) -> Result<()> {
    let config = json!({"learn": true, "exclude_claims": ["clearance"]});
    let mut receiver = pod::receiver(&config, &options);
    let header = json!({"key": "x-lesson", "value": "%REQ(x-jwt-split-offer)%"});
    let mutations = json!({"mutations": {"request_mutations": [{"append": {"header": header}}]}});
    let spy = filter::built_in("spy", "header_mutation.v3.HeaderMutation", mutations);
    receiver.filters.insert(0, spy);
    let pod = Pod::running(Server::start().await?, &receiver).await?;
    let caller = pod::caller(&config, &options).start(&[pod.address()]).await?;
    let (client, issuer) = (Client::new(caller.address()), Issuer::new(Algorithm::HS256)?);

    let (mut pieces, mut calls) = (BTreeMap::<usize, String>::new(), 0..);
    let dictionary = wait_for("a whole dictionary", async || {
        for call in calls.by_ref().take(20) {
            let user = if call % 2 == 0 { call % 4 } else { call };
            let mut claims = workload::claims(user);
            (claims["clearance"], claims["jti"]) = ("umber-seven".into(), call.into());
            if [0, 2].contains(&user) {
                claims["project"] = "kestrel-merger".into();
            }
            witness::deliver(&client, &echo(Protocol::Grpc, &issuer.mint(&claims)?)?).await?;
            let headers = pod.server.last_headers();
            let lesson = headers.get("x-lesson").map_or(Ok(""), |lesson| lesson.to_str())?;
            if let ["learn", _, offset, _, text] = *Vec::from_iter(lesson.split(' ')) {
                pieces.entry(offset.parse()?).or_insert(text.into());
            }
            if let Ok(whole) = pieces.values().cloned().collect::<String>().parse::<Dictionary>() {
                return Ok(Some(whole));
            }
        }
        Ok(None)
    });
    let phrases = Vec::from_iter(dictionary.await?.trained_phrases().map(Vec::from));
    let taught = String::from_utf8_lossy(&phrases.join(&b'\n')).into_owned();
    assert!(
        taught.contains("shop.example") && !taught.contains("umber") && !taught.contains("kestrel")
    );
    for log in [caller.log(), pod.sidecar.log()] {
        assert!(
            ["shop.example", "umber-seven", "kestrel", "dict1."]
                .iter()
                .all(|text| !log.contains(text))
        );
    }
    Ok(())
}

async fn forged_tokens_teach_nothing(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(USERS)?;
    let forged = workload::tokens(&Issuer::new(Algorithm::HS256)?, 100..400)?;
    for is_gateway in [true, false] {
        let (mut caller, mut receiver) =
            (pod::caller(&on(), &options), pod::receiver(&on(), &options));
        let guarded = if is_gateway { &mut caller } else { &mut receiver };
        guarded.filters.push(istio::jwt_authn(&Issuer::jwks([&issuer])));
        let pod = Pod::running(Server::start().await?, &receiver).await?;
        let caller = caller.start(&[pod.address()]).await?;
        let client = Client::new(caller.address());
        for (token, protocol) in forged.iter().zip(PROTOCOLS.iter().cycle()) {
            assert!(fixtures::is_unauthenticated(&client.send(&echo(*protocol, token)?).await?));
        }
        // Too few for a dictionary, unless the forged ones counted.
        for token in tokens[..3].iter().cycle().take(60) {
            witness::deliver(&client, &echo(Protocol::Grpc, token)?).await?;
        }
        caller.wait_for_stat(&counter("egress_rewritten_inline"), 59).await?;
        assert_eq!(caller.stat(&counter("egress_dictionaries_learned")).await?, 0);
        until_learned(&client, &caller, &tokens).await?;
    }
    Ok(())
}

/// Each request is near one of nginx's limits: on a line, on all its buffers, or where lessons end.
async fn nginx_passes_a_lesson_wherever_it_passes_the_plain_request(
    options: Options,
) -> Result<()> {
    let issuer = Issuer::new(Algorithm::HS256)?;
    let token = |user| {
        let mut claims = workload::claims(user);
        let group = |n| workload::claims(1000 + (user + n) % 200)["sub"].take();
        claims["groups"] = (0..138).map(group).collect();
        issuer.mint(&claims)
    };
    let tokens = (0..USERS).map(token).collect::<Result<Vec<_>>>()?;
    assert!(tokens.iter().all(|token| (7800..8150).contains(&token.len())));

    let pod = Pod::start(&on(), &options).await?;
    for protocol in &PROTOCOLS[..2] {
        let nginx = Nginx::start(*protocol, &[pod.address()], "").await?;
        let mut caller = pod::caller(&fixtures::covered(on()), &options);
        istio::without_retries(&mut caller);
        let caller = caller.start(&[nginx.address()]).await?;
        let mut requests = Vec::new();
        for (token, fillers) in tokens.iter().zip([3, 1, 2, 0].iter().cycle()) {
            let fillers = (0..*fillers).map(|n| (format!("x-filler-{n}"), "f".repeat(7400)));
            requests.push(fixtures::with_headers(echo(*protocol, token)?, fillers)?);
        }
        let plain = Client::new(nginx.address());
        for request in &requests {
            witness::deliver(&plain, request).await?;
        }
        until_seen_learned(&Client::new(caller.address()), &pod, &requests).await?;
    }
    Ok(())
}
