//! Finds the real Node that a script would run on.

use super::search::{self, Match};
use super::{Dispatcher, shim, wrapper};
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::path;
use crate::model::request::Request;
use crate::parse::executable::{self, HEAD_BYTES};
use crate::parse::shebang::{Shebang, ShebangError, is_node_name};

/// A native executable with Node's name, and how the script starts it.
pub(crate) struct Interpreter {
    pub node: Match,
    pub shebang: Shebang,
}

/// Finds the Node that a script's shim or shebang names, unless the caller named one.
pub(crate) fn of_script(
    script: &super::Resolved,
    request: &Request,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Result<Interpreter, Finding> {
    let shebang = match script.shim.as_ref().map(|shim| shim.shebang(request, trail)).transpose()?.flatten() {
        Some(shebang) => shebang,
        None => Shebang::parse(&script.head).map_err(|error| unknown_script(&script.target.real, &error))?,
    };
    let wanted = request.options.interpreter.as_ref().unwrap_or(&shebang.node);
    let mut node =
        search::executable(wanted, request, trail, findings).map_err(|finding| match finding.code {
            Code::CommandNotFound => finding.help("Install Node, or name it with `--interpreter PATH`."),
            _ => finding,
        })?;
    // pnpm 10 gives a Node that it installs a shim too. The host of a profile reads none.
    if request.options.profile.is_none()
        && let Some(shim) = shim::follow(&node, trail)?.filter(shim::Followed::is_direct)
    {
        node.found = shim.target;
    }
    require_real_node(&node, trail)?;
    Ok(Interpreter { node, shebang })
}

pub(crate) fn unknown_script(path: &str, error: &ShebangError) -> Finding {
    let finding = Finding::new(Code::UnknownScript, path, error.to_string());
    match error {
        ShebangError::Missing => finding.help(
            "If the package was installed with install scripts off, this may be the placeholder that its \
             install script replaces with the real program. Review and run that script, or reinstall \
             with scripts allowed for this package.",
        ),
        ShebangError::NotNode(program) => finding.help(format!(
            "treeseal cannot tell what `{}` would load. Use the package's native or Node build if it has one. \
             Otherwise `treeseal seal FOLDER -o FILE` and `treeseal check FILE` pin its files, though not its start.",
            path::basename(program)
        )),
        ShebangError::Flag(_) | ShebangError::Variable(_) | ShebangError::Relative(_) => finding.help(
            "Only a change to that line helps: use a release without it, or ask the publisher for one. \
             `treeseal seal FOLDER -o FILE` can pin the package's files meanwhile, though not its start.",
        ),
        ShebangError::ByteOrderMark => finding.help("Save it as UTF-8 without a byte order mark."),
        ShebangError::TooLong | ShebangError::Unreadable => finding,
    }
}

fn require_real_node(node: &Match, trail: &mut Trail) -> Result<(), Finding> {
    let real = &node.found.real;
    let name_it = "Name the real executable with `--interpreter \"$(node -p process.execPath)\"`.";
    if let Some(dispatcher) = Dispatcher::at(real) {
        return Err(dispatcher.refuse(Code::OutsideLauncher, &node.path).help(name_it));
    }
    if !is_node_name(path::basename(real)) {
        let message = format!("leads to {real}, which is not named like Node and may start anything");
        let help = format!("{name_it} If that names this file again, install Node itself, and name that.");
        return Err(Finding::new(Code::OutsideLauncher, &node.path, message).help(help));
    }
    let (message, help) = match executable::identify(&trail.read(&node.found, HEAD_BYTES)?) {
        Some(executable) if executable.runs_here() => return wrapper::refuse_namesake(&node.found, trail),
        Some(executable) => (
            format!("is the interpreter, but is built for another system ({executable})"),
            "Install Node for this machine, and put it first on PATH or name it with `--interpreter PATH`.",
        ),
        None => ("is the interpreter, but is a wrapper rather than a native executable".to_owned(), name_it),
    };
    Err(Finding::new(Code::UnknownScript, real, message).help(help))
}
