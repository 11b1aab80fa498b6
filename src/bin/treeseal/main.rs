//! The `treeseal` command: arguments in, a report and an exit status out.

#![forbid(unsafe_code)]

mod commands;
mod failure;
mod flags;
mod launcher;
mod output;
mod progress;
mod render;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use treeseal::protect::Launcher;

use crate::failure::{Failure, Outcome};
use crate::render::style::{BAD, paint};

/// `exec` and launchers leave the low statuses to the command that they start.
const EXEC_ERROR: u8 = 125;

const EXIT_STATUS: &str = "\
Exit status: 0 verified or equal, 1 refused or different, 2 bad usage or an unusable input file.
`exec` passes on the command's own status, and uses 126 for a refusal and 125 for its own errors.";

/// Verify that a command starts the installed package that is declared to own it.
#[derive(Parser)]
#[command(name = "treeseal", bin_name = "treeseal", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Audit(commands::audit::Args),
    Approve(commands::approve::Args),
    Revoke(commands::revoke::Args),
    Verify(commands::verify::Args),
    Exec(commands::exec::Args),
    Trace(commands::trace::Args),
    Protect(commands::protect::Args),
    Seal(commands::seal::Args),
    Check(commands::check::Args),
    Diff(commands::diff::Args),
    Compare(commands::compare::Args),
    Plugin(commands::plugin::Args),
    Explain(commands::explain::Args),
    Generate(commands::generate::Args),
}

fn main() -> ExitCode {
    if let Some(launcher) = Launcher::running(&std::env::args_os().next().unwrap_or_default()).transpose() {
        let launcher = launcher
            .map_err(|error| Failure::new(format!("this launcher cannot read its settings: {error}")));
        return status_of(launcher.and_then(|launcher| launcher::run(&launcher)), EXEC_ERROR);
    }
    let own_error =
        if std::env::args_os().nth(1).is_some_and(|word| word == "exec") { EXEC_ERROR } else { 2 };
    let command = match Cli::try_parse().map_err(failure::escape_usage) {
        Ok(cli) => cli.command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { own_error } else { 0 });
        }
    };
    let status = match command {
        Command::Audit(args) => args.run(),
        Command::Approve(args) => args.run(),
        Command::Revoke(args) => args.run(),
        Command::Verify(args) => args.run(),
        Command::Exec(args) => args.run(),
        Command::Trace(args) => args.run(),
        Command::Protect(args) => args.run(),
        Command::Seal(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Plugin(args) => args.run(),
        Command::Explain(args) => args.run(),
        Command::Generate(args) => args.run(),
    };
    status_of(status, own_error)
}

fn status_of(outcome: Outcome, own_error: u8) -> ExitCode {
    outcome.unwrap_or_else(|failure| {
        let _ = writeln!(anstream::stderr(), "{} {failure}", paint(BAD, "error:"));
        ExitCode::from(own_error)
    })
}
