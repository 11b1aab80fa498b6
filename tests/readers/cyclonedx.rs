//! The bill of materials, and what Trivy and Syft make of it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{PACKAGE, Ran, World, input, root};

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn set<const N: usize>(items: [&str; N]) -> BTreeSet<String> {
    items.map(String::from).into()
}

fn named<'a>(bom: &'a Value, name: &str) -> &'a Value {
    list(&bom["components"]).find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name} in {bom:#}"))
}

/// Every edge as `from > to`, by name and version. It fails on a reference that is repeated or leads nowhere.
fn edges(bom: &Value) -> BTreeSet<String> {
    let all: Vec<&Value> = list(&bom["components"]).chain([&bom["metadata"]["component"]]).collect();
    let label = |reference: &Value| {
        let found: Vec<_> = all.iter().filter(|it| it["bom-ref"] == *reference).collect();
        assert!(found.len() == 1 && found[0].get("components").is_none(), "{reference} in {bom:#}");
        let name =
            if *reference == bom["metadata"]["component"]["bom-ref"] { "*" } else { text(&found[0]["name"]) };
        format!("{name} {}", text(&found[0]["version"])).trim().to_owned()
    };
    assert_eq!(list(&bom["dependencies"]).count(), all.len());
    let pairs = list(&bom["dependencies"]).flat_map(|it| list(&it["dependsOn"]).map(|to| (&it["ref"], to)));
    pairs.map(|(from, to)| format!("{} > {}", label(from), label(to))).collect()
}

fn bom(world: &World, args: &[&str]) -> Value {
    let ran = world.run(&[args, &["--package", PACKAGE, "--format", "cyclonedx"]].concat());
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran.json()
}

/// Two versions of one package, packages that nothing declares, and an addon.
fn install() -> World {
    let world = World::new();
    world.manifest(json!({ "license": "Apache-2.0", "dependencies": { "a": "1", "b": "1" } }));
    for (folder, name, fields) in [
        ("a", "a", json!({ "license": "(MIT OR CC0-1.0)", "dependencies": { "b": "2" } })),
        ("a/node_modules/b", "b", json!({ "version": "2.0.0", "license": { "type": "ISC" } })),
        ("b", "b", json!({ "licenses": [{ "type": "MIT" }, "BSD-2-Clause"], "dependencies": { "a": "1" } })),
        ("stray", "stray", json!({ "license": "SEE LICENSE IN a OR b" })),
        ("unlicensed", "unlicensed", json!({ "license": 7, "licenses": [] })),
    ] {
        world.package(root(&format!("node_modules/{folder}")), name, fields);
    }
    world.native(root("node_modules/a/build/a.node"), "true");
    world
}

#[test]
fn the_graph_follows_what_resolves_and_reaches_every_component() {
    let expected = set([
        "* > acme",
        "acme > @acme/cli 1.0.0",
        "acme > node",
        "@acme/cli 1.0.0 > a 1.0.0",
        "@acme/cli 1.0.0 > b 1.0.0",
        "@acme/cli 1.0.0 > stray 1.0.0",
        "@acme/cli 1.0.0 > unlicensed 1.0.0",
        "a 1.0.0 > b 2.0.0",
        "a 1.0.0 > a.node",
        "b 1.0.0 > a 1.0.0",
    ]);
    assert_eq!(edges(&bom(&install(), &["verify", "acme"])), expected);
}

#[test]
fn what_two_commands_share_is_listed_once() {
    let world = install();
    let [one, two] =
        [&["audit", "acme"][..], &["audit", "acme", "bin/acme"]].map(|args| edges(&bom(&world, args)));
    assert_eq!(&two - &one, set(["* > bin/acme", "bin/acme > @acme/cli 1.0.0", "bin/acme > node"]));
}

#[test]
fn licences_are_read_in_each_form_and_stay_out_of_seals() {
    let world = install();
    let bom = bom(&world, &["verify", "acme"]);
    let licences = list(&bom["components"]).filter(|it| it["type"] == "library").map(|it| &it["licenses"][0]);
    let stated: Vec<_> = licences.map(|it| (text(&it["license"]["name"]), text(&it["expression"]))).collect();
    let expected = [
        ("Apache-2.0", ""),
        ("", "(MIT OR CC0-1.0)"),
        ("ISC", ""),
        ("", "MIT OR BSD-2-Clause"),
        ("SEE LICENSE IN a OR b", ""),
        ("", ""),
    ];
    assert_eq!(stated, expected);

    assert_eq!(world.run(&["seal", "acme", "--package", PACKAGE, "-o", "seal"]).status, Some(0));
    assert!(!fs::read_to_string(world.path("seal")).unwrap().contains("Apache"));
}

fn hashes_of(file: impl AsRef<Path>) -> Value {
    json!([{ "alg": "BLAKE3", "content": blake3::hash(&fs::read(file).unwrap()).to_hex().as_str() }])
}

#[test]
fn hashes_are_those_of_the_bytes() {
    let world = install();
    let bom = bom(&world, &["verify", "acme"]);
    assert_eq!(named(&bom, "node")["hashes"], hashes_of(world.path("runtime/node")));
    assert_eq!(named(&bom, "a.node")["hashes"], hashes_of(world.path(root("node_modules/a/build/a.node"))));

    let line = |name: &str| {
        let hashes = hashes_of(world.path(root("node_modules/stray")).join(name));
        format!("{}  {name}\n", text(&hashes[0]["content"]))
    };
    let listing = world.write("listing", line("index.js") + &line("package.json"));
    assert_eq!(named(&bom, "stray")["hashes"], hashes_of(listing));
}

