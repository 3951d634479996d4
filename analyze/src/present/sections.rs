//! The sentences and tables that the text and the page share.

use super::figures::{amount, dollars, percent, whole};
use super::report::Report;
use super::table::{Table, printable};
use crate::read::census::Traffic;
use crate::read::sums::{Hpack, Share};
use crate::read::words::count;
use crate::simulate::clock::RateSource;
use crate::simulate::form::Form;
use crate::simulate::mesh::Mesh;
use crate::simulate::money::Money;
use crate::simulate::place::Place;
use crate::simulate::plan::Destination;

pub(super) struct Section {
    pub(super) title: String,
    pub(super) table: Table,
    /// Sentences to go below the table.
    pub(super) remarks: Vec<String>,
}

impl Section {
    fn new(title: impl Into<String>, table: Table) -> Self {
        Self { title: title.into(), table, remarks: Vec::new() }
    }
}

impl Traffic {
    pub(super) fn facts(&self) -> Vec<String> {
        let (requests, length) = (count(self.requests, "request"), &self.token_length);
        let share = self.requests_with_token * 100 / self.requests;
        let mut facts = vec![format!("{requests}, {share}% with a JWT in a header of its own")];
        if self.lost_requests > 0 {
            facts.push(format!("{} lost", count(self.lost_requests, "more request")));
        }
        if self.tokens > 0 {
            let distinct = count(self.distinct_tokens, "distinct token");
            facts.push(format!("{distinct}, {:.1} requests for each", self.requests_per_token));
            facts.push(format!(
                "Token length: min {}, median {}, p99 {}, max {}; of that the signature {:.0}",
                length.min, length.median, length.p99, length.max, self.signature_length
            ));
        }
        if let Some(Hpack { token_bytes, hit_rate, churn_bytes }) = self.captured {
            facts.push(format!(
                "As captured: {token_bytes:.0} token bytes a request, HPACK hit rate {:.0}%, churn \
                 {churn_bytes:.0} bytes",
                100.0 * hit_rate
            ));
        }
        if self.cookie_tokens > 0 {
            facts.push(format!(
                "In cookies: {} of {:.0} characters on average",
                count(self.cookie_tokens, "token"),
                self.cookie_token_length
            ));
        }
        facts
    }

    pub(super) fn sections(&self) -> [Section; 3] {
        let section =
            |title, heading: [&str; 3], shares: &[Share], part: &dyn Fn(&Share) -> f64| {
                let mut table = Table::new(">><");
                table.row(heading);
                for share in shares {
                    let length = whole(share.mean_length);
                    table.row([percent(part(share)), length, name(share.name.as_deref())]);
                }
                Section::new(title, table)
            };
        let of_requests = |share: &Share| share.requests as f64 / self.requests as f64;
        let of_tokens = |share: &Share| share.requests as f64 / self.tokens as f64;
        let of_text = |share: &Share| of_tokens(share) * share.mean_length / self.token_length.mean;
        [
            section("Headers", ["requests", "length", "header"], &self.headers, &of_requests),
            section("Issuers", ["tokens", "length", "issuer"], &self.issuers, &of_tokens),
            section("Heaviest claims", ["of token", "length", "claim"], &self.claims, &of_text),
        ]
    }
}

impl Report {
    /// The mesh that the figures are for.
    pub(super) fn setting(&self) -> Vec<String> {
        let Mesh { istio, place, workers, endpoints, .. } = self.mesh;
        let ends = if istio { "Istio sidecars" } else { "Envoys (for sidecars, add --istio)" };
        let place = match place {
            Place::Upstream => "upstream (for a WasmPlugin, add --place ahead-of-router)",
            Place::AheadOfRouter => "ahead of the router, where references do not work",
        };
        let mut lines = vec![
            format!("Between two {ends}"),
            format!("Egress filter {place}"),
            format!(
                "{} a caller (--workers), {} a destination (--endpoints)",
                count(workers.into(), "worker"),
                count(endpoints.into(), "endpoint")
            ),
        ];
        if workers > 1 && self.traffic.captured.is_some() {
            lines.push("As in Envoy, one worker serves all of a captured connection".to_owned());
        }
        lines
    }

    pub(super) fn http2_sections(&self) -> [Section; 2] {
        let title = match self.hop.http1_requests {
            0 => "Token cost in bytes a request, by HTTP/2 codec and table size",
            _ => {
                "Token cost in bytes a request after an upgrade to HTTP/2, by codec and table size"
            }
        };
        let table_use = |h: Hpack| format!("{:.0}% {:>5.0}", 100.0 * h.hit_rate, h.churn_bytes);
        [
            Section::new(title, self.grid(|hpack| format!("{:.0}", hpack.token_bytes))),
            Section::new(
                "HPACK hit rate of tokens, and churn (bytes evicted a request)",
                self.grid(table_use),
            ),
        ]
    }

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

