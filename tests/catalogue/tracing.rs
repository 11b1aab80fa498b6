//! `treeseal trace`, on the real strace.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::common::{PACKAGE, World, root, which};
use crate::ended;

const TRACE: [&str; 4] = ["trace", "--package", PACKAGE, "acme"];

fn world(code: &str) -> World {
    let world = World::running(&format!(
        "const cp = require('child_process'), fs = require('fs'), home = process.env.HOME; {code}"
    ));
    world.link("bin/strace", which("strace"));
    world.native("home/tool", "true");
    world
}

/// What a trace lists, as `how path`, with paths relative to the world.
#[track_caller]
fn outside(world: &World) -> Vec<String> {
    let ran = world.run(&[&TRACE[..], &["--json"]].concat());
    let trace = ran.json();
    let listed = trace["outside"].as_array().unwrap();
    assert_eq!(
        (ran.status, &trace["exitCode"]),
        (Some(i32::from(!listed.is_empty())), &json!(0)),
        "{ran:#?}"
    );
    let line =
        |it: &serde_json::Value| format!("{} {}", it["how"].as_str().unwrap(), it["path"].as_str().unwrap());
    listed.iter().map(|it| line(it).replace(&world.text(""), "")).collect()
}

#[test]
fn covered_code_the_systems_programs_and_data_are_not_listed() {
    let world = world(
        "require('../lib/a.js'); cp.execFileSync(__dirname + '/../lib/tool'); cp.execSync('/bin/true');
         cp.execFileSync(process.execPath, [require.resolve('../lib/b.js')]);
         fs.writeFileSync(home + '/written.js', ''); fs.readFileSync(home + '/tool'); console.log('ran')",
    );
    world.native(root("lib/tool"), "true");
    assert_eq!(outside(&world), [""; 0]);
    assert!(ended(world.run(&TRACE), 0).starts_with("ran\n"));
}

#[test]
fn outside_code_is_listed_however_it_is_reached() {
    for (code, listed) in [
        ("cp.execFileSync(home + '/tool')", "started home/tool"),
        ("cp.execFileSync('./tool', { cwd: home })", "started home/tool"),
        ("process.chdir('home'); cp.execSync('./tool; true')", "started home/tool"),
        ("fs.symlinkSync(home + '/tool', 'link'); cp.execFileSync('./link')", "started home/tool"),
        ("cp.execFileSync(home + '/tool'); fs.unlinkSync(home + '/tool')", "started home/tool"),
        (
            "cp.execFileSync('/proc/self/fd/3', { stdio: [0, 1, 2, fs.openSync(home + '/tool')] })",
            "started home/tool",
        ),
        ("cp.execFileSync('/bin/sh', [home + '/plain'])", "read home/plain"),
        ("cp.execFileSync(process.execPath, ['home/plain'])", "read home/plain"),
        ("eval(fs.readFileSync(home + '/late.js', 'utf8'))", "read home/late.js"),
        ("cp.execFileSync(__dirname + '/../lib/script')", "started home/tool"),
    ] {
        let world = world(code);
        world.write("home/plain", "\n");
        world.write("home/late.js", "\n");
        world.script(root("lib/script"), format!("#!{}\n", world.text("home/tool")));
        let found = outside(&world);
        assert!(found == [listed], "{code}: {found:?}");
    }
}

#[test]
fn an_outside_library_is_listed() {
    let world = world("cp.execFileSync('/bin/true', { env: { LD_PRELOAD: home + '/library' } })");
    let source = world.write("library.c", "int answer(void) { return 42; }");
    let mut gcc = std::process::Command::new("gcc");
    assert!(
        gcc.args(["-shared", "-o"]).arg(world.path("home/library")).arg(source).status().unwrap().success()
    );
    assert_eq!(outside(&world), ["mapped home/library"]);
}

#[test]
fn a_file_that_was_added_to_the_package_or_changed_is_not_what_was_hashed() {
    let world = world(
        "cp.execSync(`cd ${__dirname}/../lib; /bin/cp /bin/true added; /bin/cp /bin/echo tool; ./added; ./tool`)",
    );
    world.native(root("lib/tool"), "true");
    assert_eq!(
        outside(&world),
        ["added", "tool"].map(|it| format!("started {}", root(&format!("lib/{it}"))))
    );
}

#[test]
fn a_name_stays_text() {
    let name = "a\") = 0\n7 execve(\"\x1b[2J>";
    let world = world(&format!("cp.execFileSync(home + '/' + {})", json!(name)));
    world.native(format!("home/{name}"), "true");
    assert_eq!(outside(&world), [format!("started home/{name}")]);
    assert!(ended(world.run(&TRACE), 1).contains(r#"/a") = 0\n7 execve("\u{1b}[2J>"#));
}

#[test]
fn a_command_that_fails_is_said_to_have() {
    assert!(ended(world("process.exit(3)").run(&TRACE), 0).contains("exited with 3"));
}

#[test]
fn nothing_passes_unobserved() {
    let world = world("fs.writeFileSync('ran', '')");
    world.clear("bin/strace");
    assert!(ended(world.run(&TRACE), 2).contains("needs strace"));
    world.native("bin/strace", "true");
    assert!(ended(world.run(&TRACE), 2).contains("could not observe"));

    world.link("bin/strace", which("strace"));
    world.link(root("lib/escape"), world.path("home/tool"));
    assert!(ended(world.run(&TRACE), 1).contains("refused"));
    assert!(!world.path("ran").exists());
}
