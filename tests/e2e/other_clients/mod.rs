//! A gRPC client that shares no code with the server.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use jwt_split_harness::{Hop, Options};
use jwt_split_tests::{fixtures, on_each_runtime, witness};
use serde_json::json;

on_each_runtime!(grpcio_calls_and_streams);

const GRPCIO: &str = "grpcio==1.86.1";

async fn grpcio_calls_and_streams(options: Options) -> Result<()> {
    let packages = install_grpcio()?;
    let hop = witness::watch(Hop::compressing(&json!({}))).with_options(&options).start().await?;
    let token = fixtures::token()?;
    let python = tokio::process::Command::new("python3")
        .args(["-c", include_str!("grpcio_client.py"), &hop.egress.address().to_string(), &token])
        .env("PYTHONPATH", packages)
        .kill_on_drop(true)
        .output()
        .await?;
    ensure!(python.status.success(), "{}", String::from_utf8_lossy(&python.stderr));

    let output = String::from_utf8(python.stdout)?;
    let replies: Vec<_> = output.split_terminator("\n\n").collect();
    assert_eq!(replies.len(), 61);
    for received in &replies {
        assert!(received.lines().any(|line| line == format!("authorization:Bearer {token}")));
        assert!(received.contains("user-agent:grpc-python") && !received.contains("x-jwt-split"));
    }
    let compressed = format!("{}:{}", witness::HEADER, witness::MARKER);
    assert!(replies[59..].iter().all(|received| received.contains(&compressed)));
    Ok(())
}

fn install_grpcio() -> Result<PathBuf> {
    static ONE_DOWNLOAD: Mutex<()> = Mutex::new(());
    let _guard = ONE_DOWNLOAD.lock();
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let packages = scratch.join(GRPCIO);
    if !packages.is_dir() {
        let staging = tempfile::tempdir_in(scratch)?;
        let pip = Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "--only-binary=:all:", GRPCIO, "--target"])
            .arg(staging.path())
            .output()?;
        ensure!(pip.status.success(), "{}", String::from_utf8_lossy(&pip.stderr));
        // Another process may have been quicker.
        let renamed = std::fs::rename(staging.path(), &packages);
        ensure!(packages.is_dir(), "cannot install grpcio: {renamed:?}");
    }
    Ok(packages)
}
