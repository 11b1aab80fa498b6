//! Hashes package managers' shims without the absolute paths in them, so that an install can move.

use super::{Pass, State, Tree};
use crate::fs::{Fault, Reader};
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::path::{self, RealPath};
use crate::parse::shim;
use crate::platform::Stamp;

/// Gives each known shim the digest of its [`shim::portable`] form.
pub(crate) fn recognise<'t>(
    trees: impl Iterator<Item = &'t mut Tree>,
    pass: &Pass,
    findings: &mut Findings,
) -> Result<(), Finding> {
    let mut candidates = Vec::new();
    for Tree { folder, nodes, .. } in trees {
        for node in nodes {
            if let State::Read(stamp, content @ Content::File { .. }) = &mut node.state
                && may_be_shim(&node.path, stamp)
            {
                candidates.push((folder.join(&node.path), *stamp, content));
            }
        }
    }
    let results = pass.workers.map(candidates, |reader: &mut Reader, (real, stamp, content)| {
        rehash(reader, &real, &stamp, content)
    })?;
    findings.extend(results.into_iter().filter_map(Result::err).map(Finding::from));
    Ok(())
}

fn rehash(reader: &mut Reader, real: &RealPath, stamp: &Stamp, content: &mut Content) -> Result<(), Fault> {
    let file = reader.cursor.open(real, stamp)?;
    let script = reader.block(&file, real, 0..stamp.size)?;
    if content.digest() != Some(Digest::of(script)) {
        return Err(Fault::changed(real));
    }
    if let Some(form) = shim::portable(script, path::parent(real)) {
        *content = Content::Shim(Digest::of(&form));
    }
    Ok(())
}

/// Whether a file stands where a package manager writes shims, which is among no package's own files.
fn may_be_shim(path: &str, stamp: &Stamp) -> bool {
    stamp.is_executable() && stamp.size <= shim::MAX_BYTES as u64 && {
        let folder = path::parent(path);
        path::is_dot_bin(folder) && path::package_folder(folder) == path::parent(path::parent(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_executable_in_an_installers_folder_may_be_a_shim() {
        let may_be = |path, mode, size: usize| {
            may_be_shim(path, &Stamp { mode, size: size as u64, ..Stamp::default() })
        };
        assert!(may_be("node_modules/.bin/tool", 0o755, shim::MAX_BYTES));
        assert!(may_be("node_modules/dep/node_modules/.bin/tool", 0o755, 1));
        assert!(!may_be("node_modules/.bin/tool", 0o755, shim::MAX_BYTES + 1));
        assert!(!may_be("node_modules/.bin/tool", 0o644, 1));
        assert!(!may_be("test/node_modules/.bin/tool", 0o755, 1));
        assert!(!may_be("lib/bin/tool", 0o755, 1));
    }
}
