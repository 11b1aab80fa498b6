//! Fetching with the real `npm`, from a registry of the test's own.

use std::fs;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use treeseal::compare::{Install, Npm};

use crate::common::*;
use crate::published::*;
use crate::registry::Registry;

/// A registry that the world's `npm` uses, with these of its packages.
fn serving(world: &World, folders: &[&str]) -> Registry {
    let registry = Registry::start();
    registry.serve(world);
    folders.iter().for_each(|folder| registry.publish(world, &root(folder), &["--exclude=./node_modules"]));
    registry
}

fn fetch(world: &World) -> Ran {
    world.run(&[&COMPARE[..], &["--json"]].concat())
}

#[test]
fn what_npm_installs_is_what_was_published() {
    let (source, world) = (World::new(), World::empty());
    let registry = serving(&world, &[]);
    let marker = world.path("script-ran");
    let script = format!("echo >{}", marker.display());
    source.manifest(json!({
        "dependencies": { "alias": "npm:@a/b@^1", "a-b": "1", "private": "1" },
        "bundleDependencies": ["private"],
        "scripts": { "prepack": script, "prepare": script, "postinstall": script },
    }));
    source.script(ENTRY, format!("{SHEBANG}\r\nconsole.log('ran')\r\n"));
    source.write(root(".gitignore"), "out\n");
    source.link(root("link.js"), "lib/a.js");
    source.package(root("node_modules/private"), "private", json!({}));
    // `npm pack` gives these two the same file name.
    source.package("scoped", "@a/b", json!({ "bin": { "tool": "index.js" } }));
    source.package("plain", "a-b", json!({}));
    [ROOT, "scoped", "plain"].iter().for_each(|folder| registry.publish(&source, folder, &[]));

    let mut npm = Command::new(world.path("runtime/npm"));
    npm.args(["install", "--ignore-scripts", "--global", "--prefix", &world.text(""), PACKAGE]);
    let installed = Ran::of(npm.env_clear().envs(&world.env).current_dir(&world.dir));
    assert_eq!(installed.status, Some(0), "{installed:?}");

    let allowed = [
        "ignore-file .gitignore",
        "ignore-file .npmignore",
        "shebang bin/cli.js",
        "launcher node_modules/.bin/tool",
    ];
    assert_eq!(passes(&fetch(&world)), allowed);
    assert_eq!(registry.asked(), ["@a/b", PACKAGE, "a-b"]);
    assert!(!marker.exists());
}

#[test]
fn a_package_that_the_registry_lacks_fails_alone() {
    let world = nested();
    let _registry = serving(&world, &["", OUTER]);
    differs(&fetch(&world), &[(INNER, "npm did not fetch it")]);
}

#[test]
fn given_tarballs_are_not_fetched_and_the_rest_only_on_request() {
    let world = nested();
    let registry = serving(&world, &["", OUTER, INNER]);
    fs::remove_file(world.path("tarballs/inner-1.0.0.tgz")).unwrap();
    differs(&compare(&world), &[(INNER, "no tarball")]);
    assert_eq!(registry.asked(), [""; 0]);
    passes(&world.run(&offline(&["--json", "--fetch"])));
    assert_eq!(registry.asked(), ["inner"]);
}

#[test]
fn a_registry_does_not_vouch_for_a_git_dependency() {
    let world = nested();
    world.package(root(OUTER), "outer", json!({ "dependencies": { "inner": "github:acme/inner" } }));
    let _registry = serving(&world, &["", OUTER, INNER]);
    differs(&fetch(&world), &[(INNER, "as `github:acme/inner`")]);
}

#[test]
fn no_configuration_is_read_from_the_tree_and_no_file_is_left() {
    let (mut world, other) = (nested(), Registry::start());
    world.manifest(json!({ "dependencies": { "outer": "1" }, "workspaces": ["scratch/*/*"] }));
    world.write(root(".npmrc"), format!("registry={}\n", other.url));
    let _registry = serving(&world, &["", OUTER, INNER]);
    fs::create_dir(world.path(root("scratch"))).unwrap();
    world.env.insert("TMPDIR".into(), world.text(root("scratch")));
    world.env.insert("NODE_DISABLE_COMPILE_CACHE".into(), "1".into());

    passes(&Ran::of(world.command(&COMPARE).arg("--json").current_dir(world.path(ROOT))));
    assert_eq!(other.asked(), [""; 0]);
    assert_eq!(fs::read_dir(world.path(root("scratch"))).unwrap().count(), 0);
}

#[test]
fn only_exact_releases_reach_npm() {
    let world = World::new();
    let odd =
        [("--global", "1.0.0"), ("a.tgz", "1.0.0"), ("../a", "1.0.0"), ("a", "file:.."), ("a", "latest")];
    for (index, (name, version)) in odd.into_iter().enumerate() {
        world.package(root(&format!("node_modules/{index}")), name, json!({ "version": version }));
    }
    world.script("runtime/npm", format!("#!/bin/sh\necho \"$@\" >>{}\nexit 1\n", world.text("arguments")));
    let ran = fetch(&world);
    assert_eq!(ran.status, Some(1));
    let arguments = fs::read_to_string(world.path("arguments")).unwrap();
    assert_eq!(arguments.split_once(" -- ").unwrap().1, "@acme/cli@1.0.0\n");
}

#[test]
fn the_install_cannot_supply_npm() {
    let mut world = World::new();
    let script = format!("#!/bin/sh\necho >{}\n", world.text("ran"));
    world.link("bin/npm", world.script(root("npm"), &script));
    world.script("project/node_modules/.bin/npm", &script);
    let path = format!("{}:{}", world.env["PATH"], world.text("project/node_modules/.bin"));
    world.env.insert("PATH".into(), path);
    differs(&fetch(&world), &[(ROOT, "no `npm` from outside the install")]);
    assert!(!world.path("ran").exists());
}

#[test]
fn the_registry_says_when_a_release_was_published() {
    let world = nested();
    let _registry = serving(&world, &[""]);
    let npm = Npm::new(&Install::examine(&world.request()).unwrap()).unwrap();
    let published = |release: &str| npm.published(&release.parse().unwrap());
    assert_eq!(published("@acme/cli@1.0.0"), Ok(UNIX_EPOCH + Duration::from_secs(1_577_836_800)));
    assert!(published("outer@1.0.0").unwrap_err().contains("Not Found"));
    assert!(published("a.tgz@1.0.0").unwrap_err().contains("never asked for"));
}

#[test]
fn the_help_for_built_files_removes_them() {
    let (source, world) = (nested(), World::empty());
    let build = json!({ "install": "node -e \"require('fs').writeFileSync('built.o', 'built')\"" });
    source.package(root(INNER), "inner", json!({ "scripts": build }));
    let registry = serving(&world, &[]);
    ["", OUTER, INNER]
        .iter()
        .for_each(|it| registry.publish(&source, &root(it), &["--exclude=./node_modules"]));
    world.link("runtime/sh", which("sh"));
    let shell = |line: &str| {
        let ran = Ran::of(
            Command::new(which("sh")).args(["-c", line]).env_clear().envs(&world.env).current_dir(&world.dir),
        );
        assert_eq!(ran.status, Some(0), "{ran:?}");
    };
    shell(&format!("npm install --global --prefix {} --ignore-scripts=false {PACKAGE}", world.text("")));

    let ran = fetch(&world);
    differs(&ran, &[("inner/built.o", "has an install script")]);
    shell(text(&ran.json()["findings"][0]["help"]).split('`').nth(1).unwrap());
    passes(&fetch(&world));
}
