//! Captures that are gzipped, rotated, or given together with others.

use std::io::Write;
use std::time::Duration;

use flate2::write::GzEncoder;
use jwt_split_traffic::{Problem, start_time};

use crate::build::{Layout, Segment, USUAL, connection};
use crate::{ALL, check, conversation, credentials, problems, read_all};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_gzipped_capture_is_read_even_if_it_is_cut_off() {
    let file = gzip(&USUAL.file_from(7, &connection(40000, &conversation(), 50)));
    check(&file, &ALL, &[]);
    check(&file[..file.len() - 4], &ALL, &[(Problem::CutOff, 1)]);
    assert_eq!(start_time(&file[..]), Some(Duration::from_millis(7)));
}

#[test]
fn a_connection_goes_on_in_the_next_file_or_further_down_a_pipe() {
    let segments = connection(40000, &conversation(), 50);
    for layout in [USUAL, Layout { pcapng: true, ..USUAL }] {
        for cut in 1..segments.len() {
            let (first, second) = segments.split_at(cut);
            let files = [layout.file(first), layout.file_from(cut as u32, second)];
            check(&files.concat(), &ALL, &[]);
            let (requests, summary) = read_all(&[gzip(&files[0]), files[1].clone()]);
            assert_eq!((credentials(&requests), problems(&summary)), (ALL.to_vec(), vec![]));
        }
    }
}

#[test]
fn unrelated_captures_with_the_same_ports_stay_apart() {
    let whole = connection(40000, &conversation(), 50);
    let unfinished = &whole[..whole.len() - 1];
    let elsewhere =
        |s: &Segment| Segment { sequence: s.sequence.wrapping_add(1 << 30), ..s.clone() };
    for second in [
        USUAL.file_from(500, unfinished),
        USUAL.file(&unfinished[1..]),
        USUAL.file_from(500, &unfinished[1..].iter().map(elsewhere).collect::<Vec<_>>()),
    ] {
        let (requests, summary) = read_all(&[USUAL.file(unfinished), second]);
        assert_eq!((credentials(&requests), problems(&summary)), (ALL.repeat(2), vec![]));
        assert_eq!(summary.total().sent as usize, 2 * conversation().len());
        let connection = |at: usize| requests[at].captured.as_ref().unwrap().connection;
        assert_ne!(connection(0), connection(3));
    }
}

#[test]
fn a_notice_names_its_own_input() {
    let encrypted = USUAL.file(&connection(40001, b"\x16\x03\x01\x02\x00", 50)[..2]);
    let (_, summary) = read_all(&[&b"\n"[..], &encrypted, b"title\nopaque"]);
    let found: Vec<_> = summary.notices.iter().map(|n| (n.problem, n.input, n.first)).collect();
    assert_eq!(found, [(Problem::Tls, 1, 1), (Problem::NoToken, 2, 2)]);
}
