//! Refuses a start in which Bun would run scripts from the working folder before the command.

use std::io::Read;

use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::inventory::Content;
use crate::parse::bun;
use crate::platform::open_unblocked;
use crate::verify::Verified;

/// A longer file is taken to preload.
const MAX_BYTES: u64 = 1 << 20;

/// Every covered program counts, as a Node launcher may start one that was compiled with Bun.
pub(super) fn check(verified: &Verified) -> Result<(), Finding> {
    let bunfig = verified.request().cwd.join("bunfig.toml");
    // What this user cannot open, Bun cannot either.
    let Ok(file) = open_unblocked(&bunfig) else { return Ok(()) };
    let mut text = Vec::new();
    let is_whole = file.metadata().is_ok_and(|it| it.is_file())
        && file.take(MAX_BYTES).read_to_end(&mut text).is_ok_and(|length| (length as u64) < MAX_BYTES);
    if is_whole && !bun::may_preload(&String::from_utf8_lossy(&text)) {
        return Ok(());
    }

    let roots = verified.evidence().hashed.roots.iter();
    let mut programs = roots.flat_map(|root| {
        let entries = root.contents.entries.iter();
        let natives = entries.filter(|entry| matches!(entry.content, Content::File { native: Some(_), .. }));
        natives.map(|entry| root.folder.join(&entry.path))
    });
    // The closing pass comes after this, and shows that these are the files that were hashed.
    let Some(program) = programs.find(|real| open_unblocked(real.as_ref()).map_or(true, bun::reads_bunfig))
    else {
        return Ok(());
    };
    let message = format!("names scripts to preload, and {program} was compiled with Bun and would run them");
    Err(Finding::new(Code::UnsafePath, bunfig.to_string_lossy(), message).help(
        "Start the command in another folder, or move `preload` under `[test]` if it is for tests. Its \
         publisher can build it with `--no-compile-autoload-bunfig`.",
    ))
}
