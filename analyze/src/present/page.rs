//! The report, as one HTML page that loads nothing and runs nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{Bar, Chart};
use super::figures::{dollars, percent, whole};
use super::recommend::Verdict;
use super::report::Report;
use super::sections::{Section, label, name};
use super::values;

impl Report {
    /// As HTML.
    pub fn page(&self) -> String {
        render(self)
    }
}

fn render(report: &Report) -> String {
    let (main_notes, other_notes) = report.notes.split_at(report.main_notes);
    let basis = [report.traffic.facts(), report.basis(), main_notes.to_vec()].concat();
    let page = html! {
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
                (verdict(report))
                (section(&report.plan_section(), Some(plan_chart(report))))
                @if let Some(keys) = &report.recommendation.values {
                    section { h2 { (report.values_title()) } pre { (values::yaml(keys)) } }
                }
                (section(&report.money_section(), Some(money_chart(report))))
                @if let Some(destinations) = report.destination_section() {
                    (section(&destinations, destination_chart(report)))
                }
                (list("What this rests on", &basis))
                details {
                    summary { "Tokens and HPACK" }
                    (section(&report.hop_section(), None))
                    @for it in report.token_sections() { (section(&it, None)) }
                    (list("Notes", other_notes))
                }
                footer { "Predicted by jwt-split " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    };
    page.into_string()
}

fn verdict(report: &Report) -> Markup {
    let advice = &report.recommendation;
    html! {
        p.verdict.against[advice.verdict != Verdict::Install] { (advice.reasons[0]) }
        @for reason in &advice.reasons[1..] { p { (prose(reason)) } }
    }
}

fn plan_chart(report: &Report) -> Chart {
    let today = report.plans[0].bytes;
    let bars = report.plans.iter().map(|plan| Bar {
        label: label(plan),
        parts: [today - plan.bytes, plan.bytes],
        value: whole(plan.bytes),
    });
    Chart { legend: ["bytes saved", "left"], bars: bars.collect() }
}

fn money_chart(report: &Report) -> Chart {
    let bars = report.plans[1..].iter().map(|plan| Bar {
        label: label(plan),
        parts: [plan.month.net_dollars, plan.month.dollars_spent()],
        value: dollars(plan.month.net_dollars),
    });
    Chart { legend: ["net", "spent on CPU and memory"], bars: bars.collect() }
}

fn destination_chart(report: &Report) -> Option<Chart> {
    let destinations = report.best_destinations();
    let bars = destinations.iter().map(|it| Bar {
        label: name(it.name.as_deref()),
        parts: [it.saving, 1.0 - it.saving],
        value: percent(it.saving),
    });
    (destinations.len() > 1).then(|| Chart { legend: ["saved", "left"], bars: bars.collect() })
}

fn list(title: &str, sentences: &[String]) -> Markup {
    html! {
        @if !sentences.is_empty() {
            section {
                h2 { (title) }
                ul { @for sentence in sentences { li { (prose(sentence)) } } }
            }
        }
    }
}

fn section(Section { title, table, remarks }: &Section, chart: Option<Chart>) -> Markup {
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
            @for remark in remarks { p.remark { (prose(remark)) } }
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
