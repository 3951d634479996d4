//! Captures of every supported shape, and what is said about those that cannot be read.

mod build;
mod compressed;
mod files;
mod hop;
mod http1;
mod midway;
mod names;
mod problems;
mod tokens;

use std::time::Duration;

use build::{Layout, Link, PREFACE, Segment, USUAL, connection, frame, literal, request};
use jwt_split_traffic::{Problem, Reader, Request, Summary};

const ANN: &str = "Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2lnbmF0dXJl";
const BOB: &str = "Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJib2IifQ.c2lnbmF0dXJl";
const ALL: [&str; 3] = [ANN, BOB, ANN];

/// Three requests with a body after the first. The last token is only an index into the table.
fn conversation() -> Vec<u8> {
    let with = |token| request(&literal("authorization", token));
    let body = frame(0, 1, &[7; 400]);
    [PREFACE, &frame(4, 0, &[]), &with(ANN), &body, &with(BOB), &request(&[0x80 | 63])].concat()
}

fn read_all(files: &[impl AsRef<[u8]>]) -> (Vec<Request>, Summary) {
    let (reader, mut requests) = (Reader::default(), Vec::new());
    let mut reading = reader.start(|request| requests.push(request));
    files.iter().for_each(|file| reading.read(file.as_ref()).unwrap());
    let summary = reading.finish().unwrap();
    (requests, summary)
}

fn read(file: &[u8]) -> (Vec<Request>, Vec<(Problem, u64)>) {
    let (requests, summary) = read_all(&[file]);
    (requests, problems(&summary))
}

fn problems(summary: &Summary) -> Vec<(Problem, u64)> {
    summary.notices.iter().map(|notice| (notice.problem, notice.count)).collect()
}

fn credentials(requests: &[Request]) -> Vec<&str> {
    requests.iter().map(|r| str::from_utf8(r.credential().unwrap_or_default()).unwrap()).collect()
}

#[track_caller]
fn check(file: &[u8], expected: &[&str], problems: &[(Problem, u64)]) {
    let (requests, found) = read(file);
    assert_eq!((&credentials(&requests)[..], &found[..]), (expected, problems));
}

#[test]
fn reads_every_link_type_ip_version_container_and_byte_order() {
    use Link::*;
    let segments = connection(40000, &conversation(), 101);
    for link in [Loopback, Ethernet, Vlan, Raw, CookedV1, CookedV2] {
        for bits in 0..8 {
            let [ipv6, pcapng, big_endian] = [1, 2, 4].map(|bit| bits & bit != 0);
            let layout = Layout { link, ipv6, pcapng, big_endian, ..USUAL };
            println!("{layout:?}");
            let file = layout.file(&segments);
            check(&file, &ALL, &[]);
            let first = &read(&file).0[0];
            assert_eq!(first.time, Some(Duration::from_millis(2)));
            assert_eq!(first.path.as_deref(), Some("/"));
        }
    }
}

#[test]
fn segments_may_have_any_size() {
    for size in 1..40 {
        check(&USUAL.file(&connection(40000, &conversation(), size)), &ALL, &[]);
    }
}

#[test]
fn segments_may_come_in_any_order() {
    let in_order = connection(40000, &conversation(), 50);
    for (a, b) in (0..in_order.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let mut segments = in_order.clone();
        segments.swap(a, b);
        check(&USUAL.file(&segments), &ALL, &[]);
    }
}

#[test]
fn repeated_and_overlapping_segments_count_once() {
    let [small, large] = [30, 70].map(|size| connection(40000, &conversation(), size));
    let odd_ones: Vec<_> = small.iter().step_by(2).cloned().collect();
    check(&USUAL.file(&[odd_ones, large, small].concat()), &ALL, &[]);
}

#[test]
fn the_preface_is_start_enough() {
    check(&USUAL.file(&connection(40000, &conversation(), 50)[1..]), &ALL, &[]);
}

#[test]
fn interleaved_connections_have_their_own_tables() {
    let [first, second] = [40000, 40001].map(|port| connection(port, &conversation(), 50));
    let mixed: Vec<_> = first.into_iter().zip(second).flat_map(<[Segment; 2]>::from).collect();
    check(&USUAL.file(&mixed), &[ANN, ANN, BOB, ANN, BOB, ANN], &[]);
}

#[test]
fn ports_may_be_used_again() {
    let first = connection(40000, &conversation(), 50);
    let later = |s: &Segment| Segment { sequence: s.sequence.wrapping_add(9999), ..s.clone() };
    let second = first.iter().map(later).collect();
    check(&USUAL.file(&[first, second].concat()), &ALL.repeat(2), &[]);
}

#[test]
fn reads_padding_priority_continuations_and_trailers() {
    let block = [&[0x83][..], &literal("authorization", ANN)].concat();
    let bytes = [
        PREFACE,
        &frame(1, 0x28, &[&[3, 0, 0, 0, 0, 16], &block[..20], &[0; 3]].concat()),
        &frame(9, 0, &block[20..30]),
        &frame(9, 0x04, &block[30..]),
        &frame(1, 0x05, &literal("x-trailer", "takes index 62")),
        &request(&[0x80 | 63]),
    ];
    check(&USUAL.file(&connection(40000, &bytes.concat(), 50)), &[ANN, ANN], &[]);
}
