//! Finds an access log's records in whatever a collector has put around them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Deserializer, Map, Value};

type Object = Map<String, Value>;

/// Those at any depth of `json`, as objects or as text. `layers` counts the texts around it.
pub(super) fn in_json(json: &Value, layers: usize) -> Vec<Object> {
    let inner = |json| in_json(json, layers);
    match json {
        Value::String(text) if layers < MAX_LAYERS => in_text(text, layers + 1),
        Value::Array(items) => match items.iter().map(attribute).collect::<Option<Object>>() {
            Some(attributes) => in_json(&attributes.into(), layers),
            None => items.iter().flat_map(inner).collect(),
        },
        Value::Object(object) => match object.keys().find_map(|key| prefix_of_record(key)) {
            // The keys may have been flattened, as in `log.bytes_sent`.
            Some(prefix) => {
                let bare = |(key, value): (&String, &Value)| {
                    Some((key.strip_prefix(prefix)?.to_owned(), value.clone()))
                };
                vec![object.iter().filter_map(bare).collect()]
            }
            // One that was parsed may be there as text too.
            None => object.values().map(inner).find(|it| !it.is_empty()).unwrap_or_default(),
        },
        _ => Vec::new(),
    }
}

/// Those of a line with any prefix: Istio's text or JSON, perhaps quoted as logfmt or CSV do it.
fn in_text(line: &str, layers: usize) -> Vec<Object> {
    let is_csv = line.contains(r#"{"""#) || line.contains(r#"] """#);
    let line = if is_csv { &line.replace(r#""""#, r#"""#) } else { line };
    if let Some(fields) = ISTIO_TEXT.captures(line) {
        let field = |name: &str| Some((name.to_owned(), fields.name(name)?.as_str().into()));
        return vec![ISTIO_TEXT.capture_names().flatten().filter_map(field).collect()];
    }
    let mut end = 0;
    for start in JSON_START.find_iter(line).map(|found| found.start()).take(MAX_STARTS) {
        let mut values = Deserializer::from_str(&line[start..]).into_iter();
        let Some(Ok(json)) = (start >= end).then(|| values.next()).flatten() else { continue };
        match in_json(&json, layers) {
            none if none.is_empty() => end = start + values.byte_offset(),
            records => return records,
        }
    }
    Vec::new()
}

fn prefix_of_record(key: &str) -> Option<&str> {
    let suffixes = ["bytes_sent", "response_bytes", "upstream_cluster"];
    let prefix = suffixes.iter().find_map(|suffix| key.strip_suffix(suffix))?;
    (prefix.is_empty() || prefix.ends_with('.')).then_some(prefix)
}

/// OpenTelemetry writes a member as `{"key": "path", "value": {"stringValue": "/"}}`.
fn attribute(item: &Value) -> Option<(String, Value)> {
    let value = item["value"].as_object()?.values().next().cloned().unwrap_or_default();
    Some((item["key"].as_str()?.to_owned(), value))
}

static JSON_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{ *"|"\{ *\\"|"\[[0-9]"#).expect("a constant"));
const MAX_STARTS: usize = 8;
const MAX_LAYERS: usize = 4;

/// Istio's default format, and Envoy's, which has fewer fields. A token is in what was added to it.
static ISTIO_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        \[(?<start_time>[^\[\]\ ]+)\] \ "[^\ ]+ \ (?<path>[^\ ]+) \ (?<protocol>[^\ ]+)" \ [0-9]+ \ .+?
        \ (?<bytes_received>[0-9]+) \ (?<bytes_sent>[0-9]+) \ [-0-9]+ \ [-0-9]+
        \ "[^"]*" \ ".*?" \ "[^"]*" \ "(?<authority>[^"]*)" \ "(?<upstream_host>[^"]*)"
        (?: \ (?<upstream_cluster>[^\ "]+) \ (?<upstream_local_address>[^\ "]+)
            \ (?<downstream_local_address>[^\ "]+) \ (?<downstream_remote_address>[^\ "]+) )?
        (?<rest>.*)"#;
    Regex::new(pattern).expect("a constant")
});
