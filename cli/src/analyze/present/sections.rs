//! The sentences, tables and charts that the text and the page share.

use super::chart::{Bar, Chart};
use super::figures::{amount, dollars, percent, whole};
use super::report::{Money, Report};
use crate::analyze::options::Mesh;
use crate::analyze::price::money::Tariff;
use crate::analyze::price::plan::Plan;
use crate::analyze::read::census::{Lengths, Share, Traffic};
use crate::analyze::simulate::clock::RateSource;
use crate::output::{count, printable};
use crate::table::Table;

pub(super) struct Section {
    pub(super) title: String,
    pub(super) table: Table,
    pub(super) chart: Option<Chart>,
    /// A paragraph to go below the table.
    pub(super) remark: Option<String>,
}

impl Report {
    pub(super) fn plan_section(&self) -> Section {
        let (mut table, mut bars) = (Table::new("<>>>>>>"), Vec::new());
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
            let parts = [self.plans[0].bytes - plan.bytes, plan.bytes];
            bars.push(Bar { label: label(plan), parts, value: whole(plan.bytes) });
        }
        let Money { tariff, zone_local_dollars, wasm_break_even, native_break_even } = self.money;
        let source = match tariff.rate.rate_source {
            RateSource::Given => "",
            RateSource::Input => " (as in the input)",
            RateSource::Assumed => " (assumed)",
        };
        let rate = amount(tariff.rate.requests_per_second);
        let [wasm, native] = [wasm_break_even, native_break_even]
            .map(|share| share.map_or("no share".to_owned(), percent));
        let remark = format!(
            "{} of calls cross zones (--cross-zone), at ${} a GB. The filters break even at \
             {wasm} in Wasm, and at {native} natively. Keeping every call in its zone would save \
             {} a month, in place of any plan.",
            percent(tariff.prices.cross_zone),
            tariff.prices.price_per_gb,
            dollars(zone_local_dollars),
        );
        Section {
            title: format!("Bytes a request, and a month at {rate} requests a second{source}"),
            table,
            chart: Some(Chart { legend: ["bytes saved", "left"], bars }),
            remark: Some(remark),
        }
    }

    /// The traffic and the mesh that the figures are for.
    pub(super) fn basis(&self) -> String {
        let Mesh { istio, workers, endpoints, .. } = self.mesh;
        format!(
            "From {} of {}, with {} (--workers), {} (--endpoints) and {} {} in all (--proxies).",
            count(self.traffic.requests, "request"),
            count(self.callers, "caller"),
            count(workers.into(), "worker"),
            count(endpoints.into(), "endpoint"),
            whole(self.money.tariff.proxies as f64),
            if istio { "Istio proxies" } else { "stock Envoys" },
        )
    }

    pub(super) fn detail_sections(&self) -> Vec<Section> {
        let tokens = self.traffic.sections().into_iter().filter(|_| self.traffic.tokens > 0);
        [self.money_section(), self.destination_section()].into_iter().chain(tokens).collect()
    }

    fn money_section(&self) -> Section {
        let (mut table, mut bars) = (Table::new("<>>>>>>"), Vec::new());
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
            let parts = [month.net_dollars, month.dollars_spent()];
            bars.push(Bar { label: label(plan), parts, value: dollars(month.net_dollars) });
        }
        let Tariff { prices, .. } = self.money.tariff;
        let remark = format!(
            "`µs` is the CPU that the filters add to a request, as measured on one machine with \
             small gRPC calls. A core costs ${} an hour (--price-per-core-hour), and a GB of memory \
             ${} (--price-per-memory-gb-hour).",
            prices.price_per_core_hour, prices.price_per_memory_gb_hour
        );
        let chart = Some(Chart { legend: ["net", "spent on CPU and memory"], bars });
        Section { title: "The month's money".to_owned(), table, chart, remark: Some(remark) }
    }

    fn destination_section(&self) -> Section {
        let (mut table, mut bars) = (Table::new(">>>>><"), Vec::new());
        table.row(["requests", "bytes", "saved", "share", "pays", "destination"]);
        for it in self.destinations.iter().take(SHOWN_DESTINATIONS) {
            let [requests, bytes, saved] =
                [it.requests as f64, it.bytes, it.saved_bytes].map(whole);
            let (label, value) = (name(it.name.as_deref()), percent(it.saving));
            let pays = if it.pays { "yes" } else { "no" };
            table.row([&*requests, &bytes, &saved, &value, pays, &label]);
            bars.push(Bar { label, parts: [it.saving, 1.0 - it.saving], value });
        }
        let more = self.destinations.len() - bars.len();
        Section {
            title: "Destinations, by bytes saved with the filters".to_owned(),
            table,
            chart: (bars.len() > 1).then_some(Chart { legend: ["saved", "left"], bars }),
            remark: (more > 0).then(|| format!("--json lists {more} more.")),
        }
    }
}

impl Traffic {
    fn sections(&self) -> [Section; 3] {
        let section =
            |title: &str, heading: [&str; 3], shares: &[Share], part: &dyn Fn(&Share) -> f64| {
                let mut table = Table::new(">><");
                table.row(heading);
                for it in shares {
                    table.row([percent(part(it)), whole(it.mean_length), name(it.name.as_deref())]);
                }
                Section { title: title.to_owned(), table, chart: None, remark: None }
            };
        let Lengths { min, median, p99, max, mean } = self.token_length;
        let of_requests = |share: &Share| share.requests as f64 / self.requests as f64;
        let of_tokens = |share: &Share| share.requests as f64 / self.tokens as f64;
        let of_text = |share: &Share| of_tokens(share) * share.mean_length / mean;
        let remark = Some(format!(
            "These hold {}, of length {min} to {max}: median {median}, p99 {p99}. Cookies hold {}.",
            count(self.distinct_tokens, "distinct token"),
            count(self.cookie_tokens, "token"),
        ));
        let headers =
            section("Headers", ["requests", "length", "header"], &self.headers, &of_requests);
        [
            Section { remark, ..headers },
            section("Issuers", ["tokens", "length", "issuer"], &self.issuers, &of_tokens),
            section("Heaviest claims", ["of token", "length", "claim"], &self.claims, &of_text),
        ]
    }
}

fn label(plan: &Plan) -> String {
    let steps = Vec::from_iter(plan.steps.iter().map(|taken| taken.step.names().0));
    if steps.is_empty() { "no change".to_owned() } else { steps.join(" + ") }
}

/// A name from the traffic, with nothing in it that could steer a terminal or reorder text.
fn name(name: Option<&str>) -> String {
    match name {
        None => "(withheld: shared by fewer subjects than --min-subjects)".to_owned(),
        Some("") => "(none)".to_owned(),
        Some(name) => printable(name.as_bytes()),
    }
}

const SHOWN_DESTINATIONS: usize = 20;
