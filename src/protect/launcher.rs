//! A launcher's settings, and what it starts.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::launch::handoff::Handoff;
use crate::model::declaration::Declaration;
use crate::model::options::Overrides;
use crate::model::request::Request;
use crate::model::text::printable;
use crate::platform;
use crate::resolve::Dispatcher;
use crate::resolve::launcher::{self, Label};
use crate::seal::{Seal, SealError};
use crate::start::{Start, Started, start};
use crate::verify::Refusal;

pub(super) const NODE: &str = "node";
const TREESEAL: &str = "treeseal";
/// The names that cannot have a launcher, as the other commands need them.
pub(super) const RESERVED: [&str; 2] = [NODE, TREESEAL];

/// The settings that a launcher carries.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launcher {
    #[serde(flatten)]
    pub(super) label: Label,
    /// Whether `--trust` chose the folder, which a renewal then keeps.
    #[serde(default)]
    pub(super) trust_is_named: bool,
    pub(super) require_approval: bool,
    pub(super) for_host: bool,
    pub(super) declaration: Option<Declaration>,
    pub(super) seal: Option<PathBuf>,
    /// The keys, one of which must have signed the seal.
    pub(super) signers: Option<PathBuf>,
    pub(super) options: Overrides,
    /// A launcher for `node` takes over when it is given this script, and otherwise steps aside.
    pub(super) script: Option<Script>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Script {
    /// The command, as `PATH` had it.
    pub command: String,
    /// The link to it in the launcher's folder.
    pub link: PathBuf,
}

/// What a launcher has to do with one start.
#[derive(Debug)]
pub enum Duty {
    /// Verify the command, whose own arguments follow this many.
    Judge(usize),
    /// Become this other launcher, whose script it is.
    HandOver(PathBuf),
    /// Nothing: `node` was given a program that is not protected.
    StepAside,
}

/// Why a launcher does not start its command.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Denial {
    /// The command was refused.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The seal that it is held to cannot be used.
    #[error("the seal {}: {}", printable(&.0.to_string_lossy()), .1)]
    Seal(PathBuf, SealError),
}

impl Launcher {
    /// One that starts the next `command` in `PATH`, if the trust folder approves it.
    pub(super) fn new(command: &str, trust: Option<PathBuf>, monitor: bool) -> Self {
        let written_by = env!("CARGO_PKG_VERSION").to_owned();
        Self {
            label: Label { written_by, command: command.to_owned(), trust, monitor },
            trust_is_named: false,
            require_approval: true,
            for_host: false,
            declaration: None,
            seal: None,
            signers: None,
            options: Overrides::default(),
            script: None,
        }
    }

    /// The running program's settings, if it is a launcher.
    ///
    /// # Errors
    /// If they are damaged. Also if the program cannot read itself and was not started as treeseal,
    /// as it would otherwise take a command's arguments for treeseal's.
    pub fn running(argv0: &OsStr) -> io::Result<Option<Self>> {
        let name = Path::new(argv0).file_name().unwrap_or_default();
        match platform::own_program().and_then(File::open) {
            Ok(file) => read(&file),
            Err(_) if name.as_encoded_bytes().starts_with(TREESEAL.as_bytes()) => Ok(None),
            Err(error) => {
                Err(io::Error::other(format!("{error}. It must be readable, and on Linux needs /proc")))
            }
        }
    }

    /// The command that it verifies.
    pub fn command(&self) -> &str {
        self.script.as_ref().map_or(&self.label.command, |script| &script.command)
    }

    /// Whether it starts the command even when that is refused.
    pub fn monitors(&self) -> bool {
        self.label.monitor
    }

    /// Each protected script has a `node` of its own in `PATH`, and the first finds the right one.
    pub fn duty(&self, first_argument: Option<&OsStr>, path: Option<&OsStr>) -> Duty {
        /// All that is read of the others, which another release may have written.
        #[derive(Deserialize)]
        struct Claim {
            script: Script,
        }

        let Some(script) = &self.script else { return Duty::Judge(0) };
        let Some(given) = first_argument.map(Path::new) else { return Duty::StepAside };
        let real = given.canonicalize().ok();
        let is_given = |Script { command, link }: &Script| {
            given == link || real.is_some() && Path::new(command).canonicalize().ok() == real
        };
        if is_given(script) {
            return Duty::Judge(1);
        }
        let mut others = candidates(NODE, path).take_while(|node| launcher::is_marked(node));
        let other = others.find(|node| read_at(node).is_some_and(|Claim { script }| is_given(&script)));
        other.map_or(Duty::StepAside, Duty::HandOver)
    }

