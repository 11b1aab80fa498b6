//! Which tarball vouches for a package, and whether anything published asks for it.

use std::fs;

use serde_json::json;

use crate::common::*;
use crate::published::*;

/// Publishes and installs another package in `inner`'s place.
fn replace_inner(world: &World, name: &str, version: &str) {
    world.package(root(INNER), name, json!({ "version": version }));
    publish(world, &root(INNER));
}

fn ask_for_inner(world: &World, spec: &str) {
    world.package(root(OUTER), "outer", json!({ "dependencies": { "inner": spec } }));
    publish(world, &root(OUTER));
}

#[test]
fn a_package_without_its_tarball_is_never_a_pass() {
    let world = nested();
    fs::remove_file(world.path("tarballs/inner-1.0.0.tgz")).unwrap();
    differs(&compare(&world), &[(INNER, "no tarball of inner@1.0.0 was given")]);
}

#[test]
fn a_tarball_of_another_version_is_listed_and_not_used() {
    let world = nested();
    world.package(root(INNER), "inner", json!({ "version": "1.0.1" }));
    let ran = compare(&world);
    differs(&ran, &[(INNER, "no tarball of inner@1.0.1")]);
    assert_eq!(ran.json()["unusedTarballs"], json!(["tarballs/inner-1.0.0.tgz"]));
}

#[test]
fn being_published_does_not_make_a_package_wanted() {
    let world = nested();
    world.package(root("node_modules/extra"), "extra", json!({}));
    publish(&world, &root("node_modules/extra"));
    differs(&compare(&world), &[("node_modules/extra", "no published manifest asks for")]);

    for (name, version) in [("impostor", "1.0.0"), ("inner", "0.9.0")] {
        let world = nested();
        replace_inner(&world, name, version);
        differs(&compare(&world), &[(INNER, "outer@1.0.0 asks for `inner` as `1.x`")]);
    }
}

#[test]
fn an_edited_manifest_asks_for_nothing() {
    let world = nested();
    replace_inner(&world, "impostor", "1.0.0");
    world.package(root(OUTER), "outer", json!({ "dependencies": { "inner": "npm:impostor@1" } }));
    differs(&compare(&world), &[(INNER, "as `1.x`"), ("outer/package.json", "was changed")]);
}

#[test]
fn a_published_alias_or_a_given_tarball_of_a_git_dependency_is_wanted() {
    let world = nested();
    ask_for_inner(&world, "github:acme/inner");
    passes(&compare(&world));
    ask_for_inner(&world, "npm:@acme/other@^2");
    replace_inner(&world, "@acme/other", "2.1.0");
    passes(&compare(&world));
}

#[test]
fn only_a_published_shrinkwrap_overrides_a_range() {
    let world = nested();
    replace_inner(&world, "inner", "2.0.0");
    let shrinkwrap = json!({ "packages": { INNER: { "version": "2.0.0" } } });
    world.write(root("npm-shrinkwrap.json"), shrinkwrap.to_string());
    differs(&compare(&world), &[(INNER, "as `1.x`"), ("npm-shrinkwrap.json", "was added")]);
    publish(&world, ROOT);
    passes(&compare(&world));
}

#[test]
fn a_bundled_package_is_held_to_the_tarball_around_it() {
    let world = nested();
    let bundling = json!({ "optionalDependencies": { "inner": "1" }, "bundleDependencies": ["inner"] });
    world.package(root(OUTER), "outer", bundling);
    world.write(inner("lib/x.js"), "patched by outer\n");
    pack(&world, &root(OUTER), &[]);
    let ran = compare(&world);
    passes(&ran);
    assert_eq!(ran.json()["packages"][2]["bundledIn"], "outer@1.0.0");

    world.write(inner("lib/x.js"), "exports.x = 1\n");
    differs(&compare(&world), &[("lib/x.js", "differs from the file in outer@1.0.0")]);

    fs::remove_dir_all(world.path(root(INNER))).unwrap();
    let removed = ["inner/index.js", "inner/lib/x.js", "inner/package.json"].map(|it| (it, "was removed"));
    differs(&compare(&world), &removed);
}

#[test]
fn a_package_outside_the_root_is_compared_too() {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "beside": "1" } }));
    world.package("lib/node_modules/beside", "beside", json!({}));
    publish(&world, ROOT);
    publish(&world, "lib/node_modules/beside");
    passes(&compare(&world));
    world.write("lib/node_modules/beside/index.js", ";");
    differs(&compare(&world), &[("beside/index.js", "was changed")]);
}

