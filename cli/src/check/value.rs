//! Reads Envoy's messages, written as JSON.

use serde_json::Value;

/// Envoy takes each `snake_case` key in camel case too.
pub(super) fn field<'a>(message: &'a Value, snake_case: &str) -> &'a Value {
    let is_same = |key: &str| {
        let letters = |text: &'_ str| text.replace('_', "").to_ascii_lowercase();
        key.len() < snake_case.len() && letters(key) == letters(snake_case)
    };
    let in_camel_case = || message.as_object()?.iter().find(|(key, _)| is_same(key)).map(|f| f.1);
    message.get(snake_case).or_else(in_camel_case).unwrap_or(&Value::Null)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
