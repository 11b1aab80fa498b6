//! Reads any bytes as a package.json, beside a reader that decodes the whole document as Node does.

#![no_main]

use std::collections::BTreeMap;

use serde_json::{Value, json};
use treeseal::PackageName;
use treeseal::fuzzing::manifest;
use treeseal_fuzz::as_saved_on_windows;

/// Each overrides those before it.
const MAPS: [&str; 4] = ["peerDependencies", "peerDependenciesMeta", "dependencies", "optionalDependencies"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let fields = manifest(bytes);
    let text = String::from_utf8_lossy(bytes);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    assert_eq!(manifest(as_saved_on_windows(text).as_bytes()), fields);

    // serde_json keeps this key for itself, so neither reader takes it for plain JSON.
    if text.contains("serde_json::private") {
        return;
    }
    let whole: Value = match serde_json::from_str(text) {
        Ok(whole) => whole,
        Err(error) => {
            // JSON allows huge numbers, lone surrogates and deep nesting, which `Value` does not.
            let beyond = ["out of range", "surrogate", "hex escape", "recursion limit"];
            assert!(fields.is_none() || beyond.iter().any(|it| error.to_string().contains(it)), "{error}");
            return;
        }
    };
    assert_eq!(fields.is_some(), whole.is_object());
    let Some(fields) = fields else { return };
    assert_eq!(manifest(whole.to_string().as_bytes()).as_ref(), Some(&fields), "its spelling matters");

    for (key, read) in [("name", &fields.name), ("version", &fields.version)] {
        let written = whole[key].as_str().filter(|text| !text.trim().is_empty());
        if written.is_none_or(|text| text.len() <= 256) {
            assert_eq!(read.as_deref(), written);
        }
    }
    assert_eq!(fields.main.as_deref(), whole["main"].as_str());
    assert_eq!(fields.has_exports, !whole["exports"].is_null());
    assert_eq!(fields.dependencies, dependencies(&whole));

    // One bad map hides the next, so each also gets values of any type to itself.
    for (value, key) in whole.as_object().unwrap().values().zip(MAPS.iter().cycle()) {
        let alone = json!({*key: value});
        assert_eq!(manifest(alone.to_string().as_bytes()).unwrap().dependencies, dependencies(&alone));
    }
});

/// Whether each dependency is required, or nothing if they cannot be known.
fn dependencies(whole: &Value) -> Option<BTreeMap<String, bool>> {
    let mut all = BTreeMap::new();
    for key in MAPS {
        let map = match &whole[key] {
            Value::Object(map) => map,
            Value::Null => continue,
            Value::Array(list) if list.is_empty() => continue,
            _ => return None,
        };
        for (name, _) in map.iter().filter(|(_, it)| key != "peerDependenciesMeta" || it["optional"] == true)
        {
            name.parse::<PackageName>().ok()?;
            all.insert(name.clone(), matches!(key, "peerDependencies" | "dependencies"));
        }
    }
    Some(all)
}
