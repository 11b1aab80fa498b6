//! Puts any text where a manifest names a dependency, a command or a command's file.

#![no_main]

use serde_json::{Value, json};
use treeseal::PackageName;
use treeseal::fuzzing::{self, Fields};
use treeseal_fuzz::{assert_only_names, assert_printable};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (name, target) = text.split_once('\n').unwrap_or((text, "cli.js"));

    let dependencies = read(json!({"dependencies": {name: "1"}})).dependencies;
    match name.parse::<PackageName>() {
        Ok(parsed) => {
            assert_eq!(parsed.as_str(), name);
            assert_only_names(name);
            assert_eq!(name.split('/').count(), if name.starts_with('@') { 2 } else { 1 });
            assert!(name.len() <= 214 && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\'));
            assert!(!name.starts_with('.') && name.to_lowercase() != "node_modules");
            assert_eq!(dependencies, Some([(name.to_owned(), true)].into()));
        }
        Err(error) => {
            assert_printable(&error);
            assert_eq!(dependencies, None, "a bad name was dropped, not refused");
        }
    }

    for manifest in [
        json!({"name": name, "bin": target}),
        json!({"bin": [name, target]}),
        json!({"bin": {name: target}}),
        json!({"directories": {"bin": target}}),
    ] {
        match read(manifest).bin {
            Ok(targets) => {
                for (command, file) in &targets {
                    assert!(!command.contains(['/', '\\', ':']), "{command:?}");
                    assert_only_names(command);
                    assert_only_names(file);
                }
                assert_eq!(read(json!({"bin": targets})).bin, Ok(targets), "cleaning twice changes it");
            }
            Err(folder) if folder.is_empty() => {}
            Err(folder) => assert_only_names(&folder),
        }
    }
});

fn read(manifest: Value) -> Fields {
    fuzzing::manifest(manifest.to_string().as_bytes()).unwrap()
}
