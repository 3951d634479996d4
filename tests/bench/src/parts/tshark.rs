//! Checks the tap's counts against tshark's reading of the same connection.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use jwt_split_harness::{Hop, Process, wait_for};
use tempfile::TempDir;

use crate::Bench;
use crate::inputs::config;
use crate::report::{Cell, Table};

pub(crate) async fn run(bench: &Bench) -> Result<Vec<Table>> {
    let trace = &bench.inputs.trace;
    let hop = Hop::compressing(&config(&trace.dictionary)).start().await?;
    let port = hop.tap.addresses()[0].port();

    let folder = TempDir::new()?;
    let (packets, log) = (folder.path().join("packets"), folder.path().join("log"));
    let mut tshark = Command::new("tshark");
    tshark
        .args(["-i", "lo", "-n", "-l", "-B", "64", "-a", "duration:15", "-T", "fields"])
        .args(["-f", &format!("tcp port {port}"), "-d", &format!("tcp.port=={port},http2")])
        // A busy machine resends segments even on loopback, and the tap sees their bytes once.
        .args(["-Y", "not tcp.analysis.retransmission"])
        .args(["-e", "tcp.dstport", "-e", "tcp.len", "-e", "http2.type", "-e", "http2.length"])
        .stdout(fs::File::create(&packets)?)
        .stderr(fs::File::create(&log)?);
    let mut tshark = Process::spawn(tshark).context("this part needs tshark")?;
    let has_started =
        async || Ok(fs::read_to_string(&log)?.contains("Capture started").then_some(()));
    wait_for("tshark to capture on loopback", has_started).await?;
    let tap = hop.replay(&trace.requests).await?;
    wait_for("tshark to stop", async || tshark.exit_status()).await?;

    let mut captured = [0; 3];
    for packet in fs::read_to_string(&packets)?.lines() {
        let [destination, len, types, lengths] = packet.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        let is_request = destination.parse() == Ok(port);
        captured[if is_request { 1 } else { 2 }] += len.parse::<u64>()?;
        for (frame_type, len) in types.split(',').zip(lengths.split(',')) {
            if is_request && [HEADERS, CONTINUATION].contains(&frame_type) {
                captured[0] += len.parse::<u64>()?;
            }
        }
    }

    let counted = [tap.request_header_bytes, tap.request_bytes, tap.response_bytes];
    let mut table = Table::new(
        "tshark",
        format!("Bytes in all, {}", trace.name),
        ["request headers", "out", "back"],
    );
    table.row("tap", counted.map(|bytes| Cell::exact(bytes as f64)));
    table.row("tshark", captured.map(|bytes| Cell::exact(bytes as f64)));
    ensure!(counted == captured, "the counts differ:\n{}", table.to_markdown());
    Ok(vec![table])
}

const HEADERS: &str = "1";
const CONTINUATION: &str = "9";
