//! Launchers for a host, which puts their folders first in its own `PATH`.
//!
//! OpenClaw verifies a backend's command too, and wants a script to be its package's own file. So a
//! script that asks `env` for Node keeps its name, as a link, and the launcher is the `node` beside it.
//!
//! Each command has a folder that is named for all that is in it. Several hosts can then share the
//! folders, and a change to one command leaves the host's authority over the others standing.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::launcher::{Launcher, NODE, Script};
use super::write::{ProtectError, Writer, approved_names, prepare_folder};
use crate::fs::Trail;
use crate::model::declaration::Declaration;
use crate::model::finding::Findings;
use crate::model::options::Overrides;
use crate::model::path;
use crate::model::request::Request;
use crate::platform;
use crate::resolve::search;
use crate::trust;

/// The first lines that lead from a script to the first `node` in `PATH`, with no other argument.
const THROUGH_ENV: [&[u8]; 2] = [b"#!/usr/bin/env node\n", b"#! /usr/bin/env node\n"];
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// A running host asks for its folders every day.
const UNUSED_FOR: Duration = DAY.saturating_mul(30);

/// The commands that a host wants launchers for.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Plan {
    commands: Vec<Terms>,
    /// Every approved command too.
    approved: bool,
    /// Commands that the host starts by a path that it is told, and the program for each.
    harnesses: BTreeMap<String, String>,
    trust: Option<PathBuf>,
    monitor: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Terms {
    command: String,
    runtime_artifact: Option<Declaration>,
    seal: Option<PathBuf>,
    signers: Option<PathBuf>,
    #[serde(default)]
    options: Overrides,
}

/// How a start of a command reaches its launcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// The launcher has the command's name, and its folder must be first in `PATH`.
    Name,
    /// The launcher is the script's `node`, and its folder must be first in `PATH`.
    Node,
    /// The host must be given the launcher's path in place of the command's.
    Path,
}

/// One command's launcher.
#[derive(Clone, Debug, Serialize)]
pub struct Placed {
    command: String,
    route: Route,
    folder: PathBuf,
    /// What to start, in place of the command.
    launcher: PathBuf,
    /// When one of these changes, the plan must be placed again.
    watch: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    harness: Option<String>,
}

/// The launchers of a plan.
#[derive(Clone, Debug, Serialize)]
pub struct Placement {
    placed: Vec<Placed>,
    /// What changes when a command is approved.
    watch: Vec<PathBuf>,
}

