//! Entries, as a start applies them.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use treeseal::{Declaration, Handoff, Request, catalogue};

use crate::common::{ENTRY, PACKAGE, ROOT, Ran, SHEBANG, World, verified};
use crate::{approve, ended};

const CATALOGUE: &str = "home/.config/treeseal/catalogue.json";
const OPENCODE: &str = "lib/node_modules/opencode-ai";

fn var<'a>(handoff: &'a Handoff, name: &str) -> Option<&'a str> {
    handoff.env.get(OsStr::new(name)).map(|value| value.to_str().unwrap())
}

/// opencode as a script, with its binary in a platform package, and a second binary in no package.
fn opencode() -> World {
    let mut world = World::empty();
    let manifest = json!({ "bin": { "opencode": "bin/start" }, "optionalDependencies": { "opencode-linux-x64": "1.0.0" } });
    world.package(OPENCODE, "opencode-ai", manifest);
    world.script(format!("{OPENCODE}/bin/start"), SHEBANG);
    world.link("bin/opencode", format!("../{OPENCODE}/bin/start"));
    world.package(format!("{OPENCODE}/node_modules/opencode-linux-x64"), "opencode-linux-x64", json!({}));
    world.native(format!("{OPENCODE}/node_modules/opencode-linux-x64/opencode"), "true");
    world.native("vendor/opencode", "true");
    fs::create_dir(world.path("tmp")).unwrap();
    world.env.extend([("OPENCODE_BIN_PATH".into(), "/x".into()), ("TMPDIR".into(), world.text("tmp"))]);
    world
}

#[test]
fn an_entry_applies_however_the_command_is_spelt_or_declared() {
    let world = opencode();
    world.package(
        "lib/node_modules/wrapper",
        "wrapper",
        json!({ "dependencies": { "opencode-ai": "1.0.0" } }),
    );
    let binary = format!("{OPENCODE}/node_modules/opencode-linux-x64/opencode");
    for (command, package) in [
        ("opencode", None),
        ("opencode", Some("opencode-ai")),
        (&format!("{OPENCODE}/bin/start"), None),
        (&binary, None),
        (&binary, Some("opencode-linux-x64")),
        (&binary, Some("wrapper")),
        ("vendor/opencode", None),
        ("vendor/opencode", Some("anything")),
    ] {
        let mut request = Request::new(command, world.env.clone(), &world.dir);
        request.declaration = package.map(|package| {
            let mut declaration = Declaration::new(package.parse().unwrap());
            declaration.native_executable_names.push("opencode".into());
            declaration
        });
        let handoff = verified(&request).handoff().unwrap();
        assert_eq!(var(&handoff, "OPENCODE_BIN_PATH"), None, "{command} as {package:?}");
        assert_eq!(handoff.removed, ["OPENCODE_BIN_PATH"]);
    }
}

#[test]
fn another_command_keeps_the_variable_and_so_does_keep_env() {
    let mut other = World::new();
    other.env.insert("OPENCODE_BIN_PATH".into(), "/x".into());
    assert_eq!(var(&other.verified().handoff().unwrap(), "OPENCODE_BIN_PATH"), Some("/x"));

    let world = opencode();
    let mut request = Request::new("opencode", world.env.clone(), &world.dir);
    request.env.insert("BUN_TMPDIR".into(), "/y".into());
    request.options.keep_env = vec!["OPENCODE_BIN_PATH".into(), "BUN_TMPDIR".into()];
    let handoff = verified(&request).handoff().unwrap();
    assert_eq!([var(&handoff, "OPENCODE_BIN_PATH"), var(&handoff, "BUN_TMPDIR")], [Some("/x"), Some("/y")]);
}

#[test]
fn each_start_has_a_new_scratch_folder_and_removes_those_of_ended_ones() {
    let world = opencode();
    let request = Request::new("vendor/opencode", world.env.clone(), &world.dir);
    let [first, second] = [(); 2].map(|()| verified(&request).handoff().unwrap());
    let [first, second] = [&first, &second].map(|it| Path::new(var(it, "BUN_TMPDIR").unwrap()));
    assert!(first != second && first.starts_with(world.path("tmp")));

    for _ in 0..3 {
        ended(world.run(&["exec", "vendor/opencode"]), 0);
    }
    assert!(first.is_dir() && second.is_dir(), "this process still runs");
    assert_eq!(fs::read_dir(first.parent().unwrap()).unwrap().count(), 3);
}

