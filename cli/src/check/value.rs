//! Reads Envoy's messages, written as JSON.

use std::iter;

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

/// Protobuf's JSON takes a whole number in quotes, or with a point, too.
pub(super) fn number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (number.fract() == 0.0).then_some(number as u64)
}

/// `value`, and all that is inside it.
pub(super) fn descendants(value: &Value) -> impl Iterator<Item = &Value> {
    let mut waiting = vec![value];
    iter::from_fn(move || {
        let next = waiting.pop()?;
        waiting.extend(list(next).iter().rev());
        waiting.extend(next.as_object().into_iter().flat_map(|fields| fields.values().rev()));
        Some(next)
    })
}
