//! Writes and removes launchers.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::launcher::{Launcher, RESERVED, read_at};
use crate::fs::{Trail, Writers};
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::request::Request;
use crate::model::text::printable;
use crate::platform;
use crate::resolve::launcher;
use crate::trust::{self, Trust};

/// Why launchers could not be written or removed. It is safe to show.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}", printable(&.path.to_string_lossy()), printable(.cause))]
pub struct ProtectError {
    path: PathBuf,
    cause: String,
}

impl ProtectError {
    pub(super) fn new(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }

    /// For `map_err`.
    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::new(path, error)
    }
}

impl From<Finding> for ProtectError {
    fn from(Finding { path, message, help, .. }: Finding) -> Self {
        Self::new(path, format!("{message}. {help}"))
    }
}

/// A launcher that `protect` wrote, or found as it should be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// The command that it stands before.
    pub command: String,
    /// How to approve it, if the trust folder lacks it. Until then the launcher refuses it.
    pub remedy: Option<String>,
}

/// Writes copies of the running program, which must be the `treeseal` command.
pub struct Writer<'a> {
    pub(super) program: Vec<u8>,
    /// Supplies the environment and the trust folder.
    pub(super) here: &'a Request,
}

/// Where a shell's launchers go, unless `HOME` is not set.
pub fn default_folder(here: &Request) -> Option<PathBuf> {
    Some(launcher::data_folder(here)?.join("bin"))
}

impl<'a> Writer<'a> {
    /// Reads the running program.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn new(here: &'a Request) -> Result<Self, ProtectError> {
        let program = platform::own_program().and_then(fs::read);
        Ok(Self { program: program.map_err(ProtectError::at("treeseal's own file".as_ref()))?, here })
    }

    /// Writes a launcher for each command into an absolute folder. With no command, it writes one for
    /// each that is approved, and renews those that the folder has. A launcher keeps a trust folder
    /// that was named for it, unless another is named.
    ///
    /// # Errors
    /// If a name is taken by another file, and then nothing is written; or if writing fails.
    pub fn protect(
        &self,
        commands: &[String],
        folder: &Path,
        monitor: bool,
    ) -> Result<Vec<Written>, ProtectError> {
        let trust = trust::folder(self.here)?;
        let mut commands = if commands.is_empty() {
            [approved_names(self.here)?, launchers_in(folder)?].concat()
        } else {
            commands.to_vec()
        };
        commands.sort();
        commands.dedup();
        if commands.is_empty() {
            return Err(ProtectError::new(trust, "approves no command yet. Run `treeseal approve` first."));
        }
        if launcher::data_folder(self.here).is_none() {
            return Err(ProtectError::new(
                "HOME",
                "is not an absolute path, so the launchers cannot be noted there",
            ));
        }
        for command in &commands {
            if RESERVED.contains(&command.as_str()) {
                return Err(ProtectError::new(
                    command,
                    "cannot have a launcher, as the other commands need it",
                ));
            }
            require_ours(folder, command)?;
        }

        prepare_folder(folder)?;
        let write = |command: String| {
            let path = folder.join(&command);
            let kept =
                read_at(&path).filter(|old: &Launcher| old.trust_is_named).and_then(|old| old.label.trust);
            let request = Request {
                command: command.clone(),
                trust: self.here.trust.clone().or(kept),
                ..self.here.clone()
            };
            let launcher = Launcher {
                trust_is_named: request.trust.is_some(),
                ..Launcher::new(&command, Some(trust::folder(&request)?), monitor)
            };
            let is_approved = approved_names(&request)?.contains(&command);
            self.note(&self.write(&path, &launcher)?)?;
            Ok(Written { command, remedy: (!is_approved).then(|| trust::approve_line(&request, None, "")) })
        };
        commands.into_iter().map(write).collect()
    }

    /// Puts a launcher at a path in one step, and returns its digest. One that is there is left
    /// alone, because a host binds its authority to the file's inode and times.
    pub(super) fn write(&self, path: &Path, launcher: &Launcher) -> Result<Digest, ProtectError> {
        let write = || {
            let bytes = [&self.program[..], &launcher::trailer(&serde_json::to_vec(launcher)?)?].concat();
            if !(platform::can_start(path) && fs::read(path).is_ok_and(|old| old == bytes)) {
                let mut draft =
                    tempfile::Builder::new().prefix(".treeseal-").tempfile_in(path.with_file_name(""))?;
                draft.write_all(&bytes)?;
                platform::make_program(draft.as_file())?;
                draft.as_file().sync_all()?;
                // A program cannot be started while it is open for writing.
                let draft = draft.into_temp_path();
                if !platform::can_start(&draft) {
                    return Err(io::Error::other("is on a file system from which no program can be started"));
                }
                draft.persist(path)?;
            }
            Ok(Digest::of(&bytes))
        };
        write().map_err(ProtectError::at(path))
    }

    /// Leaves the receipt by which treeseal knows the launcher for its own.
    pub(super) fn note(&self, digest: &Digest) -> Result<(), ProtectError> {
        let Some(receipt) = launcher::receipt(*digest, self.here).filter(|it| !it.exists()) else {
            return Ok(());
        };
        let note = platform::create_folders(&receipt.with_file_name(""))
            .and_then(|()| platform::open_to_append(&receipt));
        note.map(drop).map_err(ProtectError::at(&receipt))
    }
}

