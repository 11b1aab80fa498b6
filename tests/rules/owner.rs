//! Which package owns the script, and whether it publishes it.

use serde_json::json;
use treeseal::Code;

use crate::common::*;

/// The package as `npm link` leaves it, in no `node_modules`.
fn check_out(world: &World) {
    std::fs::rename(world.path(ROOT), world.path("checkout")).unwrap();
    world.link("bin/acme", "../checkout/bin/cli.js");
}

#[test]
fn a_script_of_anything_else_is_an_outside_launcher() {
    let world = World::new();
    world.package("lib/node_modules/other", "other", json!({ "bin": { "acme": "run.js" } }));
    world.package(root("node_modules/dep"), "dep", json!({ "bin": { "acme": "run.js" } }));
    for (script, said) in [
        ("tools/run.js", "belongs to no package"),
        ("lib/node_modules/other/run.js", "belongs to other"),
        (&root("node_modules/dep/run.js"), "belongs to dep"),
        (&root("node_modules/run.js"), "belongs to no package"),
        (&root("NODE_MODULES/dep/run.js"), "belongs to no package"),
    ] {
        world.link("bin/acme", world.script(script, SHEBANG));
        assert!(world.refused(Code::OutsideLauncher).to_string().contains(said), "{script}");
    }
}

#[test]
fn the_owner_is_the_outermost_package_of_that_name() {
    let world = World::new();
    world.package(root("bin"), PACKAGE, json!({ "bin": { "acme": "cli.js" } }));
    world.package("lib", PACKAGE, json!({}));
    assert_eq!(world.verified().report().packages[0].path, world.text(ROOT));
}

#[test]
fn every_form_of_bin_publishes_the_script() {
    let world = World::new();
    for fields in [
        json!({ "bin": "./bin/cli.js" }),
        json!({ "bin": ["bin/cli.js"] }),
        json!({ "bin": { "other": "../../bin/cli.js" } }),
        json!({ "bin": null, "directories": { "bin": "bin" } }),
    ] {
        world.manifest(fields);
        let _ = world.verified();
    }
}

#[test]
fn a_script_that_bin_does_not_give_this_name_is_a_mismatch() {
    let world = World::new();
    world.script(root("bin/acme"), SHEBANG);
    for fields in [
        json!({ "bin": null }),
        json!({ "bin": { "other": "lib/a.js" }, "directories": { "bin": "bin" } }),
        json!({ "bin": { "acme": "lib/a.js", "acme-debug": "bin/cli.js" } }),
        json!({ "bin": null, "directories": { "bin": "lib" } }),
        json!({ "bin": null, "directories": { "bin": "bin" } }),
    ] {
        world.manifest(fields);
        world.refused(Code::EntrypointMismatch);
    }
}

#[test]
fn a_manifest_that_matters_must_be_whole() {
    for path in ["package.json", "bin/package.json"] {
        let world = World::new();
        world.write(root(path), "{\"name\": ");
        assert_eq!(world.refused(Code::InvalidManifest).findings()[0].path, world.text(root(path)));
    }
    let world = World::new();
    world.manifest(json!({ "version": " " }));
    world.refused(Code::InvalidManifest);
    world.fifo(root("package.json"));
    assert!(world.refused(Code::InvalidManifest).to_string().contains("not a regular file"));
}

#[test]
fn a_manifest_between_a_checkout_and_its_script_must_be_whole() {
    let world = World::new();
    check_out(&world);
    let inner = world.write("checkout/bin/package.json", "{");
    assert_eq!(world.refused(Code::InvalidManifest).findings()[0].path, world.text(inner));
}

#[test]
fn a_broken_installed_manifest_cannot_hand_ownership_to_an_inner_one() {
    let world = World::new();
    world.package(root("bin"), PACKAGE, json!({ "bin": { "acme": "cli.js" } }));
    world.write(root("package.json"), "{");
    world.refused(Code::InvalidManifest);
}

#[test]
fn a_manifest_that_does_not_matter_may_be_broken() {
    let world = World::new();
    world.write(root("test/package.json"), "{");
    world.write(root("node_modules/unused/package.json"), "{");
    assert_eq!(world.verified().report().packages[1].name, None);

    check_out(&world);
    world.write("package.json", "{");
    let _ = world.verified();
}

#[test]
fn a_manifest_is_read_as_node_reads_it() {
    let world = World::new();
    let text = "\u{feff}{\r\n\"name\": \"first\", \"name\": \"@acme/cli\",\r\n\"version\": \"1\", \"bin\": \"bin/cli.js\"}\r\n";
    world.write(root("package.json"), text);
    let _ = world.verified();
}
