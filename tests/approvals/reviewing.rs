//! What `approve` shows, asks and records.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;
use treeseal::approve::{Approve, review};

use crate::common::*;
use crate::published::publish;
use crate::steps::*;

#[test]
fn an_upgrade_is_shown_against_the_last_approved_release() {
    let world = approved();
    world.manifest(json!({ "version": "2.0.0", "dependencies": { "new": "1" } }));
    world.package(root("node_modules/new"), "new", json!({ "scripts": { "install": "sh \x1b[2Jsetup" } }));
    world.write(root("node_modules/new/addon.node"), &fs::read(which("true")).unwrap()[..64]);
    world.write(root("lib/a.js"), "exports.a = 2\n");
    publish(&world, ROOT);
    publish(&world, &root("node_modules/new"));
    fs::rename(world.path("tarballs/@acme-cli-1.0.0.tgz"), world.path("tarballs/acme-cli-1.0.0.tgz"))
        .unwrap();
    let shown = world.transcript(&["approve", "acme", "--tarball", "tarballs", "--diff", "--dry-run"]);
    insta::assert_snapshot!(shown);
    assert_eq!(acme(&world), "changed seal-mismatch");
}

#[test]
fn a_stray_edit_in_an_upgrade_is_named_and_not_recorded() {
    let world = approved();
    let before = files(world.path(TRUST));
    release(&world, "2.0.0");
    edit(&world);
    let ran = try_approve(&world, &[]);
    assert!(ran.status == Some(1) && ran.stdout.contains("lib/a.js"), "{ran:?}");
    assert!(ran.stdout.trim_end().ends_with("--accept-unpublished`."), "{ran:?}");
    assert_eq!(files(world.path(TRUST)), before);

    let file = try_approve(&world, &["--accept-unpublished", "--json"]).json()["file"].clone();
    let record = fs::read_to_string(file.as_str().unwrap()).unwrap();
    assert!(record.contains("\nunpublished \"@acme/cli@2.0.0/lib/a.js\"\nseal "), "{record}");
}

#[test]
fn what_is_recorded_is_what_was_reviewed() {
    let world = World::new();
    let mut how = Approve::default();
    (how.tarballs, how.fetch) = (vec![publish(&world, ROOT)], None);
    let mut reviewed = review(&world.request(), &how).unwrap();
    edit(&world);
    reviewed.record().unwrap();
    assert_eq!(acme(&world), "changed seal-mismatch");
    assert!(review(&world.request(), &how).unwrap().record().is_err());
}

#[test]
fn with_no_argument_each_command_has_its_own_outcome() {
    let world = approved();
    release(&world, "2.0.0");
    let qwen = world.package(
        "lib/node_modules/@qwen-code/qwen-code",
        "@qwen-code/qwen-code",
        json!({ "bin": "cli.js" }),
    );
    world.link("bin/qwen", world.script(qwen.join("cli.js"), SHEBANG));
    let ran = world.run(&["approve", "--tarball", "tarballs", "--json"]);
    let recorded = [0, 1].map(|at| ran.json()["commands"][at]["recorded"].clone());
    assert_eq!((ran.status, recorded), (Some(1), [json!(true), json!(false)]));
    assert_eq!(World::empty().run(&["approve"]).status, Some(1));
}

#[test]
fn a_hostile_version_stays_in_its_folder() {
    let world = World::new();
    world.manifest(json!({ "version": "../../x_y\n" }));
    assert_eq!(world.run(&["approve", "acme", "--package", PACKAGE, "--accept-unpublished"]).status, Some(0));
    assert_eq!((files(world.path(SHELF)).len(), &*acme(&world)), (1, "approved"));
    assert_eq!(world.run(&["revoke", "acme"]).status, Some(0));
    assert_eq!(acme(&world), "changed seal-mismatch");
}

#[test]
#[ignore = "needs util-linux's script, for a terminal"]
fn on_a_terminal_it_asks_first() {
    for (answer, flag, approval) in
        [("\n", "", "none"), ("y\n", "", "approved"), ("n\n", "--yes", "approved")]
    {
        let world = World::new();
        release(&world, "1.0.0");
        let line = format!("'{}' {} {flag}", env!("CARGO_BIN_EXE_treeseal"), APPROVE.join(" "));
        let mut script = Command::new(which("script"));
        script.args(["-qec", &line, "/dev/null"]).env_clear().envs(&world.env).current_dir(&world.dir);
        let mut child = script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(answer.as_bytes()).unwrap();
        assert_eq!((child.wait().unwrap().success(), &*acme(&world)), (approval == "approved", approval));
    }
}
