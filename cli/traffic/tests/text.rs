//! Lists and traces, as people save them.

use std::io::{self, Read, Write};
use std::time::Duration;

use flate2::write::GzEncoder;
use jwt_split_traffic::{Error, Notice, Problem, Protocol, Reader, Request};
use serde_json::{Map, Value, json};

const ANN: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmF0dXJlc2lnbmF0dXJlc2lnbmF0dXJlc2lnbmF0dXJl";
const BOB: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJib2IifQ.c2lnbmF0dXJlc2lnbmF0dXJlc2lnbmF0dXJlc2lnbmF0dXJl";

fn read(input: impl AsRef<[u8]>) -> (Vec<Request>, Vec<Notice>) {
    let mut requests = Vec::new();
    let notices = Reader::default().read(input.as_ref(), |r| requests.push(r)).unwrap().notices;
    (requests, notices)
}

fn credentials(input: impl AsRef<[u8]>) -> Vec<String> {
    let (requests, notices) = read(input);
    assert_eq!(notices, []);
    requests
        .into_iter()
        .map(|r| String::from_utf8(r.credential().unwrap().to_vec()).unwrap())
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// For each request, the headers that hold its tokens.
fn places(reader: &Reader, line: &str) -> Vec<String> {
    let mut places = Vec::new();
    let each = |request: Request| {
        assert!(request.credentials.iter().all(|found| found.value.ends_with(ANN.as_bytes())));
        assert!(request.cookie_tokens.iter().all(|found| found == ANN.as_bytes()));
        let cookies = request.cookie_tokens.iter().map(|_| "cookie".to_owned());
        let headers = request.credentials.iter().flat_map(|found| found.header.clone());
        places.push(headers.chain(cookies).collect::<Vec<_>>().join(" "));
    };
    assert_eq!(reader.read(line.replace('@', ANN).as_bytes(), each).unwrap().notices, []);
    places
}

fn both() -> [String; 2] {
    [ANN, BOB].map(|token| format!("Bearer {token}"))
}

#[test]
fn whatever_surrounds_a_token_is_ignored() {
    for line in [
        "@",
        "Bearer @",
        "  authorization:BEARER\t@\u{a0}",
        "\"Authorization: Bearer @\",",
        "“@”",
        "7;shop.example;@;ok",
        "curl -H 'Authorization: Bearer @' https://shop.example/cart",
        "GET /cart?access_token=@&page=2",
        "rejected token @.",
        "\x1b[01;31m\x1b[K@\x1b[m\x1b[K\0",
        r#"{"authorization": "\u001b[32mBearer @\u001b[0m\u0000"}"#,
        r#"{"access_token": "@"}"#,
        r#"{"request": {"headers": {"Authorization": ["Bearer @"]}}}"#,
        r#"{"t": 1, " Authorization": "Authorization: bearer  @ "},"#,
        r#"  "authorization": "Bearer @","#,
    ] {
        let text = format!("{}\n{}\n", line.replace('@', ANN), line.replace('@', BOB));
        assert_eq!(credentials(text), both(), "{line}");
    }
}

#[test]
fn titles_comments_blank_lines_and_line_endings_are_ignored() {
    for end in ["\n", "\r\n", "\r"] {
        let old = format!("# {ANN}");
        let lines = ["Tokens of May", "-----", "", ANN, " ", &old, BOB];
        assert_eq!(credentials(lines.join(end)), both());
    }
}

#[test]
fn reads_utf_8_and_utf_16_with_or_without_a_byte_order_mark() {
    for mark in ["", "\u{feff}"] {
        let text = format!("{mark}Jetons d'été\r\n{ANN}\r\n{mark}{BOB}\r\n");
        assert_eq!(credentials(&text), both());
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(
                credentials(text.encode_utf16().flat_map(order).collect::<Vec<_>>()),
                both()
            );
        }
    }
}

