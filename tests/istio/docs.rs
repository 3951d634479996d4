//! The manual, as something to run and to hold against the code.

use std::fs;

use anyhow::{Context, Result};
use jwt_split_core::{EgressOutcome, IngressOutcome, Total};

use crate::checkout::ROOT;

fn page(name: &str) -> Result<String> {
    Ok(fs::read_to_string(format!("{ROOT}/docs/{name}.md"))?)
}

/// The first block of code on a page that has these words.
pub(crate) fn snippet(name: &str, words: &str) -> Result<String> {
    let page = page(name)?;
    let block = page.split("```").skip(1).step_by(2).find(|block| block.contains(words));
    let (_language, code) = block.and_then(|it| it.split_once('\n')).context(words.to_owned())?;
    Ok(code.into())
}

#[test]
fn every_counter_is_explained() -> Result<()> {
    let (troubleshooting, monitoring) = (page("troubleshooting")?, page("monitoring")?);
    let egress = EgressOutcome::ALL.iter().map(|it| (it.label(), &troubleshooting));
    let ingress = IngressOutcome::ALL.iter().map(|it| (it.label(), &troubleshooting));
    let totals = Total::ALL.iter().map(|it| (it.label(), &monitoring));
    for (label, page) in egress.chain(ingress).chain(totals) {
        let mut rows = page.lines().filter(|line| line.starts_with('|'));
        assert!(rows.any(|row| row.contains(&format!("`{label}`"))), "{label}");
    }
    Ok(())
}
