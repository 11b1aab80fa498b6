//! What a copy of treeseal does when `protect` has made it a launcher.
//!
//! Every argument is the command's, and so is standard output.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use treeseal::protect::{Denial, Duty, Launcher, fail_turn, log_start};
use treeseal::text::printable;
use treeseal::{Report, Request};

use crate::commands::exec;
use crate::failure::Outcome;
use crate::output::Document;

/// As a shell exits when it finds no such command.
const NOT_FOUND: u8 = 127;

pub fn run(launcher: &Launcher) -> Outcome {
    let mut args = std::env::args_os();
    let (argv0, args) = (args.next().unwrap_or_default(), Vec::from_iter(args));
    let path = std::env::var_os("PATH");
    let error = match launcher.duty(args.first().map(OsString::as_os_str), path.as_deref()) {
        Duty::Judge(skipped) => {
            let outcome = enforce(launcher, &args[skipped..]);
            if !launcher.monitors() {
                return outcome;
            }
            if let Err(failure) = outcome {
                say(format_args!("{failure}"));
            }
            let command = printable(launcher.command());
            say(format_args!("starting {command} unchecked, as its launcher only monitors"));
            launcher.step_aside(&argv0, &args, path.as_deref())
        }
        Duty::HandOver(other) => Launcher::hand_over(&other, &args),
        Duty::StepAside => launcher.step_aside(&argv0, &args, path.as_deref()),
    };
    say(format_args!("{} cannot be started: {error}", printable(&argv0.to_string_lossy())));
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { exec::REFUSED }))
}

/// Becomes the verified command, or says why not.
fn enforce(launcher: &Launcher, args: &[OsString]) -> Outcome {
    let here = Request::new("", std::env::vars_os(), crate::flags::working_folder()?);
    let log = |report: Option<&Report>| {
        if let Err(error) = log_start(launcher, report, &here) {
            say(format_args!("this start is not logged: {error}"));
        }
    };
    let mut reason = Vec::new();
    let _ = match launcher.start(&here, args) {
        Ok((started, handoff)) => {
            log(Some(started.verified.report()));
            exec::announce(&started);
            return exec::start(&handoff, args.to_vec());
        }
        Err(Denial::Refused(refusal)) => {
            log(Some(refusal.report()));
            if let Some(headline) = launcher.headline(refusal.report()) {
                reason.extend(format!("{headline}\n\n").bytes());
            }
            refusal.report().human(&mut reason)
        }
        Err(denial) => {
            log(None);
            writeln!(reason, "treeseal refused {}: {denial}", printable(launcher.command()))
        }
    };
    let _ = anstream::stderr().write_all(&reason);
    if !launcher.monitors() && launcher.answers_in_stream(args) {
        let reason = anstream::adapter::strip_str(&String::from_utf8_lossy(&reason)).to_string();
        let _ = fail_turn(&reason, io::stdin().lock(), io::stdout().lock());
    }
    Ok(ExitCode::from(exec::REFUSED))
}

fn say(message: std::fmt::Arguments) {
    let _ = writeln!(io::stderr(), "treeseal: {message}");
}