#[test]
fn padding_and_a_missing_signature_are_kept() {
    for token in ["eyJhIjoxfQ==.eyJiIjoyfQ==.c2k=", "eyJhIjoxfQ.eyJiIjoyfQ", "eyJhIjoxfQ.e30."] {
        assert_eq!(credentials(token), [format!("Bearer {token}")]);
    }
}

#[test]
fn a_trace_gives_times_paths_and_requests_without_a_jwt() {
    let (requests, notices) = read(
        r#"{"t": 1.5, "path": "/a", "body_bytes": "43", "authorization": "Basic YTpi", "x": 1}
           {"t": 2, "path": "/b", "authorization": null}"#,
    );
    assert_eq!(notices, []);
    assert_eq!(requests[0].time, Some(Duration::from_millis(1500)));
    assert_eq!(requests[0].body_bytes, Some(43));
    assert_eq!(requests[0].credential(), Some(&b"Basic YTpi"[..]));
    assert_eq!((requests[1].path.as_deref(), requests[1].credential()), (Some("/b"), None));
}

#[test]
fn bad_lines_are_counted_and_the_rest_is_used() {
    let (requests, notices) = read(format!(
        "{ANN}\r\nopaque\r\n{{\"t\": \"1,5\"}}\r\nopaque\r\n{{\"authorization\": \"Bearer {BOB}"
    ));
    assert_eq!(requests.len(), 2);
    let found: Vec<_> = notices.iter().map(|n| (n.problem, n.count, n.first)).collect();
    assert_eq!(
        found,
        [(Problem::NoToken, 2, 2), (Problem::BadNumber, 1, 3), (Problem::BadJson, 1, 5)]
    );
}

#[test]
fn any_number_of_empty_lines_keeps_the_count_of_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let (_, notices) = read(format!("{ANN}{}opaque", end.repeat(100_000)));
        assert_eq!(notices[0].first, 100_001, "{end:?}");
    }
}

#[test]
fn endless_binary_and_compressed_inputs_are_refused_at_once() {
    let refuse = |input: &mut dyn Read| Reader::default().read(input, |_| {}).unwrap_err();
    assert!(matches!(refuse(&mut io::repeat(0)), Error::Binary));
    assert!(matches!(refuse(&mut b"\n".chain(io::repeat(b'a'))), Error::LongLine(2)));
    assert!(refuse(&mut &b"\x28\xb5\x2f\xfd"[..]).to_string().contains("zstd -dc"));
    let tar = [&[0; 257][..], b"ustar"].concat();
    assert!(refuse(&mut &gzip(&tar)[..]).to_string().contains("tar file"));
    assert!(matches!(jwt_split_traffic::read_text(io::repeat(b'a'), 4), Err(Error::LongText(4))));
}

