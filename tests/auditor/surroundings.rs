//! A seal means the same wherever it is used, and counts only if nobody else could have written it.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::common::*;

fn seal(world: &World, command: &str, flags: &[&str]) -> String {
    let declaration = if world.path(command).is_dir() { &[][..] } else { &["--package", PACKAGE] };
    let ran = world.run(&[&["seal", command, "-o", "seal"], declaration, flags].concat());
    assert_eq!(ran.status, Some(0), "{ran:?}");
    fs::read_to_string(world.path("seal")).unwrap()
}

/// Runs the command in the folder `other`, which has plugins of its own.
fn elsewhere(world: &World, args: &[&str]) -> Ran {
    world.write("other/plugins/p.js", "console.log('other')");
    Ran::of(world.command(args).current_dir(world.path("other")))
}

fn with_plugin() -> World {
    let world = World::running("require(process.cwd() + '/plugins/p.js')");
    world.write("plugins/p.js", "console.log('ours')");
    world
}

#[test]
fn relative_paths_mean_the_same_in_every_working_folder() {
    let world = with_plugin();
    world.write("covered/a.js", "");
    world.write("home/extra/a.js", "");
    let flags =
        ["--allow-load=plugins", "--allow-load=~/extra", "--cover=./covered", "--interpreter=runtime/node"];
    assert!(seal(&world, "bin/acme", &flags).contains("\"~/extra\""));

    let here = world.run(&["check", "seal", "--json"]).json();
    assert_eq!(here["verdict"], "verified");
    assert_eq!(elsewhere(&world, &["check", "../seal", "--json"]).json(), here);
    assert_eq!(world.run(&["exec", "--seal", "seal", "acme"]).stdout, "ours\n");
    assert_eq!(
        elsewhere(&world, &["exec", "acme", "--package", PACKAGE, "--allow-load=plugins"]).stdout,
        "other\n"
    );
    let ran = elsewhere(&world, &["exec", "--seal", "../seal", "acme"]);
    assert!(ran.status != Some(0) && ran.stdout.is_empty(), "{ran:?}");
}

#[test]
fn a_folders_seal_checks_from_another_folder() {
    let world = with_plugin();
    assert_eq!(world.run(&["seal", "plugins", "-o", "seal"]).status, Some(0));
    assert_eq!(elsewhere(&world, &["check", "../seal"]).status, Some(0));
    assert_eq!(elsewhere(&world, &["check", "../seal", "plugins"]).status, Some(1));
}

#[test]
fn a_wider_option_than_the_seals_is_named_in_every_output() {
    let world = with_plugin();
    seal(&world, "acme", &["--allow-load=plugins", "--max-files=100"]);
    let same = ["check", "seal", "--json", "--allow-load=./plugins", "--max-files=99", "--interpreter=node"];
    let report = world.run(&same).json();
    assert_eq!((&report["verdict"], report.get("widened")), (&json!("verified"), None));

    let wider = ["--allow-load=lib", "--bind-external", "--keep-env=A", "--max-files=101"];
    let run = |args: &[&str]| world.run(&[args, &wider].concat());
    let setting = |option: &str, value: &str| json!({ "option": option, "value": value });
    assert_eq!(
        run(&["check", "seal", "--json"]).json()["widened"],
        json!([
            setting("bindExternal", "true"),
            setting("allowLoad", &world.text("lib")),
            setting("keepEnv", "A"),
            setting("maxFiles", "101"),
        ])
    );
    let (human, started) = (run(&["check", "seal"]), run(&["exec", "--seal", "seal", "acme"]));
    assert_eq!(started.stdout, "ours\n");
    for flag in ["--bind-external", &format!("--allow-load {}", world.text("lib")), "--max-files 101"] {
        assert!(human.stdout.contains(&format!("widened      by {flag}\n")), "{human:?}");
        assert!(started.stderr.contains(&format!("treeseal: {flag} widens")), "{started:?}");
    }
}

#[test]
fn only_a_seal_that_uses_something_new_has_version_2() {
    let world = with_plugin();
    for (command, flags, version) in [
        ("acme", &["--allow-load=plugins", "--bind-external"][..], 1),
        ("acme", &["--cover=plugins"], 2),
        ("acme", &["--keep-env=A"], 2),
        ("plugins", &[], 2),
    ] {
        assert!(seal(&world, command, flags).starts_with(&format!("treeseal seal {version}\n")), "{flags:?}");
        assert_eq!(world.run(&["check", "seal"]).status, Some(0), "{flags:?}");
    }
}

#[test]
fn a_dash_is_standard_output_and_holds_the_seal_or_nothing() {
    let world = World::new();
    let args = ["seal", "acme", "--package", PACKAGE, "-o", "-"];
    let ran = world.run(&args);
    assert_eq!((ran.status, &ran.stdout), (Some(0), &seal(&world, "acme", &[])));
    assert!(ran.stderr.starts_with("verified acme") && !world.path("-").exists(), "{ran:?}");
    assert_eq!(world.run(&[&args[..], &["--json"]].concat()).status, Some(2));

    world.fifo(root("pipe"));
    let ran = world.run(&args);
    assert!(ran.status == Some(1) && ran.stdout.is_empty() && ran.stderr.contains("special-file"), "{ran:?}");
}

#[test]
fn a_seal_that_others_can_write_or_replace_is_refused() {
    let world = World::running("console.log('ran')");
    world.write("seals/acme", seal(&world, "acme", &[]));
    world.link("links/acme", "../seals/acme");
    for (path, open, closed) in
        [("seals/acme", 0o666, 0o644), ("seals", 0o777, 0o755), ("links", 0o777, 0o755)]
    {
        assert_eq!(world.run(&["exec", "--seal", "links/acme", "acme"]).stdout, "ran\n");
        world.chmod(path, open);
        let ran = world.run(&["exec", "--seal", "links/acme", "acme"]);
        assert!(ran.status == Some(126) && ran.stdout.is_empty(), "{ran:?}");
        let finding = world.run(&["check", "links/acme", "--json"]).json()["findings"][0].take();
        assert_eq!(
            (&finding["code"], &finding["path"]),
            (&json!("untrusted-writer"), &json!(world.text(path)))
        );
        assert_eq!(world.run(&["diff", "links/acme", "seal"]).status, Some(0));
        world.chmod(path, closed);
    }
}

#[test]
fn a_pipe_is_the_callers_word_and_a_redirected_file_is_still_a_file() {
    let world = World::new();
    let text = seal(&world, "acme", &[]);
    world.chmod("seal", 0o666);
    for name in ["-", "/dev/stdin", "/dev/fd/0"] {
        let check = |stdin: Stdio| Ran::of(world.command(&["check", name]).stdin(stdin));
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(text.as_bytes()).unwrap();
        drop(writer);
        assert_eq!(check(reader.into()).status, Some(0), "{name}");
        assert!(
            check(File::open(world.path("seal")).unwrap().into()).stdout.contains("untrusted-writer"),
            "{name}"
        );
    }
}

#[test]
fn a_seal_made_under_any_umask_checks() {
    let world = World::new();
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", r#"umask 0 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_treeseal")]);
    shell.args(["seal", "acme", "--package", PACKAGE, "-o", "seal"]).envs(&world.env).current_dir(&world.dir);
    assert_eq!((Ran::of(&mut shell).status, world.run(&["check", "seal"]).status), (Some(0), Some(0)));
}
