//! What GitHub's code scanning requires of a log.

use std::collections::BTreeSet;
use std::fs;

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
    let path = place["artifactLocation"]["uri"].as_str().unwrap().replace("%20", " ");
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
