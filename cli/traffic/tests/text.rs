//! Lists and traces, as people save them.

use std::io::{self, Read, Write};
use std::time::Duration;

use flate2::write::GzEncoder;
use jwt_split_traffic::{Error, Notice, Problem, Protocol, Reader, Request};

const ANN: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmF0dXJl";
const BOB: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJib2IifQ.c2lnbmF0dXJl";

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
fn endless_binary_and_compressed_inputs_are_refused_at_once() {
    let refuse = |input: &mut dyn Read| Reader::default().read(input, |_| {}).unwrap_err();
    assert!(matches!(refuse(&mut io::repeat(0)), Error::Binary));
    assert!(matches!(refuse(&mut b"\n".chain(io::repeat(b'a'))), Error::LongLine(2)));
    assert!(refuse(&mut &b"\x28\xb5\x2f\xfd"[..]).to_string().contains("zstd -dc"));
    let tar = [&[0; 257][..], b"ustar"].concat();
    assert!(refuse(&mut &gzip(&tar)[..]).to_string().contains("tar file"));
    assert!(matches!(jwt_split_traffic::read_text(io::repeat(b'a')), Err(Error::LongText)));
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
fn a_line_that_is_nearly_json_gives_its_token_and_a_notice() {
    let (requests, notices) = read(format!(r#"{{"response_bytes": NaN, "x-id": "{ANN}",}}"#));
    assert_eq!(requests[0].credential(), Some(ANN.as_bytes()));
    assert_eq!(notices[0].problem, Problem::LooseJson);
}