#[test]
fn a_users_entry_declares_a_command_and_shapes_its_start() {
    let world = World::new();
    let mut request = Request::new("acme", world.env.clone(), &world.dir);
    let entry = json!({
        "commands": ["acme"],
        "package": PACKAGE,
        "setEnv": { "ACME_PIN": "$ENTRYPOINT", "LD_PRELOAD": "/x.so" },
        "addArguments": ["--local"],
    });
    let older = json!({ "package": PACKAGE, "before": "1.0.0", "setEnv": { "ACME_OLD": "1" } });
    request.entries = catalogue::parse(&json!([entry, older]).to_string()).unwrap();
    let handoff = verified(&request).handoff().unwrap();
    assert_eq!(var(&handoff, "ACME_PIN"), Some(&*world.text(ENTRY)));
    assert_eq!([var(&handoff, "LD_PRELOAD"), var(&handoff, "ACME_OLD")], [None, None]);
    assert!(handoff.args.ends_with(&[world.text(ENTRY), "--local".into()]));
}

/// `acme`, which prints its variable `ACME_UPDATE`, with an entry as an editor on Windows saves it.
fn catalogued() -> World {
    let world = World::running("console.log(process.env.ACME_UPDATE)");
    let entry =
        format!("commands: ['acme'], package: '{PACKAGE}',\r\n stopUpdates: {{ ACME_UPDATE: 'no' }},");
    world.write(CATALOGUE, format!("\u{feff}// ours\r\n[{{ {entry} }}]\r\n"));
    world
}

#[test]
fn the_trust_folders_entries_reach_every_command() {
    let world = catalogued();
    for args in [&["verify", "acme"][..], &["audit"], &["seal", "acme", "-o", "seal"], &["check", "seal"]] {
        assert!(ended(world.run(args), 0).contains(PACKAGE));
    }
    assert!(ended(world.run(&["compare", "acme"]), 1).contains("unpublished-content"));
}

#[test]
fn self_update_is_off_once_approved_unless_the_approval_follows() {
    let world = catalogued();
    let setting = || ended(world.run(&["exec", "acme"]), 0);
    assert_eq!(setting(), "undefined\n");
    approve(&world, ROOT, &["acme"]);
    assert_eq!(setting(), "no\n");
    approve(&world, ROOT, &["acme", "--follow"]);
    assert_eq!(setting(), "undefined\n");
}

#[test]
fn entries_that_are_damaged_unsigned_or_open_to_others_refuse() {
    let refuses = |world: &World, cause: &str| {
        assert!(ended(world.run(&["exec", "acme"]), 126).contains(cause));
        assert!(ended(world.run(&["seal", "acme", "-o", "seal"]), 1).contains(cause));
    };
    let damaged = catalogued();
    damaged.write(CATALOGUE, "[{ package: 'a', removeenv: [] }]");
    refuses(&damaged, "`removeenv`");

    let open = catalogued();
    open.chmod(CATALOGUE, 0o666);
    refuses(&open, "untrusted-writer");

    let signed = catalogued();
    let keygen =
        |args: &[&str]| ended(Ran::of(Command::new("ssh-keygen").args(args).current_dir(&signed.dir)), 0);
    keygen(&["-t", "ed25519", "-N", "", "-f", "key"]);
    let key = fs::read_to_string(signed.path("key.pub")).unwrap();
    signed.write("home/.config/treeseal/allowed_signers", format!("admin {key}"));
    refuses(&signed, "bad-signature");
    keygen(&["-Y", "sign", "-n", "treeseal", "-f", "key", CATALOGUE]);
    ended(signed.run(&["seal", "acme", "-o", "seal"]), 0);
    signed.write(CATALOGUE, "[]");
    refuses(&signed, "bad-signature");
}
