//! Finds a command's entries in the catalogue, and covers the program that it unpacks.
//!
//! Nothing is unpacked here. A copy that is there is hashed as one more root, and `launch::unpack`
//! decides whether it may run.

use std::path::{Path, PathBuf};

use super::{Examination, Examiner, Form, Subject};
use crate::catalogue::Catalogue;
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::digest::Digest;
use crate::model::entry::{Entry, Unpack};
use crate::model::finding::Finding;
use crate::model::inventory::{self, UNPACKED};
use crate::model::path;
use crate::model::request::Request;
use crate::package::graph::Covered;
use crate::package::owner::Ancestry;
use crate::platform::Stamp;
use crate::resolve::Resolved;
use crate::tree::HashedRoot;

/// What the catalogue says of a command.
#[derive(Default)]
pub(crate) struct Catalogued {
    /// A user's come first.
    pub entries: Vec<Entry>,
    /// The value of `$UNPACKED`, if the command unpacks itself and the user has a cache.
    pub cache: Option<PathBuf>,
}

impl Catalogued {
    pub(crate) fn unpack(&self) -> Option<&Unpack> {
        self.entries.iter().find_map(|entry| entry.unpack.as_ref())
    }
}

impl<'a> Examiner<'a> {
    pub(super) fn consult_catalogue(
        &mut self,
        resolved: &Resolved,
        declaration: &Declaration,
        subject: &mut Subject,
    ) -> Result<(), Finding> {
        let catalogue = Catalogue::of(self.request);
        let version = subject.owner().and_then(|owner| owner.manifest.version.as_deref());
        let declared = declaration.package_name.as_str();
        let entries = match &subject.form {
            Form::Native { owner, .. } if catalogue.of_package(declared).next().is_none() => {
                self.entries_of_native(resolved, owner.is_some())
            }
            _ => catalogue.fitting(declared, version),
        };
        let unpacking = entries.iter().find_map(|entry| Some((entry, entry.unpack.as_ref()?)));
        let mut cache = None;
        if let Some((entry, unpack)) = unpacking {
            cache = cache_folder(self.request).map(|it| it.join(release_name(entry, version, resolved)));
            let copy = cache.as_ref().map(|cache| self.copy(cache, unpack)).transpose()?;
            subject.roots.extend(copy.flatten());
        }
        subject.catalogued = Catalogued { entries: entries.into_iter().cloned().collect(), cache };
        Ok(())
    }

    /// A native program can be declared as any package that depends on its own, or as any at all if it
    /// lies in none. So it is known by the package that holds it, or else by its name.
    fn entries_of_native(&mut self, resolved: &Resolved, is_in_a_package: bool) -> Vec<&'a Entry> {
        let catalogue = Catalogue::of(self.request);
        if is_in_a_package {
            let ancestry = Ancestry::of(&resolved.target.real, &mut self.manifests, &mut self.trail);
            let Some((name, holder)) = ancestry.holder() else { return Vec::new() };
            return catalogue.fitting(name, holder.manifest.version.as_deref());
        }
        let names = [resolved.name(), path::basename(&resolved.target.real)];
        let named = catalogue.entries().find(|entry| entry.commands().any(|it| names.contains(&it)));
        named.map(|entry| catalogue.fitting(entry.package.as_str(), None)).unwrap_or_default()
    }

    fn copy(&mut self, cache: &Path, unpack: &Unpack) -> Result<Option<Covered>, Finding> {
        let folder = cache.join(unpack.folder.as_str());
        // Its absence is not put on the trail, as another start may be making it just now.
        if Stamp::of_path(&folder).is_err() {
            return Ok(None);
        }
        let found = self.trail.find(&folder)?.filter(|found| found.stamp.is_folder()).ok_or_else(|| {
            let message = "should hold the command's unpacked program, but is not a folder";
            Finding::new(Code::Unreadable, folder.to_string_lossy(), message).help("Delete it.")
        })?;
        let label = format!("{UNPACKED}{}", unpack.folder.as_str());
        Ok(Some(Covered { label, litter: unpack.ignore.clone(), ..Covered::alone(found) }))
    }
}

fn cache_folder(request: &Request) -> Option<PathBuf> {
    let absolute =
        |name| request.var(name).map(Path::new).filter(|it| it.is_absolute() && it.to_str().is_some());
    let cache =
        absolute("XDG_CACHE_HOME").map(Path::to_owned).or_else(|| Some(absolute("HOME")?.join(".cache")));
    Some(cache?.join("treeseal/unpacked"))
}

/// Keeps the copies of different releases apart. Nothing is trusted for having this name.
fn release_name(entry: &Entry, version: Option<&str>, resolved: &Resolved) -> String {
    let version = version.and_then(|it| semver::Version::parse(it).ok());
    let release = version.map_or_else(|| resolved.target.stamp.size.to_string(), |it| it.to_string());
    format!("{}-{release}-{}", entry.package.as_str().replace('/', "+"), std::env::consts::ARCH)
}

impl super::Evidence {
    /// The program that the command unpacked, if that is there.
    pub(crate) fn unpacked(&self) -> Option<&HashedRoot> {
        self.hashed.roots.iter().find(|root| root.contents.is_unpacked())
    }

    /// The digest without that program.
    pub(crate) fn installed_digest(&self) -> Digest {
        inventory::digest(&self.hashed.entrypoint, self.hashed.contents().filter(|root| !root.is_unpacked()))
    }
}

impl Examination {
    /// Whether the command runs a program that it unpacks.
    pub(crate) fn unpacks(&self) -> bool {
        self.subject.as_ref().is_some_and(|subject| subject.catalogued.unpack().is_some())
    }
}
