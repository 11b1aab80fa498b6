//! npm package names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::path::NODE_MODULES;
use super::text::{clipped, printable};

/// npm's limit.
const MAX_LENGTH: usize = 214;

/// `name` or `@scope/name`, in the characters that npm allows. It is safe to join to a folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct PackageName(String);

/// Text that is not an npm package name.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{}` is not an npm package name", printable(.0))]
pub struct InvalidPackageName(String);

impl PackageName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for PackageName {
    type Error = InvalidPackageName;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_part = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte))
        };
        let well_formed = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
            Some((scope, rest)) => is_part(scope) && is_part(rest),
            None => is_part(&name) && !name.starts_with('.') && !name.eq_ignore_ascii_case(NODE_MODULES),
        };
        if well_formed && name.len() <= MAX_LENGTH {
            Ok(Self(name))
        } else {
            Err(InvalidPackageName(clipped(&name, MAX_LENGTH)))
        }
    }
}

impl FromStr for PackageName {
    type Err = InvalidPackageName;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        name.to_owned().try_into()
    }
}

impl fmt::Display for PackageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_names_and_nothing_that_is_a_path() {
        for name in ["a", "@a/b.c", "JSONStream", "@a/.b", &"a".repeat(214)] {
            assert!(name.parse::<PackageName>().is_ok(), "{name}");
        }
        let paths = ["", "..", "../a", "a/b", "/a", "@a", "@a/..", "@/a", "@a/b/c", "a\\b", "a\0", ".bin"];
        for name in paths.into_iter().chain(["node_modules", "Node_Modules", &"a".repeat(215)]) {
            assert!(name.parse::<PackageName>().is_err(), "{name}");
        }
    }
}
