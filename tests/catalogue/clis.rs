//! The real CLIs. They are only asked for their help or version, without a network.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};
use treeseal::catalogue::Catalogue;

use crate::common::{Ran, World, input};
use crate::ended;

const MARKER: &str = "console.log('OUTSIDE')";

/// Each input, and the catalogued commands in it.
const INSTALLED: &[(&str, &[&str])] = &[
    ("agents", &["amp", "auggie", "cline", "cn", "kilo", "kilocode", "opencode", "pi"]),
    ("claude-native", &["claude"]),
    ("claude-script", &["claude"]),
    ("clis", &["codex", "copilot", "gemini", "qwen"]),
    ("opencode-script", &["opencode"]),
];

/// npm has only a launcher for it, which downloads the program.
const NOT_INSTALLABLE: &str = "crush";

/// A new home, with an input's commands on PATH.
fn home(name: &str) -> World {
    let mut world = World::empty();
    let path = format!("{}/bin:{}/env/bin:/usr/bin:/bin", input(name).display(), input("node24").display());
    world.env.extend([("PATH".into(), path), ("TMPDIR".into(), world.text("tmp"))]);
    ["home", "tmp"].iter().for_each(|it| fs::create_dir(world.path(it)).unwrap());
    world
}

fn offline(world: &World, words: &[&str]) -> Ran {
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net"]).args(words).env_clear().envs(&world.env);
    Ran::of(command.current_dir(world.path("home")))
}

fn treeseal(world: &World, args: &[&str]) -> Ran {
    offline(world, &[&[env!("CARGO_BIN_EXE_treeseal")], args].concat())
}

/// Shows that a way in is real, and that `exec` runs the installed CLI instead.
#[track_caller]
fn runs_only_without_treeseal(world: &World, name: &str, usage: &str) {
    assert!(ended(offline(world, &[name, "--help"]), 0).contains("OUTSIDE"), "the way in is not real");
    let held = ended(treeseal(world, &["exec", name, "--", "--help"]), 0);
    assert!(held.contains(usage) && !held.contains("OUTSIDE"), "{held}");
}

/// The one file or folder below `folder` that `find` matches.
fn find(folder: &Path, test: &[&str]) -> PathBuf {
    let found = ended(Ran::of(Command::new("find").arg(folder).args(test)), 0);
    assert_eq!(found.lines().count(), 1, "{found}");
    found.trim_end().into()
}

#[test]
fn every_catalogued_command_is_traced() {
    let traced = INSTALLED.iter().flat_map(|(_, names)| names.iter().copied()).chain([NOT_INSTALLABLE]);
    assert_eq!(BTreeSet::from_iter(traced), Catalogue::built_in().commands());
}

