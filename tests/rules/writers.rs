//! Who may write to an install, and on the way to it.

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
fn groups_sticky_folders_above_and_unused_folders_are_fine() {
    let mut world = World::new();
    world.chmod(root("lib"), 0o775);
    world.chmod(root("lib/a.js"), 0o664);
    world.chmod("lib", 0o1777);
    world.write("shared/other", "");
    world.chmod("shared", 0o777);
    world.env.insert("PATH".into(), format!("{}:{}", world.text("shared"), world.env["PATH"]));
    let _ = world.verified();
}

#[test]
fn a_stranger_may_not_plant_a_dependency_in_a_sticky_folder() {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "dep": "1" } }));
    world.package("node_modules/dep", "dep", json!({}));
    world.chmod("", 0o1777);
    let _ = world.verified();

    // Only root can make a file that belongs to someone else.
    if std::os::unix::fs::chown(world.path("node_modules"), Some(54321), None).is_ok() {
        assert!(world.refused(Code::UntrustedWriter).to_string().contains("uid 54321"));
        std::os::unix::fs::chown(world.path(ENTRY), Some(54321), None).unwrap();
        let _ = world.verified();
    }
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
