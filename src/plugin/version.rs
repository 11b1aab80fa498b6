//! OpenClaw's release numbers, and the minimum that a plugin can ask for.
//!
//! A release is SemVer with one twist: `2026.9.6-1` is a correction *of* `2026.9.6`, so it comes
//! after that release instead of before it.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use semver::{BuildMetadata, Prerelease, Version};

/// The longest version that the host's SemVer library reads.
const MAX_LENGTH: usize = 256;
/// The largest number that it reads, JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_NUMBER: u64 = (1 << 53) - 1;

/// An OpenClaw release, such as `2026.9.6`, `2026.9.6-beta.2` or the correction `2026.9.6-1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostVersion(Version);

/// The text is not a [`HostVersion`].
#[derive(Debug, thiserror::Error)]
#[error("expected an OpenClaw version such as 2026.9.6 or 2026.9.6-beta.2")]
#[non_exhaustive]
pub struct InvalidHostVersion;

impl FromStr for HostVersion {
    type Err = InvalidHostVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        parse(text.strip_prefix('v').unwrap_or(text)).map(Self).ok_or(InvalidHostVersion)
    }
}

impl fmt::Display for HostVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl HostVersion {
    /// Reads a minimum, `>=2026.3.24`. Some fields allow it to be `bare`, without the `>=`.
    pub(super) fn minimum(text: &str, bare: bool) -> Option<Self> {
        let text = text.trim();
        parse(text.strip_prefix(">=").or(bare.then_some(text))?).map(Self)
    }

    /// Whether this is `minimum` or a later release.
    pub(super) fn reaches(&self, minimum: &Self) -> bool {
        let order = self.release().cmp_precedence(&minimum.release());
        order.then(self.correction().cmp(&minimum.correction())) != Ordering::Less
    }

    /// The version of the plugin API that this host offers to one term of a range.
    ///
    /// A correction has its release's API. So has an alpha, beta or release candidate, unless the
    /// term itself names a prerelease.
    pub(super) fn plugin_api(&self, term_names_prerelease: bool) -> Version {
        let version = &self.0;
        let calendar = (1000..=9999).contains(&version.major)
            && (1..=99).contains(&version.minor)
            && version.patch > 0
            && version.build.is_empty();
        let drop_suffix = is_number(&version.pre) || (self.is_preview() && !term_names_prerelease);
        let mut api = without_build(version);
        if calendar && drop_suffix {
            api.pre = Prerelease::EMPTY;
        }
        api
    }

    fn is_preview(&self) -> bool {
        self.0.pre.split_once('.').is_some_and(|(channel, number)| {
            matches!(&*channel.to_ascii_lowercase(), "alpha" | "beta" | "rc") && is_number(number)
        })
    }

    fn correction(&self) -> Option<u64> {
        self.0.pre.parse().ok().filter(|number| *number < MAX_NUMBER)
    }

    fn release(&self) -> Version {
        match self.correction() {
            Some(_) => Version::new(self.0.major, self.0.minor, self.0.patch),
            None => self.0.clone(),
        }
    }
}

/// Reads a full version, within the bounds that the host sets.
pub(super) fn parse(text: &str) -> Option<Version> {
    Version::parse(text).ok().filter(|version| {
        text.len() <= MAX_LENGTH && version.major.max(version.minor).max(version.patch) < MAX_NUMBER
    })
}

/// `Version` orders by build metadata too, which a range ignores.
pub(super) fn without_build(version: &Version) -> Version {
    Version { build: BuildMetadata::EMPTY, ..version.clone() }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
