//! A client outside the mesh cannot speak to an ingress filter.

use anyhow::Result;
use jwt_split_harness::{ECHO_PATH, Protocol, Request, RunningHop, Status, filter};
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::istio;
use jwt_split_tests::stats::Stats;
use serde_json::{Value, json};
use tonic::Code;

use crate::checkout::Checkout;
use crate::mesh::Mesh;
use crate::pods::Pods;

/// A gateway with no filter, in Wasm, native, and of an older Istio. The receiver always has one.
fn gateways(checkout: &Checkout, values: &str) -> Result<[Mesh; 4]> {
    let gateway = Pods::behind_a_gateway;
    let mut older = checkout.installed(&gateway(), values)?;
    older.hop.egress = checkout.installed(&Pods { istio: 28, ..gateway() }, values)?.hop.egress;
    Ok([
        checkout.installed(&gateway(), values)?,
        checkout.installed(&gateway(), &format!("gateways=wasm,{values}"))?,
        checkout.installed(&gateway().natively(), values)?,
        older,
    ])
}

/// The control: the same receiver, behind a gateway that is out of scope.
fn unguarded(checkout: &Checkout, values: &str) -> Result<Mesh> {
    let mut mesh = checkout.installed(&Pods::behind_a_gateway(), values)?;
    mesh.hop.egress.filters.retain(|filter| !filter["name"].to_string().contains("jwt-split"));
    Ok(mesh)
}

#[tokio::test]
#[ignore = "needs helm"]
async fn no_spelling_gets_a_token_past_a_deny_list() -> Result<()> {
    let (checkout, token) = (Checkout::new()?, fixtures::token()?);
    let values = "config.headers={*,x-token},config.accept_bare_parts=true";
    let spellings = spellings(&token)?;
    let start = async |mesh: &mut Mesh| {
        // Over HTTP/1.1, a value loses the spaces around it after the gateway has read it.
        istio::speak(mesh.hop.egress.cluster(), json!({"http_protocol_options": {}}));
        mesh.hop.egress.filters.splice(..0, [deny(&token), credential_from_query()]);
        mesh.hop.start().await
    };

    let control = start(&mut unguarded(&checkout, values)?).await?;
    assert!(!arrives(&control, &echo(Protocol::Http2, &token)?, &token).await?);
    for request in &spellings {
        assert!(arrives(&control, request, &token).await?, "{request:?}");
    }
    for mut mesh in gateways(&checkout, values)? {
        let hop = start(&mut mesh).await?;
        for request in &spellings {
            assert_eq!(hop.client.send(request).await?.status, Status::Http(403), "{request:?}");
        }
        assert_eq!(hop.server.requests(), 0);
    }
    Ok(())
}

fn spellings(token: &str) -> Result<Vec<Request>> {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    use sha2::{Digest, Sha256};

    let inline = fixtures::packed(token, None)?;
    let (bare, data) = (&inline["Bearer ".len()..], &inline["Bearer split1.".len()..]);
    let name = Sha256::digest(format!("jwt-split name:{token}"));
    let name = BASE64_URL_SAFE_NO_PAD.encode(&name[..12]);
    let [header, payload, signature] = token.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let payload = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(payload)?)?;
    let spellings: [&[(&str, String)]; 9] = [
        &[("authorization", inline.clone())],
        &[("authorization", format!("DPoP   {bare}"))],
        &[("authorization", format!(" \t{inline} "))],
        &[("authorization", bare.into())],
        &[("x-token", bare.into())],
        &[("x-query", inline.clone())],
        &[("authorization", format!("Bearer split2.{name}")), ("x-jwt-packed", data.into())],
        &[("cookie", format!("session=split3.{name}")), ("x-jwt-packed", format!("3 {data}"))],
        &[
            ("x-jwt-header", header.into()),
            ("x-jwt-payload", payload),
            ("x-jwt-sig", signature.into()),
        ],
    ];
    let request = || Request::new(Protocol::Http2, ECHO_PATH);
    spellings
        .into_iter()
        .map(|headers| fixtures::with_headers(request(), headers.to_vec()))
        .collect()
}

async fn arrives(hop: &RunningHop, request: &Request, token: &str) -> Result<bool> {
    let reply = hop.client.send(request).await?;
    Ok(reply.is_ok() && reply.text().contains(token))
}

fn deny(token: &str) -> Value {
    let has_it = |name| json!({"header": {"name": name, "string_match": {"contains": token}}});
    let permissions = ["authorization", "cookie", "x-token", "x-query"].map(has_it);
    let policy = json!({"permissions": permissions, "principals": [{"any": true}]});
    let rules = json!({"action": "DENY", "policies": {"revoked": policy}});
    filter::built_in("deny-list", "rbac.v3.RBAC", json!({"rules": rules}))
}

/// As gateways do for clients that cannot set `authorization`.
fn credential_from_query() -> Value {
    let append = json!({"header": {"key": "authorization", "value": "%REQ(x-query)%"}});
    let config = json!({"mutations": {"request_mutations": [{"append": append}]}});
    filter::built_in("copy", "header_mutation.v3.HeaderMutation", config)
}

#[tokio::test]
#[ignore = "needs helm"]
async fn an_offer_gets_no_terms_and_a_lesson_is_not_taken() -> Result<()> {
    let (checkout, token) = (Checkout::new()?, fixtures::token()?);
    let packed = fixtures::packed(&token, None)?;
    let offer = |protocol, credential: &[u8], offer| {
        let headers = [("authorization", credential), ("x-jwt-split-offer", offer)];
        fixtures::with_headers(Request::new(protocol, ECHO_PATH), headers)
    };
    let whole = format!("Bearer {token}");
    let damaged = [packed.as_bytes(), b"\xff"].concat();

    let control = unguarded(&checkout, "")?;
    let control = control.hop.start().await?;
    for credential in [whole.as_bytes(), &damaged] {
        let reply = control.client.send(&offer(Protocol::Http2, credential, b"1")?).await?;
        assert!(reply.headers["x-jwt-split-answer"].to_str()?.contains("learn"));
    }

    for mesh in gateways(&checkout, "")? {
        let hop = mesh.hop.start().await?;
        for protocol in PROTOCOLS {
            for word in [&b"1"[..], b"keep", b"learn AAAAAAAAAAAAAAAA 0 4 AAAA"] {
                let reply = hop.client.send(&offer(protocol, whole.as_bytes(), word)?).await?;
                assert!(reply.is_ok() && !reply.headers.contains_key("x-jwt-split-answer"));
                let reply = hop.client.send(&offer(protocol, packed.as_bytes(), word)?).await?;
                let is_denied = matches!(
                    reply.status,
                    Status::Http(403) | Status::Grpc(Code::PermissionDenied)
                );
                assert!(is_denied && !reply.headers.contains_key("x-jwt-split-answer"));
            }
        }
        let reply = hop.client.send(&offer(Protocol::Http2, &damaged, b"1")?).await?;
        assert_eq!(reply.status, Status::Http(403));
        assert_eq!(hop.ingress.stat(&counter("ingress_rejected_damaged")).await?, 0);
    }
    Ok(())
}
