//! npm's lock files: a published shrinkwrap, and the hidden one in a `node_modules`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::release::Release;

/// Room for about 30,000 locked packages.
pub(super) const MAX_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct Lockfile {
    packages: BTreeMap<String, Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: Option<String>,
    version: Option<String>,
    resolved: Option<String>,
    #[serde(default)]
    dev: bool,
}

/// The registry releases that an install gets from a lock file, each with its dependency name.
pub(super) fn pins(bytes: &[u8]) -> Option<Vec<(String, Release)>> {
    let Lockfile { packages } = serde_json::from_slice(bytes).ok()?;
    let pin = |(folder, locked): (&String, &Locked)| {
        let (_, place) = folder.rsplit_once("node_modules/")?;
        let release = Release::new(locked.name.as_deref().or(Some(place)), locked.version.as_deref())?;
        let from_registry =
            locked.resolved.as_ref().is_none_or(|url| url.starts_with("http") && url.contains("/-/"));
        (from_registry && !locked.dev).then(|| (place.to_owned(), release))
    };
    Some(packages.iter().filter_map(pin).collect())
}
