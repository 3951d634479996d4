//! Tokens in cookies, inside other values and in several places, on real Envoy.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use jwt_split_harness::{
    Algorithm, Client, ECHO_PATH, Envoy, Hop, Issuer, Options, Protocol, Request, Server, Sidecar,
    filter, workload,
};
use jwt_split_tests::echoed::Echoed;
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter};
use jwt_split_tests::nginx::Nginx;
use jwt_split_tests::pod::{self, Pod};
use jwt_split_tests::slot::Slot;
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{istio, on_the_newest_envoy, upstream_of_the_router};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

upstream_of_the_router!(
    every_header_arrives_as_with_no_filter,
    http1_lines_keep_their_order,
    jwt_authn_judges_a_cookie_as_with_no_filter,
    a_retry_carries_every_token_whole,
    a_client_gains_nothing_by_writing_a_list,
    #[ignore = "needs nginx"]
    a_cache_and_a_proxy_that_edits_cookies_keep_users_apart,
);
on_the_newest_envoy!(copies_and_cookies_cost_little);

fn everywhere() -> Value {
    json!({"headers": ["*"]})
}

fn credentials_only() -> Value {
    json!({"headers": ["authorization"]})
}

/// Two tokens in six places, with crumbs, repeated headers and a look-alike.
fn scattered(access: &str, id: &str) -> Vec<(&'static str, String)> {
    vec![
        ("x-twice", "first".into()),
        ("cookie", format!("theme=dark; access={access}")),
        ("x-between", "1".into()),
        ("authorization", format!("Bearer {access}")),
        ("x-twice", format!(r#"{{"id":"{id}","access":"{access}"}}"#)),
        ("cookie", format!("id=\"{id}\"")),
        ("x-note", "split3.AAAAAAAAAAAAAAAA".into()),
        ("x-twice", id.into()),
        ("cookie", "last=1".into()),
    ]
}

fn with_cookies(protocol: Protocol, cookies: &str) -> Result<Request> {
    Request::new(protocol, ECHO_PATH).header("cookie", cookies)
}

async fn listed(caller: &Envoy, at_least: u64) -> Result<()> {
    caller.wait_for_stat(&counter("egress_rewritten_indexed"), at_least).await.map(drop)
}

async fn every_header_arrives_as_with_no_filter(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(2)?;
    let config = json!({"headers": ["*"], "references": true, "learn": true});
    let plain = Hop::plain().with_options(&options).start().await?;
    let compressed = Hop::compressing(&config).with_options(&options).start().await?;
    for protocol in PROTOCOLS {
        let request = fixtures::with_headers(
            Request::new(protocol, ECHO_PATH),
            scattered(&tokens[0], &tokens[1]),
        )?;
        let lines = async |client: &Client| -> Result<Vec<String>> {
            let text = client.send(&request).await?.text();
            Ok(text
                .lines()
                .filter(|line| !line.starts_with("x-request-id"))
                .map(String::from)
                .collect())
        };
        let expected = lines(&plain.client).await?;
        assert!(expected.iter().filter(|line| line.starts_with("x-twice")).count() == 3);
        for _ in 0..4 {
            assert_eq!(lines(&compressed.client).await?, expected);
        }
    }
    let with_empty = with_cookies(Protocol::Http1, &tokens[0])?.header("x-empty", "")?;
    assert_eq!(compressed.client.send(&with_empty).await?.echoed()?["x-empty"], "");
    listed(&compressed.egress, 1).await?;
    compressed.egress.wait_for_stat(&counter("egress_rewritten_reference"), 3).await.map(drop)
}

/// hyper groups a name's values, so this writes and reads the lines by hand.
async fn http1_lines_keep_their_order(options: Options) -> Result<()> {
    let (_, tokens) = fixtures::users(2)?;
    let lines = scattered(&tokens[0], &tokens[1]);
    let lines: String = lines.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut heads = Vec::new();
    for (hop, is_compressed) in [(Hop::plain(), false), (Hop::compressing(&everywhere()), true)] {
        let (hop, application) =
            (hop.with_options(&options), TcpListener::bind("127.0.0.1:0").await?);
        let receiver = hop.ingress.start(&[application.local_addr()?]).await?;
        let caller = hop.egress.start(&[receiver.address()]).await?;
        let mut client = BufReader::new(TcpStream::connect(caller.address()).await?);
        let mut server = None;
        for _ in 0..3 {
            client
                .write_all(format!("GET / HTTP/1.1\r\nhost: cart\r\n{lines}\r\n").as_bytes())
                .await?;
            let server = match &mut server {
                Some(server) => server,
                none => none.insert(BufReader::new(application.accept().await?.0)),
            };
            heads.push(read_head(server).await?);
            server.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await?;
            read_head(&mut client).await?;
        }
        if is_compressed {
            listed(&caller, 2).await?;
        }
    }
    assert!(heads[0].contains(&lines) && heads.iter().all(|head| *head == heads[0]), "{heads:#?}");
    Ok(())
}

async fn read_head(stream: &mut BufReader<TcpStream>) -> Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(stream.read_line(&mut head).await? > 0, "the connection ended");
    }
    Ok(head.split_inclusive('\n').filter(|line| !line.starts_with("x-request-id")).collect())
}

