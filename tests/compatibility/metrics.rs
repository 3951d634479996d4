//! The series that dashboards and alerts name.

use std::collections::BTreeSet;

use anyhow::Result;
use jwt_split_harness::{Server, Sidecar};
use serde_json::json;

use crate::{assert_nothing_lost, baseline, today};

#[tokio::test]
#[ignore = "needs the build of 0.1.0"]
async fn every_series_is_still_there_with_its_type() -> Result<()> {
    let config = json!({});
    for (role, old, current) in [
        ("egress", baseline::egress(&config)?, today::egresses(&config)?),
        ("ingress", baseline::ingress(&config)?, today::ingresses(&config)?),
    ] {
        let before = series(old).await?;
        let example = format!("jwt_split_{role}_token_bytes_after_total counter");
        for (name, sidecar) in current {
            println!("{role}: {name}");
            assert_nothing_lost(&before, &series(sidecar).await?, &example);
        }
    }
    Ok(())
}

/// The name and type of each.
async fn series(sidecar: Sidecar) -> Result<BTreeSet<String>> {
    let server = Server::start().await?;
    let page = sidecar.start(&[server.address()]).await?.admin("/stats/prometheus").await?;
    let declared = page.lines().filter_map(|line| line.strip_prefix("# TYPE "));
    Ok(declared.filter(|series| series.starts_with("jwt_split_")).map(String::from).collect())
}
