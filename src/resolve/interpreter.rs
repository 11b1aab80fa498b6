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
        _ => finding,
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
        return Err(Finding::new(Code::OutsideLauncher, &node.path, message).help(name_it));
    }
    let message = match executable::identify(&trail.read(&node.found, HEAD_BYTES)?) {
        Some(executable) if executable.runs_here() => return wrapper::refuse_namesake(&node.found, trail),
        Some(executable) => format!("is the interpreter, but is built for another system ({executable})"),
        None => "is the interpreter, but is a wrapper rather than a native executable".to_owned(),
    };
    Err(Finding::new(Code::UnknownScript, real, message).help(name_it))
}