fn checking_the_cookie(issuer: &Issuer) -> Value {
    let jwks = json!({"inline_string": Issuer::jwks([issuer]).to_string()});
    istio::jwt_authn_with(json!({"local_jwks": jwks, "from_cookies": ["session"]}))
}

async fn jwt_authn_judges_a_cookie_as_with_no_filter(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(1)?;
    let mut expired = workload::claims(1);
    expired["exp"] = 1_700_000_000.into();
    let sessions = [tokens[0].clone(), issuer.mint(&expired)?, fixtures::token()?, "junk".into()];
    let mut verdicts = Vec::new();
    for mut hop in [Hop::plain(), Hop::compressing(&everywhere())] {
        hop.ingress.filters.push(checking_the_cookie(&issuer));
        let hop = hop.with_options(&options).start().await?;
        let mut seen = Vec::new();
        for (protocol, session) in
            PROTOCOLS.iter().flat_map(|&it| sessions.iter().cycle().take(8).map(move |s| (it, s)))
        {
            let reply = hop
                .client
                .send(&with_cookies(protocol, &format!("a=b; session={session}"))?)
                .await?;
            seen.push((reply.status, (!reply.is_ok()).then(|| reply.text())));
        }
        if !verdicts.is_empty() {
            listed(&hop.egress, 12).await?;
        }
        verdicts.push(seen);
    }
    assert_eq!(verdicts[0], verdicts[1]);

    let guard = Hop::with_filters([], [checking_the_cookie(&issuer)])
        .with_options(&options)
        .start()
        .await?;
    let not_restored = with_cookies(Protocol::Http1, "session=split3.CJz-Y3aP7Nu6s_z_")?;
    assert!(fixtures::is_unauthenticated(&guard.client.send(&not_restored).await?));
    Ok(())
}

/// The receiver gets a module that takes no lists, and then loses its filter.
async fn a_retry_carries_every_token_whole(options: Options) -> Result<()> {
    let (issuer, tokens) = fixtures::users(2)?;
    let mut receiver = pod::receiver(&everywhere(), &options).with_filters([]);
    let slot = Slot::declare(&mut receiver, false, &filter::ingress(&everywhere()))?;
    receiver.filters.push(checking_the_cookie(&issuer));
    let pod = Pod::running(Server::start().await?, &receiver).await?;
    let cookies = format!("id={}; session={}", tokens[1], tokens[0]);
    for (protocol, keeps_a_filter) in
        PROTOCOLS[..2].iter().flat_map(|&it| [(it, true), (it, false)])
    {
        let caller = start_caller(&options, pod.address(), |_| {}).await?;
        let (client, request) = (Client::new(caller.address()), with_cookies(protocol, &cookies)?);
        client.send(&request).await?;
        client.send(&request).await?;
        listed(&caller, 1).await?;
        match keeps_a_filter {
            true => {
                slot.set_with_another_module(&pod.sidecar, &filter::ingress(&credentials_only()))
                    .await?
            }
            false => slot.set(&pod.sidecar, &Slot::nothing()).await?,
        }
        let before = pod.server.requests();
        assert_eq!(client.send(&request).await?.echoed()?["cookie"], cookies);
        assert_eq!(pod.server.requests(), before + 1);
        caller.wait_for_stat(&counter("egress_untouched_later_attempt"), 1).await?;
        slot.set(&pod.sidecar, &filter::ingress(&everywhere())).await?;
    }
    Ok(())
}

async fn start_caller(
    options: &Options,
    endpoint: SocketAddr,
    adjust: impl FnOnce(&mut Sidecar),
) -> Result<Envoy> {
    let mut caller = pod::caller(&json!({"headers": ["*"], "references": true}), options);
    caller.routes()[0]["route"]["retry_policy"] = istio::default_retry_policy();
    adjust(&mut caller);
    caller.start(&[endpoint]).await
}

