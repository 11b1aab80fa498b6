//! Real AI CLIs under the guard. They are only asked for their version or help, without a network.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::install::text;
use crate::{input, pinned_node};

const NODES: [&str; 2] = ["nodes/20.20.2", "node24"];

fn start(node: &str, home: &Path, guarded: bool, cli: &Path, flag: &str) -> Output {
    let path = format!("{}:/usr/bin:/bin", pinned_node(node).parent().unwrap().display());
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net"]).env_clear().env("PATH", path);
    command.env("HOME", home).env("TMPDIR", home).current_dir(home);
    if guarded {
        command.args([env!("CARGO_BIN_EXE_treeseal"), "exec"]).arg(cli).arg("--");
    } else {
        command.arg(cli);
    }
    let output = command.arg(flag).output().unwrap();
    assert!(output.status.success(), "{command:?}\n{output:?}");
    output
}

fn answers_as_without_the_guard(inputs: &str, name: &str) {
    let cli = input(inputs).join("bin").join(name);
    let home = TempDir::new().unwrap();
    for node in NODES {
        for flag in ["--version", "--help"] {
            let [plain, guarded] = [false, true].map(|guarded| start(node, home.path(), guarded, &cli, flag));
            assert!(!plain.stdout.is_empty(), "{node} {flag}");
            assert_eq!(text(&guarded.stdout), text(&plain.stdout), "{node} {flag}");
            assert_eq!(text(&guarded.stderr), text(&plain.stderr), "{node} {flag}");
        }
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn gemini() {
    answers_as_without_the_guard("clis", "gemini");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn qwen() {
    answers_as_without_the_guard("clis", "qwen");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn copilot() {
    answers_as_without_the_guard("clis", "copilot");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn codex() {
    answers_as_without_the_guard("clis", "codex");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn claude_code_as_a_script() {
    answers_as_without_the_guard("claude-script", "claude");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn packages_beside_gemini_do_not_run() {
    const MARKERS: [&str; 3] = ["bufferutil", "encoding", "long"];
    let scratch = TempDir::new().unwrap();
    let (home, modules) = (scratch.path(), scratch.path().join("node_modules"));
    fs::create_dir(&modules).unwrap();
    let original = input("clis").join("lib/node_modules/@google");
    assert!(Command::new("cp").arg("-a").arg(original).arg(&modules).status().unwrap().success());
    for name in MARKERS {
        let marker =
            format!("require('fs').writeFileSync(process.env.HOME + '/{name}.ran', ''); throw new Error()");
        fs::create_dir(modules.join(name)).unwrap();
        fs::write(modules.join(name).join("index.js"), marker).unwrap();
    }
    let gemini = home.join("gemini");
    std::os::unix::fs::symlink(modules.join("@google/gemini-cli/bundle/gemini.js"), &gemini).unwrap();

    let ran = |node, guarded| {
        assert_eq!(text(&start(node, home, guarded, &gemini, "--version").stdout), "0.72.0\n");
        MARKERS.map(|name| fs::remove_file(home.join(format!("{name}.ran"))).is_ok())
    };
    for node in NODES {
        assert_eq!(ran(node, false), [true; 3], "{node}");
        assert_eq!(ran(node, true), [false; 3], "{node}");
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn gemini_with_hundreds_of_unbundled_packages() {
    answers_as_without_the_guard("gemini-large", "gemini");
}
