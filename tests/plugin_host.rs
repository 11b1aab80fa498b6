//! `treeseal plugin` against the real OpenClaw: its functions, its types and its own plugins.

mod common;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{Ran, World, input};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use treeseal::Code;
use treeseal::plugin::{Plugin, Registration};

/// Defines `exported(prefix, name)`, since the host's chunks and exports have generated names.
const PRELUDE: &str = r#"
    import fs from "node:fs";
    const [dist, file] = process.argv.slice(1);
    const input = JSON.parse(fs.readFileSync(file, "utf8"));
    async function exported(prefix, name) {
      for (const chunk of fs.readdirSync(dist).filter((it) => it.startsWith(prefix) && it.endsWith(".mjs"))) {
        const found = Object.values(await import(`${dist}/${chunk}`)).find((it) => it?.name === name);
        if (found) return found;
      }
      throw new Error(`the host has no ${name}`);
    }
"#;

fn dist() -> PathBuf {
    input("openclaw").join("lib/node_modules/openclaw/dist")
}

/// Runs the body of an async function beside the host, with `data` as `input`.
fn ask_host(world: &World, body: &str, data: Value) -> Vec<Value> {
    let script = format!("{PRELUDE} console.log(JSON.stringify(await (async () => {{ {body} }})()));");
    let mut node = Command::new(input("node24").join("env/bin/node"));
    node.env_clear().envs(&world.env).args(["--input-type=module", "-e", &script]);
    let ran = Ran::of(node.arg(dist()).arg(world.write("input.json", data.to_string())));
    ran.json().as_array().unwrap().clone()
}

/// The codes of the findings on the package.json in a folder.
fn package_codes(world: &World, folder: &Path, host: Option<&str>) -> BTreeSet<Code> {
    let plugin =
        Plugin { folder: folder.into(), host_version: host.map(|it| it.parse().unwrap()), backend: None };
    let findings = plugin.check(&world.request()).unwrap().findings;
    findings.iter().filter(|it| it.path.ends_with("/package.json")).map(|it| it.code).collect()
}

fn samples<S: Strategy>(count: usize, strategy: S) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

const HOST: &str = r"(0|2026|2026|2027)\.[019]\.[016](-[012]|-(alpha|beta|RC|dev)\.[12]|-beta)?(\+b)?";

/// Pairs of a host version and a field's text, with our answer and that of the host's function.
fn answers(field: [&str; 2], texts: &str, host_says: &str) -> Vec<(String, bool, bool)> {
    let world = World::empty();
    let cases = samples(6000, (HOST, texts));
    let theirs = ask_host(&world, host_says, json!(cases));
    assert_eq!(theirs.len(), cases.len());
    world.write("plugin/index.js", "");
    let answer = |((host, text), theirs): ((String, String), Value)| {
        let package = json!({ "openclaw": { "extensions": ["index.js"], field[0]: { field[1]: text } } });
        world.write("plugin/package.json", package.to_string());
        let ours = package_codes(&world, "plugin".as_ref(), Some(&host)).is_empty();
        (format!("{text:?} on {host}"), ours, theirs == true)
    };
    cases.into_iter().zip(theirs).map(answer).collect()
}

#[track_caller]
fn assert_agreement(answers: &[(String, bool, bool)]) {
    let differing: Vec<_> = answers.iter().filter(|(_, ours, theirs)| ours != theirs).collect();
    assert!(
        differing.is_empty(),
        "{} (case, ours, theirs): {:?}",
        differing.len(),
        &differing[..differing.len().min(30)]
    );
    let accepted = answers.iter().filter(|(_, ours, _)| *ours).count();
    assert!((answers.len() / 50..answers.len() * 49 / 50).contains(&accepted), "one-sided: {accepted}");
}

const SATISFIES: &str = r#"
    const satisfies = await exported("package-compat-", "satisfiesPluginApiRange");
    return input.map(([host, range]) => satisfies(host, range));
"#;

#[test]
#[ignore = "needs scripts/inputs"]
fn ranges_mean_what_they_do_to_the_host() {
    let term = format!(r"(>=|>=|<=|>|<|=|\^|~|)v?({HOST}|{HOST}|(0|2026|[x*])(\.[019X]){{0,2}})");
    let ranges = format!(r"{term}(( | |  | \|\| | - ){term})?");
    assert_agreement(&answers(["compat", "pluginApi"], &ranges, SATISFIES));
}

