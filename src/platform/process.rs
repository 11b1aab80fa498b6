//! Starts programs.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// A process builder for a program that sees itself started as `argv0`.
pub(crate) fn command_named(program: &str, argv0: &str) -> Command {
    let mut command = Command::new(program);
    command.arg0(argv0);
    command
}
