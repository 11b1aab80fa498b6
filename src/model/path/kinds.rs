//! The three kinds of path. Each reads as text, and none passes for another.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// An absolute path with no link before its last name, and no `.` or `..`.
///
/// It comes from the [`Trail`](crate::fs::Trail), which followed the links, or from another real path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RealPath(String);

/// An absolute path as a user, `PATH` or a shim spelt it. It may pass through links.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TypedPath(String);

/// A path inside a root, relative to it. The root's own is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct InnerPath(Box<str>);

impl RealPath {
    /// `/`.
    pub(crate) fn top() -> Self {
        Self("/".to_owned())
    }

    /// Takes the caller's word that it followed every link on the way.
    pub(crate) fn vouched(path: String) -> Self {
        Self(path)
    }

    /// The entry with this name, in a path that was seen to be a folder.
    pub(crate) fn child(&self, name: &str) -> Self {
        Self(super::join(self, name))
    }

    /// Where a path of the root at this folder stands.
    pub(crate) fn join(&self, inner: &InnerPath) -> Self {
        self.child(inner)
    }

    pub(crate) fn parent(&self) -> Self {
        Self(super::parent(self).to_owned())
    }

    /// This path, then each folder above it.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> {
        super::ancestors(self).map(|folder| Self(folder.to_owned()))
    }

    /// This path as a root at `folder` knows it, if it is that folder or inside it.
    pub(crate) fn inside(&self, folder: &Self) -> Option<InnerPath> {
        super::within(folder, self).map(InnerPath::new)
    }
}

impl TypedPath {
    pub(crate) fn new(absolute: String) -> Self {
        Self(absolute)
    }
}

impl InnerPath {
    pub(crate) fn new(relative: impl Into<Box<str>>) -> Self {
        Self(relative.into())
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        Self::new(super::join(self, name))
    }
}

macro_rules! reads_as_text {
    ($($kind:ident),*) => {$(
        impl Deref for $kind {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $kind {
            fn borrow(&self) -> &str {
                self
            }
        }

        impl AsRef<Path> for $kind {
            fn as_ref(&self) -> &Path {
                Path::new(&**self)
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self)
            }
        }

        impl From<$kind> for String {
            fn from(path: $kind) -> Self {
                path.0.into()
            }
        }

        impl From<&$kind> for String {
            fn from(path: &$kind) -> Self {
                (**path).to_owned()
            }
        }
    )*};
}

reads_as_text!(RealPath, TypedPath, InnerPath);
