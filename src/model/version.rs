//! A declaration's version policy.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::text::printable;

/// The oldest release that a backend supports on each channel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct VersionPolicy {
    stable_minimum: Floor,
    /// Keyed by the first prerelease identifier, such as `preview`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    prerelease_minimums: BTreeMap<String, Floor>,
}

/// A semantic version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
struct Floor(#[cfg_attr(feature = "schema", schemars(with = "String"))] Version);

impl VersionPolicy {
    pub(crate) fn stable(&self) -> &Version {
        &self.stable_minimum.0
    }

    /// Each channel with its floor, in byte order.
    pub(crate) fn prereleases(&self) -> impl Iterator<Item = (&str, &Version)> {
        self.prerelease_minimums.iter().map(|(channel, Floor(floor))| (channel.as_str(), floor))
    }

    /// Says why the policy does not allow a version. A prerelease never falls back on the stable floor.
    pub(crate) fn check(&self, version: &str) -> Result<(), String> {
        let parsed = parse(version).ok_or_else(|| format!("`{version}` is not a semantic version"))?;
        let (channel, floor) = match parsed.pre.split('.').next() {
            None | Some("") => ("stable", Some(&self.stable_minimum)),
            Some(number) if number.bytes().all(|byte| byte.is_ascii_digit()) => (number, None),
            Some(channel) => (channel, self.prerelease_minimums.get(channel)),
        };
        match floor {
            None => Err(format!(
                "version {version} is on the channel `{channel}`, which the policy does not list"
            )),
            Some(Floor(floor)) if parsed.cmp_precedence(floor).is_lt() => {
                Err(format!("version {version} is below the {channel} minimum, {floor}"))
            }
            Some(_) => Ok(()),
        }
    }
}

/// Parses as npm does, which allows space around the version and a `v` before it.
fn parse(text: &str) -> Option<Version> {
    let text = text.trim();
    text.strip_prefix('v').unwrap_or(text).parse().ok()
}

impl TryFrom<String> for Floor {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parse(&text).map(Self).ok_or_else(|| format!("`{}` is not a semantic version", printable(&text)))
    }
}

impl From<Floor> for String {
    fn from(floor: Floor) -> Self {
        floor.0.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_channel_has_its_own_floor() {
        let policy: VersionPolicy = serde_json::from_str(
            r#"{"stableMinimum": "1.2.3+z", "prereleaseMinimums": {"rc": "2.0.0-rc.3", "0": "0.0.0-0"}}"#,
        )
        .unwrap();
        for version in ["1.2.3", " v1.2.3+a", "1.10.0", "2.0.0-rc.3", "2.0.0-rc.10"] {
            assert_eq!(policy.check(version), Ok(()));
        }
        for version in ["1.2.2", "2.0.0-rc.2", "9.0.0-beta.1", "9.0.0-0", "1.3", ""] {
            assert!(policy.check(version).is_err(), "{version}");
        }
    }
}
