//! Named forms are restored, and references are resolved on their own connection.

use jwt_split_core::{Dictionary, packed};
use jwt_split_traffic::Problem;

use crate::build::{PREFACE, Segment, USUAL, connection, literal, request};
use crate::compressed::PARTS;
use crate::{ANN, BOB, check, read};

/// The first 12 bytes of the SHA-256 of `jwt-split name:` and the token, in base64url.
const ANNS_NAME: (&str, &str) = ("authorization", "Bearer split2.JtpWvCFeODC_99hF");
const BOBS_NAME: (&str, &str) = ("authorization", "Bearer split2.kOzwmO3Amgm8KHXz");
const KEEP: (&str, &str) = ("x-jwt-split-offer", "keep");

fn inline(credential: &str) -> String {
    let token = credential.strip_prefix("Bearer ").unwrap();
    let packed = packed::pack(token.as_bytes(), &Dictionary::built_in()).unwrap();
    format!("Bearer {}", String::from_utf8(packed).unwrap())
}

fn call(headers: &[(&str, &str)]) -> Vec<u8> {
    request(&headers.iter().flat_map(|(name, value)| literal(name, value)).collect::<Vec<_>>())
}

fn supply(credential: &str) -> Vec<u8> {
    call(&[("authorization", &inline(credential)), KEEP])
}

fn calls(port: u16, calls: &[Vec<u8>]) -> Vec<Segment> {
    connection(port, &[PREFACE, &calls.concat()].concat(), 1400)
}

#[test]
fn a_named_token_is_restored_only_under_its_own_name() {
    let inline = inline(ANN);
    for sides in [&[("x-jwt-packed", inline.split_once('.').unwrap().1)][..], &PARTS] {
        let both = [ANNS_NAME, BOBS_NAME].map(|name| call(&[&[name], sides].concat()));
        check(&USUAL.file(&calls(40000, &both)), &[ANN, ""], &[(Problem::NotRestored, 1)]);
    }
}

#[test]
fn a_reference_gets_the_token_that_its_connection_supplied() {
    let sent =
        [call(&[ANNS_NAME]), supply(ANN), supply(BOB), call(&[ANNS_NAME]), call(&[BOBS_NAME])];
    check(&USUAL.file(&calls(40000, &sent)), &["", ANN, BOB, ANN, BOB], &[(Problem::NameAlone, 1)]);
}

#[test]
fn a_reference_gets_nothing_on_another_connection_or_in_a_trace() {
    let later = |s: Segment| Segment { sequence: s.sequence.wrapping_add(9999), ..s };
    for port in [40000, 40001] {
        let mut segments = calls(40000, &[supply(ANN)]);
        segments.extend(calls(port, &[call(&[ANNS_NAME])]).into_iter().map(later));
        check(&USUAL.file(&segments), &[ANN, ""], &[(Problem::NameAlone, 1)]);
    }
    let trace = serde_json::json!({"authorization": ANNS_NAME.1}).to_string();
    check(trace.as_bytes(), &[""], &[(Problem::NameAlone, 1)]);
}

#[test]
fn a_learned_dictionary_is_read_from_the_lessons_that_taught_it() {
    let golden = include_str!("../../../../core/tests/core/golden_learned.json");
    let golden = &serde_json::from_str::<serde_json::Value>(golden).unwrap()["learned"][0];
    let [wire, token] =
        ["wire", "token"].map(|key| format!("Bearer {}", golden[key].as_str().unwrap()));
    let lesson = |text: &serde_json::Value| {
        call(&[("authorization", &inline(ANN)), ("x-jwt-split-offer", text.as_str().unwrap())])
    };
    let mut sent = vec![call(&[("authorization", &wire)]); 2];
    sent.splice(1..1, golden["lessons"].as_array().unwrap().iter().map(lesson));
    check(
        &USUAL.file(&calls(40000, &sent)),
        &["", ANN, ANN, ANN, &token],
        &[(Problem::Untaught, 1)],
    );
}

#[test]
fn a_list_is_restored_in_every_place() {
    let golden = include_str!("../../../../core/tests/core/golden_split3.json");
    let golden = &serde_json::from_str::<serde_json::Value>(golden).unwrap()["listed"][0];
    let wire: Vec<(String, String)> = serde_json::from_value(golden["wire"].clone()).unwrap();
    let wire: Vec<_> = wire.iter().map(|(name, value)| (&**name, &**value)).collect();
    let lists = golden["lists"].as_array().unwrap().iter().map(|list| list.as_str().unwrap());
    let sent: Vec<_> =
        lists.map(|list| call(&[&wire[..], &[("x-jwt-packed", list)]].concat())).collect();
    let (requests, problems) = read(&USUAL.file(&calls(40000, &sent)));
    assert_eq!((requests.len(), problems), (4, vec![]));
    let credential = golden["headers"][0][1].as_str().unwrap().as_bytes();
    for request in requests {
        assert_eq!(request.credential(), Some(credential));
        assert_eq!(request.cookie_tokens, [&credential["Bearer ".len()..]]);
        let json = golden["headers"][3][1].as_str().unwrap().as_bytes();
        assert_eq!(request.inner_tokens, request.cookie_tokens);
        assert_eq!(request.other_headers.last().unwrap().1, json);
    }
}

#[test]
fn the_oldest_tokens_make_room_for_new_ones() {
    // Long tokens that pack to little: 12 MB each time.
    let others = |first: usize| {
        let token =
            |n| format!("Bearer eyJhbGciOiJIUzI1NiJ9.eyJhIjoi{}In0.{n:08}", "YWFh".repeat(3000));
        (first..first + 1000).flat_map(|n| supply(&token(n))).collect()
    };
    let (to_ann, to_bob) = (call(&[ANNS_NAME]), call(&[BOBS_NAME]));
    let sent = [supply(ANN), others(0), to_ann.clone(), others(1000), supply(BOB), to_ann, to_bob];
    let (requests, problems) = read(&USUAL.file(&calls(40000, &sent)));
    let credential = |position: usize| requests[position].credential();
    let last = requests.len() - 1;
    assert_eq!(
        [1001, last - 1, last].map(credential),
        [Some(ANN.as_bytes()), None, Some(BOB.as_bytes())]
    );
    assert_eq!(problems, [(Problem::NameAlone, 1)]);
}
