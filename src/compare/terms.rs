//! What a manifest says of itself, and asks of its dependencies.

use std::collections::BTreeMap;

use super::release::Release;
use super::spec::{Choice, Spec};
use crate::model::name::PackageName;
use crate::parse::bin::Bin;
use crate::parse::json::{Json, Object};
use crate::parse::manifest::Manifest;

/// The fields of a manifest that bear on a comparison.
#[derive(Clone)]
pub(super) struct ManifestTerms {
    pub release: Option<Release>,
    pub bin: Bin,
    pub has_install_script: bool,
    /// Whether it says that its tarball brings dependencies along.
    pub bundles: bool,
    pub dependencies: BTreeMap<PackageName, Ask>,
}

/// One dependency, as it is declared.
#[derive(Clone)]
pub(super) struct Ask {
    pub spec: String,
    /// Installers let a peer be out of range, as another package chose it.
    pub is_peer: bool,
}

/// How a release answers an [`Ask`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    Yes,
    No,
    /// The name is right, but a git repository, URL or file is asked for. A registry's package of
    /// that name could be anyone's.
    NotFromRegistry,
}

impl ManifestTerms {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let (manifest, (mut asks, bundles)) =
            Manifest::parse_with(bytes, |fields| (asks(fields), bundles(fields))).ok()?;
        let names = manifest.dependencies.unwrap_or_default().into_keys();
        let ask = |name: PackageName| {
            // Only `peerDependenciesMeta` can name a dependency and give no range.
            let ask = asks.remove(name.as_str()).unwrap_or(Ask { spec: "*".to_owned(), is_peer: true });
            (name, ask)
        };
        Some(Self {
            release: Release::new(manifest.name.as_deref(), manifest.version.as_deref()),
            bin: manifest.bin,
            has_install_script: !manifest.install_scripts.is_empty(),
            bundles,
            dependencies: names.map(ask).collect(),
        })
    }

    /// How many dependencies and commands it keeps in memory.
    pub(super) fn declarations(&self) -> u64 {
        let commands = if let Bin::Targets(targets) = &self.bin { targets.len() } else { 0 };
        (self.dependencies.len() + commands) as u64
    }
}

/// Each kind of dependency overrides those before it.
fn asks(fields: &Object) -> BTreeMap<String, Ask> {
    let mut asks = BTreeMap::new();
    for (kind, is_peer) in
        [("peerDependencies", true), ("dependencies", false), ("optionalDependencies", false)]
    {
        for (name, spec) in fields.get(kind).and_then(Json::object).unwrap_or_default().iter() {
            asks.insert(name.to_owned(), Ask { spec: spec.text().unwrap_or_default().into(), is_peer });
        }
    }
    asks
}

fn bundles(fields: &Object) -> bool {
    ["bundleDependencies", "bundledDependencies"].into_iter().filter_map(|key| fields.get(key)).any(|names| {
        names.source() == "true"
            || names.items().is_some_and(|names| !names.is_empty())
            || names.object().is_some_and(|names| names.iter().next().is_some())
    })
}

impl Ask {
    /// Whether an installer could have put `release` in place for this dependency.
    pub(super) fn fit(&self, dependency: &PackageName, release: &Release) -> Fit {
        let Spec { alias, choice } = Spec::parse(&self.spec);
        match choice {
            _ if alias.unwrap_or(dependency.as_str()) != release.name().as_str() => Fit::No,
            Choice::Elsewhere => Fit::NotFromRegistry,
            _ if choice.admits(release.version()) => Fit::Yes,
            _ => Fit::No,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_alias_lets_a_package_stand_under_another_name() {
        let release = Release::new(Some("@s/real"), Some("2.0.0")).unwrap();
        for (dependency, spec, fit) in [
            ("@s/real", "^2", Fit::Yes),
            ("@s/real", "latest", Fit::Yes),
            ("@s/real", "^1", Fit::No),
            ("@s/real", "npm:other@^2", Fit::No),
            ("@s/real", "github:s/real", Fit::NotFromRegistry),
            ("alias", "^2", Fit::No),
            ("alias", "npm:@s/real", Fit::Yes),
            ("alias", "npm:@s/real@^2", Fit::Yes),
            ("alias", "npm:@s/real@1.0.0", Fit::No),
        ] {
            let ask = Ask { spec: spec.to_owned(), is_peer: false };
            assert_eq!(ask.fit(&dependency.parse().unwrap(), &release), fit, "{dependency}: {spec}");
        }
    }
}
