//! The settings in `istio/base`.

use anyhow::Result;
use serde_json::json;

use crate::checkout::{Checkout, PLUGINS_ONLY, RECOMMENDED};
use crate::mesh::configuration;

#[test]
#[ignore = "needs kubectl"]
fn they_reach_both_runtimes_and_the_egress_filters_own_keys_win() -> Result<()> {
    let checkout = Checkout::new()?;
    checkout.add_dictionary("shared")?;
    let key = r#""destinations":"#;
    checkout.edit("istio/base/egress.yaml", key, &format!(r#""dictionaries": ["own"], {key}"#))?;
    for folder in [RECOMMENDED, PLUGINS_ONLY] {
        checkout.cover_as_needed(folder)?;
        for filter in checkout.render(folder)? {
            let is_egress = filter["metadata"]["labels"]["app.kubernetes.io/component"] == "egress";
            let lines = configuration(&filter).map(|config| &config["dictionaries"]);
            assert_eq!(lines, Some(&json!([if is_egress { "own" } else { "shared" }])), "{folder}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs kubectl"]
fn plugins_only_is_refused_until_a_service_is_covered() -> Result<()> {
    let error = Checkout::new()?.render(PLUGINS_ONLY).unwrap_err().to_string();
    assert!(error.contains("covered_destinations.0` is missing"), "{error}");
    Ok(())
}
