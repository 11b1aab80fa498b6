//! Tarballs that are unusual, damaged or past a limit.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use crate::common::*;
use crate::published::*;

const TARBALL: &str = "tarballs/inner-1.0.0.tgz";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn header(kind: EntryType, name: &str, size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn file(name: &str, content: &[u8]) -> Vec<u8> {
    let mut entry = [&header(EntryType::Regular, name, content.len() as u64), content].concat();
    entry.resize(entry.len().next_multiple_of(512), 0);
    entry
}

/// The entries of `inner`, below a top folder.
fn entries(world: &World, top: &str) -> Vec<u8> {
    let entry = |name| file(&format!("{top}/{name}"), &fs::read(world.path(inner(name))).unwrap());
    ["package.json", "index.js", "lib/x.js"].map(entry).concat()
}

/// Asserts that a file in the place of `inner`'s tarball is an error that names it and the cause.
#[track_caller]
fn unusable(world: &World, bytes: &[u8], flags: &[&str], cause: &str) {
    world.write(TARBALL, bytes);
    let ran = world.run(&offline(flags));
    assert_eq!((ran.status, &*ran.stdout), (Some(2), ""), "{ran:?}");
    assert!(ran.stderr.contains(TARBALL) && ran.stderr.contains(cause), "not {cause}: {ran:?}");
}

#[test]
fn a_tarball_is_read_as_npm_unpacks_it() {
    let world = nested();
    let plain = entries(&world, "package");
    let skipped = [
        file("package/index.js", b"replaced by a later entry"),
        file("package/../climbs.js", b""),
        header(EntryType::Symlink, "package/link", 0),
        header(EntryType::Directory, "package/folder/", 0),
    ];
    for bytes in [
        gzip(&entries(&world, "any name")),
        gzip(&[skipped.concat(), plain.clone()].concat()),
        plain.chunks(512).flat_map(gzip).collect(),
        [gzip(&plain), vec![0; 10240]].concat(),
    ] {
        world.write(TARBALL, bytes);
        passes(&compare(&world));
    }
}

#[test]
fn a_damaged_tarball_is_an_error_that_names_the_cause() {
    let world = nested();
    let plain = entries(&world, "package");
    let whole = gzip(&plain);
    let mut wrong_checksum = whole.clone();
    wrong_checksum[whole.len() - 8] ^= 1;
    for bytes in [&b""[..], b"<html>", &whole[..whole.len() / 2], &whole[..whole.len() - 1], &wrong_checksum]
    {
        unusable(&world, bytes, &[], "is not a whole gzip file");
    }
    unusable(&world, &gzip(&plain[..plain.len() - 510]), &[], "is not a whole tar archive");
    unusable(&world, &gzip(&[b'x'; 2048]), &[], "is not a whole tar archive");
    unusable(&world, &gzip(&file("package/index.js", b"")), &[], "has no package.json");
    unusable(&world, &gzip(&file("package/package.json", b"{}")), &[], "no valid name and version");
}

#[test]
fn a_tarball_past_a_limit_is_refused_before_its_end() {
    let world = nested();
    let zeros = gzip(&vec![0; 1 << 20]);
    let holding = |kind, name, megabytes: usize| {
        [gzip(&header(kind, name, (megabytes as u64) << 20)), zeros.repeat(megabytes)].concat()
    };
    unusable(&world, &holding(EntryType::Regular, "package/zeros", 4000), &[], "is a gzip bomb");
    unusable(
        &world,
        &holding(EntryType::Regular, "package/package.json", 5),
        &[],
        "bytes in its package.json",
    );
    unusable(&world, &holding(EntryType::GNULongName, "name", 2), &[], "has a header larger");
    unusable(&world, &holding(EntryType::XHeader, "pax", 2), &[], "has a header larger");
    unusable(&world, &gzip(&header(EntryType::Regular, "package/a", 5 << 30)), &[], "bytes in one file");
    unusable(&world, &gzip(&file("package/a", b"").repeat(101)), &["--max-files", "100"], "101 entries");
}

#[test]
fn two_tarballs_of_one_release_must_agree() {
    let world = nested();
    world.write("tarballs/again.tgz", gzip(&entries(&world, "package")));
    passes(&compare(&world));
    let other = [entries(&world, "package"), file("package/more.js", b"")].concat();
    unusable(&world, &gzip(&other), &[], "holds other files");
}

#[test]
fn a_path_that_gives_no_tarball_is_bad_usage() {
    let world = nested();
    world.fifo("pipe");
    for (path, cause) in
        [("absent", "No such file"), ("bin", "no `.tgz` file"), ("pipe", "not a regular file")]
    {
        let ran = world.run(&offline(&["--tarball", path]));
        assert!(ran.status == Some(2) && ran.stderr.contains(cause), "{ran:?}");
    }
}
