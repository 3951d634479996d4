//! The sentences and tables that the text and the page share.

use super::figures::{amount, dollars, percent, whole};
use super::recommend::Verdict;
use super::report::Report;
use super::table::{Table, printable};
use crate::read::census::Traffic;
use crate::read::sums::{Hpack, Share};
use crate::read::words::count;
use crate::simulate::clock::RateSource;
use crate::simulate::cpu::Runtime;
use crate::simulate::destination::Destination;
use crate::simulate::mesh::Mesh;
use crate::simulate::money::Tariff;
use crate::simulate::plan::{Plan, Setup};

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

    fn sections(&self) -> [Section; 3] {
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
    /// Sentences on the traffic and the mesh that the figures are for.
    pub(super) fn basis(&self) -> Vec<String> {
        let Mesh { istio, workers, endpoints, .. } = self.mesh;
        let Tariff { prices, proxies, .. } = &self.money.tariff;
        vec![
            format!(
                "From {} of {}, with {} (--workers), {} (--endpoints) and {} {} in all (--proxies).",
                count(self.traffic.requests, "request"),
                count(self.callers, "caller"),
                count(workers.into(), "worker"),
                count(endpoints.into(), "endpoint"),
                whole(*proxies as f64),
                if istio { "Istio proxies" } else { "stock Envoys" },
            ),
            format!(
                "{} of calls cross zones (--cross-zone) at ${} a GB.",
                percent(prices.cross_zone),
                prices.price_per_gb
            ),
        ]
    }

    pub(super) fn values_title(&self) -> &'static str {
        match self.recommendation.verdict {
            Verdict::Install => "Values for the Helm chart",
            _ => "Values for the Helm chart, to do without a hash",
        }
    }

    pub(super) fn plan_section(&self) -> Section {
        let mut table = Table::new("<>>>>>>");
        table.row(["", "token", "hop", "saved", "cores", "cost", "net"]);
        for (position, plan) in self.plans.iter().enumerate() {
            let mark = if self.recommendation.plan == Some(position) { '>' } else { ' ' };
            table.row([
                format!("{mark} {}", label(plan)),
                whole(plan.token_bytes),
                whole(plan.bytes),
                percent(plan.saving),
                amount(plan.month.cores),
                dollars(plan.month.dollars_spent()),
                dollars(plan.month.net_dollars),
            ]);
        }
        let rate = self.money.tariff.rate;
        let source = match rate.rate_source {
            RateSource::Given => "",
            RateSource::Input => " (as in the input)",
            RateSource::Assumed => " (assumed)",
        };
        let tuned =
            "A tuned Envoy has no filter, but HTTP/2 with oghttp2 and a 64 KiB HPACK table.";
        let has_tuned = self.plans.iter().any(|plan| plan.setup == Setup::TunedEnvoy);
        let rate = amount(rate.requests_per_second);
        Section {
            title: format!("Bytes a request, and a month at {rate} requests a second{source}"),
            table,
            remarks: Vec::from_iter(has_tuned.then(|| tuned.to_owned())),
        }
    }

    pub(super) fn token_sections(&self) -> impl Iterator<Item = Section> {
        let of_traffic = self.traffic.sections().into_iter().filter(|_| self.traffic.tokens > 0);
        of_traffic.chain(self.http2_sections())
    }

    fn http2_sections(&self) -> [Section; 2] {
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
            percent(hop.warm_up_requests as f64 / traffic.requests as f64)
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
        let mut table = Table::new("<>>>>>>");
        table.row(["", "GB saved", "worth", "µs", "CPU", "GB held", "memory"]);
        for plan @ Plan { month, .. } in &self.plans[1..] {
            table.row([
                label(plan),
                amount(month.gb_saved),
                dollars(month.dollars_saved),
                whole(month.microseconds),
                dollars(month.cpu_dollars),
                amount(month.memory_gb),
                dollars(month.memory_dollars),
            ]);
        }
        let prices = self.money.tariff.prices;
        let remark = format!(
            "`µs` is the CPU that the filters add to a request, as measured on one machine with \
             small gRPC calls. A core costs ${} an hour (--price-per-core-hour), and a GB of memory \
             ${} (--price-per-memory-gb-hour).",
            prices.price_per_core_hour, prices.price_per_memory_gb_hour
        );
        Section { title: "The month's money".to_owned(), table, remarks: vec![remark] }
    }
}

pub(super) fn label(plan: &Plan) -> String {
    let (alone, short) = match plan.runtime {
        Some(Runtime::Native) => ("native module", "native"),
        _ => ("recommended install", "recommended"),
    };
    let hash = if plan.needs_hash { " + hash" } else { "" };
    match plan.setup {
        Setup::NoChange => "no change".to_owned(),
        Setup::TunedEnvoy | Setup::TunedEnvoyWithHash => format!("tuned Envoy{hash}"),
        Setup::Recommended => alone.to_owned(),
        Setup::RecommendedWithReferences => format!("{short}{hash} + references"),
        Setup::Base => "plugins-only".to_owned(),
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
