//! No routine change fails a call or makes a healthy pod look sick.

use anyhow::Result;
use http::HeaderValue;
use jwt_split_harness::{
    Client, Envoy, Options, Place, Protocol, Request, Runtime, Server, Sidecar, filter, wait_for,
    workload,
};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::learning::is_learned;
use jwt_split_tests::load::Load;
use jwt_split_tests::nginx::Nginx;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::slot::Slot;
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{
    access_log, envoys, istio, on_each_runtime, upstream_of_the_router, witness,
};
use serde_json::{Value, json};

on_each_runtime!(no_change_of_configuration_needs_a_retry);
upstream_of_the_router!(
    no_change_of_configuration_loses_a_taught_dictionary,
    a_new_module_costs_retries_and_no_server_error,
    #[ignore = "slow"]
    a_new_module_fails_no_call_that_could_not_be_retried,
    #[ignore = "needs nginx"]
    nginx_in_front_of_several_pods_is_not_ejected,
    #[ignore = "needs nginx"]
    nginx_in_front_of_several_pods_is_not_relied_on,
);

const CALLERS: usize = 32;

fn with_references() -> Value {
    json!({"references": true, "learn": false, "index": "never"})
}

fn with_learning() -> Value {
    json!({"learn": true, "index": "never"})
}

/// Two pods and their caller, which ejects a pod after five server errors.
struct Service {
    caller: (Slot, Envoy),
    pods: Vec<(Slot, Pod)>,
}

impl Service {
    async fn start(
        config: &Value,
        options: &Options,
        adjust: impl Fn(&mut Sidecar),
    ) -> Result<Self> {
        let mut pods = Vec::new();
        for _ in 0..2 {
            let mut sidecar = pod::receiver(config, options).with_filters([witness::filter()]);
            access_log::enable(
                &mut sidecar,
                "%RESPONSE_CODE_DETAILS% %RESPONSE_CODE% %GRPC_STATUS%",
            );
            sidecar.manager()["proxy_100_continue"] = false.into();
            let slot = Slot::declare(&mut sidecar, false, &filter::ingress(config))?;
            pods.push((slot, Pod::running(Server::start().await?, &sidecar).await?));
        }
        let mut sidecar = pod::caller(config, options).with_filters([]);
        let is_upstream = options.place == Place::AfterLoadBalancing;
        let slot = Slot::declare(&mut sidecar, is_upstream, &filter::egress(config))?;
        istio::eject_after_five_errors(sidecar.cluster());
        sidecar.routes()[0]["route"]["retry_policy"] = istio::default_retry_policy();
        adjust(&mut sidecar);
        let addresses: Vec<_> = pods.iter().map(|(_, pod)| pod.address()).collect();
        Ok(Self { caller: (slot, sidecar.start(&addresses).await?), pods })
    }

    async fn set_ingress(&self, config: &Value) -> Result<()> {
        for (slot, pod) in &self.pods {
            slot.set(&pod.sidecar, &filter::ingress(config)).await?;
        }
        Ok(())
    }

    async fn replace_ingress(&self, config: &Value) -> Result<()> {
        for (slot, pod) in &self.pods {
            slot.set_with_another_module(&pod.sidecar, &filter::ingress(config)).await?;
        }
        Ok(())
    }

    async fn at_pods(&self, part: &str) -> Result<u64> {
        let mut sum = 0;
        for (_, pod) in &self.pods {
            sum += pod.sidecar.stats(part).await?.values().sum::<u64>();
        }
        Ok(sum)
    }

    fn runs(&self) -> u64 {
        self.pods.iter().map(|(_, pod)| pod.server.requests()).sum()
    }
}

async fn assert_each_call_ran_once(
    load: Load,
    caller: &Envoy,
    runs: impl Fn() -> u64,
) -> Result<()> {
    let lanes = load.finish().await?;
    let failures: Vec<_> = lanes.iter().flat_map(|lane| &lane.failures).collect();
    assert!(failures.is_empty(), "{} failures, the first {:?}", failures.len(), failures[0]);
    assert_eq!(runs(), lanes.iter().map(|lane| lane.requests).sum::<u64>());
    let ejections = caller.stats("ejections_detected_consecutive_5xx").await?;
    assert_eq!(ejections.into_values().max(), Some(0));
    Ok(())
}

