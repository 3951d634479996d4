//! HTTP/1 messages end where they should, so that no body is taken for a request.

use jwt_split_traffic::{Problem, Protocol};

use crate::build::Turn::{self, Client, Server};
use crate::build::{PREFACE, USUAL, dialogue, frame, frame_on, literal};
use crate::{ANN, BOB, check, credentials, problems, read, read_all};

pub(crate) const NO_CONTENT: &str = "HTTP/1.1 204 No Content\r\n\r\n";

pub(crate) fn get(credential: &str) -> String {
    format!("GET /cart HTTP/1.1\r\nHost: Shop\r\nAuthorization: {credential}\r\n\r\n")
}

pub(crate) fn post(credential: &str, body: &str) -> String {
    head("POST", credential, &format!("Content-Length: {}\r\n", body.len())) + body
}

fn head(method: &str, credential: &str, lines: &str) -> String {
    format!("{method} / HTTP/1.1\r\nHost: first\r\n{lines}Authorization: {credential}\r\n\r\n")
}

/// However `turns` are cut into segments, they hold Ann's request and an exchange can follow them.
#[track_caller]
fn check_exchange(turns: impl IntoIterator<Item = Turn<String>>) {
    let next = [Client(get(ANN)), Server(NO_CONTENT.into())];
    let turns: Vec<_> = turns.into_iter().chain(next).collect();
    for size in [1, 7, 1400] {
        let (requests, summary) = read_all(&[USUAL.file(&dialogue(40000, &turns, size))]);
        assert_eq!((credentials(&requests), problems(&summary)), (vec![ANN, ANN], vec![]));
        let last = summary.destinations["shop"];
        assert_eq!(
            [last.sent, last.received],
            [get(ANN).len(), NO_CONTENT.len()].map(|n| n as u64)
        );
    }
}

#[test]
fn a_request_is_given_in_the_terms_of_http_2() {
    let head = format!(
        "PROPFIND http://shop/a?b HTTP/1.0\nAccept:  */* \nAUTHORIZATION: {ANN}\nHost: Shop:80\n\n"
    );
    let request = &read(&USUAL.file(&dialogue(40000, &[Client(&head)], 1400))).0[0];
    let captured = request.captured.as_ref().unwrap();
    let lines = request.other_headers.iter().map(|(name, value)| [&name[..], value].join(&b' '));
    let expected = ":method PROPFIND,:scheme http,:path /a?b,:authority Shop:80,accept */*";
    assert_eq!(lines.collect::<Vec<_>>().join(&b','), expected.as_bytes());
    assert_eq!(request.destination.as_deref(), Some("shop:80"));
    assert_eq!((request.protocol, captured.head_bytes), (Some(Protocol::Http1), head.len()));
}

#[test]
fn bodies_end_by_their_length_or_their_last_chunk() {
    let decoy = get(BOB);
    let sized = format!("Content-Length: {0}, {0}\r\n\r\n{decoy}", decoy.len());
    let chunks = format!("{:X};note=1\r\n{decoy}\r\n2\r\n\r\n\r\n0\r\n", decoy.len());
    let chunked = format!("Content-Length: 3\r\nTransfer-Encoding: gzip, Chunked\r\n\r\n{chunks}");
    for rest in [sized, format!("{chunked}\r\n"), format!("{chunked}Authorization: {BOB}\r\n\r\n")]
    {
        check_exchange([
            Client(format!("POST / HTTP/1.1\r\nAuthorization: {ANN}\r\n{rest}")),
            Server(format!("HTTP/1.1 200 OK\r\n{rest}")),
        ]);
    }
}

#[test]
fn some_responses_have_no_body_whatever_they_say() {
    for (method, status) in [("HEAD", 200), ("GET", 204), ("GET", 304)] {
        let response = format!("HTTP/1.1 {status} X\r\nContent-Length: 9000\r\n\r\n");
        check_exchange([Client(head(method, ANN, "")), Server(response)]);
    }
}

