//! `seal`, `check`, `diff` and `exec --seal`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;
use serde_json::json;

use crate::common::*;

fn seal(world: &World, file: &str) -> Ran {
    world.run(&["seal", "acme", "--package", PACKAGE, "-o", file])
}

fn with_dependencies() -> World {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "beside": "1" } }));
    world.package("lib/node_modules/beside", "beside", json!({}));
    for name in ["edited", "gone", "upgraded"] {
        world.package(
            root(&format!("node_modules/{name}")),
            name,
            json!({ "scripts": { "install": "make" } }),
        );
    }
    world
}

#[test]
fn a_seal_is_deterministic_and_checks_on_another_machine() {
    let (here, there) = (with_dependencies(), with_dependencies());
    assert_eq!((seal(&here, "seal").status, seal(&there, "seal").status), (Some(0), Some(0)));
    assert_eq!(fs::read(here.path("seal")).unwrap(), fs::read(there.path("seal")).unwrap());
    assert_snapshot!(there.transcript(&["check", &here.text("seal")]));
    assert_eq!(there.transcript(&["diff", "seal", &here.text("seal")]), "exit 0\nequal\n");
}

#[test]
fn check_and_diff_group_changes_by_package() {
    let world = with_dependencies();
    seal(&world, "old");
    world.write(root("lib/a.js"), "edited");
    world.clear(root("lib/b.js"));
    world.write("lib/node_modules/beside/new.js", "");
    world.chmod(root("node_modules/edited/index.js"), 0o755);
    fs::remove_dir_all(world.path(root("node_modules/gone"))).unwrap();
    let scripts = json!({ "install": "make", "postinstall": "node fetch.js" });
    world.package(
        root("node_modules/upgraded"),
        "upgraded",
        json!({ "version": "2.0.0", "scripts": scripts }),
    );
    let mach_o = [b"\xcf\xfa\xed\xfe\x0c\0\0\x01".as_slice(), &[0; 99]].concat();
    world.write(world.package(root("node_modules/alias"), "added", json!({})).join("addon.node"), mach_o);
    assert_snapshot!(world.transcript(&["check", "old"]));

    seal(&world, "new");
    let diff = world.run(&["diff", "old", "new", "--json"]);
    assert_eq!(
        (diff.status, &diff.json()["changes"]),
        (Some(1), &world.run(&["check", "old", "--json"]).json()["changes"])
    );
}

#[test]
fn a_changed_interpreter_is_called_out() {
    let world = World::new();
    seal(&world, "seal");
    world.native("runtime/node", "false");
    let report = world.run(&["check", "seal", "--json"]).json();
    assert_eq!(report["findings"][0]["message"], "differs from its seal in the interpreter");
    assert_eq!(report["changes"]["properties"][0]["name"], "interpreter");
}

#[test]
fn relinking_a_dependency_is_a_change_though_no_file_is() {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "a": "1", "b": "1", "c": "1" } }));
    for name in ["a", "b"] {
        world.package(format!("lib/node_modules/{name}"), name, json!({}));
    }
    world.link("lib/node_modules/c", "a");
    seal(&world, "seal");
    world.link("lib/node_modules/c", "b");
    let changes = world.run(&["check", "seal", "--json"]).json()["changes"].take();
    let moved = json!({ "name": "dependency c of [owner]", "old": "a", "new": "b" });
    assert_eq!(changes, json!({ "properties": [moved], "packages": [] }));
}

#[test]
fn a_refused_install_still_shows_its_changes() {
    let world = World::new();
    seal(&world, "seal");
    world.link(root("lib/a.js"), "/etc/passwd");
    let report = world.run(&["check", "seal", "--json"]).json();
    assert_eq!(report["findings"][0]["code"], "redirecting-symlink");
    assert_eq!(
        report["changes"]["packages"][0]["files"],
        json!([{ "path": "lib/a.js", "change": "changed" }])
    );
}

#[test]
fn a_large_upgrade_stays_short_until_all_is_asked_for() {
    let world = World::new();
    seal(&world, "seal");
    (0..300).for_each(|n| drop(world.package(root(&format!("node_modules/p{n}")), "p", json!({}))));
    (0..300).for_each(|n| drop(world.write(root(&format!("lib/{n}.js")), "")));
    assert!(world.run(&["check", "seal"]).stdout.lines().count() < 70);
    assert_eq!(world.run(&["check", "seal", "--all"]).stdout.matches("\n    added ").count(), 900);
}