async fn a_client_gains_nothing_by_writing_a_list(options: Options) -> Result<()> {
    let golden: Value =
        serde_json::from_str(include_str!("../../core/tests/core/golden_split2.json"))?;
    let vector = &golden["named"][0];
    let [token, name, data] =
        [&vector["token"], &vector["name"], &vector["headers"]["x-jwt-packed"]]
            .map(|text| text.as_str().unwrap_or_default());
    let pod = Pod::start(&json!({"headers": ["*"], "references": true}), &options).await?;
    let strip = |gateway: &mut Sidecar| {
        gateway.routes()[0]["request_headers_to_remove"] = json!(["x-internal"])
    };
    let gateway = start_caller(&options, pod.address(), strip).await?;
    let client = Client::new(gateway.address());
    for _ in 0..3 {
        client.send(&with_cookies(Protocol::Http2, &format!("session={token}"))?).await?;
    }
    gateway.wait_for_stat(&counter("egress_rewritten_reference"), 1).await?;

    let forged =
        Request::new(Protocol::Http2, ECHO_PATH).header("x-internal", format!("split3.{name}"))?;
    let received = client.send(&forged.header("x-jwt-packed", format!("3 {data}"))?).await?.text();
    assert!(
        received.contains("x-request-id")
            && !received.contains(token)
            && !received.contains("x-jwt")
    );
    let stolen = with_cookies(Protocol::Http2, &format!("session=split3.{name}"))?;
    let before = pod.server.requests();
    assert!(!client.send(&stolen.header("x-jwt-packed", format!("3 #{name}"))?).await?.is_ok());
    assert_eq!(pod.server.requests(), before);
    Ok(())
}

async fn a_cache_and_a_proxy_that_edits_cookies_keep_users_apart(options: Options) -> Result<()> {
    let (pod, (_, tokens)) = (Pod::start(&everywhere(), &options).await?, fixtures::users(6)?);
    let directives = r#"proxy_cache_path cache keys_zone=users:1m; proxy_cache users;
        proxy_cache_key $cookie_session; proxy_cache_valid 1m;
        proxy_set_header Cookie "added=1; session=$cookie_session; id=$cookie_id";"#;
    let nginx = Nginx::start(Protocol::Http1, &[pod.address()], directives).await?;
    let covered = Options { covers_all: true, ..options };
    let caller = start_caller(&covered, nginx.address(), |_| {}).await?;
    let client = Client::new(caller.address());
    for pair in tokens.windows(2).cycle().take(20) {
        let cookies = format!("id={}; dropped={}; session={}", pair[1], tokens[0], pair[0]);
        let received = client.send(&with_cookies(Protocol::Http1, &cookies)?).await?.echoed()?;
        assert_eq!(received["cookie"], format!("added=1; session={}; id={}", pair[0], pair[1]));
    }
    assert!(pod.server.requests() <= 10, "nothing came from the cache");
    listed(&caller, 4).await
}

async fn copies_and_cookies_cost_little(options: Options) -> Result<()> {
    let tokens = workload::tokens(&Issuer::new(Algorithm::ES256)?, 0..301)?;
    let call = || Request::new(Protocol::Grpc, "/shop.Cart/Get");
    let bytes = async |mut config: Option<Value>,
                       request: &dyn Fn(&[String]) -> Result<Request>| {
        let requests = tokens.windows(2).map(request).collect::<Result<Vec<_>>>()?;
        // When a dictionary is learned differs from run to run.
        config.iter_mut().for_each(|config| config["learn"] = false.into());
        let hop = config.as_ref().map_or_else(Hop::plain, Hop::compressing).with_options(&options);
        anyhow::Ok(hop.traffic(&requests).await?.request_bytes / requests.len() as u64)
    };
    let alone = |pair: &[String]| call().bearer(&pair[0]);
    let usual = bytes(Some(credentials_only()), &alone).await?;
    assert!(bytes(Some(everywhere()), &alone).await? <= usual);
    let in_a_cookie = |pair: &[String]| call().header("cookie", format!("session={}", pair[0]));
    assert!(bytes(Some(everywhere()), &in_a_cookie).await? <= usual + 40);
    let thrice =
        |pair: &[String]| alone(pair)?.header("cookie", format!("a={}; b={}", pair[0], pair[1]));
    assert!(bytes(Some(everywhere()), &thrice).await? * 100 < bytes(None, &thrice).await? * 38);
    Ok(())
}