fn is_name(credential: &HeaderValue) -> bool {
    credential.as_bytes().starts_with(b"Bearer split2.")
}

async fn until_referring(load: &mut Load) -> Result<()> {
    load.advance(5).await?;
    load.until("references", |_, lane| lane.on_the_hop.as_ref().is_some_and(is_name)).await
}

async fn no_change_of_configuration_loses_a_taught_dictionary(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(CALLERS as u64)?;
    let service = Service::start(&with_learning(), &options, istio::without_retries).await?;
    let (egress_slot, caller) = &service.caller;
    let mut load = Load::with_lanes(caller.address(), &tokens, CALLERS)?;
    for change in [
        json!({"learn": false}),
        json!({"learn": true, "dictionaries": [fixtures::train(&tokens)?]}),
        json!({"learn": true, "references": true, "exclude_claims": ["roles"]}),
        json!({"learn": true, "max_token_bytes": 100}),
        json!({"learn": "wrong"}),
    ] {
        load.until_learned().await?;
        for config in [change, with_learning()] {
            service.set_ingress(&config).await?;
            load.advance(5).await?;
            egress_slot.set(caller, &filter::egress(&config)).await?;
            load.advance(5).await?;
        }
    }
    assert_each_call_ran_once(load, caller, || service.runs()).await?;
    assert_eq!(service.at_pods("jwt_split_ingress_rejected").await?, 0);
    Ok(())
}

async fn no_change_of_configuration_needs_a_retry(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(CALLERS as u64)?;
    let train = |users| fixtures::train(&workload::tokens(&issuer, users)?);
    let (old, new) = (train(100..130)?, train(200..230)?);
    let with = |changes: Value| {
        let mut config = with_references();
        config["dictionaries"] = json!([old]);
        changes
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| config[key] = value.clone());
        config
    };
    let service = Service::start(&with_references(), &options, istio::without_retries).await?;
    let (egress_slot, caller) = &service.caller;
    let mut load = Load::with_lanes(caller.address(), &tokens, CALLERS)?;

    for change in [
        json!({"dictionaries": [new], "retired_dictionaries": [old]}),
        json!({"dictionaries": []}),
        json!({"references": false}),
        json!({"reference_seconds": 2, "reference_store_bytes": 0}),
        json!({"max_token_bytes": 100}),
        json!({"headers": ["x-token"]}),
        json!({"dictionaries": "wrong", "references": "wrong"}),
    ] {
        for (config, is_settled) in [(with(json!({})), true), (with(change), false)] {
            service.set_ingress(&config).await?;
            load.advance(5).await?;
            egress_slot.set(caller, &filter::egress(&config)).await?;
            match (is_settled, options.place) {
                (true, Place::AfterLoadBalancing) => until_referring(&mut load).await?,
                (true, Place::BeforeRouting) => load.until_compressed().await?,
                (false, _) => load.advance(5).await?,
            }
        }
    }
    assert_each_call_ran_once(load, caller, || service.runs()).await?;
    assert_eq!(service.at_pods("jwt_split_ingress_rejected").await?, 0);
    Ok(())
}

