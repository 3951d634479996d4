//! Runs either release's `jwt-split`.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{self, Output};

use anyhow::{Result, ensure};

pub(crate) struct Command(pub(crate) PathBuf);

impl Command {
    pub(crate) fn prepare(
        &self,
        arguments: &[&str],
        input: impl AsRef<[u8]>,
    ) -> Result<process::Command> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_ref())?;
        stdin.rewind()?;
        let mut command = process::Command::new(&self.0);
        command.args(arguments).stdin(stdin);
        Ok(command)
    }

    pub(crate) fn run(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Result<Output> {
        Ok(self.prepare(arguments, input)?.output()?)
    }

    /// Standard output, of a run that must succeed.
    pub(crate) fn printed(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Result<String> {
        let output = self.run(arguments, input)?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{} {arguments:?}: {complaint}", self.0.display());
        Ok(String::from_utf8(output.stdout)?)
    }
}
