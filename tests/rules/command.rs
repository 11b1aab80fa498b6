//! Finding the command and its interpreter, and what they may be.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use serde_json::json;
use treeseal::report::{Kind, Role};
use treeseal::{Code, Request};

use crate::common::*;

fn native(world: &World, listed: &[&str]) -> Request {
    let mut request = world.request();
    request.declaration.as_mut().unwrap().native_executable_names =
        listed.iter().map(|&it| it.into()).collect();
    request
}

/// A system program, marked as being for another processor.
fn foreign_program() -> Vec<u8> {
    let mut program = std::fs::read(which("true")).unwrap();
    program[18] ^= 0x80;
    program
}

#[test]
fn the_report_follows_the_command_to_its_interpreter() {
    let world = World::new();
    world.link("hop/acme", world.path(ENTRY));
    world.link("bin/acme", "../hop/acme");
    let verified = world.verified();
    let report = verified.report();

    let chain: Vec<_> = report.chain.iter().map(|step| (step.role, step.path.clone())).collect();
    let expected = [
        (Role::Command, "bin/acme"),
        (Role::Link, "hop/acme"),
        (Role::Entrypoint, ENTRY),
        (Role::Owner, ROOT),
        (Role::Interpreter, "runtime/node"),
    ];
    assert_eq!(chain, expected.map(|(role, path)| (role, world.text(path))));
    let invocation = report.invocation.as_ref().unwrap();
    assert_eq!((&invocation.program, &*invocation.argv0), (&world.text("runtime/node"), "node"));
    assert_eq!(invocation.args, [world.text(ENTRY)]);
    assert_eq!((report.kind, report.file_count, report.total_bytes), (Some(Kind::PackageTree), 4, 133));
}

#[test]
fn a_command_may_be_any_kind_of_path() {
    let world = World::new();
    world.link("home/acme", "../bin/acme");
    world.link("jump", "lib/node_modules");
    world.link("here", format!("./{ENTRY}"));
    let digest = world.verified().digest();
    for command in
        ["./bin/acme", "./here", "bin//acme", "~/acme", "jump/../../bin/acme", ENTRY, &world.text("bin/acme")]
    {
        let mut request = world.request();
        request.command = command.into();
        let verified = verified(&request);
        assert_eq!(verified.digest(), digest, "{command}");
        assert_eq!(verified.report().packages[0].path, world.text(ROOT), "{command}");
    }
}

#[test]
fn only_an_executable_file_is_a_command() {
    let world = World::new();
    world.write("bin/plain", "");
    world.write("bin/folder/file", "");
    world.link("bin/dangling", "missing");
    world.link("bin/loop", "loop");
    world.fifo("bin/pipe");
    let long = "x".repeat(300);
    for command in [
        "",
        "missing",
        "plain",
        "folder",
        "dangling",
        "loop",
        "pipe",
        "bin/acme/",
        "bin/acme/.",
        "a\0b",
        &long,
    ] {
        let mut request = world.request();
        request.command = command.into();
        refused(&request, Code::CommandNotFound);
    }
}

#[test]
fn links_are_followed_as_far_as_the_kernel_follows_them() {
    let world = World::new();
    world.link("bin/1", world.path(ENTRY));
    (2..=41).for_each(|hops| drop(world.link(format!("bin/{hops}"), (hops - 1).to_string())));
    let mut request = world.request();
    request.command = "40".into();
    let _ = verified(&request);
    request.command = "41".into();
    refused(&request, Code::CommandNotFound);
}

#[test]
fn the_search_passes_over_what_cannot_be_started() {
    let world = World::new();
    world.write("early/acme", "not executable");
    let mut request = world.request();
    let early = format!("{0}/early:{0}/early/acme:{0}/missing:{0}/", world.dir.display());
    let path = [early.as_bytes(), b"\xff:", world.env["PATH"].as_bytes()].concat();
    request.env.insert("PATH".into(), OsStr::from_bytes(&path).into());
    assert_eq!(verified(&request).report().chain[0].path, world.text("bin/acme"));
}

#[test]
fn a_missing_path_or_interpreter_is_not_found() {
    let mut world = World::new();
    world.clear("runtime/node");
    assert!(world.refused(Code::CommandNotFound).findings()[0].help.contains("--interpreter"));
    world.env.remove("PATH");
    assert!(world.refused(Code::CommandNotFound).to_string().contains("PATH is not set"));
}

#[test]
fn a_relative_entry_is_unsafe_only_before_a_match() {
    let mut world = World::new();
    let (bin, runtime) = (world.text("bin"), world.text("runtime"));
    for entry in ["", ".", "tools"] {
        world.env.insert("PATH".into(), format!("{entry}:{bin}:{runtime}"));
        assert_eq!(world.refused(Code::UnsafePath).findings().len(), 2);
        world.env.insert("PATH".into(), format!("{bin}:{entry}:{runtime}"));
        assert_eq!(world.refused(Code::UnsafePath).findings()[0].path, world.text("runtime/node"));
        world.env.insert("PATH".into(), format!("{bin}:{runtime}:{entry}"));
        let _ = world.verified();
    }
}

