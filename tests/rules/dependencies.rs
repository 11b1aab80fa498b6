//! Declared dependencies inside the root, and the refusal of those that leave it.

use serde_json::json;
use treeseal::Code;

use crate::common::*;

#[test]
fn nested_and_absent_optional_dependencies_need_nothing_outside() {
    let world = World::new();
    world.manifest(json!({
        "dependencies": { "a": "1", "overridden": "1" },
        "optionalDependencies": { "absent": "1", "overridden": "1" },
        "peerDependencies": { "peer": "1" },
        "peerDependenciesMeta": { "peer": { "optional": true } },
    }));
    world.package(root("node_modules/a"), "a", json!({ "dependencies": { "@s/b": "1" }, "main": "../@s/b" }));
    world.package(root("node_modules/@s/b"), "@s/b", json!({ "dependencies": { "a": "1" } }));
    let names: Vec<_> =
        world.verified().report().packages.iter().map(|it| it.name.clone().unwrap()).collect();
    assert_eq!(names, [PACKAGE, "@s/b", "a"]);
    assert_eq!(world.verified().report().packages[1].path, world.text(root("node_modules/@s/b")));
}

#[test]
fn a_required_dependency_may_not_be_missing_or_outside() {
    for field in ["dependencies", "peerDependencies"] {
        let world = World::new();
        world.manifest(json!({ "optionalDependencies": { "nested": "1" } }));
        world.package(root("node_modules/nested"), "nested", json!({ field: { "dep": "1" } }));
        assert!(world.refused(Code::ExternalDependency).to_string().contains("not installed"));
        world.package("lib/node_modules/dep", "dep", json!({}));
        assert!(world.refused(Code::ExternalDependency).findings()[0].help.contains("--bind-external"));
    }
}

#[test]
fn an_empty_folder_does_not_hide_the_copy_that_require_would_find() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "dep": "1" } }));
    world.write(root("node_modules/dep/package.json"), "{}");
    let _ = world.verified();
    world.package("lib/node_modules/dep", "dep", json!({}));
    world.refused(Code::ExternalDependency);
}

#[test]
fn exports_or_a_main_end_the_search_even_if_they_lead_nowhere() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "dep": "1" } }));
    world.package("lib/node_modules/dep", "dep", json!({}));
    for manifest in [r#"{ "exports": "./none.js" }"#, r#"{ "main": "none.js" }"#] {
        world.write(root("node_modules/dep/package.json"), manifest);
        let _ = world.verified();
    }
    world.write(root("node_modules/dep/package.json"), r#"{ "main": "" }"#);
    world.refused(Code::ExternalDependency);
}

#[test]
fn a_folder_that_only_import_would_enter_is_reached() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "dep": "1" } }));
    world.write("lib/node_modules/dep/deep.mjs", "");
    assert!(world.refused(Code::ExternalDependency).to_string().contains("resolves outside the root"));
}

#[test]
fn a_loose_file_may_not_stand_in_for_a_dependency() {
    for name in ["dep", "dep.js", "dep.json", "dep.node"] {
        let world = World::new();
        world.manifest(json!({ "optionalDependencies": { "dep": "1" } }));
        let file = world.text(world.write(format!("lib/node_modules/{name}"), ""));
        assert!(world.refused(Code::ExternalDependency).to_string().contains(&format!("would load {file} ")));
    }
}

#[test]
fn a_main_may_not_leave_what_is_hashed() {
    let world = World::new();
    for main in ["../other/index.js", "/etc/passwd", "lib/../.."] {
        world.manifest(json!({ "main": main }));
        world.refused(Code::ExternalDependency);
    }
    world.manifest(json!({ "main": "a/".repeat(2049) }));
    world.refused(Code::OversizedTree);
}

#[test]
fn a_main_may_not_leave_when_it_is_read_as_a_url() {
    let world = World::new();
    for main in
        ["%2e%2E/x.js", ".%2e/x.js", "..\\x.js", ".\t./x.js", ".. ", "../x.js?/../cli/a", "../x.js#/../cli/a"]
    {
        world.manifest(json!({ "main": main }));
        world.refused(Code::ExternalDependency);
    }
    for main in ["lib\\a.js", "lib/100% #1.js", "lib/../lib/a.js", "../cli/lib/a.js", ""] {
        world.manifest(json!({ "main": main }));
        let _ = world.verified();
    }
}

#[test]
fn a_main_that_stays_in_the_root_as_a_path_may_still_leave_as_a_url() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "dep": "1" } }));
    world.package(root("node_modules/dep"), "dep", json!({ "main": "../%2e%2e/%2e%2e/x.js" }));
    world.refused(Code::ExternalDependency);
}

#[test]
fn a_main_that_names_its_own_folder_may_not_find_a_file_beside_it() {
    let world = World::new();
    world.manifest(json!({ "main": "." }));
    let _ = world.verified();
    let beside = world.text(world.write(format!("{ROOT}.js"), ""));
    assert!(world.refused(Code::ExternalDependency).to_string().contains(&beside));
}

#[test]
fn a_main_is_joined_to_the_link_that_its_package_is_found_by() {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "alias": "1" } }));
    world.link("lib/node_modules/alias", world.package("store/dep", "dep", json!({ "main": "./" })));
    let _ = world.verified();
    world.package("store/dep", "dep", json!({ "main": "../dep/index.js" }));
    let other = world.text(world.package("lib/node_modules/dep", "other", json!({})));
    assert!(world.refused(Code::ExternalDependency).to_string().contains(&other));
}

#[test]
fn a_reached_manifest_must_be_whole_and_name_only_packages() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "../lib": "1" } }));
    world.refused(Code::InvalidManifest);
    world.manifest(json!({ "dependencies": { "dep": "1" } }));
    world.write(root("node_modules/dep/package.json"), "[]");
    world.refused(Code::InvalidManifest);
}

#[test]
fn resolution_goes_on_past_a_broken_manifest_and_stops_at_an_oversized_one() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "dep": "1", "missing": "1" } }));
    world.write(root("node_modules/dep/package.json"), "[]");
    let refusal = treeseal::verify(&world.request()).unwrap_err();
    let codes: Vec<_> = refusal.findings().iter().map(|finding| finding.code).collect();
    assert_eq!(codes, [Code::ExternalDependency, Code::InvalidManifest]);

    world.write(root("node_modules/dep/package.json"), vec![b' '; 5 << 20]);
    assert_eq!(world.refused(Code::OversizedTree).report().file_count, 0);
}

#[test]
fn the_report_lists_native_files_and_install_scripts_by_package() {
    let world = World::new();
    world.package(root("node_modules/pty"), "pty", json!({ "scripts": { "install": "make", "test": "x" } }));
    world.native(root("node_modules/pty/build/pty.node"), "true");
    let report = serde_json::to_value(world.verified().report()).unwrap();
    assert_eq!(report["packages"][1]["installScripts"], json!({ "install": "make" }));
    let native = &report["nativeFiles"][0];
    assert_eq!(native["path"], world.text(root("node_modules/pty/build/pty.node")));
    assert_eq!((&native["package"], native["architecture"].is_string()), (&json!("pty"), true));
}
