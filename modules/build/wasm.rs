//! The proxy-wasm modules.

use std::fs;

use anyhow::{Result, ensure};
use wasm_encoder::{ExportSection, Module, RawSection};
use wasmparser::{Parser, Payload};

use crate::cargo;

const TARGET: &str = "wasm32-unknown-unknown";
const UNUSED_CALLBACKS: &[&str] = &[
    "proxy_on_done",
    "proxy_on_log",
    "proxy_on_request_body",
    "proxy_on_request_trailers",
    "proxy_on_response_body",
    "proxy_on_response_trailers",
];

/// The SDK exports every callback, and Envoy enters the VM for each that it finds, on every request.
pub(crate) fn build(package: &str) -> Result<Vec<u8>> {
    let folder = cargo::build(package, TARGET, "wasm")?;
    let module = fs::read(folder.join(package.replace('-', "_")).with_extension("wasm"))?;
    without_exports(&module, UNUSED_CALLBACKS)
}

fn without_exports(module: &[u8], names: &[&str]) -> Result<Vec<u8>> {
    let mut edited = Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if let Payload::ExportSection(exports) = payload {
            let mut kept = ExportSection::new();
            for export in exports.clone() {
                let export = export?;
                if !names.contains(&export.name) {
                    kept.export(export.name, export.kind.into(), export.index);
                }
            }
            let removed = (exports.count() - kept.len()) as usize;
            ensure!(removed == names.len(), "the module does not export all of {names:?}");
            edited.section(&kept);
        } else if let Some((id, range)) = payload.as_section() {
            edited.section(&RawSection { id, data: &module[range] });
        }
    }
    Ok(edited.finish())
}
