//! One package's files against its tarball's, allowing for what installers do by design.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::archive::PublishedFile;
use super::install::{Install, Installed};
use super::outcome::{Allowance, Reason};
use super::shelf::{Source, TarballShelf};
use super::terms::ManifestTerms;
use super::{dot_bin, lockfile, remedy};
use crate::fs::Trail;
use crate::model::change::{Change, FileChange, merge};
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::path::{self, NODE_MODULES};

/// npm's note of what it put in a `node_modules`. Node never reads it.
const HIDDEN_LOCKFILE: &str = "node_modules/.package-lock.json";

/// npm builds a package that has this file, even if it declares no install script.
const BUILD_FILE: &str = "binding.gyp";

/// A package, and the tarball that it should equal.
pub(super) struct Pair<'a> {
    install: &'a Install,
    shelf: &'a TarballShelf<'a>,
    index: usize,
    package: &'a Installed,
    source: Source<'a>,
    /// As published.
    terms: Option<&'a ManifestTerms>,
    /// What an install script could have copied: its own published files and its dependencies'.
    originals: OnceCell<HashMap<Digest, (usize, &'a str)>>,
}

impl<'a> Pair<'a> {
    pub(super) fn new(
        install: &'a Install,
        shelf: &'a TarballShelf<'a>,
        index: usize,
        source: Source<'a>,
        terms: Option<&'a ManifestTerms>,
    ) -> Self {
        let package = &install.packages[index];
        Self { install, shelf, index, package, source, terms, originals: OnceCell::new() }
    }

    /// The differences that nothing explains, each with a finding, and those that are allowed.
    pub(super) fn compare(
        &self,
        trail: &mut Trail,
        findings: &mut Findings,
    ) -> (Vec<FileChange>, Vec<Allowance>) {
        let published = self.source.files().filter(|(file, _)| self.is_expected(file));
        let published = published.map(|(file, published)| (file, Side::File(published.digest)));
        let installed =
            self.package.entries.iter().filter(|(file, it)| *it != Content::Folder || hides_a_package(file));
        let installed = installed.map(|(file, content)| (&**file, Side::of(content)));

        let (mut changes, mut allowances) = (Vec::new(), Vec::new());
        for (file, old, new) in merge(published, installed) {
            match self.excuse(file, new, trail) {
                Some((reason, original)) => {
                    allowances.push(Allowance { path: file.to_owned(), reason, original })
                }
                None => {
                    let change = Change::between(&old, &new);
                    findings.push(self.finding(file, change));
                    changes.push(FileChange { path: file.to_owned(), change });
                }
            }
        }
        (changes, allowances)
    }

    /// Whether a published file is this package's to have, and not that of a package inside it.
    fn is_expected(&self, file: &str) -> bool {
        if path::within(NODE_MODULES, file).is_none() {
            return true;
        }
        let is_bundled = self.source.tarball.bundles && !path::package_folder(path::parent(file)).is_empty();
        self.install.holder(&self.real(path::parent(file))) == Some(self.index)
            && (is_bundled || self.package.digest(file).is_some())
    }

    fn excuse(
        &self,
        file: &str,
        installed: Option<Side>,
        trail: &mut Trail,
    ) -> Option<(Reason, Option<String>)> {
        let published = self.source.file(file);
        let is_command = || self.terms.is_some_and(|terms| terms.bin.publishes(file));
        let reason = match installed {
            None => self.is_dropped_gitignore(file).then_some(Reason::IgnoreFile)?,
            Some(Side::Other(content)) => {
                let is_own = path::package_folder(file).is_empty() && path::is_dot_bin(path::parent(file));
                let real = self.real(file);
                (is_own && dot_bin::is_declared(self.install, &real, content, trail))
                    .then_some(Reason::Launcher)?
            }
            Some(Side::File(_)) if file == HIDDEN_LOCKFILE => {
                self.is_lockfile(trail).then_some(Reason::HiddenLockfile)?
            }
            Some(Side::File(digest)) => match published {
                None if self.is_renamed_gitignore(file, digest) => Reason::IgnoreFile,
                Some(PublishedFile { mended: Some(mended), .. }) if **mended == digest && is_command() => {
                    Reason::Shebang
                }
                // Any other copy could put one piece of honest code in place of another.
                _ if self.is_native(file)
                    && (is_command() || published.is_none() && !is_dependency(file)) =>
                {
                    return Some((Reason::InstallScript, Some(self.original(digest)?)));
                }
                _ => return None,
            },
        };
        Some((reason, None))
    }

