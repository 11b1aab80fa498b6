//! `treeseal plugin`, on a plugin that is sound until a test changes one thing.

mod common;

use common::World;
use serde_json::{Value, json};

const PACKAGE: &str = "plugin/package.json";
const MANIFEST: &str = "plugin/openclaw.plugin.json";
const BACKEND: &str = "backend.json";
const CHECK: [&str; 6] = ["plugin", "plugin", "--host-version", "2026.9.6", "--backend", BACKEND];

fn sound() -> World {
    let world = World::new();
    let package = json!({ "name": "acme-plugin", "openclaw": {
        "extensions": ["./index.js"],
        "compat": { "pluginApi": ">=2026.3.24-beta.2", "minGatewayVersion": "2026.3.24-beta.2" },
        "install": { "minHostVersion": ">=2026.3.22" },
        "build": { "openclawVersion": "2026.3.24", "pluginSdkVersion": "2026.3.24" },
    }});
    let manifest = json!({
        "id": "acme", "configSchema": {}, "activation": { "onStartup": false },
        "cliBackends": ["acme-cli"], "setup": { "cliBackends": ["acme-cli"] },
    });
    let backend = json!({
        "id": "acme-cli",
        "config": { "command": "acme", "args": ["{prompt}"], "output": "text" },
        "runtimeArtifact": { "kind": "bundled-package-tree", "packageName": "@acme/cli", "entrypoint": "command" },
        "nativeToolMode": "selectable",
        "toolAvailabilityEnforcement": "execution-args",
        "resolveExecutionArgs": "[function]",
    });
    for (file, value) in [(PACKAGE, package), (MANIFEST, manifest), (BACKEND, backend)] {
        world.write(file, value.to_string());
    }
    world.write("plugin/index.js", "");
    world
}

/// Sets a dotted field in a JSON file to some JSON, or removes it for the empty text.
fn edit(world: &World, file: &str, field: &str, json: &str) {
    let mut document: Value = serde_json::from_slice(&std::fs::read(world.path(file)).unwrap()).unwrap();
    let mut keys: Vec<&str> = field.split('.').collect();
    let last = keys.pop().unwrap();
    let parent = keys.into_iter().fold(&mut document, |value, key| &mut value[key]);
    match json {
        "" => drop(parent.as_object_mut().unwrap().remove(last).unwrap()),
        _ => parent[last] = json.parse().unwrap(),
    }
    world.write(file, document.to_string());
}

/// Asserts a pass for the empty text, and otherwise one finding whose `code: message` holds it.
#[track_caller]
fn expect(world: &World, expected: &str) {
    let ran = world.run(&[&CHECK[..], &["--json"]].concat());
    let report = ran.json();
    let line = |it: &Value| format!("{}: {}", it["code"].as_str().unwrap(), it["message"].as_str().unwrap());
    let found: Vec<String> = report["findings"].as_array().unwrap().iter().map(line).collect();
    let (status, verdict) = if expected.is_empty() { (0, "verified") } else { (1, "refused") };
    assert!(found.len() == status && found.iter().all(|it| it.contains(expected)), "{expected}: {found:#?}");
    assert_eq!((ran.status, &report["verdict"]), (Some(status as i32), &json!(verdict)));
}

/// Each line is a field, its new JSON and what to expect, with ` | ` between them.
#[track_caller]
fn each_edit(file: &str, table: &str) {
    for line in table.trim().lines() {
        let cells: Vec<&str> = line.split(" |").map(str::trim).collect();
        let world = sound();
        edit(&world, file, cells[0], cells[1]);
        expect(&world, cells[2]);
    }
}