#[test]
fn a_line_may_say_where_its_tokens_were() {
    for (line, expected) in [
        ("X-Forwarded-Access-Token: @", &["x-forwarded-access-token"][..]),
        ("curl -H 'x-id: Bearer @' -H 'Authorization: Bearer @'", &["x-id", "authorization"]),
        ("2026-01-05T10:00:00: token: @", &["authorization"]),
        ("auth-service: @", &["authorization"]),
        ("Cookie: theme=dark; session=@; refresh=\"@\"", &["cookie", "cookie"]),
        ("Set-Cookie: session=Bearer%20@; Path=/", &["cookie"]),
        ("cookie: a=@ authorization: Bearer @", &["cookie", "authorization"]),
        ("GET /cookies?access_token=@", &["authorization"]),
        (r#"{"authorization": "@", "x-id": "@", "x-request-id": "7"}"#, &["authorization x-id"]),
        (r#"{"t": 1, "Cookie": "a=b; session=@"}"#, &["cookie"]),
        (r#"{"headers": {"cookie": ["s=@"], "x-id": ["@"]}}"#, &["x-id cookie"]),
        (r#"{"access_token": "@", "cookie": "s=@"}"#, &["authorization cookie"]),
    ] {
        assert_eq!(places(&Reader::default(), line), expected, "{line}");
    }
}

#[test]
fn named_headers_take_bare_tokens_and_leave_those_of_other_headers() {
    let reader = Reader::new(&["jwt".into(), "x-id".into()], &[]);
    let lines = "@\nX-Id: @\nx-other: @\n{\"x-other\": \"@\", \"x-id\": \"@\"}";
    assert_eq!(places(&reader, lines), ["jwt", "x-id", "", "x-id"]);
}

#[test]
fn a_trace_may_give_the_destination_protocol_and_response_size() {
    let (requests, _) = read(
        r#"{"t": 1, "destination": "Cart:80", "protocol": "HTTP/1.1", "response_bytes": 900}
           {"t": 2, "authority": "pay", "protocol": "HTTP/2"}"#,
    );
    let found = |r: &Request| (r.destination.clone().unwrap(), r.protocol, r.response_bytes);
    assert_eq!(found(&requests[0]), ("cart:80".into(), Some(Protocol::Http1), Some(900)));
    assert_eq!(found(&requests[1]), ("pay".into(), Some(Protocol::Http2), None));
}

#[test]
fn gzip_is_read_through_all_its_members_or_up_to_a_cut() {
    let members = [ANN, BOB].map(|token| gzip(format!("{token}\n").as_bytes()));
    assert_eq!(credentials(members.concat()), both());

    let whole = gzip((0..5000).map(|n| format!("{ANN}{n:04}\n")).collect::<String>().as_bytes());
    let (requests, notices) = read(&whole[..whole.len() / 2]);
    assert!(requests.len() > 2000);
    assert!(
        requests.iter().all(|r| r.credential().unwrap().len() == "Bearer ".len() + ANN.len() + 4)
    );
    assert_eq!(notices[0].problem, Problem::TextCutOff);
}

#[test]
fn gzip_may_be_padded_with_zeros() {
    let [ann, bob] = [ANN, BOB].map(|token| gzip(format!("{token}\n").as_bytes()));
    assert_eq!(credentials([ann, vec![0; 3], bob, vec![0; 20_000]].concat()), both());
}

#[test]
fn gzip_that_unpacks_out_of_all_proportion_is_refused_early() {
    let spaces = gzip(format!("{}\n", " ".repeat(1 << 19)).as_bytes()).repeat(2000);
    let mut rest = &spaces[..];
    assert!(matches!(Reader::default().read(&mut rest, |_| {}), Err(Error::Expansion)));
    assert!(rest.len() > spaces.len() / 10 * 9);
}

#[test]
fn a_line_that_is_nearly_json_gives_its_token_and_a_notice() {
    let (requests, notices) = read(format!(r#"{{"response_bytes": NaN, "x-id": "{ANN}",}}"#));
    assert_eq!(requests[0].credential(), Some(ANN.as_bytes()));
    assert_eq!(notices[0].problem, Problem::LooseJson);
}

#[test]
fn a_header_is_guessed_only_where_nothing_names_it() {
    let is_guessed = |reader: &Reader, line: &str| {
        let mut found = Vec::new();
        reader
            .read(line.replace('@', ANN).as_bytes(), |r| found.push(r.is_header_guessed))
            .unwrap();
        found
    };
    for line in ["@", "token=@", r#"{"t": 1, "jwt": "@"}"#, "{\n\"value\": \"@\"\n}"] {
        assert_eq!(is_guessed(&Reader::default(), line), [true], "{line}");
        assert_eq!(is_guessed(&Reader::new(&["x-id".into()], &[]), line), [false], "{line}");
    }
    for line in ["Bearer @", "x-id: @", "cookie: a=@", "12:00 'x-id', '@'", r#"{"x_id": "@"}"#] {
        assert_eq!(is_guessed(&Reader::default(), line), [false], "{line}");
    }
}

/// All but its headers, and the names of those with a token.
fn outline(text: &str) -> Vec<String> {
    let (requests, notices) = read(text.replace('@', ANN));
    assert_eq!(notices, []);
    let outline = |request: &Request| {
        assert!(!request.is_header_guessed);
        let cookies = request.cookie_tokens.iter().map(|_| "cookie".to_owned());
        let headers = request.credentials.iter().flat_map(|found| found.header.clone());
        let known = [
            request.time.map(|time| format!("t={}", time.as_secs_f64())),
            request.caller.clone(),
            request.destination.clone(),
            request.path.clone(),
            request.protocol.map(|protocol| format!("{protocol:?}")),
            request.body_bytes.map(|bytes| format!("body={bytes}")),
            request.response_bytes.map(|bytes| format!("response={bytes}")),
        ];
        Vec::from_iter(known.into_iter().flatten().chain(headers).chain(cookies)).join(" ")
    };
    requests.iter().map(outline).collect()
}

/// On one line, and as `jq` prints it, alone and in an array.
#[track_caller]
fn check_json(json: &str, expected: &[&str]) {
    let value: serde_json::Value = serde_json::from_str(json).unwrap();
    let (twice, array) = (expected.repeat(2), serde_json::json!([value, value]));
    assert_eq!(outline(&format!("{value}\n{value}")), twice);
    assert_eq!(outline(&format!("{value:#}\r\n{value:#}")), twice);
    assert_eq!(outline(&format!("{array:#}")), twice);
    assert_eq!(outline(&format!("{array}")), twice);
}

#[test]
fn reads_the_access_logs_of_istio_and_envoy_gateway() {
    check_json(
        r#"{"start_time": "1970-01-01T01:00:01.500+0100", "authority": "shop.example", "path": "/a",
            "protocol": "HTTP/2", "bytes_received": 7, "bytes_sent": 900, "authorization": "-",
            "x_user_token": "@", "upstream_cluster": "outbound|80||cart.shop.svc.cluster.local;",
            "upstream_local_address": "10.0.0.1:4000", "downstream_remote_address": "192.0.2.1:9"}"#,
        &["t=1.5 10.0.0.1 cart.shop.svc.cluster.local /a Http2 body=7 response=900 x-user-token"],
    );
    check_json(
        r#"{"authority": "cart", "path": "/a", "upstream_cluster": "inbound|80||", "cookie": "a=@",
            "upstream_local_address": "127.0.0.6:4000", "downstream_remote_address": "10.0.0.2:9"}"#,
        &["10.0.0.2 cart /a cookie"],
    );
    check_json(
        r#"{":authority": "cart", "x-envoy-origin-path": "/a", "protocol": "HTTP/1.1",
            "bytes_sent": "900", "authorization": "Bearer @", "upstream_cluster": "httproute/a/b"}"#,
        &["cart /a Http1 response=900 authorization"],
    );
    let tcp = r#"{"start_time": "1970-01-01T00:00:01Z", "path": null, "bytes_sent": 5000}"#;
    check_json(tcp, &[]);
}

#[test]
fn reads_tap_output_and_only_its_requests() {
    check_json(
        r#"{"http_buffered_trace": {
            "request": {"headers": [{"key": ":authority", "value": "cart"},
                                    {"key": "cookie", "value": "a={\"}; b=@"}],
                        "body": {"as_bytes": "YWJjZA=="},
                        "headers_received_time": "1970-01-01T00:00:02Z"},
            "response": {"headers": [{"key": "content-length", "raw_value": "OTAw"},
                                     {"key": "x-new-token", "value": "@"}],
                         "body": {"as_string": "@", "truncated": true}}}}"#,
        &["t=2 cart body=4 response=900 cookie"],
    );
    let segment = |part: &str| {
        let headers = r#"{"headers": [{"key": "x-id", "value": "@"}]}"#;
        format!(r#"{{"http_streamed_trace_segment": {{"trace_id": "7", "{part}": {headers}}}}}"#)
    };
    check_json(&segment("request_headers"), &["x-id"]);
    check_json(&segment("response_headers"), &[]);
}

#[test]
fn reads_an_http_archive_however_long_its_lines() {
    let archive = r#"{"log": {"version": "1.2", "entries": [
        {"startedDateTime": "1970-01-01T01:00:03.000+01:00",
         "request": {"method": "GET", "url": "https://Shop.example/a?b", "httpVersion": "http/2.0",
                     "headers": [{"name": "Authorization", "value": "Bearer @"}], "bodySize": 0,
                     "cookies": [{"name": "a", "value": "@"}]},
         "response": {"bodySize": -1, "_transferSize": "900", "content": {"size": 5000, "text": "%"}}},
        {"request": {"url": "data:,a"}}]}}"#;
    let expected = ["t=3 shop.example /a?b Http2 body=0 response=900 authorization"];
    check_json(&archive.replace('%', "@"), &expected);
    let long = archive.replace('%', &"x".repeat(1 << 20)).replace('\n', "");
    assert_eq!(outline(&long), expected);

    let altered = archive.replace(r#""name": "Authorization","#, "").replace('@', ANN);
    assert_eq!(read(altered).1[0].problem, Problem::BadRecording);
}

