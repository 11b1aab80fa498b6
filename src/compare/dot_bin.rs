//! The links and shims that installers put in `node_modules/.bin`. No tarball holds them.

use super::install::Install;
use crate::fs::{Found, Trail};
use crate::model::digest::Digest;
use crate::model::inventory::Content;
use crate::model::path::{self, NODE_MODULES};
use crate::parse::bin::Bin;
use crate::parse::shebang::ShebangWords;
use crate::parse::shim::{self, Basedir, Program, Searched, Shim};

/// Linux reads this much of a shebang.
const SHEBANG_BYTES: usize = 256;

/// Where pnpm hoists a project's packages to, below that project.
const HOISTED: &str = "/node_modules/.pnpm/node_modules";

/// Whether a link or shim starts the file that a covered package publishes under that very name.
pub(super) fn is_declared(install: &Install, real: &str, content: &Content, trail: &mut Trail) -> bool {
    let (folder, name) = path::split(real);
    let target = match content {
        Content::Link(text) => Some(path::resolve(folder, text)),
        Content::Shim(digest) => shim_target(install, real, *digest, trail),
        _ => None,
    };
    target.and_then(|target| publishes(install, name, &target)) == Some(true)
}

fn publishes(install: &Install, command: &str, target: &str) -> Option<bool> {
    let package = &install.packages[install.holder(target)?];
    let file = path::within(&package.folder, target)?;
    Some(match &package.terms.as_ref()?.bin {
        Bin::Targets(targets) => targets.get(command)? == file,
        folder @ Bin::Folder(_) => folder.publishes(file) && path::basename(file) == command,
    })
}

/// The real file that a shim starts, if it is the shim that was hashed and adds nothing of its own.
fn shim_target(install: &Install, real: &str, hashed: Digest, trail: &mut Trail) -> Option<String> {
    let (folder, name) = path::split(real);
    let folder = &trail.find(folder).ok()??.real;
    let file = trail.child(folder, name).ok()??;
    let bytes = trail.read(&file, shim::MAX_BYTES).ok()?;
    let shim = shim::parse(&bytes)
        .filter(|_| shim::portable(&bytes, folder).map(|it| Digest::of(&it)) == Some(hashed))?;
    let target = trail.find(path::resolve(folder, &shim.target)).ok()??;
    // Node cancels `..` against the name before it and the kernel does not, so both must agree.
    let by_kernel = trail.follow(folder, format!("./{}", shim.target)).ok()??;
    let is_plain = by_kernel.real == target.real
        && searches_nothing_else(install, &shim, folder, &target.real)
        && repeats_shebang(install, &shim, &target, trail)?;
    is_plain.then(|| target.real.into())
}

/// pnpm's `NODE_PATH` repeats the `node_modules` above the shim and its target, and adds the hoisted
/// packages of the project that the command is in. Any other folder could supply a module.
fn searches_nothing_else(install: &Install, shim: &Shim, folder: &str, target: &str) -> bool {
    let is_above = |above: &str, real: &str| path::within(above, real).is_some();
    let resolved = install.verified.inquiry().resolved.iter();
    let way = || resolved.clone().flat_map(|it| [&*it.command.path, &it.command.found.real, &it.target.real]);
    shim.search_path.iter().all(|searched| {
        let searched = match searched {
            Searched::Absolute(text) => path::resolve("/", text),
            Searched::Beside(text) if shim.basedir == Basedir::Real => path::resolve(folder, text),
            _ => return false,
        };
        let (above, name) = path::split(&searched);
        let is_hoisted = |project| way().any(|step| is_above(project, step));
        (name == NODE_MODULES && (is_above(above, folder) || is_above(above, target)))
            || searched.strip_suffix(HOISTED).is_some_and(is_hoisted)
    })
}

/// Installers copy a shim's program and flags from its target's shebang. pnpm may pin a Node instead,
/// which has to be the one that was verified.
fn repeats_shebang(install: &Install, shim: &Shim, target: &Found, trail: &mut Trail) -> Option<bool> {
    let head = trail.read(target, SHEBANG_BYTES).ok()?;
    let ShebangWords { env, program, arguments } = ShebangWords::of(&head).unwrap_or_default();
    Some(match &shim.program {
        Program::Target => true,
        Program::Pinned(node) => {
            let verified = install.verified.evidence().hashed.interpreter.as_ref()?;
            trail.find(node).ok()??.real == verified.real && shim.flags == arguments
        }
        // Installers see through `/usr/bin/env` alone, and copy `/bin/env` like any other program.
        Program::Named { name, .. } if env == Some(name) => {
            let words = shim.flags.iter().skip_while(|word| *word == "-S");
            words.eq(program.iter().chain(&arguments))
        }
        Program::Named { name, .. } => name == program.unwrap_or("node") && shim.flags == arguments,
    })
}
