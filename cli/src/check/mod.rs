//! `jwt-split check`

mod agreement;
mod collisions;
mod declarations;
mod find;
mod finding;
mod hazards;
mod json;
mod mesh;
mod plugin;
mod reach;
mod scope;
mod services;
mod settings;
mod site;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jwt_split_core::Config;
use serde_json::{Value, json};

use self::find::Found;
use self::finding::Finding;
use self::scope::Scope;
use crate::failure::{Exit, OrExit, Result};
use crate::{documents, input, output};

/// Check an install, and whether each service's calls will be compressed
///
/// Reads each configuration, bare or inside Istio, Envoy and Envoy Gateway files, with the filters'
/// own parser. It warns where two filters disagree, and of settings that are risky or have no
/// effect. Give routes and policies too, and it warns of those that would go wrong with the
/// filters. Give Services and Pods, and it says which get compressed tokens. A plugin is
/// jwt-split's if its name or module says so. A bare configuration is one filter's if its file name
/// holds "egress" or "ingress".
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubectl kustomize istio | jwt-split check
  helm template jwt-split istio/chart -f values.yaml | jwt-split check
  kubectl get wasmplugins,envoyfilters,vs,dr,svc,pods -A -o json | jwt-split check --strict
  jwt-split check envoy/egress.yaml envoy/ingress.yaml
  jwt-split check config.json")]
pub(crate) struct Args {
    /// JSON or YAML files of up to 256 MiB; `-` or none is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print the findings and the services as JSON
    #[arg(long)]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Print the configuration's JSON Schema instead
    #[arg(long, conflicts_with = "files")]
    schema: bool,
}

pub(crate) fn run(args: Args) -> Result {
    let schema = schemars::schema_for!(Config).to_value();
    if args.schema {
        return output::print(format_args!("{schema:#}"));
    }
    let Found { plugins, proxies, mesh, .. } = &read_all(&input::or_standard_input(&args.files)?)?;
    let scope = Scope::new(plugins, mesh);
    let hazards = hazards::all(&scope, proxies, mesh);
    let services = services::verdicts(&scope, mesh, &hazards);

    let mut findings = Vec::new();
    for plugin in plugins {
        findings.push(match &plugin.config {
            Ok(config) => Finding::new("ok", &plugin.label, settings::describe(config, plugin)),
            Err(problem) => Finding::new("error", &plugin.label, problem),
        });
        let warnings = plugin.warnings.iter().cloned().chain(settings::warnings(plugin));
        findings.extend(warnings.map(|text| Finding::new("warning", &plugin.label, text)));
    }
    findings.extend(agreement::warnings(plugins, &schema));
    findings.extend(hazards.iter().map(hazards::Hazard::finding));
    findings.extend(collisions::names(plugins, mesh));
    findings.extend(collisions::patches(plugins, mesh));
    let mut seen = HashSet::new();
    findings.retain(|finding| finding.level == "ok" || seen.insert(finding.clone()));

    if args.json {
        output::print(format_args!("{:#}", json!({"findings": findings, "services": services})))?;
    } else {
        let lines = findings.iter().map(|it| format!("{}: {}: {}", it.level, it.subject, it.text));
        let mut lines = lines.chain(services.iter().map(ToString::to_string));
        lines.try_for_each(|line| output::print(output::printable(line.as_bytes())))?;
    }
    match ["error", "warning"].map(|level| findings.iter().filter(|it| it.level == level).count()) {
        [0, warnings] if args.strict && warnings > 0 => {
            Err(output::count(warnings as u64, "warning") + ", with --strict")
        }
        [0, _] => Ok(()),
        [1, _] => Err("1 configuration is wrong".to_owned()),
        [wrong, _] => Err(format!("{wrong} configurations are wrong")),
    }
    .map_err(|cause| Exit::CheckFailed.because(cause))
}

/// A file of no use is only a warning beside others, so that `check *.yaml` works.
fn read_all(files: &[PathBuf]) -> Result<Found> {
    let mut found = Found::default();
    for file in files {
        let mut is_of_use = false;
        for document in &*read(file)?.leak() {
            is_of_use |= found.add(file, document);
        }
        if !is_of_use && files.len() > 1 {
            output::note(format_args!("warning: {}: no jwt-split plugin here", input::name(file)));
        }
    }
    found.link();
    let nothing = "found no configuration, and no plugin with jwt-split in its name or module";
    if found.plugins.is_empty() {
        return Err(Exit::Input.because(format!("{nothing}. {RENDER}")));
    }
    Ok(found)
}

fn read(file: &Path) -> Result<Vec<Value>> {
    let name = input::name(file);
    if file.is_dir() {
        return Err(Exit::Input.because(format!("{name} is a folder; name its files. {RENDER}")));
    }
    let documents = documents::parse(file, &input::text_up_to(file, 256)?);
    documents.with_context(|| format!("cannot read {name}")).or_exit(Exit::Input)
}

const RENDER: &str = "For a kustomization, run: kubectl kustomize FOLDER | jwt-split check";