#[test]
fn a_shrinkwrap_vouches_only_for_what_it_installs_from_a_registry() {
    let git = json!({ "version": "2.0.0", "resolved": "git+ssh://git@example.com/inner.git#1" });
    for (holder, locked) in [
        ("", json!({ "version": "2.0.0", "dev": true })),
        ("", git),
        ("node_modules/other", json!({ "version": "2.0.0" })),
    ] {
        let world = nested();
        world.manifest(json!({ "dependencies": { "other": "1", "outer": "1" } }));
        world.package(root("node_modules/other"), "other", json!({}));
        let shrinkwrap = json!({ "packages": { "node_modules/inner": locked } });
        world.write(world.path(root(holder)).join("npm-shrinkwrap.json"), shrinkwrap.to_string());
        publish(&world, ROOT);
        publish(&world, &root("node_modules/other"));
        replace_inner(&world, "inner", "2.0.0");
        differs(&compare(&world), &[(INNER, "as `1.x`")]);
    }
}

#[test]
fn an_override_admits_one_release_under_its_own_name_and_still_compares_it() {
    let world = nested();
    let with = |release| world.run(&offline(&["--json", "--override", release]));
    replace_inner(&world, "impostor", "2.0.0");
    differs(&with("impostor@2.0.0"), &[(INNER, "as `1.x`")]);
    replace_inner(&world, "inner", "2.0.0");
    differs(&with("inner@2.0.1"), &[(INNER, "as `1.x`")]);
    passes(&with("inner@2.0.0"));
    world.write(inner("index.js"), ";");
    differs(&with("inner@2.0.0"), &[("index.js", "was changed")]);

    let range = with("inner@^2");
    assert!(range.status == Some(2) && range.stderr.contains("exact version"), "{range:?}");
}

#[test]
fn a_peer_may_be_out_of_range_but_not_linked_to_another_package() {
    let world = World::new();
    let optional = json!({ "alias": "npm:aliased@1", "other": "1", "peer": "1", "plugin": "1" });
    world.manifest(json!({ "optionalDependencies": optional }));
    publish(&world, ROOT);
    for (place, name) in [("alias", "aliased"), ("other", "other"), ("peer", "peer"), ("plugin", "plugin")] {
        let folder = format!("store/{name}/node_modules/{name}");
        let peers = if name == "plugin" { json!({ "alias": "2", "peer": "2" }) } else { json!({}) };
        world.package(&folder, name, json!({ "peerDependencies": peers }));
        publish(&world, &folder);
        world.link(format!("lib/node_modules/{place}"), world.path(folder));
    }
    let link = |place: &str, name: &str| {
        world.link(format!("store/plugin/node_modules/{place}"), format!("../../{name}/node_modules/{name}"));
    };
    link("alias", "aliased");
    link("peer", "peer");
    passes(&compare(&world));
    link("peer", "other");
    differs(&compare(&world), &[("node_modules/other", "plugin@1.0.0 asks for `peer`")]);
}

/// The comparison follows each shim from `/`, which costs more the deeper the install lies.
#[test]
fn raised_limits_reach_the_lookups_of_a_comparison() {
    let world = World::new();
    let commands = serde_json::Map::from_iter((0..160).map(|n| (format!("c{n}"), json!("cli.js"))));
    world.manifest(json!({ "dependencies": { "outer": "1" } }));
    world.package(root(OUTER), "outer", json!({ "bin": commands }));
    let script = world.script(root(&format!("{OUTER}/cli.js")), format!("{SHEBANG}\n"));
    let shim = fs::read(world.shim(root("node_modules/.bin/c0"), script)).unwrap();
    fs::remove_dir_all(world.path(root("node_modules/.bin"))).unwrap();
    commands.keys().for_each(|name| _ = world.script(root(&format!("node_modules/.bin/{name}")), &shim));
    for folder in ["", OUTER] {
        publish(&world, &root(folder));
    }
    let deep = "12345678/".repeat(400);
    fs::rename(world.path("lib"), world.clear(format!("{deep}lib"))).unwrap();
    world.link("bin/acme", world.path(format!("{deep}{ENTRY}")));

    let _ = world.verified();
    assert_eq!(compare(&world).status, Some(1));
    assert_eq!(passes(&world.run(&offline(&["--json", "--max-files=500000"]))).len(), commands.len());
}