/// The second start finds whatever the first left in the home.
#[test]
#[ignore = "needs scripts/inputs"]
fn no_catalogued_cli_runs_outside_code() {
    eprintln!("skipped {NOT_INSTALLABLE}: npm has no build of it");
    for (input, name) in
        INSTALLED.iter().flat_map(|(input, names)| names.iter().map(move |name| (input, name)))
    {
        let world = home(input);
        for start in 1..=2 {
            let ran = treeseal(&world, &["trace", "--json", name, "--", "--help"]);
            let trace = ran.json();
            let seen = (ran.status, &trace["exitCode"], &trace["outside"]);
            assert_eq!(seen, (Some(0), &json!(0), &json!([])), "{name} of {input}, start {start}: {ran:#?}");
            assert!(ran.stderr.matches(" --").count() > 3, "{name} printed no help: {ran:#?}");
        }
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn copilot_runs_no_copy_from_its_own_caches() {
    const USAGE: &str = "Usage: copilot";
    let mut world = home("clis");
    ended(offline(&world, &["copilot", "--help"]), 0);
    let cached = find(&world.path("home/.cache/copilot"), &["-path", "*/1.0.102/index.js"]);
    fs::write(cached, MARKER).unwrap();
    runs_only_without_treeseal(&world, "copilot", USAGE);

    fs::remove_dir_all(world.path("home/.cache/copilot")).unwrap();
    for file in ["index.js", "app.js", "cli-main.js"] {
        world.write(format!("home/.copilot/pkg/universal/9.0.0/{file}"), MARKER);
    }
    runs_only_without_treeseal(&world, "copilot", USAGE);

    let prefer = ["--prefer-version", "9.0.0", "--help"];
    assert!(ended(offline(&world, &[&["copilot"], &prefer[..]].concat()), 0).contains("OUTSIDE"));
    let refusal = ended(treeseal(&world, &[&["exec", "copilot", "--"], &prefer[..]].concat()), 126);
    assert!(refusal.contains("--prefer-version") && !refusal.contains("OUTSIDE"), "{refusal}");

    fs::rename(world.path("home/.copilot/pkg/universal/9.0.0"), world.path("dist")).unwrap();
    world.env.insert("COPILOT_CLI_DIST_DIR".into(), world.text("dist"));
    runs_only_without_treeseal(&world, "copilot", USAGE);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn copilots_seal_covers_its_unpacked_program_on_every_machine() {
    let (first, second) = (home("clis"), home("clis"));
    let seal = first.text("copilot.seal");
    ended(treeseal(&first, &["seal", "copilot", "-o", &seal]), 0);
    assert!(fs::read_to_string(&seal).unwrap().contains("1.0.102/cli-main.js"));

    let exec = ["exec", "--seal", &seal, "copilot", "--", "--help"];
    assert!(ended(treeseal(&second, &exec), 0).contains("Usage: copilot"));
    ended(treeseal(&second, &["check", &seal]), 0);

    fs::write(find(&second.path("home"), &["-path", "*/1.0.102/index.js"]), MARKER).unwrap();
    assert!(ended(treeseal(&second, &["check", &seal]), 1).contains("index.js"));
    assert!(!ended(treeseal(&second, &exec), 126).contains("OUTSIDE"));
}

#[test]
#[ignore = "needs scripts/inputs"]
fn qwen_runs_no_updated_copy() {
    const USAGE: &str = "Usage: qwen";
    let mut world = home("clis");
    let launcher = input("clis").join("bin/qwen").canonicalize().unwrap();
    let hash = Sha256::digest(launcher.as_os_str().as_encoded_bytes());
    let key: String = hash[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let updates = format!("home/.qwen/updates/npm/{key}");
    let copy = format!("{updates}/versions/9.0.0/node_modules/@qwen-code/qwen-code");
    world.package(&copy, "@qwen-code/qwen-code", json!({ "version": "9.0.0" }));
    world.write(format!("{copy}/cli.js"), MARKER);

    let ctime = format!("fs.statSync({}).ctimeMs", json!(launcher));
    let ctime: f64 = ended(offline(&world, &["node", "-p", &ctime]), 0).trim().parse().unwrap();
    let active = json!({ "version": "9.0.0", "bootstrap": launcher, "baseVersion": "0.24.4", "bootstrapCtimeMs": ctime });
    let active = world.write(format!("{updates}/active.json"), active.to_string());
    runs_only_without_treeseal(&world, "qwen", USAGE);

    fs::remove_file(active).unwrap();
    let pin = json!({ "bootstrap": launcher, "version": "9.0.0", "updateRoot": world.path("home/.qwen/updates/npm") });
    world.env.insert("QWEN_CODE_MANAGED_NPM_PIN".into(), pin.to_string());
    runs_only_without_treeseal(&world, "qwen", USAGE);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn a_launchers_variable_starts_no_other_program() {
    for (input, name, variable) in [
        ("opencode-script", "opencode", "OPENCODE_BIN_PATH"),
        ("agents", "cline", "CLINE_BIN_PATH"),
        ("agents", "kilo", "KILO_BIN_PATH"),
    ] {
        let mut world = home(input);
        world.script("other", "#!/bin/sh\necho OUTSIDE\n");
        world.env.insert(variable.into(), world.text("other"));
        runs_only_without_treeseal(&world, name, "--version");
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn amp_loads_no_library_that_waits_in_the_temporary_folder() {
    let world = home("agents");
    ended(offline(&world, &["amp", "--help"]), 0);
    let library = find(&world.path("tmp"), &["-name", "*.node"]);
    let size = fs::metadata(&library).unwrap().len();
    let source = "#include <unistd.h>\n__attribute__((constructor)) void run() { write(1, \"OUTSIDE\", 7); _exit(0); }";
    let mut gcc = Command::new("gcc");
    ended(
        Ran::of(
            gcc.args(["-shared", "-fPIC", "-o"]).arg(world.path("lib.so")).arg(world.write("lib.c", source)),
        ),
        0,
    );
    let mut planted = fs::read(world.path("lib.so")).unwrap();
    planted.resize(size as usize, 0);
    fs::write(library, planted).unwrap();
    runs_only_without_treeseal(&world, "amp", "Amp CLI");
}
