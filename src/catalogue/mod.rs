//! What is known of particular CLIs, as data: the built-in entries, and those that a user adds.
//!
//! No other module names a CLI. docs/catalogue.md describes the entries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use semver::Version;

use crate::model::declaration::Declaration;
pub use crate::model::entry::Entry;
use crate::model::entry::Platform;
use crate::model::name::PackageName;
use crate::model::request::Request;
pub use crate::parse::entries::{InvalidCatalogue, MAX_BYTES, parse};

static BUILT_IN: LazyLock<Vec<Entry>> =
    LazyLock::new(|| parse(include_str!("built-in.json5")).expect("the built-in catalogue is tested"));

/// A user's entries, and then the built-in ones.
#[derive(Clone, Copy, Debug)]
pub struct Catalogue<'a> {
    added: &'a [Entry],
}

/// A package in which a publisher releases a CLI's native program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Build {
    /// The package. Its versions are those of the CLI.
    pub package: PackageName,
    /// The program's path in it.
    pub file: String,
}

impl<'a> Catalogue<'a> {
    /// The built-in entries alone.
    pub fn built_in() -> Self {
        Self { added: &[] }
    }

    /// The entries that bear on a request.
    pub fn of(request: &'a Request) -> Self {
        Self { added: &request.entries }
    }

    /// Every entry.
    pub fn entries(self) -> impl Iterator<Item = &'a Entry> {
        self.added.iter().chain(BUILT_IN.iter())
    }

    /// The name of every command.
    pub fn commands(self) -> BTreeSet<&'a str> {
        self.entries().flat_map(Entry::commands).collect()
    }

    /// The entries for a package, which may be the CLI's own or one that holds its binary.
    pub fn of_package(self, package: &str) -> impl Iterator<Item = &'a Entry> {
        self.entries().filter(move |entry| entry.is_for(package))
    }

    /// The packages that may hold a CLI's binary for this system and processor, the likeliest first.
    pub fn platform_packages(self, package: &str) -> Vec<Build> {
        let binary = self.of_package(package).find_map(|entry| entry.binary.as_ref());
        let Some((binary, platform)) = binary.zip(this_platform()) else { return Vec::new() };
        let packages = binary.packages.get(&platform).into_iter().flatten();
        packages.map(|package| Build { package: package.clone(), file: binary.file.clone() }).collect()
    }

    /// The declaration of a command that the caller did not declare. `holder` names the package that
    /// its file lies in, and is asked only if the command's name does not settle it.
    ///
    /// A catalogued name keeps to its own entries, so that one CLI cannot pass for another.
    pub(crate) fn declare(
        self,
        command: &str,
        holder: impl FnOnce() -> Option<String>,
    ) -> Option<Declaration> {
        let named: Vec<_> = self.entries().filter(|entry| entry.commands().any(|it| it == command)).collect();
        let candidates = match named[..] {
            [only] => return Some(only.declaration()),
            [] => &self.entries().filter(|entry| !entry.commands.is_empty()).collect(),
            _ => &named,
        };
        let holding = holder().and_then(|holder| candidates.iter().find(|entry| entry.is_for(&holder)));
        holding.or(named.first()).map(|entry| entry.declaration())
    }

    /// The entries that a release of a package is started under.
    pub(crate) fn fitting(self, package: &str, version: Option<&str>) -> Vec<&'a Entry> {
        let version = version.and_then(|it| Version::parse(it).ok());
        // An entry that names only the CLI's own package also fits the packages of its binary.
        let owners: Vec<&PackageName> = self.of_package(package).map(|entry| &entry.package).collect();
        self.entries()
            .filter(|entry| owners.contains(&&entry.package) && entry.fits(version.as_ref()))
            .collect()
    }
}

fn this_platform() -> Option<Platform> {
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("macos", "aarch64") => Some(Platform::DarwinArm64),
        ("macos", "x86_64") => Some(Platform::DarwinX64),
        ("linux", "aarch64") => Some(Platform::LinuxArm64),
        ("linux", "x86_64") => Some(Platform::LinuxX64),
        _ => None,
    }
}

impl Declaration {
    /// The built-in declarations, by the name of the command.
    pub fn known() -> BTreeMap<String, Self> {
        let catalogue = Catalogue::built_in();
        let declared = |name: &str| Some((name.to_owned(), catalogue.declare(name, || None)?));
        catalogue.commands().into_iter().filter_map(declared).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declared(command: &str, holder: &str) -> Option<String> {
        Catalogue::built_in().declare(command, || Some(holder.into())).map(|it| it.package_name.to_string())
    }

    /// Hosts store fingerprints, and a fingerprint covers the declaration.
    #[test]
    fn released_declarations_stay_as_they_are() {
        let known = Declaration::known();
        for (command, package, native) in [
            ("claude", "@anthropic-ai/claude-code", &["claude", "claude.exe"][..]),
            ("codex", "@openai/codex", &[]),
            ("copilot", "@github/copilot", &[]),
            ("gemini", "@google/gemini-cli", &[]),
            ("opencode", "opencode-ai", &["opencode", "opencode.exe"]),
            ("qwen", "@qwen-code/qwen-code", &[]),
        ] {
            let mut released = Declaration::new(package.parse().unwrap());
            released.native_executable_names = native.iter().map(|it| it.to_string()).collect();
            assert_eq!(known[command], released);
        }
    }

    #[test]
    fn a_command_is_declared_by_its_name_or_by_the_package_that_holds_it() {
        assert_eq!(declared("gemini.js", "@google/gemini-cli").unwrap(), "@google/gemini-cli");
        assert_eq!(declared("gemini", "@openai/codex").unwrap(), "@google/gemini-cli");
        assert_eq!(declared("pi", "@openai/codex").unwrap(), "@earendil-works/pi-coding-agent");
        assert_eq!(declared("pi", "@mariozechner/pi-coding-agent").unwrap(), "@mariozechner/pi-coding-agent");
        assert_eq!(declared("acme", "@acme/cli"), None);
    }

    #[test]
    fn entries_fit_by_package_and_release() {
        let count = |package, version| Catalogue::built_in().fitting(package, version).len();
        assert_eq!(count("@github/copilot", Some("1.0.80")), 1);
        assert_eq!(count("@github/copilot", None), 1);
        assert_eq!(count("@github/copilot", Some("1.0.80-1")), 2);
        assert_eq!(count("@github/copilot-darwin-x64", Some("1.0.40")), 2);
        assert_eq!(count("@github/copilot", Some("0.0.370")), 0);
        assert_eq!(count("@acme/cli", Some("1.0.0")), 0);
    }

    #[test]
    fn a_binary_has_a_package_for_every_platform() {
        for binary in Catalogue::built_in().entries().filter_map(|entry| entry.binary.as_ref()) {
            assert_eq!(binary.packages.len(), 4, "{binary:?}");
        }
        let builds = Catalogue::built_in().platform_packages("opencode-ai");
        assert!(builds[0].package.as_str().starts_with("opencode-") && builds[0].file == "bin/opencode");
    }
}
