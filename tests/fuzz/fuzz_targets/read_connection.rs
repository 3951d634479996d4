//! Any bytes as an HTTP/2 connection. How TCP cut, ordered and repeated them must not matter.

#![no_main]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../../cli/traffic/tests/capture/build.rs"]
mod build;

use std::sync::LazyLock;

use build::{PREFACE, Segment, USUAL, connection, request};
use jwt_split_traffic::{Captured, Credential, Problem, Reader};

static READER: LazyLock<Reader> = LazyLock::new(Reader::default);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(([size, cut, order @ ..], rest)) = data.split_first_chunk::<10>() else {
        return;
    };
    // A frame of the right length lets mutations reach HPACK.
    let (block, frames) = rest.split_at(rest.len() * usize::from(*cut) / 255);
    let bytes = [PREFACE, &request(block), frames].concat();

    let whole = connection(1, &bytes, 60_000);
    let mut shuffled = connection(1, &bytes, usize::from(*size) + 1);
    shuffled.extend(connection(1, &bytes, 100));
    let count = shuffled.len();
    for pair in order.chunks(2) {
        shuffled.swap(usize::from(pair[0]) % count, usize::from(pair[1]) % count);
    }
    shuffled.insert(0, whole[0].clone());
    assert!(read(&whole) == read(&shuffled));
});

type Found = (Vec<Credential>, Option<Captured>);

fn read(segments: &[Segment]) -> (Vec<Found>, Vec<Problem>) {
    let mut found = Vec::new();
    let notices =
        READER.read(&USUAL.file(segments)[..], |r| found.push((r.credentials, r.captured)));
    (found, notices.unwrap().notices.iter().map(|notice| notice.problem).collect())
}
