//! Any bytes from a client and a server, in a capture that begins late and lacks segments.
//! Whatever is made of them, no byte is counted twice, and in a whole capture each is counted.

#![no_main]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../../cli/traffic/tests/capture/build.rs"]
mod build;

use std::sync::LazyLock;

use build::{Turn, USUAL, dialogue};
use jwt_split_traffic::Reader;

static READER: LazyLock<Reader> = LazyLock::new(Reader::default);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(([size, late, missing @ ..], rest)) = data.split_first_chunk::<5>() else { return };
    let turn = |(number, bytes)| match number % 2 {
        0 => Turn::Client(bytes),
        _ => Turn::Server(bytes),
    };
    let turns: Vec<_> = rest.split(|&byte| byte == b'~').enumerate().map(turn).collect();
    let mut segments = dialogue(1, &turns, usize::from(*size) + 2);
    segments.drain(..segments.len().min(usize::from(late % 8)));
    let is_whole = late % 8 == 0 && missing.iter().all(|&at| usize::from(at) >= segments.len());
    for &at in missing {
        if usize::from(at) < segments.len() {
            segments.remove(at.into());
        }
    }

    let summary = READER.read(&USUAL.file(&segments)[..], |_| {}).unwrap();
    let counted = summary.total().sent + summary.total().received + summary.unread_bytes;
    let sent = rest.iter().filter(|&&byte| byte != b'~').count() as u64;
    assert!(if is_whole { counted == sent } else { counted <= sent });
});
