//! Connections that began before the capture, or that it lacks parts of.

use jwt_split_traffic::{Problem, Reader, Request};

use crate::build::Turn::{Client, Server};
use crate::build::{PREFACE, Segment, USUAL, connection, dialogue, frame_on, literal};
use crate::http1::{NO_CONTENT, get, post};
use crate::{ANN, BOB, check, credentials, read, read_all};

const NEWEST: u8 = 0x80 | 62;

fn call(number: u32, fields: &[u8]) -> Vec<u8> {
    frame_on(2 * number + 1, 1, 0x04, &[&[0x83, 0x86], fields].concat())
}

/// A new entry with the name of one from before the capture.
fn under_old_name(value: &str) -> Vec<u8> {
    [&[0x7f, 30], &literal("", value)[2..]].concat()
}

fn token(user: u32) -> String {
    format!("{ANN}{user:04}")
}

/// Each user calls twice, the second time with indexes alone. The path says whose call it is.
fn calls(users: u32) -> Vec<u8> {
    let twice = |user| {
        let fields =
            [literal(":path", &format!("/{user}")), literal("authorization", &token(user))];
        let body = frame_on(4 * user + 1, 0, 1, &[0; 30]);
        [call(2 * user, &fields.concat()), body, call(2 * user + 1, &[NEWEST + 1, NEWEST])].concat()
    };
    PREFACE.iter().copied().chain((0..users).flat_map(twice)).collect()
}

#[track_caller]
fn assert_own_tokens(requests: &[Request]) {
    let users = requests.iter().map(|request| request.path.as_ref().unwrap()[1..].parse().unwrap());
    assert_eq!(credentials(requests), users.map(token).collect::<Vec<_>>());
}

/// Each of `turns` in a segment of its own, with no handshake.
fn joined(turns: &[impl AsRef<[u8]>]) -> Vec<u8> {
    USUAL.file(&dialogue(40000, &turns.iter().map(Client).collect::<Vec<_>>(), 60_000)[2..])
}

#[test]
fn http_2_can_be_joined_at_any_byte() {
    let bytes = calls(6);
    let one_user = (bytes.len() - PREFACE.len()) / 6;
    for cut in 1..=PREFACE.len() + 2 * one_user {
        let (requests, _) = read(&USUAL.file(&connection(40000, &bytes[cut..], 90)[1..]));
        assert_own_tokens(&requests);
        let missed_users = cut.saturating_sub(PREFACE.len()).div_ceil(one_user);
        assert_eq!(requests.len(), 2 * (6 - missed_users), "cut at {cut}");
    }
}

#[test]
fn after_a_gap_no_entry_from_before_it_is_used_and_each_lost_request_is_counted() {
    let whole = connection(40000, &calls(12), 70);
    for length in [1, 2, 5] {
        for start in 4..whole.len() - 10 {
            let segments = [&whole[..start], &whole[start + length..]].concat();
            let (requests, summary) = read_all(&[USUAL.file(&segments)]);
            assert_own_tokens(&requests);
            assert_eq!(requests.len() as u64 + summary.lost_requests, 24, "{length} at {start}");
            assert!(summary.lost_requests <= 2 + 2 * length as u64);
            assert_eq!(summary.total().sent as usize, calls(12).len());
        }
    }
}

#[test]
fn an_entry_whose_name_is_from_before_the_capture_still_takes_its_place() {
    let file = joined(&[
        call(7, &[NEWEST + 3]),
        call(8, &[literal("authorization", ANN), under_old_name("trace-1")].concat()),
        call(9, &[NEWEST + 1, NEWEST + 5]),
        call(10, &under_old_name(BOB)),
        call(11, &under_old_name("trace-2")),
    ]);
    check(&file, &[ANN, ANN, BOB, ""], &[(Problem::Lost, 1)]);
    let requests = read(&file).0;
    assert_eq!(requests[2].credentials[0].header, None);
    assert_eq!(requests[0].destination.as_deref(), Some("1.1.1.1:7070"));
    assert_eq!(requests[0].other_headers.len(), 2);
}

