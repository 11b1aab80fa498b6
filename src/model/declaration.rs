//! Who is expected to own a command.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::name::PackageName;
use super::text::printable;
use super::version::VersionPolicy;

/// An OpenClaw backend's `runtimeArtifact`: the package that owns its command.
///
/// It deserialises from that shape, and parses from it as JSON or JSON5:
///
/// ```
/// let declaration: treeseal::Declaration =
///     "{ kind: 'bundled-package-tree', packageName: '@acme/cli', entrypoint: 'command' }".parse()?;
/// assert_eq!(declaration.package_name.as_str(), "@acme/cli");
/// # Ok::<(), treeseal::InvalidDeclaration>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a `runtimeArtifact` object")]
pub struct Declaration {
    kind: Kind,
    /// The `name` in the owner's package.json.
    pub package_name: PackageName,
    entrypoint: Entrypoint,
    /// Names of native executables that are the whole program.
    #[serde(default)]
    pub native_executable_names: Vec<String>,
    /// The versions that the backend supports.
    #[serde(default, rename = "exactToolAvailabilityVersionPolicy", skip_serializing_if = "Option::is_none")]
    pub version_policy: Option<VersionPolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(rename_all = "kebab-case")]
enum Kind {
    BundledPackageTree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(rename_all = "kebab-case")]
enum Entrypoint {
    Command,
}

/// Text that is not a declaration.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", printable(.0))]
pub struct InvalidDeclaration(String);

impl Declaration {
    /// Declares an owner, with no native names and no version policy.
    pub fn new(package_name: PackageName) -> Self {
        Self {
            kind: Kind::BundledPackageTree,
            package_name,
            entrypoint: Entrypoint::Command,
            native_executable_names: Vec::new(),
            version_policy: None,
        }
    }
}

impl FromStr for Declaration {
    type Err = InvalidDeclaration;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed: Option<Self> =
            jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
                .map_err(|error| InvalidDeclaration(error.to_string()))?;
        parsed.ok_or_else(|| InvalidDeclaration("is empty; it should hold a `runtimeArtifact` object".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASTED: &str = "{ kind: 'bundled-package-tree', packageName: 'a', entrypoint: 'command', }";

    #[test]
    fn reads_json5_as_people_save_it() {
        let saved = format!("\u{feff}// from a plugin\r\n{}\r\n", PASTED.replace(", ", ",\r\n\t"));
        assert_eq!(saved.parse::<Declaration>().unwrap(), Declaration::new("a".parse().unwrap()));
    }

    #[test]
    fn an_error_names_the_cause() {
        for (from, to, named) in [
            ("bundled-package-tree", "zip", "`zip`"),
            ("'command'", "'main'", "`main`"),
            (", }", ", extra: 1 }", "`extra`"),
            ("'a'", "'../a'", "`../a`"),
            (", }", ", packageName: 'b' }", "duplicate field `packageName`"),
            (", }", ", exactToolAvailabilityVersionPolicy: { stableMinimum: 'new' } }", "`new`"),
            (PASTED, "// nothing", "is empty"),
            (PASTED, "7", "`runtimeArtifact` object"),
            (PASTED, &"[".repeat(100_000), "line 1"),
        ] {
            let error = PASTED.replace(from, to).parse::<Declaration>().unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }
}
