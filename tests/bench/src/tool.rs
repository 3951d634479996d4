//! Runs the programs that watch an Envoy.

use std::{path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use jwt_split_harness::{Process, wait_for};
use rustix::process::{Pid, Signal, kill_process};

/// Gives what it printed.
pub(crate) fn run(folder: &Path, program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).current_dir(folder).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Ends a recording as Ctrl-C would, and waits until it is written.
pub(crate) async fn interrupt(mut recorder: Process) -> Result<()> {
    let pid = Pid::from_raw(recorder.id().try_into()?).context("the process has no id")?;
    kill_process(pid, Signal::INT)?;
    wait_for("a recording to end", async || recorder.exit_status()).await.map(drop)
}
