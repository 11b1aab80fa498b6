//! From a command's name to the file that would start, and the Node that would run it.

mod dispatcher;
pub(crate) mod interpreter;
pub(crate) mod launcher;
pub(crate) mod libraries;
pub(crate) mod native;
pub(crate) mod search;
mod shim;
mod wrapper;

pub(crate) use dispatcher::Dispatcher;
pub(crate) use search::{Match, copies, locate};

use crate::fs::{Found, Trail};
use crate::model::code::Code;
use crate::model::executable::Executable;
use crate::model::finding::{Finding, Findings};
use crate::model::path::{self, RealPath};
use crate::model::request::Request;
use crate::parse::executable::{self, HEAD_BYTES};

/// A command, followed to the file that would start.
pub(crate) struct Resolved {
    /// Where the command was found.
    pub command: Match,
    /// The package manager's shim on the way, if there is one.
    shim: Option<shim::Followed>,
    /// The script or executable that it leads to.
    pub target: Found,
    /// The first bytes of the target. Hashing proves that they are still its first bytes.
    pub head: Vec<u8>,
    /// Its kind, if it is native code.
    pub executable: Option<Executable>,
    /// What to do instead, if the target reads like a shell wrapper.
    pub way_forward: Option<String>,
}

pub(crate) fn command(
    request: &Request,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Result<Resolved, Finding> {
    if request.command.is_empty() {
        return Err(Finding::new(Code::CommandNotFound, "", "the command is empty"));
    }
    let command = search::executable(&request.command, request, trail, findings)?;
    let shim = shim::follow(&command, trail)?;
    let target = shim.as_ref().map_or(&command.found, |shim| &shim.target).clone();
    let head = trail.read(&target, HEAD_BYTES)?;
    let executable = executable::identify(&head);
    if executable.is_some() {
        findings.note(wrapper::refuse_namesake(&target, trail));
        if let Some(shim) = shim.as_ref().filter(|shim| !shim.is_direct()) {
            let message = format!("is a shim for a script, but {} is a native executable", target.real);
            let help = "Reinstall the package, so that its shim is written again.";
            findings.push(Finding::new(Code::OutsideLauncher, &shim.real, message).help(help));
        }
    }
    let way_forward = wrapper::way_forward(&target, trail)?;
    Ok(Resolved { command, shim, target, head, executable, way_forward })
}

impl Resolved {
    /// The name that the command is invoked by.
    pub(crate) fn name(&self) -> &str {
        path::basename(&self.command.path)
    }

    /// The package manager's shim on the way, if there is one.
    pub(crate) fn shim(&self) -> Option<&RealPath> {
        self.shim.as_ref().map(|shim| &shim.real)
    }
}
