//! Hostile sizes, under caps on memory, stack and processor time. The kernel kills a run that passes one.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use serde_json::{Map, Value, json};

use crate::caps::*;
use crate::common::*;

/// The seconds and the stack leave room for a build without optimisation, in which the parser of the
/// command line alone takes over 300 kB of stack.
const TIGHT: [&str; 3] = ["--data=64000000", "--stack=458752", "--cpu=10"];
const ROOMY: [&str; 3] = ["--data=250000000", "--stack=458752", "--cpu=60"];

fn verify(world: &World, caps: &[&str], flags: &[&str]) -> Ran {
    Ran::of(capped(world, caps, TREESEAL).args(VERIFY).args(flags))
}

/// Fills a folder with names for one empty file, which is quicker than making as many files.
fn fill(world: &World, folder: &str, names: impl Iterator<Item = Vec<u8>>) {
    let first = world.write(format!("{folder}/first"), "");
    let folder = world.path(folder);
    names.for_each(|name| fs::hard_link(&first, folder.join(OsStr::from_bytes(&name))).unwrap());
}

fn needing(names: impl IntoIterator<Item = String>) -> Value {
    json!({ "optionalDependencies": names.into_iter().map(|name| (name, json!("1"))).collect::<Map<_, _>>() })
}

#[test]
fn the_caps_bind() {
    let world = World::new();
    assert_eq!(verify(&world, &TIGHT, &[]).status, Some(0));
    world.write(root("package.json"), " ".repeat(4 << 20));
    assert_eq!(verify(&world, &["--data=4000000"], &[]).status, None);
}

/// A folder cannot be endless without a file system of its own. But a run that has no room for the
/// names of this one, and still ends, has stopped before the listing did.
#[test]
fn a_listing_stops_at_the_limit_however_long_it_is() {
    let world = World::new();
    fill(&world, &root("wide"), (0..40_000).map(|n| format!("{n:0250}").into()));
    let ran = verify(&world, &["--data=12000000", "--cpu=10"], &["--max-files=100"]);
    assert!(refusal(&ran, "oversized-tree").ends_with("the limit is 100"));
}

#[test]
fn a_flood_of_findings_is_counted_and_not_kept() {
    let world = World::new();
    fill(&world, &root("flood"), (0..30_000).map(|n| [b"\xff", format!("{n:0250}").as_bytes()].concat()));
    let caps = ["--data=16000000", "--cpu=10"];
    let ran = verify(&world, &caps, &[]);
    refusal(&ran, "invalid-name");
    let report = ran.json();
    assert_eq!(
        (report["findings"].as_array().unwrap().len(), &report["omittedFindings"]),
        (100, &json!(29_900))
    );

    let human = Ran::of(capped(&world, &caps, TREESEAL).args(&VERIFY[..5])).stdout;
    assert!(human.lines().count() < 50 && human.contains("29,990 more findings"), "{human}");
}

#[test]
fn a_flood_of_findings_does_not_hide_another_rule() {
    let world = World::new();
    (0..500).for_each(|n| drop(world.link(root(&format!("lib/{n}")), "a.js")));
    world.fifo(root("zzz"));
    let report = verify(&world, &TIGHT, &[]).json();
    assert_eq!(report["findings"][100]["code"], "special-file");
}

#[test]
fn huge_manifest_text_makes_no_huge_report() {
    let world = World::new();
    let huge = "\u{1b}".repeat(100_000);
    world.manifest(
        json!({ "version": huge, "scripts": { "install": huge }, "main": format!("../{}", &huge[..4000]) }),
    );
    world.package(root("node_modules/dep"), &huge, json!({}));
    let ran = verify(&world, &TIGHT, &[]);
    refusal(&ran, "external-dependency");
    assert!(ran.stdout.len() < 30_000, "{} bytes", ran.stdout.len());
}