#[test]
fn nodes_version_is_read_only_from_the_bytes_that_were_hashed() {
    let asked = Command::new("node").args(["--print", "process.versions.node"]).output().unwrap().stdout;
    let version = String::from_utf8(asked).unwrap().trim().to_owned();
    let real = bom(&World::running(""), &["verify", "acme"]);
    assert_eq!(named(&real, "node")["version"], version);
    assert_eq!(named(&real, "node")["cpe"], format!("cpe:2.3:a:nodejs:node.js:{version}:*:*:*:*:*:*:*"));
    assert!(
        text(&named(&real, "node")["purl"])
            .starts_with(&format!("pkg:generic/node@{version}?checksum=blake3:"))
    );

    let world = World::new();
    let program = fs::read(world.path("runtime/node")).unwrap();
    let install = |mark: &str| world.script("runtime/node", [&program, mark.as_bytes()].concat());
    install("node.js/v1.2.3\0");
    let verified = treeseal::verify(&world.request()).unwrap();
    assert_eq!(treeseal::trust::node_version(&verified.report().runtime).as_deref(), Some("1.2.3"));
    install("node.js/v9.9.9\0");
    assert_eq!(treeseal::trust::node_version(&verified.report().runtime), None);
}

#[test]
fn a_native_command_has_its_owners_purl_only_if_it_has_an_owner() {
    let world = World::new();
    let verify = ["verify", "acme", "--native", "acme"];
    world.manifest(json!({ "bin": { "acme": "acme" }, "license": "MIT" }));
    world.link("bin/acme", world.native(root("acme"), "true"));
    let owned = bom(&world, &verify);
    assert_eq!(named(&owned, PACKAGE)["purl"], "pkg:npm/%40acme/cli@1.0.0");
    assert_eq!(named(&owned, PACKAGE)["licenses"][0]["license"]["name"], "MIT");
    assert_eq!(edges(&owned), set(["* > acme", "acme > @acme/cli 1.0.0", "@acme/cli 1.0.0 > acme"]));

    let hashes = hashes_of(world.native("bin/acme", "true"));
    let lone = bom(&world, &verify);
    let purls: Vec<_> = list(&lone["components"]).filter_map(|it| it["purl"].as_str()).collect();
    assert_eq!(purls, [format!("pkg:generic/acme?checksum=blake3:{}", text(&hashes[0]["content"]))]);
}

/// What a reader prints as JSON, with no network and a home of its own.
fn read(world: &World, program: &str, args: &[&str]) -> Value {
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--net"])
        .arg(input("sbom-readers").join("env/bin").join(program))
        .args(args);
    let ran = Ran::of(
        command.current_dir(&world.dir).env("HOME", &world.dir).env("SYFT_CHECK_FOR_APP_UPDATE", "false"),
    );
    assert_eq!(ran.status, Some(0), "{}", ran.stderr);
    ran.json()
}

#[test]
#[ignore = "needs scripts/inputs"]
fn trivy_and_syft_find_every_package_of_real_installs() {
    let mut world = World::empty();
    let folders = [("gemini-large", "bin"), ("claude-native", "bin"), ("node24", "env/bin")];
    let path = std::env::join_paths(folders.map(|(name, bin)| input(name).join(bin))).unwrap();
    world.env.insert("PATH".into(), path.into_string().unwrap());
    let audit = |format| world.run(&["audit", "gemini", "claude", "--format", format]);
    world.write("bom.json", audit("cyclonedx").stdout);

    let audited = audit("json").json();
    let packages = list(&audited["commands"]).flat_map(|it| list(&it["packages"]));
    let release =
        |it: &Value, name: &str, version: &str| format!("{}@{}", text(&it[name]), text(&it[version]));
    let expected: BTreeSet<_> = packages.map(|it| release(it, "name", "version")).collect();
    assert!(expected.len() > 500 && expected.contains("@anthropic-ai/claude-code@2.1.358"), "{expected:?}");

    let offline = ["--offline-scan", "--skip-version-check", "--disable-telemetry"];
    let scan = ["sbom", "bom.json", "--scanners", "license", "--list-all-pkgs", "--format", "json"];
    let trivy = read(&world, "trivy", &[&scan[..], &offline].concat());
    let found: Vec<_> = list(&trivy["Results"]).flat_map(|it| list(&it["Packages"])).collect();
    assert_eq!(BTreeSet::from_iter(found.iter().map(|it| release(it, "Name", "Version"))), expected);
    let core = found.iter().find(|it| it["Name"] == "@google/gemini-cli-core").unwrap();
    assert!(list(&core["DependsOn"]).any(|it| text(it).starts_with("@google/genai@")), "{core}");
    assert!(found.iter().any(|it| it["Name"] == "@google/genai" && it["Licenses"] == json!(["Apache-2.0"])));

    let syft = read(&world, "syft", &["convert", "bom.json", "--output", "syft-json"]);
    let found: Vec<_> = list(&syft["artifacts"]).filter(|it| it["type"] == "npm").collect();
    assert_eq!(BTreeSet::from_iter(found.iter().map(|it| release(it, "name", "version"))), expected);
    let licensed = found.iter().filter(|it| !text(&it["licenses"][0]["spdxExpression"]).is_empty());
    assert!(licensed.count() > 500 && list(&syft["artifactRelationships"]).count() > 500);
}
