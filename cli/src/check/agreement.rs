//! Where egress and ingress filters disagree. Any egress filter may call any ingress filter.

use jwt_split_core::{Config, Dictionary, Side};
use serde_json::{Value, json};

use super::finding::Finding;
use super::json::{members, text};
use super::plugin::Plugin;
use super::settings::searches;

type Filters<'a> = [(&'a Plugin, &'a Config)];

pub(super) fn warnings(plugins: &[Plugin], schema: &Value) -> Vec<Finding> {
    let all = |side| -> Vec<_> {
        let plugins = plugins.iter().filter(|plugin| plugin.side == Some(side));
        plugins.filter_map(|plugin| Some((plugin, plugin.config.as_ref().ok()?))).collect()
    };
    let (egresses, ingresses) = (all(Side::Egress), all(Side::Ingress));
    let mut findings = Vec::new();
    let mut warn = |plugin: &Plugin, texts: Vec<String>| {
        findings.extend(texts.iter().map(|text| Finding::new("warning", &plugin.label, text)));
    };
    for &(plugin, config) in &egresses {
        warn(plugin, cannot_restore(config, &ingresses));
        warn(plugin, misplaced_keys(config, "Ingress:", &ingresses, schema));
    }
    for &(plugin, config) in &ingresses {
        warn(plugin, never_sent(config, &egresses));
        warn(plugin, misplaced_keys(config, "Egress:", &egresses, schema));
    }
    findings
}

/// What this egress filter would send, and some ingress filter would not take.
fn cannot_restore(egress: &Config, ingresses: &Filters<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut require = |what: &str, effect: &str, is_met: &dyn Fn(&Config) -> bool| {
        let failing = ingresses.iter().find(|(_, config)| !is_met(config));
        warnings.extend(failing.map(|(ingress, _)| format!("{what} {}; {effect}", ingress.label)));
    };
    let or_fail =
        |effect| if egress.negotiate { effect } else { "with `negotiate: false`, such calls fail" };
    let (unused, still_sent) =
        ("it goes unused there", "with `negotiate: false` it is still sent, so retire it here too");
    for it in &egress.dictionaries {
        let (name, effect) = (name(it), if egress.negotiate { unused } else { still_sent });
        require(&format!("{name} is missing from"), or_fail(unused), &|other| reads(other, it));
        let is_in_use = |other: &Config| !other.retired_dictionaries.contains(it);
        require(&format!("{name} is retired in"), effect, &is_in_use);
    }
    for it in &egress.retired_dictionaries {
        let what = format!("retired {} is missing from", name(it));
        require(&what, "calls of those who still use it fail", &|other| reads(other, it));
    }
    for header in &egress.headers {
        let what = format!("header `{header}` is missing from");
        require(&what, or_fail("its tokens stay whole"), &|it| has_header(header, egress, it));
    }
    if egress.negotiate && egress.references {
        require("`references` is off in", "none are sent there", &|it| it.references);
    }
    if egress.negotiate && egress.learn {
        require("`learn` is off in", "nothing is taught there", &|it| it.learn);
    }
    let is_as_high = |other: &Config| other.max_token_bytes >= egress.max_token_bytes;
    require("`max_token_bytes` is lower in", or_fail("longer tokens stay whole"), &is_as_high);
    warnings
}

/// Whether the `other` end takes tokens in a header that this `one` lists.
fn has_header(header: &str, one: &Config, other: &Config) -> bool {
    let has = |wanted| other.headers.iter().any(|name| name == wanted);
    has(header) || searches(one) && searches(other) || header == "authorization" && has("*")
}

fn reads(ingress: &Config, dictionary: &Dictionary) -> bool {
    ingress.dictionaries.contains(dictionary) || ingress.retired_dictionaries.contains(dictionary)
}

/// What this ingress filter takes, and no egress filter would send.
fn never_sent(ingress: &Config, egresses: &Filters<'_>) -> Vec<String> {
    let is_unused = |is_used: &dyn Fn(&Config) -> bool| {
        !egresses.is_empty() && !egresses.iter().any(|(_, config)| is_used(config))
    };
    let dictionaries = (ingress.dictionaries.iter())
        .filter(|dictionary| is_unused(&|other| other.dictionaries.contains(dictionary)))
        .map(name);
    let headers = (ingress.headers.iter())
        .filter(|header| *header != "*" && is_unused(&|other| has_header(header, ingress, other)))
        .map(|header| format!("header `{header}`"));
    let references = (ingress.references && is_unused(&|other| other.references))
        .then(|| "`references`".to_owned());
    let warning = |what| format!("{what} goes unused: no egress filter has it in use");
    dictionaries.chain(headers).chain(references).map(warning).collect()
}

/// Keys that are set here, where they are ignored, and not so in any of the `readers`. The
/// schema's description of such a key starts with `prefix`.
fn misplaced_keys(
    config: &Config,
    prefix: &str,
    readers: &Filters<'_>,
    schema: &Value,
) -> Vec<String> {
    let values = json!(config);
    let is_misplaced = |(key, property): &(&String, &Value)| {
        text(&property["description"]).starts_with(prefix)
            && values[key] != property["default"]
            && !readers.is_empty()
            && !readers.iter().any(|(_, other)| json!(other)[key] == values[key])
    };
    let warning = |(key, _)| format!("`{key}` has no effect here: set it on the other filter");
    members(&schema["properties"]).filter(is_misplaced).map(warning).collect()
}

fn name(dictionary: &Dictionary) -> String {
    format!("dictionary {:08x}", dictionary.id())
}
