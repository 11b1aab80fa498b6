//! package.json, in every way that Node and npm read it.
//!
//! npm and Node 20 use `JSON.parse`: the last of two keys wins, however it is spelled. From Node 22 a
//! scanner in C++ picks out `main` and `exports`. It sees only keys that are written without an
//! escape, and keeps an earlier value where a later one is of no use to it.

use std::collections::BTreeMap;

use super::bin::Bin;
use super::json::{Json, Object};
use crate::model::name::PackageName;
use crate::model::text::clipped;

pub(crate) const MANIFEST: &str = "package.json";

/// Reports keep this text for every package, so hostile text is cut. npm allows a version 256 bytes.
const MAX_TEXT_CHARS: usize = 256;

/// The fields of a manifest that bear on what loads.
#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    pub name: Option<String>,
    pub version: Option<String>,
    /// Each `main` that some Node would use.
    pub mains: Vec<String>,
    /// Who finds a `main` or `exports`, and so ends a search for the package at this folder.
    pub has_entry: Nodes,
    pub bin: Bin,
    /// Or why they cannot be read, which matters only if the package is reached.
    pub dependencies: Result<BTreeMap<PackageName, Need>, String>,
    /// The keys of `peerDependencies`.
    pub peers: Vec<PackageName>,
    pub install_scripts: BTreeMap<String, String>,
    /// Only for reports.
    pub license: Option<String>,
}

/// For which of the supported Nodes something holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nodes {
    None,
    Some,
    All,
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
        let fields = Object::parse(text.strip_prefix('\u{feff}').unwrap_or(&text))?;
        let short_text = |key: &str| {
            let text = fields.get(key)?.text()?;
            (!text.trim().is_empty()).then(|| clipped(&text, MAX_TEXT_CHARS))
        };
        let name = short_text("name");
        let bin_folder = fields.get("directories").and_then(|it| it.object()?.get("bin")?.text());
        let (mains, has_entry) = entry(&fields);
        let manifest = Self {
            version: short_text("version"),
            mains,
            has_entry,
            bin: Bin::new(name.as_deref(), fields.get("bin"), bin_folder.as_deref()),
            dependencies: dependencies(&fields),
            peers: peers(&fields),
            install_scripts: install_scripts(&fields),
            license: license(&fields),
            name,
        };
        Ok((manifest, more(&fields)))
    }
}

fn entry(fields: &Object) -> (Vec<String>, Nodes) {
    let parsed = (
        fields.get("main").and_then(Json::text).map(String::from),
        fields.get("exports").is_some_and(|exports| exports.source() != "null"),
    );
    let scanned = (
        fields.spelled("main").find_map(Json::unicode),
        fields.spelled("exports").any(|exports| exports.source().starts_with(['{', '[', '"'])),
    );
    let mut mains = Vec::new();
    let found = [parsed, scanned].map(|(main, has_exports)| {
        let main = main.filter(|main| !main.is_empty());
        let found = has_exports || main.is_some();
        mains.extend(main);
        found
    });
    mains.dedup();
    match found {
        [true, true] => (mains, Nodes::All),
        [false, false] => (mains, Nodes::None),
        _ => (mains, Nodes::Some),
    }
}

/// A script that is no string is shown as it is written, since an installer may make text of it.
fn install_scripts(fields: &Object) -> BTreeMap<String, String> {
    let scripts = fields.get("scripts").and_then(Json::object).unwrap_or_default();
    let script = |event: &str| {
        let script = scripts.get(event).filter(|script| script.is_truthy())?;
        let text = script.text().unwrap_or(script.source().into());
        let is_blank = text.trim_matches([' ', '\t', '\n']).is_empty();
        (!is_blank).then(|| (event.to_owned(), clipped(&text, MAX_TEXT_CHARS)))
    };
    ["preinstall", "install", "postinstall"].into_iter().filter_map(script).collect()
}

/// Old packages give an object with a `type`, or a list of licences to choose from.
fn license(fields: &Object) -> Option<String> {
    let name = |license: Json| {
        let text = license.text().or_else(|| license.object()?.get("type")?.text())?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    };
    let field = fields.get("license").or_else(|| fields.get("licenses"))?;
    let text = name(field)
        .or_else(|| Some(Vec::from_iter(field.items()?.into_iter().filter_map(name)).join(" OR ")))?;
    (!text.is_empty()).then(|| clipped(&text, MAX_TEXT_CHARS))
}

fn peers(fields: &Object) -> Vec<PackageName> {
    let peers = fields.get("peerDependencies").and_then(Json::object).unwrap_or_default();
    peers.iter().filter_map(|(name, _)| name.parse().ok()).collect()
}

