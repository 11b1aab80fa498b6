//! Untrusted names and manifest text stay text: they forge no line, escape sequence or direction.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::common::*;

/// The start of a line that only the hostile text could begin.
const FORGED: &str = "forged";

/// Line breaks, terminal controls in both encodings, marks of direction, and padding to wrap a line.
const HOSTILE: &str = "x\nforged\rforged\u{2028}\u{2029}\u{85}\u{b}\u{c}\u{8}\t\u{7f}\u{1b}[8m\u{1b}]0;t\u{7}\u{9b}2J\
                       \u{202e}\u{2067}\u{200f}\u{61c}\u{200b}\u{3164}\u{2800}'\u{202d}\"\\   forged";

const FORMATS: [&str; 4] = ["human", "json", "sarif", "cyclonedx"];

/// Asserts that the hostile text is shown, and that none of it acts.
#[track_caller]
fn assert_inert(output: &str) {
    // These are the only escape sequences that treeseal and its argument parser write.
    let styles = ["0", "1", "2", "4", "31", "32", "33"].map(|code| format!("\u{1b}[{code}m"));
    let plain = styles.iter().fold(output.to_owned(), |text, style| text.replace(style, ""));
    let acting = plain.chars().find(|&c| !matches!(c, '\n' | ' '..='~' | '…'));
    assert_eq!(acting, None, "in {output:?}");
    assert!(!plain.lines().any(|line| line.trim_start().starts_with(FORGED)), "{output}");
    assert!(plain.contains(FORGED), "the text is not shown at all: {output}");
}

/// Runs the command in colour, as on a terminal. Without colour, escape sequences are stripped anyway.
#[track_caller]
fn shows_inertly(world: &World, args: &[&str], status: i32) -> Ran {
    let ran = Ran::of(world.command(args).env("CLICOLOR_FORCE", "1"));
    assert_eq!(ran.status, Some(status), "{args:?}: {ran:?}");
    assert_inert(&format!("{}{}", ran.stdout, ran.stderr));
    assert!(
        ran.stdout.starts_with('{') || !(ran.stdout.clone() + &ran.stderr).contains("  forged"),
        "{ran:?}"
    );
    ran
}

#[track_caller]
fn each_format_shows_inertly(world: &World, args: &[&str], formats: &[&str], status: i32) {
    for format in formats {
        let ran = shows_inertly(world, &[args, &["--format", format]].concat(), status);
        assert!(*format == "human" || ran.json().is_object());
    }
}

/// A sound install with the hostile text in every name and field that may hold it. Its command is
/// `HOSTILE`, which is also on PATH a second time.
fn hostile() -> World {
    let mut world = World::new();
    let entry = format!("bin/{}.js", HOSTILE.replace('\\', ""));
    let scripts = json!({ "install": HOSTILE });
    world.manifest(json!({ "version": HOSTILE, "bin": { "acme": entry }, "scripts": scripts }));
    world.link(format!("bin/{HOSTILE}"), world.script(root(&entry), format!("{SHEBANG}\n")));
    let nested = root(&format!("node_modules/{HOSTILE}"));
    world.package(&nested, HOSTILE, json!({ "version": HOSTILE, "scripts": scripts }));
    world.native(format!("{nested}/{HOSTILE}"), "true");
    world.link(root(&format!("node_modules/.bin/{HOSTILE}")), format!("../{HOSTILE}/{HOSTILE}"));
    world.link("runtime/node", world.native(format!("{HOSTILE}/node"), "true"));
    world.native(format!("{HOSTILE}/{HOSTILE}"), "true");
    world.env.insert("PATH".into(), format!("{}:{}", world.env["PATH"], world.text(HOSTILE)));
    world
}

/// The same, with the text in the path, message and help of findings.
fn hostile_and_refused() -> World {
    let world = hostile();
    world.link(root(&format!("lib/{HOSTILE}")), HOSTILE);
    world.fifo(root(&format!("fifo{HOSTILE}")));
    world.chmod(world.write(root(HOSTILE), ""), 0o666);
    world
}

