//! Reads any bytes as a package.json, beside naive copies of Node's two readers.
//!
//! Each line that starts with `+` is also a script for one member of a manifest that is always valid,
//! so that repeated keys, escaped keys and lone surrogates are a mutation away: `+Mu` is an escaped
//! `main` whose text holds half a surrogate pair.

#![no_main]

use std::collections::BTreeMap;

use serde_json::{Value, json};
use treeseal::PackageName;
use treeseal::fuzzing::{Fields, manifest};
use treeseal_fuzz::as_saved_on_windows;
use treeseal_fuzz::script::meaning;

/// Each overrides those before it.
const MAPS: [&str; 4] = ["peerDependencies", "peerDependenciesMeta", "dependencies", "optionalDependencies"];

const KEYS: &[(u8, &str)] = &[
    (b'm', "main"),
    (b'M', r"m\u0061in"),
    (b'e', "exports"),
    (b'E', r"\u0065xports"),
    (b'n', "name"),
    (b'b', "bin"),
    (b's', "scripts"),
    (b'S', r"script\u0073"),
    (b'd', "dependencies"),
    (b'u', r"\ud800"),
];

const VALUES: &[(u8, &str)] = &[
    (b'a', r#""a.js""#),
    (b'o', r#""../out.js""#),
    (b'u', r#""\ud800/../../out.js""#),
    (b'-', r#""""#),
    (b'n', "null"),
    (b'f', "false"),
    (b'1', "1"),
    (b'l', "[]"),
    (b'i', r#"{"install":"make \ud800"}"#),
    (b'k', r#"{"\ud800":"a.js","install":"a","inst\u0061ll":"b"}"#),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    as_json_parse(bytes);
    let members = bytes.split(|&byte| byte == b'\n').filter_map(|line| match line {
        [b'+', key, value, ..] => Some((meaning(KEYS, *key), meaning(VALUES, *value))),
        _ => None,
    });
    as_both_readers(&Vec::from_iter(members));
});

/// Holds a manifest that is made of known members to what each reader would take from them.
fn as_both_readers(members: &[(&str, &str)]) {
    let text = Vec::from_iter(members.iter().map(|(key, value)| format!("\"{key}\":{value}"))).join(",");
    let text = format!("{{{text}}}");
    let fields = manifest(text.as_bytes()).expect("it is valid");
    let replaced = text.replace(r"\ud800", "\u{fffd}");
    let whole: Value = serde_json::from_str(&replaced).unwrap();
    let plain = manifest(whole.to_string().as_bytes()).unwrap();
    assert_eq!(
        fields.install_scripts.get("install").map(String::as_str),
        whole["scripts"]["install"].as_str()
    );

    let (mut main, mut has_exports) = (String::new(), false);
    for (key, value) in members {
        match (*key, serde_json::from_str(value)) {
            ("main", Ok(Value::String(text))) => main = text,
            ("exports", _) => has_exports |= value.starts_with(['{', '[', '"']),
            _ => {}
        }
    }
    let scanned = has_exports || !main.is_empty();
    let mut mains = plain.mains.clone();
    mains.extend(Some(main).filter(|main| !main.is_empty() && !plain.mains.contains(main)));
    let has_entry = (plain.has_entry.0 || scanned, plain.has_entry.0 && scanned);
    assert_eq!(fields, Fields { mains, has_entry, ..plain });
    as_json_parse(replaced.as_bytes());
}

/// Holds any text to a reader that decodes the whole document.
fn as_json_parse(bytes: &[u8]) {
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
    let plain = manifest(whole.to_string().as_bytes()).unwrap();
    // Which of two keys for one command wins depends on their order, which `Value` forgets.
    let commands = |fields: &Fields| fields.bin.clone().map(|targets| Vec::from_iter(targets.into_keys()));
    assert_eq!(commands(&plain), commands(&fields), "its spelling matters");
    assert!(plain.install_scripts.keys().eq(fields.install_scripts.keys()));

    for (key, read) in [("name", &fields.name), ("version", &fields.version)] {
        let written = whole[key].as_str().filter(|text| !text.trim().is_empty());
        if written.is_none_or(|text| text.len() <= 256) {
            assert_eq!(read.as_deref(), written);
        }
    }
    let main = whole["main"].as_str().filter(|main| !main.is_empty());
    assert!(main.is_none_or(|main| fields.mains.iter().any(|it| it == main)));
    let has_entry = main.is_some() || !whole["exports"].is_null();
    assert!(if has_entry { fields.has_entry.0 } else { !fields.has_entry.1 });
    assert_eq!(fields.dependencies, dependencies(&whole));

    // One bad map hides the next, so each also gets values of any type to itself.
    for (value, key) in whole.as_object().unwrap().values().zip(MAPS.iter().cycle()) {
        let alone = json!({*key: value});
        assert_eq!(manifest(alone.to_string().as_bytes()).unwrap().dependencies, dependencies(&alone));
    }
}

fn is_truthy(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "" || value.as_f64() == Some(0.0))
}

/// Whether each dependency is required, or nothing if they cannot be known.
fn dependencies(whole: &Value) -> Option<BTreeMap<String, bool>> {
    let mut all = BTreeMap::new();
    for key in MAPS {
        let map = match &whole[key] {
            Value::Object(map) => map,
            other if !is_truthy(other) => continue,
            Value::Array(list) if list.is_empty() => continue,
            _ if key == "peerDependenciesMeta" => continue,
            _ => return None,
        };
        for (name, _) in
            map.iter().filter(|(_, it)| key != "peerDependenciesMeta" || is_truthy(&it["optional"]))
        {
            name.parse::<PackageName>().ok()?;
            all.insert(name.clone(), matches!(key, "peerDependencies" | "dependencies"));
        }
    }
    Some(all)
}
