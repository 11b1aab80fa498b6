//! package.json, read as Node reads it: a byte order mark is skipped, and the last of two keys wins.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::bin::Bin;
use crate::model::name::PackageName;
use crate::model::text::clipped;

pub(crate) const MANIFEST: &str = "package.json";

/// Reports keep this text for every package, so hostile text is cut. npm allows a version 256 bytes.
const MAX_TEXT_CHARS: usize = 256;

/// An object whose values are checked for syntax, and decoded only on demand.
pub(crate) type Object<'a> = BTreeMap<String, &'a RawValue>;

/// The fields of a manifest that bear on what loads.
#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    pub main: Option<String>,
    pub has_exports: bool,
    pub bin: Bin,
    /// Or why they cannot be read, which matters only if the package is reached.
    pub dependencies: Result<BTreeMap<PackageName, Need>, String>,
    pub install_scripts: BTreeMap<String, String>,
}

/// Whether a package works without a dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    Required,
    Optional,
}

impl Manifest {
    /// Fails with the syntax error.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, serde_json::Error> {
        Self::parse_with(bytes, |_| ()).map(|(manifest, ())| manifest)
    }

    /// The same, with what `more` takes from the fields.
    pub(crate) fn parse_with<T>(
        bytes: &[u8],
        more: impl FnOnce(&Object) -> T,
    ) -> Result<(Self, T), serde_json::Error> {
        let text = String::from_utf8_lossy(bytes);
        let fields: Object = serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(&text))?;
        let short_text = |object: &Object, key: &str| {
            get::<String>(object, key)
                .filter(|it| !it.trim().is_empty())
                .map(|it| clipped(&it, MAX_TEXT_CHARS))
        };
        let name = short_text(&fields, "name");
        let bin_folder = get::<Object>(&fields, "directories").and_then(|folders| get(&folders, "bin"));
        let scripts: Object = get(&fields, "scripts").unwrap_or_default();
        let manifest = Self {
            version: short_text(&fields, "version"),
            main: get(&fields, "main"),
            has_exports: fields.get("exports").is_some_and(|exports| exports.get() != "null"),
            bin: Bin::new(name.as_deref(), get(&fields, "bin"), bin_folder),
            dependencies: dependencies(&fields),
            install_scripts: ["preinstall", "install", "postinstall"]
                .into_iter()
                .filter_map(|event| Some((event.to_owned(), short_text(&scripts, event)?)))
                .collect(),
            name,
        };
        Ok((manifest, more(&fields)))
    }
}

/// A field, if it has the expected type. Node and npm ignore one that does not.
pub(crate) fn get<'a, T: Deserialize<'a>>(object: &Object<'a>, key: &str) -> Option<T> {
    serde_json::from_str(object.get(key)?.get()).ok()
}

fn dependencies(fields: &Object) -> Result<BTreeMap<PackageName, Need>, String> {
    let map = |key: &str| match fields.get(key) {
        // Old packages write an empty map as `[]`.
        Some(_) if get::<[(); 0]>(fields, key).is_none() => get::<Option<Object>>(fields, key)
            .map(Option::unwrap_or_default)
            .ok_or_else(|| format!("`{key}` is not an object")),
        _ => Ok(Object::new()),
    };
    let optional_peers = map("peerDependenciesMeta")?.into_iter().filter(|(_, meta)| {
        serde_json::from_str(meta.get()).is_ok_and(|meta: Object| get(&meta, "optional") == Some(true))
    });

    // Each kind overrides those before it.
    let mut needs = BTreeMap::new();
    for (names, need) in [
        (map("peerDependencies")?, Need::Required),
        (optional_peers.collect(), Need::Optional),
        (map("dependencies")?, Need::Required),
        (map("optionalDependencies")?, Need::Optional),
    ] {
        for name in names.into_keys() {
            let parsed =
                name.parse().map_err(|_| format!("the dependency `{name}` is not a package name"))?;
            needs.insert(parsed, need);
        }
    }
    Ok(needs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(json: &str) -> Result<String, String> {
        let needs = Manifest::parse(json.as_bytes()).unwrap().dependencies?;
        Ok(needs.iter().map(|(name, need)| format!("{name}:{need:?} ")).collect())
    }

    #[test]
    fn reads_what_node_reads() {
        let bytes = b"\xef\xbb\xbf{\"name\": \"a\",\r\n\"n\\u0061me\": \"b\", \"author\": \"\xe9\\ud800\", \"version\": 1}";
        let manifest = Manifest::parse(bytes).unwrap();
        assert_eq!((manifest.name.as_deref(), manifest.version), (Some("b"), None));
        for malformed in ["", "[]", "null", "{\"a\": 1,}", "{} {}"] {
            assert!(Manifest::parse(malformed.as_bytes()).is_err(), "{malformed}");
        }
    }

    #[test]
    fn deep_nesting_uses_no_stack() {
        let deep = format!("{}{}", "[".repeat(500_000), "]".repeat(500_000));
        assert!(
            Manifest::parse(format!(r#"{{"bin": {deep}, "exports": {deep}}}"#).as_bytes())
                .unwrap()
                .has_exports
        );
    }

    #[test]
    fn later_kinds_of_dependency_override_earlier_ones() {
        let json = r#"{
            "peerDependencies": {"a": "1", "b": "1", "c": "1"},
            "peerDependenciesMeta": {"a": {"optional": false}, "b": {"optional": true}, "c": {"optional": true}},
            "dependencies": {"c": "1", "d": "1"},
            "optionalDependencies": {"d": "1"}
        }"#;
        assert_eq!(needs(json).unwrap(), "a:Required b:Optional c:Required d:Optional ");
    }

    #[test]
    fn a_dependency_map_is_an_object_or_nothing() {
        assert_eq!(needs(r#"{"dependencies": null, "peerDependencies": [ ]}"#).unwrap(), "");
        assert_eq!(needs(r#"{"dependencies": ["a"]}"#).unwrap_err(), "`dependencies` is not an object");
        assert!(needs(r#"{"optionalDependencies": {"../a": "1"}}"#).unwrap_err().contains("`../a`"));
    }
}
