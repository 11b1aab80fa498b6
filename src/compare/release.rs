//! A name and version from an untrusted manifest, made safe to hand to a package manager.

use std::fmt;
use std::str::FromStr;

use semver::{BuildMetadata, Version};

use crate::model::name::PackageName;

/// JavaScript's largest exact integer. npm takes a version with a larger number for a tag.
const MAX_NUMBER: u64 = (1 << 53) - 1;

/// npm takes a name or version with such an ending for a local file. Its pattern lets any
/// character stand between `tar` and `gz`.
pub(super) fn looks_like_a_file(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let before_gz = text.strip_suffix("gz").and_then(|rest| rest.get(..rest.len().checked_sub(1)?));
    text.ends_with(".tgz") || text.ends_with(".tar") || before_gz.is_some_and(|rest| rest.ends_with(".tar"))
}

/// One version of one package.
///
/// It displays as `name@version`. For those that a fetcher is given, npm can read that only as that
/// version from the registry: never as a flag, path, URL, tag, range or git spec.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    name: PackageName,
    version: Version,
}

impl Release {
    /// Cleans the version as a registry does: `v1.0.0+5` is published as `1.0.0`.
    pub(super) fn new(name: Option<&str>, version: Option<&str>) -> Option<Self> {
        let version = Version::parse(version?.trim().trim_start_matches(['=', 'v'])).ok()?;
        Some(Self::of(name?.parse().ok()?, version))
    }

    pub(super) fn of(name: PackageName, version: Version) -> Self {
        Self { name, version: Version { build: BuildMetadata::EMPTY, ..version } }
    }

    pub(super) fn is_safe_to_fetch(&self) -> bool {
        let (name, version) = (self.name.as_str(), &self.version);
        name.starts_with(|first: char| first == '@' || first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@/-_.".contains(&byte))
            && (name.starts_with('@') || !looks_like_a_file(name))
            && !looks_like_a_file(version.pre.as_str())
            && [version.major, version.minor, version.patch].iter().all(|&number| number <= MAX_NUMBER)
    }

    /// The package's name.
    pub fn name(&self) -> &PackageName {
        &self.name
    }

    pub(super) fn version(&self) -> &Version {
        &self.version
    }

    /// What `npm pack` calls its tarball. Two releases can share one: `@a/b` and `a-b` do.
    pub fn file_name(&self) -> String {
        format!("{}-{}.tgz", self.name.as_str().trim_start_matches('@').replace('/', "-"), self.version)
    }
}

/// Text that is not `name@version`.
#[derive(Debug, thiserror::Error)]
#[error("a package name, `@` and an exact version were expected")]
#[non_exhaustive]
pub struct InvalidRelease;

impl FromStr for Release {
    type Err = InvalidRelease;

    fn from_str(text: &str) -> Result<Self, InvalidRelease> {
        let (name, version) = text.rsplit_once('@').unzip();
        Self::new(name, version).ok_or(InvalidRelease)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(name: &str, version: &str) -> Option<String> {
        Release::new(Some(name), Some(version)).filter(Release::is_safe_to_fetch).map(|it| it.to_string())
    }

    #[test]
    fn real_releases_become_exact_specs() {
        assert_eq!(spec("@a/b.tar", "v1.2.3-linux-x64+5").unwrap(), "@a/b.tar@1.2.3-linux-x64");
        assert_eq!(spec("JSONStream", "=1.0.0").unwrap(), "JSONStream@1.0.0");
        assert_eq!(spec("tar", "7.0.0").unwrap(), "tar@7.0.0");
    }

    #[test]
    fn nothing_else_does() {
        for name in ["--registry", "-g", "_a", "~", "../a", "a/b", "a.tgz", "a.TAR", "a.tar.gz", "git@a.b:c"]
        {
            assert_eq!(spec(name, "1.0.0"), None, "{name}");
        }
        let files = ["1.0.0-a.tgz", "1.0.0-a.tar", "1.0.0-a.tar-gz", "file:.", "../a"];
        let others = ["latest", "^1.0.0", "1.0", "npm:b@1.0.0", "a/b", "1.0.0 -g", "9007199254740992.0.0"];
        for version in files.into_iter().chain(others) {
            assert_eq!(spec("a", version), None, "{version}");
        }
    }
}
