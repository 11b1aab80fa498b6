//! Everything that is needed to start a verified command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::catalogued::RefusedArguments;
use super::environment::{self, Environment};
use super::guard::Guard;
use super::pack::Pack;
use super::program::Program;
use super::{arguments, bunfig, catalogued};
use crate::examine::Form;
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::request::Request;
use crate::parse::node_flags;
use crate::platform;
use crate::verify::{Refusal, Verified};

/// A verified command, ready to start with no `PATH` search and no shell.
///
/// [`exec`](Self::exec) and [`command_with`](Self::command_with) start it. A host that starts it from
/// the fields has to stay alive until the command is up, as the load guard reads from this process.
#[derive(Clone)]
#[non_exhaustive]
#[must_use = "start it with `command_with` or `exec`"]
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
    hashed: Program,
    /// A native command has none.
    guard: Option<Arc<Guard>>,
    refused: RefusedArguments,
    request: Request,
}

/// Why [`Handoff::exec`] returned.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The command may not start.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The system could not start it.
    #[error("cannot be started: {0}")]
    Io(#[from] io::Error),
}

impl Verified {
    /// Looks at every covered path once more, and prepares the start. Call it just before starting.
    ///
    /// A command that [unpacks](Self::unpack) its program is first run to do that, unless a seal or an
    /// approval vouches for the copy that is there.
    ///
    /// # Errors
    /// If anything changed since the verification, or the working folder would supply code.
    pub fn handoff(&self) -> Result<Handoff, Refusal> {
        self.unpacked_anew()?.as_ref().unwrap_or(self).handoff_as_hashed()
    }

    pub(super) fn handoff_as_hashed(&self) -> Result<Handoff, Refusal> {
        let request = self.request();
        let startable = self.subject().invocation().zip(Program::of(&self.evidence().hashed));
        let (invocation, hashed) = startable.ok_or_else(|| self.refuse(is_a_folder(request)))?;
        bunfig::check(self).map_err(|finding| self.refuse(finding))?;
        let env = environment::prepare(self);
        let guard = matches!(self.subject().form, Form::Script { .. }).then(|| self.guard()).transpose()?;
        let mut args = match &guard {
            Some(guard) => node_arguments(guard, invocation.args, &env),
            None => invocation.args,
        };
        args.extend(catalogued::added_arguments(self));
        self.recheck()?;
        Ok(Handoff {
            program: invocation.program,
            argv0: invocation.argv0,
            args,
            env: env.variables,
            cwd: request.cwd.clone(),
            removed: env.removed,
            hashed,
            guard,
            refused: RefusedArguments::of(self),
            request: request.clone(),
        })
    }

    fn guard(&self) -> Result<Arc<Guard>, Refusal> {
        let temporary = self.request().env.get(OsStr::new("TMPDIR")).map(Path::new);
        let temporary = temporary.filter(|folder| folder.is_absolute()).unwrap_or(Path::new("/tmp"));
        Guard::of(&Pack::of(self), temporary).map_err(|error| {
            let message = format!("cannot take the load guard's list of verified files: {error}");
            let finding = Finding::new(Code::Unreadable, temporary.to_string_lossy(), message);
            self.refuse(finding.help("Set `TMPDIR` to a folder that you can write to."))
        })
    }
}

fn is_a_folder(request: &Request) -> Finding {
    Finding::new(Code::CommandNotFound, &request.command, "is a folder, and cannot be started")
        .help("Use `treeseal check` with a folder's seal, or `--cover` to hash it with a command.")
}

/// The guard, the shebang's flags, and the script after a `--`.
fn node_arguments(guard: &Guard, mut flags: Vec<String>, env: &Environment) -> Vec<String> {
    let script = flags.pop();
    if flags.iter().chain(&env.node_options()).any(|flag| node_flags::limits_reads(flag)) {
        flags.push(guard.permission());
    }
    [guard.flag.clone()].into_iter().chain(flags).chain(["--".into()]).chain(script).collect()
}

impl Handoff {
    /// The command's own arguments, in a form that cannot make its runtime load code. They go after
    /// [`args`](Self::args), and the command sees them as they were given.
    ///
    /// # Errors
    /// If an argument has no such form.
    pub fn arguments(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<OsString>, Refusal> {
        let safe = |arg: &OsStr| if self.guard.is_some() { arguments::hidden(arg) } else { arg.to_owned() };
        let judged = |arg: &OsStr| self.refused.check(&self.request.command, arg).map(|()| safe(arg));
        args.into_iter().map(|arg| judged(arg.as_ref()).map_err(|finding| self.refuse(finding))).collect()
    }

    /// A process builder with the command's own arguments. Add its streams, then spawn it.
    ///
    /// # Errors
    /// If the executable changed, or an argument is refused.
    pub fn command_with(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Command, Refusal> {
        let mut command = self.command();
        command.args(self.arguments(args)?);
        self.hashed.open().map_err(|finding| self.refuse(finding))?;
        Ok(command)
    }

    /// A process builder. Arguments that are added to it are not judged: pass those that come from
    /// someone else to [`command_with`](Self::command_with).
    pub fn command(&self) -> Command {
        let mut command = self.bare_command(&self.args);
        if let Some(guard) = &self.guard {
            // With no descriptor to spare, the guard still has the parcel's path.
            let _ = platform::pass_on(&mut command, &guard.parcel.file);
        }
        command
    }

    /// Replaces this process with the command. On Linux, what starts is the very file that was
    /// checked, whatever its path now leads to. It returns only on failure.
    pub fn exec(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> StartError {
        let parcel = self.guard.as_ref().map(|guard| &guard.parcel);
        parcel.inspect(|parcel| parcel.forget_name());
        let ready = self.arguments(args).and_then(|args| {
            // The command inherits the parcel, and on Node 20.6 this flag would replace the user's own.
            let permission = self.guard.as_ref().map(|guard| guard.permission());
            let mut command =
                self.bare_command(self.args.iter().filter(|arg| Some(*arg) != permission.as_ref()));
            command.args(args);
            Ok((command, self.hashed.open().map_err(|finding| self.refuse(finding))?))
        });
        match ready {
            Ok((command, program)) => {
                platform::replace_process(command, &self.argv0, &program, parcel.map(|it| &it.file)).into()
            }
            Err(refusal) => refusal.into(),
        }
    }

    fn bare_command<'a>(&self, args: impl IntoIterator<Item = &'a String>) -> Command {
        let mut command = platform::command_named(&self.program, &self.argv0);
        command.args(args).env_clear().envs(&self.env);
        // A process can be in a folder that it may not enter, as after `sudo -u`.
        if std::env::current_dir().unwrap_or_default() != self.cwd {
            command.current_dir(&self.cwd);
        }
        command
    }

    fn refuse(&self, finding: Finding) -> Refusal {
        Refusal::unexamined(&self.request, finding)
    }
}
