//! The handoff: what starts, with what, and what never does.

mod common;

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use common::*;
use serde_json::json;
use treeseal::Code;

const EXEC: [&str; 4] = ["exec", "--package", PACKAGE, "acme"];

#[test]
fn arguments_input_and_status_pass_through() {
    let world = World::running(
        "console.log(JSON.stringify([process.argv.slice(2), require('fs').readFileSync(0, 'utf8')]));
         process.exitCode = 7",
    );
    let args = ["--json", "a b", "", "$(id)", "--", "é"];
    let mut command = world.command(&EXEC);
    command.arg("--").args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"prompt").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap(), json!([args, "prompt"]));
    assert_eq!((output.status.code(), output.stderr.len()), (Some(7), 0));
}

#[test]
fn the_command_takes_over_the_process_and_its_signals() {
    let world = World::running(
        "console.log(process.pid); process.kill(process.pid, 'SIGTERM'); setInterval(() => {}, 99)",
    );
    let child = world.command(&EXEC).stdout(Stdio::piped()).spawn().unwrap();
    let pid = child.id();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.stdout, output.status.signal()), (format!("{pid}\n").into_bytes(), Some(15)));
}

#[test]
fn a_native_command_keeps_its_name_and_any_bytes() {
    let world = World::empty();
    world.link("bin/acme", world.native("versions/1.0.0", "bash"));
    let mut command = world.command(&EXEC);
    command.args(["--native", "acme", "--", "-c", r#"printf %s "${0##*/} $BYTES""#]);
    assert_eq!(command.env("BYTES", OsStr::from_bytes(b"\xff")).output().unwrap().stdout, b"acme \xff");
}

#[test]
fn variables_that_load_code_are_removed_and_named() {
    let mut world =
        World::running("console.log(process.env.NODE_OPTIONS, process.env.NODE_PATH, process.env.API_KEY)");
    let preload = world.write("preload.js", "console.log('outside')");
    let options = format!("--require {} --max-old-space-size=512", preload.display());
    let variables =
        [("NODE_OPTIONS", options.as_str()), ("NODE_PATH", "/x"), ("OPENSSL_CONF", "/x"), ("API_KEY", "k")];
    world.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    let ran = world.run(&EXEC);
    assert_eq!(ran.stdout, "--max-old-space-size=512 undefined k\n");
    assert_eq!(ran.stderr, "treeseal: removed NODE_PATH, OPENSSL_CONF, --require in NODE_OPTIONS\n");
}

#[test]
fn a_refusal_or_an_error_starts_nothing() {
    let world = World::running("console.log('ran')");
    for args in [&["exec"][..], &["exec", "--unknown", "acme"], &["exec", "--seal", "missing", "acme"]] {
        let ran = world.run(args);
        assert_eq!((ran.status, ran.stdout.as_str()), (Some(125), ""), "{args:?}");
    }
    world.manifest(json!({ "dependencies": { "missing": "1" } }));
    let ran = world.run(&EXEC);
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(126), ""));
    assert!(ran.stderr.contains("external-dependency"));
}

#[test]
fn a_host_gets_a_ready_command_in_the_requested_surroundings() {
    let world =
        World::running("console.log(process.cwd(), Object.keys(process.env).sort().join(), process.argv[2])");
    let ran = Ran::of(world.verified().handoff().unwrap().command().arg("hello"));
    assert_eq!(ran.stdout, format!("{} HOME,PATH hello\n", world.dir.display()));
}

#[test]
fn a_change_between_the_verdict_and_the_start_is_refused() {
    let changes: [fn(&World); 8] = [
        |world| std::fs::write(world.path(root("lib/a.js")), "exports.a = 2\n").unwrap(),
        |world| drop(world.write(root("lib/new.js"), "")),
        |world| drop(world.clear(root("lib/b.js"))),
        |world| drop(world.native("runtime/node", "false")),
        |world| drop(world.native("bin/node", "true")),
        |world| drop(world.link("bin/acme", "elsewhere")),
        |world| drop(world.package("lib/node_modules/optional", "optional", json!({}))),
        |world| world.chmod("lib", 0o777),
    ];
    for (index, change) in changes.iter().enumerate() {
        let world = World::new();
        world.manifest(json!({ "optionalDependencies": { "optional": "1" } }));
        let verified = world.verified();
        world.write("lib/node_modules/unrelated/index.js", "");
        assert!(verified.handoff().is_ok());
        change(&world);
        let refusal = verified.handoff().err().unwrap_or_else(|| panic!("change {index} went unnoticed"));
        assert_eq!(refusal.findings()[0].code, Code::ChangedWhileReading);
        assert!(refusal.report().fingerprint.is_none());
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn what_starts_is_the_open_file_with_its_own_path_and_a_default_sigpipe() {
    let world = World::empty();
    let real = world.native("versions/1.0.0", "bash");
    world.link("bin/acme", &real);
    let script = format!("[ /proc/$$/exe -ef {} ] && echo \"$(</proc/$$/status)\"", real.display());
    let mut command = world.command(&EXEC);
    let ran = Ran::of(command.args(["--native", "acme", "--", "-c", &script]).env("LD_SHOW_AUXV", "1"));
    let field =
        |name| ran.stdout.lines().filter_map(|line| line.strip_prefix(name)).next_back().unwrap().trim();
    assert!(field("AT_EXECFN:").starts_with("/dev/fd/"), "{}", ran.stdout);
    const SIGPIPE: u64 = 1 << 12;
    assert_eq!(u64::from_str_radix(field("SigIgn:"), 16).unwrap() & SIGPIPE, 0);
}
