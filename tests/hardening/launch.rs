//! Changes between the verdict and the start.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use serde_json::json;
use treeseal::Code;

use crate::common::*;

type Change = fn(&World);

/// An install with a package outside its root, and an empty folder first on PATH.
fn installed() -> World {
    let mut world = World::new();
    world.manifest(json!({ "optionalDependencies": { "beside": "1", "absent": "1" } }));
    world.package("lib/node_modules/beside", "beside", json!({}));
    fs::create_dir(world.path("first")).unwrap();
    world.env.insert("PATH".into(), format!("{}:{}", world.text("first"), world.env["PATH"]));
    world
}

#[track_caller]
fn each_is_refused(changes: &[(&str, Change)]) {
    for (name, change) in changes {
        let world = installed();
        let verified = world.verified();
        change(&world);
        let Err(refusal) = verified.handoff() else { panic!("{name}: handed off") };
        let mut codes = Vec::from_iter(refusal.findings().iter().map(|it| it.code));
        codes.dedup();
        assert_eq!(codes, [Code::ChangedWhileReading], "{name}: {refusal}");
        assert!(refusal.report().invocation.is_none(), "{name}");
    }
}

/// Changes one byte, and leaves the inode, the size and the time of modification as they were.
fn overwrite_quietly(world: &World, path: &str) {
    let file = File::options().write(true).open(world.path(path)).unwrap();
    let before = file.metadata().unwrap();
    file.write_all_at(b"\xff", before.len() - 1).unwrap();
    file.set_modified(before.modified().unwrap()).unwrap();
}

#[test]
fn a_write_that_restores_size_and_time_stops_the_launch() {
    each_is_refused(&[
        ("a module", |world| overwrite_quietly(world, &root("lib/a.js"))),
        ("the entrypoint", |world| overwrite_quietly(world, ENTRY)),
        ("the manifest", |world| overwrite_quietly(world, &root("package.json"))),
        ("the interpreter", |world| overwrite_quietly(world, "runtime/node")),
        ("an outside package", |world| overwrite_quietly(world, "lib/node_modules/beside/package.json")),
        ("through a new hard link", |world| {
            fs::hard_link(world.path(ENTRY), world.path("alias")).unwrap();
            overwrite_quietly(world, "alias");
        }),
    ]);
}

#[test]
fn a_reshaped_tree_stops_the_launch() {
    each_is_refused(&[
        ("a new file", |world| drop(world.write(root("lib/c.js"), ""))),
        ("a deleted file", |world| drop(world.clear(root("lib/a.js")))),
        ("a link for a file", |world| drop(world.link(root("lib/a.js"), "b.js"))),
        ("a FIFO for a file", |world| world.fifo(root("lib/a.js"))),
        ("a world-writable file", |world| world.chmod(root("lib/a.js"), 0o666)),
        ("a link to the same folder", |world| {
            fs::rename(world.path(root("lib")), world.path("moved")).unwrap();
            world.link(root("lib"), world.path("moved"));
        }),
    ]);
}

#[test]
fn a_changed_way_to_the_command_stops_the_launch() {
    each_is_refused(&[
        ("the command's link", |world| drop(world.link("bin/acme", world.path(root("lib/a.js"))))),
        ("a command earlier on PATH", |world| drop(world.native("first/acme", "false"))),
        ("a Node earlier on PATH", |world| drop(world.native("first/node", "false"))),
        ("a new optional dependency", |world| drop(world.write("lib/node_modules/absent/index.js", ""))),
        ("a file that hides a dependency", |world| drop(world.write("lib/node_modules/beside.js", ""))),
        ("a world-writable folder above", |world| world.chmod("lib", 0o777)),
        ("a link for a folder above", |world| {
            fs::rename(world.path("lib"), world.path("moved")).unwrap();
            world.link("lib", "moved");
        }),
    ]);
}

#[test]
fn unrelated_changes_do_not_stop_the_launch() {
    let world = installed();
    let verified = world.verified();
    world.package("lib/node_modules/unrelated", "unrelated", json!({}));
    world.native("first/unrelated", "true");
    fs::read(world.path(ENTRY)).unwrap();
    assert!(verified.handoff().is_ok());
}

#[test]
fn nothing_is_searched_for_after_the_handoff() {
    let world = installed();
    let handoff = world.verified().handoff().unwrap();
    for planted in ["first/acme", "first/node", "bin/acme"] {
        world.native(planted, "false");
    }
    assert!(handoff.command().status().unwrap().success());
}
