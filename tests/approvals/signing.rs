//! Signed approvals, with the real `ssh-keygen`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::*;
use crate::steps::*;

const BAD: &str = "changed bad-signature";

/// A world with the keys `auditor` and `stranger`.
fn with_keys() -> World {
    let world = World::new();
    world.link("bin/ssh-keygen", which("ssh-keygen"));
    shell(
        &world,
        "for key in auditor stranger; do ssh-keygen -q -t ed25519 -N '' -f $key; done",
        "".as_ref(),
    );
    world
}

fn list(world: &World, key: &str) {
    let public = fs::read_to_string(world.path(format!("{key}.pub"))).unwrap();
    world.write(format!("{TRUST}/allowed_signers"), format!("{key} {public}"));
}

#[track_caller]
fn shell(world: &World, script: &str, file: &Path) {
    let ran = Ran::of(Command::new("sh").args(["-ec", script]).env("file", file).current_dir(&world.dir));
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

#[test]
fn what_would_not_count_is_not_recorded() {
    let world = with_keys();
    list(&world, "auditor");
    release(&world, "1.0.0");
    for flags in
        [&[][..], &["--sign", "stranger"], &["--sign", "missing"], &["--sign", "auditor", "--follow"]]
    {
        assert_eq!(try_approve(&world, flags).status, Some(2), "{flags:?}");
        assert!(!world.path(SHELF).exists());
    }
    approve(&world, "1.0.0", &["--sign", "auditor"]);
    fs::remove_file(world.path("bin/ssh-keygen")).unwrap();
    assert_eq!(acme(&world), "approved");
}

#[test]
fn ssh_keygen_checks_an_approval_and_can_sign_one() {
    let world = with_keys();
    let file = approve(&world, "1.0.0", &["--sign", "stranger"]);
    list(&world, "stranger");
    let check = format!(
        r#"sed -n '/^-----BEGIN/,$p' "$file" >signature
        sed '/^checksum /q' "$file" | ssh-keygen -Y verify -n treeseal -f {TRUST}/allowed_signers -I stranger -s signature"#
    );
    shell(&world, &check, &file);

    list(&world, "auditor");
    let runtime = files(world.path(TRUST).join("runtimes")).remove(0).0;
    for file in [file, runtime] {
        assert_eq!(acme(&world), BAD);
        shell(
            &world,
            r#"sed '/^checksum /q' "$file" | ssh-keygen -Y sign -n treeseal -f auditor >> "$file""#,
            &file,
        );
    }
    assert_eq!(acme(&world), "approved");
    list(&world, "stranger");
    assert_eq!(acme(&world), "approved");
}

#[test]
fn a_signed_approval_serves_no_other_package_or_version() {
    let world = with_keys();
    list(&world, "auditor");
    let file = approve(&world, "1.0.0", &["--sign", "auditor"]);
    let (bytes, name) = (fs::read(&file).unwrap(), file.file_name().unwrap().to_str().unwrap());
    world.run(&["revoke", "acme"]);
    world.write(file.with_file_name(name.replace("1.0.0", "1.0.1")), &bytes);
    assert!(acme(&world).starts_with("changed "));
    fs::remove_file(world.path(SHELF).join("1.0.0.revoked")).unwrap();
    assert_eq!(acme(&world), "changed damaged-approval");

    // A lone executable's digest does not cover the name of its package.
    world.native("bin/tool", "true");
    let ran = world.run(&[
        "approve",
        "tool",
        "--package",
        "a",
        "--native",
        "tool",
        "--accept-unpublished",
        "--sign",
        "auditor",
    ]);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    fs::rename(world.path(TRUST).join("packages/a"), world.path(TRUST).join("packages/b")).unwrap();
    assert_eq!(verdict(&world, &["tool", "--package", "b", "--native", "tool"]), "changed damaged-approval");
}

#[test]
fn a_signature_covers_the_options() {
    let world = with_keys();
    let signed = fs::read_to_string(approve(&world, "1.0.0", &["--sign", "auditor"])).unwrap();
    let file = approve(&world, "1.0.0", &["--keep-env", "NODE_OPTIONS"]);
    world.write(&file, fs::read_to_string(&file).unwrap() + &signed[signed.find("-----BEGIN").unwrap()..]);
    list(&world, "auditor");
    assert_eq!(acme(&world), BAD);
}

#[test]
fn an_unsigned_approval_is_compared_before_it_is_signed() {
    let world = with_keys();
    release(&world, "1.0.0");
    edit(&world);
    assert_eq!(try_approve(&world, &["--accept-unpublished"]).status, Some(0));
    assert_eq!(try_approve(&world, &["--sign", "auditor"]).status, Some(1));
}

#[test]
fn line_ends_do_not_break_a_signature() {
    let world = with_keys();
    list(&world, "auditor");
    approve(&world, "1.0.0", &["--sign", "auditor"]);
    for (file, bytes) in files(world.path(TRUST)) {
        fs::write(file, String::from_utf8(bytes).unwrap().replace('\n', "\r\n")).unwrap();
    }
    assert_eq!(acme(&world), "approved");
}

#[test]
fn a_list_of_keys_that_is_empty_or_not_understood_lets_nothing_count() {
    let world = with_keys();
    approve(&world, "1.0.0", &["--sign", "auditor"]);
    let public = fs::read_to_string(world.path("auditor.pub")).unwrap();
    for text in [String::new(), format!("a novel {public}"), format!("a valid-before=\"20200101\" {public}")]
    {
        world.write(format!("{TRUST}/allowed_signers"), &text);
        assert_eq!(acme(&world), BAD, "{text}");
    }
}
