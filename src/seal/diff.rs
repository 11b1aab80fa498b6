//! Compares two states of an install, and groups the differences by package.

use std::collections::{BTreeMap, BTreeSet};

use super::write;
use crate::model::change::{Change, Changes, FileChange, PackageChange, PropertyChange, Release, merge};
use crate::model::digest::Digest;
use crate::model::inventory::{Content, Package, Root};
use crate::model::path;
use crate::model::text::grouped;

/// Each side is an install's named properties, and its roots.
pub(super) fn between<'a, O: 'a, N: 'a>(
    (old_properties, old): (BTreeMap<String, String>, impl Iterator<Item = &'a Root<O>>),
    (new_properties, new): (BTreeMap<String, String>, impl Iterator<Item = &'a Root<N>>),
) -> Changes {
    let properties = merge(old_properties, new_properties);
    let properties = properties.map(|(name, old, new)| PropertyChange { name, old, new }).collect();

    let old: BTreeMap<_, _> = old.map(|root| (root.label.as_str(), root)).collect();
    let new: BTreeMap<_, _> = new.map(|root| (root.label.as_str(), root)).collect();
    let absent = (Root::default(), Root::default());
    let mut packages = Vec::new();
    for label in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        packages.extend(in_root(
            label,
            old.get(label).unwrap_or(&&absent.0),
            new.get(label).unwrap_or(&&absent.1),
        ));
    }
    packages.sort_by_key(|it| (it.old == it.new, it.new.is_none(), it.old.is_none()));
    let mut changes = Changes { properties, packages };
    if changes.is_empty() {
        let descriptions = merge(descriptions(&old), descriptions(&new));
        changes.properties.extend(descriptions.map(|(name, old, new)| PropertyChange { name, old, new }));
    }
    changes
}

/// What is said of each package. Reviewers read it, and no digest covers it, so a seal could misstate it.
fn descriptions<S>(roots: &BTreeMap<&str, &Root<S>>) -> BTreeMap<String, String> {
    let packages = roots.values().flat_map(|root| root.packages.iter().map(|package| (&root.label, package)));
    packages
        .map(|(root, it)| (format!("description of {}", place(root, &it.folder)), write::json(it)))
        .collect()
}

/// A folder of a root, for a person.
pub(super) fn place(root: &str, folder: &str) -> String {
    path::join(if root.is_empty() { "[owner]" } else { root }, folder)
}

/// The digests have the last word, whatever a listing of differences may overlook.
pub(super) fn or_digest(mut changes: Changes, old: Digest, new: Digest) -> Changes {
    if changes.is_empty() && old != new {
        let [old, new] = [old, new].map(|digest| Some(digest.to_string()));
        changes.properties.push(PropertyChange { name: "digest".into(), old, new });
    }
    changes
}

fn in_root<O, N>(label: &str, old: &Root<O>, new: &Root<N>) -> Vec<PackageChange> {
    let mut packages: BTreeMap<&str, PackageChange> = BTreeMap::new();
    let before = old.entries.iter().map(|it| (&*it.path, Digested(&it.content)));
    let after = new.entries.iter().map(|it| (&*it.path, Digested(&it.content)));
    for (path, before, after) in merge(before, after) {
        // The innermost package that holds it in either state.
        let holders = old.package_of(path).into_iter().chain(new.package_of(path));
        let folder = holders.map(|package| &*package.folder).max_by_key(|it| it.len()).unwrap_or("");
        let package = packages
            .entry(folder)
            .or_insert_with(|| describe(label, folder, old.package_at(folder), new.package_at(folder)));

        let path = path::within(folder, path).unwrap_or(path).to_owned();
        if after.is_some_and(Digested::is_native) && !before.is_some_and(Digested::is_native) {
            package.new_native_files.push(path.clone());
        }
        package.files.push(FileChange { path, change: Change::between(&before, &after) });
    }
    packages.into_values().collect()
}

fn describe(label: &str, folder: &str, old: Option<&Package>, new: Option<&Package>) -> PackageChange {
    let release =
        |package: &Package| Release { name: package.name.clone(), version: package.version.clone() };
    let mut new_install_scripts = new.map(|package| package.install_scripts.clone()).unwrap_or_default();
    new_install_scripts
        .retain(|event, script| old.and_then(|it| it.install_scripts.get(event)) != Some(script));
    PackageChange {
        root: label.to_owned(),
        folder: folder.to_owned(),
        old: old.map(release),
        new: new.map(release),
        new_install_scripts,
        ..PackageChange::default()
    }
}

/// Content, compared by what the digest covers. A later release may recognise more native formats,
/// and that must not break a seal.
#[derive(Clone, Copy)]
struct Digested<'a>(&'a Content);

impl Digested<'_> {
    fn is_native(self) -> bool {
        matches!(self.0, Content::File { native: Some(_), .. })
    }
}

impl PartialEq for Digested<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.0, other.0) {
            (
                Content::File { digest, executable, .. },
                Content::File { digest: other, executable: bit, .. },
            ) => (digest, executable) == (other, bit),
            (this, other) => this == other,
        }
    }
}

/// The differences in one line, with the first as an example.
pub(super) fn summary(changes: &Changes) -> String {
    format!("differs from its seal in {}", few_words(changes))
}

pub(super) fn few_words(changes: &Changes) -> String {
    let mut parts: Vec<String> =
        changes.properties.iter().take(3).map(|it| format!("the {}", it.name)).collect();
    let files: usize = changes.packages.iter().map(|package| package.files.len()).sum();
    if let Some((package, file)) = changes.packages.iter().find_map(|it| Some((it, it.files.first()?))) {
        let first = path::join(&path::join(&package.root, &package.folder), &file.path);
        parts.push(if files == 1 {
            first
        } else {
            format!("{} paths, such as {first}", grouped(files as u64))
        });
    }
    parts.join(" and ")
}
