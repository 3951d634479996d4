//! What is particular to the native module. All else is tested on it along with the Wasm filters.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::Result;
use jwt_split_harness::{Codec, Envoy, Hop, Options, Runtime, Sidecar};
use jwt_split_tests::fixtures::{self, PROTOCOLS, counter, echo};
use jwt_split_tests::stats::Stats;
use jwt_split_tests::{envoys, istio, witness};
use serde_json::json;

const VERSIONS: [&str; 2] = ["1.40.2", "1.39.3"];

#[tokio::test]
async fn either_end_can_be_either_kind_with_the_same_series() -> Result<()> {
    for version in VERSIONS {
        let wasm = envoys::pinned(version, Codec::Nghttp2)?;
        let native = Options { runtime: Runtime::Native, ..wasm.clone() };
        let mut all_series = Vec::new();
        for (caller, receiver) in [(&wasm, &native), (&native, &wasm)] {
            let mut hop = witness::watch(Hop::compressing(&json!({"references": true})));
            (hop.egress.options, hop.ingress.options) = (caller.clone(), receiver.clone());
            let (hop, token) = (hop.start().await?, fixtures::token()?);
            for protocol in PROTOCOLS.into_iter().cycle().take(12) {
                witness::deliver(&hop.client, &echo(protocol, &token)?).await?;
            }
            hop.ingress.wait_for_stat(&counter("ingress_rejoined_reference"), 6).await?;
            all_series.push([series(&hop.egress).await?, series(&hop.ingress).await?]);
        }
        assert!(all_series[0][0].contains("jwt_split_egress_rewritten_inline_total{}"));
        assert_eq!(all_series[0], all_series[1]);
    }
    Ok(())
}

async fn series(envoy: &Envoy) -> Result<BTreeSet<String>> {
    let page = envoy.admin("/stats/prometheus").await?;
    let ours = page.lines().map(|line| line.trim_start_matches("envoy_wasmcustom_"));
    let ours = ours.filter(|line| line.starts_with("jwt_split"));
    Ok(ours.filter_map(|line| Some(line.rsplit_once(' ')?.0.to_owned())).collect())
}

#[tokio::test]
async fn the_static_files_compress_with_their_own_settings() -> Result<()> {
    let [egress, mut ingress] = Sidecar::native();
    ingress.accept_taps();
    let hop = witness::watch(Hop { egress, ingress, ..Hop::plain() });
    let hop = hop.with_options(&envoys::default()?).start().await?;
    let request = echo(PROTOCOLS[0], &fixtures::token()?)?;
    for _ in 0..3 {
        witness::deliver(&hop.client, &request).await?;
    }
    hop.ingress.wait_for_stat(&counter("ingress_rejoined_packed"), 2).await.map(drop)
}

#[tokio::test]
async fn a_wrong_filter_name_is_named() -> Result<()> {
    let [mut egress, _] = Sidecar::native();
    egress.options = envoys::default()?;
    egress.filters[0]["typed_config"]["filter_name"] = "both".into();
    let error = egress.start(&[]).await.err().expect("Envoy started").to_string();
    assert!(error.contains("`filter_name` must be `egress` or `ingress`"), "{error}");
    Ok(())
}

#[tokio::test]
async fn a_real_panic_costs_a_retry_and_logs_no_token() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let library = folder.path().join("broken_clock.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/broken_clock.rs");
    let flags = ["--edition=2024", "--crate-type=cdylib", source, "-o"];
    assert!(Command::new("rustc").args(flags).arg(&library).status()?.success());

    let options =
        Options { runtime: Runtime::Native, preload: Some(library), ..envoys::default()? };
    let config = json!({"references": true, "learn": true});
    let mut hop = witness::watch(Hop::compressing(&config)).with_options(&options);
    istio::eject_after_five_errors(hop.egress.cluster());
    let (hop, token) = (hop.start().await?, fixtures::token()?);
    for envoy in [&hop.ingress, &hop.egress] {
        let switch = envoy.folder().join("broken-clock");
        for protocol in PROTOCOLS {
            let request = echo(protocol, &token)?;
            witness::negotiate(&hop.client, &request).await?;
            fs::write(&switch, "")?;
            let before = hop.server.requests();
            for _ in 0..10 {
                assert!(!witness::deliver(&hop.client, &request).await?);
            }
            assert_eq!(hop.server.requests(), before + 10);
            fs::remove_file(&switch)?;
        }
        let log = envoy.log();
        assert!(log.contains("jwt-split panicked at") && !log.contains("unwrap"), "{log}");
        assert!(!log.contains(&token[50..70]));
    }
    Ok(())
}