#[test]
#[ignore = "needs scripts/inputs"]
fn no_garbled_range_passes_that_the_host_refuses() {
    let answers =
        answers(["compat", "pluginApi"], r"(2026|2026\.9|\.6|\.0|[-+.<>=^~vVx*01 ]){1,6}", SATISFIES);
    let passed: Vec<_> = answers.iter().filter(|(_, ours, _)| *ours).collect();
    assert!(passed.len() > 100);
    assert_eq!(passed.iter().find(|(_, _, theirs)| !theirs), None);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn minimums_mean_what_they_do_to_the_host() {
    for (field, bare) in [(["compat", "minGatewayVersion"], true), (["install", "minHostVersion"], false)] {
        let host_says = format!(
            r#"const check = await exported("min-host-version-", "checkMinHostVersion");
            return input.map(([currentVersion, minHostVersion]) =>
              check({{ currentVersion, minHostVersion, allowLegacyBareSemver: {bare} }}).ok);"#
        );
        let minimums = format!(r" ?(>=|>=|>=|||>|>= |v)({HOST}|{HOST}|2026\.0?9(\.6)?)");
        assert_agreement(&answers(field, &minimums, &host_says));
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn entries_resolve_as_in_the_hosts_installer() {
    let world = World::empty();
    world.write("outside/a.js", "");
    let path = r"(\./|\./|||\.\./outside/)(src/|dist/|dist/src/)?a\.(js|ts|ts|mts|mjs)";
    let file = (r"(src/|dist/|dist/src/)?a\.(js|ts|mts|mjs)", 0..8);
    let strategy =
        (path, prop::option::weighted(0.3, path), any::<bool>(), prop::collection::vec(file, 0..10));
    let mut cases = Vec::new();
    for (index, (source, built, private, files)) in samples(600, strategy).into_iter().enumerate() {
        let folder = world.path(index.to_string());
        let entries = json!({ "extensions": [source], "runtimeExtensions": Vec::from_iter(built) });
        let package = json!({ "private": private, "openclaw": entries });
        world.write(folder.join("package.json"), package.to_string());
        for (name, kind) in files {
            match kind {
                0 => world.link(folder.join(name), world.path("outside/a.js")),
                1 => world.link(folder.join(name), folder.join("package.json")),
                _ => world.write(folder.join(name), ""),
            };
        }
        cases.push((folder, package));
    }
    let host_says = r#"
        const validate = await exported("package-entry-resolution-", "validatePackageExtensionEntriesForInstall");
        return Promise.all(input.map(async ([packageDir, manifest]) => (await validate({
          packageDir, manifest, extensions: manifest.openclaw.extensions, allowSourceTypeScriptEntries: manifest.private,
        })).ok));
    "#;
    let answer = |((folder, package), theirs): (&(PathBuf, Value), Value)| {
        (format!("{folder:?} {package}"), package_codes(&world, folder, None).is_empty(), theirs == true)
    };
    let theirs = ask_host(&world, host_says, json!(cases));
    assert_agreement(&cases.iter().zip(theirs).map(answer).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs scripts/inputs"]
fn the_hosts_own_backends_pass() {
    let mut world = World::empty();
    let folders =
        [input("clis").join("bin"), input("claude-native").join("bin"), input("node24").join("env/bin")];
    world.env.insert("PATH".into(), std::env::join_paths(folders).unwrap().into_string().unwrap());
    let host_says = r#"
        const registrationData = (backend) => JSON.stringify(backend, (_, it) => (typeof it === "function" ? "[function]" : it));
        const found = [];
        for (const name of fs.readdirSync(`${dist}/extensions`)) {
          const folder = `${dist}/extensions/${name}`, manifest = `${folder}/openclaw.plugin.json`;
          if (!fs.existsSync(manifest) || !JSON.parse(fs.readFileSync(manifest, "utf8")).cliBackends) continue;
          const registerCliBackend = (backend) => found.push([folder, registrationData(backend)]);
          const api = new Proxy({ registerCliBackend }, { get: (known, key) => known[key] ?? (() => {}) });
          (await import(`${folder}/setup-api.js`)).default.register(api);
        }
        return found;
    "#;
    let mut owners = Vec::new();
    for found in ask_host(&world, host_says, Value::Null) {
        world.write("backend.json", found[1].as_str().unwrap());
        let folder = found[0].as_str().unwrap();
        let ran =
            world.run(&["plugin", folder, "--host-version=2026.9.6", "--backend=backend.json", "--json"]);
        assert_eq!(ran.status, Some(0), "{ran:?}");
        owners.push(ran.json()["verification"]["declaration"]["packageName"].clone());
    }
    assert_eq!(owners, ["@anthropic-ai/claude-code", "@google/gemini-cli"]);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn every_field_and_value_of_the_hosts_types_is_known() {
    let world = World::empty();
    let host_says = r#"
        const file = fs.readdirSync(dist).find((it) => /^cli-backend\.types-.*\.d\.ts$/.test(it));
        const types = fs.readFileSync(`${dist}/${file}`, "utf8");
        const declared = (name) => types.match(new RegExp(`^type ${name} = (\\{\\n[^]*?\\n\\}|.*);$`, "m"))?.[1];
        const fields = (name) => [...declared(name).matchAll(/^  (\w+)\??: (.*)$/gm)].flatMap(([, key, type]) => {
          const resolved = declared(type.match(/^\w*/)[0]) ?? type;
          const values = resolved.startsWith('"') ? resolved.match(/"[^"]*"/g).map((it) => JSON.parse(it)) : [null];
          return values.map((value) => [name, key, value]);
        });
        return [...fields("CliBackendConfig"), ...fields("CliBackendPluginBase")];
    "#;
    let fields = ask_host(&world, host_says, Value::Null);
    assert!(fields.len() > 70, "{}", fields.len());
    for field in fields {
        let (key, value) = (field[1].as_str().unwrap(), &field[2]);
        let backend = if field[0] == "CliBackendConfig" {
            json!({ "config": { key: value } })
        } else {
            json!({ key: value })
        };
        let backend = Some(Registration::parse("backend", &backend.to_string()).unwrap());
        let report =
            Plugin { folder: world.dir.clone(), host_version: None, backend }.check(&world.request());
        let fault = if value.is_null() { format!("{key} is not a field") } else { format!("{key} is ") };
        assert_eq!(report.unwrap().findings.iter().find(|it| it.message.contains(&fault)), None);
    }
}
