//! How one state of an install differs from another.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::Serialize;

/// The differences between a seal and an install, or between two seals.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Changes {
    /// What differs besides files: the interpreter, a library, the entrypoint, where a dependency leads.
    pub properties: Vec<PropertyChange>,
    /// The packages whose files differ. Those with another name or version come first, then the
    /// added, the removed, and those that changed under the same version.
    pub packages: Vec<PackageChange>,
}

/// Something other than a file that was added, removed or changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PropertyChange {
    /// What it is, such as `interpreter` or `entrypoint`.
    pub name: String,
    /// Its value before.
    pub old: Option<String>,
    /// Its value now.
    pub new: Option<String>,
}

/// The differences in one package.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackageChange {
    /// Empty inside the owner; otherwise the dependency that leads to the root that holds it.
    pub root: String,
    /// Its folder, relative to that root.
    pub folder: String,
    /// The package that stood there before.
    pub old: Option<Release>,
    /// The package that stands there now.
    pub new: Option<Release>,
    /// Every differing path, relative to the package, in byte order.
    pub files: Vec<FileChange>,
    /// Those of `files` that now hold native code and did not before.
    pub new_native_files: Vec<String>,
    /// The install scripts that it did not declare before, or declared otherwise.
    pub new_install_scripts: BTreeMap<String, String>,
}

/// What a manifest calls its package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Release {
    /// Its name.
    pub name: Option<String>,
    /// Its version.
    pub version: Option<String>,
}

/// One differing path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FileChange {
    /// The path, relative to its package.
    pub path: String,
    /// How it differs.
    pub change: Change,
}

/// How a path differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// It is new.
    Added,
    /// It is gone.
    Removed,
    /// Its contents, kind or executable bit differ.
    Changed,
}

impl Changes {
    /// Whether the two states are equal.
    pub fn is_empty(&self) -> bool {
        self.properties.is_empty() && self.packages.is_empty()
    }
}

impl Change {
    pub(crate) fn between<T, U>(old: &Option<T>, new: &Option<U>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

/// Merges two lists that are sorted by key, and gives each key whose values differ, with both.
pub(crate) fn merge<K: Ord, V: PartialEq>(
    old: impl IntoIterator<Item = (K, V)>,
    new: impl IntoIterator<Item = (K, V)>,
) -> impl Iterator<Item = (K, Option<V>, Option<V>)> {
    let (mut old, mut new) = (old.into_iter().peekable(), new.into_iter().peekable());
    let pairs = std::iter::from_fn(move || {
        let order = match (old.peek(), new.peek()) {
            (Some((old, _)), Some((new, _))) => old.cmp(new),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        match order {
            Ordering::Less => old.next().map(|(key, old)| (key, Some(old), None)),
            Ordering::Greater => new.next().map(|(key, new)| (key, None, Some(new))),
            Ordering::Equal => {
                old.next().zip(new.next()).map(|((key, old), (_, new))| (key, Some(old), Some(new)))
            }
        }
    });
    pairs.filter(|(_, old, new)| old != new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merge_gives_only_what_differs() {
        let differences = merge([("a", 1), ("b", 2), ("c", 3), ("e", 5)], [("b", 2), ("c", 0), ("d", 4)]);
        let differences: Vec<_> =
            differences.map(|(key, old, new)| (key, Change::between(&old, &new))).collect();
        assert_eq!(
            differences,
            [("a", Change::Removed), ("c", Change::Changed), ("d", Change::Added), ("e", Change::Removed)]
        );
    }
}