/// Its proxy holds the taught dictionaries, so with no retries no call fails, however large.
#[tokio::test]
#[ignore = "slow"]
async fn a_new_wasm_module_fails_no_call_and_loses_no_saving() -> Result<()> {
    let (config, (_, tokens)) = (with_learning(), fixtures::users(CALLERS as u64)?);
    let service = Service::start(&config, &envoys::default()?, istio::without_retries).await?;
    let caller = &service.caller.1;
    let mut load = Load::with_lanes(caller.address(), &tokens, CALLERS)?;
    load.until_learned().await?;
    load.advance(50).await?;
    let client = Client::new(caller.address());
    for token in tokens.iter().cycle().take(200) {
        witness::deliver(&client, &echo(Protocol::Grpc, token)?).await?;
    }

    let taught = service.at_pods("ingress_dictionaries_taught_total").await?;
    for _ in 0..3 {
        service.replace_ingress(&config).await?;
        let large = Request { body_bytes: 20 << 20, ..echo(Protocol::Grpc, &tokens[0])? };
        assert!(is_learned(&client.send(&large).await?.echoed()?[witness::HEADER]));
        load.until_learned().await?;
    }
    assert!(load.finish().await?.iter().all(|lane| lane.failures.is_empty()));
    assert_eq!(service.at_pods("jwt_split_ingress_rejected").await?, 0);
    assert_eq!(service.at_pods("ingress_dictionaries_taught_total").await?, taught);
    Ok(())
}

async fn a_new_module_costs_retries_and_no_server_error(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(CALLERS as u64)?;
    let trained = json!({"dictionaries": [fixtures::train(&tokens)?], "index": "never"});
    for (before, cause, fewest_refusals) in [
        // Each connection finds out for itself, so there are more than it takes to eject a pod.
        (with_references(), "unknown_name", 6),
        (trained, "unknown_dictionary", 6),
        // One miss tells every connection, so only the calls already under way are refused.
        (with_learning(), "untaught", 1),
    ] {
        if cause == "untaught" && options.runtime == Runtime::Wasm {
            continue;
        }
        let service = Service::start(&before, &options, |_| {}).await?;
        let mut load = Load::with_lanes(service.caller.1.address(), &tokens, CALLERS)?;
        load.advance(20).await?;
        let mut after = with_references();
        if before == with_learning() {
            load.until_learned().await?;
            after = before;
        }
        service.replace_ingress(&after).await?;
        load.advance(20).await?;
        assert_each_call_ran_once(load, &service.caller.1, || service.runs()).await?;

        assert_eq!(service.at_pods("inbound.downstream_rq_5xx").await?, 0);
        let refusals = wait_for("the log", async || {
            let logs: String = service.pods.iter().map(|(_, pod)| pod.sidecar.log()).collect();
            let start = format!("jwt_split_rejected_{cause} ");
            let refusals = logs.lines().filter_map(|line| line.strip_prefix(&start));
            let is_whole = logs.matches("via_upstream").count() as u64 == service.runs();
            Ok(is_whole.then(|| refusals.map(String::from).collect::<Vec<_>>()))
        });
        let refusals = refusals.await?;
        assert!(refusals.len() >= fewest_refusals, "{cause}: {refusals:?}");
        assert!(
            refusals.iter().all(|it| it.starts_with("421") || it == "200 Canceled"),
            "{refusals:?}"
        );
    }
    Ok(())
}

async fn a_new_module_fails_no_call_that_could_not_be_retried(options: Options) -> Result<()> {
    replace_before_calls_that_cannot_be_retried(&with_references(), is_name, &options).await?;
    replace_before_calls_that_cannot_be_retried(&with_learning(), is_learned, &options).await
}

