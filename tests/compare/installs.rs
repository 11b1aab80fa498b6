//! Real CLIs against the tarballs that this machine's `npm` fetches.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::{Ran, World, input};
use crate::published::{differs, list, passes};

fn compare(command: impl AsRef<Path>, flags: &[&str]) -> Ran {
    let mut treeseal = Command::new(env!("CARGO_BIN_EXE_treeseal"));
    Ran::of(treeseal.args(["compare", "--json"]).arg(command.as_ref()).args(flags))
}

#[test]
#[ignore = "needs scripts/inputs and a registry"]
fn fresh_installs_raise_no_alarm() {
    for command in ["gemini", "codex", "qwen", "copilot"] {
        passes(&compare(input("clis").join("bin").join(command), &[]));
    }
    passes(&compare(input("claude-script").join("bin/claude"), &[]));
    assert_eq!(
        passes(&compare(input("claude-native").join("bin/claude"), &[])),
        ["install-script bin/claude.exe"]
    );
}

/// OpenClaw deletes a published marker in its install script, or when it first starts.
#[test]
#[ignore = "needs scripts/inputs and a registry"]
fn openclaw_differs_at_most_by_the_marker_that_it_deletes() {
    let marker = "lib/node_modules/openclaw/.openclaw-lifecycle-pending";
    let ran = compare(input("openclaw").join("bin/openclaw"), &["--package", "openclaw"]);
    if input("openclaw").join(marker).exists() {
        passes(&ran);
    } else {
        differs(&ran, &[(marker, "was removed")]);
    }
}

#[test]
#[ignore = "needs scripts/inputs and a registry"]
fn other_installers_raise_no_alarm() {
    let layouts = input("layouts");
    for project in ["npm-gemini", "pnpm10-gemini", "pnpm12-gemini", "yarn", "bun"] {
        passes(&compare(layouts.join(project).join("node_modules/.bin/gemini"), &[]));
    }
    for project in ["npm-codex", "pnpm10-codex", "pnpm12-codex"] {
        passes(&compare(layouts.join(project).join("node_modules/.bin/codex"), &[]));
    }
}

#[test]
#[ignore = "needs scripts/inputs and a registry"]
fn a_large_install_passes_until_a_nested_dependency_is_touched() {
    let copy = World::empty();
    assert!(
        Command::new("cp").arg("-RPp").arg(input("gemini-large")).arg(&copy.dir).status().unwrap().success()
    );
    let command = copy.path("gemini-large/bin/gemini");
    let fresh = compare(&command, &[]);
    passes(&fresh);

    let json = fresh.json();
    assert!(list(&json["packages"]).len() > 600);
    let folders = list(&json["packages"]).iter().map(|it| Path::new(it["path"].as_str().unwrap()));
    let usable = folders.filter(|it| it.join("LICENSE").is_file() && it.join("index.js").is_file());
    let deepest = usable.max_by_key(|it| it.iter().filter(|name| *name == "node_modules").count()).unwrap();
    let [removed, added, edited] = ["LICENSE", "added.js", "index.js"].map(|it| copy.text(deepest.join(it)));
    fs::remove_file(&removed).unwrap();
    fs::write(&added, "").unwrap();
    let mut bytes = fs::read(&edited).unwrap();
    bytes[0] ^= 1;
    fs::write(&edited, bytes).unwrap();
    differs(
        &compare(&command, &[]),
        &[(&removed, "was removed"), (&added, "was added"), (&edited, "was changed")],
    );
}

#[test]
#[ignore = "needs scripts/inputs and a registry"]
fn claude_code_passes_from_its_vendor_and_from_bun_and_bun_itself_does_not() {
    let world = World::empty();
    let copy = |from: &Path, to: &str| {
        assert!(Command::new("cp").arg("-RPp").arg(from).arg(world.clear(to)).status().unwrap().success());
    };
    let owner = input("claude-native").join("lib/node_modules/@anthropic-ai/claude-code");
    let build = fs::read_dir(owner.join("node_modules/@anthropic-ai")).unwrap().next().unwrap().unwrap();
    let vendored = "share/claude/versions/2.1.358";
    let command = world.link("bin/claude", world.path(vendored));

    copy(&build.path().join("claude"), vendored);
    passes(&compare(&command, &[]));
    copy(&input("managers").join("bin/bun").canonicalize().unwrap(), vendored);
    differs(&compare(&command, &[]), &[(vendored, "is not the program that was published")]);

    world.write("package.json", "{}");
    let mut bun = Command::new(input("managers").join("bin/bun"));
    bun.args(["add", "--ignore-scripts", "@anthropic-ai/claude-code@2.1.358"]);
    assert_eq!(
        Ran::of(bun.env("BUN_INSTALL_CACHE_DIR", world.path("cache")).current_dir(&world.dir)).status,
        Some(0)
    );
    passes(&compare(world.path("node_modules/.bin/claude"), &[]));
}
