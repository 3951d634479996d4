//! A running Envoy's counters and gauges.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jwt_split_harness::{Envoy, wait_for};

/// Reads the admin API's `/stats`.
#[expect(async_fn_in_trait, reason = "nothing is generic over it")]
pub trait Stats {
    /// Those whose names contain `part`, even if they were never set.
    async fn stats(&self, part: &str) -> Result<BTreeMap<String, u64>>;

    /// One counter or gauge. It is an error if Envoy has none of that name.
    async fn stat(&self, name: &str) -> Result<u64> {
        self.stats(name).await?.remove(name).with_context(|| format!("Envoy has no stat {name}"))
    }

    /// Waits until a stat exists and reaches `at_least`, and returns it. The filters' stats lag.
    async fn wait_for_stat(&self, name: &str, at_least: u64) -> Result<u64> {
        let reached =
            async || Ok(self.stats(name).await?.remove(name).filter(|value| *value >= at_least));
        wait_for(&format!("{name} to reach {at_least}"), reached).await
    }
}

impl Stats for Envoy {
    async fn stats(&self, part: &str) -> Result<BTreeMap<String, u64>> {
        let page = self.admin("/stats").await?;
        let lines = page.lines().filter_map(|line| line.rsplit_once(": "));
        let wanted = lines.filter(|(name, _)| name.contains(part));
        Ok(wanted.filter_map(|(name, value)| Some((name.into(), value.parse().ok()?))).collect())
    }
}
