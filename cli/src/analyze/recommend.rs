//! From the predicted costs to advice, for a hop with Envoy's defaults: nghttp2 and 4 KiB.

use jwt_split_core::Config;
use serde_json::{Map, Value, json};

use super::model::{self, DEFAULT_TABLE, LARGE_TABLE, NGHTTP2, OGHTTP2};
use super::report::{Form, Recommendation};
use super::simulation::Prediction;

pub(super) fn recommend(prediction: &Prediction) -> Recommendation {
    let cost = |form, codec, table_size| {
        let setting = (form, codec, table_size);
        let found = prediction.costs.iter().find(|c| (c.format, c.codec, c.table_size) == setting);
        found.map_or(f64::INFINITY, |cost| cost.hpack.token_bytes)
    };
    let by_default = |form| cost(form, NGHTTP2, DEFAULT_TABLE);
    let simplest_good = |best, next| match is_clearly_less(by_default(next), by_default(best)) {
        true => next,
        false => best,
    };
    let without_references =
        [Form::Packed, Form::Parts, Form::Trained].into_iter().fold(Form::Plain, simplest_good);
    let chosen = simplest_good(without_references, Form::References);
    let references = chosen == Form::References;
    let format = match (references, prediction.config.dictionaries.is_empty()) {
        (false, _) => chosen,
        (true, true) => Form::Packed,
        (true, false) => Form::Trained,
    };
    let (plain, best) = (by_default(Form::Plain), by_default(chosen));

    let mut reasons = vec![match format {
        Form::Plain => format!(
            "Do not install jwt-split for this traffic: a token costs {plain:.0} bytes a request, \
             and no format takes much off that."
        ),
        _ => format!(
            "Install jwt-split ({}{}). With Envoy's defaults a token then costs {best:.0} bytes a \
             request instead of {plain:.0}, {:.0}% less.",
            format.label(),
            if references { ", with references" } else { "" },
            100.0 * (1.0 - best / plain)
        ),
    }];
    if references {
        reasons.push(format!(
            "References need the egress filter in the router's `upstream_http_filters` \
             (istio/variants/per-connection, or envoy/egress.yaml), and retries on `unavailable`. \
             A WasmPlugin cannot place it there. Without them a token costs {:.0} bytes.",
            by_default(format)
        ));
    }

    let rival = WITHOUT_FILTERS.into_iter().find(|&(codec, table_size, _)| {
        let bytes = cost(Form::Plain, codec, table_size);
        is_clearly_less(bytes, plain) && !is_clearly_less(best, bytes)
    });
    if let Some((codec, table_size, change)) = rival {
        let bytes = cost(Form::Plain, codec, table_size);
        reasons.push(format!("{change} would do as well with no filter: {bytes:.0} bytes."));
    }
    let both = cost(chosen, NGHTTP2, LARGE_TABLE);
    if format != Form::Plain && is_clearly_less(both, best) {
        reasons.push(format!(
            "jwt-split and a 64 KiB table together reach {both:.0} bytes. For that, raise the table \
             on both proxies and add `hpack_table_size: {LARGE_TABLE}` to the configuration."
        ));
    }

    let plugin_config = model::configure(&prediction.config, chosen).map(|c| without_defaults(&c));
    let larger_table_suffices = rival.is_some();
    Recommendation { format, references, larger_table_suffices, reasons, plugin_config }
}

/// Whether the difference is worth a change: a tenth, and more than a few bytes.
fn is_clearly_less(bytes: f64, than: f64) -> bool {
    bytes < than * 0.9 && bytes < than - 10.0
}

fn without_defaults(config: &Config) -> Map<String, Value> {
    let (defaults, config) = (json!(Config::default()), json!(config));
    let keys = config.as_object().into_iter().flatten();
    keys.filter(|&(key, value)| defaults[key] != *value)
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect()
}

/// Changes to Envoy alone, smallest first.
const WITHOUT_FILTERS: [(&str, u32, &str); 3] = [
    (NGHTTP2, LARGE_TABLE, "A larger table alone (64 KiB)"),
    (OGHTTP2, DEFAULT_TABLE, "The oghttp2 codec alone, which indexes `authorization`,"),
    (OGHTTP2, LARGE_TABLE, "A larger table alone (64 KiB, with the oghttp2 codec)"),
];
