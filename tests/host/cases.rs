//! One case for each rule of the host, each side of each limit, and each known difference.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use treeseal::{Code, Request};

use crate::common::{ENTRY, PACKAGE, ROOT, World, root, verified};
use crate::openclaw::OpenClaw;
use crate::profile;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    /// The profile and the host give the same identity.
    Equal,
    /// The default verifies. The host refuses, and the profile says why.
    HostRefuses(Code),
    /// The default verifies. The host accepts other files than those, so the profile refuses.
    HostDiffers(Code),
    /// The host accepts what the default refuses, and so the profile refuses too.
    HostIsLax(Code),
}
use Expect::*;

pub type Case = (&'static str, Expect, fn(&World, &mut Request));

fn set(request: &mut Request, name: &str, value: impl Into<OsString>) {
    request.env.insert(name.into(), value.into());
}

/// `@` stands for the world's folder.
fn search(world: &World, request: &mut Request, path: &str) {
    set(request, "PATH", path.replace('@', world.dir.to_str().unwrap()));
}

fn shebang(world: &World, line: &str) {
    world.script(ENTRY, line.replace('@', world.dir.to_str().unwrap()));
}

fn native(world: &World, request: &mut Request, real: &str, listed: &str) {
    world.link("bin/acme", world.native(real, "true"));
    request.declaration.as_mut().unwrap().native_executable_names.push(listed.into());
}

/// A manifest beside the entrypoint that repeats the package's name.
fn inner(world: &World, prefix: &str, fields: &str) {
    world.write(root("bin/package.json"), format!(r#"{prefix}{{"name": "{PACKAGE}", {fields}}}"#));
}

fn modified(world: &World, time: std::time::SystemTime) {
    File::open(world.path(ENTRY)).unwrap().set_modified(time).unwrap();
}

/// `up/..` is the world's folder by its text, and `elsewhere` on the disk.
fn dot_dot(world: &World, request: &mut Request) {
    fs::create_dir_all(world.path("elsewhere/deeper")).unwrap();
    world.link("up", "elsewhere/deeper");
    world.link("elsewhere/acme", world.path(ENTRY));
    request.command = world.text("up/../acme");
}

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    ("plain", Equal, |_, _| ()),

    ("absolute command", Equal, |w, r| r.command = w.text("lib/..//bin/./acme")),
    ("command in the home folder", Equal, |w, r| { set(r, "HOME", w.text("bin/")); r.command = "~/acme".into() }),
    ("another home for the host", HostRefuses(Code::UnsafePath), |w, r| {
        set(r, "HOME", w.text("bin"));
        set(r, "OPENCLAW_HOME", w.text("lib"));
        r.command = "~/acme".into();
    }),
    ("relative command", HostRefuses(Code::UnsafePath), |_, r| r.command = "bin/acme".into()),
    ("backslash", HostRefuses(Code::UnsafePath), |w, r| { w.link(r"bin/a\b", w.path(ENTRY)); r.command = r"a\b".into() }),
    ("trailing space", HostDiffers(Code::UnsafePath), |w, r| { w.link("bin/acme ", w.path(ENTRY)); r.command = "acme ".into() }),
    ("dot-dot after a link", HostRefuses(Code::UnsafePath), dot_dot),

    ("empty PATH entry at the end", Equal, |w, r| search(w, r, "@/bin:@/runtime:")),
    ("untidy PATH", Equal, |w, r| search(w, r, "@/absent/../bin:@//bin/.:@/runtime/")),
    ("PATH with dot-dot", Equal, |w, r| search(w, r, "@/lib/..//bin/:@/bin/../runtime")),
    ("relative PATH entry at the end", HostRefuses(Code::UnsafePath), |w, r| search(w, r, "@/bin:@/runtime:.")),
    ("empty PATH entry first", HostIsLax(Code::UnsafePath), |w, r| search(w, r, ":@/bin:@/runtime")),
    ("PATH that is not needed", Equal, |w, r| {
        search(w, r, ".");
        shebang(w, "#!@/runtime/node");
        r.command = w.text("bin/acme");
    }),
    ("PATH that is not UTF-8", HostRefuses(Code::UnsafePath), |w, r| {
        let mut path = w.link(OsString::from_vec(vec![0xff]), "bin").into_os_string();
        path.push(format!(":{}", w.text("runtime")));
        set(r, "PATH", path);
    }),

    ("env -S, CRLF", Equal, |w, _| shebang(w, "#! /usr/bin/env\t-S node \r\n")),
    ("env with a path", Equal, |w, _| shebang(w, "#!/usr/bin/env @/runtime/node\n")),
    ("linked node", Equal, |w, _| drop(w.link("runtime/node", w.native("real/nodejs", "true")))),
    ("shebang flag", HostRefuses(Code::UnknownScript), |w, _| shebang(w, "#!/usr/bin/env -S node --no-warnings\n")),
    ("no-break space in a shebang", HostRefuses(Code::UnknownScript), |w, _| {
        w.native("a\u{a0}b/node", "true");
        shebang(w, "#!@/a\u{a0}b/node\n");
    }),
    ("the same interpreter", Equal, |w, r| r.options.interpreter = Some(w.text("runtime/node"))),
    ("another interpreter", HostDiffers(Code::OutsideLauncher), |w, r| {
        w.native("other/node", "true");
        r.options.interpreter = Some(w.text("other/node"));
    }),
    ("dispatcher for node", HostIsLax(Code::OutsideLauncher), |w, _| drop(w.link("runtime/node", w.native("volta-shim", "true")))),

    ("native", Equal, |w, r| native(w, r, "opt/acme", "acme")),
    ("native in place", Equal, |w, r| { native(w, r, "opt/acme", "acme"); w.native("bin/acme", "true"); }),
    ("native named by version", Equal, |w, r| native(w, r, "versions/2.1.9", "acme")),
    ("native on a PATH with dot-dot", Equal, |w, r| { native(w, r, "opt/acme", "acme"); search(w, r, "@/lib/..//bin/") }),
    ("native listed only midway", HostRefuses(Code::UnlistedNative), |w, r| {
        native(w, r, "versions/2.1.9", "current");
        w.link("bin/acme", w.link("current", "versions/2.1.9"));
    }),
    ("native dispatcher", HostIsLax(Code::UnlistedNative), |w, r| native(w, r, "opt/mise", "acme")),
    ("text for a native", HostIsLax(Code::UnknownScript), |w, r| {
        native(w, r, "opt/acme", "acme");
        w.script("opt/acme", "echo not installed\n");
    }),

    ("empty dependencies", Equal, |w, _| w.manifest(json!({ "dependencies": {}, "peerDependencies": {} }))),
    ("optional dependency outside", Equal, |w, _| {
        w.manifest(json!({ "optionalDependencies": { "dep": "1" } }));
        w.package("lib/node_modules/dep", "dep", json!({}));
    }),
    ("nested dependency", HostRefuses(Code::ExternalDependency), |w, _| {
        w.manifest(json!({ "dependencies": { "dep": "1" } }));
        w.package(root("node_modules/dep"), "dep", json!({}));
    }),
    ("optional peer", HostRefuses(Code::ExternalDependency), |w, _| {
        w.manifest(json!({ "peerDependencies": { "p": "1" }, "peerDependenciesMeta": { "p": { "optional": true } } }));
    }),
    ("null dependencies", HostRefuses(Code::InvalidManifest), |w, _| w.manifest(json!({ "dependencies": null }))),
    ("array of peers", HostRefuses(Code::InvalidManifest), |w, _| w.manifest(json!({ "peerDependencies": [] }))),
    ("padded version", Equal, |w, _| w.manifest(json!({ "version": "\u{feff} 1.0.0\u{85}\n" }))),
    ("long version", Equal, |w, _| w.manifest(json!({ "version": "1".repeat(1000) }))),
    ("blank version", HostRefuses(Code::InvalidManifest), |w, _| w.manifest(json!({ "version": "\u{feff}" }))),
    ("byte order mark", HostRefuses(Code::InvalidManifest), |w, _| {
        w.manifest(json!({}));
        let manifest = fs::read_to_string(w.path(root("package.json"))).unwrap();
        w.write(root("package.json"), format!("\u{feff}{manifest}"));
    }),
    ("script that is no bin", HostIsLax(Code::EntrypointMismatch), |w, _| w.manifest(json!({ "bin": {} }))),

    ("inner root", Equal, |w, _| inner(w, "", r#""version": "1", "version": "2.0.0""#)),
    ("inner root with a byte order mark", Equal, |w, _| inner(w, "\u{feff}", r#""version": "2.0.0""#)),
    ("inner root with no version", HostRefuses(Code::InvalidManifest), |w, _| inner(w, "", r#""type": "module""#)),
    ("inner root with a dependency", HostRefuses(Code::ExternalDependency), |w, _| {
        inner(w, "", r#""version": "1", "dependencies": {"dep": "1"}"#);
    }),

    ("link in .bin", HostRefuses(Code::RedirectingSymlink), |w, _| drop(w.link(root("node_modules/.bin/a"), "../../lib/a.js"))),
    ("hard link", Equal, |w, _| fs::hard_link(w.path(root("lib/a.js")), w.clear(root("lib/hard.js"))).unwrap()),
    ("world-writable file", HostIsLax(Code::UntrustedWriter), |w, _| w.chmod(root("lib/a.js"), 0o666)),
    ("time before 1970", Equal, |w, _| modified(w, UNIX_EPOCH - Duration::new(86_400, 5))),
    ("orders that differ in UTF-8 and UTF-16", Equal, |w, _| {
        for name in ["\u{ff5e}", "\u{1f600}", "a/b", "a-b", "a0"] {
            w.write(root(&format!("order/{name}")), name);
        }
    }),
];

/// A fresh world holds this many files, and two folders.
const FILES: usize = 4;

fn files(world: &World, total: usize) {
    (FILES..total).for_each(|n| fs::write(world.path(root(&n.to_string())), "").unwrap());
}

fn entries(world: &World, total: usize) {
    (FILES + 2..total).for_each(|n| fs::create_dir(world.path(root(&n.to_string()))).unwrap());
}

fn bytes(world: &World, total: u64) {
    let rest = verified(&world.request()).report().total_bytes;
    File::create(world.path(root("sparse"))).unwrap().set_len(total - rest).unwrap();
}

/// Only a program that works from inside the folder can make a path this long.
fn path_bytes(world: &World, total: usize) {
    let mut path = "f".repeat(total - world.text(ROOT).len() - 1);
    (150..path.len() - 1).step_by(150).for_each(|at| path.replace_range(at..=at, "/"));
    let script = r#"mkdir -p "${0%/*}" && : > "$0""#;
    assert!(
        Command::new("sh")
            .args(["-c", script, &path])
            .current_dir(world.path(ROOT))
            .status()
            .unwrap()
            .success()
    );
}

const LIMITS: &[Case] = &[
    ("most files", Equal, |w, _| files(w, 8192)),
    ("too many files", HostRefuses(Code::OversizedTree), |w, _| files(w, 8193)),
    ("most entries", Equal, |w, _| entries(w, 32_768)),
    ("too many entries", HostRefuses(Code::OversizedTree), |w, _| entries(w, 32_769)),
    ("most bytes", Equal, |w, _| bytes(w, 1 << 30)),
    ("too many bytes", HostRefuses(Code::OversizedTree), |w, _| bytes(w, (1 << 30) + 1)),
    ("longest path", Equal, |w, _| path_bytes(w, 4095)),
    ("too long a path", HostRefuses(Code::OversizedTree), |w, _| path_bytes(w, 4096)),
];

fn check((name, expect, arrange): &Case, host: Option<&mut OpenClaw>) {
    let world = World::new();
    let mut request = world.request();
    arrange(&world, &mut request);

    let ours = profile(&request);
    match (expect, &ours) {
        (Equal, Ok(_)) => {}
        (HostRefuses(code) | HostDiffers(code) | HostIsLax(code), Err(refusal)) => {
            assert!(refusal.findings().iter().all(|finding| finding.code == *code), "{name}: {refusal}");
            let is_the_hosts_rule = !matches!(expect, HostIsLax(_));
            assert_eq!(
                refusal.to_string().contains(", and OpenClaw "),
                is_the_hosts_rule,
                "{name}: {refusal}"
            );
            assert_eq!(treeseal::verify(&request).is_ok(), is_the_hosts_rule, "{name}");
        }
        _ => panic!("{name}: expected {expect:?}, got {ours:?}"),
    }
    let Some(theirs) = host.map(|host| host.identity(&request)) else { return };
    match expect {
        Equal | HostRefuses(_) => assert_eq!(ours.ok(), theirs, "{name}"),
        HostDiffers(_) | HostIsLax(_) => assert!(theirs.is_some(), "{name}"),
    }
}

#[test]
fn the_profile_names_each_rule() {
    CASES.iter().for_each(|case| check(case, None));
}

#[test]
fn a_time_that_the_identity_cannot_state_is_refused() {
    let world = World::new();
    modified(&world, UNIX_EPOCH + Duration::from_secs(10_000_000_000));
    assert!(profile(&world.request()).unwrap_err().to_string().contains("1677 to 2262"));
}

#[test]
#[ignore = "needs scripts/inputs"]
fn the_host_does_what_each_case_says() {
    let mut host = OpenClaw::start();
    CASES.iter().for_each(|case| check(case, Some(&mut host)));
}

#[test]
#[ignore = "needs scripts/inputs"]
fn the_limits_are_the_hosts() {
    let mut host = OpenClaw::start();
    LIMITS.iter().for_each(|case| check(case, Some(&mut host)));
}
