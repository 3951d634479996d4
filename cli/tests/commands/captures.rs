//! What `analyze` and `train` make of tokens in any header, and of what only a capture tells.

#[path = "../../traffic/tests/capture/build.rs"]
#[expect(dead_code, reason = "one kind of capture is enough here")]
pub(crate) mod capture;

use serde_json::{Value, json};

use self::capture::{PREFACE, Segment, Turn, USUAL, connection, dialogue, frame, literal, request};
use crate::{calls, issuer, on_the_hop, run, tokens};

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

fn analyze(flags: &[&str], input: impl AsRef<[u8]>) -> Value {
    run(&[&["analyze", "--json"], flags].concat(), input).json()
}

/// Of the plugins-only install, which lists its headers by name.
fn analyze_base(flags: &[&str], input: impl AsRef<[u8]>) -> Value {
    analyze(&[&["--place", "ahead-of-router"], flags].concat(), input)
}

#[test]
fn every_header_with_a_token_is_counted_and_listed() {
    let report = analyze_base(&[], two_tokens());
    assert_eq!([&report["requests_with_token"], &report["tokens"]], [10, 20]);
    let both = json!(["authorization", "x-user"]);
    assert_eq!(report["recommendation"]["plugin_config"]["headers"], both);

    let named = analyze_base(&["--header", "x-user", "--header", "Authorization"], two_tokens());
    assert_eq!([&named["tokens"], &named["requests"]], [20, 10]);
    assert_eq!(named["recommendation"]["plugin_config"]["headers"], both);
}

#[test]
fn naming_one_header_does_not_drop_authorization_from_the_advice() {
    let tokens = tokens(20);
    let both = |pair: &[String]| [bearer(&pair[0]), vec![("x-user", pair[1].clone())]].concat();
    let report =
        analyze_base(&["--header", "x-user"], USUAL.file(&http2(tokens.chunks(2).map(both))));
    assert_eq!(report["tokens"], 10);
    let headers = &report["recommendation"]["plugin_config"]["headers"];
    assert_eq!(headers, &json!(["authorization", "x-user"]));
    assert!(report["notes"].to_string().contains("JWTs in `authorization` are not counted"));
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
fn the_list_holds_only_what_the_filters_accept() {
    let names = (0..20).map(|number| format!("x-token-{number}").leak() as &str);
    let names: Vec<_> = ["x-\"odd\"*"].into_iter().chain(names).collect();
    let all = |token: &String| names.iter().map(|&name| (name, token.clone())).collect();
    let report = analyze_base(&[], USUAL.file(&http2(tokens(5).iter().map(all))));
    let config = &report["recommendation"]["plugin_config"];
    assert_eq!(config["headers"][0], "x-token-0");
    run(&["check"], config.to_string()).ok();
    assert!(report["notes"].to_string().contains("30 tokens would not shrink"));
}

#[test]
fn tokens_in_cookies_are_saved_after_load_balancing_and_trained_on() {
    let tokens = tokens(40);
    let cookie = |token| vec![("cookie", format!("theme=dark; session={token}"))];
    let list: String = tokens.iter().map(|token| format!("Cookie: session={token}\n")).collect();
    for input in [list.into_bytes(), USUAL.file(&http2(tokens.iter().map(cookie)))] {
        let report = analyze(&[], &input);
        assert_eq!([&report["cookie_tokens"], &report["requests_with_token"]], [40, 0]);
        assert_eq!(report["recommendation"]["plugin_config"], json!({}));
        assert!(
            on_the_hop(&report, "learned", "bytes") < 0.6 * on_the_hop(&report, "plain", "bytes")
        );
        let ahead = analyze_base(&[], &input);
        assert_eq!(ahead["recommendation"]["format"], "plain");
        assert_eq!(run(&["train"], input).ok(), run(&["train"], tokens.join("\n")).ok());
    }
}

#[test]
fn copies_of_a_token_cost_little_more_than_one() {
    let tokens = tokens(40);
    let packed = |more: fn(&String) -> Vec<(&'static str, String)>| {
        let requests = tokens.iter().map(|token| [bearer(token), more(token)].concat());
        on_the_hop(&analyze(&[], USUAL.file(&http2(requests))), "learned", "bytes")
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
    let one_way = analyze(&[], USUAL.file(&segments));
    assert_eq!(one_way["hop"]["has_responses"], false);
    assert_eq!(one_way["recommendation"]["verdict"], "unknown");

    let responses = connection(0, &frame(0, 0, &[0; 9991]).repeat(200), 1400);
    let back = responses.into_iter().skip(1).map(|it| Segment { ports: (7070, 40000), ..it });
    segments.splice(segments.len() - 1..segments.len() - 1, back);
    let report = analyze(&[], USUAL.file(&segments));
    let added = on_the_hop(&report, "plain", "bytes") - on_the_hop(&one_way, "plain", "bytes");
    assert_eq!(added.round(), 200_000.0);
    assert_eq!(report["recommendation"]["format"], "plain");
}

#[test]
fn one_worker_serves_all_of_a_captured_connection() {
    let file = USUAL.file(&http2(tokens(10).iter().map(bearer)));
    assert_eq!(analyze(&["--workers", "8"], file)["hop"]["warm_up_requests"], 1);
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
    let captured = analyze(&[], USUAL.file(&http1(&[&tokens[..]; 5].concat(), 9000)));
    let keys = json!({"path": "/cart", "destination": "cart", "protocol": "HTTP/1.1", "response_bytes": 9000});
    let traced = analyze(&[], calls(&tokens, 50, keys));
    assert_eq!(captured["hop"]["http1_requests"], 50);
    for format in ["plain", "trained", "references", "learned"] {
        let both = |key| [&captured, &traced].map(|report| on_the_hop(report, format, key));
        let ([token, same], [all, nearly]) = (both("token_bytes"), both("bytes"));
        assert!(token == same && (all - nearly).abs() < 100.0, "{format}");
    }
}

#[test]
fn says_how_many_requests_were_lost() {
    let index_from_before_the_capture = request(&[0x80 + 90]);
    let whole = |token: &String| request(&literal("authorization", token));
    let requests = tokens(4).iter().flat_map(whole).collect::<Vec<_>>();
    let bytes = [&requests[..], &index_from_before_the_capture.repeat(2), &requests].concat();
    let file = USUAL.file(&connection(40000, &bytes, 1400)[1..]);

    let report = analyze(&[], &file);
    assert_eq!([&report["requests"], &report["lost_requests"]], [8, 2]);
    assert!(run(&["analyze"], file).ok().contains("2 requests could not be decoded"));
}
