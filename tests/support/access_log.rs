//! Envoy's access log, among the lines of its own.

use anyhow::Result;
use jwt_split_harness::{Envoy, Sidecar, wait_for};
use serde_json::json;

/// Logs a line in this format for each request.
pub fn enable(sidecar: &mut Sidecar, format: &str) {
    sidecar.manager()["access_log"] = json!([{
        "name": "stdout",
        "typed_config": {
            "@type": "type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog",
            "log_format": {"text_format_source": {"inline_string": format!("{format}\n")}},
        },
    }]);
}

/// Waits for a line that has `start` in it, and gives what follows that.
pub async fn line(envoy: &Envoy, start: &str) -> Result<String> {
    let find = |log: String| Some(log.split_once(start)?.1.split_once('\n')?.0.to_owned());
    wait_for("the access log", async || Ok(find(envoy.log()))).await
}
