//! Everything that is needed to start a verified command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::environment;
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
    /// What goes before the caller's own arguments.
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
    /// If anything changed since the verification.
    pub fn handoff(&self) -> Result<Handoff, Refusal> {
        let invocation = self.invocation().clone();
        let mut env = self.request().env.clone();
        let removed = environment::scrub(&mut env);
        self.recheck()?;
        Ok(Handoff {
            program: invocation.program,
            argv0: invocation.argv0,
            args: invocation.args,
            env,
            cwd: self.request().cwd.clone(),
            removed,
        })
    }
}

impl Handoff {
    /// A process builder. Add the command's own arguments and streams, then spawn it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg0(&self.argv0).args(&self.args).env_clear().envs(&self.env).current_dir(&self.cwd);
        command
    }
}
