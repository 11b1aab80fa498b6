//! Holds the guard's JavaScript to the Rust that it has to agree with.

use std::process::Command;

use serde_json::{Value, json};

use crate::launch::arguments;
use crate::model::text::printable;
use crate::parse::shebang::is_node_name;

/// Maps `inputs` through a JavaScript function, which sees one of the guard's files as `file`.
fn answers(file: &str, function: &str, inputs: Value) -> Value {
    let script = format!(
        "const file = require('./src/launch/guard/{file}');
         console.log(JSON.stringify(JSON.parse(process.argv[1]).map({function})))"
    );
    let mut node = Command::new("node");
    node.current_dir(env!("CARGO_MANIFEST_DIR")).args(["-e", &script, &inputs.to_string()]);
    let output = node.output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// Every string of up to four of the pieces.
fn strings(pieces: &[&str]) -> Vec<String> {
    (0..4).fold(vec![String::new()], |shorter, _| {
        let longer =
            shorter.iter().flat_map(|start| pieces.iter().map(move |piece| format!("{start}{piece}")));
        [String::new()].into_iter().chain(longer).collect()
    })
}

#[test]
fn both_know_node_by_the_same_names() {
    let names = strings(&["node", "js", "-", "22", ".", "x", "\n"]);
    let expected: Vec<bool> = names.iter().map(|name| is_node_name(name)).collect();
    assert_eq!(answers("text.cjs", "file.isNodeName", json!(names)), json!(expected));
}

#[test]
fn both_escape_alike_for_a_terminal() {
    let mut texts = strings(&["a", " ", "'", "\\", "\u{301}", "\n"]);
    let rare = [
        '\u{3000}',
        '\u{3164}',
        '\u{e000}',
        '\u{fe0f}',
        '\u{feff}',
        '\u{ffa0}',
        '\u{2800}',
        '😀',
        '\u{e0041}',
    ];
    texts.extend(('\0'..'\u{370}').chain('\u{2000}'..'\u{2070}').chain(rare).map(|c| format!("{c}a{c}")));
    let found = answers("text.cjs", "file.printable", json!(texts));
    for (text, found) in texts.iter().zip(found.as_array().unwrap()) {
        assert_eq!(*found, printable(text), "{text:?}");
    }
}

#[test]
fn both_hide_the_same_arguments() {
    let args = strings(&["--", "env-file", "experimental-", "default-", "config-file", "=x"]);
    let expected: Vec<_> =
        args.iter().map(|arg| arguments::hidden(arg.as_ref()).into_string().unwrap()).collect();
    assert_eq!(answers("arguments.cjs", "file.hidden", json!(args)), json!(expected));
    assert_eq!(answers("arguments.cjs", "file.revealed", json!(expected)), json!(args));
}

#[test]
fn both_hash_alike_around_every_boundary() {
    let edges = [1, 64, 1024, 2048, 3072, 8192, 256 << 10, 512 << 10, 768 << 10];
    let sizes: Vec<usize> = edges.into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]).collect();
    let digest = |size| blake3::hash(&Vec::from_iter((0..size).map(|at| (at % 251) as u8))).to_string();
    let function = "(size) => file.blake3(size, (piece, from) => piece.forEach((_, at) => (piece[at] = (from + at) % 251))).toString('hex')";
    assert_eq!(
        answers("blake3.cjs", function, json!(sizes)),
        json!(Vec::from_iter(sizes.into_iter().map(digest)))
    );
}
