//! Who may write to an install, and on the way to it.

use std::os::unix::fs::chown;
use std::process::Command;

use serde_json::json;
use treeseal::Code;

use crate::common::*;

#[test]
fn nothing_covered_or_on_the_way_may_be_world_writable() {
    let (file, folder, sticky) = (0o757, 0o777, 0o1777);
    for (path, mode) in [
        (root("lib/a.js").as_str(), file),
        (ENTRY, file),
        (&root("lib"), folder),
        (&root("lib"), sticky),
        (ROOT, sticky),
        ("lib/node_modules", folder),
        ("bin", folder),
        ("runtime", folder),
        ("runtime/node", file),
    ] {
        let world = World::new();
        world.chmod(path, mode);
        let refusal = world.refused(Code::UntrustedWriter);
        assert_eq!(refusal.findings().iter().map(|it| &it.path).collect::<Vec<_>>(), [&world.text(path)]);
    }
}

#[test]
fn sticky_folders_above_and_unused_folders_are_fine() {
    let mut world = World::new();
    world.chmod("lib", 0o1777);
    world.write("shared/other", "");
    world.chmod("shared", 0o777);
    world.env.insert("PATH".into(), format!("{}:{}", world.text("shared"), world.env["PATH"]));
    let _ = world.verified();
}

/// Ids that no machine lists.
const INSTALLER: u32 = 54321;
const SHARED: u32 = 54322;

/// What is covered, and what is only on the way.
const PLACES: [&str; 6] =
    [ENTRY, ROOT, "lib/node_modules/@acme/cli/lib", "lib/node_modules", "bin", "runtime/node"];

#[track_caller]
fn run(world: &World, program: &str, args: &[&str]) {
    assert!(Command::new(which(program)).args(args).current_dir(&world.dir).status().unwrap().success());
}

/// Asserts that only this path is refused, and that the command in the help settles it.
#[track_caller]
fn refused_until_mended(world: &World, path: &str, cause: &str) {
    let refusal = world.refused(Code::UntrustedWriter);
    let [finding] = refusal.findings() else { panic!("{refusal}") };
    assert!(finding.path == world.text(path) && finding.message.contains(cause), "{refusal}");
    run(world, "sh", &["-c", finding.help.split('`').nth(1).unwrap()]);
    let _ = world.verified();
}

#[test]
#[ignore = "needs root"]
fn a_shared_group_may_not_write() {
    require_root();
    for path in PLACES {
        let world = World::new();
        chown(world.path(path), None, Some(SHARED)).unwrap();
        let _ = world.verified();
        world.chmod(path, 0o775);
        refused_until_mended(&world, path, "the shared group 54322");
    }
}

#[test]
#[ignore = "needs root"]
fn roots_group_and_a_private_group_may_write() {
    require_root();
    // Under umask 002: by root, by a user, and in a container that gives a user root's group.
    for owner in ["0:0", "54321:54321", "54321:0"] {
        let world = World::new();
        run(&world, "chown", &["-hR", owner, "."]);
        run(&world, "chmod", &["-R", "g+w", "."]);
        let _ = world.verified();
    }
}

#[test]
#[ignore = "needs setfacl"]
fn an_access_list_may_not_let_a_stranger_write() {
    for (path, entry) in PLACES.into_iter().flat_map(|path| [(path, "u:54321:rwx"), (path, "g:54322:rwx")]) {
        let world = World::new();
        run(&world, "setfacl", &["-m", entry, path]);
        refused_until_mended(&world, path, "access control list");
    }
}

#[test]
#[ignore = "needs root and setfacl"]
fn an_access_list_that_lets_no_stranger_write_is_fine() {
    require_root();
    // The last gives the mode its group bits, while the shared group itself still cannot write.
    for entries in ["u:54321:rx", "u:54321:rwx,m::rx", "u:0:rwx,g:0:rwx"] {
        let world = World::new();
        chown(world.path(ENTRY), None, Some(SHARED)).unwrap();
        run(&world, "setfacl", &["-m", entries, ENTRY]);
        let _ = world.verified();
    }
}

#[test]
#[ignore = "needs root"]
fn a_stranger_may_not_plant_a_dependency_in_a_sticky_folder() {
    require_root();
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "dep": "1" } }));
    world.package("node_modules/dep", "dep", json!({}));
    world.chmod("", 0o1777);
    let _ = world.verified();

    chown(world.path("node_modules"), Some(INSTALLER), None).unwrap();
    assert!(world.refused(Code::UntrustedWriter).to_string().contains("uid 54321"));
    chown(world.path(ENTRY), Some(INSTALLER), None).unwrap();
    let _ = world.verified();
}

#[test]
fn a_writer_on_the_way_is_reported_when_nothing_is_hashed() {
    let world = World::new();
    world.chmod("bin", 0o777);
    let codes = |request| {
        let refusal = treeseal::verify(&request).unwrap_err();
        refusal.findings().iter().map(|finding| finding.code).collect::<Vec<_>>()
    };
    let (mut oversized, mut undeclared) = (world.request(), world.request());
    oversized.options.limits.max_files = 1;
    undeclared.declaration = None;
    assert_eq!(codes(oversized), [Code::OversizedTree, Code::UntrustedWriter]);
    assert_eq!(codes(undeclared), [Code::NoDeclaration, Code::UntrustedWriter]);
}
