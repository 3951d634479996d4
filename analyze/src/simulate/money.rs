//! Bytes and CPU, in money a month.

use serde::Serialize;

use super::clock::Rate;
use super::cpu;
use super::form::Form;
use super::plan::Plan;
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
}

/// A month of traffic like the input's.
#[derive(Serialize)]
pub(crate) struct Money {
    /// What would be installed, even where that is not recommended.
    pub(crate) format: Form,
    #[serde(flatten)]
    pub(crate) rate: Rate,
    #[serde(flatten)]
    pub(crate) prices: Prices,
    pub(crate) gb_saved: f64,
    pub(crate) dollars_saved: f64,
    pub(crate) wasm: Spending,
    pub(crate) native: Spending,
}

#[derive(Serialize)]
pub(crate) struct Spending {
    pub(crate) microseconds: f64,
    pub(crate) cores: f64,
    pub(crate) dollars: f64,
    pub(crate) net_dollars: f64,
}

impl Money {
    /// The filters run on `all` requests, and split only those of the plan.
    pub(crate) fn new(plan: &Plan, all: &Usage, rate: Rate, prices: Prices) -> Self {
        let Plan { form, covered, .. } = plan;
        let requests = rate.requests_per_second * HOURS_A_MONTH * 3600.0;
        let gb_saved = all.for_each_request(covered.saved_bytes(*form)) * requests / 1e9;
        let dollars_saved = gb_saved * prices.cross_zone * prices.price_per_gb;

        let (split, passed) = (covered.with_token, all.requests - covered.with_token);
        let mean = |total: u64| total as f64 / split.max(1) as f64;
        let references = if *form == Form::References { mean(covered.references) } else { 0.0 };
        let spending = |runtime: cpu::Runtime| {
            let splitting = runtime.splitting(mean(covered.token_length), references);
            let microseconds =
                all.for_each_request(split as f64 * splitting + passed as f64 * runtime.passing());
            let cores = microseconds * rate.requests_per_second / 1e6;
            let dollars = cores * HOURS_A_MONTH * prices.price_per_core_hour;
            Spending {
                microseconds: rounded(microseconds),
                cores: rounded(cores),
                dollars: rounded(dollars),
                net_dollars: rounded(dollars_saved - dollars),
            }
        };
        Self {
            format: *form,
            rate,
            prices,
            gb_saved: rounded(gb_saved),
            dollars_saved: rounded(dollars_saved),
            wasm: spending(cpu::WASM),
            native: spending(cpu::NATIVE),
        }
    }

    pub(crate) fn is_loss(&self) -> bool {
        self.wasm.net_dollars < 0.0 && self.native.net_dollars < 0.0
    }

    pub(crate) fn runtimes(&self) -> [(&'static str, &Spending); 2] {
        [("Wasm", &self.wasm), ("native", &self.native)]
    }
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
