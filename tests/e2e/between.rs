//! Caches, limiters and hash policies that key on the credential tell users apart.

use std::collections::BTreeSet;

use anyhow::Result;
use jwt_split_harness::{
    Client, Issuer, Options, Place, Protocol, Server, Sidecar, Status, Verifier, filter,
};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::nginx::Nginx;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::{on_every_envoy, witness};
use serde_json::{Value, json};

on_every_envoy!(
    #[ignore = "needs nginx"]
    a_cache_gives_each_user_their_own_response,
    a_limit_by_token_has_a_bucket_for_each_user,
    a_hash_policy_spreads_users_and_keeps_each_in_place,
);

const CACHE: &str = "proxy_cache_path cache keys_zone=users:1m; proxy_cache users; \
    proxy_cache_key $http_authorization$uri; proxy_cache_valid 200 10m;";

/// The forms whose token is not in the credential header.
fn named_forms() -> [Value; 2] {
    [json!({"index": "always"}), json!({"format": "parts"})]
}

async fn a_cache_gives_each_user_their_own_response(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(20)?;
    let server = Server::verifying(Verifier::new(&Issuer::jwks([&issuer]))?).await?;
    let pod = Pod::running(server, &pod::receiver(&json!({"references": true}), &options)).await?;
    let forged = format!("{}.{}", tokens[0].rsplit_once('.').unwrap().0, "A".repeat(43));

    for config in named_forms().into_iter().chain([json!({"references": true})]) {
        let cache = Nginx::start(Protocol::Http1, &[pod.address()], CACHE).await?;
        let egress = pod::caller(&fixtures::covered(config.clone()), &options)
            .start(&[cache.address()])
            .await?;
        let (client, before) = (Client::new(egress.address()), pod.server.requests());
        let mut compressed = 0;
        for token in tokens.iter().cycle().take(1000) {
            compressed +=
                u32::from(witness::deliver(&client, &echo(Protocol::Http1, token)?).await?);
        }
        assert!(
            compressed > 900 && pod.server.requests() - before < 100,
            "{config}: {compressed} compressed"
        );
        assert_eq!(client.send(&echo(Protocol::Http1, &forged)?).await?.status, Status::Http(401));
    }
    Ok(())
}

async fn a_limit_by_token_has_a_bucket_for_each_user(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(5)?;
    let pod = Pod::start(&json!({}), &options).await?;
    for config in named_forms() {
        let mut caller = pod::caller(&config, &options);
        caller.filters.push(sixty_calls_a_token());
        let egress = caller.start(&[pod.address()]).await?;
        let client = Client::new(egress.address());
        for token in tokens[..4].iter().cycle().take(200) {
            witness::deliver(&client, &echo(Protocol::Http2, token)?).await?;
        }
        assert!(witness::saw_compressed(&pod.server.last_headers()));

        let mut allowed = 0;
        for _ in 0..100 {
            allowed += u32::from(client.send(&echo(Protocol::Http2, &tokens[4])?).await?.is_ok());
        }
        assert_eq!(allowed, 60, "{config}");
    }
    Ok(())
}

fn sixty_calls_a_token() -> Value {
    let bucket = |tokens| json!({"max_tokens": tokens, "fill_interval": "86400s"});
    let always = json!({"default_value": {"numerator": 100}});
    let by_token =
        json!({"request_headers": {"header_name": "authorization", "descriptor_key": "token"}});
    let config = json!({
        "stat_prefix": "by_token",
        "token_bucket": bucket(1_000_000),
        "filter_enabled": always,
        "filter_enforced": always,
        "rate_limits": [{"actions": [by_token]}],
        "descriptors": [{"entries": [{"key": "token"}], "token_bucket": bucket(60)}],
        "max_dynamic_descriptors": 100,
    });
    filter::built_in("limiter", "local_ratelimit.v3.LocalRateLimit", config)
}

async fn a_hash_policy_spreads_users_and_keeps_each_in_place(options: Options) -> Result<()> {
    let pod = Pod::start(&json!({}), &options).await?;
    let mut backends = Vec::new();
    for _ in 0..3 {
        backends.push(jwt_split_harness::Tap::transparent(pod.address(), 1).await?);
    }
    let (_, tokens) = fixtures::users(40)?;
    let choices = async |mut sidecar: Sidecar| -> Result<Vec<usize>> {
        sidecar.balance_by_hash();
        let addresses: Vec<_> = backends.iter().flat_map(|tap| tap.addresses()).collect();
        let egress = sidecar.start(&addresses).await?;
        let (client, mut choices) = (Client::new(egress.address()), Vec::new());
        for token in tokens.iter().cycle().take(4 * tokens.len()) {
            witness::deliver(&client, &echo(Protocol::Grpc, token)?).await?;
            let used: Vec<_> =
                backends.iter().map(|tap| tap.take().request_header_bytes > 0).collect();
            choices.extend(used.iter().position(|&used| used));
        }
        let (again, last) = choices[2 * tokens.len()..].split_at(tokens.len());
        assert_eq!(again, last, "a token moved between backends");
        Ok(last.to_vec())
    };

    let without_filter = choices(pod::proxy(&options)).await?;
    for config in named_forms() {
        let choices = choices(pod::caller(&config, &options)).await?;
        assert!(witness::saw_compressed(&pod.server.last_headers()));
        assert_eq!(BTreeSet::from_iter(&choices).len(), backends.len(), "{config}");
        assert!(options.place == Place::BeforeRouting || choices == without_filter, "{config}");
    }
    Ok(())
}
