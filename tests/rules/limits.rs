//! Each limit, at its edge.

use std::fs::File;

use serde_json::json;
use treeseal::Code;

use crate::common::*;

/// Asserts that the refusal names the limit, and that nothing was read but the 133 bytes of small files.
#[track_caller]
fn oversized(request: &treeseal::Request, limit: &str) {
    let mut request = request.clone();
    request.progress = Default::default();
    let refusal = refused(&request, Code::OversizedTree).to_string();
    assert!(refusal.contains(&format!("the limit is {limit}.")), "{refusal}");
    assert!(matches!(request.progress.bytes(), (0, 0) | (133, 133)), "{:?}", request.progress.bytes());
}

#[test]
fn files_and_folders_count_as_entries() {
    let world = World::new();
    let mut request = world.request();
    request.options.limits.max_files = 6;
    let _ = verified(&request);
    request.options.limits.max_files = 5;
    oversized(&request, "5");
}

#[test]
fn bytes_are_charged_for_the_tree_and_for_the_runtime() {
    let world = World::new();
    let mut request = world.request();
    request.options.limits.max_bytes = 1000;
    oversized(&request, "1,000");

    world.write(root("large"), vec![0; 1_000_000]);
    request.options.limits.max_bytes = world.verified().report().total_bytes;
    let _ = verified(&request);
    request.options.limits.max_bytes -= 1;
    oversized(&request, "1,000,132");
}

#[test]
fn a_sparse_terabyte_is_refused_unread() {
    let world = World::new();
    File::create(world.path(root("huge"))).unwrap().set_len(1 << 40).unwrap();
    oversized(&world.request(), "4,294,967,296");

    let mut request = world.request();
    request.declaration.as_mut().unwrap().native_executable_names = vec!["acme".into()];
    File::options().append(true).open(world.native("bin/acme", "true")).unwrap().set_len(1 << 40).unwrap();
    oversized(&request, "4,294,967,296");
}

#[test]
fn depth_ends_at_128() {
    let world = World::new();
    world.write(root(&format!("{}file", "d/".repeat(127))), "");
    let _ = world.verified();
    world.write(root(&format!("{}file", "d/".repeat(128))), "");
    oversized(&world.request(), "128");
}

#[test]
fn every_depth_is_walked_once_and_judged() {
    let world = World::new();
    for depth in 0..40 {
        for branch in ["a", "b"] {
            world.write(root(&format!("{}{branch}/file", "d/".repeat(depth))), "");
        }
    }
    let mut request = world.request();
    request.options.limits.max_files = 6 + 39 + 40 * 4;
    assert_eq!(verified(&request).report().file_count, 4 + 40 * 2);
    request.options.limits.max_files -= 1;
    oversized(&request, "204");

    (0..40).for_each(|depth| drop(world.link(root(&format!("{}link", "d/".repeat(depth))), "a")));
    assert_eq!(world.refused(Code::RedirectingSymlink).findings().len(), 40);
}

#[test]
fn a_manifest_ends_at_four_mebibytes() {
    for folder in ["", "node_modules/unused/"] {
        let world = World::new();
        let manifest = json!({ "name": PACKAGE, "version": "1", "bin": "bin/cli.js" }).to_string();
        let padded = |size: usize| format!("{manifest}{}", " ".repeat(size - manifest.len()));
        world.write(root(&format!("{folder}package.json")), padded(4 << 20));
        let _ = world.verified();
        world.write(root(&format!("{folder}package.json")), padded((4 << 20) + 1));
        oversized(&world.request(), "4,194,304");
    }
}

#[test]
fn manifests_are_charged_together_as_they_are_read() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "a": "1", "b": "1" } }));
    for name in ["a", "b"] {
        world.write(
            root(&format!("node_modules/{name}/package.json")),
            format!("{{}}{}", " ".repeat(3 << 20)),
        );
    }
    let mut request = world.request();
    request.options.limits.max_bytes = 5 << 20;
    let refusal = refused(&request, Code::OversizedTree);
    assert_eq!(refusal.findings()[0].path, world.text(root("node_modules/b")));
}

#[test]
fn declared_dependencies_are_bounded() {
    let world = World::new();
    let names: serde_json::Map<_, _> = (0..25_001).map(|n| (format!("d{n}"), json!("1"))).collect();
    world.manifest(json!({ "optionalDependencies": names }));
    oversized(&world.request(), "25,000");
}