#[test]
fn a_relative_command_needs_an_absolute_working_folder() {
    let world = World::new();
    let mut request = world.request();
    request.cwd = "somewhere".into();
    let _ = verified(&request);
    request.command = "bin/acme".into();
    refused(&request, Code::UnsafePath);
}

#[test]
fn a_well_known_command_needs_no_declaration() {
    let world = World::new();
    let mut request = world.request();
    request.declaration = None;
    assert!(refused(&request, Code::NoDeclaration).findings()[0].help.contains("`--package @acme/cli`"));

    world.link("bin/gemini", world.path(ENTRY));
    request.command = "gemini".into();
    refused(&request, Code::OutsideLauncher);
    world.manifest(json!({ "name": "@google/gemini-cli" }));
    let _ = verified(&request);
}

#[test]
fn a_shebang_may_only_start_node_with_harmless_flags() {
    let world = World::new();
    for line in ["#!/bin/sh", "#!", "// none", "#!/usr/bin/env -S node -r x", "#!/usr/bin/env -S A=1 node"] {
        world.script(ENTRY, format!("{line}\n"));
        world.refused(Code::UnknownScript);
    }
    let node = world.native("opt/node-22", "true");
    world.script(ENTRY, format!("#!{} --no-warnings\r\n", node.display()));
    let invocation = world.verified().report().invocation.clone().unwrap();
    assert_eq!(invocation.program, world.text("opt/node-22"));
    assert_eq!(invocation.args, ["--no-warnings".into(), world.text(ENTRY)]);
}

#[test]
fn the_interpreter_is_a_native_executable_for_this_machine() {
    let world = World::new();
    for (content, said) in [
        (&b"#!/bin/sh\n"[..], "is a wrapper"),
        (b"", "is a wrapper"),
        (&foreign_program(), "is built for another system"),
    ] {
        world.script("runtime/node", content);
        let refusal = world.refused(Code::UnknownScript).to_string();
        assert!(refusal.contains(&format!("is the interpreter, but {said}")), "{refusal}");
    }
    world.link("runtime/node", world.native("opt/launcher", "true"));
    assert!(world.refused(Code::OutsideLauncher).to_string().contains("not named like Node"));
}

#[test]
fn a_native_command_must_be_listed_by_its_real_name() {
    let world = World::empty();
    world.link("bin/acme", world.native("opt/acme-real", "true"));
    assert!(refused(&native(&world, &[]), Code::UnlistedNative).to_string().contains("lists none"));
    assert!(
        refused(&native(&world, &["acme"]), Code::UnlistedNative).to_string().contains("--native acme-real")
    );
    let report = verified(&native(&world, &["acme-real"])).report().clone();
    assert_eq!((report.kind, report.file_count, report.native_files.len()), (Some(Kind::Native), 1, 1));
}

#[test]
fn a_listed_link_may_lead_to_a_file_named_by_its_version() {
    let world = World::empty();
    world.link("bin/acme", world.native("versions/2.1.9", "true"));
    assert_eq!(
        verified(&native(&world, &["acme"])).report().invocation.as_ref().unwrap().argv0,
        world.text("bin/acme")
    );
    refused(&native(&world, &["other"]), Code::UnlistedNative);
}

#[test]
fn a_listed_name_does_not_make_a_file_native() {
    let world = World::empty();
    for content in [&b"echo not installed\n"[..], b"", b"\x7fELF\necho hello\n", &foreign_program()] {
        world.script("bin/acme", content);
        refused(&native(&world, &["acme"]), Code::UnknownScript);
    }
}

#[test]
fn a_placeholder_for_a_program_points_to_install_scripts() {
    let world = World::new();
    world.script(ENTRY, "echo not installed\n");
    assert!(world.refused(Code::UnknownScript).findings()[0].help.contains("install scripts off"));
}

#[test]
fn a_version_policy_needs_a_known_version_at_its_floor() {
    let world = World::new();
    let mut request = native(&world, &["acme"]);
    let policy = serde_json::from_value(json!({ "stableMinimum": "1.0.0" })).unwrap();
    request.declaration.as_mut().unwrap().version_policy = Some(policy);
    let _ = verified(&request);
    world.manifest(json!({ "version": "0.9.9" }));
    assert!(
        refused(&request, Code::UnsupportedVersion)
            .to_string()
            .contains("0.9.9 is below the stable minimum, 1.0.0")
    );
    world.native("bin/acme", "true");
    refused(&request, Code::UnsupportedVersion);
}

#[test]
fn only_a_folder_can_be_admitted_by_the_load_guard() {
    let world = World::new();
    for folder in ["", "missing", ENTRY] {
        let mut request = world.request();
        request.options.allow_load.push(folder.into());
        assert_eq!(refused(&request, Code::Unreadable).findings()[0].path, folder);
    }
}

#[test]
fn a_verified_command_can_be_logged_without_its_environment() {
    let mut world = World::new();
    world.env.insert("API_KEY".into(), "hunter2".into());
    let logged = format!("{:?}", world.verified());
    assert!(logged.contains(PACKAGE) && !logged.contains("hunter2"), "{logged}");
}
