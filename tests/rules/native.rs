//! Which package a native command belongs to, and so which version it has.

use serde_json::json;
use treeseal::{Code, Request};

use crate::common::*;

const PLATFORM: &str = "@acme/cli-linux";

fn request(world: &World, floor: Option<&str>) -> Request {
    let mut request = world.request();
    let declaration = request.declaration.as_mut().unwrap();
    declaration.native_executable_names = vec!["acme".into()];
    declaration.version_policy =
        floor.map(|floor| serde_json::from_value(json!({ "stableMinimum": floor })).unwrap());
    request
}

fn install(world: &World, folder: &str) {
    world.link("bin/acme", world.native(format!("{folder}/acme"), "true"));
}

#[test]
fn in_its_package_or_a_dependency_it_has_that_packages_version() {
    let store = "lib/node_modules/.pnpm/platform/node_modules/@acme/cli-linux";
    for (folder, name) in [
        (root("bin"), None),
        (root("node_modules/@acme/cli-linux"), Some(PLATFORM)),
        ("lib/node_modules/@acme/cli-linux".into(), Some(PLATFORM)),
        ("lib/node_modules/deeper".into(), Some("deeper")),
        (store.into(), Some(PLATFORM)),
    ] {
        let world = World::empty();
        world.manifest(json!({ "version": "2.1.0", "optionalDependencies": { PLATFORM: "1" }, "dependencies": { "mid": "1" } }));
        world.package("lib/node_modules/mid", "mid", json!({ "dependencies": { "deeper": "1" } }));
        name.map(|name| world.package(&folder, name, json!({})));
        if folder == store {
            world.link("lib/node_modules/@acme/cli-linux", world.path(store));
        }
        install(&world, &folder);

        let verified = verified(&request(&world, Some("2.1.0")));
        let report = verified.report();
        let [owner] = report.packages.as_slice() else { panic!("{folder}: {report:?}") };
        assert_eq!((owner.name.as_deref(), owner.version.as_deref()), (Some(PACKAGE), Some("2.1.0")));
        assert_eq!((report.file_count, report.matched_by_name_only, owner.package_digest), (1, false, None));
        refused(&request(&world, Some("2.1.1")), Code::UnsupportedVersion);
    }
}

#[test]
fn in_another_package_it_is_an_outside_launcher() {
    for folder in ["other", "other/node_modules/.bin", "@acme/cli/node_modules/other"] {
        let world = World::empty();
        world.manifest(json!({}));
        for other in ["other", "@acme/cli/node_modules/other"] {
            world.package(
                format!("lib/node_modules/{other}"),
                "other",
                json!({ "dependencies": { PACKAGE: "1" } }),
            );
        }
        install(&world, &format!("lib/node_modules/{folder}"));
        let refusal = refused(&request(&world, None), Code::OutsideLauncher);
        assert!(refusal.to_string().contains("belongs to other"), "{refusal}");
    }
}

#[test]
fn in_no_package_it_is_matched_by_name_and_the_output_says_so() {
    let world = World::empty();
    world.write("opt/package.json", "a stray file");
    install(&world, "opt");
    let verified = verified(&request(&world, None));
    assert!(verified.report().matched_by_name_only && verified.version().is_none());
    refused(&request(&world, Some("0.0.0")), Code::UnsupportedVersion);
    for command in ["verify", "audit"] {
        let ran = world.run(&[command, "acme", "--package", "anything", "--native", "acme"]);
        assert!(ran.stdout.contains("name alone"), "{ran:?}");
    }
}

#[test]
fn its_package_is_not_in_its_digest() {
    let world = World::empty();
    install(&world, "opt");
    let alone = verified(&request(&world, None)).digest();
    world.manifest(json!({}));
    install(&world, ROOT);
    assert_eq!(verified(&request(&world, None)).digest(), alone);
}

#[test]
fn a_platforms_build_under_the_same_name_has_its_releases_version() {
    for folder in [root("node_modules/@acme/cli-linux"), "lib/node_modules/@acme/cli-linux".into()] {
        for (release, build, expected) in [
            ("2.1.0", "2.1.0-linux-x64", "2.1.0"),
            ("2.1.0-alpha.1", "2.1.0-alpha.1-linux-x64", "2.1.0-alpha.1"),
            ("2.1.0", "1.0.0-linux-x64", "1.0.0-linux-x64"),
        ] {
            let world = World::empty();
            world.manifest(json!({ "version": release, "optionalDependencies": { PLATFORM: "1" } }));
            world.package(&folder, PACKAGE, json!({ "version": build }));
            install(&world, &folder);
            assert_eq!(verified(&request(&world, None)).version(), Some(expected), "{folder}");
        }
    }
}

#[test]
fn no_stranger_may_write_a_manifest_that_names_its_owner() {
    let [mid, platform] = ["lib/node_modules/mid", "lib/node_modules/@acme/cli-linux"];
    for (folder, open) in
        [(ROOT, ROOT), (platform, ROOT), (platform, mid), (platform, platform), ("opt", "opt")]
    {
        let world = World::empty();
        world.manifest(json!({ "dependencies": { "mid": "1" } }));
        world.package(mid, "mid", json!({ "dependencies": { PLATFORM: "1" } }));
        world.package(platform, PLATFORM, json!({}));
        world.package("opt", PACKAGE, json!({}));
        install(&world, folder);
        assert_eq!(verified(&request(&world, Some("1.0.0"))).version(), Some("1.0.0"));

        let manifest = world.text(format!("{open}/package.json"));
        world.chmod(&manifest, 0o666);
        assert_eq!(
            refused(&request(&world, Some("1.0.0")), Code::UntrustedWriter).findings()[0].path,
            manifest
        );
    }
}