    /// Becomes another launcher. It returns only on failure.
    pub fn hand_over(other: &Path, args: &[OsString]) -> io::Error {
        platform::become_program(Command::new(other).args(args))
    }

    /// Verifies the command on this launcher's terms, in the environment and folder of `here`.
    ///
    /// # Errors
    /// If it may not start.
    pub fn start(&self, here: &Request, args: &[OsString]) -> Result<(Started, Handoff), Denial> {
        let open = |path: &PathBuf| {
            let seal = self
                .signers
                .as_ref()
                .map_or_else(|| Seal::open(path), |signers| Seal::open_signed(path, signers));
            seal.map_err(|error| match error {
                SealError::Refused(refusal) => Denial::Refused(refusal),
                error => Denial::Seal(path.clone(), error),
            })
        };
        let seal = self.seal.as_ref().map(open).transpose()?;
        let mut request =
            seal.as_ref().map_or_else(|| here.clone(), |seal| seal.request(&here.env, &here.cwd));
        request.command = self.command().to_owned();
        request.declaration = self.declaration.clone().or(request.declaration);
        request.trust.clone_from(&self.label.trust);
        request.options.amend(&self.options);
        let started =
            start(&request, &Start { seal: seal.as_ref(), require_approval: self.require_approval })?;
        let handoff = started.verified.handoff()?;
        handoff.arguments(args)?;
        Ok((started, handoff))
    }

    /// Becomes what would have run without any launcher, unverified. It returns only on failure.
    pub fn step_aside(&self, argv0: &OsStr, args: &[OsString], path: Option<&OsStr>) -> io::Error {
        match self.unchecked(argv0, path) {
            Some(mut command) => platform::become_program(command.args(args)),
            None => io::Error::new(io::ErrorKind::NotFound, "PATH has no such program behind the launcher"),
        }
    }

    fn unchecked(&self, argv0: &OsStr, path: Option<&OsStr>) -> Option<Command> {
        let name = &self.label.command;
        if name.contains('/') {
            return Some(Command::new(name));
        }
        let next = candidates(name, path).find(|file| !launcher::is_marked(file))?;
        // A program that looks for itself must not find the launcher.
        let argv0 = if argv0 == OsStr::new(name) { name } else { next.to_str()? };
        let mut command = platform::command_named(next.to_str()?, argv0);
        if may_search_again(&next) {
            let entries =
                std::env::split_paths(path?).filter(|entry| !launcher::is_marked(&entry.join(name)));
            command.env("PATH", std::env::join_paths(entries).ok()?);
        }
        Some(command)
    }
}

fn read<T: DeserializeOwned>(file: &File) -> io::Result<Option<T>> {
    Ok(launcher::settings(file)?.map(|settings| serde_json::from_slice(&settings)).transpose()?)
}

/// Some or all of the settings of the launcher at a path, if there is one and it has them.
pub(super) fn read_at<T: DeserializeOwned>(path: &Path) -> Option<T> {
    read(&File::open(path).ok()?).ok()?
}

/// The files that a shell would try for a name, in order.
fn candidates<'a>(name: &'a str, path: Option<&'a OsStr>) -> impl Iterator<Item = PathBuf> + 'a {
    let entries = path.into_iter().flat_map(std::env::split_paths);
    entries.map(move |entry| Path::new(".").join(entry).join(name)).filter(|file| platform::can_start(file))
}

/// Whether a program may hand over to the first of its name in `PATH`, as mise's shims and shell
/// wrappers do. It would come back to the launcher for ever.
fn may_search_again(program: &Path) -> bool {
    let mut head = Vec::new();
    let _ = File::open(program).and_then(|file| file.take(256).read_to_end(&mut head));
    let is_wrapper = head.starts_with(b"#!") && crate::parse::shebang::Shebang::parse(&head).is_err();
    is_wrapper || program.canonicalize().is_ok_and(|real| Dispatcher::at(&real.to_string_lossy()).is_some())
}
