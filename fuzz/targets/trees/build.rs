//! From a script to an install on disk.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use treeseal::Request;
use treeseal_fuzz::install::{self, MANIFEST, OWNER};
use treeseal_fuzz::scratch::{Item, Scratch};
use treeseal_fuzz::script::{Alphabet, Step, meaning, spell};

use crate::model::below;

/// `a.js` and `a0` sort on either side of `a/`.
const NAMES: &Alphabet<&str> = &[
    (b'o', OWNER),
    (b'n', "node_modules"),
    (b'm', "acme"),
    (b'a', "a"),
    (b'b', "b"),
    (b's', "@s"),
    (b'B', ".bin"),
    (b'j', "package.json"),
    (b'i', "index.js"),
    (b'x', "a.js"),
    (b'0', "a0"),
    (b'e', "é\n\\\u{202e}"),
    (b'.', "."),
    (b'^', ".."),
    (b'/', ""),
];

const CONTENTS: &Alphabet<&str> = &[(b'1', "1"), (b'2', "2"), (b'0', ""), (b'{', "{"), (b'}', "{}")];

/// What a letter adds to a manifest.
const FIELDS: &Alphabet<(&str, &str)> = &[
    (b'A', ("dependencies", "a")),
    (b'B', ("dependencies", "b")),
    (b'S', ("dependencies", "@s/a")),
    (b'M', ("dependencies", "acme")),
    (b'a', ("optionalDependencies", "a")),
    (b'b', ("optionalDependencies", "b")),
    (b's', ("optionalDependencies", "@s/a")),
    (b'p', ("peerDependencies", "b")),
    (b'i', ("main", "index.js")),
    (b'<', ("main", "../b/index.js")),
    (b'^', ("main", "..")),
    (b'x', ("exports", "./index.js")),
];

#[derive(Clone, Copy)]
enum Verb {
    Folder,
    File(u32),
    Manifest,
    Link,
    AbsoluteLink,
    Fifo,
    Remove,
    BindExternal,
}

const VERBS: &Alphabet<Verb> = &[
    (b'd', Verb::Folder),
    (b'f', Verb::File(0o644)),
    (b'g', Verb::File(0o675)),
    (b'x', Verb::File(0o700)),
    (b'w', Verb::File(0o666)),
    (b'm', Verb::Manifest),
    (b'l', Verb::Link),
    (b'L', Verb::AbsoluteLink),
    (b'p', Verb::Fifo),
    (b'r', Verb::Remove),
    (b'b', Verb::BindExternal),
];

/// Gives nothing if a link leads out of the scratch folder, where there is a whole machine to hash.
pub fn install(scratch: &Scratch, steps: &[Step]) -> Option<Request> {
    let manifest = |folder: &str, letters: &[u8]| {
        let bytes = manifest(folder, letters).to_string().into_bytes();
        scratch.put(&format!("{folder}/package.json"), Item::File { bytes: &bytes, mode: 0o644 });
    };
    manifest(OWNER, b"");
    let mut bind_external = false;
    for step in steps {
        let (path, text) = (spell(NAMES, step.subject), spell(NAMES, step.object));
        let bytes = meaning(CONTENTS, *step.object.first().unwrap_or(&b'1')).as_bytes();
        match meaning(VERBS, step.verb) {
            Verb::Folder => scratch.put(&path, Item::Folder),
            Verb::File(mode) => scratch.put(&path, Item::File { bytes, mode }),
            Verb::Manifest => manifest(&path, step.object),
            Verb::Link => scratch.put(&path, Item::Link(&text)),
            Verb::AbsoluteLink => scratch.put(&path, Item::Link(&scratch.path(&text))),
            Verb::Fifo => scratch.put(&path, Item::Fifo),
            Verb::Remove => scratch.put(&path, Item::Nothing),
            Verb::BindExternal => bind_external = true,
        }
    }
    let mut request = install::request(scratch);
    request.options.bind_external = bind_external;

    let top = Path::new(&scratch.top);
    let mut links = below(top).into_iter().filter(|(_, metadata)| metadata.is_symlink());
    links
        .all(|(link, _)| fs::canonicalize(top.join(link)).ok().is_none_or(|real| real.starts_with(top)))
        .then_some(request)
}

fn manifest(folder: &str, letters: &[u8]) -> Value {
    let mut manifest = match folder {
        OWNER => serde_json::from_str(MANIFEST).unwrap(),
        _ => json!({"name": "other", "version": "1.0.0"}),
    };
    for &letter in letters {
        match meaning(FIELDS, letter) {
            (key @ ("main" | "exports"), file) => manifest[key] = file.into(),
            (map, name) => manifest[map][name] = "*".into(),
        }
    }
    manifest
}