#[test]
fn reads_each_request_of_envoys_debug_log_once() {
    let request = "':authority', 'cart'\n':path', '/a'\n'x-id', '@'\n'cookie', 'a=@'\n";
    let routed = format!("[debug][router] router decoding headers:\n{request}\tthread=7\n");
    let log = format!(
        "[debug][http] request headers complete (end_stream=true):\n{request}\n{routed}\
         [debug][http] encoding headers via codec:\n':status', '200'\n'x-new-token', '@'\n"
    );
    for log in [&log, &routed, request] {
        assert_eq!(outline(&log.repeat(2)), ["cart /a x-id cookie"; 2], "{log}");
    }
}

#[test]
fn json_of_any_other_shape_gives_each_of_its_tokens() {
    let users = serde_json::json!({"users": [{"token": ANN}, {"token": BOB}], "count": 2});
    assert_eq!(credentials(format!("{users:#}")), both());

    let text = format!("{users:#}");
    let (requests, notices) = read(text.trim_end_matches('}'));
    assert_eq!((requests.len(), notices[0].problem), (2, Problem::LooseJson));
}

const ACCESS_LOG: &str = r#"{"start_time": "1970-01-01T00:00:01.500Z", "path": "/a",
    "protocol": "HTTP/1.1", "authority": "cart", "bytes_received": 7, "bytes_sent": 900,
    "upstream_host": "10.0.0.2:80", "upstream_cluster": "outbound|80||cart.shop.svc.cluster.local;",
    "upstream_local_address": "10.0.0.1:4000", "downstream_local_address": "10.96.0.7:80",
    "downstream_remote_address": "10.0.0.1:3000", "authorization": "Bearer @"}"#;