    pub(super) fn hop_section(&self) -> Section {
        let (hop, traffic) = (&self.hop, &self.traffic);
        let columns = if hop.http1_requests > 0 { 7 } else { 5 };
        let mut table = Table::new(&"<>>>>>>"[..columns]);
        let heading = ["", "token", "cold", "all", "saved", "as HTTP/2", "saved"];
        table.row(&heading[..columns]);
        for cost in &hop.formats {
            let cells = [
                cost.format.label().to_owned(),
                whole(cost.token_bytes),
                whole(cost.cold_token_bytes),
                whole(cost.bytes),
                percent(cost.saving),
                whole(cost.http2_bytes),
                percent(1.0 - cost.http2_bytes / hop.formats[0].bytes),
            ];
            table.row(&cells[..columns]);
        }
        let protocol = match hop.http1_requests {
            0 => "HTTP/2".to_owned(),
            all if all == traffic.requests => "HTTP/1.1".to_owned(),
            some => format!("{} HTTP/1.1", percent(some as f64 / traffic.requests as f64)),
        };
        let remark = format!(
            "`all` is everything both ways, with bodies and responses. `cold` is the token's cost \
             from a cold start, when {} ({}) would travel whole to negotiate.",
            count(hop.warm_up_requests, "request"),
            percent(hop.warm_up_requests as f64 / traffic.requests_with_token as f64)
        );
        Section {
            title: format!("Bytes a request on the hop ({protocol})"),
            table,
            remarks: vec![remark],
        }
    }

    /// Those that save the most. None if the input names no destination.
    pub(super) fn best_destinations(&self) -> &[Destination] {
        match &self.destinations[..] {
            [only] if only.name.as_deref() == Some("") => &[],
            all => &all[..all.len().min(SHOWN_DESTINATIONS)],
        }
    }

    pub(super) fn destination_section(&self) -> Option<Section> {
        let shown = Some(self.best_destinations()).filter(|shown| !shown.is_empty())?;
        let mut table = Table::new(">>>>><");
        table.row(["requests", "bytes", "saved", "share", "pays", "destination"]);
        for it in shown {
            table.row([
                whole(it.requests as f64),
                whole(it.bytes),
                whole(it.saved_bytes),
                percent(it.saving),
                if it.pays { "yes" } else { "no" }.to_owned(),
                name(it.name.as_deref()),
            ]);
        }
        let more = (self.destinations.len() - shown.len()) as u64;
        Some(Section {
            title: format!("Destinations, by bytes saved in all ({})", self.money.format.label()),
            table,
            remarks: Vec::from_iter((more > 0).then(|| format!("--json lists {more} more."))),
        })
    }

    pub(super) fn money_section(&self) -> Section {
        let Money { rate, prices, gb_saved, dollars_saved, .. } = &self.money;
        let mut table = Table::new("<>>>>>");
        table.row(["", "GB saved", "worth", "cores spent", "cost", "net"]);
        for (runtime, spent) in self.money.runtimes() {
            table.row([
                runtime.to_owned(),
                amount(*gb_saved),
                dollars(*dollars_saved),
                amount(spent.cores),
                dollars(spent.dollars),
                dollars(spent.net_dollars),
            ]);
        }
        let source = match rate.rate_source {
            RateSource::Given => "as given",
            RateSource::Input => "as in the input",
            RateSource::Assumed => "assumed",
        };
        let anyway = match self.recommendation.format {
            Form::Plain => ", if it were installed anyway",
            _ => "",
        };
        let remarks = vec![
            format!(
                "Assumes ${} a GB (--price-per-gb) for the {} of calls that cross zones \
                 (--cross-zone), and ${} a core-hour (--price-per-core-hour).",
                prices.price_per_gb,
                percent(prices.cross_zone),
                prices.price_per_core_hour
            ),
            format!(
                "CPU is one machine's, measured on small gRPC calls: the filters add {} µs a \
                 request as Wasm, and {} µs as the native module.",
                whole(self.money.wasm.microseconds),
                whole(self.money.native.microseconds)
            ),
        ];
        let title = format!(
            "A month at {} requests a second ({source}){anyway}",
            amount(rate.requests_per_second)
        );
        Section { title, table, remarks }
    }
}

/// A name from the traffic, with nothing in it that could steer a terminal or reorder text.
pub(super) fn name(name: Option<&str>) -> String {
    match name {
        None => "(withheld: shared by fewer subjects than --min-subjects)".to_owned(),
        Some("") => "(none)".to_owned(),
        Some(name) => printable(name.as_bytes()),
    }
}

const SHOWN_DESTINATIONS: usize = 20;
