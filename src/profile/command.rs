//! The host's rules on how a command and its interpreter are found.

use std::path::Path;

use super::{Case, is_js_space, refuses};
use crate::fs::{Found, Trail};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::path;
use crate::model::request::Request;
use crate::resolve::interpreter::Interpreter;
use crate::resolve::{Match, search};

/// The path by which the host would find `command`, provided that it leads to the engine's match.
pub(super) fn spelling(
    command: &str,
    matched: &Match,
    request: &Request,
    trail: &mut Trail,
) -> Result<String, Finding> {
    let refuse = |fact, rule| {
        refuses(Code::UnsafePath, command, fact, rule).help("Give a bare name, or a plain absolute path.")
    };
    if command.trim_matches(is_js_space) != command {
        return Err(refuse("starts or ends with white space", "trims that and looks for another file"));
    }
    let spelt = if command.starts_with('/') {
        path::resolve("/", command)
    } else if let Some(rest) = command.strip_prefix("~/") {
        let home = home(request).ok_or_else(|| {
            refuse(
                "starts with `~`",
                "takes that from HOME only if it is absolute and OPENCLAW_HOME is not set",
            )
        })?;
        path::resolve("/", &format!("{home}/{rest}"))
    } else if command.contains(['/', '\\']) || command == "~" {
        return Err(refuse("is a relative path", "accepts none"));
    } else {
        return on_search_path(command, matched, request);
    };
    match trail.find(&spelt)? {
        Some(found) if found.real == matched.found.real => Ok(spelt),
        _ => Err(refuse(
            "has `..` after a link",
            "drops that without following the link, so it finds another file",
        )),
    }
}

fn home(request: &Request) -> Option<&str> {
    let is_overridden = request.var("OPENCLAW_HOME").is_some_and(|home| !home.is_empty());
    let home = request.var("HOME")?.to_str()?;
    (!is_overridden && home.starts_with('/') && !home.ends_with(is_js_space)).then_some(home)
}

fn on_search_path(name: &str, matched: &Match, request: &Request) -> Result<String, Finding> {
    let refuse = |fact: &str, rule| {
        refuses(Code::UnsafePath, &matched.path, fact, rule).help("Remove the entry from PATH.")
    };
    let search_path = request.var("PATH").unwrap_or_default().to_str();
    let entries = search_path
        .ok_or_else(|| refuse("is found on a PATH that is not UTF-8", "misreads that"))?
        .split(':');
    if let Some(entry) = entries.clone().find(|entry| !entry.is_empty() && !entry.starts_with('/')) {
        let fact = format!("is found on a PATH with the relative entry `{entry}`");
        return Err(refuse(&fact, "accepts none, even after the match"));
    }
    // The host tidies a candidate's path, unless its entry has a `..`.
    let mut untidied = entries
        .filter(|entry| entry.split('/').any(|name| name == ".."))
        .map(|entry| format!("{entry}/{name}"));
    Ok(untidied
        .find(|candidate| Path::new(candidate) == Path::new(&*matched.path))
        .unwrap_or_else(|| matched.path.to_string()))
}

/// Applies the rules on a shebang, and gives its `env`, which the host hashes although it never runs.
pub(super) fn judge_shebang(
    case: &Case,
    interpreter: &Interpreter,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Option<Found> {
    let shebang = &interpreter.shebang;
    let after_space = shebang.node.split(is_js_space).nth(1);
    if let Some(word) = after_space.or(shebang.flags.first().map(String::as_str)) {
        let fact = format!("has `{word}` in its shebang");
        let finding =
            refuses(Code::UnknownScript, &case.resolved.target.real, &fact, "accepts no argument there");
        findings.push(
            finding.help("The package has to drop it. Until then, only the default profile verifies it."),
        );
    }
    let node = require_same_node(case.request, interpreter, trail, findings);
    findings.note(node);
    let env = plain_env(shebang.env.as_ref()?, case.request, trail, findings);
    findings.note(env)
}

fn require_same_node(
    request: &Request,
    Interpreter { node, shebang }: &Interpreter,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Result<(), Finding> {
    let by_shebang = search::executable(&shebang.node, request, trail, findings)?;
    spelling(&shebang.node, &by_shebang, request, trail)?;
    if by_shebang.found.real == node.found.real {
        return Ok(());
    }
    let fact = format!("is not the Node that the shebang finds, {}", by_shebang.found.real);
    Err(refuses(Code::OutsideLauncher, &node.path, &fact, "would start that one")
        .help("Put this Node's folder first on PATH."))
}

fn plain_env(
    env: &str,
    request: &Request,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Result<Found, Finding> {
    let env = search::executable(env, request, trail, findings)?.found;
    if trail.read(&env, 2)? != b"#!" {
        return Ok(env);
    }
    Err(refuses(Code::UnknownScript, &env.real, "is itself a script", "accepts only a native `env`")
        .help("Install a coreutils whose programs are separate executables."))
}
