//! Says what a wrapper stands in front of. Nothing here can lead to a pass.

use super::shim::short_file;
use crate::fs::{Fault, Found, Trail};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::path;
use crate::model::text::shell_word;
use crate::parse::shim;

/// Room for the longest path.
const MAX_RECORD_BYTES: usize = 4096;

/// The way forward from a shell script that is not a known shim.
pub(super) fn way_forward(file: &Found, trail: &mut Trail) -> Result<Option<String>, Fault> {
    let script = short_file(file, trail)?.unwrap_or_default();
    let Some(target) = shim::probable_target(&script) else { return Ok(None) };
    let why = match (target.starts_with('/'), script.contains(&b'\r')) {
        (_, true) => "It has CRLF line ends, which the shell cannot read.",
        (true, _) => "Set any variables that it sets yourself.",
        (false, _) => "It is like a package manager's shim, but was edited or is from an unknown release.",
    };
    let target = path::resolve(path::parent(&file.real), &target);
    Ok(Some(format!(
        "It seems to start {}. If so, give that path as the command. {why}",
        shell_word(&target)
    )))
}

/// Refuses a native launcher that has taken the name of the program that it starts, and so would
/// pass for it. Each kind is known by a file that its maker leaves beside it.
pub(super) fn refuse_namesake(native: &Found, trail: &mut Trail) -> Result<(), Finding> {
    let (folder, name) = (&native.real.parent(), path::basename(&native.real));
    let (what, program) = if let Some(wrapped) = trail.child(folder, &format!(".{name}-wrapped"))? {
        ("a Nix wrapper, which sets variables and starts another program", wrapped.real.into())
    } else if let Some(record) = trail.child(folder, &format!(".pnpm-shim-v1-{name}-target"))?
        && record.stamp.is_file()
    {
        let program = String::from_utf8_lossy(&trail.read(&record, MAX_RECORD_BYTES)?).trim_end().to_owned();
        ("pnpm's dispatcher, which lets each project choose the program", program)
    } else {
        return Ok(());
    };
    let help = format!(
        "The program behind it is {}. Give that path in its place: as the command, or for Node with `--interpreter`.",
        shell_word(&program)
    );
    Err(Finding::new(Code::OutsideLauncher, &native.real, format!("is {what}")).help(help))
}
