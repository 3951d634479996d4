//! `jwt-split check`

mod agreement;
mod bare;
mod collisions;
mod envoy;
mod find;
mod gateway;
mod hazards;
mod istio;
mod plugin;
mod reach;
mod settings;
mod site;
mod value;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jwt_split_core::{Config, Dictionary};
use serde_json::Value;

use self::find::Found;
use crate::failure::{Exit, OrExit, Result};
use crate::{documents, input, output};

/// Check plugin configurations, bare or inside Istio, Envoy and Envoy Gateway files
///
/// Reads each configuration, Wasm or native, with the filters' own parser. It warns where an egress
/// and an ingress filter disagree, and of settings that are risky or have no effect in the filter's
/// place. Give routes and traffic policies too, and it warns of those that would go wrong with the
/// filters. A plugin is jwt-split's if its name or module says so. A bare configuration is one
/// filter's if its file name holds "egress" or "ingress". Warnings leave the exit code at 0.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubectl kustomize istio | jwt-split check
  helm template jwt-split istio/chart -f values.yaml | jwt-split check
  kubectl get wasmplugins,envoyfilters,vs,dr -A -o yaml | jwt-split check
  jwt-split check envoy/egress.yaml envoy/ingress.yaml
  jwt-split check config.json")]
pub(crate) struct Args {
    /// JSON or YAML files of up to 4 MiB; `-` or none is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print the configuration's JSON Schema instead
    #[arg(long, conflicts_with = "files")]
    schema: bool,
}

pub(crate) fn run(Args { files, schema: wants_schema }: Args) -> Result {
    if wants_schema {
        return output::print(format_args!("{:#}", schema()));
    }
    let Found { plugins, proxies, mesh, router_patches, .. } =
        read_all(&input::or_standard_input(&files)?)?;

    for plugin in &plugins {
        match &plugin.config {
            Ok(config) => {
                report("ok", &plugin.label, describe(config, settings::learns(config, plugin)))?
            }
            Err(problem) => report("error", &plugin.label, problem)?,
        }
        for warning in plugin.warnings.iter().chain(&settings::warnings(plugin)) {
            report("warning", &plugin.label, warning)?;
        }
    }
    for (plugin, warning) in agreement::warnings(&plugins, &schema()) {
        report("warning", &plugin.label, warning)?;
    }
    for (label, warning) in hazards::warnings(&plugins, &proxies, &mesh) {
        report("warning", &label, warning)?;
    }
    let collisions = collisions::errors(&router_patches, &plugins, mesh.root_namespace());
    for (label, error) in &collisions {
        report("error", label, error)?;
    }
    match plugins.iter().filter(|plugin| plugin.config.is_err()).count() + collisions.len() {
        0 => Ok(()),
        1 => Err(Exit::CheckFailed.because("1 configuration is wrong")),
        wrong => Err(Exit::CheckFailed.because(format!("{wrong} configurations are wrong"))),
    }
}

/// A file of no use is only a warning beside others, so that `check *.yaml` works.
fn read_all(files: &[PathBuf]) -> Result<Found> {
    let mut found = Found::default();
    for file in files {
        let mut is_of_use = false;
        for document in read(file)? {
            is_of_use |= found.add(file, &document);
        }
        if !is_of_use && files.len() > 1 {
            output::note(format_args!("warning: {}: no jwt-split plugin here", input::name(file)));
        }
    }
    if found.plugins.is_empty() {
        return Err(Exit::Input.because(format!(
            "found no configuration, and no plugin with jwt-split in its name or module. {RENDER}"
        )));
    }
    found.link();
    Ok(found)
}

fn read(file: &Path) -> Result<Vec<Value>> {
    let name = input::name(file);
    if file.is_dir() {
        return Err(Exit::Input.because(format!("{name} is a folder; name its files. {RENDER}")));
    }
    let documents = documents::parse(file, &input::text(file)?);
    documents.with_context(|| format!("cannot read {name}")).or_exit(Exit::Input)
}

fn schema() -> Value {
    schemars::schema_for!(Config).to_value()
}

/// The ids are those in the filters' logs and errors.
fn describe(config: &Config, learns: bool) -> String {
    let ids = |list: &[Dictionary]| {
        list.iter().map(|one| format!("{:08x}", one.id())).collect::<Vec<_>>().join(", ")
    };
    let active = match config.dictionaries.as_slice() {
        [] if learns => "the built-in dictionary".to_owned(),
        [] => "the built-in dictionary only".to_owned(),
        one @ [_] => format!("dictionary {}", ids(one)),
        several => format!("dictionaries {}", ids(several)),
    };
    let learned = if learns { " and learned ones" } else { "" };
    match config.retired_dictionaries.as_slice() {
        [] => format!("{active}{learned}"),
        retired => format!("{active}{learned}; retired: {}", ids(retired)),
    }
}

fn report(level: &str, label: &str, text: impl Display) -> Result {
    output::print(output::printable(format!("{level}: {label}: {text}").as_bytes()))
}

const RENDER: &str = "For a kustomization, run: kubectl kustomize FOLDER | jwt-split check";
