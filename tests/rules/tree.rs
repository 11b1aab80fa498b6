//! What a tree may hold.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixListener;

use serde_json::json;
use treeseal::Code;

use crate::common::*;

#[test]
fn a_link_outside_dot_bin_redirects() {
    for (path, target) in [
        ("lib/c.js", "/etc/passwd"),
        ("lib/c.js", "a.js"),
        ("lib/c.js", "missing.js"),
        ("lib/c.js", "c.js"),
        ("node_modules/dep", "../.."),
        ("node_modules/.bin", "../lib"),
        (".bin/tool", "../lib/a.js"),
        ("node_modules/.bin/deeper/tool", "../../../lib/a.js"),
    ] {
        let world = World::new();
        world.link(root(path), target);
        assert_eq!(world.refused(Code::RedirectingSymlink).findings()[0].path, world.text(root(path)));
    }
}

#[test]
fn a_dot_bin_link_must_reach_a_file_without_leaving() {
    let world = World::new();
    let tool = root("node_modules/.bin/tool");
    world.write("lib/node_modules/@acme/outside.js", "");
    world.link("lib/node_modules/@acme/back.js", "cli/lib/a.js");
    world.link(root("node_modules/.bin/other"), "../../lib/b.js");
    let absolute = world.text(root("lib/a.js"));
    for target in [
        "../../../outside.js",
        "../../../back.js",
        "../../../cli/lib/a.js",
        "./../../../cli/lib/a.js",
        "..//../../cli/lib/a.js",
        "../../lib",
        "tool",
        "none",
        &absolute,
    ] {
        world.link(&tool, target);
        assert_eq!(world.refused(Code::RedirectingSymlink).findings().len(), 1, "{target}");
    }
    for target in ["../../lib/a.js", "./../.././lib//a.js", "other"] {
        world.link(&tool, target);
        let _ = world.verified();
    }
}

#[test]
fn a_linked_dependency_is_never_read() {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "dep": "1" } }));
    world.link(root("node_modules/dep"), world.package("elsewhere", "secret", json!({})));
    let refusal = treeseal::verify(&world.request()).unwrap_err();
    assert!(refusal.findings().iter().any(|finding| finding.code == Code::RedirectingSymlink));
    assert_eq!((refusal.report().file_count, refusal.report().packages.len()), (4, 1));
}

#[test]
fn fifos_and_sockets_are_special() {
    let world = World::new();
    world.fifo(root("pipe"));
    let _listener = UnixListener::bind(world.path(root("s"))).unwrap();
    let said: Vec<_> =
        world.refused(Code::SpecialFile).findings().iter().map(|it| it.message.clone()).collect();
    assert_eq!(said, ["is a FIFO", "is a socket"]);
}

#[test]
fn any_utf8_name_and_hard_links_are_fine() {
    let world = World::new();
    for name in ["with space", "café", "日本語", "line\nbreak", "back\\slash", "-rf", "\u{fffd}"] {
        world.write(root(name), name);
    }
    std::fs::hard_link(world.path(root("lib/a.js")), world.path("store-copy")).unwrap();
    assert_eq!(world.verified().report().file_count, 11);
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "the file system takes only UTF-8")]
fn other_names_are_invalid() {
    let invalid = OsStr::from_bytes(b"a\xff");
    let world = World::new();
    world.write(world.path(ROOT).join(invalid), "");
    world.refused(Code::InvalidName);

    let world = World::new();
    world.link(root("node_modules/.bin/tool"), invalid);
    world.refused(Code::InvalidName);

    let world = World::new();
    std::fs::rename(world.path(ROOT), world.path(invalid)).unwrap();
    world.link("bin/acme", world.path(invalid).join("bin/cli.js"));
    world.refused(Code::InvalidName);

    // An audit may not take a command that it cannot follow for one that is not installed.
    world.link("bin/gemini", "acme");
    let audit = treeseal::audit(&[], &world.request());
    let codes: Vec<_> = audit.commands.iter().map(|it| it.report.findings[0].code).collect();
    assert_eq!(codes, [Code::InvalidName]);
}

#[test]
fn one_run_reports_every_finding_in_a_stable_order() {
    let world = World::new();
    world.manifest(json!({ "bin": null, "dependencies": { "missing": "1" } }));
    world.script(ENTRY, "#!/bin/sh\n");
    world.fifo(root("pipe"));
    world.chmod(root("lib/a.js"), 0o666);
    (0..130).for_each(|n| drop(world.link(root(&format!("{}/{n}", n % 7)), "/")));

    let run = |threads: usize| {
        let mut request = world.request();
        request.threads = threads.try_into().ok();
        treeseal::verify(&request).unwrap_err()
    };
    let refusal = run(1);
    let mut codes: Vec<_> = refusal.findings().iter().map(|finding| finding.code.to_string()).collect();
    codes.dedup();
    let expected = "entrypoint-mismatch unknown-script redirecting-symlink special-file external-dependency untrusted-writer";
    assert_eq!((codes.join(" "), refusal.report().omitted_findings), (expected.into(), 30));
    assert_eq!(refusal.findings(), run(8).findings());
}
