//! From the plan to advice, for a hop with Envoy's defaults: nghttp2 and 4 KiB.

use jwt_split_core::Config;
use jwt_split_traffic::hpack::DEFAULT_TABLE_BYTES;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::configuration;
use super::figures::{amount, dollars, percent, whole};
use crate::read::sums::rounded;
use crate::read::words::count;
use crate::simulate::form::Form;
use crate::simulate::lane::LARGE_TABLE_BYTES;
use crate::simulate::model::{Cost, NGHTTP2, OGHTTP2};
use crate::simulate::money::Money;
use crate::simulate::plan::{Plan, is_clearly_less};
use crate::simulate::usage::Usage;

#[derive(Serialize)]
pub(crate) struct Recommendation {
    pub(crate) format: Form,
    pub(crate) references: bool,
    pub(crate) saving: f64,
    pub(crate) destinations: Vec<String>,
    pub(crate) larger_table_suffices: bool,
    pub(crate) reasons: Vec<String>,
    pub(crate) plugin_config: Option<Map<String, Value>>,
}

/// What the advice rests on.
pub(crate) struct Case<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) all: &'a Usage,
    pub(crate) costs: &'a [Cost],
    pub(crate) money: &'a Money,
    /// With the dictionaries and `headers`.
    pub(crate) config: &'a Config,
    pub(crate) has_responses: bool,
}

