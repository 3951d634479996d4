//! Bytes, CPU and memory, in money a month.

use jwt_split_core::Config;
use serde::Serialize;

use super::costs::Costs;
use crate::analyze::options::Prices;
use crate::analyze::simulate::clock::Rate;
use crate::analyze::simulate::usage::{Setup, Usage};
use crate::sums::rounded;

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
                (Costs::of(runtime), all.filtered(runtime).requests / all.requests);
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

const HOURS_A_MONTH: f64 = 730.0;
