//! Whatever a client sends reaches the application as it does without the filters.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD, Engine};
use http::HeaderMap;
use jwt_split_harness::{
    ECHO_PATH, Hop, Issuer, Options, Protocol, Request, RunningHop, Status, workload,
};
use jwt_split_tests::fixtures::{self, PROTOCOLS, comparable, with_headers};
use jwt_split_tests::{data, istio, on_each_runtime, soak};
use serde_json::{Value, json};

on_each_runtime!(
    unusual_requests_arrive_unchanged,
    #[ignore = "needs JWT_SPLIT_DATA"]
    real_world_credentials_arrive_unchanged,
    other_credential_headers_are_compressed,
    #[ignore = "needs JWT_SPLIT_DATA"]
    load_balancer_tokens_are_compressed,
);

/// A name, and the headers to send.
type Case = (String, Vec<(&'static str, Vec<u8>)>);

async fn unusual_requests_arrive_unchanged(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(2)?;
    let (token, other) = (&tokens[0], &tokens[1]);
    let claims = workload::claims(0);
    let with_payload = |payload: &[u8]| {
        let segments: Vec<_> = token.split('.').collect();
        format!("Bearer {}.{}.{}", segments[0], BASE64_URL_SAFE_NO_PAD.encode(payload), segments[2])
    };
    let credentials = [
        format!("Bearer {token}"),
        format!("bearer {token}"),
        format!("BEARER  {token}"),
        format!("Bearer\t{token}"),
        format!("DPoP {token}"),
        format!("Bearer \"{token}\""),
        format!("Bearer {token}, Bearer {other}"),
        format!("Bearer {token}~disclosure~"),
        format!("Bearer {}", recoded(token, &BASE64_URL_SAFE)?),
        format!("Bearer {}", recoded(token, &BASE64_STANDARD)?),
        format!("Bearer {}.", token.rsplit_once('.').unwrap().0),
        token.clone(),
        with_payload(&(0..=255).collect::<Vec<u8>>()),
        with_payload(serde_json::to_string_pretty(&claims)?.as_bytes()),
        with_payload(format!(" {claims} ").as_bytes()),
        with_payload(b"{\"name\":\"Andr\xe9\",\"name\":1.0e3}"),
        with_payload("{\"name\":\"Zoë 山田\"}".as_bytes()),
        "Basic dXNlcjpwYXNzd29yZA==".into(),
        "Bearer ..".into(),
        "Bearer".into(),
        String::new(),
    ];
    let mut cases: Vec<Case> = credentials
        .into_iter()
        .map(|value| (value.clone(), vec![("authorization", value.into())]))
        .collect();

    let bearer = ("authorization", format!("Bearer {token}").into_bytes());
    let second_bearer = format!("Bearer {other}");
    let beside_a_token: [(&str, &[u8]); 5] = [
        ("authorization", second_bearer.as_bytes()),
        ("authorization", b"Basic dXNlcjpwYXNzd29yZA=="),
        ("user-agent", b"caf\xe9"),
        ("cookie", b"name=\xff\xfe"),
        ("x-note-bin", b"AAEC"),
    ];
    for (name, value) in beside_a_token {
        cases.push((format!("a token and {name}"), vec![bearer.clone(), (name, value.into())]));
    }
    for latin1 in [[&bearer.1[..], b"\xe9"], [b"B\xe9arer ", token.as_bytes()]] {
        cases.push(("Latin-1 in the credential".into(), vec![("authorization", latin1.concat())]));
    }
    cases.push(("no credential".into(), Vec::new()));
    assert_as_without_filters(&options, &issuer, &cases).await
}

async fn real_world_credentials_arrive_unchanged(options: Options) -> Result<()> {
    let entries: Vec<Value> = serde_json::from_str(&data::read("odd-credentials.json")?)?;
    let case = |entry: &Value| {
        let credential = entry["authorization"].as_str().context("an entry has no credential")?;
        Ok((entry["name"].to_string(), vec![("authorization", credential.into())]))
    };
    let cases = entries.iter().map(case).collect::<Result<Vec<Case>>>()?;
    assert_eq!(cases.len(), 90);
    assert_as_without_filters(&options, &fixtures::users(0)?.0, &cases).await
}

const GUARDED_PATH: &str = "/jwtsplit.Echo/Guarded";

/// Compares, in each form, what the application receives and what jwt_authn decides.
async fn assert_as_without_filters(
    options: &Options,
    issuer: &Issuer,
    cases: &[Case],
) -> Result<()> {
    let mut jwt_authn = istio::jwt_authn(&Issuer::jwks([issuer]));
    jwt_authn["typed_config"]["rules"][0]["match"] = json!({"path": GUARDED_PATH});
    let start = async |mut hop: Hop| {
        hop.ingress.filters.push(jwt_authn.clone());
        hop.with_options(options).start().await
    };
    let plain = start(Hop::plain()).await?;
    let mut expected = Vec::new();
    for (name, request) in requests(cases)? {
        expected.push((outcome(&plain, &request).await?, name, request));
    }
    let plain_bytes = plain.tap.take().request_header_bytes;

    for config in fixtures::unnegotiated_forms() {
        let hop = start(Hop::compressing(&config)).await?;
        for (expected, name, request) in &expected {
            let context = format!("{name} over {:?} with {config}", request.protocol);
            assert_eq!(&outcome(&hop, request).await?, expected, "{context}");
        }
        assert!(hop.tap.take().request_header_bytes < plain_bytes, "{config} compressed nothing");
        soak::ensure_no_vm_failed(&hop.egress)?;
        soak::ensure_no_vm_failed(&hop.ingress)?;
    }
    Ok(())
}

fn requests(cases: &[Case]) -> Result<Vec<(&str, Request)>> {
    let mut requests = Vec::new();
    for (name, headers) in cases {
        for (protocol, path) in
            PROTOCOLS.into_iter().flat_map(|p| [(p, ECHO_PATH), (p, GUARDED_PATH)])
        {
            requests.push((
                name.as_str(),
                with_headers(Request::new(protocol, path), headers.clone())?,
            ));
        }
    }
    Ok(requests)
}

/// What the application received, or else why the request was refused.
async fn outcome(
    hop: &RunningHop,
    request: &Request,
) -> Result<Result<HeaderMap, (Status, String)>> {
    let reply = hop.client.send(request).await?;
    assert!(reply.is_ok() || request.path == GUARDED_PATH, "{reply:?}");
    Ok(if reply.is_ok() {
        Ok(comparable(hop.server.last_headers()))
    } else {
        Err((reply.status, reply.text()))
    })
}

fn recoded(token: &str, encoding: &impl Engine) -> Result<String> {
    let recode = |segment| Ok(encoding.encode(BASE64_URL_SAFE_NO_PAD.decode(segment)?));
    Ok(token.split('.').map(recode).collect::<Result<Vec<_>>>()?.join("."))
}

async fn other_credential_headers_are_compressed(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(20)?;
    // An AWS load balancer pads its tokens, and signs the padding.
    let padded = tokens.iter().map(|token| recoded(token, &BASE64_URL_SAFE));
    assert_compressed_in_other_headers(&options, &padded.collect::<Result<Vec<_>>>()?, &tokens)
        .await
}

async fn load_balancer_tokens_are_compressed(options: Options) -> Result<()> {
    let (aws, google) = (data::issuer_tokens("aws-alb")?, data::issuer_tokens("google-iap")?);
    assert_compressed_in_other_headers(&options, &aws, &google).await
}

async fn assert_compressed_in_other_headers(
    options: &Options,
    aws: &[String],
    google: &[String],
) -> Result<()> {
    let headers = ["authorization", "x-amzn-oidc-data", "x-goog-iap-jwt-assertion"];
    let plain = Hop::plain().with_options(options).start().await?;
    for mut config in fixtures::unnegotiated_forms() {
        config["headers"] = json!(headers);
        let hop = Hop::compressing(&config).with_options(options).start().await?;
        for (aws, google) in aws.iter().zip(google) {
            let values = [&format!("Bearer {google}"), aws, google];
            for sent in [0..3, 1..2, 2..3] {
                // HTTP/1.1 has no table, so each request's bytes are its own.
                let request = Request::new(Protocol::Http1, ECHO_PATH);
                let request = with_headers(request, sent.clone().map(|i| (headers[i], values[i])))?;
                assert_eq!(outcome(&hop, &request).await?, outcome(&plain, &request).await?);
                let saved =
                    plain.tap.take().request_header_bytes > hop.tap.take().request_header_bytes;
                assert!(saved || config["format"] == "parts", "headers {sent:?} with {config}");
            }
        }
    }
    Ok(())
}
