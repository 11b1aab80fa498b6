//! The help of a refusal has to lead to a pass, or say that nothing does.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::common::*;

const TREESEAL: &str = env!("CARGO_BIN_EXE_treeseal");

/// The help of a command's first finding.
#[track_caller]
fn help(world: &World, command: &str, package: &str) -> String {
    let ran = world.run(&["verify", command, "--package", package, "--json"]);
    ran.json()["findings"][0]["help"].as_str().unwrap_or_else(|| panic!("{ran:?}")).to_owned()
}

/// The words between the first backticks that hold `start`.
#[track_caller]
fn quoted<'a>(help: &'a str, start: &str) -> Vec<&'a str> {
    let mut quotes = help.split('`').skip(1).step_by(2);
    quotes.find(|quote| quote.starts_with(start)).unwrap_or_else(|| panic!("{help}")).split(' ').collect()
}

#[track_caller]
fn assert_passes(world: &World, args: &[&[&str]]) {
    let ran = world.run(&args.concat());
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

/// As after `npm install --global tsx esbuild`.
#[test]
fn a_dependency_that_is_installed_globally_too_is_bound() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "shared": "1" } }));
    world.package("lib/node_modules/shared", "shared", json!({}));
    let help = help(&world, "acme", PACKAGE);
    assert!(help.starts_with("Pass `--bind-external`"), "{help}");
    assert_passes(&world, &[&["verify", "acme", "--package", PACKAGE], &quoted(&help, "--")]);
}

#[test]
fn a_linked_dependency_is_not_sent_to_a_flag_that_would_fail() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "linked": "1" } }));
    world.link(root("node_modules/linked"), world.package("source", "linked", json!({})));
    let ran = world.run(&["verify", "acme", "--package", PACKAGE]);
    assert!(ran.stdout.contains("npm pack") && !ran.stdout.contains("--bind-external"), "{ran:?}");
}

#[test]
fn a_script_for_another_runtime_is_pinned_as_a_folder() {
    for shebang in ["#!/usr/bin/env bun", "#!/usr/bin/env -S node --require=./a.js"] {
        let world = World::new();
        world.script(ENTRY, shebang);
        let help = help(&world, "acme", PACKAGE);
        assert!(!help.to_lowercase().contains("reinstall"), "{help}");
        assert_eq!(quoted(&help, "treeseal seal"), ["treeseal", "seal", "FOLDER", "-o", "FILE"]);
        assert_passes(&world, &[&["seal", ROOT, "-o", "seal"]]);
        assert_passes(&world, &[&["check", "seal"]]);
    }
}

#[test]
fn a_wrong_script_or_package_is_told_the_right_one() {
    let world = World::new();
    world.link("bin/other", world.script(root("lib/a.js"), SHEBANG));
    let target = help(&world, "other", PACKAGE).split(' ').nth(1).unwrap().to_owned();
    assert_passes(&world, &[&["verify", &target, "--package", PACKAGE]]);
    assert_passes(&world, &[&["verify", "acme"], &quoted(&help(&world, "acme", "other"), "--package")]);
}

#[test]
fn a_file_that_may_not_be_executed_is_told_how_it_may() {
    let world = World::new();
    world.chmod(ENTRY, 0o644);
    let help = help(&world, ENTRY, PACKAGE);
    assert!(Command::new("chmod").args(&quoted(&help, "chmod")[1..]).status().unwrap().success());
    assert_passes(&world, &[&["verify", ENTRY, "--package", PACKAGE]]);
}

#[test]
fn a_deleted_working_folder_stops_only_a_relative_path() {
    let world = World::running("console.log('ran')");
    assert_passes(&world, &[&["seal", "bin/acme", "--package", PACKAGE, "-o", "seal"]]);
    let run = |args: &[&str]| {
        fs::create_dir(world.path("gone")).unwrap();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"cd gone && "$0" ../gone && exec "$@""#]).arg(which("rmdir"));
        shell.arg(which("timeout")).args(["300", TREESEAL]);
        Ran::of(shell.args(args).env_clear().envs(&world.env).current_dir(&world.dir))
    };
    for command in ["acme", &world.text("bin/acme")] {
        let ran = run(&["exec", command, "--package", PACKAGE]);
        assert_eq!(ran.stdout, "ran\n", "{ran:?}");
    }
    assert_eq!(run(&["check", &world.text("seal")]).status, Some(0));

    // Node's hooks thread, which the guard may want for this, would never start there.
    world.manifest(json!({ "type": "module" }));
    world.script(ENTRY, format!("{SHEBANG}\nimport.meta.resolve; console.log('ran')"));
    assert_eq!(run(&["exec", "acme", "--package", PACKAGE]).stdout, "ran\n");

    let ran = run(&["verify", "../bin/acme", "--package", PACKAGE]);
    assert!(ran.status == Some(1) && ran.stdout.contains("the working folder no longer exists"), "{ran:?}");
}

/// There root, the shared folder's owner and a stranger all show as one id.
#[test]
#[ignore = "needs root and user namespaces"]
fn in_a_user_namespace_an_unmapped_owner_is_trusted_only_with_its_own_folders() {
    const USER: u32 = 54321;
    require_root();
    let world = World::new();
    let treeseal = world.native("tools/treeseal", TREESEAL);
    world.chmod("", 0o755);
    chown(&world.dir, Some(USER), None).unwrap();
    let verify = || {
        let mut unshare = Command::new(which("unshare"));
        unshare.arg("--map-current-user").arg(&treeseal).args(["verify", "acme", "--package", PACKAGE]);
        Ran::of(unshare.env_clear().envs(&world.env).current_dir(&world.dir).uid(USER).gid(USER))
    };
    assert_eq!(verify().status, Some(0), "root's own install");

    world.chmod("lib", 0o1777);
    for owner in [0, USER + 1] {
        chown(world.path("lib/node_modules"), Some(owner), None).unwrap();
        assert!(verify().stdout.contains("root cannot be told from a stranger"), "{owner}");
    }
    chown(world.path("lib/node_modules"), Some(USER), None).unwrap();
    assert_eq!(verify().status, Some(0), "a folder of the user's own");

    chown(world.path("lib"), None, Some(100)).unwrap();
    world.chmod("lib", 0o775);
    assert!(verify().stdout.contains("a group that this user namespace does not map"));
}