#[test]
fn a_lost_name_is_restored_only_if_one_field_fits_it() {
    let (header, signature) = (literal("x-jwt-header", "eyJhbGciOiJIUzI1NiJ9"), "A".repeat(43));
    let others = ["trace-1", r#"{"sub":"ann"}"#, &signature].map(under_old_name).concat();
    let parts = [header, others].concat();
    let whole = ANN.replace("c2lnbmF0dXJl", &signature);
    check(&joined(&[call(7, &parts)]), &[&whole], &[]);
    for rival in [under_old_name("{}"), vec![NEWEST + 9]] {
        check(&joined(&[call(7, &[&parts[..], &rival].concat())]), &[], &[(Problem::Lost, 1)]);
    }

    let file = joined(&[call(7, &under_old_name(ANN)), call(8, &under_old_name(BOB).repeat(2))]);
    let mut headers = Vec::new();
    let each = |r: Request| headers.extend(r.credentials.into_iter().flat_map(|c| c.header));
    let summary = Reader::new(&["x-id".into()], &[]).read(&file[..], each).unwrap();
    assert_eq!((headers, summary.lost_requests), (vec!["x-id".to_owned()], 1));
}

#[test]
fn a_table_that_is_larger_than_usual_is_followed() {
    let filler = literal("x-filler", &"x".repeat(9000));
    let first = call(7, &[literal("authorization", ANN), filler].concat());
    check(&joined(&[first, call(8, &[NEWEST + 1])]), &[ANN, ANN], &[]);
}

#[test]
fn frames_in_a_body_do_not_lend_their_token_to_the_next_request() {
    let tunnelled = call(0, &literal("authorization", BOB));
    let bytes = [frame_on(41, 0, 0, &tunnelled), call(21, &[NEWEST])].concat();
    check(&joined(&[bytes]), &[BOB], &[(Problem::Lost, 1)]);
}

#[test]
fn http_1_can_be_joined_at_any_byte() {
    let first = post(BOB, "{\"note\": \"GET /\"}");
    for cut in 1..first.len() - 1 {
        check(&joined(&[&first[cut..], &get(ANN)]), &[ANN], &[(Problem::Lost, 1)]);
        let pipelined = [&first[cut..], &get(ANN), &get(BOB)].concat();
        check(&joined(&[pipelined]), &[ANN, BOB], &[(Problem::Lost, 1)]);
    }
    check(&joined(&[get(ANN)]), &[ANN], &[]);
}

#[test]
fn a_request_that_a_body_quotes_is_not_taken_for_one() {
    let part = format!("--batch\r\nContent-Type: application/http\r\n\r\n{}", get(BOB));
    for body in [format!("{part}{part}--batch--"), format!("log: {}", get(BOB))] {
        check(&joined(&[body, get(ANN)]), &[ANN], &[(Problem::Lost, 1)]);
    }
}

#[test]
fn http_1_responses_tell_how_many_requests_a_gap_took() {
    let exchange = |user| [Client(get(&token(user))), Server(NO_CONTENT.into())];
    let turns: Vec<_> = (0..6).flat_map(exchange).collect();
    let is_kept = |s: &Segment| !(1..4).any(|user| s.payload == get(&token(user)).as_bytes());
    let segments: Vec<_> = dialogue(40000, &turns, 1400).into_iter().filter(is_kept).collect();
    let problems = [(Problem::Gap, 1), (Problem::Lost, 3)];
    check(&USUAL.file(&segments), &[&token(0), &token(4), &token(5)], &problems);
}

#[test]
#[ignore = "needs JWT_SPLIT_DATA"]
fn the_second_half_of_the_thesis_capture_gives_its_requests_their_tokens() {
    let data = std::env::var("JWT_SPLIT_DATA").expect("JWT_SPLIT_DATA is not set");
    let file = std::fs::read(format!("{data}/thesis/plain.pcap")).unwrap();
    let (header, mut rest) = file.split_at(24);
    while rest.len() > file.len() / 2 {
        rest = &rest[16 + u32::from_le_bytes(rest[8..12].try_into().unwrap()) as usize..];
    }
    let half = [header, rest].concat();
    let start = jwt_split_traffic::start_time(&half[..]);

    let key = |r: &Request| (r.time, r.credential().map(Vec::from));
    let expected: Vec<_> = read(&file).0.iter().filter(|r| r.time >= start).map(key).collect();
    let (requests, summary) = read_all(&[half]);
    assert!(requests.iter().all(|request| expected.contains(&key(request))));
    assert!(requests.len() * 100 >= expected.len() * 97);
    assert_eq!(requests.len() + summary.lost_requests as usize, expected.len());
    println!("{} of {} requests", requests.len(), expected.len());
}
