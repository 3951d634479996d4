//! The modules themselves.

use std::collections::BTreeSet;

use anyhow::Result;
use jwt_split_harness::modules::{EGRESS, INGRESS, NATIVE};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};
use wasmparser::{Parser, Payload, Validator, WasmFeatures};

/// Calls of proxy-wasm 0.2.1 only: an import that Envoy lacks stops a module from loading. The SDK's
/// traits bring in many that the filters never make.
const ALLOWED_IMPORTS: &str = "
    add_header_map_value call_foreign_function close_stream continue_stream define_metric
    dequeue_shared_queue done enqueue_shared_queue get_buffer_bytes get_current_time_nanoseconds
    get_header_map_pairs get_header_map_size get_header_map_value get_property get_shared_data
    get_status grpc_call grpc_cancel grpc_close grpc_send grpc_stream http_call increment_metric
    log record_metric register_shared_queue remove_header_map_value replace_header_map_value
    resolve_shared_queue send_local_response set_buffer_bytes set_effective_context
    set_header_map_pairs set_property set_shared_data set_tick_period_milliseconds";

#[test]
fn import_only_what_is_allowed() -> Result<()> {
    let mut imports = BTreeSet::new();
    for payload in [EGRESS, INGRESS].into_iter().flat_map(|module| Parser::new(0).parse_all(module))
    {
        let Payload::ImportSection(section) = payload? else { continue };
        for import in section {
            let import = import?;
            assert_eq!(import.module, "env", "{} is not a proxy-wasm call", import.name);
            imports.insert(import.name.to_owned());
        }
    }
    let allowed = ALLOWED_IMPORTS.split_whitespace().map(|call| format!("proxy_{call}")).collect();
    assert!(imports.contains("proxy_log"), "no imports were read");
    assert_eq!(imports.difference(&allowed).next(), None);
    Ok(())
}

/// V8 loads no module that has any on a processor without SSE4.1, such as QEMU's default one, and
/// Envoy then rejects the configuration.
#[test]
fn the_wasm_ones_have_no_vector_instructions() -> Result<()> {
    for module in [EGRESS, INGRESS] {
        Validator::new_with_features(WasmFeatures::WASM2 - WasmFeatures::SIMD)
            .validate_all(module)?;
    }
    Ok(())
}

/// A call that this names belongs in `filter-native/old_glibc.c`.
#[test]
fn the_native_one_needs_no_glibc_after_2_31() -> Result<()> {
    // The reader needs aligned bytes, which embedded ones may not be.
    let bytes = NATIVE.to_vec();
    let module = ElfFile64::<Endianness>::parse(&*bytes)?;
    let versions = module.elf_section_table().versions(module.endian(), &*bytes)?.unwrap();
    let mut calls = Vec::new();
    for symbol in module.dynamic_symbols() {
        let version = versions.version(versions.version_index(module.endian(), symbol.index()))?;
        if let Some(minor) = version.and_then(|version| version.name().strip_prefix(b"GLIBC_2.")) {
            let minor: u32 = str::from_utf8(minor)?.split('.').next().unwrap().parse()?;
            calls.push((symbol.name()?, minor));
        }
    }
    assert!(calls.iter().any(|(name, _)| *name == "malloc"), "no calls were read");
    calls.retain(|(_, minor)| *minor > 31);
    assert_eq!(calls, []);
    Ok(())
}
