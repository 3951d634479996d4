//! Every byte on the hop is counted once, for the destination that it served.

use jwt_split_traffic::HopBytes;

use crate::build::Turn::{Client, Server};
use crate::build::{PREFACE, SIDECAR, Segment, USUAL, dialogue, frame_on, literal};
use crate::http1::{NO_CONTENT, get};
use crate::{ANN, problems, read_all};

fn bytes(sent: usize, received: usize) -> HopBytes {
    HopBytes { sent: sent as u64, received: received as u64 }
}

#[test]
fn interleaved_streams_go_to_their_own_destinations() {
    let ask =
        |stream, host| frame_on(stream, 1, 4, &[vec![0x83], literal(":authority", host)].concat());
    let body = |stream, length: usize| frame_on(stream, 0, 0, &vec![0; length - 9]);
    let start = [PREFACE, &frame_on(0, 4, 0, &[]), &ask(1, "cart")].concat();
    let turns = [
        Server(frame_on(0, 4, 0, &[])),
        Client([start.clone(), ask(3, "pay"), body(1, 100), body(3, 200)].concat()),
        Server([body(3, 3000), frame_on(1, 1, 4, &[0x88]), body(1, 5000), body(3, 1000)].concat()),
    ];
    let whole = dialogue(40000, &turns, 700);
    let twice: Vec<_> =
        whole.iter().flat_map(|segment| [segment.clone(), segment.clone()]).collect();
    let with_gap = [&whole[..5], &whole[6..]].concat();
    for segments in [whole, twice, with_gap] {
        let (_, summary) = read_all(&[USUAL.file(&segments)]);
        // The server's settings came before any request, and go with its first frame after them.
        assert_eq!(summary.destinations["cart"], bytes(start.len() + 100, 5010));
        assert_eq!(summary.destinations["pay"], bytes(ask(3, "pay").len() + 200, 4009));
        assert_eq!((summary.unread_bytes, problems(&summary)), (0, vec![]));
    }
}

#[test]
fn replies_are_paired_with_requests_that_istio_redirected() {
    let redirect = |segment: Segment| match segment.ports {
        (client, 7070) => Segment { ports: (client, SIDECAR), ..segment },
        _ => segment,
    };
    let segments = dialogue(40000, &[Client(&*get(ANN)), Server(NO_CONTENT)], 1400);
    let segments: Vec<_> = segments.into_iter().map(redirect).collect();
    for segments in [&segments[..], &segments[2..]] {
        let (_, summary) = read_all(&[USUAL.file(segments)]);
        assert_eq!(summary.destinations["shop"], bytes(get(ANN).len(), NO_CONTENT.len()));
        assert_eq!(problems(&summary), []);
    }
}

#[test]
fn other_protocols_are_counted_apart() {
    let turns = [Client(&b"\x16\x03\x01\0\x01x"[..]), Server(&[0x17; 50])];
    let (_, summary) = read_all(&[USUAL.file(&dialogue(40000, &turns, 1400))]);
    assert_eq!((summary.total(), summary.unread_bytes), (bytes(0, 0), 56));
}

#[test]
fn destinations_past_the_limit_are_counted_together() {
    let ask = |host: u32| format!("GET / HTTP/1.1\r\nHost: {host:05}\r\n\r\n");
    let turns = [Client((0..10_003).map(ask).collect::<String>())];
    let (_, summary) = read_all(&[USUAL.file(&dialogue(40000, &turns, 60_000))]);
    assert_eq!(summary.other_destinations, bytes(3 * ask(0).len(), 0));
    assert_eq!(summary.total(), bytes(10_003 * ask(0).len(), 0));
}