/// The approved commands that can have a launcher. Damage to one's approval is for its launcher to refuse.
pub(super) fn approved_names(here: &Request) -> Result<Vec<String>, Finding> {
    let names = Trust::of(here)?.map(|trust| trust.command_names()).transpose()?;
    Ok(names.into_iter().flatten().filter(|name| !RESERVED.contains(&name.as_str())).collect())
}

/// Makes a folder that `PATH` can name, and in which no other user can replace a launcher.
pub(super) fn prepare_folder(folder: &Path) -> Result<(), ProtectError> {
    if std::env::join_paths([folder]).is_err() {
        return Err(ProtectError::new(folder, "has a `:` in it, so PATH cannot name it"));
    }
    platform::create_folders(folder).map_err(ProtectError::at(folder))?;
    let (mut trail, mut findings) = (Trail::default(), Findings::default());
    let writers = Writers::default();
    if let Some(found) = trail.find(folder).map_err(Finding::from)? {
        writers.check(found.real.as_ref(), None, &found.stamp)?;
    }
    writers.check_way(&trail.into_sightings(), &mut findings);
    findings.into_sorted().0.into_iter().next().map_or(Ok(()), |finding| Err(finding.into()))
}

/// Whether a command's place in a folder holds a launcher. Any other file there is an error.
fn require_ours(folder: &Path, command: &str) -> Result<bool, ProtectError> {
    if Path::new(command).file_name().is_none_or(|name| name != command) {
        return Err(ProtectError::new(command, "is not a command's name. Give it without a folder."));
    }
    let path = folder.join(command);
    match fs::symlink_metadata(&path) {
        Ok(entry) if entry.is_file() && launcher::is_marked(&path) => Ok(true),
        Ok(_) => Err(ProtectError::new(
            path,
            "is not a launcher, so it is left as it is. Use a folder of their own.",
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(ProtectError::new(path, error)),
    }
}

/// The names of the launchers in a folder, in order.
///
/// # Errors
/// If the folder is there, and cannot be listed.
pub fn launchers_in(folder: &Path) -> Result<Vec<String>, ProtectError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => {
            entries.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(ProtectError::at(folder))?
        }
    };
    let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> =
        names.filter(|name| !name.starts_with('.') && require_ours(folder, name).unwrap_or(false)).collect();
    names.sort();
    Ok(names)
}

/// Removes the launchers of these commands from a folder, or with none, all. Returns their names.
///
/// # Errors
/// If a command has no launcher there, and then nothing is removed; or if removing fails.
pub fn remove(commands: &[String], folder: &Path) -> Result<Vec<String>, ProtectError> {
    for command in commands {
        if !require_ours(folder, command)? {
            return Err(ProtectError::new(folder.join(command), "is not there"));
        }
    }
    let mut names = launchers_in(folder)?;
    names.retain(|name| commands.is_empty() || commands.contains(name));
    for path in names.iter().map(|name| folder.join(name)) {
        fs::remove_file(&path).map_err(ProtectError::at(&path))?;
    }
    Ok(names)
}
