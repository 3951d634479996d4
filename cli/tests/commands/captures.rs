//! What `analyze` and `train` make of tokens in any header, and of what only a capture tells.

#[path = "../../traffic/tests/capture/build.rs"]
#[expect(dead_code, reason = "one kind of capture is enough here")]
pub(crate) mod capture;

use serde_json::json;

use self::capture::{PREFACE, Segment, Turn, USUAL, connection, dialogue, frame, literal, request};
use crate::{analyze, calls, figure, issuer, run, tokens};

/// One HTTP/2 connection, with a request for each list of headers.
fn http2(requests: impl IntoIterator<Item = Vec<(&'static str, String)>>) -> Vec<Segment> {
    let block = |headers: Vec<(&str, String)>| {
        let fields = headers.iter().flat_map(|(name, value)| literal(name, value));
        request(&Vec::from_iter(literal(":authority", "cart:7070").into_iter().chain(fields)))
    };
    let bytes: Vec<_> =
        PREFACE.iter().copied().chain(requests.into_iter().flat_map(block)).collect();
    connection(40000, &bytes, 1400)
}

fn bearer(token: &String) -> Vec<(&'static str, String)> {
    vec![("authorization", format!("Bearer {token}"))]
}

fn two_tokens() -> Vec<u8> {
    let other =
        |user: usize| issuer().mint(&json!({"sub": user, "iss": "the-other-issuer"})).unwrap();
    let both = |(user, token)| [bearer(token), vec![("x-user", other(user))]].concat();
    USUAL.file(&http2(tokens(10).iter().enumerate().map(both)))
}

#[test]
fn every_header_with_a_token_is_counted_or_those_named() {
    for (flags, tokens) in
        [("", 20), ("--header x-user --header Authorization", 20), ("--header x-user", 10)]
    {
        let report = analyze(flags, two_tokens());
        assert_eq!([&report["requests_with_token"], &report["tokens"]], [10, tokens]);
    }
}

#[test]
fn train_learns_from_every_header_or_from_those_named() {
    let read = |flags: &[&str]| run(&[&["train"], flags].concat(), two_tokens()).err;
    assert!(read(&[]).contains("(20 tokens read)"));
    assert!(read(&["--header", "x-user"]).contains("(10 tokens read)"));
    assert!(
        read(&["--header", "x-user", "--header", "authorization"]).contains("(20 tokens read)")
    );
}

#[test]
fn tokens_in_cookies_are_saved_after_load_balancing_and_trained_on() {
    let tokens = tokens(40);
    let cookie = |token| vec![("cookie", format!("theme=dark; session={token}"))];
    let list: String = tokens.iter().map(|token| format!("Cookie: session={token}\n")).collect();
    for input in [list.into_bytes(), USUAL.file(&http2(tokens.iter().map(cookie)))] {
        let report = analyze("", &input);
        assert_eq!([&report["cookie_tokens"], &report["requests_with_token"]], [40, 0]);
        assert!(figure(&report, "wasm", "saving") > 0.4);
        assert_eq!(run(&["train"], input).ok(), run(&["train"], tokens.join("\n")).ok());
    }
}

#[test]
fn copies_of_a_token_cost_little_more_than_one() {
    let tokens = tokens(40);
    let packed = |more: fn(&String) -> Vec<(&'static str, String)>| {
        let requests = tokens.iter().map(|token| [bearer(token), more(token)].concat());
        figure(&analyze("", USUAL.file(&http2(requests))), "wasm", "bytes")
    };
    let alone = packed(|_| Vec::new());
    let copied = packed(|token| {
        vec![("cookie", format!("a={token}")), ("x-session", format!(r#"{{"token":"{token}"}}"#))]
    });
    assert!(copied < alone + 130.0, "{copied} against {alone}");
}

#[test]
fn a_captures_responses_count_towards_the_hop() {
    let mut segments = http2(tokens(10).iter().map(bearer));
    let one_way = analyze("", USUAL.file(&segments));
    assert_eq!(one_way["recommendation"]["verdict"], "unknown");

    let responses = connection(0, &frame(0, 0, &[0; 9991]).repeat(200), 1400);
    let back = responses.into_iter().skip(1).map(|it| Segment { ports: (7070, 40000), ..it });
    segments.splice(segments.len() - 1..segments.len() - 1, back);
    let report = analyze("", USUAL.file(&segments));
    let added = figure(&report, "", "bytes") - figure(&one_way, "", "bytes");
    assert_eq!(added.round(), 200_000.0);
    assert_eq!(report["recommendation"]["verdict"], "do_not_install");
}

/// A keep-alive connection, with a GET for each token.
fn http1(tokens: &[String], response_bytes: usize) -> Vec<Segment> {
    let body = "x".repeat(response_bytes);
    let exchange = |token| {
        let head =
            format!("GET /cart HTTP/1.1\r\nHost: cart\r\nAuthorization: Bearer {token}\r\n\r\n");
        let response = format!("HTTP/1.1 200 OK\r\ncontent-length: {response_bytes}\r\n\r\n{body}");
        [Turn::Client(head), Turn::Server(response)]
    };
    dialogue(40000, &Vec::from_iter(tokens.iter().flat_map(exchange)), 1400)
}

/// Traces are what is checked against real Envoy.
#[test]
fn a_capture_of_http1_gives_what_its_trace_does() {
    let tokens = tokens(10);
    let captured = analyze("", USUAL.file(&http1(&[&tokens[..]; 5].concat(), 9000)));
    let keys = json!({"path": "/cart", "destination": "cart", "protocol": "HTTP/1.1", "response_bytes": 9000});
    let traced = analyze("", calls(&tokens, 50, keys));
    for plan in ["", "http2", "wasm", "http2 native references"] {
        let both = |key| [&captured, &traced].map(|report| figure(report, plan, key));
        let ([token, same], [all, nearly]) = (both("token_bytes"), both("bytes"));
        assert!((token - same).abs() < 5.0 && (all - nearly).abs() < 100.0, "{plan}");
    }
}

#[test]
fn says_how_many_requests_were_lost() {
    let index_from_before_the_capture = request(&[0x80 + 90]);
    let whole = |token: &String| request(&literal("authorization", token));
    let requests = tokens(4).iter().flat_map(whole).collect::<Vec<_>>();
    let bytes = [&requests[..], &index_from_before_the_capture.repeat(2), &requests].concat();
    let file = USUAL.file(&connection(40000, &bytes, 1400)[1..]);

    let report = analyze("", &file);
    assert_eq!([&report["requests"], &report["lost_requests"]], [8, 2]);
    assert!(run(&["analyze"], file).ok().contains("2 requests could not be decoded"));
}

#[test]
fn the_files_of_a_rotated_capture_are_read_in_the_order_of_their_times() {
    let first = request(&literal("authorization", "Bearer e30.e30.c2ln"));
    let repeats = request(&[0x80 | 62]).repeat(20);
    let segments = connection(40000, &[PREFACE, &first, &repeats].concat(), 25);

    // As `tcpdump -C` names them, and as a shell lists them.
    let folder = tempfile::tempdir().unwrap();
    let write = |(number, segment)| {
        let path = format!("{}/capture{number}", folder.path().display());
        std::fs::write(&path, USUAL.file_from(number, segment)).unwrap();
        path
    };
    let mut paths: Vec<_> = (1..).zip(segments.chunks(1)).map(write).collect();
    paths.sort();

    let arguments = ["analyze", "--json"].into_iter().chain(paths.iter().map(String::as_str));
    let read = run(&Vec::from_iter(arguments), "");
    assert_eq!(read.err, "");
    assert_eq!(read.json()["tokens"], 21);
}
