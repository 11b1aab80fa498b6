//! From covered folders to their hashed contents.
//!
//! [`walk`] looks at every entry and charges the limits, before any contents are read. [`rules`]
//! judges what it saw, [`hash`] reads the files, and [`closing`] looks at everything again.

pub(crate) mod closing;
pub(crate) mod hash;
mod plan;
pub(crate) mod rules;
pub(crate) mod snapshot;
pub(crate) mod walk;

use std::sync::Arc;

use crate::fs::{Found, Stamp};
use crate::model::path;

/// One root as it was first seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tree {
    /// The real folder that paths are relative to.
    pub folder: String,
    /// In byte order of path. A walked root is first, with the empty path.
    pub nodes: Vec<Node>,
}

/// A file, folder, link or special file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub path: Arc<str>,
    pub stamp: Stamp,
    /// A link's text.
    pub link: Option<Box<str>>,
}

impl Tree {
    /// One file, without the folder that it stands in.
    pub(crate) fn of_file(file: &Found) -> Self {
        let (folder, name) = path::split(&file.real);
        Self {
            folder: folder.to_owned(),
            nodes: vec![Node { path: name.into(), stamp: file.stamp, link: None }],
        }
    }

    pub(crate) fn real(&self, node: &Node) -> String {
        path::join(&self.folder, &node.path)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.stamp.is_file())
    }
}

/// How many regular files some trees hold, and how many bytes.
pub(crate) fn totals(trees: &[Tree]) -> (u64, u64) {
    let files = trees.iter().flat_map(Tree::files);
    files.fold((0, 0), |(count, bytes), file| (count + 1, bytes.saturating_add(file.stamp.size)))
}
