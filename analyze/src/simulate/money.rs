//! Bytes, CPU and memory, in money a month.

use jwt_split_core::Config;
use serde::Serialize;

use super::clock::Rate;
use super::usage::{Setup, Usage};
use crate::read::sums::rounded;

#[derive(Clone, Copy, Serialize, clap::Args)]
#[command(next_help_heading = "Money (the defaults are assumptions)")]
pub(crate) struct Prices {
    /// What a GB costs between zones, both ends' charges together
    #[arg(long, value_name = "DOLLARS", default_value_t = 0.02, value_parser = amount)]
    pub(crate) price_per_gb: f64,

    /// The share of calls that cross zones, as 0.5 or 50%; the default is that of three zones
    #[arg(long, value_name = "SHARE", default_value_t = 0.67, value_parser = share)]
    pub(crate) cross_zone: f64,

    /// What one core costs for an hour
    #[arg(long, value_name = "DOLLARS", default_value_t = 0.04, value_parser = amount)]
    pub(crate) price_per_core_hour: f64,

    /// What a GB of memory costs for an hour
    #[arg(long, value_name = "DOLLARS", default_value_t = 0.005, value_parser = amount)]
    pub(crate) price_per_memory_gb_hour: f64,
}

/// All that turns the input into a month's bill.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Tariff {
    #[serde(flatten)]
    pub(crate) rate: Rate,
    #[serde(flatten)]
    pub(crate) prices: Prices,
    /// How many load the filters.
    pub(crate) proxies: u64,
}

/// A month of traffic like the input's, under one plan.
#[derive(Serialize)]
pub(crate) struct Month {
    pub(crate) gb_saved: f64,
    pub(crate) dollars_saved: f64,
    pub(crate) microseconds: f64,
    pub(crate) cores: f64,
    pub(crate) cpu_dollars: f64,
    pub(crate) memory_gb: f64,
    pub(crate) memory_dollars: f64,
    pub(crate) net_dollars: f64,
}

impl Month {
    /// CPU and memory together.
    pub(crate) fn dollars_spent(&self) -> f64 {
        self.cpu_dollars + self.memory_dollars
    }
}

impl Tariff {
    /// `saved_bytes` is a mean for a request.
    pub(super) fn month(&self, all: &Usage, saved_bytes: f64, setup: Setup) -> Month {
        let (rate, prices, proxies) =
            (self.rate.requests_per_second, self.prices, self.proxies as f64);
        let (mut microseconds, mut memory_bytes) = (0.0, 0.0);
        if let Some(runtime) = setup.runtime {
            let (costs, compressed) =
                (runtime.costs(), all.filtered(runtime).requests / all.requests);
            microseconds = compressed * costs.compressing + (1.0 - compressed) * costs.passing;
            memory_bytes = proxies * costs.megabytes * 1e6;
        }
        if setup.references {
            // At worst every token is cached, until each receiver's store is full.
            let Config { reference_seconds, reference_store_bytes, .. } = Config::default();
            let cached = all.token_length / all.requests * rate * f64::from(reference_seconds);
            memory_bytes += cached.min(proxies * f64::from(reference_store_bytes));
        }
        let (cores, memory_gb) = (microseconds * rate / 1e6, memory_bytes / 1e9);
        let dollars_saved = self.across_zones(saved_bytes) * prices.cross_zone;
        let cpu_dollars = cores * HOURS_A_MONTH * prices.price_per_core_hour;
        let memory_dollars = memory_gb * HOURS_A_MONTH * prices.price_per_memory_gb_hour;
        Month {
            gb_saved: rounded(self.gigabytes(saved_bytes)),
            dollars_saved: rounded(dollars_saved),
            microseconds: rounded(microseconds),
            cores: rounded(cores),
            cpu_dollars: rounded(cpu_dollars),
            memory_gb: rounded(memory_gb),
            memory_dollars: rounded(memory_dollars),
            net_dollars: rounded(dollars_saved - cpu_dollars - memory_dollars),
        }
    }

    /// What these bytes on each request would cost in a month, if every call crossed zones.
    pub(crate) fn across_zones(&self, bytes: f64) -> f64 {
        self.gigabytes(bytes) * self.prices.price_per_gb
    }

    fn gigabytes(&self, bytes: f64) -> f64 {
        bytes * self.rate.requests_per_second * HOURS_A_MONTH * 3600.0 / 1e9
    }
}

/// Requests a second, as a user writes them.
pub(super) fn parse_rate(text: &str) -> Result<f64, &'static str> {
    number(text, 0.001, 1e9).ok_or("expected a number from 0.001 to 1e9, such as 2500")
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = number(text.strip_prefix('$').unwrap_or(text), 0.0, 1e6);
    amount.ok_or("expected a number from 0 to 1e6, such as 0.02")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = match text.strip_suffix('%') {
        Some(percent) => number(percent, 0.0, 100.0).map(|percent| percent / 100.0),
        None => number(text, 0.0, 1.0),
    };
    share.ok_or("expected 0 to 1, or 0% to 100%")
}

fn number(text: &str, least: f64, most: f64) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (least..=most).contains(number))
}

const HOURS_A_MONTH: f64 = 730.0;