async fn replace_before_calls_that_cannot_be_retried(
    config: &Value,
    leans_on_memory: fn(&HeaderValue) -> bool,
    options: &Options,
) -> Result<()> {
    let mirror_to_the_same_pods = |sidecar: &mut Sidecar| {
        let mut route = sidecar.routes()[0].clone();
        route["match"]["headers"] = json!([{"name": "x-mirrored", "present_match": true}]);
        let policy =
            json!({"cluster": istio::cluster("cart"), "disable_shadow_host_suffix_append": true});
        route["route"]["request_mirror_policies"] = json!([policy]);
        sidecar.routes().insert(0, route);
        sidecar.manager()["proxy_100_continue"] = true.into();
    };
    let service = Service::start(config, options, mirror_to_the_same_pods).await?;
    let client = Client::new(service.caller.1.address());
    let (_, tokens) = fixtures::users(CALLERS as u64)?;
    for token in &tokens {
        witness::deliver(&client, &echo(Protocol::Grpc, token)?).await?;
    }
    let post =
        |token, body_bytes| anyhow::Ok(Request { body_bytes, ..echo(Protocol::Http1, token)? });
    for (request, runs) in [
        (post(&tokens[0], 2 << 20)?, 1),
        (post(&tokens[1], 100)?.header("expect", "100-continue")?, 1),
        (echo(Protocol::Grpc, &tokens[2])?.header("x-mirrored", "1")?, 2),
    ] {
        // On every connection, the receiver promises to hold what this token needs.
        let mut small = Request::new(request.protocol, &request.path);
        small.headers.insert("authorization", request.headers["authorization"].clone());
        wait_for("both pods' promises", async || {
            witness::deliver(&client, &small).await?;
            let is_referred = |pod: &Pod| {
                pod.server.last_headers().get(witness::HEADER).is_some_and(leans_on_memory)
            };
            let has_token = |pod: &Pod| {
                pod.server.last_headers().get("authorization") == small.headers.get("authorization")
            };
            Ok(service.pods.iter().all(|(_, pod)| has_token(pod) && is_referred(pod)).then_some(()))
        })
        .await?;

        service.replace_ingress(config).await?;
        let expected = service.runs() + 4 * runs;
        for _ in 0..4 {
            witness::deliver(&client, &request).await?;
        }
        wait_for("every run", async || Ok((service.runs() == expected).then_some(()))).await?;
    }
    Ok(())
}

async fn through_nginx(
    protocol: Protocol,
    pods: &[Pod; 2],
    config: &Value,
    options: &Options,
) -> Result<(Nginx, Envoy)> {
    let nginx = Nginx::start(protocol, &pods.each_ref().map(Pod::address), "").await?;
    let mut caller = pod::caller(&fixtures::covered(config.clone()), options);
    istio::eject_after_five_errors(caller.cluster());
    caller.routes()[0]["route"]["retry_policy"] = istio::default_retry_policy();
    let caller = caller.start(&[nginx.address()]).await?;
    Ok((nginx, caller))
}

async fn nginx_in_front_of_several_pods_is_not_ejected(options: Options) -> Result<()> {
    let config = with_references();
    let pods = [Pod::start(&config, &options).await?, Pod::start(&config, &options).await?];
    let runs = || pods.iter().map(|pod| pod.server.requests()).sum::<u64>();
    for protocol in &PROTOCOLS[..2] {
        let (_nginx, caller) = through_nginx(*protocol, &pods, &config, &options).await?;

        // One pod promises to hold the token, and then all callers refer to it at once.
        let (client, request) =
            (Client::new(caller.address()), echo(*protocol, &fixtures::token()?)?);
        witness::negotiate(&client, &request).await?;
        let before = runs();
        let mut load = Load::of(caller.address(), vec![request; CALLERS]);
        load.advance(30).await?;
        caller.wait_for_stat(&counter("egress_references_missed"), 1).await?;
        assert_each_call_ran_once(load, &caller, || runs() - before).await?;
    }
    Ok(())
}

async fn nginx_in_front_of_several_pods_is_not_relied_on(options: Options) -> Result<()> {
    let (config, (_, tokens)) = (with_learning(), fixtures::users(CALLERS as u64)?);
    let pods = [Pod::start(&config, &options).await?, Pod::start(&config, &options).await?];
    let runs = || pods.iter().map(|pod| pod.server.requests()).sum::<u64>();
    for protocol in &PROTOCOLS[..2] {
        let (_nginx, caller) = through_nginx(*protocol, &pods, &config, &options).await?;
        let before = runs();

        let requests = tokens.iter().map(|token| echo(*protocol, token));
        let mut load = Load::of(caller.address(), requests.collect::<Result<_>>()?);
        load.advance(100).await?;
        assert_each_call_ran_once(load, &caller, || runs() - before).await?;
        // A connection's first few calls may all reach one pod by chance.
        assert!(caller.stat(&counter("egress_learned_used")).await? < 50);
    }
    Ok(())
}
