//! From covered folders to their hashed contents.
//!
//! | Step | Does |
//! |---|---|
//! | [`walk`] | lists the folders, and charges the limits on entries before any file is opened |
//! | [`survey`] | stamps every entry, and hashes a small file while it is open |
//! | [`rules`] | judges links and special files |
//! | [`hash`] | reads the other files, once the limit on bytes is charged |
//! | [`shims`] | hashes package managers' shims in a form that holds no path of this machine |
//! | [`closing`] | stamps everything again |

pub(crate) mod budget;
pub(crate) mod closing;
pub(crate) mod hash;
mod plan;
pub(crate) mod rules;
pub(crate) mod shims;
pub(crate) mod survey;
pub(crate) mod walk;

use crate::fs::{Clock, Fault, Found, Workers, Writers};
use crate::model::digest::Digest;
use crate::model::inventory::{Content, Entry, Root};
use crate::model::limits::Limits;
use crate::model::path::{self, InnerPath, RealPath};
use crate::parse::executable;
use crate::platform::Stamp;

/// What every step of one reading shares.
pub(crate) struct Pass<'a> {
    pub limits: Limits,
    pub workers: &'a Workers,
    pub writers: &'a Writers,
    pub clock: Clock,
    /// A file that an earlier stage parsed, and the bytes that it must still start with.
    pub head: Option<(Stamp, &'a [u8])>,
}

/// A root while it is being read.
pub(crate) struct Tree {
    /// The real folder that paths are relative to.
    pub folder: RealPath,
    /// Its label, and what is known of its packages. The entries come last, from `nodes`.
    pub contents: Root<Stamp>,
    /// Every folder that was listed, the root's own included.
    pub folders: Vec<(InnerPath, Stamp)>,
    /// Its files, links, special files and empty folders, in byte order of path.
    pub nodes: Vec<Node>,
}

pub(crate) struct Node {
    pub path: InnerPath,
    pub state: State,
}

/// How much is known of a node.
pub(crate) enum State {
    /// Its name, and whether its folder calls it a regular file.
    Listed {
        is_file: bool,
    },
    /// Its stamp too. It is a special file, or a regular one that waits to be hashed.
    Stamped(Stamp),
    Read(Stamp, Content),
}

/// A root, all of which was hashed.
pub(crate) struct HashedRoot {
    /// The real folder that paths are relative to.
    pub folder: RealPath,
    pub contents: Root<Stamp>,
    /// Every folder that was listed. There is none if one file was hashed alone.
    pub folders: Vec<(InnerPath, Stamp)>,
}

impl Tree {
    /// One file, without the folder that it stands in.
    pub(crate) fn of_file(file: &Found) -> Self {
        let node =
            Node { path: InnerPath::new(path::basename(&file.real)), state: State::Stamped(file.stamp) };
        Self { folder: file.real.parent(), contents: Root::default(), folders: Vec::new(), nodes: vec![node] }
    }

    /// The nodes that have a stamp.
    pub(crate) fn stamps(&self) -> impl Iterator<Item = (&InnerPath, &Stamp)> {
        self.nodes.iter().filter_map(|node| match &node.state {
            State::Listed { .. } => None,
            State::Stamped(stamp) | State::Read(stamp, _) => Some((&node.path, stamp)),
        })
    }

    /// Its own folder, or the one file that it is.
    pub(crate) fn place(&self) -> RealPath {
        match self.nodes.as_slice() {
            [file] if self.folders.is_empty() => self.folder.join(&file.path),
            _ => self.folder.clone(),
        }
    }

    /// Gives nothing if a file could not be read, which is then a finding.
    pub(crate) fn finish(self) -> Option<HashedRoot> {
        let Self { folder, contents, folders, nodes } = self;
        let mut is_whole = true;
        let entries = nodes.into_iter().filter_map(|Node { path, state }| match state {
            State::Read(stamp, content) => Some(Entry { path, content, stamp }),
            unread => {
                is_whole &= matches!(unread, State::Stamped(special) if !special.is_file());
                None
            }
        });
        let contents = Root { entries: entries.collect(), ..contents };
        is_whole.then_some(HashedRoot { folder, contents, folders })
    }
}

impl HashedRoot {
    /// Its own folder, or the one file that it is. All that is at or below this path was hashed.
    pub(crate) fn place(&self) -> RealPath {
        match self.contents.entries.as_slice() {
            [file] if self.folders.is_empty() => self.folder.join(&file.path),
            _ => self.folder.clone(),
        }
    }
}

impl Pass<'_> {
    /// What a file is, going by its first block.
    fn announce(&self, real: &RealPath, stamp: &Stamp, block: &[u8]) -> Result<Announced, Fault> {
        if self.head.is_some_and(|(parsed, head)| parsed == *stamp && !block.starts_with(head)) {
            return Err(Fault::changed(real));
        }
        Ok(Announced { executable: stamp.is_executable(), native: executable::identify(block) })
    }
}

/// All of a file's [`Content`] but its digest.
#[derive(Clone, Copy)]
struct Announced {
    executable: bool,
    native: Option<crate::model::executable::Executable>,
}

impl Announced {
    fn with(self, digest: Digest) -> Content {
        Content::File { digest, executable: self.executable, native: self.native }
    }
}
