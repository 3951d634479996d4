//! The static configuration, and the launcher that the demo shares with these tests.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use jwt_split_harness::{
    Algorithm, Hop, Issuer, Process, Sidecar, Verifier, binary, modules, wait_for, workload,
};
use jwt_split_tests::fixtures::{self, PROTOCOLS, echo};
use jwt_split_tests::memory::Memory;
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{envoys, witness};
use serde_json::json;

const WASM_FILES: [&str; 2] = ["egress.yaml", "ingress.yaml"];
const NATIVE_FILES: [&str; 2] = ["native/egress.yaml", "native/ingress.yaml"];

#[test]
fn the_static_files_are_valid_as_they_are() -> Result<()> {
    validate(binary::DEFAULT_VERSION, &[WASM_FILES, NATIVE_FILES].concat())
}

mod matrix {
    use super::{NATIVE_FILES, Result, WASM_FILES, validate};

    #[test]
    fn the_static_files_are_valid_on_the_older_envoys() -> Result<()> {
        validate("1.39.3", &[WASM_FILES, NATIVE_FILES].concat())?;
        validate("1.36.4", &WASM_FILES)
    }
}

/// Validation loads the modules but binds no port, so the files need no change.
fn validate(version: &str, files: &[&str]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    modules::write_to(&folder.path().join("dist"))?;
    for file in files {
        let envoy = Command::new(binary::install(version)?)
            .current_dir(&folder)
            .args(["--mode", "validate", "--disable-hot-restart", "--config-path"])
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../envoy").join(file))
            .output()?;
        assert!(envoy.status.success(), "{}", String::from_utf8_lossy(&envoy.stderr));
    }
    Ok(())
}

#[tokio::test]
async fn the_static_files_compress_with_their_own_settings() -> Result<()> {
    let (egress, ingress) = (Sidecar::egress(), Sidecar::ingress());
    let mut hop = Hop { egress, ingress, endpoints: 3, verifier: None };
    hop.ingress.accept_taps();
    let hop = witness::watch(hop).with_options(&envoys::default()?).start().await?;
    for protocol in PROTOCOLS {
        witness::negotiate(&hop.client, &echo(protocol, &fixtures::token()?)?).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_refused_configuration_is_an_error_with_envoys_reason() -> Result<()> {
    let hop = Hop::with_filters([], [json!({"name": "no.such.filter"})])
        .with_options(&envoys::default()?);
    let error = hop.start().await.err().expect("Envoy started");
    assert!(error.to_string().contains("no.such.filter"), "{error}");
    Ok(())
}

#[tokio::test]
async fn a_stat_that_does_not_exist_is_an_error_and_an_unused_one_is_zero() -> Result<()> {
    let hop = Hop::plain().with_options(&envoys::default()?).start().await?;
    assert_eq!(hop.ingress.stat("http.inbound.downstream_rq_total").await?, 0);
    assert!(hop.ingress.stat("http.inbound.downstream_rq").await.is_err());
    Ok(())
}

#[tokio::test]
async fn an_envoys_use_of_cpu_and_memory_can_be_read() -> Result<()> {
    let hop = Hop::compressing(&json!({})).with_options(&envoys::default()?).start().await?;
    let before = hop.egress.cpu_time()?;
    witness::deliver(&hop.client, &echo(PROTOCOLS[0], &fixtures::token()?)?).await?;
    assert!(hop.egress.cpu_time()? > before);
    assert!((1 << 20..hop.egress.resident_bytes()?).contains(&hop.egress.wasm_bytes()?));
    Ok(())
}

#[tokio::test]
async fn a_killed_parent_leaves_no_envoy() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut soak = Command::new(env!("CARGO_BIN_EXE_soak"));
    soak.args(["--destinations", "1"]).env("TMPDIR", scratch.path()).stdout(Stdio::null());
    let soak = Process::spawn(soak)?;

    // Each Envoy works in a folder of its own under TMPDIR.
    let scratch_path = scratch.path().canonicalize()?;
    let envoys = || -> Result<usize> {
        let folders = fs::read_dir("/proc")?
            .filter_map(|process| process.ok()?.path().join("cwd").read_link().ok());
        Ok(folders.filter(|folder| folder.starts_with(&scratch_path)).count())
    };
    wait_for("two Envoys", async || Ok((envoys()? == 2).then_some(()))).await?;
    drop(soak);
    wait_for("the Envoys to end", async || Ok((envoys()? == 0).then_some(()))).await
}

#[test]
fn the_verifier_accepts_only_what_the_issuer_signed() -> Result<()> {
    for algorithm in [Algorithm::HS256, Algorithm::RS256, Algorithm::ES256, Algorithm::EdDSA] {
        let issuer = Issuer::new(algorithm)?;
        let verifier = Verifier::new(&Issuer::jwks([&issuer]))?;
        let tokens = workload::tokens(&issuer, 0..2)?;
        verifier.verify(&tokens[0])?;

        let (signed, _) = tokens[0].rsplit_once('.').unwrap();
        let (_, other_signature) = tokens[1].rsplit_once('.').unwrap();
        assert!(verifier.verify(&format!("{signed}.{other_signature}")).is_err());
    }
    Ok(())
}
