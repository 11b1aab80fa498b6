//! The rules for a command that is a native executable.

use super::{Dispatcher, Resolved};
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::executable::Executable;
use crate::model::finding::{Finding, Findings};
use crate::model::path;
use crate::model::text::shell_word;

pub(crate) fn check(
    resolved: &Resolved,
    executable: Executable,
    declaration: &Declaration,
    findings: &mut Findings,
) {
    let real = &resolved.target.real;
    if !executable.runs_here() {
        let message = format!("is built for another system ({executable})");
        findings.push(
            Finding::new(Code::UnknownScript, real, message).help("Install the build for this machine."),
        );
    }
    findings.note(require_listed(resolved, &declaration.native_executable_names));
}

fn require_listed(resolved: &Resolved, listed: &[String]) -> Result<(), Finding> {
    let real = &resolved.target.real;
    let name = path::basename(real);
    if let Some(dispatcher) = Dispatcher::at(real) {
        return Err(dispatcher.refuse_command(Code::UnlistedNative, real, resolved.name()));
    }

    let is_listed = |path: &str| listed.iter().any(|listed| listed == path::basename(path));
    let mut names_on_the_way =
        resolved.target.links.iter().map(|link| &**link).chain([&*resolved.command.path]);
    if is_listed(real) || (is_version(name) && names_on_the_way.any(is_listed)) {
        return Ok(());
    }
    let message = match listed {
        [] => "is a native executable, and the declaration lists none".to_owned(),
        _ => format!("is a native executable, and the declaration lists only `{}`", listed.join("`, `")),
    };
    let suggested = shell_word(if is_version(name) { resolved.name() } else { name });
    Err(Finding::new(Code::UnlistedNative, real, message)
        .help(format!("If this file is the whole program, list it with `--native {suggested}`.")))
}

/// Self-updating installers keep each release under its version: `claude -> versions/2.1.9`.
fn is_version(name: &str) -> bool {
    semver::Version::parse(name.strip_prefix('v').unwrap_or(name)).is_ok()
}
