//! The report, as one HTML page that loads nothing and runs nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::report::Report;
use super::sections::Section;
use super::verdict::Verdict;

pub(crate) fn render(report: &Report) -> Markup {
    let advice = &report.recommendation;
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (TITLE) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (TITLE) }
                p.verdict.against[advice.verdict != Verdict::Install] { (advice.reasons[0]) }
                @for reason in &advice.reasons[1..] { p { (prose(reason)) } }
                (section(&report.plan_section()))
                p { (report.basis()) }
                ul { @for note in &report.traffic.notes { li { (prose(note)) } } }
                @for script in &advice.commands { pre { (script) } }
                @for it in report.detail_sections() { (section(&it)) }
                footer { "Predicted by jwt-split " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    }
}

fn section(Section { title, table, chart, remark }: &Section) -> Markup {
    html! {
        section {
            h2 { (title) }
            @if let Some(chart) = chart { (chart) }
            div.scrolls {
                table {
                    @for (number, row) in table.cells().enumerate() {
                        tr {
                            @for (cell, is_number) in row {
                                @if number == 0 { th.number[is_number] { (cell) } }
                                @else { td.number[is_number] { (cell) } }
                            }
                        }
                    }
                }
            }
            @if let Some(remark) = remark { p.remark { (prose(remark)) } }
        }
    }
}

/// A sentence, with what it has in backticks as code.
fn prose(text: &str) -> Markup {
    html! {
        @for (number, piece) in text.split('`').enumerate() {
            @if number % 2 == 0 { (piece) } @else { code { (piece) } }
        }
    }
}

const TITLE: &str = "Is jwt-split worth it for this traffic?";
