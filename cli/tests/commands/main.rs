//! `analyze`, `train` and `inspect`, run as a user would.

mod advice;
mod analyze;
mod callers;
mod captures;
mod check;
mod check_collisions;
mod check_files;
mod check_hazards;
mod check_places;
mod check_services;
mod faults;
mod follow;
mod inspect;
mod inspect_keys;
mod page;
mod predictions;
mod train;

use std::fs;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use jwt_split_harness::{Algorithm, Issuer, workload};
use serde_json::Value;
use tempfile::NamedTempFile;

struct Run {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Run {
    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self.out
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    fn fails(self, code: i32, message: &str) {
        assert_eq!(self.code, Some(code), "{}", self.err);
        assert!(self.err.contains(message), "{}", self.err);
    }
}

fn jwt_split() -> Command {
    Command::new(env!("CARGO_BIN_EXE_jwt-split"))
}

fn run(arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).and_then(|()| stdin.rewind()).unwrap();
    let output = jwt_split().args(arguments).stdin(stdin).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Run { code: output.status.code(), out, err }
}

struct File(NamedTempFile);

impl File {
    fn with(content: impl AsRef<[u8]>) -> Self {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, content).unwrap();
        Self(file)
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}

fn issuer() -> Issuer {
    Issuer::new(Algorithm::ES256).unwrap()
}

/// One token for each of that many users.
fn tokens(users: u64) -> Vec<String> {
    workload::tokens(&issuer(), 0..users).unwrap()
}

/// A trace of `count` calls that take `tokens` in turn, each with the keys of `more`.
fn calls(tokens: &[String], count: usize, mut more: Value) -> String {
    let line = |token| {
        more["authorization"] = format!("Bearer {token}").into();
        format!("{more}\n")
    };
    tokens.iter().cycle().take(count).map(line).collect()
}

/// What `analyze --json` says, with these flags.
#[track_caller]
fn analyze(flags: &str, input: impl AsRef<[u8]>) -> Value {
    run(&Vec::from_iter(["analyze", "--json"].into_iter().chain(flags.split_whitespace())), input)
        .json()
}

/// A plan's steps, as in `http2 native`.
fn steps(plan: &Value) -> String {
    let steps = plan["steps"].as_array().unwrap().iter();
    Vec::from_iter(steps.map(|it| it["step"].as_str().unwrap())).join(" ")
}

/// A figure of the plan that has these steps.
#[track_caller]
fn figure(report: &Value, plan: &str, key: &str) -> f64 {
    let mut plans = report["plans"].as_array().unwrap().iter();
    plans.find(|it| steps(it) == plan).unwrap()[key].as_f64().unwrap()
}

fn data(name: &str) -> String {
    let folder = std::env::var_os("JWT_SPLIT_DATA").expect("set JWT_SPLIT_DATA");
    PathBuf::from(folder).join(name).to_str().unwrap().to_owned()
}

#[test]
fn every_help_has_examples() {
    let help = run(&["--help"], "").ok();
    let list = help.split_once("Commands:\n").unwrap().1.split_once("\n  help").unwrap().0;
    for command in list.lines().filter_map(|line| line.split_whitespace().next()) {
        assert!(run(&[command, "--help"], "").ok().contains("Examples:\n"), "{command}");
    }
    assert!(list.contains("analyze") && help.contains("Exit codes:"));
}

#[test]
fn has_a_version_completions_and_a_code_for_wrong_usage() {
    assert_eq!(run(&["--version"], "").ok(), format!("jwt-split {}\n", env!("CARGO_PKG_VERSION")));
    assert!(run(&["completions", "bash"], "").ok().contains("--min-subjects"));
    run(&["train", "--min-subjects", "0"], "").fails(2, "--min-subjects");
    run(&["analyze", "--header", "a: b"], "").fails(2, "not the name of a header");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let list = File::with(tokens(5).join("\n"));
    for command in ["analyze", "train", "inspect"] {
        let (_, closed) = io::pipe().unwrap();
        let mut run = jwt_split();
        run.args([command, list.path()]).stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(run.status().unwrap().code(), Some(0), "{command}");
    }
}

#[test]
fn unusable_input_gets_its_cause_and_code_3() {
    let token = tokens(1).remove(0);
    for command in ["analyze", "train"] {
        run(&[command], "").fails(3, "found no requests and no tokens");
        run(&[command], b"\x28\xb5\x2f\xfd").fails(3, "zstd -dc");
        run(&[command], r#"{"path": "/", "authorization": "Basic YTpi"}"#)
            .fails(3, "in any header");
        run(&[command, "no-such-file"], "").fails(3, "cannot read no-such-file");
        assert!(!run(&[command, &token], "").err.contains(&token[..60]));
    }
}

#[test]
fn a_file_that_is_read_whole_may_reach_the_limit_and_past_it_is_told_so() {
    let padded = |length: usize| File::with(" ".repeat(length - 2) + "{}");
    run(&["check", padded(5 << 20).path()], "").ok();
    run(&["check", padded((256 << 20) + 1).path()], "").fails(3, "over the limit of 256 MiB");

    let file = padded((4 << 20) + 1);
    let message = format!("{}: this is over the limit of 4 MiB", file.path());
    for command in [
        &["inspect"][..],
        &["inspect", "--jwks"],
        &["inspect", "--dictionary"],
        &["analyze", "--dictionary"],
    ] {
        run(&[command, &[file.path()]].concat(), "").fails(3, &message);
    }
}
