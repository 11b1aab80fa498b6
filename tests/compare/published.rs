//! Publishes a world's packages as they stand, and reads what `compare` says of them later.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::*;

pub const COMPARE: [&str; 4] = ["compare", "acme", "--package", PACKAGE];
pub const OUTER: &str = "node_modules/outer";
pub const INNER: &str = "node_modules/outer/node_modules/inner";

/// `@acme/cli`, which needs `outer`, which needs `inner`. All three are published.
pub fn nested() -> World {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "outer": "^1.0.0" } }));
    world.package(root(OUTER), "outer", json!({ "dependencies": { "inner": "1.x" } }));
    world.package(root(INNER), "inner", json!({}));
    world.write(inner("lib/x.js"), "exports.x = 1\n");
    for folder in ["", OUTER, INNER] {
        publish(&world, &root(folder));
    }
    world
}

/// A path in `inner`, relative to the world.
pub fn inner(path: &str) -> String {
    root(&format!("{INNER}/{path}"))
}

/// Packs a folder without its `node_modules`.
pub fn publish(world: &World, folder: &str) -> PathBuf {
    pack(world, folder, &["--exclude=./node_modules"])
}

/// Packs a folder into `tarballs` with the system's `tar`.
pub fn pack(world: &World, folder: &str, flags: &[&str]) -> PathBuf {
    let Value::Object(manifest) = manifest(world, folder) else { panic!("{folder} has no manifest") };
    let label = format!("{}-{}", manifest["name"].as_str().unwrap(), manifest["version"].as_str().unwrap());
    let tarball = world.clear(format!("tarballs/{}.tgz", label.replace('/', "-")));
    let mut tar = Command::new("tar");
    tar.arg("-czf").arg(&tarball).args(flags).arg(".").env("COPYFILE_DISABLE", "1");
    assert!(tar.current_dir(world.path(folder)).status().unwrap().success());
    tarball
}

pub fn manifest(world: &World, folder: &str) -> Value {
    serde_json::from_slice(&fs::read(world.path(folder).join("package.json")).unwrap()).unwrap()
}

/// The arguments that compare `acme` with the folder `tarballs`.
pub fn offline<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&COMPARE[..], &["--tarball", "tarballs"], more].concat()
}

pub fn compare(world: &World) -> Ran {
    world.run(&offline(&["--json"]))
}

/// Asserts a pass, and gives each allowance as `reason path`.
#[track_caller]
pub fn passes(ran: &Ran) -> Vec<String> {
    let json = ran.json();
    assert_eq!((ran.status, &json["verdict"]), (Some(0), &json!("verified")), "{:#}", json["findings"]);
    assert!(!list(&json["packages"]).is_empty());
    assert!(list(&json["packages"]).iter().all(|package| package["status"] == "identical"));
    let allowances = list(&json["packages"]).iter().flat_map(|package| list(&package["allowances"]));
    allowances.map(|it| format!("{} {}", text(&it["reason"]), text(&it["path"]))).collect()
}

/// Asserts a refusal with one finding for each end of a path and part of a message, in order.
#[track_caller]
pub fn differs(ran: &Ran, expected: &[(&str, &str)]) {
    let json = ran.json();
    assert_eq!((ran.status, &json["verdict"]), (Some(1), &json!("refused")), "{json:#}");
    let findings = list(&json["findings"]);
    assert_eq!(findings.len(), expected.len(), "{:#}", json["findings"]);
    for (finding, (path, message)) in findings.iter().zip(expected) {
        assert_eq!(finding["code"], "unpublished-content", "{finding:#}");
        assert!(text(&finding["path"]).ends_with(path), "not {path}: {finding:#}");
        assert!(text(&finding["message"]).contains(message), "not {message}: {finding:#}");
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
