//! Everything that is needed to start a verified command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use super::{catalogued, environment, guard};
use crate::examine::Form;
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::platform;
use crate::verify::{Refusal, Verified};

/// A verified command, ready to start with no `PATH` search and no shell.
#[derive(Clone)]
#[non_exhaustive]
#[must_use = "start it with `command`"]
pub struct Handoff {
    /// The real path of the executable.
    pub program: String,
    /// The name that it sees itself started by.
    pub argv0: String,
    /// What goes before the caller's own arguments: for a Node script, the load guard and the script.
    pub args: Vec<String>,
    /// The whole environment, without the variables that load outside code.
    pub env: BTreeMap<OsString, OsString>,
    /// The working folder.
    pub cwd: PathBuf,
    /// The names of the variables, and of the flags in `NODE_OPTIONS`, that were removed.
    pub removed: Vec<String>,
}

impl Verified {
    /// Looks at every covered path once more, and prepares the start. Call it just before starting.
    ///
    /// # Errors
    /// If anything changed since the verification, or the load guard cannot name all the folders.
    pub fn handoff(&self) -> Result<Handoff, Refusal> {
        self.unpacked_anew()?.as_ref().unwrap_or(self).handoff_as_hashed()
    }

    pub(super) fn handoff_as_hashed(&self) -> Result<Handoff, Refusal> {
        let invocation =
            self.subject().invocation().ok_or_else(|| {
                let finding = Finding::new(
                    Code::CommandNotFound,
                    &self.request().command,
                    "is a folder, and cannot be started",
                );
                self.refuse(finding.help(
                    "Use `treeseal check` with a folder's seal, or `--cover` to hash it with a command.",
                ))
            })?;
        let args =
            [self.guard_flags()?, invocation.args, catalogued::added_arguments(self).collect()].concat();
        let mut env = self.request().env.clone();
        let removed = [catalogued::amend(self, &mut env), environment::scrub(&mut env)].concat();
        self.recheck()?;
        Ok(Handoff {
            program: invocation.program,
            argv0: invocation.argv0,
            args,
            env,
            cwd: self.request().cwd.clone(),
            removed,
        })
    }

    fn guard_flags(&self) -> Result<Vec<String>, Refusal> {
        let subject = self.subject();
        let Form::Script { .. } = subject.form else { return Ok(Vec::new()) };
        let folders = subject.roots.iter().map(|root| &root.found.real).chain(&subject.allow_load);
        let folders: Vec<&str> = folders.map(|folder| &**folder).collect();
        let flags = guard::arguments(&folders, self.request().trace_guard);
        let Some(flag) = flags.iter().find(|flag| flag.len() > guard::MAX_ARGUMENT_BYTES) else {
            return Ok(flags);
        };
        let message = format!(
            "the load guard needs {} bytes to name {} folders, and one argument holds {}",
            flag.len(),
            folders.len(),
            guard::MAX_ARGUMENT_BYTES
        );
        Err(self.refuse(Finding::new(Code::OversizedTree, folders[0], message).help(
            "Install the command with its dependencies inside its own folder, as `npm install --global` \
             does, or pass `--allow-load` for fewer folders.",
        )))
    }
}

impl Handoff {
    /// A process builder. Add the command's own arguments and streams, then spawn it.
    pub fn command(&self) -> Command {
        let mut command = platform::command_named(&self.program, &self.argv0);
        command.args(&self.args).env_clear().envs(&self.env);
        // A process can be in a folder that it may not enter, as after `sudo -u`.
        if std::env::current_dir().unwrap_or_default() != self.cwd {
            command.current_dir(&self.cwd);
        }
        command
    }
}