#[test]
fn a_verified_report_cannot_be_forged() {
    let world = hostile();
    let verify = ["verify", HOSTILE, "--package", PACKAGE, "--allow-load", HOSTILE];
    each_format_shows_inertly(&world, &verify, &["human", "json", "cyclonedx"], 0);
    let report = world.run(&[&verify[..], &["--json"]].concat()).json();
    assert_eq!((&report["command"], &report["packages"][1]["name"]), (&json!(HOSTILE), &json!(HOSTILE)));
}

#[test]
fn a_refusal_cannot_be_forged_in_any_format() {
    let world = hostile_and_refused();
    let verify = ["verify", HOSTILE, "--package", PACKAGE];
    for args in [&verify[..], &verify[..2], &[&verify[..], &["--profile", "openclaw"]].concat()] {
        each_format_shows_inertly(&world, args, &FORMATS, 1);
    }
    for fields in [
        json!({ "name": HOSTILE }),
        json!({ "bin": { HOSTILE: HOSTILE }, "main": format!("../{HOSTILE}") }),
        json!({ "dependencies": { HOSTILE: HOSTILE } }),
    ] {
        world.manifest(fields);
        each_format_shows_inertly(&world, &verify, &FORMATS, 1);
    }
}

#[test]
fn a_sarif_message_cannot_hold_a_link_or_a_placeholder() {
    let world = World::new();
    world.link(root("[fix](0) {0}"), "\\[fix](1)");
    let log = world.run(&["verify", "acme", "--package", PACKAGE, "--format", "sarif"]).json();
    let text = log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(text.contains(r"\[fix\](0) {{0}} is a link to \\\[fix\](1)"), "{text}");
}

#[test]
fn a_seal_and_its_differences_cannot_be_forged() {
    let world = hostile();
    World::new().run(&["seal", "acme", "--package", PACKAGE, "-o", &world.text("plain")]);
    shows_inertly(&world, &["seal", HOSTILE, "--package", PACKAGE, "-o", "hostile"], 0);
    assert_inert(&fs::read_to_string(world.path("hostile")).unwrap());
    shows_inertly(&world, &["check", "hostile"], 0);
    each_format_shows_inertly(&world, &["check", "plain", HOSTILE], &FORMATS, 1);
    for [old, new] in [["plain", "hostile"], ["hostile", "plain"]] {
        for flag in ["--all", "--json"] {
            shows_inertly(&world, &["diff", old, new, flag], 1);
        }
    }
}

#[test]
fn an_audit_cannot_be_forged() {
    let audit = ["audit", HOSTILE, "--package", PACKAGE];
    assert!(shows_inertly(&hostile(), &audit, 0).stdout.contains("shadows"));
    each_format_shows_inertly(&hostile_and_refused(), &audit, &FORMATS, 1);
}

#[test]
fn an_audit_survives_a_name_of_any_width() {
    shows_inertly(&World::new(), &["audit", &HOSTILE.repeat(500), "acme"], 1);
}

#[test]
fn a_comparison_cannot_be_forged() {
    let world = hostile();
    world.manifest(json!({}));
    world.link(format!("bin/{HOSTILE}"), world.path(ENTRY));
    world.write("package/package.json", fs::read(world.path(root("package.json"))).unwrap());
    world.write(format!("package/{HOSTILE}"), "");
    let tarball = world.text(format!("{HOSTILE}.tgz"));
    let packed = Command::new("tar").args(["-czf", &tarball, "package"]).current_dir(&world.dir).status();
    assert!(packed.unwrap().success());
    let compare = ["compare", HOSTILE, "--package", PACKAGE, "--tarball", &tarball];
    each_format_shows_inertly(&world, &compare, &FORMATS, 1);

    world.write(&tarball, HOSTILE);
    shows_inertly(&world, &compare, 2);
}

