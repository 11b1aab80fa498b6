//! The shims that real managers write, judged against what the shims do when they are run.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use treeseal::report::Role;
use treeseal::{Code, Declaration, Request};

use crate::common::{ENTRY, PACKAGE, Ran, SHEBANG, World, input, refused, verified, which};

const BIN: &str = "project/node_modules/.bin";

/// A copy of a project from `scripts/shim-samples`, with the real Node and the tools that shims use.
fn sample(project: impl AsRef<Path>) -> World {
    let world = World::empty();
    let source = input("shims").join(project);
    assert!(
        Command::new("cp").arg("-RPp").arg(source).arg(world.path("project")).status().unwrap().success()
    );
    for tool in ["node", "dirname", "readlink", "sed", "uname"] {
        world.link(format!("runtime/{tool}"), which(tool));
    }
    world
}

fn request(world: &World, command: &str) -> Request {
    let mut declaration = Declaration::new("sample".parse().unwrap());
    declaration.native_executable_names = vec!["echo".into()];
    let mut request = Request::new(world.text(command), world.env.clone(), &world.dir);
    request.declaration = Some(declaration);
    request
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    assert!(!names.is_empty(), "{folder:?} holds no samples");
    names
}

/// Runs the shim, and asserts that we name what it started, or refuse if it started nothing.
#[track_caller]
fn agrees(world: &World, command: &str, context: &str) -> bool {
    let ran = Ran::of(Command::new(world.path(command)).arg("native").env_clear().envs(&world.env));
    let ours = treeseal::verify(&request(world, command)).map(|it| it.report().invocation.clone().unwrap());
    match (ran.status, ours) {
        (Some(0), Ok(ours)) if ran.stdout == "native\n" => {
            assert!(ours.program.ends_with("/sample/echo") && ours.args.is_empty(), "{context}: {ours:?}");
        }
        (Some(0), Ok(ours)) => {
            assert_eq!(ran.json(), json!([vec![ours.program], ours.args].concat()), "{context}")
        }
        (Some(1..), Err(refusal)) => {
            assert_eq!(refusal.findings()[0].code, Code::CommandNotFound, "{context}")
        }
        (_, ours) => panic!("{context}, {command}: {ran:#?}\n{ours:#?}"),
    }
    ran.status == Some(0)
}

#[test]
fn the_shim_that_npm_writes_is_followed_to_what_it_starts() {
    let world = World::running("console.log(JSON.stringify([process.execPath, __filename]))");
    for tool in ["dirname", "sed", "uname"] {
        world.link(format!("runtime/{tool}"), which(tool));
    }
    world.link("bin/node", which("node"));
    let shim = world.shim("bin/acme", ENTRY);
    let ran = Ran::of(Command::new(&shim).env_clear().envs(&world.env));

    let report = world.verified().report().clone();
    assert_eq!((report.chain[1].role, &report.chain[1].path), (Role::Shim, &world.text(&shim)));
    let ours = report.invocation.unwrap();
    assert_eq!(ran.json(), json!([vec![ours.program], ours.args].concat()));

    world.script(&shim, fs::read_to_string(&shim).unwrap().replacen('\n', "\nid\n", 1));
    world.refused(Code::OutsideLauncher);
}

/// cmd-shim 9 finds no Node on Linux but the one beside it.
fn runnable(release: &str, project: &str) -> World {
    let world = sample(format!("{release}/{project}"));
    if release.starts_with("cmd-shim@9") {
        world.link(format!("{BIN}/node"), which("node"));
    }
    world
}

