//! Our reading of manifests against the real Node's and npm's, on generated text that is valid but odd.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use treeseal::Code;

use crate::common::{PACKAGE, ROOT, Ran, World, input, root, which};

/// Keys, each with the values that it may be given.
type Members = [(&'static str, &'static [&'static str])];

/// Values that any key may have, among them those that Rust's types cannot hold.
const ODD: [&str; 10] =
    ["null", "false", "true", "0", "1e999", r#""""#, "[]", "{}", r#""\udc00""#, r#"{"\ud800":[1e999]}"#];

/// Four `..` lead from the nested `dep` to the loose `out.js`.
const ENTRY_MEMBERS: &Members = &[
    ("main", &[r#""in.js""#, r#""\ud800.js""#, r#""in.js""#, r#""a b/../..a\\b/../in""#, r#""../../lib/a""#]),
    ("main", &[r#""../../../../out.js""#, r#""\ud800/../../../../../out""#, r#""\u002e./../../../out""#]),
    ("main", &[r#""in.js""#, r#""missing.js""#, r#""%2e%2e/../../../out.js""#, r#""/../../../../out.js""#]),
    ("exports", &[r#""./in.js""#, r#"{".":"./in.js"}"#, r#"["./in.js"]"#, r#""{\".\":\"./in.js\"}""#]),
    ("exports", &["false", "null", "7"]),
    (r"\ud800", &[r#""\"main\":\"../../../../out.js\"""#, r#"{"main":"../../../../out.js"}"#]),
];

const OWNER_MEMBERS: &Members = &[
    ("name", &[r#""@acme/cli""#, r#""\u0040acme\/cli""#, r#""other""#]),
    ("version", &[r#""2.0.0""#, r#""2.0.0-\ud800""#]),
    ("bin", &[r#"{"acme":"lib/a.js"}"#, r#"{"acme":"lib/a.js","\u0061cme":"./bin/cli.js"}"#]),
    (
        "bin",
        &[
            r#"{"\ud800":"\udc00","acme":"bin/cli.js","x":1e999}"#,
            r#"{"acme":"bin/cli.js","x/acme":"lib/a.js"}"#,
        ],
    ),
    ("bin", &[r#"{"acme":"\ud800/../bin/cli.js"}"#, r#"{"acme":"bin/cli.js","acme":null}"#]),
    ("scripts", &[r#"{"postinstall":"id # \ud800"}"#, r#"{"\udc00":0,"postinst\u0061ll":"id"}"#]),
    ("scripts", &[r#"{"postinstall":"a","postinstall":"b"}"#, r#"{"postinstall":"\u00a0"}"#]),
    ("dependencies", &[r#"{"gone":"1"}"#, r#"{"g\u006fne":"1","gone":"2"}"#]),
    ("optionalDependencies", &[r#"{"gon\u0065":"1"}"#]),
    ("peerDependencies", &[r#"{"peer":"1"}"#]),
    (
        "peerDependenciesMeta",
        &[r#"{"peer":{"optional":1,"\ud800":0}}"#, r#"{"peer":{"optional":true},"peer":{}}"#],
    ),
    (r"\ud800", &[r#"{"name":"other"}"#]),
];

/// An object that starts with `first`. Keys repeat and are escaped, and the text is saved in any way.
fn manifest(random: &mut Rng, first: &str, members: &Members) -> String {
    let mut text = format!("{}{{{first}", if random.u8(..8) == 0 { "\u{feff}" } else { "" });
    for _ in 0..random.usize(1..=4) {
        let (key, values) = random.choice(members).unwrap();
        let values = if random.u8(..4) == 0 { &ODD[..] } else { values };
        let value = *random.choice(values).unwrap();
        // An object with such a key is no map of dependencies for anyone.
        let value = if key.ends_with("ependencies") && ODD[2..].contains(&value) { "{}" } else { value };
        let key = match random.u8(..4) {
            0 if !key.starts_with('\\') => format!(r"\u{:04x}{}", key.as_bytes()[0], &key[1..]),
            _ => (*key).to_owned(),
        };
        let space = random.choice(["", " ", "\r\n\t"]).unwrap();
        text += &format!(",{space}\"{key}\"{space}:{space}{value}{space}");
    }
    text + "}"
}

/// Has one Node process read in all the worlds.
fn ask<Truth: DeserializeOwned>(node: &Path, reader: &Path, cases: &[(World, String)]) -> Vec<Truth> {
    let mut node = Command::new(node);
    node.env_clear().args(["--experimental-import-meta-resolve", "--no-warnings"]);
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/installs/manifests.mjs")).arg(reader);
    let ran = Ran::of(node.args(cases.iter().map(|(world, _)| world.path(ROOT))));
    let truths: Vec<Truth> = serde_json::from_value(ran.json()).unwrap();
    assert_eq!(truths.len(), cases.len());
    truths
}

/// Where a Node says that `dep` leads. See `manifests.mjs`.
#[derive(Debug, Deserialize, PartialEq)]
struct Resolution {
    files: BTreeSet<PathBuf>,
    rejects: bool,
}

/// Installs whose nested `dep` has a generated manifest, with another `dep` and a loose file outside.
fn dependencies(seed: u64, count: usize) -> Vec<(World, String)> {
    let random = &mut Rng::with_seed(seed);
    let mut case = || {
        let world = World::new();
        world.manifest(json!({ "optionalDependencies": { "dep": "1" } }));
        world.package("lib/node_modules/dep", "dep", json!({}));
        world.write("lib/node_modules/out.js", "");
        for file in &["in.js", "\u{fffd}.js", "index.js"][..random.usize(2..=3)] {
            world.write(root(&format!("node_modules/dep/{file}")), "");
        }
        let text = manifest(random, r#""name":"dep""#, ENTRY_MEMBERS);
        world.write(root("node_modules/dep/package.json"), &text);
        (world, text)
    };
    (0..count).map(|_| case()).collect()
}

/// Asserts that what is verified covers these files. Returns how many packages it has, unless it is refused.
fn covers<'a>(world: &World, text: &str, mut files: impl Iterator<Item = &'a PathBuf>) -> Option<usize> {
    match treeseal::verify(&world.request()) {
        Ok(verified) => {
            let packages = &verified.report().packages;
            let outside = files.find(|file| !packages.iter().any(|package| file.starts_with(&package.path)));
            assert_eq!(outside, None, "{text}");
            Some(packages.len())
        }
        Err(refusal) => {
            assert_eq!(refusal.findings()[0].code, Code::ExternalDependency, "{text}: {refusal}");
            None
        }
    }
}

#[test]
fn whatever_node_reaches_by_an_odd_manifest_is_hashed() {
    let cases = dependencies(1, 150);
    let truths: Vec<Resolution> = ask(&which("node"), "node".as_ref(), &cases);
    let outcomes =
        cases.iter().zip(&truths).map(|((world, text), truth)| covers(world, text, truth.files.iter()));
    assert_eq!(BTreeSet::from_iter(outcomes), [None, Some(2), Some(3)].into());
}

/// The `bin` folders of a Node from each generation of its reader, each with its npm.
fn releases() -> Vec<PathBuf> {
    let nodes = input("nodes");
    let others = ["20.6.0", "20.20.2", "22.13.0", "26.10.0"].map(|version| nodes.join(version));
    others.iter().chain([&input("node24")]).map(|prefix| prefix.join("env/bin")).collect()
}

#[test]
#[ignore = "needs scripts/inputs"]
fn an_odd_manifest_is_refused_or_widens_the_roots_only_if_some_node_leaves() {
    let cases = dependencies(2, 600);
    let by_node: Vec<Vec<Resolution>> =
        releases().iter().map(|bin| ask(&bin.join("node"), "node".as_ref(), &cases)).collect();
    let (mut disputed, mut disputed_and_verified) = (0, 0);
    for (case, (world, text)) in cases.iter().enumerate() {
        let truths = Vec::from_iter(by_node.iter().map(|truths| &truths[case]));
        let files = || truths.iter().flat_map(|truth| &truth.files);
        let outcome = covers(world, text, files());
        let expected = match files().any(|file| file.ends_with("out.js")) {
            true => None,
            false => Some(if files().all(|file| file.starts_with(world.path(ROOT))) { 2 } else { 3 }),
        };
        // These lead out as a path or as a URL, and then to no file, unless someone makes one.
        let leads_nowhere = outcome.is_none() && (text.contains("%2e") || text.contains("\"/.."));
        let is_moot = leads_nowhere || truths.iter().any(|truth| truth.rejects);
        assert!(outcome == expected || is_moot, "{text}: {outcome:?}, and the Nodes say {truths:#?}");
        if truths.iter().any(|truth| *truth != truths[0]) {
            disputed += 1;
            disputed_and_verified += usize::from(outcome.is_some());
        }
    }
    println!("the Nodes differ on {disputed} of {} manifests; {disputed_and_verified} verify", cases.len());
    assert!(disputed_and_verified > 50 && disputed - disputed_and_verified > 50);
}

/// What npm takes a package for. See `manifests.mjs`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    name: Option<String>,
    version: Option<String>,
    target: Option<String>,
    postinstall: Option<String>,
    lacks_required: bool,
}

fn assert_owners_are_read_as_by(node: &Path, npm: &Path, seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let mut case = || {
        let first = r#""name":"@acme/cli","version":"1.0.0","bin":{"acme":"bin/cli.js"}"#;
        let (world, text) = (World::new(), manifest(random, first, OWNER_MEMBERS));
        world.write(root("package.json"), &text);
        (world, text)
    };
    let cases = Vec::from_iter((0..150).map(|_| case()));
    let (mut verified, mut scripts) = (0, 0);
    for ((world, text), npm) in cases.iter().zip(ask::<Description>(node, npm, &cases)) {
        let is_honest = npm.name.as_deref() == Some(PACKAGE)
            && npm.version.is_some()
            && npm.target.as_deref() == Some("bin/cli.js")
            && !npm.lacks_required;
        match treeseal::verify(&world.request()) {
            Ok(ours) => {
                let owner = &ours.report().packages[0];
                let postinstall = owner.install_scripts.get("postinstall").cloned();
                assert!(is_honest, "{text}: {npm:?}");
                assert_eq!((&owner.version, &postinstall), (&npm.version, &npm.postinstall), "{text}");
                verified += 1;
                scripts += usize::from(postinstall.is_some());
            }
            Err(refusal) => assert!(!is_honest, "{text}: {npm:?}\n{refusal}"),
        }
    }
    assert!((40..130).contains(&verified) && scripts > 5, "{verified} verified, {scripts} with a script");
}

#[test]
fn an_odd_owner_is_read_as_npm_reads_it() {
    assert_owners_are_read_as_by(&which("node"), &which("npm"), 1);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn an_odd_owner_is_read_as_each_npm_reads_it() {
    for (seed, bin) in (2..).zip(releases()) {
        assert_owners_are_read_as_by(&bin.join("node"), &bin.join("npm").canonicalize().unwrap(), seed);
    }
}
