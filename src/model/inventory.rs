//! What an install holds, apart from where it stands, and the digests over that.
//!
//! Stored digests must stay comparable, so the encodings here are fixed. docs/digests.md specifies them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::digest::{Digest, Transcript};
use super::executable::Executable;
use super::path::{self, InnerPath, NODE_MODULES};

/// How the label of a program that the command unpacked starts. No other added folder's holds a `/`.
pub(crate) const UNPACKED: &str = "+unpacked/";

/// Everything that a digest covers, as a seal keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Inventory {
    /// The file that starts, relative to the first root.
    pub entrypoint: InnerPath,
    /// The owner, then the packages outside it in the order that dependencies reach them.
    pub roots: Vec<Root>,
}

/// A folder that is hashed whole. For a native command, a folder of which only that file is hashed.
///
/// `S` is what is known of each entry besides its content: on disk its stamp, in a seal nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Root<S = ()> {
    /// Empty for the owner. Otherwise the dependency name that led here, or `+` and the name of a
    /// folder that was added, with `#2` after a repeat.
    pub label: String,
    pub uses: BTreeSet<Use>,
    /// In order of folder.
    pub packages: Vec<Package>,
    /// In byte order of path.
    pub entries: Vec<Entry<S>>,
}

impl<S> Default for Root<S> {
    fn default() -> Self {
        Self { label: String::new(), uses: BTreeSet::new(), packages: Vec::new(), entries: Vec::new() }
    }
}

/// A dependency that resolves into another root. Relinking a store changes these, and no file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Use {
    /// The folder of the package that declares it, relative to its own root.
    pub from: InnerPath,
    pub name: String,
    /// The label of the root that holds it.
    pub root: String,
    /// Its folder, relative to that root.
    pub folder: InnerPath,
}

/// A root, or a folder in its chain of `node_modules`, and what its manifest says of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Package {
    pub folder: InnerPath,
    pub name: Option<String>,
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub install_scripts: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry<S = ()> {
    pub path: InnerPath,
    pub content: Content,
    pub stamp: S,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    File {
        digest: Digest,
        executable: bool,
        native: Option<Executable>,
    },
    /// A package manager's shim in `node_modules/.bin`, hashed with its absolute paths made relative.
    Shim(Digest),
    Link(Box<str>),
    /// An empty folder, which can stop Node's search for a package. Others are implied by what they hold.
    Folder,
}

impl Content {
    /// The hash of a regular file's bytes.
    pub(crate) fn digest(&self) -> Option<Digest> {
        if let Self::File { digest, .. } = self { Some(*digest) } else { None }
    }
}

/// The digest of an install.
pub(crate) fn digest<'a, S: 'a>(entrypoint: &InnerPath, roots: impl Iterator<Item = &'a Root<S>>) -> Digest {
    let mut transcript = Transcript::new();
    transcript.record(&["treeseal-digest-1", entrypoint]);
    for root in roots {
        transcript.record(&["root", &root.label]);
        for Use { from, name, root, folder } in &root.uses {
            transcript.record(&["uses", from, name, root, folder]);
        }
        for Entry { path, content, .. } in &root.entries {
            match content {
                Content::File { digest, executable: false, .. } => {
                    transcript.record(&["file", path, &digest.hex()])
                }
                Content::File { digest, executable: true, .. } => {
                    transcript.record(&["exec", path, &digest.hex()])
                }
                Content::Shim(digest) => transcript.record(&["shim", path, &digest.hex()]),
                Content::Link(target) => transcript.record(&["link", path, target]),
                Content::Folder => transcript.record(&["folder", path]),
            }
        }
    }
    transcript.finish()
}

impl<S> Root<S> {
    /// Whether it is a program that the command unpacked.
    pub(crate) fn is_unpacked(&self) -> bool {
        self.label.starts_with(UNPACKED)
    }

    /// A copy that holds nothing of this machine.
    pub(crate) fn portable(&self) -> Root {
        let entry = |it: &Entry<S>| Entry { path: it.path.clone(), content: it.content.clone(), stamp: () };
        let entries = self.entries.iter().map(entry).collect();
        Root { label: self.label.clone(), uses: self.uses.clone(), packages: self.packages.clone(), entries }
    }

    /// The regular files of the package in `folder`, relative to it, without its `node_modules`.
    pub(crate) fn own_files<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Digest)> {
        let all = self.span(folder);
        let nested = self.span(&path::join(folder, NODE_MODULES));
        let own = self.entries[all.start..nested.start].iter().chain(&self.entries[nested.end..all.end]);
        own.filter_map(move |entry| match (path::within(folder, &entry.path)?, &entry.content) {
            (NODE_MODULES, _) => None,
            (relative, Content::File { digest, .. }) => Some((relative, digest)),
            _ => None,
        })
    }

    /// The package that a path relative to this root is in.
    pub(crate) fn package_of(&self, path: &str) -> Option<&Package> {
        path::ancestors(path::package_folder(path::parent(path))).find_map(|folder| self.package_at(folder))
    }

    pub(crate) fn package_at(&self, folder: &str) -> Option<&Package> {
        let index = self.packages.binary_search_by(|package| (*package.folder).cmp(folder));
        index.ok().map(|index| &self.packages[index])
    }

    /// The entries below a folder. They are adjacent, as `0` is the byte after `/`.
    fn span(&self, folder: &str) -> std::ops::Range<usize> {
        if folder.is_empty() {
            return 0..self.entries.len();
        }
        let first_from = |bound: String| self.entries.partition_point(|entry| *entry.path < *bound);
        first_from(format!("{folder}/"))..first_from(format!("{folder}0"))
    }
}

/// The BLAKE3 of what `b3sum` prints for files that are given in byte order of path.
pub(crate) fn package_digest<'a>(files: impl Iterator<Item = (&'a str, &'a Digest)>) -> Digest {
    let mut listing = Transcript::new();
    for (path, digest) in files {
        if path.bytes().any(|byte| matches!(byte, b'\\' | b'\n' | b'\r')) {
            let path = path.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r");
            listing.text(&format!("\\{}  {path}\n", digest.hex()));
        } else {
            for part in [&digest.hex(), "  ", path, "\n"] {
                listing.text(part);
            }
        }
    }
    listing.finish()
}