#[test]
#[ignore = "needs scripts/inputs"]
fn every_form_of_shim_starts_what_we_say() {
    for release in names(&input("shims")) {
        for project in names(&input("shims").join(&release)) {
            let world = runnable(&release, &project);
            let mut commands = vec!["flags", "echo"];
            commands.extend(["script", "absolute"].iter().filter(|_| project == "default"));
            // cmd-shim 9 adds `.exe` to an absolute path too.
            for command in
                commands.iter().filter(|&&it| it != "absolute" || !release.starts_with("cmd-shim@9"))
            {
                assert!(agrees(&world, &format!("{BIN}/{command}"), &format!("{release}/{project}")));
            }
        }
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn links_lead_us_where_they_lead_the_shim() {
    let mut outcomes = Vec::new();
    for release in names(&input("shims")) {
        let world = runnable(&release, "default");
        world.link("far/folder", world.path(BIN));
        world.link("alias", "project");
        for command in ["script", "echo"] {
            world.link(format!("bin/{command}"), format!("../{BIN}/{command}"));
            world.link(format!("twice/{command}"), world.path("far/folder").join(command));
            for folder in ["bin", "far/folder", "twice", "alias/node_modules/.bin"] {
                outcomes.push(agrees(&world, &format!("{folder}/{command}"), &release));
            }
        }
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

#[test]
#[ignore = "needs scripts/inputs"]
fn a_node_beside_the_shim_comes_first() {
    for release in names(&input("shims")) {
        let world = sample(format!("{release}/default"));
        let beside = world.native(format!("{BIN}/node"), "echo");
        let script = format!("{BIN}/script");
        let ran = Ran::of(Command::new(world.path(&script)).env_clear().envs(&world.env));
        assert!(ran.stdout.ends_with("/sample/script.js\n"), "{release} did not start it: {ran:?}");

        let mut request = request(&world, &script);
        let program = |request: &Request| verified(request).report().invocation.clone().unwrap().program;
        assert_eq!(Path::new(&program(&request)), beside, "{release}");
        let named = world.native("other/node", "true");
        request.options.interpreter = Some(world.text(&named));
        assert_eq!(Path::new(&program(&request)), named, "{release}");
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn a_windows_node_that_the_shim_may_prefer_is_refused() {
    for (release, node) in
        [("pnpm@12.31.0", format!("{BIN}/node.exe")), ("cmd-shim@9.0.2", "bin/node.exe".into())]
    {
        let world = sample(format!("{release}/default"));
        world.native(&node, "true");
        let refusal = refused(&request(&world, &format!("{BIN}/script")), Code::OutsideLauncher);
        assert!(refusal.findings()[0].message.contains(&node), "{refusal}");
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn an_edited_shim_is_refused_with_the_way_forward() {
    let script = format!("{BIN}/script");
    for release in ["pnpm@10.34.11", "pnpm@12.31.0", "cmd-shim@8.0.0"] {
        let world = sample(format!("{release}/default"));
        let request = request(&world, &script);
        let chain = verified(&request).report().chain.clone();
        assert_eq!((chain[1].role, &chain[1].path), (Role::Shim, &world.text(&script)));
        let target = &chain.iter().find(|step| step.role == Role::Entrypoint).unwrap().path;

        let original = fs::read_to_string(world.path(&script)).unwrap();
        for (old, new, code, hint) in [
            ("#!/bin/sh\n", "#!/bin/sh\nexport NODE_OPTIONS=-rx\n", Code::OutsideLauncher, target.as_str()),
            ("\n", "\r\n", Code::OutsideLauncher, "CRLF"),
            ("  \"$basedir", " --require=./x \"$basedir", Code::UnknownScript, "--require=./x"),
            ("script.js", "flags.js", Code::EntrypointMismatch, "flags.js"),
            ("script.js", "gone.js", Code::CommandNotFound, "gone.js"),
        ] {
            world.script(&script, original.replace(old, new));
            let refusal = refused(&request, code).to_string();
            assert!(refusal.contains(hint), "{release}: {refusal}");
        }

        world.script(&script, &original);
        world.chmod(&script, 0o777);
        refused(&request, Code::UntrustedWriter);
        world.chmod(&script, 0o755);
        let verified = verified(&request);
        world.script(&script, format!("{original}id\n"));
        assert_eq!(verified.handoff().err().unwrap().findings()[0].code, Code::ChangedWhileReading);
    }
}

/// Has a real pnpm install the world's `@acme/cli` and any `more`, in a new folder that PATH then leads to.
fn pnpm_add(world: &mut World, pnpm: &str, project: &str, more: &[&str]) {
    world.write(format!("{project}/package.json"), "{}");
    let mut add = Command::new(input("managers").join("bin").join(pnpm));
    add.args(["add", "--offline", "--ignore-scripts", "--store-dir"]).arg(world.path("store"));
    add.args(
        [PACKAGE].iter().chain(more).map(|name| format!("file:{}/{name}", world.text("lib/node_modules"))),
    );
    let ran = Ran::of(add.current_dir(world.path(project)).env("HOME", world.path("home")));
    assert_eq!(ran.status, Some(0), "{ran:#?}");
    let path = format!("{}/node_modules/.bin:{}", world.text(project), world.text("runtime"));
    world.env.insert("PATH".into(), path);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn shims_inside_the_root_do_not_tie_the_digest_to_a_place() {
    for pnpm in ["pnpm10", "pnpm12"] {
        // pnpm names its folder for a local package after the way there, so both are as deep.
        let [first, second] = ["here", "it's there"].map(|project| {
            let mut world = World::new();
            pnpm_add(&mut world, pnpm, project, &[]);
            world
        });
        let before = first.verified();
        assert_eq!(before.digest(), second.verified().digest(), "{pnpm}");

        let inner = format!("{}/node_modules/.bin/acme", before.report().packages[0].path);
        first.script(&inner, fs::read_to_string(&inner).unwrap().replace("NODE_PATH=", "NODE_PATH=/other:"));
        assert_ne!(before.digest(), first.verified().digest(), "{pnpm}");
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn pnpm_can_supply_node_and_a_script_needs_no_shebang() {
    for pnpm in ["pnpm10", "pnpm12"] {
        let mut world = World::new();
        world.script(ENTRY, "console.log('no shebang')\n");
        world.package("lib/node_modules/node", "node", json!({ "bin": { "node": "bin/node" } }));
        world.native("lib/node_modules/node/bin/node", "echo");
        pnpm_add(&mut world, pnpm, "project", &["node"]);

        let invocation = world.verified().report().invocation.clone().unwrap();
        assert_eq!(
            Path::new(&invocation.program),
            world.path("project/node_modules/node/bin/node").canonicalize().unwrap()
        );

        world.script(&invocation.args[0], format!("{SHEBANG}\n"));
        let _ = world.verified();
        world.native(&invocation.args[0], "true");
        let mut request = world.request();
        request.declaration.as_mut().unwrap().native_executable_names = vec!["cli.js".into()];
        refused(&request, Code::OutsideLauncher);
    }
}
