//! From a command's name to the file that would start, and the Node that would run it.

pub(crate) mod interpreter;
pub(crate) mod libraries;
pub(crate) mod native;
pub(crate) mod search;

pub(crate) use search::{Match, locate};

use crate::fs::{Found, Trail};
use crate::model::code::Code;
use crate::model::executable::Executable;
use crate::model::finding::{Finding, Findings};
use crate::model::path;
use crate::model::report::{Report, Role};
use crate::model::request::Request;
use crate::parse::executable::{self, HEAD_BYTES};

/// A command, followed to the file that would start.
pub(crate) struct Resolved {
    /// Where the command was found.
    pub command: Match,
    /// The script or executable that it leads to.
    pub target: Found,
    /// The first bytes of the target. Hashing proves that they are still its first bytes.
    pub head: Vec<u8>,
    /// Its kind, if it is native code.
    pub executable: Option<Executable>,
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
    let target = command.found.clone();
    let head = trail.read(&target, HEAD_BYTES)?;
    Ok(Resolved { command, target, executable: executable::identify(&head), head })
}

impl Resolved {
    /// The name that the command is invoked by.
    pub(crate) fn name(&self) -> &str {
        path::basename(&self.command.path)
    }

    /// Adds the way from the command to its target to a report.
    pub(crate) fn describe(&self, report: &mut Report) {
        report.step(Role::Command, &self.command.path);
        for link in self.command.found.links.iter().filter(|link| **link != self.command.path) {
            report.step(Role::Link, link);
        }
        report.step(Role::Entrypoint, &self.target.real);
    }
}
