//! Each problem is named, and the rest of the capture is still used.

use jwt_split_traffic::{Error, Problem, Reader};

use crate::build::{
    ACK, Layout, Link, PREFACE, Segment, Turn, USUAL, connection, dialogue, frame, literal, request,
};
use crate::{ALL, ANN, check, conversation, read};

fn good() -> Vec<Segment> {
    connection(40000, &conversation(), 50)
}

/// `bad` is reported once although it has replies, and a good connection after it is read.
#[track_caller]
fn check_beside_good(bad: &[Segment], problem: Problem) {
    let reply = Segment { ports: (7070, 40001), sequence: 5, flags: ACK, payload: vec![9; 20] };
    check(&USUAL.file(&[bad, &[reply], &good()].concat()), &ALL, &[(problem, 1)]);
}

#[test]
fn other_protocols_are_named_with_or_without_their_start() {
    for (bytes, problem) in [
        (&b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"[..], Problem::Tls),
        (b"EHLO shop.example\r\n", Problem::OtherProtocol),
        (b"\0\0\0\x08\x04\xd2\x16\x2f", Problem::OtherProtocol),
        (b"*1\r\n$4\r\nPING\r\n", Problem::OtherProtocol),
    ] {
        let segments = connection(40001, bytes, 50);
        check_beside_good(&segments, problem);
        check_beside_good(&segments[1..], problem);
    }
}

#[test]
fn reading_goes_on_after_invalid_or_oversized_headers() {
    let next = request(&literal("authorization", ANN));
    for (bytes, problems) in [
        (request(&[0x80 | 70]), &[(Problem::BadHttp, 1), (Problem::Lost, 1)][..]),
        (frame(1, 0x0c, &[200, 0x83]), &[(Problem::BadHttp, 1), (Problem::Lost, 1)]),
        (frame(9, 0x04, &[0x83]), &[(Problem::BadHttp, 1)]),
        (b"\xff\xff\xff\x01\x04\0\0\0\x01".to_vec(), &[(Problem::Oversized, 1)]),
    ] {
        let segments = connection(40001, &[PREFACE, &bytes, &next].concat(), 50);
        check(&USUAL.file(&segments), &[ANN], problems);
    }
}

#[test]
fn a_missing_segment_in_a_body_does_not_matter() {
    check(&USUAL.file(&[&good()[..6], &good()[7..]].concat()), &ALL, &[]);
}

#[test]
fn a_short_snapshot_is_named() {
    let file = Layout { snapshot: 200, ..USUAL }.file(&connection(40000, &conversation(), 1000));
    check(&file, &[ANN], &[(Problem::Snapped, 1), (Problem::Gap, 1)]);
}

#[test]
fn an_unknown_link_type_is_named() {
    let file = Layout { link: Link::Wifi, ..USUAL }.file(&good()[..3]);
    check(&file, &[], &[(Problem::LinkType, 3)]);
}

#[test]
fn a_cut_off_or_damaged_file_is_read_up_to_there() {
    for pcapng in [false, true] {
        let layout = Layout { pcapng, ..USUAL };
        let (whole, start) = (layout.file(&good()), layout.file(&good()[..5]));
        for kept in 1..100 {
            check(&whole[..start.len() + kept], &[ANN], &[(Problem::CutOff, 1)]);
        }
        check(&whole[..14], &[], &[(Problem::CutOff, 1)]);
        check(&[start, vec![0x7c; 64]].concat(), &[ANN], &[(Problem::Damaged, 1)]);
    }
}

#[test]
fn a_flood_of_finished_connections_does_not_push_out_a_live_one() {
    let flood = (1..=60000).filter(|&port| port != 40000).flat_map(|p| connection(p, PREFACE, 50));
    let segments = [good()[..5].to_vec(), flood.collect(), good()[5..].to_vec()].concat();
    check(&USUAL.file(&segments), &ALL, &[]);
}

#[test]
fn past_the_memory_limit_the_idlest_connections_are_dropped() {
    // Each announces a header block of 1 MiB and sends most of it.
    let bytes = [PREFACE, b"\x10\0\0\x01\x04\0\0\0\x01", &[0; 990_000]].concat();
    let hogs: Vec<_> = (1..=60).map(|port| connection(port, &bytes, 60_000)).collect();
    let (starts, rests): (Vec<_>, Vec<_>) = hogs.iter().map(|hog| hog.split_at(17)).unzip();
    let (requests, problems) =
        read(&USUAL.file(&[starts.concat(), good(), rests.concat()].concat()));
    assert_eq!(requests.len(), ALL.len());
    assert!(problems.iter().any(|p| matches!(p, (Problem::Crowded, 1..60))), "{problems:?}");
}

#[test]
fn a_notice_gives_place_cause_and_remedy() {
    let file = USUAL.file(&connection(40001, b"\x16\x03\x01\x02\x00", 50));
    let notice = Reader::default().read(&file[..], |_| {}).unwrap().notices[0].to_string();
    assert!(notice.starts_with("1 connection skipped: encrypted with TLS (packet 1). Capture "));
}

/// Two HTTP/1.1 requests, the first after `opening`.
fn after(opening: &[u8]) -> Vec<u8> {
    let get = format!("GET / HTTP/1.1\r\nauthorization: {ANN}\r\n\r\n").into_bytes();
    let ok = || Turn::Server(b"HTTP/1.1 204 No Content\r\n\r\n".to_vec());
    let turns = [Turn::Client([opening, &get].concat()), ok(), Turn::Client(get), ok()];
    USUAL.file(&dialogue(40000, &turns, 1400))
}

#[test]
fn a_proxy_protocol_header_is_passed_over() {
    let version_2 = [&b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c"[..], &[10; 12]].concat();
    for header in [&b"PROXY TCP4 192.0.2.1 192.0.2.2 40000 80\r\n"[..], &version_2] {
        check(&after(header), &[ANN, ANN], &[]);
        check(&USUAL.file(&connection(40000, &[header, &conversation()].concat(), 50)), &ALL, &[]);
    }
}

#[test]
fn any_other_opening_before_http_is_named_and_reading_goes_on() {
    let (requests, problems) = read(&after(b"\x01\x02hello\r\n"));
    assert_eq!((requests.len(), problems), (1, vec![(Problem::BadHttp, 1), (Problem::Lost, 1)]));
}

#[test]
fn a_capture_that_came_through_a_terminal_gets_a_hint() {
    for pcapng in [false, true] {
        let file = [b"tcpdump: listening on lo\n", &Layout { pcapng, ..USUAL }.file(&good())[..]];
        let lines: Vec<_> = file.concat().split(|&byte| byte == b'\n').map(Vec::from).collect();
        for line_end in [&b"\n"[..], b"\r\n"] {
            let result = Reader::default().read(&lines.join(line_end)[..], |_| {});
            assert!(matches!(result, Err(Error::ThroughTerminal)), "{pcapng}");
        }
    }
}

#[test]
fn a_large_header_that_is_indexed_without_end_is_refused_early() {
    let large_table = [0x3f, 0xe1, 0xff, 0x03];
    let first = [&large_table[..], &[0x83], &literal("x-large", &"x".repeat(16_000))].concat();
    for repeat in [request(&[0x80 | 62]), frame(1, 0x04, &[0x80 | 62])] {
        let bytes = [PREFACE, &frame(1, 0x04, &first), &repeat.repeat(40_000)].concat();
        let segments = connection(40000, &bytes, 60_000);
        for segments in [&segments[..], &segments[1..]] {
            let mut requests = 0;
            let reader = Reader::new(&["authorization".into()], &[]);
            let result = reader.read(&USUAL.file(segments)[..], |_| requests += 1);
            assert!(matches!(result, Err(Error::Expansion)) && requests < 12_000, "{requests}");
        }
    }
}
