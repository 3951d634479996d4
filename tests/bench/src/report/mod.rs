//! Writes results as JSON, into a Markdown page, and as charts.

mod chart;
mod table;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use self::chart::{Bar, Panel};
pub(crate) use self::table::{Cell, Table, median};

/// In one of the `pages`, the table replaces what lies between `<!-- NAME -->` and `<!-- end -->`.
pub(crate) fn save(table: &Table, folder: &Path, pages: &[PathBuf]) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{}.json", table.name)), serde_json::to_string(table)? + "\n")?;
    let start = format!("<!-- {} -->\n", table.name);
    for page in pages {
        let text = fs::read_to_string(page)?;
        if let Some((before, rest)) = text.split_once(&start)
            && let Some(end) = rest.find("<!-- end -->")
        {
            let after = &rest[end..];
            return Ok(fs::write(page, format!("{before}{start}{}{after}", table.to_markdown()))?);
        }
    }
    ensure!(pages.is_empty(), "no page has a place for {}", table.name);
    Ok(())
}

/// Draws each chart whose tables are in `folder`, from this run or an earlier one.
pub(crate) fn draw_charts(folder: &Path) -> Result<()> {
    let load = |name: &str| {
        serde_json::from_slice::<Table>(&fs::read(folder.join(format!("{name}.json"))).ok()?).ok()
    };
    let charts = [
        ("headline", load("mesh-10000").map(|table| headline(&table))),
        ("reuse", load("reuse").map(|table| reuse(&table))),
        ("issuers", load("issuers").map(|table| issuers(&table))),
        (
            "latency",
            load("latency-mean").zip(load("latency-p99")).map(|(mean, p99)| latency(&mean, &p99)),
        ),
    ];
    for (name, panels) in charts {
        if let Some(panels) = panels {
            fs::write(folder.join(format!("{name}.svg")), chart::draw(&panels))?;
        }
    }
    Ok(())
}

fn headline(mesh: &Table) -> Vec<Panel> {
    let is_recommended = |name: &str, _| name == "recommended install";
    let title = format!("Bytes a call between proxies, {}", mesh.title);
    let cpu = |cells: &[Cell]| 100.0 * cells[2].value;
    vec![
        panel(&title, mesh, |cells| cells[0].value, is_recommended),
        panel("CPU of all proxies, % of no filter", mesh, cpu, is_recommended),
    ]
}

fn reuse(table: &Table) -> Vec<Panel> {
    let cpu = |runtime: &str, column: usize| {
        let title = format!("CPU, {runtime}, % of no filter, by calls a token");
        panel(&title, table, |cells| 100.0 * cells[column].value, |_, _| true).up_to(170.0)
    };
    let bytes =
        panel("Bytes a request, by calls a token", table, |cells| cells[1].value, |_, _| true);
    vec![bytes, cpu("native", 2), cpu("Wasm", 3)]
}

fn issuers(table: &Table) -> Vec<Panel> {
    let share_of_plain = |column: usize| {
        let title = format!("{}: % of plain bytes", table.columns[column]);
        panel(
            &title,
            table,
            |cells| 100.0 * cells[column].value / cells[0].value,
            |_, _| title.contains("packed"),
        )
        .up_to(70.0)
    };
    vec![share_of_plain(3), share_of_plain(4)]
}

fn latency(mean: &Table, p99: &Table) -> Vec<Panel> {
    let share_of_plain = |measure: &str, table| {
        let title = format!("{measure} latency with native references, % of plain");
        panel(&title, table, |cells| 100.0 * cells[3].value, |_, percent| percent < 100.0)
            .up_to(130.0)
    };
    vec![share_of_plain("Mean", mean), share_of_plain("p99", p99)]
}

fn panel(
    title: &str,
    table: &Table,
    value: impl Fn(&[Cell]) -> f64,
    stands_out: impl Fn(&str, f64) -> bool,
) -> Panel {
    let bars = table.rows.iter().map(|row| {
        let value = value(&row.cells);
        Bar { label: row.name.clone(), value, stands_out: stands_out(&row.name, value) }
    });
    Panel::new(title, bars.collect())
}