#[test]
fn long_chains_and_cycles_of_dependencies_need_no_deep_stack() {
    const LENGTH: usize = 2000;
    for modules in [&root("node_modules"), "lib/node_modules"] {
        let world = World::new();
        world.manifest(needing(["p0".into()]));
        for n in 0..LENGTH {
            let needs = [format!("p{}", (n + 1) % LENGTH), format!("p{n}"), PACKAGE.into()];
            world.package(format!("{modules}/p{n}"), &format!("p{n}"), needing(needs));
        }
        let ran = verify(&world, &TIGHT, &[]);
        assert_eq!(ran.status, Some(0), "{}", ran.stderr);
        assert_eq!(ran.json()["packages"].as_array().unwrap().len(), LENGTH + 1);
    }
}

#[test]
fn deep_folders_and_deep_json_need_no_deep_stack() {
    let world = World::new();
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    world.write(root("node_modules/dep/package.json"), format!(r#"{{"bin": {deep}, "scripts": {deep}}}"#));
    world.write(root(&format!("{}file", "d/".repeat(127))), "");
    assert_eq!(verify(&world, &TIGHT, &[]).status, Some(0));
    world.write(root(&format!("{}file", "d/".repeat(500))), "");
    assert!(refusal(&verify(&world, &TIGHT, &[]), "oversized-tree").ends_with("the limit is 128"));

    world.write("deep.json", deep);
    for args in [["verify", "acme", "--policy", "deep.json"], ["plugin", ".", "--backend", "deep.json"]] {
        let ran = Ran::of(capped(&world, &[TIGHT[0], TIGHT[2], "--stack=2000000"], TREESEAL).args(args));
        assert!(ran.status == Some(2) && ran.stderr.starts_with("error: deep.json: "), "{ran:?}");
    }
}

#[test]
fn a_huge_or_endless_input_file_is_refused_unread() {
    let world = World::new();
    File::create(world.path("huge")).unwrap().set_len(1 << 40).unwrap();
    for file in ["huge", "/dev/zero"] {
        for args in [
            &["check", file][..],
            &["diff", file, file],
            &["verify", "acme", "--policy", file],
            &["plugin", ".", "--backend", file],
        ] {
            let ran = Ran::of(capped(&world, &TIGHT, TREESEAL).args(args));
            let names_a_limit = ["larger than", "longer than"].iter().any(|words| ran.stderr.contains(words));
            assert!(ran.status == Some(2) && names_a_limit, "{args:?}: {ran:?}");
        }
    }
}

/// Short lines cost far more to read and to keep than their bytes suggest.
#[test]
fn an_endless_seal_is_refused_in_bounded_memory() {
    let world = World::empty();
    let lines: [fn(u64) -> String; 3] =
        [|_| "\n".into(), |n| format!("root \"{n}\"\n"), |n| format!("folder \"{n:08}\"\n")];
    for line in lines {
        let (reader, writer) = io::pipe().unwrap();
        let feeder = std::thread::spawn(move || -> io::Result<()> {
            let mut writer = io::BufWriter::new(writer);
            writer.write_all(b"treeseal seal 1\nroot \"\"\n")?;
            (0..).try_for_each(|n| writer.write_all(line(n).as_bytes()))
        });
        let ran = Ran::of(capped(&world, &ROOMY, TREESEAL).args(["check", "/dev/stdin"]).stdin(reader));
        assert!(ran.status == Some(2) && ran.stderr.contains("that a seal may"), "{}: {ran:?}", line(0));
        assert_eq!(feeder.join().unwrap().unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }
}

#[test]
fn a_seal_cannot_hold_a_flood_of_install_scripts() {
    let package = json!({ "folder": "", "installScripts": { "a": "", "b": "", "c": "", "d": "" } });
    let text = format!("treeseal seal 1\nroot \"\"\npackage {package}\n");
    let text = format!("{text}end blake3:{}\n", blake3::hash(text.as_bytes()));
    let error = treeseal::Seal::read(text.as_bytes()).unwrap_err().to_string();
    assert!(error.contains("line 3: a package has more than the three install scripts"), "{error}");
}

/// Each absent dependency is looked for in every `node_modules` above the package that declares it.
#[test]
fn a_search_for_many_dependencies_from_deep_down_is_bounded() {
    let world = World::new();
    let mut folder = ROOT.to_owned();
    world.manifest(needing(["p".into()]));
    for _ in 0..60 {
        folder += "/node_modules/p";
        world.package(&folder, "p", needing(["p".into()]));
    }
    world.package(&folder, "p", needing((0..24_000).map(|n| format!("absent{n}"))));
    refusal(&verify(&world, &ROOMY, &[]), "oversized-tree");
}

/// Hard links make each further manifest cost its author nothing.
#[test]
fn all_manifests_together_have_a_limit() {
    let world = World::new();
    let first = world.write(root("node_modules/p/package.json"), vec![b'x'; 4_000_000]);
    for n in 0..30 {
        fs::hard_link(&first, world.clear(root(&format!("node_modules/p{n}/package.json")))).unwrap();
    }
    assert!(refusal(&verify(&world, &ROOMY, &[]), "oversized-tree").contains("bytes of manifests"));
    assert_eq!(verify(&world, &ROOMY, &["--max-files=400000"]).status, Some(0));
}

/// The paths in a shim's comments are compared with each folder above it.
#[test]
fn a_padded_shim_deep_down_costs_no_more_than_its_bytes() {
    let world = World::new();
    let folder = root(&format!("node_modules/{}/", "p".repeat(100)).repeat(30));
    let shim = fs::read_to_string(world.shim("shim", ENTRY)).unwrap();
    world.script(format!("{folder}node_modules/.bin/tool"), shim + &"# cmd-shim-target=\n".repeat(3300));
    let mut seal = capped(&world, &["--cpu=2"], TREESEAL);
    assert_eq!(Ran::of(seal.args(["seal", "acme", "--package", PACKAGE, "-o", "seal"])).status, Some(0));
    assert!(
        fs::read_to_string(world.path("seal")).unwrap().contains("\nshim "),
        "it was not taken for a shim"
    );
}

/// Each link leads through 39 more, and each of those through 800 folders.
#[test]
fn a_maze_of_links_is_bounded() {
    let world = World::new();
    let bin = root("node_modules/.bin");
    world.write(format!("{bin}/d/file"), "");
    world.write(format!("{bin}/hop39"), "");
    for hop in 0..39 {
        world.link(format!("{bin}/hop{hop}"), format!("{}hop{}", "d/../".repeat(800), hop + 1));
    }
    (0..5000).for_each(|n| drop(world.link(format!("{bin}/{n}"), "hop0")));
    refusal(&verify(&world, &ROOMY, &[]), "oversized-tree");
}

#[test]
#[ignore = "makes 475,000 files"]
fn half_a_million_files_are_verified_and_sealed_in_250_mb() {
    let world = World::new();
    for package in 0..4750 {
        let folder = world.package(root(&format!("node_modules/package-{package}")), "p", json!({}));
        let lib = format!("{}/dist/esm/generated/resources", folder.display());
        fill(&world, &lib, (0..97).map(|n| format!("a-module-of-ordinary-length-{n}.js").into()));
    }
    assert!(refusal(&verify(&world, &ROOMY, &[]), "oversized-tree").ends_with("the limit is 250,000"));

    let seal = ["seal", "acme", "--package", PACKAGE, "--max-files=500000", "-o", "seal"];
    // A check holds the sealed list of files beside the present one.
    for (args, memory) in [(&seal[..], ROOMY[0]), (&["check", "seal"], "--data=350000000")] {
        let mut command = capped(&world, &[memory, ROOMY[1], "--cpu=200"], TREESEAL);
        let ran = Ran::of(command.args(args).args(["--threads=4", "--json"]));
        assert_eq!(ran.status, Some(0), "{}: {}", args[0], ran.stderr);
        assert_eq!(ran.json()["fileCount"], 475_004);
    }
}
