//! A system that fails: each case ends in the right verdict or a clear error, with nothing lost.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;
use treeseal::{Code, Seal};

use crate::caps::*;
use crate::common::*;

const SEAL: [&str; 6] = ["seal", "acme", "--package", PACKAGE, "-o", "seals/acme"];

/// An install that is wide and deep enough to keep every thread in a folder of its own.
fn sprawling() -> World {
    let world = World::new();
    for branch in 0..40 {
        let folder = root(&format!("{branch}/{}", "d/".repeat(12)));
        (0..8).for_each(|file| drop(world.write(format!("{folder}{file}"), "text")));
    }
    world
}

/// An install that has changed since it was sealed, and the seal's text.
fn outdated() -> (World, Vec<u8>) {
    let world = World::new();
    fs::create_dir(world.path("seals")).unwrap();
    assert_eq!(world.run(&SEAL).status, Some(0));
    world.write(root("lib/new.js"), "");
    let old = fs::read(world.path("seals/acme")).unwrap();
    (world, old)
}

fn drafts(world: &World) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(world.path("seals")).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| !path.ends_with("acme")).collect()
}

#[test]
fn what_an_ordinary_user_cannot_read_is_refused() {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "beside": "1" } }));
    world.package("lib/node_modules/beside", "beside", json!({}));
    world.write(root("empty"), "");
    let treeseal = hand_over(&world);
    let verify = || unprivileged(capped(&world, &[], &treeseal).args(VERIFY));
    assert_eq!(verify().status, Some(0));

    for (path, mode) in [
        (root("lib/a.js"), 0o000),
        (root("empty"), 0o000),
        (root("package.json"), 0o000),
        (root("lib"), 0o000),
        (root("lib"), 0o100),
        (root("lib"), 0o400),
        (ENTRY.into(), 0o100),
        ("runtime/node".into(), 0o100),
        ("lib/node_modules/beside".into(), 0o000),
    ] {
        let before = fs::metadata(world.path(&path)).unwrap().permissions();
        world.chmod(&path, mode);
        let ran = verify();
        fs::set_permissions(world.path(&path), before).unwrap();
        assert!(refusal(&ran, "unreadable").contains("Permission denied"), "{path}: {ran:?}");
        assert!(
            ran.json()["findings"][0]["path"].as_str().unwrap().starts_with(&world.text(&path)),
            "{ran:?}"
        );
    }

    // What cannot be looked at is not absent.
    world.package("lib/node_modules/@closed/dep", "@closed/dep", json!({}));
    world.manifest(json!({ "optionalDependencies": { "@closed/dep": "1" } }));
    world.chmod("lib/node_modules/@closed", 0o000);
    let ran = verify();
    world.chmod("lib/node_modules/@closed", 0o755);
    assert!(refusal(&ran, "unreadable").contains("Permission denied"), "{ran:?}");

    // A home folder is often like this: it can be passed through, but not listed.
    world.chmod("lib", 0o100);
    let ran = verify();
    world.chmod("lib", 0o755);
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

#[test]
fn a_closed_folder_on_path_is_passed_over() {
    let mut world = World::new();
    world.manifest(json!({ "name": "@google/gemini-cli" }));
    world.link("bin/gemini", "acme");
    world.native("closed/gemini", "false");
    world.env.insert("PATH".into(), format!("{}:{}", world.text("closed"), world.env["PATH"]));
    let treeseal = hand_over(&world);
    world.chmod("closed", 0o000);
    let ran = unprivileged(capped(&world, &[], &treeseal).args(["audit", "--json"]));
    world.chmod("closed", 0o755);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert_eq!(ran.json()["commands"][0]["chain"][0]["path"], world.text("bin/gemini"));
}

#[test]
fn sixty_four_descriptors_are_enough_and_fewer_fail_closed() {
    let world = sprawling();
    let digest = world.verified().digest().to_string();
    for descriptors in (4..=20).chain([32, 64]) {
        let mut command = capped(&world, &[&format!("--nofile={descriptors}")], TREESEAL);
        let ran = Ran::of(command.args(["verify", "acme", "--package", PACKAGE, "--threads=16", "--json"]));
        if descriptors >= 32 || ran.status == Some(0) {
            assert_eq!(ran.json()["digest"], digest, "{descriptors}: {ran:?}");
        } else {
            assert!(refusal(&ran, "unreadable").contains("Too many open files"), "{descriptors}: {ran:?}");
        }
    }
}

#[test]
fn with_no_thread_to_be_had_the_digest_is_the_same() {
    let world = sprawling();
    let treeseal = hand_over(&world);
    let mut forking = capped(&world, &["--nproc=1"], "/bin/sh");
    assert_ne!(unprivileged(forking.args(["-c", ": & wait"])).status, Some(0), "the cap does not bind");

    let ran = unprivileged(capped(&world, &["--nproc=1"], &treeseal).args(VERIFY));
    assert_eq!(ran.json()["digest"], world.verified().digest().to_string(), "{ran:?}");
}

/// The kernel kills a process at the write that passes its limit on file size.
#[test]
fn a_kill_while_sealing_leaves_the_old_seal_and_no_false_one() {
    let (world, old) = outdated();
    for written in [0, 20, old.len() / 2, old.len()] {
        let killed = capped(&world, &[&format!("--fsize={written}")], TREESEAL).args(SEAL).output().unwrap();
        assert_eq!(killed.status.signal(), Some(Signal::XFSZ.as_raw()), "{killed:?}");
        assert_eq!((&fs::read(world.path("seals/acme")).unwrap(), drafts(&world)), (&old, vec![]));
    }
    assert_eq!(world.run(&SEAL).status, Some(0));
    assert_eq!(world.run(&["check", "seals/acme"]).status, Some(0));
}

