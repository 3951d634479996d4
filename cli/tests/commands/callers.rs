//! What `analyze` predicts from one capture of several callers, against what their Envoys send.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use jwt_split_harness::{Client, Hop, Options, Request, Runtime, binary, workload};
use jwt_split_tests::peer_metadata;
use serde_json::json;

use crate::captures::capture::{PREFACE, SIDECAR, Segment, USUAL, connection, literal, request};
use crate::{analyze, figure, issuer};

const CALLERS: usize = 3;
const ENDPOINTS: usize = 4;

/// A request, and the caller that makes it.
type Call = (usize, Request);

#[tokio::test]
#[ignore = "takes a minute"]
async fn each_plan_saves_what_was_predicted_to_within_a_tenth() -> Result<()> {
    binary::install(binary::DEFAULT_VERSION)?;
    let (issuer, random) = (issuer(), RandomState::new());
    let calls = |users, count| -> Result<Vec<Call>> {
        let requests = workload::requests(&workload::tokens(&issuer, users)?, count)?;
        let requests: Vec<_> = requests.into_iter().map(some_in_cookies).collect::<Result<_>>()?;
        Ok((0..).map(|call: u32| random.hash_one(call) as usize % CALLERS).zip(requests).collect())
    };
    let (earlier, calls) = (calls(1000..1200, 1000)?, calls(0..100, 2500)?);
    let report = analyze(&format!("--istio --endpoints {ENDPOINTS}"), capture(&calls, 1));
    assert_eq!(report["callers"], CALLERS);

    let native = Options { runtime: Runtime::Native, ..Options::default() };
    // A replay keeps no times, and no token expires in the capture.
    let filters = |references: bool| {
        Hop::compressing(&json!({"references": references, "reference_seconds": 3600}))
    };
    let real = async |hop: Hop, is_hashed| {
        header_bytes(hop.with_options(&native), is_hashed, &earlier, &calls).await
    };
    let today = real(Hop::plain(), false).await?;
    for (plan, is_hashed) in [("native", false), ("native hash", true)] {
        let saved = today - real(filters(is_hashed), is_hashed).await?;
        let predicted = figure(&report, "", "bytes") - figure(&report, plan, "bytes");
        println!("{plan}: predicted to save {predicted:.1}, saved {saved:.1}");
        assert!((predicted - saved).abs() <= 0.1 * saved, "{plan}");
    }
    Ok(())
}

#[test]
fn callers_that_share_a_host_are_kept_apart() -> Result<()> {
    let requests = workload::requests(&crate::tokens(20), 120)?;
    let cost = |callers: usize| {
        let calls: Vec<_> = (0..callers).cycle().zip(requests.clone()).collect();
        let report = analyze("", capture(&calls, 1));
        assert_eq!(report["callers"], callers);
        figure(&report, "native references", "token_bytes")
    };
    assert!(cost(CALLERS) > 1.5 * cost(1));
    Ok(())
}

#[test]
fn the_connections_of_a_caller_take_its_workers_in_turn() -> Result<()> {
    let calls =
        Vec::from_iter([0].into_iter().cycle().zip(workload::requests(&crate::tokens(20), 240)?));
    let [one, two, four, eight] = [1, 2, 4, 8].map(|connections| {
        let report = analyze("--workers 4", capture(&calls, connections));
        figure(&report, "native references", "token_bytes")
    });
    assert!(
        1.2 * one < two && 1.2 * two < four && eight < 1.1 * four,
        "{one} {two} {four} {eight}"
    );
    Ok(())
}

/// About a fifth of the users keep their token in a cookie.
fn some_in_cookies(mut request: Request) -> Result<Request> {
    let token = request.headers["authorization"].to_str()?.replace("Bearer ", "");
    if token.bytes().map(usize::from).sum::<usize>() % 5 > 0 {
        return Ok(request);
    }
    request.headers.remove("authorization");
    request.header("cookie", format!("theme=dark; session={token}"))
}

/// Each caller's connections to its own sidecar, which its calls take in turn, all on one host.
fn capture(calls: &[Call], connections: usize) -> Vec<u8> {
    let frame = |(_, call): &Call| {
        let usual = [
            (":authority", "cart.shop:7070"),
            ("te", "trailers"),
            ("content-type", "application/grpc"),
        ];
        let own = call.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap()));
        let fields = usual.into_iter().chain(own).flat_map(|(name, value)| literal(name, value));
        request(&Vec::from_iter(fields))
    };
    let of_connection = |(caller, turn): (usize, usize)| {
        let own = calls.iter().filter(|call| call.0 == caller);
        let frames = own.skip(turn).step_by(connections).flat_map(frame);
        let segments = connection(0, &Vec::from_iter(PREFACE.iter().copied().chain(frames)), 1400);
        let ports = (40000 + (caller * connections + turn) as u16, SIDECAR + caller as u16);
        segments.into_iter().map(move |segment| Segment { ports, ..segment })
    };
    let callers = BTreeSet::from_iter(calls.iter().map(|call| call.0));
    let all = callers.into_iter().flat_map(|caller| (0..connections).map(move |it| (caller, it)));
    USUAL.file(&Vec::from_iter(all.flat_map(of_connection)))
}

/// Mean request header bytes of `calls`, on proxies that have carried the `earlier` ones.
async fn header_bytes(hop: Hop, is_hashed: bool, earlier: &[Call], calls: &[Call]) -> Result<f64> {
    let mut hop = Hop { endpoints: ENDPOINTS, ..peer_metadata::exchange(hop) };
    hop.egress.cluster()["lb_policy"] = if is_hashed { "MAGLEV" } else { "LEAST_REQUEST" }.into();
    hop.egress.routes()[0]["route"]["hash_policy"] =
        json!([{"header": {"header_name": "authorization"}}]);
    let mut running = hop.start().await?;
    let mut others = Vec::new();
    for _ in 1..CALLERS {
        others.push(hop.egress.start(&running.tap.addresses()).await?);
    }
    let proxies = others.iter().chain([&running.egress]);
    let clients: Vec<_> = proxies.map(|proxy| Client::new(proxy.address())).collect();

    let mut bytes = 0;
    for (number, (caller, request)) in earlier.iter().chain(calls).enumerate() {
        running.client = clients[*caller].clone();
        let traffic = running.replay(std::slice::from_ref(request)).await?;
        bytes += if number < earlier.len() { 0 } else { traffic.request_header_bytes };
    }
    Ok(bytes as f64 / calls.len() as f64)
}
