//! The seal's text: what must keep opening, and what must not open.

use serde_json::json;
use treeseal::{Seal, SealError};

use crate::common::*;

/// Written by the first release. It must open, whole, in every later one.
const VERSION_1: &str = include_str!("version-1.seal");

fn read(text: impl AsRef<[u8]>) -> Result<Seal, SealError> {
    Seal::read(text.as_ref())
}

/// Edits a seal as someone who knows the format would, checksum included.
fn forged(seal: &str, from: &str, to: &str) -> String {
    let body = seal[..seal.rfind("end ").unwrap()].replacen(from, to, 1);
    assert!(!seal.starts_with(&body), "the seal has no `{from}`");
    format!("{body}end blake3:{}\n", blake3::hash(body.as_bytes()))
}

/// The install of the sample, which has one of nearly every record.
fn sampled() -> World {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "beside": "1" } }));
    world.package("lib/node_modules/beside", "beside", json!({ "scripts": { "install": "make" } }));
    world.link(root("node_modules/.bin/tool"), "../../lib/a.js");
    world.write(root("café \"1\"\n\u{202e}😀"), "");
    world.script(root("addon.node"), [b"\xcf\xfa\xed\xfe\x0c\0\0\x01".as_slice(), &[0; 99]].concat());
    std::fs::create_dir(world.path(root("empty"))).unwrap();
    world
}

#[test]
fn the_version_1_sample_opens_whole_and_matches_its_install() {
    let seal = read(VERSION_1).unwrap();
    assert_eq!(seal.to_string(), VERSION_1);

    let changes = seal.diff(&Seal::of(&sampled().verified()));
    let names: Vec<_> = changes.properties.iter().map(|property| property.name.as_str()).collect();
    assert_eq!((names, changes.packages), (vec!["interpreter", "library libnode.so.137"], vec![]));
}

#[test]
fn a_seal_opens_as_people_save_it() {
    for saved in [
        format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")),
        VERSION_1.replace('\n', " \t\n\n  "),
        VERSION_1.trim_end().to_owned(),
    ] {
        assert_eq!(read(saved).unwrap(), read(VERSION_1).unwrap());
    }
}

#[test]
fn a_seal_cut_anywhere_is_cut_short() {
    assert!(matches!(read(" \n"), Err(SealError::Empty)));
    for length in "treeseal seal 1".len()..VERSION_1.len() - 1 {
        assert!(matches!(read(&VERSION_1[..length]), Err(SealError::CutShort)), "at {length}");
    }
}

#[test]
fn any_edit_is_named_as_one() {
    let lines: Vec<&str> = VERSION_1.split_inclusive('\n').collect();
    for at in 1..lines.len() - 1 {
        let without = [&lines[..at], &lines[at + 1..]].concat().concat();
        assert!(matches!(read(without), Err(SealError::Edited)), "line {at}");
    }
    for edited in [VERSION_1.replace("lib/b.js", "lib/b\".js"), VERSION_1.repeat(2)] {
        assert!(matches!(read(edited), Err(SealError::Edited)));
    }
}

#[test]
fn other_files_name_their_cause() {
    let utf16: Vec<u8> = format!("\u{feff}{VERSION_1}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (VERSION_1.replace("seal 1", "seal 3").into_bytes(), "version 3 seal"),
        (VERSION_1.replace("seal 1", "seal 0").into_bytes(), "not a seal"),
        (b"{}".to_vec(), "not a seal"),
        (VERSION_1.replace('\n', "\r").into_bytes(), "CR alone"),
        (utf16, "not UTF-8"),
        (vec![b'x'; 2 << 20], "longer than 1 MiB"),
    ] {
        let error = read(bytes).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let world = World::new();
    std::fs::File::create(world.path("huge")).unwrap().set_len(1 << 40).unwrap();
    let ran = world.run(&["check", "huge"]);
    assert!(ran.status == Some(2) && ran.stderr.contains("huge: is larger than"), "{ran:?}");
}

#[test]
fn a_right_checksum_does_not_excuse_wrong_records() {
    for (from, to, cause) in [
        ("lib/b.js", "lib/c.js", "`digest` is not that of the entries"),
        ("lib/b.js", "lib/a.js", "out of order"),
        ("lib/b.js", "lib/b\\u0000", "NUL"),
        ("folder \"empty\"", "folder \"empty\" 1", "extra text"),
        ("folder \"empty\"", "\x1b[2J \"empty\"", r"`\u{1b}[2J` is not a keyword"),
        ("kind ", "command ", "repeated"),
        ("lib/b.js", &format!("lib/b{}", "/a".repeat(127)), "deeper"),
        ("root \"beside", &format!("root \"{}", "b".repeat(301)), "label is longer"),
        ("command \"acme\"\n", "", "missing"),
        ("root \"\"\n", "", "`root` line"),
        ("root \"beside\"", "root \"\"", "share a label"),
        ("\"bindExternal\"", "\"skipChecks\"", "`skipChecks`"),
    ] {
        let error = read(forged(VERSION_1, from, to)).unwrap_err().to_string();
        assert!(error.contains("malformed at line") && error.contains(cause), "{error}");
    }
}

#[test]
fn seals_with_different_digests_always_differ() {
    let digest = |text: &str| text.lines().find(|line| line.starts_with("digest ")).unwrap().to_owned();
    let world = World::new();
    let verified = world.verified();
    let honest = Seal::of(&verified).to_string();

    // A root with no entries changes the digest, and no path.
    let mut records = b"treeseal-digest-1\0bin/cli.js\0root\0\0".to_vec();
    for line in honest.lines().filter(|line| line.starts_with("file ") || line.starts_with("exec ")) {
        let [keyword, hash, path] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        records.extend(format!("{keyword}\0{}\0{hash}\0", path.trim_matches('"')).bytes());
    }
    records.extend(b"root\0extra\0");
    let body = honest[..honest.rfind("end ").unwrap()].to_owned() + "root \"extra\"\n";
    let body = body.replace(&digest(&honest), &format!("digest blake3:{}", blake3::hash(&records)));
    let seal = read(format!("{body}end blake3:{}\n", blake3::hash(body.as_bytes()))).unwrap();

    assert_eq!(seal.diff(&Seal::of(&verified)).properties[0].name, "digest");
    let refusal = seal.check(&world.request()).unwrap_err();
    assert_eq!(refusal.findings()[0].code, treeseal::Code::SealMismatch);
}

#[test]
fn a_seal_that_misstates_a_package_to_its_reviewer_does_not_check() {
    let world = sampled();
    let honest = Seal::of(&world.verified()).to_string();
    assert!(read(&honest).unwrap().check(&world.request()).is_ok());
    for (from, to, package) in [
        (r#""version":"1.0.0""#, r#""version":"1.0.1""#, "[owner]"),
        (r#","installScripts":{"install":"make"}"#, "", "beside"),
    ] {
        let refusal = read(forged(&honest, from, to)).unwrap().check(&world.request()).unwrap_err();
        assert!(refusal.to_string().contains(&format!("description of {package}")), "{refusal}");
    }
}
