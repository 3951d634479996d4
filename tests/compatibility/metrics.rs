//! The series that dashboards and alerts name.

use std::collections::BTreeSet;

use anyhow::Result;
use jwt_split_harness::{Server, Sidecar};
use serde_json::json;

use crate::{Release, assert_nothing_lost, today};

#[tokio::test]
#[ignore = "needs the earlier releases"]
async fn every_series_is_still_there_with_its_type() -> Result<()> {
    let config = json!({"references": true});
    for release in Release::all()? {
        let old_config = if release.is_first() { &json!({}) } else { &config };
        for (role, old, current) in [
            ("egress", release.egresses(old_config)?, today::egresses(&config)?),
            ("ingress", release.ingresses(old_config)?, today::ingresses(&config)?),
        ] {
            let mut before = BTreeSet::new();
            for (_, sidecar) in old {
                before.extend(series(sidecar).await?);
            }
            let example = format!("jwt_split_{role}_token_bytes_after_total counter");
            for (name, sidecar) in current {
                println!("{role}: {name}");
                assert_nothing_lost(&release, &before, &series(sidecar).await?, &example);
            }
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