#[test]
fn package_fields() {
    each_edit(
        PACKAGE,
        r#"
        openclaw | | plugin-package: openclaw.extensions is missing
        openclaw | 1 | plugin-package: openclaw is 1; expected an object
        openclaw.extensions | [] | plugin-package: openclaw.extensions is an empty list
        openclaw.extensions | "./index.js" | expected a list
        openclaw.extensions | [" "] | openclaw.extensions[0] is " "
        openclaw.extensions | ["./gone.js"] | "./gone.js", does not exist
        openclaw.extensions | ["../backend.json"] | leaves the plugin's folder
        openclaw.extensions | ["index.js/a"] | is not a regular file
        openclaw.extensions | ["."] | is not a regular file
        openclaw.extensions | [" ../plugin/lib/../index.js "] |
        openclaw.runtimeExtensions | ["./gone.js"] | runtimeExtensions[0], "./gone.js", does not exist
        openclaw.runtimeExtensions | ["index.js", "index.js"] | they pair by position
        openclaw.runtimeExtensions | [] |
        openclaw.setupEntry | "../setup.js" | leaves the plugin's folder
        openclaw.runtimeSetupEntry | "index.js" | needs openclaw.setupEntry
        openclaw.compat | |
        openclaw.compat | null |
        openclaw.compat | [] | plugin-compat: openclaw.compat is an empty list
        openclaw.compat.pluginApi | null | plugin-compat: openclaw.compat.pluginApi is null
        openclaw.compat.pluginApi | "" | expected a range
        openclaw.compat.pluginApi | "2026.3||2026.9" | does not support `||`
        openclaw.compat.pluginApi | "2026.3.1 - 2027.1.1" | hyphen ranges
        openclaw.compat.pluginApi | ">= 2026.3.1" | without a space
        openclaw.compat.pluginApi | "2026.3" |
        openclaw.compat.pluginApi | "2026.3.1" | incompatible-host: openclaw.compat.pluginApi
        openclaw.compat.pluginApi | "<=2026.9" | excludes OpenClaw 2026.9.6
        openclaw.compat.minGatewayVersion | ">=2026.9.6" |
        openclaw.compat.minGatewayVersion | "2026.9.6-1" | incompatible-host
        openclaw.compat.minGatewayVersion | "2026.9" | plugin-compat
        openclaw.install.minHostVersion | "2026.3.22" | plugin-compat
        openclaw.install.minHostVersion | ">=2026.10.1" | incompatible-host
        openclaw.build.openclawVersion | "latest" | plugin-compat
        openclaw.build.pluginSdkVersion | "2027.1.1" |
        "#,
    );
}

#[test]
fn manifest_fields() {
    each_edit(
        MANIFEST,
        r#"
        id | | plugin-manifest: id is missing
        id | "Node-MCP" | keeps for itself
        configSchema | | configSchema is missing
        activation | | activation.onStartup is missing
        activation.onStartup | "false" | expected true or false
        setup | |
        setup.cliBackends | ["other"] | "other", which is not in cliBackends
        cliBackends | [" ACME-cli ", "second"] |
        "#,
    );
}

#[test]
fn registration_fields() {
    each_edit(
        BACKEND,
        r#"
        id | "other" | plugin-backend: id is "other", which is not in the manifest's
        config.command | | config.command is missing
        config.command | "absent" | command-not-found
        config.modelArgs | "-m" | config.modelArgs is not a field
        config.output | "xml" | expected "json" or "jsonl" or "text"
        config.args | [1] | config.args[0] is 1
        config.env | { "PATH": "/nowhere" } |
        config.reliability.watchdog.fresh.minMs | "1" | expected a number
        bundleMcpMode | "stdio" | bundleMcpMode is "stdio"
        bundleMcpMode | "gemini-system-settings" |
        toolAvailabilityEnforcement | | needs toolAvailabilityEnforcement
        toolAvailabilityEnforcement | "prepare-execution" | needs the hook prepareExecution
        resolveExecutionArgs | | needs the hook resolveExecutionArgs
        resolveExecutionArgs | true | expected a function
        manualCompaction | { "buildPrompt": "[function]", "validateOutput": "[function]", "input": "arg" } | needs ownsNative
        runtimeArtifact | | no-declaration: has no runtimeArtifact
        runtimeArtifact | ["bundled-package-tree", "@acme/cli", "command"] | expected an object
        runtimeArtifact.kind | "zip" | plugin-backend: runtimeArtifact is malformed
        runtimeArtifact.packageName | "other" | outside-launcher
        "#,
    );
}