impl Writer<'_> {
    /// Writes the launchers of a plan into folders under `base`, unless they are there.
    ///
    /// # Errors
    /// If the trust folder cannot be read, or writing fails.
    pub fn place(&self, plan: &Plan, base: &Path) -> Result<Placement, ProtectError> {
        let mut here = self.here.clone();
        here.trust.clone_from(&plan.trust);
        here.starts_itself = true;
        let trust = trust::folder(&here);
        let approved = if plan.approved { approved_names(&here)? } else { Vec::new() };
        // A turn may have another HOME, so the trust folder is fixed now.
        let pinned = plan.trust.clone().or(trust.clone().ok().filter(|folder| folder.exists()));

        let unlisted = approved.iter().filter(|it| plan.commands.iter().all(|terms| terms.command != **it));
        let unlisted: Vec<_> = unlisted.map(|it| Terms { command: it.clone(), ..Terms::default() }).collect();
        prepare_folder(base)?;
        let mut placed = Vec::new();
        for Terms { command, runtime_artifact, seal, signers, options } in
            plan.commands.iter().cloned().chain(unlisted)
        {
            let name = path::basename(&command);
            let is_approved = approved.contains(&command);
            let mut launcher = Launcher {
                require_approval: is_approved,
                for_host: true,
                declaration: runtime_artifact,
                seal,
                signers,
                options,
                ..Launcher::new(&command, pinned.clone(), plan.monitor)
            };
            // The host does not verify a harness's command, nor could it one that the approval redirects.
            let harness = plan.harnesses.get(name);
            let request = Request { command: command.clone(), ..here.clone() };
            let is_redirected = is_approved && trust::command::redirected(&request).command != command;
            let as_script = harness.is_none() && !is_redirected;
            let mut own = self.place_one(launcher.clone(), as_script, base, &here)?;
            match harness {
                Some(program) if program != name && *program != command => {
                    launcher.label.command.clone_from(program);
                    let other = self.place_one(launcher, true, base, &here)?;
                    placed.push(Placed { harness: Some(name.to_owned()), ..other });
                }
                Some(_) => own.harness = Some(name.to_owned()),
                None => {}
            }
            placed.push(own);
        }
        prune(base);
        Ok(Placement { placed, watch: trust.into_iter().map(|folder| folder.join("commands")).collect() })
    }

    fn place_one(
        &self,
        mut launcher: Launcher,
        as_script: bool,
        base: &Path,
        here: &Request,
    ) -> Result<Placed, ProtectError> {
        let command = launcher.label.command.clone();
        let name = path::basename(&command);
        if Path::new(name).file_name().is_none() || name == NODE {
            return Err(ProtectError::new(&command, "cannot have a launcher"));
        }
        if command.contains('/') {
            launcher.label.command = search::locate(&command, here)?.to_string_lossy().into_owned();
        }
        let (found, through_env) = look_up(&command, here).unzip();
        let script = found.clone().filter(|_| as_script && through_env == Some(true));

        let mut contents = blake3::Hasher::new();
        let settings =
            serde_json::to_vec(&(&launcher, &script)).map_err(|error| ProtectError::new(base, error))?;
        let folder = base.join(&contents.update(&self.program).update(&settings).finalize().to_hex()[..16]);
        prepare_folder(&folder)?;
        mark_used(&folder);

        // The folder goes into PATH, where a command that was given by its path must not take over its name.
        let holder = if command.contains('/') { folder.join("by-path") } else { folder.clone() };
        prepare_folder(&holder)?;
        let start = holder.join(name);
        let (route, file, target) = match script {
            Some(script) => {
                launcher.label.command = NODE.to_owned();
                launcher.script = Some(Script { command: script.clone(), link: start.clone() });
                (Route::Node, folder.join(NODE), Some(PathBuf::from(script)))
            }
            None => {
                let route = if command.contains('/') { Route::Path } else { Route::Name };
                // The host accepts a native file only under a name that the backend declares.
                let declared =
                    launcher.declaration.as_ref().map_or(&[][..], |it| &it.native_executable_names);
                match declared.first().filter(|_| declared.iter().all(|it| it != name)) {
                    Some(other) => {
                        let file = folder.join("native").join(path::basename(other));
                        prepare_folder(&folder.join("native"))?;
                        (route, file.clone(), Some(file))
                    }
                    None => (route, start.clone(), None),
                }
            }
        };
        // A host with a read-only home still starts its commands. Only `verify` would miss the receipt.
        let _ = self.note(&self.write(&file, &launcher)?);
        if let Some(target) = target {
            link(&target, &start)?;
        }
        let watch = [file, start.clone()].into_iter().chain(found.map(PathBuf::from)).collect();
        Ok(Placed { command, route, folder, launcher: start, watch, harness: None })
    }
}

/// Where a command is found, and whether it is a script that asks `env` for Node.
fn look_up(command: &str, here: &Request) -> Option<(String, bool)> {
    let mut trail = Trail::default();
    let matched = search::executable(command, here, &mut trail, &mut Findings::default()).ok()?;
    let head = trail.read(&matched.found, 32).ok()?;
    Some((matched.path.to_string(), THROUGH_ENV.iter().any(|line| head.starts_with(line))))
}

fn link(target: &Path, path: &Path) -> Result<(), ProtectError> {
    if fs::read_link(path).is_ok_and(|text| text == target) {
        return Ok(());
    }
    let draft =
        tempfile::Builder::new().make_in(path.with_file_name(""), |draft| platform::make_link(target, draft));
    draft.and_then(|draft| Ok(draft.into_temp_path().persist(path)?)).map_err(ProtectError::at(path))
}

fn is_older(folder: &Path, age: Duration) -> bool {
    let modified = fs::symlink_metadata(folder).and_then(|it| it.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

fn mark_used(folder: &Path) {
    if is_older(folder, DAY) {
        let _ = File::open(folder).and_then(|folder| folder.set_modified(SystemTime::now()));
    }
}

/// Removes the folders of earlier releases and settings.
fn prune(base: &Path) {
    let is_ours = |name: &str| name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    for entry in fs::read_dir(base).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_ours) && is_older(&entry.path(), UNUSED_FOR) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
