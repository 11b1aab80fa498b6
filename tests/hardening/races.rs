//! A writer at work during a verification: no hang, no read outside, no digest of a state that never was.

use serde_json::json;

use crate::common::*;
use crate::racer::Step::*;
use crate::racer::{Step, race, track};

/// A file that is read in two pieces.
const LARGE: &str = "lib/node_modules/@acme/cli/lib/large.bin";
const LARGE_BYTES: u64 = 3 << 20;

fn track_with_large_file() -> World {
    let world = track();
    world.write(LARGE, vec![0; LARGE_BYTES as usize]);
    world
}

/// Puts each spare in a path's place, and takes it out again.
fn swaps<'a>(path: &'a str, spares: &[&'a str]) -> Vec<Step<'a>> {
    spares.iter().flat_map(|spare| [Exchange(path, spare); 2]).collect()
}

/// The same, with a link to `target` and a FIFO.
fn race_with_link_and_fifo(path: &str, target: &str) {
    let world = track();
    world.link("spare/link", world.path(target));
    world.fifo("spare/fifo");
    race(&world, &swaps(path, &["spare/link", "spare/fifo"]));
}

#[test]
fn a_file_swapped_for_a_link_or_fifo_is_never_followed() {
    race_with_link_and_fifo(&root("lib/b.js"), "outside/b.js");
}

#[test]
fn a_folder_swapped_for_a_link_or_fifo_is_never_entered() {
    race_with_link_and_fifo(&root("lib"), "outside");
}

#[test]
fn a_renamed_file_is_never_lost_or_counted_twice() {
    let [first, second, third] = ["lib/a.js", "bin/a.js", "node_modules/dep/a.js"].map(root);
    race(&track(), &[Rename(&first, &second), Rename(&second, &third), Rename(&third, &first)]);
}

#[test]
fn a_file_that_grows_or_shrinks_is_hashed_at_a_size_it_had() {
    let [grow, shrink] = [Poke(LARGE, LARGE_BYTES, 1), Resize(LARGE, LARGE_BYTES / 2)];
    race(&track_with_large_file(), &[grow, shrink, Resize(LARGE, 0), Resize(LARGE, LARGE_BYTES)]);
}

/// The two ends are never both changed, which is what a reader could see by reading one after the other.
#[test]
fn a_file_rewritten_in_place_is_never_hashed_torn() {
    let ends = [0, LARGE_BYTES - 1];
    race(&track_with_large_file(), &ends.map(|end| [Poke(LARGE, end, 1), Poke(LARGE, end, 0)]).concat());
}

#[test]
fn added_and_deleted_files_never_mix_two_states() {
    let [early, late] = ["added.js", "node_modules/dep/added.js"].map(root);
    race(&track(), &[Create(&early), Delete(&early), Create(&late), Delete(&late)]);
}

/// Each other manifest is refused or covers one more package, so mixing two gives the digest of no state.
#[test]
fn the_manifest_that_decides_is_the_one_that_is_hashed() {
    let world = track();
    world.package("lib/node_modules/other", "other", json!({}));
    let manifest = root("package.json");
    let text = std::fs::read_to_string(world.path(&manifest)).unwrap();
    world.write("spare/wider", text.replace("beside", "other"));
    world.fifo("spare/fifo");
    let name = text.find("dep\"").unwrap() as u64;
    let in_place = vec![Poke(&manifest, name, b'x'), Poke(&manifest, name, b'd')];
    race(&world, &[swaps(&manifest, &["spare/wider", "spare/fifo"]), in_place].concat());
}

#[test]
fn the_shebang_that_decides_is_the_one_that_is_hashed() {
    let world = track();
    world.script("spare/flagged", "#!/usr/bin/env -S node --no-warnings\n");
    let last = SHEBANG.len() as u64 - 1;
    let in_place =
        vec![Poke(ENTRY, last, b'x'), Poke(ENTRY, last, b'e'), Chmod(ENTRY, 0o757), Chmod(ENTRY, 0o755)];
    race(&world, &[swaps(ENTRY, &["spare/flagged"]), in_place].concat());
}

/// The other interpreter is never in place together with the other file.
#[test]
fn a_swapped_interpreter_never_mixes_into_a_fingerprint() {
    let world = track();
    world.native("spare/native", "false");
    world.script("spare/script", "#!/bin/sh\n");
    world.write("spare/file", "other");
    let file = root("lib/a.js");
    race(
        &world,
        &[swaps("runtime/node", &["spare/native", "spare/script"]), swaps(&file, &["spare/file"])].concat(),
    );
}

#[test]
fn an_install_swapped_whole_is_verified_as_one_or_the_other() {
    let (world, other) = (track(), track());
    other.write(root("lib/a.js"), "other");
    other.write(root("node_modules/dep/index.js"), "other");
    other.package("lib/node_modules/beside", "beside", json!({}));
    std::fs::rename(other.path("lib"), world.path("spare")).unwrap();
    race(&world, &[swaps("lib", &["spare"]), swaps(ROOT, &["spare/node_modules/@acme/cli"])].concat());
}
