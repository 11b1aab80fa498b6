//! Layouts that verify as they stand, and launchers whose refusal has to lead somewhere.

use std::fs;
use std::process::Command;

use serde_json::json;
use treeseal::{Code, Refusal, Request};

use crate::common::{ENTRY, PACKAGE, ROOT, Ran, World, input, refused, verified};

/// Moves the package to `root`, as the only install, and puts one folder on PATH.
fn relocate(world: &mut World, root: &str, bin: &str) {
    fs::rename(world.path(ROOT), world.clear(root)).unwrap();
    world.env.insert("PATH".into(), world.text(bin));
}

fn program(request: &Request) -> String {
    verified(request).report().invocation.clone().unwrap().program
}

#[track_caller]
fn assert_says(refusal: &Refusal, parts: &[&str]) {
    let text = refusal.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} not all in: {text}");
}

#[test]
fn nvm_verifies() {
    let mut world = World::new();
    let digest = world.verified().digest();
    let prefix = ".nvm/versions/node/v22.1.0";
    relocate(&mut world, &format!("{prefix}/{ROOT}"), &format!("{prefix}/bin"));
    world.link(format!("{prefix}/bin/acme"), format!("../{ENTRY}"));
    let node = world.native(format!("{prefix}/bin/node"), "true");

    assert_eq!(program(&world.request()), world.text(node));
    assert_eq!(world.verified().digest(), digest);
}

#[test]
fn homebrew_verifies_with_the_node_of_its_shebang() {
    let mut world = World::new();
    let keg = "brew/Cellar/acme/1.0.0";
    world.script(ENTRY, format!("#!{}\n", world.text("brew/opt/node@22/bin/node")));
    relocate(&mut world, &format!("{keg}/libexec/{ROOT}"), "brew/bin");
    world.link("brew/bin/acme", "../Cellar/acme/1.0.0/bin/acme");
    world.link(format!("{keg}/bin/acme"), "../libexec/bin/acme");
    world.link(format!("{keg}/libexec/bin/acme"), format!("../{ENTRY}"));
    world.link("brew/opt/node@22", "../Cellar/node@22/22.1.0");
    let node = world.native("brew/Cellar/node@22/22.1.0/bin/node", "true");
    world.native("brew/bin/node", "true");

    assert_eq!(program(&world.request()), world.text(node));
}

/// Puts a manager's launcher for `name` first on PATH.
fn dispatch(world: &mut World, manager: &str, name: &str) {
    let folder = if manager == "volta" { ".volta/bin".to_owned() } else { format!(".{manager}/shims") };
    let launcher = format!("{folder}/{name}");
    match manager {
        "volta" => world.link(launcher, world.native(".volta/bin/volta-shim", "true")),
        "mise" => world.link(launcher, world.native(".local/bin/mise", "true")),
        _ => world.script(launcher, format!("#!/usr/bin/env bash\nexec asdf exec \"{name}\" \"$@\"\n")),
    };
    let path = format!("{}:{}", world.text(folder), world.env["PATH"]);
    world.env.insert("PATH".into(), path);
}

#[test]
fn a_dispatcher_for_the_command_says_how_to_find_the_program() {
    for (manager, code) in
        [("volta", Code::UnlistedNative), ("mise", Code::UnlistedNative), ("asdf", Code::OutsideLauncher)]
    {
        let mut world = World::new();
        dispatch(&mut world, manager, "acme");
        let mut request = world.request();
        request.declaration.as_mut().unwrap().native_executable_names = vec!["acme".into()];
        let refusal = refused(&request, code);
        assert_says(&refusal, &["dispatcher", &format!("`{manager} which acme`")]);
        assert_eq!(refusal.to_string().contains("volta which"), manager == "volta", "{refusal}");

        request.command = world.text("bin/acme");
        assert_eq!(program(&request), world.text("runtime/node"));
    }
}

#[test]
fn a_dispatcher_for_node_is_passed_by_naming_the_interpreter() {
    for manager in ["volta", "mise", "asdf"] {
        let mut world = World::new();
        dispatch(&mut world, manager, "node");
        assert_says(&world.refused(Code::OutsideLauncher), &["dispatcher", manager, "--interpreter"]);

        let mut request = world.request();
        request.options.interpreter = Some(world.text("runtime/node"));
        assert_eq!(program(&request), world.text("runtime/node"));
    }
}

#[test]
fn a_shell_wrapper_is_refused_with_the_file_that_it_starts() {
    let world = World::new();
    let (entry, node) = (world.text(ENTRY), world.text("runtime/node"));
    for wrapper in [
        format!("#!/bin/sh\nexport ACME_NO_UPDATE=1\nexec {entry} \"$@\"\n"),
        format!("#! /nix/store/x-bash/bin/bash -e\nexec \"{node}\"  {entry} \"$@\" \n"),
    ] {
        world.script("bin/acme", wrapper);
        assert_says(&world.refused(Code::OutsideLauncher), &["wrapper", &format!("start {entry}.")]);
    }
    let mut request = world.request();
    request.command = entry;
    assert_eq!(program(&request), node);
}

#[test]
fn a_native_nix_wrapper_does_not_pass_for_its_program() {
    let world = World::new();
    world.native("bin/acme", "true");
    let wrapped = world.text(world.native("bin/.acme-wrapped", "echo"));
    let mut request = world.request();
    request.declaration.as_mut().unwrap().native_executable_names =
        vec!["acme".into(), ".acme-wrapped".into()];
    assert_says(&refused(&request, Code::OutsideLauncher), &["Nix", &wrapped]);

    request.command = wrapped.clone();
    assert_eq!(program(&request), wrapped);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn the_dispatcher_of_pnpm_12_does_not_pass_for_node() {
    let mut world = World::new();
    let runtime = world.package("runtime-package", "runtime", json!({ "bin": { "node": "bin/node" } }));
    world.native(runtime.join("bin/node"), "true");
    // pnpm hard-links itself under the command's name, so it runs from a copy.
    let pnpm = world.clear("tools/pnpm");
    assert!(
        Command::new("cp").arg(input("managers").join("bin/pnpm12")).arg(&pnpm).status().unwrap().success()
    );
    world.env.insert("PATH".into(), format!("{}:{}", world.text("pnpm/bin"), world.text("bin")));
    let mut add = Command::new(pnpm);
    add.args(["add", "--global", "--offline", "--ignore-scripts", &format!("file:{}", runtime.display())]);
    add.env_clear().envs(&world.env).current_dir(&world.dir).env("PNPM_HOME", world.path("pnpm"));
    let ran = Ran::of(add.env("PNPM_CONFIG_GLOBAL_SHIMS", r#"{"runtime":true}"#));
    assert_eq!(ran.status, Some(0), "{ran:#?}");

    let refusal = world.refused(Code::OutsideLauncher);
    assert_says(&refusal, &["pnpm's dispatcher", "--interpreter"]);
    let mut words = refusal.findings()[0].help.split(' ');
    let mut request = world.request();
    request.options.interpreter =
        words.find(|word| word.starts_with('/')).map(|it| it.trim_end_matches('.').into());
    assert!(program(&request).ends_with("/runtime/bin/node"));
    assert_eq!(verified(&request).report().packages[0].name.as_deref(), Some(PACKAGE));
}
