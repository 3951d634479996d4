//! The report, as one HTML page that loads nothing and runs nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{Bar, Chart};
use super::configuration;
use super::figures::{amount, dollars, percent, whole};
use super::report::Report;
use super::sections::{Section, name};
use crate::simulate::form::Form;

impl Report {
    /// As HTML.
    pub fn page(&self) -> String {
        render(self)
    }
}

fn render(report: &Report) -> String {
    let has_tokens = report.traffic.tokens > 0;
    let basis = [report.traffic.facts(), report.setting(), report.notes.clone()].concat();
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
                @if has_tokens {
                    (tiles(report))
                    (section(&report.hop_section(), Some(hop_chart(report))))
                    (section(&report.money_section(), Some(money_chart(report))))
                    @if let Some(destinations) = report.destination_section() {
                        (section(&destinations, destination_chart(report)))
                    }
                }
                (list("Before you decide", &report.recommendation.reasons[1..]))
                (list("What this rests on", &basis))
                @if has_tokens { (details(report)) }
                footer { "Predicted by jwt-split " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    };
    page.into_string()
}

fn verdict(report: &Report) -> Markup {
    let advice = &report.recommendation;
    let is_against = advice.format == Form::Plain || report.money.is_loss();
    html! { p.verdict.against[is_against] { (advice.reasons[0]) } }
}

fn tiles(report: &Report) -> Markup {
    let money = &report.money;
    let (saving, saved) = match report.recommendation.format {
        Form::Plain => {
            let planned = report.hop.formats.iter().find(|cost| cost.format == money.format);
            (planned.map_or(0.0, |cost| cost.saving), "would be saved")
        }
        _ => (report.recommendation.saving, "saved"),
    };
    let at_most = if report.hop.has_responses { "" } else { ", at most" };
    html! {
        div.tiles {
            p { b { (percent(saving)) } "of all bytes on the hop " (saved) (at_most) }
            p { b { (amount(money.gb_saved)) } "GB " (saved) " a month" }
            @for (runtime, spent) in money.runtimes() {
                p { b { (dollars(spent.net_dollars)) } "a month after CPU, " (runtime) }
            }
        }
    }
}

fn hop_chart(report: &Report) -> Chart {
    let with_token = report.traffic.requests_with_token as f64 / report.traffic.requests as f64;
    let bars = report.hop.formats.iter().map(|cost| {
        let token = cost.token_bytes * with_token;
        Bar {
            label: cost.format.label().to_owned(),
            parts: [token, cost.bytes - token],
            value: whole(cost.bytes),
        }
    });
    Chart { legend: ["token", "everything else"], bars: bars.collect() }
}

fn money_chart(report: &Report) -> Chart {
    let bar =
        |label: String, parts: [f64; 2]| Bar { label, parts, value: dollars(parts[0] + parts[1]) };
    let cpu = report.money.runtimes().map(|(runtime, spent)| match spent.dollars {
        ..0.0 => bar(format!("CPU, {runtime}"), [-spent.dollars, 0.0]),
        _ => bar(format!("CPU, {runtime}"), [0.0, spent.dollars]),
    });
    let traffic = bar("traffic".to_owned(), [report.money.dollars_saved, 0.0]);
    Chart { legend: ["saved", "spent"], bars: [traffic].into_iter().chain(cpu).collect() }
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

fn details(report: &Report) -> Markup {
    html! {
        details {
            summary { "For whoever installs it" }
            @if let Some(keys) = &report.recommendation.plugin_config {
                pre { (configuration::yaml(keys)) }
            }
            @for it in report.traffic.sections().iter().chain(&report.http2_sections()) {
                (section(it, None))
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
