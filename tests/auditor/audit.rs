//! `treeseal audit`

use insta::assert_snapshot;
use serde_json::json;

use crate::common::*;

/// `gemini` and `qwen` verify, and a second `gemini` is shadowed.
fn machine() -> World {
    let world = World::empty();
    for (command, package) in [("gemini", "@google/gemini-cli"), ("qwen", "@qwen-code/qwen-code")] {
        let folder =
            world.package(format!("lib/node_modules/{package}"), package, json!({ "bin": "cli.js" }));
        world.link(format!("bin/{command}"), world.script(folder.join("cli.js"), SHEBANG));
    }
    world.link("runtime/qwen", "../bin/qwen");
    world.script("runtime/gemini", "#!/bin/sh\n");
    world
}

#[test]
fn one_table_of_every_known_command() {
    let world = machine();
    assert_eq!(world.run(&["audit"]).status, Some(0));
    world.script("bin/codex", "#!/bin/sh\n");
    assert_snapshot!(world.transcript(&["audit"]));
}

#[test]
fn named_commands_must_all_be_there() {
    let ran = machine().run(&["audit", "qwen", "claude", "--json"]);
    let verdicts: Vec<_> =
        ran.json()["commands"].as_array().unwrap().iter().map(|it| it["verdict"].clone()).collect();
    assert_eq!((ran.status, verdicts), (Some(1), vec![json!("verified"), json!("refused")]));
}

#[test]
fn finding_nothing_is_not_a_pass() {
    assert_snapshot!(World::empty().transcript(&["audit"]));
    assert_eq!(World::empty().run(&["audit", "--json"]).json()["verdict"], "refused");
}

#[test]
fn a_shared_interpreter_is_hashed_once() {
    let world = machine();
    let mut template = world.request();
    template.declaration = None;
    let audit = treeseal::audit(&[], &template);
    let packages: u64 = audit.commands.iter().map(|it| it.report.total_bytes).sum();
    let read = packages + world.path("runtime/node").metadata().unwrap().len();
    assert_eq!(template.progress.bytes(), (read, read));

    template.command = "qwen".into();
    assert_eq!(audit.commands[1].report.fingerprint, Some(verified(&template).fingerprint()));
}