#[test]
fn a_seal_carries_its_options_and_diff_shows_them() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "hoisted": "1" } }));
    world.package("lib/node_modules/hoisted", "hoisted", json!({}));
    let args = ["seal", "bin/acme", "--package", PACKAGE, "--bind-external", "-o"];
    world.run(&[&args[..], &["old"]].concat());
    world.run(&[&args[..], &["new", "--allow-load", "lib"]].concat());
    assert_eq!(world.run(&["check", "old"]).status, Some(0));
    assert_eq!(
        world.run(&["diff", "old", "new", "--json"]).json()["changes"]["properties"][0]["name"],
        "options"
    );

    fs::rename(world.path("bin"), world.path("moved")).unwrap();
    assert_eq!(world.run(&["check", "old"]).status, Some(1));
    assert_eq!(world.run(&["check", "old", "moved/acme"]).status, Some(0));
}

#[test]
fn a_native_command_is_sealed_too() {
    let world = World::empty();
    world.native("bin/acme", "true");
    world.run(&["seal", "acme", "--package", PACKAGE, "--native", "acme", "-o", "seal"]);
    assert_eq!(world.run(&["check", "seal"]).status, Some(0));
    world.native("bin/acme", "false");
    let finding = world.run(&["check", "seal", "--json"]).json()["findings"][0].take();
    assert_eq!(
        (&finding["code"], &finding["path"]),
        (&json!("seal-mismatch"), &json!(world.text("bin/acme")))
    );
}

#[test]
fn exec_starts_only_the_sealed_install() {
    let world = World::running("console.log('ran')");
    seal(&world, "seal");
    assert_eq!(world.run(&["exec", "--seal", "seal", "acme"]).stdout, "ran\n");
    world.write(root("lib/a.js"), "edited");
    let ran = world.run(&["exec", "--seal", "seal", "acme"]);
    assert!(ran.status == Some(126) && ran.stdout.is_empty() && ran.stderr.contains("lib/a.js"), "{ran:?}");
}

#[test]
fn sealing_again_keeps_the_files_link_and_permissions() {
    let world = World::new();
    world.write("seals/acme", "");
    world.chmod("seals/acme", 0o640);
    world.link("seal", "seals/acme");
    assert_eq!(seal(&world, "seal").status, Some(0));
    assert!(world.path("seal").is_symlink());
    assert_eq!(world.path("seal").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(world.run(&["check", "seals/acme"]).status, Some(0));
    assert_eq!(fs::read_dir(world.path("seals")).unwrap().count(), 1);
}

#[test]
fn a_seal_never_replaces_what_it_should_not() {
    let world = World::new();
    world.fifo("pipe");
    let digest = world.verified().digest();
    for file in ["pipe", "lib", "missing/seal", "runtime/node", "bin/acme", &root("seal"), &root("lib/a.js")]
    {
        assert_eq!(seal(&world, file).status, Some(2), "{file}");
    }
    assert_eq!(world.verified().digest(), digest);

    world.write("seal", "treeseal seal 1");
    world.link(root("lib/c.js"), "/etc/passwd");
    assert_eq!(seal(&world, "seal").status, Some(1));
    assert_eq!(fs::read(world.path("seal")).unwrap(), b"treeseal seal 1");
}

#[test]
fn only_a_seal_or_an_empty_file_is_replaced() {
    let world = World::new();
    let padded = format!("{}notes", " ".repeat(5000));
    for (old, is_replaced) in [
        ("", true),
        ("\r\n", true),
        ("\u{feff}\r\n treeseal seal 1\r\ncut", true),
        ("{ kind: 'bundled-package-tree' }", false),
        ("# treeseal seal 1", false),
        (&padded, false),
    ] {
        let file = world.write("file", old);
        let ran = seal(&world, "file");
        assert_eq!(ran.status, Some(if is_replaced { 0 } else { 2 }), "{old}: {ran:?}");
        assert_eq!(fs::read_to_string(file).unwrap() != old, is_replaced, "{old}");
    }
}
