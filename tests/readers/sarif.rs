//! What GitHub's code scanning requires of a log.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{PACKAGE, Ran, World, root};

const SEAL: &str = "repository/trusted seals/acme.seal";

/// An install that has changed in every way since it was sealed into a repository.
fn drifted() -> World {
    let world = World::new();
    for name in ["edited", "kept", "removed", "upgraded"] {
        world.package(root(&format!("node_modules/{name}")), name, json!({}));
    }
    world.write("repository/.git/HEAD", "");
    world.clear(SEAL);
    assert_eq!(world.run(&["seal", "acme", "--package", PACKAGE, "-o", SEAL]).status, Some(0));

    world.write(root("node_modules/edited/index.js"), "edited");
    world.package(root("node_modules/upgraded"), "upgraded", json!({ "version": "2.0.0" }));
    world.package(
        root("node_modules/kept/node_modules/added"),
        "added",
        json!({ "scripts": { "install": "x" } }),
    );
    fs::remove_dir_all(world.path(root("node_modules/removed"))).unwrap();
    world.native("runtime/node", "false");
    world
}

/// The run that a command reports from a folder inside the repository.
fn scan(world: &World, args: &[&str]) -> Value {
    let mut command = world.command(&[args, &["--format", "sarif"]].concat());
    let ran = Ran::of(command.current_dir(world.path(SEAL).parent().unwrap()));
    assert_eq!(ran.status, Some(1), "{ran:?}");
    ran.json()["runs"][0].take()
}

fn results(run: &Value) -> impl Iterator<Item = &Value> {
    run["results"].as_array().unwrap().iter()
}

fn fingerprints(run: &Value) -> BTreeSet<&str> {
    results(run).map(|it| it["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap()).collect()
}

/// The text that a result's region covers, found as code scanning finds it.
fn marked(world: &World, result: &Value) -> String {
    let place = &result["locations"][0]["physicalLocation"];
    let uri = place["artifactLocation"]["uri"].as_str().unwrap();
    let path = percent_encoding::percent_decode_str(uri).decode_utf8().unwrap().into_owned();
    assert!(!path.contains(':') && !path.starts_with('/'), "{path} is not named from the repository");
    let at = |key: &str| place["region"][key].as_u64().unwrap() as usize - 1;
    let text = fs::read_to_string(world.path("repository").join(path)).unwrap();
    assert_eq!(at("startLine"), at("endLine"));
    text.lines().nth(at("startLine")).unwrap()[at("startColumn")..at("endColumn")].to_owned()
}

#[test]
fn each_change_is_a_result_on_its_own_line_of_the_seal() {
    let world = drifted();
    let run = scan(&world, &["check", "acme.seal"]);
    let expected = [
        ("upgraded 1.0.0 is now upgraded 2.0.0", r#"package {"folder":"node_modules/upgraded""#),
        (
            "added 1.0.0 was added. Files: added index.js, added package.json. New install scripts: install",
            r#"package {"folder":"node_modules/kept""#,
        ),
        ("removed 1.0.0 was removed", r#"package {"folder":"node_modules/removed""#),
        (
            "edited 1.0.0 changed without a new version. Files: changed index.js",
            r#"package {"folder":"node_modules/edited""#,
        ),
        ("interpreter was", "interpreter "),
    ];
    assert_eq!(results(&run).count(), expected.len());
    for (result, (message, line)) in results(&run).zip(expected) {
        assert_eq!(result["ruleId"], "seal-mismatch");
        assert!(
            result["message"]["text"].as_str().unwrap().starts_with(&format!("acme: {message}")),
            "{result}"
        );
        assert!(marked(&world, result).starts_with(line), "{result}");
    }
}

#[test]
fn a_refusal_under_a_seal_points_at_the_seal_and_names_the_installed_file() {
    let world = drifted();
    world.link(root("lib/link.js"), "/elsewhere");
    let run = scan(&world, &["check", "acme.seal"]);
    let result = results(&run).find(|it| it["ruleId"] == "redirecting-symlink").unwrap();
    assert_eq!(marked(&world, result), r#"command "acme""#);
    let installed = &result["relatedLocations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert!(installed.as_str().unwrap().ends_with("/cli/lib/link.js"), "{installed}");
}

#[test]
fn fingerprints_tell_results_apart_and_outlast_the_machine_and_further_edits() {
    let (here, there) = (drifted(), drifted());
    there.write(root("node_modules/edited/more.js"), "");
    let runs = [&here, &there].map(|world| scan(world, &["check", "acme.seal"]));
    assert_eq!(fingerprints(&runs[0]).len(), 5);
    assert_eq!(fingerprints(&runs[0]), fingerprints(&runs[1]));

    let runs = [&here, &there].map(|world| {
        world.link(root("one.js"), "/elsewhere");
        world.link(root("two.js"), "/elsewhere");
        scan(world, &["verify", "acme", "--package", PACKAGE])
    });
    assert_eq!(fingerprints(&runs[0]).len(), 2);
    assert_eq!(fingerprints(&runs[0]), fingerprints(&runs[1]));
}

#[test]
fn every_rule_has_a_security_severity_and_every_result_a_region() {
    let run = scan(&drifted(), &["verify", "missing", "--package", PACKAGE]);
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        let severity: f32 = rule["properties"]["security-severity"].as_str().unwrap().parse().unwrap();
        assert!((0.1..=10.0).contains(&severity) && rule["properties"]["tags"][0] == "security", "{rule}");
        for key in ["shortDescription", "fullDescription"] {
            assert!((1..=1024).contains(&rule[key]["text"].as_str().unwrap().len()), "{rule}");
        }
    }
    let region = &run["results"][0]["locations"][0]["physicalLocation"]["region"];
    assert_eq!(region, &json!({ "startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1 }));
}

#[test]
fn a_seal_from_a_pipe_is_not_read_again() {
    let world = drifted();
    world.fifo("pipe");
    let run = std::thread::scope(|scope| {
        scope.spawn(|| fs::write(world.path("pipe"), fs::read(world.path(SEAL)).unwrap()).unwrap());
        scan(&world, &["check", &world.text("pipe")])
    });
    assert_eq!(fingerprints(&run).len(), 5);
    let uri = &run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert!(uri.as_str().unwrap().ends_with("/%40acme/cli"), "{uri}");
}

#[test]
fn under_an_approval_a_package_and_the_runtime_are_a_result_each() {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "inner": "1" }, "bundleDependencies": ["inner"] }));
    world.package(root("node_modules/inner"), "inner", json!({}));
    world.write("repository/.git/HEAD", "");
    world.clear(SEAL);
    let mut tar = Command::new("tar");
    tar.current_dir(&world.dir).args(["-czf", "acme.tgz", "-C", &root(".."), "cli"]);
    assert!(tar.status().unwrap().success());
    let trust = world.text("repository/trust");
    let approved =
        world.run(&["approve", "acme", "--package", PACKAGE, "--tarball", "acme.tgz", "--trust", &trust]);
    assert_eq!(approved.status, Some(0), "{approved:?}");

    world.write(root("node_modules/inner/index.js"), "edited");
    world.native("runtime/node", "false");
    let run = scan(&world, &["check", "--trust", &trust]);
    let [package, runtime] = results(&run).collect::<Vec<_>>()[..] else { panic!("{:#}", run["results"]) };
    assert!(marked(&world, package).starts_with(r#"package {"folder":"node_modules/inner""#), "{package}");
    assert!(runtime["message"]["text"].as_str().unwrap().contains("is not approved"), "{runtime}");
    assert!(marked(&world, runtime).starts_with("command "), "{runtime}");
}
