//! Finds an executable as `execvp` does, except that the working folder is never searched, and
//! that treeseal's own launchers are seen through.

use std::path::{Path, PathBuf};

use super::launcher::{self, Label};
use crate::fs::{Fault, Found, Trail};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::path::TypedPath;
use crate::model::request::Request;
use crate::model::text::shell_word;

/// A host's launcher may stand for a shell's. A longer chain is a loop.
const MAX_LAUNCHERS: usize = 4;

/// An executable file.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    /// The absolute path that it was found by, with links still in it.
    pub path: TypedPath,
    pub found: Found,
}

/// Finds a bare name on `PATH`, and anything else as a path.
pub(crate) fn executable(
    command: &str,
    request: &Request,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Result<Match, Finding> {
    let mut wanted = command.to_owned();
    for _ in 0..MAX_LAUNCHERS {
        match first(&wanted, request, trail, findings)? {
            (program, None) => return Ok(program),
            (_, Some(launcher)) => wanted = launcher.command,
        }
    }
    let message = "leads to launchers that stand for each other";
    Err(Finding::new(Code::OutsideLauncher, command, message).help("Remove the links to them."))
}

/// The first match that is not a launcher of this very name, with its label if it is another's.
fn first(
    command: &str,
    request: &Request,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Result<(Match, Option<Label>), Finding> {
    let not_found = |message| Finding::new(Code::CommandNotFound, command, message);
    if command.contains('/') {
        let matched = probe(&locate(command, request)?, trail)?;
        let matched = matched.ok_or_else(|| not_executable(command, request, trail))?;
        return launcher::recognise(&matched, request, trail).map(|label| (matched, label));
    }

    let search_path = request.var("PATH").ok_or_else(|| not_found("cannot be found, as PATH is not set"))?;
    let mut relative_entry = None;
    for entry in std::env::split_paths(search_path) {
        if entry.is_relative() {
            relative_entry.get_or_insert(entry);
            continue;
        }
        match probe(&entry.join(command), trail) {
            Ok(Some(matched)) => {
                let label = launcher::recognise(&matched, request, trail)?;
                if label.as_ref().is_none_or(|label| label.command != command) {
                    findings.extend(relative_entry.map(|entry| unsafe_entry(&entry, &matched)));
                    return Ok((matched, label));
                }
            }
            Err(fault) if !fault.is_permission_denied() => return Err(fault.into()),
            _ => {}
        }
    }
    Err(not_found(match relative_entry {
        None => "is not on PATH",
        Some(_) => "is in no absolute folder on PATH, and relative ones are not searched",
    }))
}

/// The launcher that a shell would run for a request's command, if that is what it would run.
pub(crate) fn launcher_before(request: &Request) -> Option<(TypedPath, Label)> {
    let mut trail = Trail::default();
    let places = match request.command.contains('/') {
        true => vec![locate(&request.command, request).ok()?],
        false => std::env::split_paths(request.var("PATH")?).map(|it| it.join(&request.command)).collect(),
    };
    let first = places.iter().find_map(|place| probe(&request.cwd.join(place), &mut trail).ok()?)?;
    let label = launcher::recognise(&first, request, &mut trail).ok()??;
    Some((first.path, label))
}

/// Every distinct program that `PATH` holds under a request's command, by the path it is found at.
pub(crate) fn copies(request: &Request) -> Result<Vec<String>, Fault> {
    let mut trail = Trail::default();
    let mut copies: Vec<Match> = Vec::new();
    let search_path = request.var("PATH").filter(|_| !request.command.contains('/')).unwrap_or_default();
    for entry in std::env::split_paths(search_path).filter(|entry| entry.is_absolute()) {
        match probe(&entry.join(&request.command), &mut trail) {
            Ok(Some(copy)) if matches!(launcher::recognise(&copy, request, &mut trail), Ok(Some(_))) => {}
            Ok(Some(copy)) if copies.iter().all(|seen| seen.found.real != copy.found.real) => {
                copies.push(copy)
            }
            Err(fault) if !fault.is_permission_denied() => return Err(fault),
            _ => {}
        }
    }
    Ok(copies.into_iter().map(|copy| copy.path.into()).collect())
}

/// Makes absolute a path that the caller gave.
pub(crate) fn locate(path: &str, request: &Request) -> Result<PathBuf, Finding> {
    let refuse = |message: &str, help| Err(Finding::new(Code::UnsafePath, path, message).help(help));
    match request.locate(path) {
        located if located.is_absolute() => Ok(located),
        _ if request.cwd.as_os_str().is_empty() => refuse(
            "is relative, and the working folder no longer exists",
            "Give an absolute path, or change to a folder that exists.",
        ),
        _ => refuse(
            &format!("is relative, and so is the working folder `{}`", request.cwd.display()),
            "Give an absolute working folder.",
        ),
    }
}

/// The executable file at an absolute path, if there is one.
pub(super) fn probe(path: &Path, trail: &mut Trail) -> Result<Option<Match>, Fault> {
    let Some(found) = trail.find(path)? else { return Ok(None) };
    let path = TypedPath::new(path.components().collect::<PathBuf>().to_string_lossy().into_owned());
    Ok(trail.may_execute(&found)?.then_some(Match { path, found }))
}

/// Says what stands at a path that cannot be started.
fn not_executable(command: &str, request: &Request, trail: &mut Trail) -> Finding {
    let finding = Finding::new(Code::CommandNotFound, command, "is not an executable file");
    match trail.find(request.locate(command)) {
        Ok(Some(found)) if found.stamp.is_folder() => finding
            .help("It is a folder. Give the command inside it, or pin its files with `treeseal seal FOLDER -o FILE`."),
        Ok(Some(found)) if found.stamp.is_file() => finding.help(format!(
            "This user may not execute it. If it is the command, run `chmod +x {}`, or install it on a file system \
             without `noexec`.",
            shell_word(&found.real)
        )),
        _ => finding.help("Correct the path, or install the command again if a link to it dangles."),
    }
}

fn unsafe_entry(entry: &Path, matched: &Match) -> Finding {
    let entry = match entry.as_os_str().is_empty() {
        true => "an empty entry".to_owned(),
        false => format!("the relative entry `{}`", entry.display()),
    };
    Finding::new(Code::UnsafePath, &matched.path, format!("comes after {entry} on PATH"))
}