#[test]
fn a_body_may_wait_for_100_continue_or_be_given_up() {
    let lines = format!("Expect: 100-continue\r\nContent-Length: {}\r\n", get(BOB).len());
    let ask = || Client(head("PUT", ANN, &lines));
    let proceed = Server("HTTP/1.1 100 Continue\r\n\r\n".into());
    check_exchange([ask(), proceed, Client(get(BOB)), Server(NO_CONTENT.into())]);

    let refuse = Server("HTTP/1.1 417 No\r\nContent-Length: 0\r\n\r\n".into());
    check(&USUAL.file(&dialogue(1, &[ask(), refuse, Client(get(ANN))], 1400)), &[ANN, ANN], &[]);
}

#[test]
fn pipelined_responses_go_to_their_requests_and_the_last_may_end_by_close() {
    let to_head = "HTTP/1.1 200 OK\r\nContent-Length: 30\r\n\r\n";
    let to_get = format!("HTTP/1.1 200 OK\r\n\r\n{}", get(ANN));
    let turns =
        [Client(head("HEAD", ANN, "") + "\r\n" + &get(BOB)), Server(format!("{to_head}{to_get}"))];
    let (requests, summary) = read_all(&[USUAL.file(&dialogue(40000, &turns, 1400))]);
    assert_eq!((credentials(&requests), problems(&summary)), (vec![ANN, BOB], vec![]));
    let received = ["first", "shop"].map(|name| summary.destinations[name].received as usize);
    assert_eq!(received, [to_head.len(), to_get.len()]);
}

#[test]
fn an_upgrade_to_h2c_is_followed_and_a_declined_one_changes_nothing() {
    let ask = head("GET", ANN, "Upgrade: h2c\r\n");
    let settings = frame_on(0, 4, 0, &[]);
    let switch = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n";
    let second = frame_on(3, 1, 0x05, &[&[0x82][..], &literal("authorization", BOB)].concat());
    let turns = [
        Client(ask.clone().into_bytes()),
        Server([&switch[..], &settings, &frame(1, 0x05, &[0x88])].concat()),
        Client([PREFACE, &settings, &second].concat()),
    ];
    let both_ways = dialogue(40000, &turns, 20);
    let one_way = both_ways.iter().filter(|segment| segment.ports.0 == 40000).cloned().collect();
    for segments in [one_way, both_ways] {
        let file = USUAL.file(&segments);
        check(&file, &[ANN, BOB], &[]);
        let protocols: Vec<_> = read(&file).0.iter().flat_map(|r| r.protocol).collect();
        assert_eq!(protocols, [Protocol::Http1, Protocol::Http2]);
    }
    check_exchange([Client(ask), Server(NO_CONTENT.into())]);
}

#[test]
fn a_tunnel_counts_on_the_hop_but_is_not_looked_into() {
    for (ask, agree) in [
        (head("GET", ANN, "Upgrade: websocket\r\n"), "HTTP/1.1 101 \r\nUpgrade: websocket\r\n\r\n"),
        (head("CONNECT", ANN, ""), "HTTP/1.1 200 OK\r\n\r\n"),
    ] {
        let turns = [Client(&*ask), Server(agree), Client(&get(BOB)), Server(NO_CONTENT)];
        let (requests, summary) = read_all(&[USUAL.file(&dialogue(40000, &turns, 1400))]);
        assert_eq!((credentials(&requests), problems(&summary)), (vec![ANN], vec![]));
        assert_eq!(summary.destinations["first"].sent as usize, ask.len() + get(BOB).len());

        let unanswered = [Client(ask), Client(format!("\x02{}", get(BOB)))];
        check(&USUAL.file(&dialogue(40000, &unanswered, 1400)), &[ANN], &[]);
    }
    check_exchange([
        Client(head("CONNECT", ANN, "")),
        Server("HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n".into()),
    ]);
}

#[test]
fn reading_goes_on_after_an_invalid_or_oversized_head() {
    for (line, problem) in [
        ("Content-Length: -1\r\n".to_owned(), Problem::BadHttp),
        ("no colon\r\n".to_owned(), Problem::BadHttp),
        (format!("X: {}\r\n", "x".repeat(1 << 20)), Problem::Oversized),
    ] {
        let turns = [get(ANN), head("GET", BOB, &line), get(ANN)].map(Client);
        let file = USUAL.file(&dialogue(40000, &turns, 60_000));
        check(&file, &[ANN, ANN], &[(problem, 1), (Problem::Lost, 1)]);
    }
}
