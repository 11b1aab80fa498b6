//! A CLI that unpacks its program, played by a small script in Copilot's place.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::json;
use treeseal::{Request, Seal};

use crate::common::{Ran, SHEBANG, World, verified, which};
use crate::{approve, ended};

const LAUNCHER: &str = "lib/node_modules/@github/copilot/loader.js";
const ROOT: &str = "lib/node_modules/@github/copilot";
const PLANTED: &str = "console.log('planted')";
const EXEC: &[&str] = &["exec", "copilot"];
const SEALED_EXEC: &[&str] = &["exec", "--seal", "seal", "copilot"];

/// It counts its unpackings, and is careless with modes.
const CODE: &str = "
const fs = require('fs'), { env } = process, pkg = env.COPILOT_PKG_CACHE_HOME + '/pkg';
if (env.COPILOT_SEA_EXTRACT_ONLY) {
  fs.appendFileSync(env.UNPACKINGS, '.');
  process.umask(0);
  fs.mkdirSync(pkg);
  fs.writeFileSync(pkg + '/index.js', `console.log('genuine${env.VARIANT ?? ''}')`);
} else require(pkg + '/index.js');";

fn machine() -> World {
    let mut world = World::empty();
    world.link("runtime/node", which("node"));
    let manifest = json!({ "version": "1.0.102", "bin": { "copilot": "loader.js" } });
    world.package(ROOT, "@github/copilot", manifest);
    world.script(LAUNCHER, format!("{SHEBANG}{CODE}"));
    world.link("bin/copilot", format!("../{LAUNCHER}"));
    world.write("home/unpackings", "");
    world.env.insert("UNPACKINGS".into(), world.text("home/unpackings"));
    world
}

fn sealed_machine() -> World {
    let world = machine();
    ended(world.run(&["seal", "copilot", "-o", "seal"]), 0);
    world
}

/// A new machine that has been given the seal of another.
fn second_machine() -> World {
    let world = machine();
    fs::copy(sealed_machine().path("seal"), world.path("seal")).unwrap();
    world
}

fn unpackings(world: &World) -> u64 {
    fs::metadata(world.path("home/unpackings")).unwrap().len()
}

/// The unpacked program's folder. It is all that the cache holds.
fn copy(world: &World) -> PathBuf {
    let folders: Vec<_> = fs::read_dir(world.path("home/.cache/treeseal/unpacked")).unwrap().collect();
    assert_eq!(folders.len(), 1, "{folders:?}");
    folders[0].as_ref().unwrap().path().join("pkg")
}

fn request(world: &World) -> Request {
    Request::new("copilot", world.env.clone(), &world.dir)
}

#[test]
fn verifying_unpacks_nothing() {
    let world = second_machine();
    for args in [&["verify", "copilot"][..], &["audit"], &["check", "seal"]] {
        ended(world.run(args), 0);
    }
    assert!(unpackings(&world) == 0 && !world.path("home/.cache").exists());
}

#[test]
fn the_unpacked_program_is_covered_by_the_digest_and_the_seal() {
    let world = sealed_machine();
    assert_eq!(ended(world.run(SEALED_EXEC), 0), "genuine\n");
    assert_eq!(unpackings(&world), 1, "a copy that the seal vouches for is not made again");

    let digest = verified(&request(&world)).digest();
    world.write(copy(&world).join("index.js"), PLANTED);
    assert_ne!(verified(&request(&world)).digest(), digest);
    assert!(ended(world.run(&["check", "seal"]), 1).contains("index.js"));
    let refusal = ended(world.run(SEALED_EXEC), 126);
    assert!(!refusal.contains("planted") && refusal.contains("Delete"), "{refusal}");

    fs::remove_dir_all(copy(&world)).unwrap();
    assert_eq!(ended(world.run(SEALED_EXEC), 0), "genuine\n");
}

#[test]
fn a_planted_copy_is_neither_run_nor_sealed() {
    let world = sealed_machine();
    let honest = fs::read(world.path("seal")).unwrap();
    let plant = || ["index.js", "more.js"].map(|name| world.write(copy(&world).join(name), PLANTED));

    plant();
    assert_eq!(ended(world.run(EXEC), 0), "genuine\n");
    plant();
    ended(world.run(&["seal", "copilot", "-o", "seal"]), 0);
    assert_eq!(fs::read(world.path("seal")).unwrap(), honest);

    plant();
    let careless = Seal::of(&verified(&request(&world)));
    assert!(careless.check(&request(&world)).is_err(), "only what the command made itself is sealed");
}

#[test]
fn a_first_start_elsewhere_is_held_to_the_seal() {
    let world = second_machine();
    for _ in 0..2 {
        assert_eq!(ended(world.run(SEALED_EXEC), 0), "genuine\n");
    }
    assert_eq!(unpackings(&world), 1);

    let mut differing = second_machine();
    differing.env.insert("VARIANT".into(), "!".into());
    assert!(!ended(differing.run(SEALED_EXEC), 126).contains("genuine"));
}

