//! Reads a file's JSON values or YAML documents.

use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

/// Leaves out empty documents.
pub(crate) fn parse(file: &Path, text: &str) -> Result<Vec<Value>> {
    // YAML would forgive what the filters' JSON parser does not, such as a trailing comma.
    let is_json = is_json_by_name(file).unwrap_or_else(|| text.trim_start().starts_with('{'));
    let mut documents =
        if is_json { json(text).context("not JSON") } else { yaml(text).context("not YAML") }?;
    documents.retain(|document| !document.is_null());
    Ok(documents)
}

/// For text with no name, which need not be what a filter would accept.
pub(crate) fn parse_either(text: &str) -> Result<Vec<Value>> {
    json(text).or_else(|_| yaml(text))
}

/// `None` if the name says neither JSON nor YAML.
pub(crate) fn is_json_by_name(file: &Path) -> Option<bool> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        "json" => Some(true),
        "yaml" | "yml" => Some(false),
        _ => None,
    }
}

fn json(text: &str) -> Result<Vec<Value>> {
    Ok(serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>()?)
}

/// How many more nodes, and bytes of scalars, YAML may come to. Each text adds its own size, so
/// this is what aliases may add to all of them, even those inside ConfigMaps.
static ALLOWANCE: [AtomicUsize; 2] = [AtomicUsize::new(500_000), AtomicUsize::new(8 << 20)];

fn yaml(text: &str) -> Result<Vec<Value>> {
    // Envoy heeds one tag only, on a key whose value is there to hold anchors.
    let text = text.replace("!ignore ", IGNORED);
    let [nodes, bytes] =
        ALLOWANCE.each_ref().map(|it| it.fetch_add(text.len(), Relaxed) + text.len());
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_nodes: nodes, max_events: 2 * nodes, max_total_scalar_bytes: bytes, max_depth: 128,
            max_documents: nodes, max_aliases: nodes, max_anchors: nodes, max_merge_keys: nodes,
            enforce_alias_anchor_ratio: false,
        },
        strict_booleans: true,
        reject_tagged_field_names: false,
        // A line of the file may hold a token.
        with_snippet: false,
    };
    let options = options.with_budget_report(move |used| {
        ALLOWANCE[0].store(nodes.saturating_sub(used.nodes), Relaxed);
        ALLOWANCE[1].store(bytes.saturating_sub(used.total_scalar_bytes), Relaxed);
    });
    let mut documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options)
        .map_err(|it| anyhow!(it.render_with_formatter(&serde_saphyr::UserMessageFormatter)))?;
    documents.iter_mut().for_each(read_as_proxies_get_it);
    Ok(documents)
}

fn read_as_proxies_get_it(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, _| !key.starts_with(IGNORED));
            members.values_mut().for_each(read_as_proxies_get_it);
        }
        Value::Array(items) => items.iter_mut().for_each(read_as_proxies_get_it),
        // Helm writes a million as 1e+06, which Kubernetes takes for a whole number.
        Value::Number(number) => {
            if let Some(float) = number.as_f64().filter(|&float| f64::from(float as u32) == float) {
                *number = (float as u32).into();
            }
        }
        _ => {}
    }
}

const IGNORED: &str = "ignored-by-envoy-";
