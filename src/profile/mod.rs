//! `--profile openclaw`: the host's stricter rules, and the identity that it would compute.
//!
//! Nothing here walks or resolves for itself. It judges what the engine has seen, and can only add
//! findings. Where the host would verify other files than the engine did, that is a finding too, so
//! an identity always describes what was verified. tests/host holds this against the real host.

mod command;
mod identity;
mod package;

use crate::fs::{Found, Trail};
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::finding::{Finding, Findings};
use crate::model::path;
use crate::model::request::Request;
use crate::resolve::Resolved;
use crate::resolve::interpreter::Interpreter;
use crate::tree::Tree;

/// A command as the host would see it, before anything is hashed.
pub(crate) struct HostView {
    command: String,
    /// The path that the command is found by, as the host spells it.
    found_by: String,
    target: Found,
    script: Option<HostScript>,
}

struct HostScript {
    env: Option<Found>,
    node: Found,
    root: package::HostRoot,
}

/// What the engine has established.
pub(crate) struct Case<'a> {
    pub request: &'a Request,
    pub declaration: &'a Declaration,
    pub resolved: &'a Resolved,
    /// Absent for a native command, and if none was accepted.
    pub interpreter: Option<&'a Interpreter>,
    /// The owner's tree, or the native command.
    pub tree: &'a Tree,
}

/// Applies the host's rules. Gives a view only if the run has no finding at all.
pub(crate) fn judge(case: &Case, trail: &mut Trail, findings: &mut Findings) -> Option<HostView> {
    let Case { request, resolved, .. } = case;
    let found_by = findings.note(command::spelling(&request.command, &resolved.command, request, trail));
    if resolved.command.found.real != resolved.target.real {
        let finding =
            refuses(Code::OutsideLauncher, &resolved.command.path, "is a shim", "does not read shims");
        findings.push(finding.help(format!(
            "Give {} as the command, or install it with `npm install --global`.",
            resolved.target.real
        )));
    }

    let script = if resolved.executable.is_some() {
        findings.note(require_listed(case));
        None
    } else {
        let root = package::judge(case, trail, findings);
        let interpreter = case.interpreter?;
        let env = command::judge_shebang(case, interpreter, trail, findings);
        Some(HostScript { env, node: interpreter.node.found.clone(), root: root? })
    };
    let view = HostView {
        command: request.command.clone(),
        found_by: found_by?,
        target: resolved.target.clone(),
        script,
    };
    findings.is_empty().then_some(view)
}

/// The host looks at the first and the last name of a native command, and at no link between them.
fn require_listed(Case { declaration, resolved, .. }: &Case) -> Result<(), Finding> {
    let names = [resolved.name(), path::basename(&resolved.target.real)];
    if declaration.native_executable_names.iter().any(|listed| names.contains(&listed.as_str())) {
        return Ok(());
    }
    let fact = format!("is found as `{}` and really named `{}`", names[0], names[1]);
    Err(refuses(Code::UnlistedNative, &resolved.command.path, &fact, "needs one of the two to be listed"))
}

/// A finding that says what is so, and the host's rule against it.
fn refuses(code: Code, path: &str, fact: &str, rule: &str) -> Finding {
    Finding::new(code, path, format!("{fact}, and OpenClaw {rule}"))
}

/// What JavaScript's `trim` and `\s` take for white space, which is not quite Unicode's set.
fn is_js_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}