#[test]
fn a_command_that_differs_from_its_seal_is_not_asked_to_unpack() {
    let world = second_machine();
    world.script(LAUNCHER, format!("{SHEBANG}{CODE} "));
    ended(world.run(SEALED_EXEC), 126);
    assert_eq!(unpackings(&world), 0);
}

#[test]
fn first_starts_at_once_all_run() {
    let world = second_machine();
    let start = |_| world.command(SEALED_EXEC).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for child in Vec::from_iter((0..4).map(start)) {
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.stdout, b"genuine\n", "{output:?}");
    }
    copy(&world);
}

#[test]
fn the_locks_of_running_sessions_are_no_change() {
    let world = sealed_machine();
    world.write(copy(&world).join("inuse.4711.lock"), "4711");
    ended(world.run(SEALED_EXEC), 0);
    world.write(copy(&world).join("inuse.1.lock/index.js"), PLANTED);
    ended(world.run(SEALED_EXEC), 126);
}

#[test]
fn a_seal_from_before_the_program_was_covered_says_what_to_do() {
    let world = machine();
    world.write("seal", include_str!("release-0.1.0.seal"));
    for _ in 0..2 {
        let refusal = ended(world.run(&["check", "seal"]), 1);
        assert!(refusal.contains("has the sealed files") && refusal.contains("Seal it again"), "{refusal}");
        ended(world.run(EXEC), 0);
    }
}

#[test]
fn an_unpacking_that_fails_or_goes_elsewhere_is_a_refusal() {
    for (code, cause) in
        [("console.error('disk full'); process.exit(3)", "disk full"), ("", "unpacked nothing")]
    {
        let world = machine();
        world.script(LAUNCHER, format!("{SHEBANG}\n{code}"));
        assert!(ended(world.run(EXEC), 126).contains(cause));
        assert!(ended(world.run(&["seal", "copilot", "-o", "seal"]), 1).contains(cause));
        let left = Ran::of(Command::new("find").arg(world.path("home/.cache")).args(["-mindepth", "4"]));
        assert_eq!(left.stdout, "");
    }
    let mut world = machine();
    world.env.remove("HOME");
    assert!(ended(world.run(EXEC), 126).contains("XDG_CACHE_HOME"));
}

#[test]
fn a_release_that_keeps_to_its_own_cache_does_not_run_what_is_there() {
    let world = machine();
    world.script(
        LAUNCHER,
        format!("{SHEBANG}\nrequire('child_process').spawnSync(process.env.HOME + '/copy')"),
    );
    world.script("home/copy", format!("#!/bin/sh\n: > {}\n", world.text("ran")));
    assert!(ended(world.run(EXEC), 126).contains("not-unpacked"));
    assert!(!world.path("ran").exists());

    ended(Ran::of(Command::new(world.path(LAUNCHER)).env_clear().envs(&world.env)), 0);
    assert!(world.path("ran").exists());
}

#[test]
fn an_approval_is_made_before_the_first_start_and_holds_on_another_machine() {
    let (first, second) = (machine(), machine());
    approve(&first, ROOT, &["copilot"]);
    ended(Ran::of(Command::new("cp").arg("-r").args([first.path("home/.config"), second.path("home")])), 0);
    assert_eq!(second.run(&["verify", "--json", "copilot"]).json()["approval"], "approved");
    for world in [&first, &second, &second] {
        assert_eq!(ended(world.run(EXEC), 0), "genuine\n");
        assert_eq!(unpackings(world), 1);
    }

    second.write(copy(&second).join("index.js"), PLANTED);
    let refusal = ended(second.run(EXEC), 126);
    assert!(!refusal.contains("planted") && refusal.contains("Delete"), "{refusal}");
    approve(&second, ROOT, &["copilot"]);
    assert_eq!(ended(second.run(EXEC), 0), "genuine\n");
}

#[test]
fn a_command_that_is_not_what_was_published_is_not_asked_to_unpack() {
    let (published, world) = (machine(), machine());
    approve(&published, ROOT, &["copilot"]);
    world.script(LAUNCHER, format!("{SHEBANG}{CODE} "));
    ended(world.run(&["approve", "copilot", "--tarball", &published.text("published.tgz")]), 1);
    assert_eq!(unpackings(&world), 0);
}

#[test]
fn an_argument_that_picks_another_copy_is_refused() {
    let world = sealed_machine();
    let start = |args: &[&str]| world.run(&[SEALED_EXEC, &["--"], args].concat());
    for args in [&["--prefer-version", "9"][..], &["--prefer-version=9"], &["--", "--prefer-version", "9"]] {
        assert!(ended(start(args), 126).contains("refused-argument"));
    }
    ended(start(&["-p", "what is --prefer-version?", "--prefer-versions"]), 0);
}