impl Case<'_> {
    pub(crate) fn recommend(&self) -> Recommendation {
        let chosen = self.plan.advised();
        let rival = self.rival();
        let reasons = match chosen {
            Form::Plain => [Some(self.against()), None, None, self.few_that_pay()],
            _ => [Some(self.in_favour()), self.references(), self.learning(), self.unlisted()],
        };
        let others = [self.upgrade(), rival.clone(), self.larger_table_too()];
        Recommendation {
            format: self.format(),
            references: chosen == Form::References,
            saving: rounded(self.of_the_whole_hop(chosen)),
            destinations: self.plan.patterns(true),
            larger_table_suffices: rival.is_some(),
            reasons: reasons.into_iter().chain(others).flatten().collect(),
            plugin_config: configuration::keys(self.config, self.plan),
        }
    }

    /// The advised form, less references.
    fn format(&self) -> Form {
        match self.plan.advised() {
            Form::References if self.config.dictionaries.is_empty() => Form::Packed,
            Form::References => Form::Trained,
            form => form,
        }
    }

    fn in_favour(&self) -> String {
        let Plan { form, covered, ranking, .. } = self.plan;
        let references = if *form == Form::References { ", with references" } else { "" };
        let what = format!("jwt-split ({}{references})", self.format().label());
        let share = self.share(self.of_the_whole_hop(*form));
        let (place, saving) = match self.plan.paying().count() {
            paying if paying == ranking.len() => {
                (String::new(), format!("{share} of all bytes on the hop"))
            }
            paying => (
                format!(" for {paying} of {}", count(ranking.len() as u64, "destination")),
                format!(
                    "{} of all bytes there, which is {share} of the whole hop",
                    self.share(covered.saving(*form))
                ),
            ),
        };
        let Money { rate, dollars_saved, native, wasm, .. } = self.money;
        let condition = match self.money.is_loss() {
            true => " only if bandwidth is short, since at these prices it loses money",
            false => "",
        };
        format!(
            "Install {what}{place}{condition}. It saves {saving}: a token costs {} bytes a request \
             instead of {}. At {} requests a second that is {} a month, for {} of CPU with the \
             native module or {} with Wasm.",
            self.token_bytes(*form),
            self.token_bytes(Form::Plain),
            amount(rate.requests_per_second),
            dollars(*dollars_saved),
            dollars(native.dollars),
            dollars(wasm.dollars),
        )
    }

    fn against(&self) -> String {
        format!(
            "Do not install jwt-split for this traffic: it would save {} of all bytes on the hop. A \
             token costs {} bytes, and a request with its response {}.",
            self.share(self.of_the_whole_hop(self.plan.form)),
            self.token_bytes(Form::Plain),
            whole(self.all.for_each_request(self.all.bytes(Form::Plain))),
        )
    }

    fn few_that_pay(&self) -> Option<String> {
        let paying = Some(self.plan.paying().count()).filter(|&paying| paying > 0)?;
        let patterns = match self.plan.patterns(true) {
            patterns if patterns.is_empty() => String::new(),
            patterns => format!(" To split there alone, set `destinations: {}`.", json!(patterns)),
        };
        let destinations = count(paying as u64, "destination");
        Some(format!("It would pay for {destinations} with under a tenth of the tokens.{patterns}"))
    }

    fn learning(&self) -> Option<String> {
        (self.format() == Form::Trained).then(|| {
            "The filters can learn the dictionary by themselves, for a few bytes more a token: with \
             the egress filter upstream of the router, set `learn: true` in place of `dictionaries`."
                .to_owned()
        })
    }

    fn references(&self) -> Option<String> {
        let overlap = match self.plan.covered.http1 {
            0 => "",
            _ => {
                " HTTP/1.1 calls that overlap take a connection each, so multiply --endpoints by \
                 the calls that a worker has under way to one."
            }
        };
        (self.plan.form == Form::References).then(|| {
            format!(
                "References need the egress filter in the router's `upstream_http_filters` \
                 (istio/variants/per-connection, or envoy/egress.yaml), and retries on \
                 `unavailable` and `cancelled`. A WasmPlugin cannot place it there. Without them a \
                 token costs {} bytes.{overlap}",
                self.token_bytes(self.format())
            )
        })
    }

    /// Of the destinations that pay but that `destinations` lacks.
    fn unlisted(&self) -> Option<String> {
        let unlisted = self.plan.paying().filter(|destination| destination.pattern.is_none());
        let saved: f64 = unlisted.map(|it| it.saved_bytes * it.requests as f64).sum();
        (saved > 0.0 && !self.plan.patterns(true).is_empty()).then(|| {
            format!(
                "{} of the saving is at addresses, or at hosts whose names are withheld or unusual. \
                 Add their services to `destinations` yourself.",
                percent(saved / self.plan.covered.saved_bytes(self.plan.form))
            )
        })
    }

    fn upgrade(&self) -> Option<String> {
        let (usage, form) = (self.all, self.plan.form);
        let saving = |form| 1.0 - usage.upgraded_bytes(form) / usage.bytes(Form::Plain);
        (usage.http1 > 0 && usage.with_token > 0).then(|| {
            format!(
                "Upgrading HTTP/1.1 to HTTP/2 between the proxies (Istio's `h2UpgradePolicy`) would \
                 save {} of the hop with no filter, and {} with jwt-split everywhere, against {} \
                 for jwt-split alone.",
                percent(saving(Form::Plain)),
                percent(saving(form)),
                percent(usage.saving(form)),
            )
        })
    }

    /// A change to Envoy alone that does as well as the filters.
    fn rival(&self) -> Option<String> {
        let by_default = |form| self.cost(form, NGHTTP2, DEFAULT_TABLE_BYTES);
        let (plain, best) = (by_default(Form::Plain)?, by_default(self.plan.form)?);
        WITHOUT_FILTERS.into_iter().find_map(|(codec, table_size, change)| {
            let bytes = self.cost(Form::Plain, codec, table_size)?;
            (is_clearly_less(bytes, plain) && !is_clearly_less(best, bytes))
                .then(|| format!("{change} would do as well with no filter: {bytes:.0} bytes."))
        })
    }

    fn larger_table_too(&self) -> Option<String> {
        let cost = |table_size| self.cost(self.plan.form, NGHTTP2, table_size);
        let (best, both) = (cost(DEFAULT_TABLE_BYTES)?, cost(LARGE_TABLE_BYTES)?);
        (self.plan.is_worthwhile && is_clearly_less(both, best)).then(|| {
            format!(
                "jwt-split and a 64 KiB table together reach {both:.0} bytes. For that, raise the \
                 table on both proxies and add `hpack_table_size: {LARGE_TABLE_BYTES}` to \
                 the configuration."
            )
        })
    }

    /// A token's cost over HTTP/2. Codecs and tables are no answer where most is HTTP/1.1.
    fn cost(&self, form: Form, codec: &str, table_size: usize) -> Option<f64> {
        let setting = (form, codec, table_size);
        let found = self.costs.iter().find(|c| (c.format, c.codec, c.table_size) == setting);
        found.filter(|_| self.all.http1 * 2 < self.all.requests).map(|cost| cost.hpack.token_bytes)
    }

    fn token_bytes(&self, form: Form) -> String {
        whole(self.plan.covered.token_bytes(self.plan.covered[form].head))
    }

    fn of_the_whole_hop(&self, form: Form) -> f64 {
        self.plan.covered.saved_bytes(form) / self.all.bytes(Form::Plain)
    }

    fn share(&self, share: f64) -> String {
        format!("{}{}", if self.has_responses { "" } else { "at most " }, percent(share))
    }
}

/// Changes to Envoy alone, smallest first.
const WITHOUT_FILTERS: [(&str, usize, &str); 3] = [
    (NGHTTP2, LARGE_TABLE_BYTES, "A larger table alone (64 KiB)"),
    (OGHTTP2, DEFAULT_TABLE_BYTES, "The oghttp2 codec alone, which indexes `authorization`,"),
    (OGHTTP2, LARGE_TABLE_BYTES, "A larger table alone (64 KiB, with the oghttp2 codec)"),
];