fn dependencies(fields: &Object) -> Result<BTreeMap<PackageName, Need>, String> {
    let map = |key: &str| match fields.get(key).filter(|map| map.is_truthy()) {
        // Old packages write an empty map as `[]`.
        Some(map) if map.items().is_none_or(|items| !items.is_empty()) => {
            map.object().ok_or_else(|| format!("`{key}` is not an object"))
        }
        _ => Ok(Object::default()),
    };
    let mut needs = BTreeMap::new();
    let mut add = |name: &str, need: Need| {
        let parsed = name.parse().map_err(|_| format!("the dependency `{name}` is not a package name"));
        parsed.map(|name| _ = needs.insert(name, need))
    };
    let is_optional =
        |meta: Json| meta.object().and_then(|it| it.get("optional")).is_some_and(Json::is_truthy);

    // Each kind overrides those before it.
    map("peerDependencies")?.iter().try_for_each(|(name, _)| add(name, Need::Required))?;
    BTreeMap::from_iter(map("peerDependenciesMeta").unwrap_or_default().iter())
        .into_iter()
        .filter(|(_, meta)| is_optional(*meta))
        .try_for_each(|(name, _)| add(name, Need::Optional))?;
    map("dependencies")?.iter().try_for_each(|(name, _)| add(name, Need::Required))?;
    map("optionalDependencies")?.iter().try_for_each(|(name, _)| add(name, Need::Optional))?;
    Ok(needs)
}

/// Whether `import` on Node 20, which reads `main` as a URL, may leave the package by a way that the
/// same text does not take as a path. A URL has more spellings of `..`, keeps empty names, can end
/// early, and is joined to the package even if it starts with `/`.
pub(crate) fn climbs_as_url(main: &str) -> bool {
    let is_special = |c: char| c.is_ascii_control() || " #%?\\".contains(c);
    if !main.contains(is_special) && !main.contains("//") && !main.starts_with('/') {
        return false;
    }
    let url = main.replace(['\t', '\n', '\r'], "").to_ascii_lowercase().replace("%2e", ".");
    let mut names = url.split(['/', '\\', '?', '#']).map(|name| name.trim_end_matches(|c| c <= ' '));
    let depth = names.try_fold(0_usize, |depth, name| match name {
        "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    });
    depth.is_none()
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
        let manifest = Manifest::parse(format!(r#"{{"bin": {deep}, "exports": {deep}}}"#).as_bytes());
        assert_eq!(manifest.unwrap().has_entry, Nodes::All);
    }

    #[test]
    fn every_reading_of_the_entry_is_kept() {
        for (members, mains, has_entry) in [
            (r#""main": "a", "main": "b""#, &["b"][..], Nodes::All),
            (r#""main": "a", "main": null"#, &["a"], Nodes::Some),
            (r#""main": "a", "main": """#, &[], Nodes::None),
            (r#""main": "a", "m\u0061in": "b""#, &["b", "a"], Nodes::All),
            (r#""main": "\ud800""#, &["\u{fffd}"], Nodes::Some),
            (r#""exports": false"#, &[], Nodes::Some),
            (r#""exports": false, "main": "a""#, &["a"], Nodes::All),
            (r#""exports": {}, "exports": null"#, &[], Nodes::Some),
        ] {
            let manifest = Manifest::parse(format!("{{{members}}}").as_bytes()).unwrap();
            assert!(manifest.mains == mains && manifest.has_entry == has_entry, "{members}: {manifest:?}");
        }
    }

    #[test]
    fn odd_text_hides_no_script_and_no_command() {
        let json = r#"{"\ud800": 1, "bin": {"a": "a.js", "b": 1e999, "\udc00": "b.js"},
            "scripts": {"\ud800": "", "preinstall": null, "install": ["make"], "postinstall": "id #\ud800"}}"#;
        let manifest = Manifest::parse(json.as_bytes()).unwrap();
        assert_eq!(Vec::from_iter(manifest.install_scripts.values()), [r#"["make"]"#, "id #\u{fffd}"]);
        assert!(manifest.bin.publishes("a.js") && manifest.bin.publishes("b.js"));
    }

    #[test]
    fn a_main_climbs_as_a_url_only_if_it_passes_the_package() {
        let climbing = ["%2E./a", ".\t./a", "..\\a", ".. ", "a/../..?", "/../../a", "a//../../../b"];
        assert_eq!(climbing.map(climbs_as_url), [true; 7]);
        assert_eq!(["../a", "a b..js", "lib\\..\\a.js", "a//../../b", "/a"].map(climbs_as_url), [false; 5]);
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