#[test]
fn a_plugin_report_cannot_be_forged() {
    let world = hostile_and_refused();
    let range = json!({ "pluginApi": HOSTILE, "minGatewayVersion": HOSTILE });
    let package = json!({ "name": HOSTILE, "openclaw": { "extensions": [HOSTILE], "compat": range } });
    let manifest = json!({ "id": HOSTILE, "cliBackends": [HOSTILE], "setup": { "cliBackends": ["\n"] } });
    let artifact = json!({ "kind": "bundled-package-tree", "packageName": PACKAGE, "entrypoint": "command" });
    let backend = json!({ "id": HOSTILE, "config": { "command": HOSTILE, "output": HOSTILE }, "runtimeArtifact": artifact });
    let file = format!("{HOSTILE}/backend.json");
    world.write(format!("{HOSTILE}/package.json"), package.to_string());
    world.write(format!("{HOSTILE}/openclaw.plugin.json"), manifest.to_string());
    world.write(&file, backend.to_string());
    each_format_shows_inertly(&world, &["plugin", HOSTILE, "--backend", &file], &FORMATS[..3], 1);
}

#[test]
fn the_messages_of_exec_cannot_be_forged() {
    let exec = ["exec", HOSTILE, "--package", PACKAGE];
    shows_inertly(&hostile_and_refused(), &exec, 126);

    let mut world = hostile();
    world.env.insert(format!("DYLD_{HOSTILE}"), "set".into());
    world.env.insert("NODE_OPTIONS".into(), format!("--{HOSTILE}"));
    shows_inertly(&world, &exec, 0);
}

#[test]
fn the_trace_of_the_load_guard_cannot_be_forged() {
    let world = World::running("try { require(process.argv[2]) } catch {}");
    let module = world.write(format!("{HOSTILE}.js"), "");
    shows_inertly(
        &world,
        &["exec", "acme", "--package", PACKAGE, "--trace-guard", "--", module.to_str().unwrap()],
        0,
    );
}

#[test]
fn an_error_about_a_file_cannot_be_forged() {
    let world = World::new();
    let (missing, quoted) = (format!("{HOSTILE}/missing"), json!(HOSTILE));
    world.write("key.json", format!("{{{quoted}: 1}}"));
    world.write("kind.json", format!(r#"{{"kind": {quoted}}}"#));
    world.write("name.json", format!(r#"{{"packageName": {quoted}}}"#));
    let seal = format!("treeseal seal 1\nkind {quoted}\n");
    world.write("seal", format!("{seal}end blake3:{}\n", blake3::hash(seal.as_bytes())));
    for args in [
        &["verify", "acme", "--policy", &missing][..],
        &["verify", "acme", "--policy", "key.json"],
        &["verify", "acme", "--policy", "kind.json"],
        &["verify", "acme", "--policy", "name.json"],
        &["seal", "acme", "--package", PACKAGE, "-o", &missing],
        &["check", &missing],
        &["check", "seal"],
        &["plugin", &missing],
        &["plugin", ".", "--backend", &missing],
        &["generate", "man", &format!("seal/{HOSTILE}")],
    ] {
        shows_inertly(&world, args, 2);
    }
}

#[test]
fn a_usage_error_cannot_be_forged() {
    let world = World::empty();
    let [flag, valued] = [format!("--{HOSTILE}"), format!("--json={HOSTILE}")];
    for args in [
        &[HOSTILE][..],
        &["help", HOSTILE],
        &["explain", HOSTILE],
        &["verify", &flag],
        &["verify", "acme", HOSTILE],
        &["verify", "acme", &valued],
        &["verify", "acme", "--package", HOSTILE],
        &["verify", "acme", "--format", HOSTILE],
        &["verify", "acme", "--max-files", HOSTILE],
        &["plugin", ".", "--host-version", HOSTILE],
    ] {
        shows_inertly(&world, args, 2);
    }
    shows_inertly(&world, &["exec", "acme", &flag], 125);

    let renamed = Ran::of(world.command(&[HOSTILE]).arg0(HOSTILE));
    assert_inert(&renamed.stderr);
}

#[test]
fn what_a_host_logs_cannot_be_forged() {
    let world = hostile_and_refused();
    let mut request = world.request();
    request.command = HOSTILE.into();
    let refusal = treeseal::verify(&request).unwrap_err();
    assert_inert(&refusal.to_string());
    assert_eq!(refusal.to_string().lines().count(), refusal.findings().len());
}
