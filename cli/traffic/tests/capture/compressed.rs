//! Tokens that were compressed when they were captured come back whole.

use jwt_split_core::{Dictionary, Trainer, packed};
use jwt_split_traffic::{Problem, Reader};

use crate::build::{PREFACE, USUAL, connection, literal, request};
use crate::{ANN, check, read};

pub(crate) const PARTS: [(&str, &str); 3] = [
    ("x-jwt-header", "eyJhbGciOiJIUzI1NiJ9"),
    ("x-jwt-payload", r#"{"sub":"ann"}"#),
    ("x-jwt-sig", "c2lnbmF0dXJl"),
];
const MARKER: (&str, &str) = ("authorization", "Bearer split1");

fn capture(headers: &[(&str, &str)]) -> Vec<u8> {
    let fields: Vec<_> = headers.iter().flat_map(|(name, value)| literal(name, value)).collect();
    USUAL.file(&connection(40000, &[PREFACE, &request(&fields)].concat(), 1000))
}

/// A request with these headers in each version of HTTP.
pub(crate) fn both_versions(headers: &[(&str, &str)]) -> [Vec<u8>; 2] {
    let lines: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("POST / HTTP/1.1\r\n{lines}\r\n");
    [USUAL.file(&connection(40000, head.as_bytes(), 1000)), capture(headers)]
}

fn token() -> &'static [u8] {
    &ANN.as_bytes()["Bearer ".len()..]
}

pub(crate) fn inline(dictionary: &Dictionary) -> String {
    format!("Bearer {}", String::from_utf8(packed::pack(token(), dictionary).unwrap()).unwrap())
}

fn credential_with(reader: &Reader, file: &[u8]) -> Option<Vec<u8>> {
    let mut credential = None;
    assert_eq!(
        reader
            .read(file, |request| credential = request.credential().map(Vec::from))
            .unwrap()
            .notices,
        []
    );
    credential
}

#[test]
fn every_form_is_restored() {
    let inline = inline(&Dictionary::built_in());
    let data = inline.split_once('.').unwrap().1;
    for headers in [
        &PARTS[..],
        &[&[MARKER], &PARTS[..]].concat(),
        &[("authorization", &inline)],
        &[MARKER, ("x-jwt-packed", data), ("x-jwt-split-offer", "1")],
    ] {
        for file in both_versions(headers) {
            check(&file, &[ANN], &[]);
            let only_pseudo_headers = read(&file).0[0].other_headers.len();
            assert_eq!(only_pseudo_headers, 3);
        }
    }
}

#[test]
fn a_trained_token_needs_its_dictionary() {
    let mut trainer = Trainer::new().min_subjects(1);
    trainer.add(token()).unwrap();
    let dictionary = trainer.train().unwrap();
    let inline = inline(&dictionary);
    let trace = serde_json::json!({"authorization": inline}).to_string().into_bytes();

    let reader = Reader::new(&[], &[dictionary]);
    for file in [capture(&[("authorization", &inline)]), trace] {
        check(&file, &[""], &[(Problem::NotRestored, 1)]);
        assert_eq!(credential_with(&reader, &file).as_deref(), Some(ANN.as_bytes()));
    }
}
