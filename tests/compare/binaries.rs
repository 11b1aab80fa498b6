//! Native commands: alone, as a vendor installs them, and in the packages around their owner.

use serde_json::json;
use treeseal::Seal;
use treeseal::catalogue::Catalogue;
use treeseal::compare::Install;

use crate::common::*;
use crate::published::*;
use crate::registry::Registry;

const VENDORED: &str = "share/claude/versions/1.0.0";

/// `true` where Claude Code's installer would put it, and as the program of its first platform package.
fn vendored() -> (World, String) {
    let world = World::empty();
    let build = Catalogue::built_in().platform_packages("@anthropic-ai/claude-code").remove(0);
    world.package("build", build.package.as_str(), json!({}));
    world.native(format!("build/{}", build.file), "true");
    world.native("build/helper", "false");
    publish(&world, "build");
    world.link("bin/claude", world.native(VENDORED, "true"));
    (world, build.package.to_string())
}

fn claude(world: &World, flags: &[&str]) -> Ran {
    world.run(&[&["compare", "claude", "--json", "--tarball", "tarballs"], flags].concat())
}

#[test]
fn a_lone_binary_has_to_be_its_publishers_program() {
    let (world, build) = vendored();
    let ran = claude(&world, &[]);
    passes(&ran);
    let (json, verified) = (ran.json(), world.run(&["verify", "claude", "--json"]).json());
    assert_eq!(json["packages"][0]["publishedAs"], format!("{build}@1.0.0/claude"));
    assert_eq!(
        (text(&json["digest"]), text(&json["packages"][0]["version"])),
        (text(&verified["digest"]), "1.0.0")
    );

    // Even another file of the same tarball is not.
    world.native(VENDORED, "false");
    let ran = claude(&world, &[]);
    differs(&ran, &[(VENDORED, "is not the program that was published")]);
    assert_eq!((&ran.json()["packages"][0]["status"], ran.json().get("digest")), (&json!("different"), None));
}

#[test]
fn its_version_comes_from_the_user_or_else_from_its_path() {
    let (world, _) = vendored();
    differs(&claude(&world, &["--release", "2.0.0"]), &[(VENDORED, "no tarball of")]);
    world.native("bin/claude", "true");
    differs(&claude(&world, &[]), &[("bin/claude", "its path names no version")]);
    passes(&claude(&world, &["--release", "v1.0.0"]));

    let world = nested();
    passes(&world.run(&offline(&["--json", "--release", "1.0.0"])));
    differs(&world.run(&offline(&["--json", "--release", "2.0.0"])), &[(ROOT, "not the release 2.0.0")]);
}

#[test]
fn no_other_build_is_fetched_once_one_matches() {
    let ((world, build), registry) = (vendored(), Registry::start());
    registry.serve(&world);
    registry.publish(&world, "build", &[]);
    passes(&world.run(&["compare", "claude", "--json"]));
    assert_eq!(registry.asked(), [build]);
}

#[test]
fn an_uncatalogued_binary_is_looked_for_in_the_declared_package() {
    let world = World::new();
    world.native(root("dist/acme"), "true");
    publish(&world, ROOT);
    world.link("bin/acme", world.native("opt/acme-1.0.0/acme", "true"));
    passes(&world.run(&offline(&["--json", "--native", "acme"])));
}

#[test]
fn a_command_in_a_dependency_is_compared_with_its_owner_and_sealed_alone() {
    for (kind, folder) in [
        ("optionalDependencies", "lib/node_modules/build".to_owned()),
        ("dependencies", "lib/node_modules/build".to_owned()),
        ("dependencies", root("node_modules/build")),
    ] {
        let world = World::new();
        world.manifest(json!({ kind: { "build": "1" } }));
        world.package(&folder, "build", json!({}));
        world.link("bin/acme", world.native(format!("{folder}/acme"), "true"));
        let tarballs = [publish(&world, ROOT), publish(&world, &folder)];
        let mut request = world.request();
        request.declaration.as_mut().unwrap().native_executable_names.push("acme".into());

        let install = Install::examine(&request).unwrap();
        let comparison = install.compare(&tarballs).unwrap();
        assert_eq!((comparison.packages.len(), &comparison.findings), (2, &Vec::new()));
        assert_eq!(comparison.digest, Some(verified(&request).digest()));
        assert_eq!(Seal::of(install.verified()), Seal::of(&verified(&request)));

        world.native(format!("{folder}/acme"), "false");
        differs(&world.run(&offline(&["--json", "--native", "acme"])), &[("build/acme", "was changed")]);
    }
}
