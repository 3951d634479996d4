//! Where egress and ingress filters disagree. Any egress filter may call any ingress filter.

use jwt_split_core::{Config, Dictionary};
use serde_json::{Value, json};

use super::plugin::{Plugin, Role};
use super::settings::searches;

type Side<'a> = [(&'a Plugin, &'a Config)];

pub(super) fn warnings<'a>(plugins: &'a [Plugin], schema: &Value) -> Vec<(&'a Plugin, String)> {
    let side = |role| -> Vec<_> {
        let plugins = plugins.iter().filter(|plugin| plugin.role == Some(role));
        plugins.filter_map(|plugin| Some((plugin, plugin.config.as_ref().ok()?))).collect()
    };
    let (egresses, ingresses) = (side(Role::Egress), side(Role::Ingress));
    let mut warnings = Vec::new();
    for &(plugin, config) in &egresses {
        let misplaced = misplaced_keys(config, Role::Ingress, &ingresses, schema);
        let half_retired = half_retired(config, &ingresses);
        let texts =
            [cannot_rejoin(config, &ingresses), half_retired, misplaced].into_iter().flatten();
        warnings.extend(texts.map(|text| (plugin, text)));
    }
    for &(plugin, config) in &ingresses {
        let misplaced = misplaced_keys(config, Role::Egress, &egresses, schema);
        let texts = never_sent(config, &egresses).into_iter().chain(misplaced);
        warnings.extend(texts.map(|text| (plugin, text)));
    }
    warnings
}

/// What this egress filter would send, and some ingress filter would not take.
fn cannot_rejoin(egress: &Config, ingresses: &Side<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut require = |what: String, negotiated: &str, is_met: &dyn Fn(&Config) -> bool| {
        if let Some((ingress, _)) = ingresses.iter().find(|(_, config)| !is_met(config)) {
            let effect = match egress.negotiate {
                true => negotiated,
                false => "with `negotiate: false`, such calls fail",
            };
            warnings.push(format!("{what} {}; {effect}", ingress.label));
        }
    };
    for dictionary in &egress.dictionaries {
        let what = format!("{} is missing from", name(dictionary));
        require(what, "it goes unused there", &|other| reads(other, dictionary));
    }
    for header in &egress.headers {
        let what = format!("header `{header}` is missing from");
        require(what, "its tokens stay whole", &|other| has_header(header, egress, other));
    }
    if egress.references && egress.negotiate {
        require("`references` is off in".into(), "none are sent there", &|other| other.references);
    }
    if egress.learn && egress.negotiate {
        require("`learn` is off in".into(), "nothing is taught there", &|other| other.learn);
    }
    require("`max_token_bytes` is lower in".into(), "longer tokens stay whole", &|other| {
        other.max_token_bytes >= egress.max_token_bytes
    });
    warnings
}

/// The dictionaries that this egress filter and some ingress filter do not retire together.
fn half_retired(egress: &Config, ingresses: &Side<'_>) -> Vec<String> {
    let effect = match egress.negotiate {
        true => "it goes unused there",
        false => "with `negotiate: false` it is still sent, so retire it here too",
    };
    let there = egress.dictionaries.iter().filter_map(|one| {
        let (ingress, _) =
            ingresses.iter().find(|(_, other)| other.retired_dictionaries.contains(one))?;
        Some(format!("{} is retired in {}; {effect}", name(one), ingress.label))
    });
    let here = egress.retired_dictionaries.iter().filter_map(|one| {
        let (ingress, _) = ingresses.iter().find(|(_, other)| !reads(other, one))?;
        Some(format!(
            "retired {} is missing from {}; calls of those who still use it fail",
            name(one),
            ingress.label
        ))
    });
    there.chain(here).collect()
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
fn never_sent(ingress: &Config, egresses: &Side<'_>) -> Vec<String> {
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

/// Keys that are set here, where they are ignored, and not so in any filter that reads them.
fn misplaced_keys(
    config: &Config,
    reader: Role,
    readers: &Side<'_>,
    schema: &Value,
) -> Vec<String> {
    let values = json!(config);
    let is_misplaced = |(key, property): &(&String, &Value)| {
        let description = property["description"].as_str().unwrap_or_default();
        description.starts_with(reader.description_prefix())
            && values[key] != property["default"]
            && !readers.is_empty()
            && !readers.iter().any(|(_, other)| json!(other)[key] == values[key])
    };
    let properties = schema["properties"].as_object().into_iter().flatten();
    let warning = |(key, _)| format!("`{key}` has no effect here: set it on the other filter");
    properties.filter(is_misplaced).map(warning).collect()
}

fn name(dictionary: &Dictionary) -> String {
    format!("dictionary {:08x}", dictionary.id())
}
