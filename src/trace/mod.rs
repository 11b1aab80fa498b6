//! Runs a verified command under strace, and lists the code that it ran from outside what was hashed.

mod tasks;
mod verdict;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Serialize;

use self::tasks::Tasks;
use self::verdict::Inside;
use crate::model::report::SCHEMA_VERSION;
use crate::parse::strace::{self, Call, Task};
use crate::platform::{self, observe};
use crate::tools;
use crate::verify::{Refusal, Verified};

/// What one run of a command was seen to do.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Trace {
    /// The version of this shape.
    pub schema: u32,
    /// The command, as it was asked for.
    pub command: String,
    /// Its own status. It has none if a signal ended it.
    pub exit_code: Option<i32>,
    /// The code that it ran from outside what was hashed and outside the system's folders, by path.
    pub outside: Vec<Outside>,
}

/// A file of code that was not hashed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outside {
    /// Its real path.
    pub path: String,
    /// The surest sign that it ran.
    pub how: How,
}

/// How a file was seen to be used, the surest sign of running first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum How {
    /// It was executed.
    Started,
    /// It was mapped as machine code.
    Mapped,
    /// It was opened, and is code by its name or by who opened it.
    Read,
}

/// Why there is no trace.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// The command may not start.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// This is not Linux.
    #[error("tracing needs strace, which only Linux has")]
    Unsupported,
    /// There is no strace.
    #[error("tracing needs strace, which is not on PATH; install your system's `strace` package")]
    NoStrace,
    /// strace ran, and did not see the command start.
    #[error("strace could not observe the command; it needs to be 5.3 or later, and to be allowed ptrace")]
    Unobserved,
    /// The system refused.
    #[error("the command could not be traced: {0}")]
    Io(#[from] io::Error),
}

/// Starts a command as its [`Handoff`](crate::Handoff) would, and waits for it and all that it starts.
/// It has this process's standard input and error, and the standard output that is given.
///
/// # Errors
/// If it is refused, or could not be observed.
pub fn trace(
    verified: Verified,
    args: impl IntoIterator<Item: AsRef<OsStr>>,
    stdout: Stdio,
) -> Result<Trace, TraceError> {
    if platform::IS_MACOS {
        return Err(TraceError::Unsupported);
    }
    let strace = tools::find(tools::folders(verified.request().var("PATH")), "strace");
    let strace = strace.ok_or(TraceError::NoStrace)?;
    let verified = verified.unpack()?;
    let handoff = verified.handoff()?;
    let start = handoff.command_with(args)?;

    // It holds the arguments of every program, so it has no name.
    let mut log = tempfile::tempfile()?;
    let mut command = Command::new(strace);
    command.args(strace::FLAGS).arg("-o").arg(observe::path_for_others(&log));
    command.arg("--").arg(&handoff.program).args(start.get_args()).stdout(stdout);
    // Some Nodes open files through io_uring, which strace does not see into.
    command.env_clear().envs(&handoff.env).env("UV_USE_IO_URING", "0");
    if let Some(folder) = start.get_current_dir() {
        command.current_dir(folder);
    }
    let status = command.status()?;

    let ran = files_that_ran(&mut log, &handoff.cwd)?;
    if ran.get(Path::new(&handoff.program)) != Some(&How::Started) {
        return Err(TraceError::Unobserved);
    }
    Ok(Trace {
        schema: SCHEMA_VERSION,
        command: verified.request().command.clone(),
        exit_code: status.code(),
        outside: Inside::of(&verified, &handoff).others(ran),
    })
}

fn files_that_ran(log: &mut File, start: &Path) -> io::Result<BTreeMap<PathBuf, How>> {
    let mut tasks = Tasks::new(start);
    each_call(log, |task, call| tasks.foresee(task, &call))?;
    let mut ran = BTreeMap::new();
    each_call(log, |task, call| {
        if let Some((file, how)) = tasks.replay(task, call) {
            ran.entry(file).and_modify(|surest| *surest = how.min(*surest)).or_insert(how);
        }
    })?;
    let scripts = ran.iter().filter(|(_, how)| **how == How::Started);
    let interpreters: Vec<_> = scripts.filter_map(|(script, _)| tasks::interpreter_of(script)).collect();
    ran.extend(interpreters.into_iter().map(|interpreter| (interpreter, How::Started)));
    Ok(ran)
}

fn each_call(log: &mut File, mut visit: impl FnMut(Task, Call)) -> io::Result<()> {
    log.rewind()?;
    let mut reader = strace::Reader::default();
    for line in BufReader::new(log).lines() {
        if let Some((task, call)) = reader.line(&line?) {
            visit(task, call);
        }
    }
    Ok(())
}

impl fmt::Display for How {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Started => "started",
            Self::Mapped => "mapped",
            Self::Read => "read",
        })
    }
}
