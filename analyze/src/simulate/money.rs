//! Bytes, CPU and memory, in money a month.

use jwt_split_core::Config;
use serde::Serialize;

use super::clock::Rate;
use super::cpu::Runtime;
use super::form::Form;
use super::usage::Usage;
use crate::read::sums::rounded;

#[derive(Clone, Copy, Serialize, clap::Args)]
#[command(next_help_heading = "Money (the defaults are assumptions)")]
pub struct Prices {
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
#[derive(Serialize)]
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
    /// The filters, if there are any, run on `all` requests and compress those that are `covered`.
    pub(crate) fn month(
        &self,
        all: &Usage,
        covered: &Usage,
        form: Form,
        runtime: Option<Runtime>,
    ) -> Month {
        let Self { rate: Rate { requests_per_second, .. }, prices, .. } = *self;
        let a_second = |total: f64| all.for_each_request(total) * requests_per_second;
        let gb_saved = a_second(covered.saved_bytes(form)) * HOURS_A_MONTH * 3600.0 / 1e9;
        let dollars_saved = gb_saved * prices.cross_zone * prices.price_per_gb;

        let microseconds = runtime.map_or(0.0, |runtime| {
            all.requests as f64 * runtime.passing() + beyond_passing(covered, form, runtime)
        });
        let cores = a_second(microseconds) / 1e6;
        let cpu_dollars = cores * HOURS_A_MONTH * prices.price_per_core_hour;

        // Each token that is not sent as a reference may be cached.
        let Config { reference_seconds, reference_store_bytes, .. } = Config::default();
        let sent_in_full = covered.token_length as f64 * (1.0 - covered.reference_share(form));
        let cached = match form {
            Form::LearnedReferences => a_second(sent_in_full) * f64::from(reference_seconds),
            _ => 0.0,
        };
        let cached = cached.min(self.proxies as f64 * f64::from(reference_store_bytes));
        let loaded = self.proxies as f64 * runtime.map_or(0.0, Runtime::memory_bytes);
        let memory_gb = (loaded + cached) / 1e9;
        let memory_dollars = memory_gb * HOURS_A_MONTH * prices.price_per_memory_gb_hour;
        Month {
            gb_saved: rounded(gb_saved),
            dollars_saved: rounded(dollars_saved),
            microseconds: rounded(all.for_each_request(microseconds)),
            cores: rounded(cores),
            cpu_dollars: rounded(cpu_dollars),
            memory_gb: rounded(memory_gb),
            memory_dollars: rounded(memory_dollars),
            net_dollars: rounded(dollars_saved - cpu_dollars - memory_dollars),
        }
    }

    /// Whether filters that run anyway had better leave these requests alone.
    pub(crate) fn loses(&self, usage: &Usage, form: Form, runtime: Runtime) -> bool {
        let Prices { price_per_gb, cross_zone, price_per_core_hour, .. } = self.prices;
        let saved = usage.saved_bytes(form) / 1e9 * cross_zone * price_per_gb;
        let spent = beyond_passing(usage, form, runtime) / 3600e6 * price_per_core_hour;
        usage.with_token > 0 && saved < spent
    }
}

/// The microseconds that compressing takes in all, over what the filters take anyway.
fn beyond_passing(usage: &Usage, form: Form, runtime: Runtime) -> f64 {
    let token_length = usage.token_length as f64 / usage.with_token.max(1) as f64;
    let compressing = runtime.compressing(token_length, usage.reference_share(form));
    usage.with_token as f64 * (compressing - runtime.passing())
}

/// Requests a second, as a user writes them.
pub fn parse_rate(text: &str) -> Result<f64, &'static str> {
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
