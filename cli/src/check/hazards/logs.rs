//! Finds the request headers that access logs print.

use serde_json::Value;

use super::hazard::{Hazard, Origin};
use crate::check::value::{descendants, field, list, text};

/// For the logs anywhere in a part of Envoy's configuration.
pub(super) fn in_envoy(origin: Origin<'_>, message: &Value) -> Vec<Hazard> {
    let logs = descendants(message)
        .flat_map(|part| [field(part, "access_log"), field(part, "upstream_log")]);
    logs.flat_map(|log| printed_by(origin, log)).collect()
}

/// `log` is a format, or a logger's settings.
pub(super) fn printed_by(origin: Origin<'_>, log: &Value) -> Vec<Hazard> {
    let headers = descendants(log).flat_map(|part| {
        let listed = list(field(part, "additional_request_headers_to_log")).iter().map(text);
        listed.chain(in_format(text(part)))
    });
    headers.map(|header| origin.logged(header)).collect()
}

/// `%REQ(a?b):10%` prints header `a`, or else `b`.
fn in_format(format: &str) -> impl Iterator<Item = &str> {
    ["%REQ(", "%REQUEST_HEADER(", "%REQ_WITHOUT_QUERY("]
        .into_iter()
        .flat_map(|command| format.split(command).skip(1))
        .filter_map(|rest| rest.split_once(')'))
        .flat_map(|(names, _)| names.split('?'))
}
