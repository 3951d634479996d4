use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Only a hang should reach this, however busy the machine is.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `check` gives a value or an error. Gives up after two minutes, naming `what`.
pub async fn wait_for<T>(
    what: &str,
    mut check: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = check().await? {
            return Ok(value);
        }
        ensure!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
