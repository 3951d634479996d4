//! Writes results as JSON, into a Markdown page, and as charts.

mod chart;
mod table;

use std::{fs, path::Path};

use anyhow::{Context, Result};

use self::chart::{Bar, Panel};
pub(crate) use self::table::{Cell, Table};

/// In `page`, the table replaces what lies between `<!-- NAME -->` and `<!-- end -->`.
pub(crate) fn save(table: &Table, folder: &Path, page: Option<&Path>) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{}.json", table.name)), serde_json::to_string(table)? + "\n")?;
    if let Some(page) = page {
        let (text, start) = (fs::read_to_string(page)?, format!("<!-- {} -->\n", table.name));
        let (before, after) = text
            .split_once(&start)
            .and_then(|(before, rest)| Some((before, &rest[rest.find("<!-- end -->")?..])))
            .with_context(|| format!("{} has no place for {}", page.display(), table.name))?;
        fs::write(page, format!("{before}{start}{}{after}", table.to_markdown()))?;
    }
    Ok(())
}

/// Draws each chart whose tables are in `folder`, from this run or an earlier one.
pub(crate) fn draw_charts(folder: &Path) -> Result<()> {
    let load = |name: &str| {
        serde_json::from_slice::<Table>(&fs::read(folder.join(format!("{name}.json"))).ok()?).ok()
    };
    let charts = [
        (
            "headline",
            load("token-bytes").zip(load("cpu-1")).map(|(bytes, cpu)| headline(&bytes, &cpu)),
        ),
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

fn headline(bytes: &Table, cpu: &Table) -> Vec<Panel> {
    vec![
        panel(&bytes.title, bytes, |cells| cells[0].value, is_ours).first(7),
        panel(
            "CPU of both Envoys, % of no filter, 1 KB tokens",
            cpu,
            |cells| 100.0 * cells[0].value,
            |name, _| name != "no filter",
        )
        .first(7),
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
            |_, _| is_ours(&title, 0.0),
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

fn is_ours(name: &str, _: f64) -> bool {
    name.contains("packed") || name.contains("references")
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
