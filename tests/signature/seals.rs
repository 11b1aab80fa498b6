//! `--signers`, with a seal that is signed by hand.

use std::fs;

use crate::common::*;
use crate::keygen::*;

fn seal(world: &World) {
    assert_eq!(world.run(&["seal", "acme", "--package", PACKAGE, "-o", "acme.seal"]).status, Some(0));
}

/// A sealed command, whose seal the listed auditor has signed.
fn audited() -> World {
    let world = World::running("console.log('ran')");
    world.write("signers", format!("auditor {}\n", key(&world, "key", "ed25519")));
    seal(&world);
    run(&world, &["-Y", "sign", "-f", "key", "-n", "treeseal", "acme.seal"]);
    world
}

fn exec(world: &World) -> Ran {
    world.run(&["exec", "--seal", "acme.seal", "--signers", "signers", "acme"])
}

#[track_caller]
fn is_refused(world: &World, code: &str, message: &str) {
    let checked = world.run(&["check", "acme.seal", "--signers", "signers", "--json"]);
    let finding = &checked.json()["findings"][0];
    assert_eq!((checked.status, finding["code"].as_str()), (Some(1), Some(code)), "{checked:?}");
    assert!(finding["message"].as_str().unwrap().contains(message), "{finding}");
    let started = exec(world);
    assert_eq!((started.status, &*started.stdout), (Some(126), ""));
    assert!(started.stderr.contains(code), "{started:?}");
}

#[test]
fn a_signed_seal_holds_the_install_and_cannot_be_replaced() {
    let world = audited();
    assert_eq!(world.run(&["check", "acme.seal", "--signers", "signers"]).status, Some(0));
    assert_eq!(exec(&world).stdout, "ran\n");

    world.write(root("lib/a.js"), "edited");
    is_refused(&world, "seal-mismatch", "");
    seal(&world);
    is_refused(&world, "bad-signature", "is not the text that was signed");
    world.write("acme.seal", "not a seal");
    is_refused(&world, "bad-signature", "is not the text that was signed");
}

#[test]
fn nothing_passes_without_a_signature_and_a_sound_list() {
    let world = audited();
    world.chmod("signers", 0o666);
    is_refused(&world, "untrusted-writer", "every user");
    world.chmod("signers", 0o644);
    world.fifo("acme.seal.sig");
    is_refused(&world, "bad-signature", "is not signed");
    world.write("signers", "auditor");
    is_refused(&world, "bad-signature", "line 1");
    fs::remove_file(world.path("signers")).unwrap();
    is_refused(&world, "bad-signature", "cannot be read");
}

#[test]
fn signers_without_a_seal_is_bad_usage() {
    let world = audited();
    for args in [&["check", "--signers", "signers"][..], &["exec", "--signers", "signers", "acme"]] {
        let ran = world.run(args);
        assert!(matches!(ran.status, Some(2 | 125)) && ran.stderr.contains("required"), "{ran:?}");
    }
}
