//! Children and scratch files that end with this process, however it ends.
//!
//! No handler sees SIGKILL, and a library should install none. So a small `sh` waits on a pipe whose
//! other end only this process holds. When that end closes, by a drop or by a death, the `sh` tidies up.

use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::private_folder;

/// A service manager signals every process that it started, and these have to outlast the rest.
const WAIT: &str = "trap '' HUP INT QUIT TERM; read -r line";

/// A private folder, which is removed once this and all its [`Tethered`] children are gone.
pub(crate) struct Scratch {
    folder: TempDir,
    janitor: Watcher,
}

/// A child, which is killed with the rest of its process group when this is dropped.
pub(crate) struct Tethered {
    pub child: Child,
    watcher: Watcher,
}

/// A shell that runs a script once its pipe closes.
struct Watcher {
    shell: Child,
    pipe: Option<PipeWriter>,
    /// With this open, a write raises no SIGPIPE even if the shell was killed.
    _reader: PipeReader,
}

impl Scratch {
    pub(crate) fn new() -> io::Result<Self> {
        let folder = private_folder()?;
        // A child that is being killed can still add a file in the midst of the first removal.
        let script = r#"command -p rm -rf -- "$0" || command -p rm -rf -- "$0""#;
        let janitor = Watcher::start(script, &std::path::absolute(folder.path())?, Stdio::null())?;
        Ok(Self { folder, janitor })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Starts a command in its watcher's process group, so that it is never without one.
    pub(crate) fn spawn(&self, command: &mut Command) -> io::Result<Tethered> {
        // The watcher holds the janitor's pipe open, so the child dies before the folder goes.
        let hold = self.janitor.pipe.as_ref().map(PipeWriter::try_clone).transpose()?;
        let watcher =
            Watcher::start("kill -s KILL 0", Path::new("sh"), hold.map_or(Stdio::null(), Into::into))?;
        let group = i32::try_from(watcher.shell.id()).map_err(io::Error::other)?;
        Ok(Tethered { child: command.process_group(group).spawn()?, watcher })
    }
}

impl Tethered {
    /// Kills the child and whatever it started.
    pub(crate) fn end(&mut self) {
        self.watcher.release();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        self.end();
    }
}

impl Watcher {
    /// Its process group is its own: Ctrl-C does not reach it, and `kill 0` does not reach us.
    fn start(script: &str, argument: &Path, stdout: Stdio) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(format!("{WAIT}; {script}")).arg(argument).env_clear().current_dir("/");
        shell.stdin(reader.try_clone()?).stdout(stdout).stderr(Stdio::null()).process_group(0);
        Ok(Self { shell: shell.spawn()?, pipe: Some(writer), _reader: reader })
    }

    /// A line ends the wait even while a fork of this process holds the pipe.
    fn release(&mut self) {
        if let Some(mut pipe) = self.pipe.take() {
            let _ = io::Write::write_all(&mut pipe, b"\n");
        }
        let _ = self.shell.wait();
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.release();
    }
}
