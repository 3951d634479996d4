//! Any bytes as a file: text or gzip, or what follows a valid pcap or pcapng header.

#![no_main]

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../../cli/traffic/tests/capture/build.rs"]
mod build;

use std::sync::LazyLock;

use build::{Layout, PREFACE, USUAL, connection};
use jwt_split_traffic::{Reader, read_text};

static READER: LazyLock<Reader> = LazyLock::new(Reader::default);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&kind, rest)) = data.split_first() else { return };
    let layout = Layout { pcapng: kind & 1 != 0, big_endian: kind & 2 != 0, ..USUAL };
    let start = if kind & 4 != 0 { layout.file(&connection(1, PREFACE, 99)[..2]) } else { vec![] };

    let result = READER.read(&[&start, rest].concat()[..], |_| {});
    assert!(result.is_ok() || start.is_empty(), "damage after a capture's start is only a notice");
    drop(read_text(rest, 4));
});
