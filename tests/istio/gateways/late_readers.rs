//! What reads a request's headers again after they are sent, on a gateway with each image. Each is
//! right with no filter and natively, and wrong under `gateways: wasm`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use http::{HeaderMap, Response};
use http_body_util::{BodyExt, Full};
use jwt_split_harness::{
    Body, Client, ECHO_PATH, Issuer, Protocol, Request, Server, Sidecar, filter, wait_for,
};
use jwt_split_tests::fixtures::{self, counter, echo};
use jwt_split_tests::istio;
use jwt_split_tests::pod::Pod;
use jwt_split_tests::stats::Stats;
use serde_json::{Value, json};

use crate::checkout::Checkout;
use crate::pods::Pods;

/// What `count` gives on a gateway with Istio's image, with the native image, and in Wasm.
async fn on_each_gateway(
    change: impl Fn(&mut Sidecar),
    count: impl AsyncFn(&Client) -> Result<usize>,
) -> Result<[usize; 3]> {
    let (checkout, mut counts) = (Checkout::new()?, [0; 3]);
    let setups = [(false, ""), (true, ""), (false, "gateways=wasm")];
    for (position, (is_native, values)) in setups.into_iter().enumerate() {
        let pods = Pods { native: [is_native, false], ..Pods::behind_a_gateway() };
        let mut mesh = checkout.installed(&pods, values)?;
        change(&mut mesh.hop.egress);
        let pod = Pod::running(application().await?, &mesh.hop.ingress).await?;
        let gateway = mesh.hop.egress.start(&[pod.address()]).await?;
        counts[position] = count(&Client::new(gateway.address())).await?;
        pod.sidecar
            .wait_for_stat(&counter("ingress_rejoined_packed"), (position > 0).into())
            .await?;
    }
    Ok(counts)
}

async fn application() -> Result<Server> {
    Server::custom(async |request| {
        let response = match request.uri().path() {
            "/down" => Response::builder().status(503),
            "/moved" => Response::builder()
                .status(302)
                .header("location", format!("http://cart{ECHO_PATH}")),
            _ => return Server::echo(request).await,
        };
        response.body(Body::empty()).unwrap()
    })
    .await
}

/// <https://github.com/envoyproxy/envoy/issues/37548>
#[tokio::test]
#[ignore = "needs helm"]
async fn a_budget_that_is_charged_at_the_end_of_a_stream_holds() -> Result<()> {
    let (spent, token) = (Arc::new(Mutex::new(HashMap::new())), fixtures::token()?);
    let limiter = limiter(Arc::clone(&spent)).await?;
    let change = |gateway: &mut Sidecar| {
        spent.lock().unwrap().clear();
        let cluster = gateway.add_cluster("limiter", &[limiter.address()]);
        istio::speak(cluster, json!({"http2_protocol_options": {}}));
        let service = json!({"grpc_service": {"envoy_grpc": {"cluster_name": "limiter"}}});
        let config = json!({"domain": "a", "timeout": "60s", "rate_limit_service": service});
        gateway.filters.insert(0, filter::built_in("budget", "ratelimit.v3.RateLimit", config));
        let limit = |key, is_late| {
            let action = json!({"header_name": "authorization", "descriptor_key": key});
            json!({"apply_on_stream_done": is_late, "actions": [{"request_headers": action}]})
        };
        gateway.routes()[0]["route"]["rate_limits"] =
            json!([limit("check", false), limit("spend", true)]);
    };
    let passed = on_each_gateway(change, async |client| {
        let mut passed = 0;
        for _ in 0..50 {
            passed += usize::from(client.send(&echo(Protocol::Http1, &token)?).await?.is_ok());
            let charged = || spent.lock().unwrap().values().sum::<usize>();
            wait_for("the charge", async || Ok((charged() >= passed).then_some(()))).await?;
        }
        Ok(passed)
    });
    assert_eq!(passed.await?, [10, 10, 50]);
    Ok(())
}

