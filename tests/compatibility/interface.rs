//! What scripts rely on: the command's flags, exit codes and JSON.

#[path = "../../cli/traffic/tests/capture/build.rs"]
#[expect(dead_code, reason = "one kind of capture is enough here")]
mod capture;

use std::collections::BTreeSet;
use std::fs::File;

use anyhow::{Context, Result};
use jwt_split_tests::fixtures;
use serde_json::Value;

use crate::command::Command;
use crate::{Release, assert_nothing_lost, today};

#[test]
#[ignore = "needs the earlier releases"]
fn every_subcommand_flag_and_choice_is_still_there() -> Result<()> {
    for release in Release::all()? {
        let (before, now) = (usage(&release.command())?, usage(&today::command())?);
        for example in ["analyze --json", "train --max-bytes VALUE", "completions takes zsh"] {
            assert_nothing_lost(&release, &before, &now, example);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs the earlier releases"]
fn every_exit_code_keeps_its_cause() -> Result<()> {
    for release in Release::all()? {
        let old = release.command();
        let before = exit_codes(&old)?;
        assert_eq!(exit_codes(&today::command())?, before);

        let help = old.printed(&["--help"], "")?;
        let listed = section(&help, "Exit codes:").map(|line| Ok(first_word(line).parse()?));
        let provoked: BTreeSet<i32> = before.iter().map(|(_, code)| *code).collect();
        assert_eq!(provoked, listed.collect::<Result<_>>()?, "a code has no case here");
    }
    Ok(())
}

#[test]
#[ignore = "needs the earlier releases"]
fn every_json_key_is_still_there_with_its_type() -> Result<()> {
    let (_, tokens) = fixtures::users(50)?;
    let requests = tokens.iter().flat_map(|token| {
        capture::request(&capture::literal("authorization", &format!("Bearer {token}")))
    });
    let bytes: Vec<_> = capture::PREFACE.iter().copied().chain(requests).collect();
    let file = capture::USUAL.file(&capture::connection(40000, &bytes, 1400));

    let keys = |command: Command| -> Result<_> {
        let report = command.printed(&["analyze", "--json"], &file)?;
        Ok(typed_keys("", &serde_json::from_str(&report)?))
    };
    for release in Release::all()? {
        let (before, now) = (keys(release.command())?, keys(today::command())?);
        for example in [".captured.hit_rate: number", ".costs[].codec: string"] {
            assert_nothing_lost(&release, &before, &now, example);
        }
    }
    Ok(())
}

fn usage(command: &Command) -> Result<BTreeSet<String>> {
    let overview = command.printed(&["-h"], "")?;
    let mut usage: BTreeSet<_> = options(&overview).into_iter().collect();
    for name in section(&overview, "Commands:").map(first_word).filter(|name| *name != "help") {
        let help = command.printed(&[name, "-h"], "")?;
        usage.extend(options(&help).iter().map(|option| format!("{name} {option}")));
    }
    Ok(usage)
}

/// Each flag under any heading, with whether it takes a value, and each value of a fixed set.
fn options(help: &str) -> Vec<String> {
    let mut options = Vec::new();
    for line in help.lines().map(str::trim).filter(|line| line.starts_with('-')) {
        let signature = line.split("  ").next().unwrap_or(line);
        let value = if signature.contains('<') { " VALUE" } else { "" };
        let flags = signature.split([',', ' ']).filter(|word| word.starts_with('-'));
        options.extend(flags.map(|flag| format!("{flag}{value}")));
    }
    for list in help.split("[possible values: ").skip(1).filter_map(|rest| rest.split(']').next()) {
        options.extend(list.split(',').map(|choice| format!("takes {}", choice.trim())));
    }
    options
}

fn section<'a>(help: &'a str, title: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = help.lines().skip_while(move |line| *line != title).skip(1);
    lines.take_while(|line| line.starts_with(' ')).map(str::trim)
}

fn first_word(line: &str) -> &str {
    line.split(' ').next().unwrap_or(line)
}

fn exit_codes(command: &Command) -> Result<Vec<(&'static str, i32)>> {
    let token = fixtures::token()?;
    let run = |arguments: &[&str], input: &str| command.prepare(arguments, input);
    let mut full_disk = run(&["check", "--schema"], "")?;
    full_disk.stdout(File::create("/dev/full")?);
    let mut no_envoy = run(&["demo"], "")?;
    no_envoy.env("ENVOY", "/no/such/envoy");

    let cases = [
        ("a token to inspect", run(&["inspect"], &token)?),
        ("a right configuration", run(&["check"], "{}")?),
        ("output to a full disk", full_disk),
        ("an unknown flag", run(&["analyze", "--no-such-flag"], "")?),
        ("a missing file", run(&["analyze", "/no/such/file"], "")?),
        ("no token to train on", run(&["train"], "")?),
        ("a damaged wire form", run(&["inspect"], "split1.damaged")?),
        ("one token to train on", run(&["train"], &token)?),
        ("a wrong configuration", run(&["check"], r#"{"index": "sometimes"}"#)?),
        ("no Envoy", no_envoy),
    ];
    let codes = cases.into_iter().map(|(cause, mut case)| {
        Ok((cause, case.output()?.status.code().context("a signal ended the command")?))
    });
    codes.collect()
}

fn typed_keys(path: &str, value: &Value) -> BTreeSet<String> {
    let leaf = |kind| [format!("{path}: {kind}")].into();
    match value {
        Value::Null => BTreeSet::new(),
        Value::Bool(_) => leaf("boolean"),
        Value::Number(_) => leaf("number"),
        Value::String(_) => leaf("string"),
        Value::Array(items) => {
            let keys = items.iter().flat_map(|item| typed_keys(&format!("{path}[]"), item));
            keys.chain(leaf("list")).collect()
        }
        // Which settings are recommended is advice, and may improve.
        Value::Object(_) if path.ends_with("plugin_config") => leaf("object"),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, field)| typed_keys(&format!("{path}.{key}"), field))
            .collect(),
    }
}