const ISTIO_TEXT: &str = "[1970-01-01T00:00:01.500Z] \"POST /a HTTP/1.1\" 200 - via_upstream - \
    \"-\" 7 900 3 - \"-\" \"Mozilla/5.0 (a 1 2)\" \"id\" \"cart\" \"10.0.0.2:80\" \
    outbound|80||cart.shop.svc.cluster.local; 10.0.0.1:4000 10.96.0.7:80 10.0.0.1:3000 - default \
    \"Bearer @\"";
const LOGGED: &str =
    "t=1.5 10.0.0.1 cart.shop.svc.cluster.local /a Http1 body=7 response=900 authorization";

fn logged_with(changes: Value) -> Value {
    let mut record: Map<_, _> = serde_json::from_str(ACCESS_LOG).unwrap();
    record.extend(changes.as_object().unwrap().clone());
    record.into()
}

#[test]
fn an_access_log_reads_the_same_behind_any_prefix_and_in_any_collectors_json() {
    for line in [&logged_with(json!({})).to_string(), ISTIO_TEXT] {
        let quoted = json!(line);
        for text in [
            line.to_owned(),
            format!("[pod/web-1/istio-proxy] 1970-01-01T00:00:09.1Z {line}"),
            format!("1970-01-01T00:00:09.1Z stdout F {line}"),
            format!(r#"1970-01-01T00:00:09Z {{app="web", pod="web-1"}} {line}"#),
            format!("<14>Jan  1 00:00:09 node-1 istio-proxy[7]: {line}"),
            format!("1970-01-01T00:00:09Z\tkube.web\t{}", json!({"log": line})),
            format!("time=9 pod=web-1 msg={quoted} stream=stdout"),
            format!("9,web-1,\"{}\",stdout", line.replace('"', "\"\"")),
        ] {
            assert_eq!(outline(&text), [LOGGED], "{text}");
        }
        let docker = json!({"log": format!("{line}\n"), "time": "1970-01-01T00:00:09Z"});
        for json in [
            json!({"message": line, "host": "node-1", "path": "/var/log/pods/web.log"}),
            json!({"event": {"original": docker.to_string()}}),
            json!({"resourceLogs": [{"logRecords": [{"body": {"stringValue": line}}]}]}),
            docker,
        ] {
            check_json(&json.to_string(), &[LOGGED]);
        }
        let loki = json!({"data": {"result": [{"values": [["9", line], ["9", line]]}]}});
        check_json(&loki.to_string(), &[LOGGED; 2]);
    }
}

#[test]
fn an_access_log_that_a_collector_has_parsed_is_read_once() {
    let record = logged_with(json!({}));
    let members = || record.as_object().unwrap().iter();
    let attribute = |(key, value)| json!({"key": key, "value": {"stringValue": value}});
    for json in [
        json!({"jsonPayload": record, "timestamp": "1970-01-01T00:00:09Z"}),
        json!({"log": record.to_string(), "log_processed": record}),
        logged_with(json!({"log": record.to_string(), "kubernetes": {"host": "node-1"}})),
        json!({"logRecords": [{"attributes": Vec::from_iter(members().map(attribute))}]}),
        members().map(|(key, value)| (format!("log.{key}"), value.clone())).collect(),
    ] {
        check_json(&json.to_string(), &[LOGGED]);
    }
}

#[test]
fn a_record_that_cannot_be_parsed_is_not_taken_for_a_bare_token_in_silence() {
    let line = format!("web-1 {}", logged_with(json!({})).to_string().replace('"', "'"));
    assert_eq!(read(line.replace('@', ANN)).1[0].problem, Problem::LooseJson);
}

#[test]
fn a_call_that_both_ends_have_logged_counts_once() {
    let caller = format!("{}\n", logged_with(json!({})));
    let inbound = json!({
        "upstream_cluster": "inbound|80||",
        "downstream_local_address": "10.0.0.2:80",
        "upstream_local_address": "127.0.0.6:9",
    });
    let receiver = format!("{}\n", logged_with(inbound));
    for log in [
        receiver.repeat(5),
        receiver.repeat(5) + &caller.repeat(5),
        caller.repeat(5) + &receiver.repeat(5),
    ] {
        assert_eq!(outline(&log).len(), 5);
    }
    assert_eq!(outline(&(receiver + &caller).repeat(5))[1..], [LOGGED; 4]);
}

#[test]
fn an_access_log_tells_a_gateway_and_what_is_out_of_reach() {
    for (changes, expected) in [
        (json!({}), [false, false]),
        (json!({"downstream_remote_address": "192.0.2.1:9"}), [true, false]),
        (json!({"upstream_cluster": "PassthroughCluster;"}), [false, true]),
        (json!({"upstream_cluster": "outbound|80||api.example.com"}), [false, true]),
        (json!({"upstream_host": "envoy://connect_originate/10.0.0.2:80"}), [false, true]),
    ] {
        let request = &read(logged_with(changes).to_string()).0[0];
        assert_eq!([request.is_from_gateway, request.is_out_of_reach], expected);
    }
}
