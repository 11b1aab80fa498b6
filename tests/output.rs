//! What the command prints, in each format.

mod common;

use std::process::{Command, Stdio};

use common::*;
use insta::assert_snapshot;
use serde_json::json;
use treeseal::Code;

const VERIFY: [&str; 4] = ["verify", "acme", "--package", PACKAGE];

fn verify(flags: &[&'static str]) -> Vec<&'static str> {
    [&VERIFY, flags].concat()
}

fn faulty() -> World {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "missing": "1" } }));
    world.link(root("lib/c.js"), "/etc/passwd");
    world.link(root("lib/d [x].js"), "a.js");
    world.package(root("node_modules/@s/odd"), "@s/odd", json!({ "version": "1.0.0+b/1" }));
    world.write(root("node_modules/nameless/package.json"), "{}");
    world
}

#[test]
fn verified() {
    assert_snapshot!(World::new().transcript(&VERIFY));
}

#[test]
fn refused() {
    assert_snapshot!(faulty().transcript(&VERIFY));
}

#[test]
fn undeclared() {
    assert_snapshot!(World::new().transcript(&["verify", "acme"]));
}

#[test]
fn json_report() {
    let world = World::new();
    let mut report = world.run(&verify(&["--json"])).json();
    report["fingerprint"].take();
    report["runtime"]["interpreter"]["digest"].take();
    report["runtime"]["systemLibraries"].take();
    assert_snapshot!(format!("{report:#}").replace(world.dir.to_str().unwrap(), ""));
}

#[test]
fn explain() {
    let world = World::empty();
    assert_snapshot!(world.transcript(&["explain", "unsafe-path"]));
    assert_eq!(world.run(&["explain"]).stdout.lines().count(), Code::ALL.len());
    assert_eq!(world.run(&["explain", "--json"]).json()["rules"][0]["code"], "no-declaration");
}

#[test]
fn the_exit_status_is_the_same_in_every_format() {
    for format in ["human", "json", "sarif", "cyclonedx"] {
        let args = verify(&["--format", format]);
        assert_eq!(
            (World::new().run(&args).status, faulty().run(&args).status),
            (Some(0), Some(1)),
            "{format}"
        );
    }
}

#[test]
fn bad_usage_and_unusable_files_name_their_cause() {
    let world = World::new();
    world.write("typo.json", "{ kind: 'bundled-package-tree', packagename: 'a' }");
    world.write("utf16.json", b"\xff\xfe{\0");
    for (args, cause) in [
        (&[][..], "Usage"),
        (&["verify"], "<COMMAND>"),
        (&["explain", "no-such-code"], "no-such-code"),
        (&["verify", "acme", "--package", "../a"], "not an npm package name"),
        (&["verify", "acme", "--native", "acme"], "--package"),
        (&["verify", "acme", "--policy", "missing.json"], "missing.json: No such file"),
        (&["verify", "acme", "--policy", "typo.json", "--json"], "`packagename`"),
        (&["verify", "acme", "--policy", "utf16.json"], "UTF-8"),
        (&["verify", "acme", "--policy", "/dev/zero"], "1 MiB"),
    ] {
        let ran = world.run(args);
        assert_eq!((ran.status, ran.stdout.as_str()), (Some(2), ""), "{args:?}");
        assert!(ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let mut world = World::new();
    let coloured = |world: &World| world.run(&VERIFY).stdout.contains("\x1b[");
    assert!(!coloured(&world));
    world.env.insert("CLICOLOR_FORCE".into(), "1".into());
    assert!(coloured(&world));
    world.env.insert("NO_COLOR".into(), "1".into());
    assert!(!coloured(&world));
}

#[test]
fn a_closed_pipe_changes_no_verdict() {
    let world = faulty();
    for (args, status) in [(&VERIFY[..], 1), (&["explain"], 0), (&["generate", "completions", "bash"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(world.command(args).stdout(writer));
        assert_eq!((ran.status, ran.stderr.as_str()), (Some(status), ""));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_is_an_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let ran = Ran::of(World::new().command(&VERIFY).stdout(full));
    assert!(ran.status == Some(2) && ran.stderr.contains("standard output"), "{ran:?}");
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let world = World::empty();
    assert!(world.run(&["generate", "completions", "zsh"]).stdout.contains("--bind-external"));
    assert_eq!(world.run(&["generate", "man", "man1"]).status, Some(0));
    assert!(std::fs::read_to_string(world.path("man1/treeseal-check.1")).unwrap().contains("\\-\\-all"));
}

#[test]
fn the_documented_rules_and_schema_are_current() {
    let rules = include_str!("../docs/rules.md");
    for rule in Code::ALL.iter().map(|code| code.rule()) {
        assert!(
            rules.contains(&format!("| `{}` | {} |", rule.code, rule.summary)),
            "docs/rules.md lacks {rule:?}"
        );
    }
    let schema = World::empty().run(&["generate", "schema"]).stdout;
    assert!(schema == include_str!("../docs/report.schema.json"), "run `treeseal generate schema` again");
}

#[test]
fn sarif_and_cyclonedx_name_rules_places_and_purls() {
    let world = faulty();
    let run = &world.run(&verify(&["--format", "sarif"])).json()["runs"][0];
    let result = &run["results"][1];
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        result["ruleId"]
    );
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(
        uri,
        &format!("file://{}/lib/node_modules/%40acme/cli/lib/d%20%5Bx%5D.js", world.dir.display())
    );

    let bom = world.run(&verify(&["--format", "cyclonedx"])).json();
    let libraries = bom["components"].as_array().unwrap().iter().filter(|it| it["type"] == "library");
    let purls: Vec<_> = libraries.map(|it| it["purl"].as_str()).collect();
    assert_eq!(purls, [Some("pkg:npm/%40acme/cli@1.0.0"), Some("pkg:npm/%40s/odd@1.0.0%2Bb%2F1"), None]);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn every_format_is_valid_by_its_schema() {
    let validates = |format: &str, document: &std::path::Path| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/common/validate.cjs");
        let mut node = Command::new("node");
        Ran::of(node.arg(script).arg(input("schemas")).arg(format).arg(document).stdin(Stdio::null()))
    };
    let (good, bad) = (World::new(), faulty());
    good.native(root("vendor/rg"), "true");
    good.run(&["seal", "acme", "--package", PACKAGE, "-o", "seal"]);
    let changed = ["check", "seal", "--interpreter", "other/node"];
    good.native("other/node", "false");
    for format in ["json", "sarif", "cyclonedx"] {
        let profiled = verify(&["--profile", "openclaw"]);
        for (world, args) in
            [(&good, &profiled[..]), (&good, &changed), (&bad, &VERIFY), (&bad, &["verify", "missing"])]
        {
            let document = world.write("document", world.run(&[args, &["--format", format]].concat()).stdout);
            let ran = validates(format, &document);
            assert_eq!(ran.status, Some(0), "{format} of {args:?}: {ran:?}");
        }
        assert_eq!(validates(format, &good.write("document", r#"{"version": true}"#)).status, Some(3));
    }
}
