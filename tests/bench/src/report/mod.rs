//! Writes results as JSON, into a Markdown page, and as the README's chart.

mod chart;
mod table;

use std::{fs, path::Path};

use anyhow::{Context, Result};

use self::chart::{Bar, Panel};
pub(crate) use self::table::{Cell, Table, median};

/// In the `page`, the table replaces what lies between `<!-- NAME -->` and `<!-- end -->`.
pub(crate) fn save(table: &Table, folder: &Path, page: Option<&Path>) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{}.json", table.name)), serde_json::to_string(table)? + "\n")?;
    if table.name == "mesh-10000" {
        fs::write(folder.join("headline.svg"), headline(table))?;
    }
    let Some(page) = page else { return Ok(()) };
    let (text, start) = (fs::read_to_string(page)?, format!("<!-- {} -->\n", table.name));
    let (before, after) = text
        .split_once(&start)
        .and_then(|(before, rest)| Some((before, &rest[rest.find("<!-- end -->")?..])))
        .with_context(|| format!("{} has no place for {}", page.display(), table.name))?;
    Ok(fs::write(page, format!("{before}{start}{}{after}", table.to_markdown()))?)
}

fn headline(mesh: &Table) -> String {
    let panel = |title: &str, column: usize, scale: f64| {
        let bars = mesh.rows.iter().map(|row| Bar {
            label: row.name.clone(),
            value: scale * row.cells[column].value,
            stands_out: row.name.contains("Wasm") || row.name.contains("native"),
        });
        Panel::new(title, bars.collect())
    };
    chart::draw(&[
        panel(&format!("Bytes a call between proxies, {}", mesh.title), 0, 1.0),
        panel("CPU of all proxies, % of no change", 2, 100.0),
    ])
}
