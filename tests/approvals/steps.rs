//! What a user does, and what `verify` then says.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::common::*;
use crate::published::{list, publish, text};

pub const TRUST: &str = "home/.config/treeseal";
pub const SHELF: &str = "home/.config/treeseal/packages/@acme/cli";
pub const APPROVE: [&str; 6] = ["approve", "acme", "--package", PACKAGE, "--tarball", "tarballs"];

/// Installs and publishes a version.
pub fn release(world: &World, version: &str) {
    world.manifest(json!({ "version": version }));
    publish(world, ROOT);
}

pub fn try_approve(world: &World, flags: &[&str]) -> Ran {
    world.run(&[&APPROVE[..], flags].concat())
}

/// Installs, publishes and approves a version, and gives its file.
#[track_caller]
pub fn approve(world: &World, version: &str, flags: &[&str]) -> PathBuf {
    release(world, version);
    let ran = try_approve(world, &[flags, &["--json"]].concat());
    assert_eq!(ran.status, Some(0), "{ran:?}");
    text(&ran.json()["file"]).into()
}

/// A world in which 1.0.0 is approved.
pub fn approved() -> World {
    let world = World::new();
    approve(&world, "1.0.0", &[]);
    world
}

pub fn edit(world: &World) {
    world.write(root("lib/a.js"), "edited");
}

pub fn report(world: &World, args: &[&str]) -> Value {
    world.run(&[&["verify", "--json"], args].concat()).json()
}

/// The approval, and then each distinct code: `changed seal-mismatch`.
pub fn verdict(world: &World, args: &[&str]) -> String {
    let report = report(world, args);
    let mut words = vec![text(&report["approval"])];
    words.extend(list(&report["findings"]).iter().map(|finding| text(&finding["code"])));
    words.dedup();
    assert_eq!(report["verdict"] == "verified", words.len() == 1, "{report:#}");
    words.join(" ")
}

pub fn acme(world: &World) -> String {
    verdict(world, &["acme", "--package", PACKAGE])
}

/// Every file below a folder, with its bytes.
pub fn files(folder: PathBuf) -> Vec<(PathBuf, Vec<u8>)> {
    let Ok(entries) = fs::read_dir(&folder) else {
        return Vec::from_iter(fs::read(&folder).ok().map(|bytes| (folder, bytes)));
    };
    let mut all: Vec<_> = entries.flat_map(|entry| files(entry.unwrap().path())).collect();
    all.sort();
    all
}