#[test]
fn a_published_typescript_entry_needs_a_build() {
    let source = || {
        let world = sound();
        world.write("plugin/src/main.ts", "");
        edit(&world, PACKAGE, "openclaw.extensions", r#"["./src/main.ts"]"#);
        world
    };
    expect(&source(), r#"has no build of it, such as "./dist/main.js""#);
    for (field, json) in [("private", "true"), ("openclaw.runtimeExtensions", r#"["index.js"]"#)] {
        let world = source();
        edit(&world, PACKAGE, field, json);
        expect(&world, "");
    }
    for build in ["dist/main.js", "dist/src/main.mjs", "src/main.cjs"] {
        let world = source();
        world.write(format!("plugin/{build}"), "");
        world.clear("plugin/src/main.ts");
        expect(&world, "");
    }
}

#[test]
fn no_link_leads_to_an_entry() {
    let world = sound();
    world.write("plugin/real.js", "");
    for target in ["real.js", "../backend.json", "absent.js"] {
        world.link("plugin/index.js", target);
        expect(&world, r#"meets the link "index.js""#);
    }

    // A build does not excuse its source, even one that is not there.
    world.link("plugin/src", "../lib");
    edit(&world, PACKAGE, "openclaw.extensions", r#"["src/absent.ts"]"#);
    edit(&world, PACKAGE, "openclaw.runtimeExtensions", r#"["real.js"]"#);
    expect(&world, r#"meets the link "src""#);
}

#[test]
fn files_as_people_save_them() {
    let world = sound();
    let with_bom = |file| {
        world.write(file, format!("\u{feff}{}\r\n", std::fs::read_to_string(world.path(file)).unwrap()));
    };
    world.write(
        MANIFEST,
        "// JSON5\r\n{ id: 'a\\\r\nb', configSchema: {}, cliBackends: ['acme-cli',], activation: { onStartup: true } }",
    );
    with_bom(MANIFEST);
    with_bom(BACKEND);
    expect(&world, "");
    with_bom(PACKAGE);
    expect(&world, "byte order mark");
}

#[test]
fn unusable_documents_are_findings() {
    for (file, code) in [(PACKAGE, "plugin-package"), (MANIFEST, "plugin-manifest")] {
        let world = sound();
        for text in [
            "",
            "[]",
            "null",
            "{ a-b: 1 }",
            "{ \"a\": \"b\r\nc\" }",
            r#"{ "a": 1 "b": 2 }"#,
            &r#"{"a":"#.repeat(20_000),
        ] {
            world.write(file, text);
            expect(&world, &format!("{code}: is malformed"));
        }
        world.write(file, " ".repeat(5 << 20));
        expect(&world, &format!("{code}: has 5,242,880 bytes, and the limit is"));
        world.fifo(file);
        expect(&world, &format!("{code}: is not a regular file"));
        world.clear(file);
        expect(&world, &format!("{code}: does not exist"));
    }
}

#[test]
fn unusable_arguments_have_no_verdict() {
    let world = sound();
    world.write("list.json", "[]");
    for (args, cause) in [
        (&["absent"][..], "absent is not a folder"),
        (&[PACKAGE], "is not a folder"),
        (&["plugin", "--backend", "absent.json"], "absent.json: "),
        (&["plugin", "--backend", "list.json"], "list.json: "),
        (&["plugin", "--host-version", "2026.9"], "such as 2026.9.6"),
        (&["plugin", "--package", "other"], "no flag can replace it"),
    ] {
        let ran = world.run(&[&["plugin", "--json"], args].concat());
        assert!(ran.status == Some(2) && ran.stdout.is_empty() && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn reports_every_fault_and_what_was_left_unchecked() {
    let world = sound();
    let mut transcripts = vec![world.transcript(&CHECK), world.transcript(&["plugin", "plugin"])];
    edit(&world, PACKAGE, "openclaw.compat.pluginApi", r#""^2027.1.1""#);
    edit(&world, MANIFEST, "cliBackends", r#"["\u001b[2Jother"]"#);
    edit(&world, BACKEND, "config.in\nput", "1");
    world.fifo(common::root("pipe"));
    transcripts.push(world.transcript(&CHECK));
    insta::assert_snapshot!("report", transcripts.join("\n"));

    let sarif = world.run(&[&CHECK[..], &["--format", "sarif"]].concat());
    assert_eq!((sarif.status, sarif.json()["runs"][0]["results"].as_array().unwrap().len()), (Some(1), 5));
}