/// With the signal ignored, a write past the limit fails as it does on a full disk.
#[test]
fn a_failed_write_while_sealing_loses_nothing() {
    let (world, old) = outdated();
    let mut command = capped(&world, &["--fsize=100"], "/bin/sh");
    let ran = Ran::of(command.args(["-c", "trap '' XFSZ; exec \"$@\"", "sh", TREESEAL]).args(SEAL));
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(2), ""));
    assert!(ran.stderr.starts_with("error: seals/acme: File too large"), "{ran:?}");
    assert_eq!((fs::read(world.path("seals/acme")).unwrap(), drafts(&world)), (old, vec![]));
}

#[test]
#[ignore = "needs user namespaces, to mount a tiny disk"]
fn a_full_disk_while_sealing_loses_nothing() {
    let world = World::new();
    fs::create_dir(world.path("seals")).unwrap();
    let script = r#"mount -t tmpfs -o size=1 tmpfs seals && echo treeseal seal 1 >seals/acme || exit
        env PATH="$0" "$@"; echo "exit $?"; ls -A seals; cat seals/acme"#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, &world.env["PATH"], TREESEAL]);
    let ran = Ran::of(command.args(SEAL).current_dir(&world.dir));
    assert_eq!(ran.stdout, "exit 2\nacme\ntreeseal seal 1\n", "{ran:?}");
    assert!(ran.stderr.starts_with("error: seals/acme: No space left on device"), "{ran:?}");
}

#[test]
fn a_folder_that_cannot_be_written_keeps_its_seal() {
    let (world, old) = outdated();
    let treeseal = hand_over(&world);
    world.chmod("seals", 0o500);
    let ran = unprivileged(capped(&world, &[], &treeseal).args(SEAL));
    world.chmod("seals", 0o700);
    assert!(ran.status == Some(2) && ran.stderr.contains("seals/acme: Permission denied"), "{ran:?}");
    assert_eq!(fs::read(world.path("seals/acme")).unwrap(), old);
}

#[test]
#[ignore = "needs root"]
fn sealing_as_root_leaves_a_private_seal_with_its_owner() {
    require_root();
    let (world, _) = outdated();
    world.chmod("seals/acme", 0o600);
    let treeseal = hand_over(&world);
    assert_eq!(world.run(&SEAL).status, Some(0));
    let ran = unprivileged(capped(&world, &[], &treeseal).args(["check", "seals/acme"]));
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

/// Seals through a link and over a file in a shared folder, once `owner` has been given them.
fn seal_over_entries_of(owner: Option<u32>) -> [(Ran, Vec<u8>); 2] {
    let world = World::new();
    world.write("precious", "");
    let entries = [world.link("shared/link", "../precious"), world.write("shared/file", "")];
    world.chmod("shared", 0o1777);
    entries.map(|path| {
        std::os::unix::fs::lchown(&path, owner, None).unwrap();
        (world.run(&[&SEAL[..5], &[path.to_str().unwrap()]].concat()), fs::read(path).unwrap())
    })
}

#[test]
#[ignore = "needs root"]
fn a_seal_is_not_written_through_what_a_stranger_planted() {
    require_root();
    for (ran, text) in seal_over_entries_of(Some(NOBODY)) {
        assert!(
            ran.status == Some(2) && ran.stderr.contains("by another user") && text.is_empty(),
            "{ran:?}"
        );
    }
}

#[test]
fn a_seal_is_written_through_the_users_own_entries_in_a_shared_folder() {
    for (ran, text) in seal_over_entries_of(None) {
        assert!(ran.status == Some(0) && Seal::read(&*text).is_ok(), "{ran:?}");
    }
}

#[test]
fn a_cancelled_call_is_never_verified_or_handed_off() {
    let world = World::new();
    let request = world.request();
    let verified = verified(&request);
    request.progress.cancel();
    assert_eq!(verified.handoff().err().unwrap().findings()[0].code, Code::Cancelled);
    assert_eq!(Seal::of(&verified).check(&request).unwrap_err().findings()[0].code, Code::Cancelled);
    refused(&request, Code::Cancelled);
    assert_eq!(world.verified().digest(), verified.digest());
}

#[test]
fn a_call_cancelled_while_reading_stops_reading() {
    let world = World::new();
    File::create(world.path(root("huge"))).unwrap().set_len(64 << 30).unwrap();
    let mut request = world.request();
    request.options.limits.max_bytes = u64::MAX;
    std::thread::scope(|scope| {
        let call = scope.spawn(|| refused(&request, Code::Cancelled));
        // The small files are read first, and the huge one is under way only after them.
        while request.progress.bytes().0 < 1 << 20 && !call.is_finished() {
            std::thread::yield_now();
        }
        request.progress.cancel();
    });
    let (read, total) = request.progress.bytes();
    assert!(0 < read && read < total, "{read} of {total}");
}

#[test]
fn exec_starts_in_a_folder_that_it_could_not_enter() {
    let world = World::new();
    world.write("closed/file", "");
    let treeseal = hand_over(&world);
    let mut shell = capped(&world, &[], "/bin/sh");
    shell.args(["-c", r#"cd closed && "$0" 0 . && exec "$@""#]).arg(which("chmod"));
    let ran = unprivileged(shell.args([&treeseal, "exec", "acme", "--package", PACKAGE]));
    world.chmod("closed", 0o755);
    assert_eq!(ran.status, Some(0), "{ran:?}");
}
