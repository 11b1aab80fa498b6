//! treeseal sees through its own launchers, and through nothing else.

use std::fs;

use serde_json::json;

use crate::LAUNCHERS;
use crate::common::World;

#[test]
fn every_command_judges_what_is_behind_the_launcher() {
    let world = World::protected("console.log('ran')");
    let digest = |command: &str| world.succeeds(&["verify", command, "--json"]).json()["digest"].clone();
    assert_eq!(digest("acme"), digest("bin/acme"));
    assert_eq!(digest(&format!("{LAUNCHERS}/acme")), digest("bin/acme"));
    world.run(&["exec", "acme"]).printed("ran\n");
    world.succeeds(&["check"]);
}

#[test]
fn audit_says_what_stands_before_a_command() {
    let mut world = World::running("");
    world.approve("acme", &[]);
    let audited = |world: &World| world.succeeds(&["audit", "acme", "--json"]).json()["commands"][0].clone();
    world.succeeds(&["protect"]);
    assert_eq!(audited(&world)["launcher"], json!(null), "it is not in PATH yet");

    world.put_first(LAUNCHERS);
    let row = audited(&world);
    assert_eq!(row["launcher"]["path"], world.text(format!("{LAUNCHERS}/acme")));
    assert_eq!((&row["launcher"]["enforcing"], &row["shadowed"]), (&json!(true), &json!([])));

    world.succeeds(&["protect", "--monitor"]);
    assert_eq!(audited(&world)["launcher"]["enforcing"], false);
    assert!(world.succeeds(&["audit", "acme"]).stdout.contains("not enforcing"));

    world.put_first("bin");
    assert_eq!(audited(&world)["launcher"], json!(null), "it comes too late in PATH");
}

#[test]
fn a_file_that_only_looks_like_a_launcher_is_refused() {
    let world = World::protected("console.log('ran')");
    let path = format!("{LAUNCHERS}/acme");
    let genuine = fs::read(world.path(&path)).unwrap();
    let trailer = &genuine[fs::metadata(env!("CARGO_BIN_EXE_treeseal")).unwrap().len() as usize..];
    let mut one_byte = genuine.clone();
    one_byte[genuine.len() / 2] ^= 1;
    let other_settings = String::from_utf8_lossy(trailer).replace(".config", ".cunfig");
    let program = &genuine[..genuine.len() - trailer.len()];

    for (what, forged) in [
        ("a script with the trailer", [b"#!/bin/sh\necho forged\nexit\n", trailer].concat()),
        ("an edited program", one_byte),
        ("edited settings", [program, other_settings.as_bytes()].concat()),
        ("a trailer that is cut short", trailer[trailer.len() - 30..].to_vec()),
    ] {
        world.script(&path, forged);
        for args in [["verify", "acme", "--json"], ["audit", "acme", "--json"]] {
            let ran = world.run(&args);
            assert!(ran.status == Some(1) && ran.stdout.contains("outside-launcher"), "{what}: {ran:#?}");
        }
    }
}

#[test]
fn another_commands_launcher_is_followed_to_that_command() {
    let mut world = World::protected("");
    world.succeeds(&["protect", "other"]);
    world.link("early/acme", world.path(LAUNCHERS).join("other"));
    world.put_first("early");
    let ran = world.run(&["verify", "acme", "--json"]);
    assert_eq!(ran.json()["findings"][0]["path"], "other", "{ran:#?}");

    // Each now stands for the other.
    world.link("early/other", world.path(LAUNCHERS).join("acme"));
    assert_eq!(world.run(&["verify", "acme", "--json"]).json()["findings"][0]["code"], "outside-launcher");
}
