//! `jwt-split completions`

use clap_complete::Shell;

use crate::failure::Result;
use crate::output;

/// Print a completion script for your shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(jwt-split completions bash)
  jwt-split completions zsh > ~/.zfunc/_jwt-split
  jwt-split completions fish > ~/.config/fish/completions/jwt-split.fish")]
pub(crate) struct Args {
    /// The shell to complete for
    shell: Shell,
}

pub(crate) fn run(args: Args, mut command: clap::Command) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "jwt-split", &mut script);
    output::print(String::from_utf8(script)?.trim_end())
}
