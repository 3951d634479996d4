//! What the ingress filter makes of compressed tokens that no healthy egress filter sends.

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::{
    Client, ECHO_PATH, Hop, Options, Protocol, Reply, Request, RunningHop, filter, workload,
};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, is_retryable, is_unauthenticated};
use jwt_split_tests::{on_each_runtime, soak};
use serde_json::{Value, json};

on_each_runtime!(
    bad_compressed_tokens_are_refused_with_their_cause,
    side_headers_never_make_or_replace_a_credential,
    bare_parts_need_the_opt_in,
);

type Headers<'a> = [(&'a str, &'a [u8])];

async fn start(config: Value, options: &Options) -> Result<RunningHop> {
    Hop::with_filters([], [filter::ingress(&config)]).with_options(options).start().await
}

async fn send(client: &Client, protocol: Protocol, headers: &Headers<'_>) -> Result<Reply> {
    client.send(&fixtures::with_headers(Request::new(protocol, ECHO_PATH), headers.to_vec())?).await
}

/// One token in every form.
struct Forms {
    whole: String,
    inline: String,
    payload: Vec<u8>,
}

impl Forms {
    fn of(token: &str) -> Result<Self> {
        let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap())?;
        Ok(Self {
            whole: format!("Bearer {token}"),
            inline: fixtures::packed(token, None)?,
            payload,
        })
    }

    fn packed(&self) -> (&str, &[u8]) {
        ("x-jwt-packed", &self.inline.as_bytes()[MARKER.1.len() + 1..])
    }

    fn parts(&self) -> [(&str, &[u8]); 3] {
        let segments: Vec<_> =
            self.whole["Bearer ".len()..].split('.').map(str::as_bytes).collect();
        [
            ("x-jwt-header", segments[0]),
            ("x-jwt-payload", &self.payload),
            ("x-jwt-sig", segments[2]),
        ]
    }
}

const MARKER: (&str, &[u8]) = ("authorization", b"Bearer split1");

fn credential(value: &impl AsRef<[u8]>) -> (&str, &[u8]) {
    ("authorization", value.as_ref())
}

async fn bad_compressed_tokens_are_refused_with_their_cause(options: Options) -> Result<()> {
    let hop = start(json!({}), &options).await?;
    let (issuer, tokens) = fixtures::users(20)?;
    let forms = Forms::of(&tokens[0])?;
    let (inline, packed, [header, payload, signature]) =
        (&forms.inline, forms.packed(), forms.parts());
    let mut altered = inline.clone().into_bytes();
    altered[100] = if altered[100] == b'a' { b'e' } else { b'a' };
    let latin1 = [&inline.as_bytes()[..100], b"\xe9", &inline.as_bytes()[101..]].concat();
    let mut claims = workload::claims(0);
    claims["groups"] = vec!["administrators"; 4000].into();
    let oversized = fixtures::packed(&issuer.mint(&claims)?, None)?;
    let other_dictionary = fixtures::packed(&tokens[0], Some(&fixtures::train(&tokens)?))?;
    let other_version = inline.replace("split1.", "split3.");

    let refused: [(&Headers, &str); 11] = [
        (&[credential(&altered)], "damaged"),
        (&[credential(&latin1)], "damaged"),
        (&[MARKER, ("x-jwt-packed", b"\xe9\xe9\xe9\xe9")], "damaged"),
        (&[credential(inline), credential(inline)], "jwt-split: "),
        (&[credential(inline), credential(&forms.whole)], "jwt-split: "),
        (&[MARKER], "missing"),
        (&[MARKER, header, payload], "missing"),
        (&[MARKER, packed, packed], "doubled"),
        (&[MARKER, header, payload, payload, signature], "doubled"),
        (&[MARKER, header, payload, signature, signature], "doubled"),
        (&[credential(&oversized)], "max_token_bytes"),
    ];
    let retryable: [(&Headers, &str); 3] = [
        (&[credential(&other_dictionary)], "unknown dictionary"),
        (&[credential(&other_version)], "unknown format version"),
        (&[credential(b"Bearer split3"), packed], "unknown format version"),
    ];
    for protocol in PROTOCOLS {
        let kinds =
            [(&refused[..], is_unauthenticated as fn(&Reply) -> bool), (&retryable, is_retryable)];
        for (cases, is_expected) in kinds {
            for (number, (headers, cause)) in cases.iter().enumerate() {
                let reply = send(&hop.client, protocol, headers).await?;
                assert!(
                    is_expected(&reply) && reply.text().contains(cause),
                    "case {number}: {reply:?}"
                );
            }
        }
    }
    for length in MARKER.1.len()..inline.len() {
        let reply = send(&hop.client, Protocol::Grpc, &[credential(&&inline[..length])]).await?;
        assert!(is_unauthenticated(&reply), "cut to {length} bytes: {reply:?}");
    }
    assert_eq!(hop.server.requests(), 0);

    for intact in
        [&[credential(inline)][..], &[MARKER, packed], &[MARKER, header, payload, signature]]
    {
        let received = send(&hop.client, Protocol::Grpc, intact).await?.echoed()?;
        assert_eq!(received["authorization"], forms.whole);
    }
    assert!(!hop.ingress.log().contains(&inline[20..60]), "a wire value is in the log");
    soak::ensure_no_vm_failed(&hop.ingress)
}

async fn side_headers_never_make_or_replace_a_credential(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(2)?;
    let (own, smuggled) = (Forms::of(&tokens[0])?, Forms::of(&tokens[1])?);
    let offer = ("x-jwt-split-offer", &b"1"[..]);
    let side_headers =
        [vec![smuggled.packed()], smuggled.parts().to_vec(), vec![smuggled.packed(), offer, offer]];

    // Through an egress filter too, which must not put its marker beside a client's side headers.
    for config in fixtures::unnegotiated_forms() {
        let hop = Hop::compressing(&config).with_options(&options).start().await?;
        for client in [&hop.client, &Client::new(hop.ingress.address())] {
            for (protocol, side) in
                PROTOCOLS.iter().flat_map(|p| side_headers.iter().map(move |s| (*p, s)))
            {
                let alone = send(client, protocol, side).await?.echoed()?;
                assert_eq!(alone.get("authorization"), None);
                let beside =
                    send(client, protocol, &[side, &[credential(&own.whole)][..]].concat())
                        .await?
                        .echoed()?;
                assert_eq!(
                    Vec::from_iter(beside.get_all("authorization")),
                    [&own.whole],
                    "{config}"
                );
            }
        }
    }
    Ok(())
}

async fn bare_parts_need_the_opt_in(options: Options) -> Result<()> {
    let hop = start(json!({"accept_bare_parts": true}), &options).await?;
    let (_, tokens) = fixtures::users(2)?;
    let (own, other) = (Forms::of(&tokens[0])?, Forms::of(&tokens[1])?);
    let [header, payload, signature] = own.parts();
    let received = async |headers: &Headers<'_>| -> Result<_> {
        Ok(send(&hop.client, Protocol::Grpc, headers).await?.echoed()?.remove("authorization"))
    };
    assert_eq!(received(&own.parts()).await?.unwrap(), own.whole);
    assert_eq!(received(&[header, payload]).await?, None);
    assert_eq!(
        received(&[header, payload, signature, credential(&other.whole)]).await?.unwrap(),
        other.whole
    );
    Ok(())
}
