//! What Envoy's access log and its own log say of the filters' work.

use anyhow::Result;
use jwt_split_harness::{
    Client, Envoy, Hop, Issuer, Options, Place, Protocol, Request, RunningHop, Sidecar,
};
use jwt_split_tests::fixtures::{self, echo};
use jwt_split_tests::{access_log, istio, on_every_envoy, witness};
use serde_json::json;

on_every_envoy!(outcomes_bytes_and_causes_are_logged_and_no_token_is);

/// Names a request in the access log.
const CASE: &str = "x-case";

async fn outcomes_bytes_and_causes_are_logged_and_no_token_is(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(20)?;
    let (hop, token) = (start(&issuer, &options).await?, &tokens[0]);
    let request = |case: &str, token: &str| echo(Protocol::Grpc, token)?.header(CASE, case);
    let packed = fixtures::packed(token, None)?.split_off("Bearer ".len());
    let foreign = fixtures::packed(token, Some(&fixtures::train(&tokens)?))?;

    witness::deliver(&hop.client, &request("first", token)?).await?;
    witness::negotiate(&hop.client, &request("-", token)?).await?;
    witness::deliver(&hop.client, &request("split", token)?).await?;
    hop.client.send(&request("no-filter", token)?).await?;
    let direct = Client::new(hop.ingress.address());
    for _ in 0..20 {
        direct.send(&request("damaged", &packed[..100])?).await?;
    }
    let rest = Request::new(Protocol::Http1, "/").header("authorization", &foreign)?;
    direct.send(&rest.header(CASE, "foreign")?).await?;

    let (whole, compressed) = (token.len(), packed.len());
    let last_attempt = match options.place {
        Place::AfterLoadBalancing => "untouched_later_attempt 0 0".into(),
        Place::BeforeRouting => format!("rewritten_inline {whole} {compressed}"),
    };
    for (envoy, case, state, rest) in [
        (&hop.egress, "first", "untouched_negotiating 0 0".into(), "- via_upstream"),
        (&hop.egress, "split", format!("rewritten_inline {whole} {compressed}"), "- via_upstream"),
        (&hop.egress, "no-filter", last_attempt, "no_ingress_filter via_upstream"),
        (&hop.ingress, "first", "untouched_offered 0 0".into(), "- via_upstream"),
        (&hop.ingress, "split", format!("rejoined_packed {compressed} {whole}"), "- via_upstream"),
        (&hop.ingress, "damaged", "rejected_damaged 0 0".into(), "- jwt_split_rejected_damaged"),
        (
            &hop.ingress,
            "foreign",
            "rejected_unknown_dictionary 0 0".into(),
            "- jwt_split_rejected_unknown_dictionary",
        ),
    ] {
        assert_eq!(
            access_log::line(envoy, &format!("case {case}: ")).await?,
            format!("{state} | {state} | {rest}"),
            "{case}"
        );
    }

    let stopped =
        format!("stopped splitting for \"{}\": a response had no", istio::cluster("cart"));
    assert_eq!(warnings(&hop.egress, &stopped), 1);
    assert_eq!(warnings(&hop.ingress, "refused a request: unknown dictionary"), 1);
    // A minute may end halfway through them.
    assert!(matches!(warnings(&hop.ingress, "refused a request: damaged"), 1 | 2));

    let logs = hop.egress.log() + &hop.ingress.log();
    assert!(!logs.contains("envoy bug"), "{logs}");
    for secret in [token, &packed, &foreign] {
        let mut pieces = (0..secret.len() - 16).map(|start| &secret[start..start + 16]);
        assert_eq!(pieces.find(|piece| logs.contains(piece)), None);
    }
    Ok(())
}

/// The receiver checks tokens, and its ingress filter skips the case `no-filter`.
async fn start(issuer: &Issuer, options: &Options) -> Result<RunningHop> {
    let mut hop = Hop::compressing(&json!({"filter_state": true, "index": "never"}));
    let name = hop.ingress.filters[0]["name"].as_str().unwrap().to_owned();
    let mut route = hop.ingress.routes()[0].clone();
    route["match"]["headers"] = json!([{"name": CASE, "string_match": {"exact": "no-filter"}}]);
    route["typed_per_filter_config"][name] = json!({"@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig", "disabled": true});
    hop.ingress.routes().insert(0, route);
    hop.ingress.filters.push(istio::jwt_authn(&Issuer::jwks([issuer])));
    log_access(&mut hop.egress, "egress");
    log_access(&mut hop.ingress, "ingress");
    witness::watch(hop).with_options(options).start().await
}

/// Logs the state as a format string reads it, then as CEL does, which Istio's Telemetry uses.
fn log_access(sidecar: &mut Sidecar, side: &str) {
    let key = |name| format!("wasm.jwt_split_{side}_{name}");
    let keys = ["outcome", "bytes_before", "bytes_after"].map(key);
    let plain = |key: &String| format!("%FILTER_STATE({key}:PLAIN)%");
    let format = format!(
        "case %REQ({CASE})%: {} | {} | {} %RESPONSE_CODE_DETAILS%",
        keys.each_ref().map(plain).join(" "),
        keys.map(|key| format!("%CEL(filter_state['{key}'])%")).join(" "),
        plain(&key("retry_cause")),
    );
    access_log::enable(sidecar, &format);
}

fn warnings(envoy: &Envoy, text: &str) -> usize {
    envoy.log().lines().filter(|line| line.contains("[warning]") && line.contains(text)).count()
}
