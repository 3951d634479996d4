//! The report, for people.

use std::fmt::{self, Display, Formatter};

use serde_json::Value;

use super::report::{Hpack, Report, Share, Traffic};
use crate::output::{Table, count, printable};
use crate::place::Place;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.traffic)?;
        let hop = if self.istio { "Istio sidecars" } else { "Envoys (for sidecars, add --istio)" };
        writeln!(f, "\nToken cost in bytes a request, between two {hop}")?;
        writeln!(
            f,
            "{}",
            match self.place {
                Place::Upstream =>
                    "Egress filter upstream (for a WasmPlugin, add --place ahead-of-router)",
                Place::AheadOfRouter =>
                    "Egress filter ahead of the router, where references do not work",
            }
        )?;
        writeln!(f, "{}", self.grid(|hpack| format!("{:.0}", hpack.token_bytes)))?;
        writeln!(f, "\nHPACK hit rate of tokens, and churn (bytes evicted a request)")?;
        let table_use = |h: Hpack| format!("{:.0}% {:>5.0}", 100.0 * h.hit_rate, h.churn_bytes);
        writeln!(f, "{}", self.grid(table_use))?;

        if !self.notes.is_empty() {
            writeln!(f, "\nNotes")?;
            self.notes.iter().try_for_each(|note| writeln!(f, "{}", paragraph(note)))?;
        }
        write!(f, "\nRecommendation")?;
        let reasons = &self.recommendation.reasons;
        reasons.iter().try_for_each(|reason| write!(f, "\n{}", paragraph(reason)))?;

        let Some(config) = &self.recommendation.plugin_config else { return Ok(()) };
        write!(
            f,
            "\n\n# For both filters\npluginConfig:{}",
            if config.is_empty() { " {}" } else { "" }
        )?;
        // JSON strings are YAML too, whatever is in them.
        config.iter().try_for_each(|(key, value)| match value {
            Value::Array(items) => {
                write!(f, "\n  {key}:")?;
                items.iter().try_for_each(|item| write!(f, "\n    - {item}"))
            }
            _ => write!(f, "\n  {key}: {value}"),
        })
    }
}

impl Report {
    /// A row for each format, a column for each codec and table size.
    fn grid(&self, cell: impl Fn(Hpack) -> String) -> Table {
        let mut table = Table::new("<>>>>");
        for (number, row) in self.costs.chunk_by(|a, b| a.format == b.format).enumerate() {
            if number == 0 {
                let titles = row.iter().map(|c| format!("{} {} KiB", c.codec, c.table_size / 1024));
                table.row([String::new()].into_iter().chain(titles));
            }
            let cells = row.iter().map(|cost| cell(cost.hpack));
            table.row([row[0].format.label().to_owned()].into_iter().chain(cells));
        }
        table
    }
}

impl Display for Traffic {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (tokens, length) = (self.requests_with_token, &self.token_length);
        let percent = |part: f64| format!("{:.0}%", 100.0 * part / tokens as f64);
        writeln!(f, "Traffic")?;
        let (requests, share) = (count(self.requests, "request"), tokens * 100 / self.requests);
        writeln!(f, "  {requests}, {share}% with a JWT")?;
        let distinct = count(self.distinct_tokens, "distinct token");
        writeln!(f, "  {distinct}, {:.1} requests for each", self.requests_per_token)?;
        writeln!(
            f,
            "  Token length: min {}, median {}, p99 {}, max {}; of that the signature {:.0}",
            length.min, length.median, length.p99, length.max, self.signature_length
        )?;
        if let Some(Hpack { token_bytes, hit_rate, churn_bytes }) = self.captured {
            writeln!(
                f,
                "  As captured: {token_bytes:.0} bytes a token, HPACK hit rate {:.0}%, churn \
                 {churn_bytes:.0} bytes a request",
                100.0 * hit_rate
            )?;
        }

        let mut issuers = Table::new(">><");
        issuers.row(["requests", "length", "issuer"]);
        for issuer in &self.issuers {
            let length = format!("{:.0}", issuer.mean_length);
            issuers.row([percent(issuer.requests as f64), length, name(issuer)]);
        }
        let mut claims = Table::new(">><");
        claims.row(["of token", "length", "claim"]);
        for claim in &self.claims {
            let share = percent(claim.requests as f64 * claim.mean_length / length.mean);
            claims.row([share, format!("{:.0}", claim.mean_length), name(claim)]);
        }
        writeln!(f, "\nIssuers\n{issuers}\n\nHeaviest claims\n{claims}")
    }
}

fn name(share: &Share) -> String {
    match share.name.as_deref() {
        None => "(withheld: shared by fewer subjects than --min-subjects)".to_owned(),
        Some("") => "(none)".to_owned(),
        Some(name) => printable(name.as_bytes()),
    }
}

/// A list item, wrapped to fit a terminal.
fn paragraph(text: &str) -> String {
    let mut lines = vec!["  -".to_owned()];
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < 80) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("    {word}")),
        }
    }
    lines.join("\n")
}