/// Envoy's rate limit service, with ten calls for each value. It keeps what each has `spent`.
async fn limiter(spent: Arc<Mutex<HashMap<Vec<u8>, usize>>>) -> Result<Server> {
    Server::custom(move |request| {
        let spent = Arc::clone(&spent);
        async move {
            let message = request.into_body().collect().await.unwrap().to_bytes();
            let find = |text: &[u8]| message.windows(text.len()).position(|part| part == text);
            // The value ends the descriptor, and only `hits_addend` may follow it.
            let value = &message[find(b"Bearer ").unwrap()..];
            let value = value.iter().copied().take_while(|byte| !byte.is_ascii_control()).collect();
            let mut spent = spent.lock().unwrap();
            let spent = spent.entry(value).or_default();
            *spent += usize::from(find(b"\x05spend").is_some());
            let (ok, over_limit) = (1, 2);
            let reply = [0, 0, 0, 0, 2, 8, if *spent < 10 { ok } else { over_limit }];
            let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
            let body = Full::from(reply.to_vec()).with_trailers(async { Some(Ok(trailers)) });
            let response = Response::builder().header("content-type", "application/grpc");
            response.body(Body::new(body)).unwrap()
        }
    })
    .await
}

/// <https://github.com/istio/istio/issues/43533>
#[tokio::test]
#[ignore = "needs helm"]
async fn a_cookie_that_is_set_from_a_request_header_holds_the_token() -> Result<()> {
    let cookie = format!("session={}; Secure", fixtures::token()?);
    let request = Request::new(Protocol::Http1, "/").header("x-new-cookie", &cookie)?;
    let change = |gateway: &mut Sidecar| {
        gateway.routes()[0]["response_headers_to_add"] =
            json!([{"header": {"key": "set-cookie", "value": "%REQ(x-new-cookie)%"}}]);
    };
    let right = on_each_gateway(change, async |client| {
        let mut right = 0;
        for _ in 0..40 {
            right += usize::from(client.send(&request).await?.headers["set-cookie"] == cookie);
        }
        Ok(right)
    });
    assert_eq!(right.await?, [40, 40, 1]);
    Ok(())
}

/// <https://github.com/envoyproxy/envoy/issues/23084>
#[tokio::test]
#[ignore = "needs helm"]
async fn a_gateway_that_verifies_tokens_fetches_its_error_page() -> Result<()> {
    let (issuer, tokens) = fixtures::users(1)?;
    let change = |gateway: &mut Sidecar| {
        gateway.filters.splice(..0, [istio::jwt_authn(&Issuer::jwks([&issuer])), error_page()]);
    };
    let count = async |client: &Client| echoes(client, "/down", &tokens[0]).await;
    assert_eq!(on_each_gateway(change, count).await?, [20, 20, 1]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs helm"]
async fn the_gateways_guard_lets_its_own_redirects_pass() -> Result<()> {
    let token = fixtures::token()?;
    let change = |gateway: &mut Sidecar| {
        gateway.routes()[0]["route"]["internal_redirect_policy"] = json!({});
        gateway.filters.insert(0, error_page());
    };
    let count = async |client: &Client| {
        Ok(echoes(client, "/moved", &token).await? + echoes(client, "/down", &token).await?)
    };
    assert_eq!(on_each_gateway(change, count).await?, [40; 3]);
    Ok(())
}

/// How many of 20 calls to `path` end at the application's page that lists their headers.
async fn echoes(client: &Client, path: &str, token: &str) -> Result<usize> {
    let (request, mut count) = (Request::new(Protocol::Http1, path).bearer(token)?, 0);
    for _ in 0..20 {
        let reply = client.send(&request).await?;
        count += usize::from(reply.text().contains(token));
    }
    Ok(count)
}

/// Fetches the application's echo in place of a 503.
fn error_page() -> Value {
    let typed = |kind: &str| json!({"name": "it", "typed_config": {"@type": format!("type.googleapis.com/envoy.{kind}")}});
    let input = typed("type.matcher.v3.HttpResponseStatusCodeMatchInput");
    let mut action = typed("extensions.http.custom_response.redirect_policy.v3.RedirectPolicy");
    action["typed_config"]["uri"] = format!("http://pages{ECHO_PATH}").into();
    let predicate = json!({"single_predicate": {"input": input, "value_match": {"exact": "503"}}});
    let matchers = json!([{"predicate": predicate, "on_match": {"action": action}}]);
    let config = json!({"custom_response_matcher": {"matcher_list": {"matchers": matchers}}});
    filter::built_in("error-page", "custom_response.v3.CustomResponse", config)
}