    /// npm renames `.gitignore` to `.npmignore`, or drops it if there is one already.
    fn is_dropped_gitignore(&self, file: &str) -> bool {
        let (folder, name) = path::split(file);
        name == ".gitignore" && self.package.digest(&path::join(folder, ".npmignore")).is_some()
    }

    fn is_renamed_gitignore(&self, file: &str, digest: Digest) -> bool {
        let (folder, name) = path::split(file);
        name == ".npmignore"
            && self.source.file(&path::join(folder, ".gitignore")).is_some_and(|it| it.digest == digest)
    }

    /// JSON with a lock file's fields. Under any other content, the name would hide a program.
    fn is_lockfile(&self, trail: &mut Trail) -> bool {
        let bytes = self.package.read(HIDDEN_LOCKFILE, lockfile::MAX_BYTES, trail);
        bytes.is_ok_and(|bytes| lockfile::pins(&bytes).is_some())
    }

    fn is_native(&self, file: &str) -> bool {
        matches!(self.package.content(file), Some(Content::File { native: Some(_), .. }))
    }

    fn has_install_script(&self) -> bool {
        self.terms.is_some_and(|terms| terms.has_install_script) || self.source.file(BUILD_FILE).is_some()
    }

    /// The published file that an install script could have copied to get this content.
    fn original(&self, digest: Digest) -> Option<String> {
        let originals = self.originals.get_or_init(|| {
            let names = self.terms.iter().flat_map(|terms| terms.dependencies.keys());
            let dependencies = names.filter_map(|name| self.install.resolve(self.index, name).next());
            let packages = dependencies.chain([self.index]).filter(|_| self.has_install_script());
            let sources = packages.filter_map(|index| Some((index, self.shelf.source(index)?)));
            let files = sources
                .flat_map(|(index, it)| it.files().map(move |(name, file)| (file.digest, (index, name))));
            files.collect()
        });
        let (index, file) = originals.get(&digest)?;
        Some(format!("{}/{file}", self.install.packages[*index].label()))
    }

    fn finding(&self, file: &str, change: Change) -> Finding {
        let tarball = self.install.packages[self.source.bundler.unwrap_or(self.index)].label();
        let mut message = match change {
            Change::Added
                if matches!(self.package.content(file), Some(Content::Link(_) | Content::Shim(_))) =>
            {
                "is not the launcher that an installer writes for a command of a covered package".to_owned()
            }
            Change::Added if path::within(NODE_MODULES, file).is_some() => "belongs to no package".to_owned(),
            Change::Added => format!("was added: it is not in {tarball}"),
            Change::Removed => format!("was removed: it is in {tarball}"),
            Change::Changed => format!("was changed: it differs from the file in {tarball}"),
        };
        if !self.has_install_script() {
            return Finding::new(Code::UnpublishedContent, self.real(file), message);
        }
        message += &match self.package.digest(file).and_then(|digest| self.original(digest)) {
            Some(original) => format!(". An install script may have copied it from {original}"),
            None => ". The package has an install script, but nothing published explains this".to_owned(),
        };
        Finding::new(Code::UnpublishedContent, self.real(file), message)
            .help(remedy::for_script(self.install))
    }

    fn real(&self, file: &str) -> String {
        path::join(&self.package.folder, file)
    }
}

/// Whether a path is below a `node_modules`, where a file can stand in for a dependency or its command.
fn is_dependency(file: &str) -> bool {
    path::ancestors(file).any(path::is_node_modules)
}

/// An empty folder holds no code. In a package's place, it hides the package from `import`.
fn hides_a_package(folder: &str) -> bool {
    let mut modules = path::ancestors(folder).filter(|it| path::basename(it) == NODE_MODULES);
    modules.any(|it| {
        path::within(path::parent(it), folder).is_some_and(|it| !path::package_folder(it).is_empty())
    })
}

/// What stands at a path. Modes are left out, as installers rewrite them.
#[derive(Clone, Copy, PartialEq)]
enum Side<'a> {
    File(Digest),
    Other(&'a Content),
}

impl<'a> Side<'a> {
    fn of(content: &'a Content) -> Self {
        if let Content::File { digest, .. } = content { Self::File(*digest) } else { Self::Other(content) }
    }
}
