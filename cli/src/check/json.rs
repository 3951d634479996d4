//! Reads Envoy's messages and Kubernetes' resources, written as JSON.

use std::iter;

use serde_json::Value;

/// A part of a document. The documents are kept until the command ends.
pub(super) type Json = &'static Value;

/// Envoy takes each `snake_case` key in camel case too.
pub(super) fn field<'a>(message: &'a Value, snake_case: &str) -> &'a Value {
    let letters = snake_case.bytes().filter(|&byte| byte != b'_');
    let is_same = |key: &str| key.bytes().map(|it| it.to_ascii_lowercase()).eq(letters.clone());
    let in_camel_case = || message.as_object()?.iter().find(|(key, _)| is_same(key)).map(|f| f.1);
    message.get(snake_case).or_else(in_camel_case).unwrap_or(&Value::Null)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn members(value: &Value) -> impl DoubleEndedIterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Protobuf's JSON takes a whole number in quotes, or with a point, too.
pub(super) fn number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (number.fract() == 0.0).then_some(number as u64)
}

/// A resource's namespace, which is empty if it is left to `kubectl`, and its name.
pub(super) fn identity(resource: &Value) -> [&str; 2] {
    ["namespace", "name"].map(|key| text(&resource["metadata"][key]))
}

/// `value`, and all that is inside it.
pub(super) fn descendants(value: &Value) -> impl Iterator<Item = &Value> {
    let mut waiting = vec![value];
    iter::from_fn(move || {
        let next = waiting.pop()?;
        waiting.extend(list(next).iter().rev().chain(members(next).rev().map(|(_, it)| it)));
        Some(next)
    })
}
