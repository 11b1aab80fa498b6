//! Hands open files to a program that is started, and starts a program that is open.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use command_fds::CommandFdExt;
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};

/// Opens a file to read. If a FIFO or a terminal has taken its place, that does nothing.
pub(crate) fn open_unblocked(path: &std::path::Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// Lets the processes that `command` starts inherit a file, and no others.
pub(crate) fn pass_on(command: &mut Command, file: &File) -> io::Result<()> {
    command.preserved_fds(vec![file.try_clone()?.into()]);
    Ok(())
}

/// Replaces this process with `command`, which inherits `passed`. It returns only if that fails.
///
/// `program` is the command's file, and is what starts where the system can start a descriptor.
/// The command's environment has to be given in full.
pub(crate) fn replace_process(
    mut command: Command,
    argv0: &str,
    program: &File,
    passed: Option<&File>,
) -> io::Error {
    if let Some(Err(error)) = passed.map(|file| fcntl_setfd(file, FdFlags::empty())) {
        return error.into();
    }
    match start_descriptor(&mut command, argv0, program) {
        // An emulator that the kernel calls for a foreign program needs a path to open.
        Err(error) if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::Unsupported) => error,
        _ => command.exec(),
    }
}

#[cfg(target_os = "linux")]
fn start_descriptor(command: &mut Command, argv0: &str, program: &File) -> io::Result<()> {
    use std::ffi::CString;

    let args = command.get_args().map(|arg| arg.as_encoded_bytes());
    let args: Vec<_> =
        [argv0.as_bytes()].into_iter().chain(args).map(CString::new).collect::<Result<_, _>>()?;
    let env = command.get_envs().filter_map(|(name, value)| Some([name, value?]));
    let env = env.map(|pair| CString::new(pair.map(|it| it.as_encoded_bytes()).join(&b'=')));
    let env: Vec<_> = env.collect::<Result<_, _>>()?;
    if let Some(folder) = command.get_current_dir() {
        std::env::set_current_dir(folder)?;
        command.current_dir(".");
    }
    // Rust ignores this signal, and the command would inherit that. One that is handled is reset.
    signal_hook::flag::register(signal_hook::consts::SIGPIPE, std::sync::Arc::default())?;
    let Err(error) = nix::unistd::fexecve(program, &args, &env);
    Err(error.into())
}

#[cfg(not(target_os = "linux"))]
fn start_descriptor(_: &mut Command, _: &str, _: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
