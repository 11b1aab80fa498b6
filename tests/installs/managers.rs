//! Gemini and Codex, as the real package managers install them.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::common::{Ran, World, input, which};

/// A world whose PATH has one folder of commands, and the real Node.
fn world_with(bin: &Path) -> World {
    let mut world = World::empty();
    world.link("runtime/node", which("node"));
    fs::create_dir(world.path("home")).unwrap();
    world.env.insert("PATH".into(), format!("{}:{}", bin.display(), world.text("runtime")));
    world
}

fn report(world: &World, command: &str) -> Value {
    let ran = world.run(&["verify", command, "--json"]);
    assert_eq!(ran.status, Some(0), "{}: {ran:#?}", world.env["PATH"]);
    ran.json()
}

/// What `exec COMMAND -- --version` prints, with no network.
fn version(world: &World, command: &str) -> String {
    let mut offline = Command::new(which("unshare"));
    offline.args([
        "--net",
        "--map-root-user",
        env!("CARGO_BIN_EXE_treeseal"),
        "exec",
        command,
        "--",
        "--version",
    ]);
    let ran = Ran::of(offline.env_clear().envs(&world.env).current_dir(&world.dir));
    assert_eq!(ran.status, Some(0), "{}: {ran:#?}", world.env["PATH"]);
    ran.stdout.trim().to_owned()
}

fn project_bin(project: impl AsRef<Path>) -> PathBuf {
    project.as_ref().join("node_modules/.bin")
}

#[test]
#[ignore = "needs scripts/inputs"]
fn gemini_has_one_package_digest_and_starts_from_every_installer() {
    let layouts = input("layouts");
    let npx = fs::read_dir(layouts.join("npx/_npx")).unwrap().next().unwrap().unwrap().path();
    let projects = ["npm-gemini", "pnpm10-gemini", "pnpm12-gemini", "yarn", "bun"].map(|it| layouts.join(it));
    let globals =
        [input("clis").join("bin"), layouts.join("pnpm10-global"), layouts.join("pnpm12-global/bin")];

    let mut first = None;
    for bin in globals.into_iter().chain(projects.iter().chain([&npx]).map(project_bin)) {
        let world = world_with(&bin);
        let owner = &report(&world, "gemini")["packages"][0];
        let digest = owner["packageDigest"].as_str().unwrap().to_owned();
        assert_eq!(&digest, first.get_or_insert(digest.clone()), "{bin:?}");
        assert_eq!(version(&world, "gemini"), owner["version"], "{bin:?}");
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn codex_covers_the_platform_package_beside_its_root() {
    for project in ["npm-codex", "pnpm10-codex", "pnpm12-codex"] {
        // A copy shares no file with a store, so it can be edited.
        let copy = World::empty();
        let copied =
            Command::new("cp").arg("-RPp").arg(input("layouts").join(project)).arg(&copy.dir).status();
        assert!(copied.unwrap().success());
        let world = world_with(&project_bin(copy.path(project)));

        let before = report(&world, "codex");
        let owner = &before["packages"][0];
        assert_eq!(version(&world, "codex"), format!("codex-cli {}", owner["version"].as_str().unwrap()));
        let mut natives =
            before["nativeFiles"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap());
        let program = Path::new(natives.find(|path| path.ends_with("/codex")).unwrap());
        assert!(program.starts_with(&copy.dir) && !program.starts_with(owner["path"].as_str().unwrap()));

        OpenOptions::new().append(true).open(program).unwrap().write_all(b"\0").unwrap();
        let after = report(&world, "codex");
        assert_ne!(after["digest"], before["digest"], "{project}");
        assert_eq!(&after["packages"][0], owner, "{project}");
    }
}
