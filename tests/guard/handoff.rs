//! How the guard and its table reach a command, and what else is in place when it starts.

use std::fs;
use std::process::Command;

use serde_json::json;
use treeseal::{Code, Handoff};

use crate::common::{self, PACKAGE, Ran, World, input, require_root, root, which};
use crate::install::{Install, text};

const EXEC: [&str; 4] = ["exec", "--package", PACKAGE, "acme"];
const LOADS_A: &str = "console.log(require('../lib/a.js').a)";

/// As a host in another language starts a handoff: from copies of its fields, with no descriptor.
fn from_fields(handoff: &Handoff) -> Command {
    let mut command = Command::new(&handoff.program);
    command.args(&handoff.args).env_clear().envs(&handoff.env).current_dir(&handoff.cwd);
    command
}

#[test]
fn a_dropped_handoff_starts_again_and_is_still_checked() {
    let world = World::running(LOADS_A);
    let handoff = world.verified().handoff().unwrap();
    let mut commands = [from_fields(&handoff), handoff.command()];
    drop(handoff);
    for command in &mut commands {
        assert_eq!([Ran::of(command).stdout, Ran::of(command).stdout], ["1\n"; 2]);
    }
    world.write(root("lib/a.js"), "exports.a = 2\n");
    for ran in commands.iter_mut().map(Ran::of) {
        assert_eq!((ran.status, ran.stdout.as_str()), (Some(126), ""));
        assert!(ran.stderr.contains("lib/a.js changed"), "{}", ran.stderr);
    }
}

#[test]
fn the_table_cannot_be_altered_or_replaced() {
    let world = World::running(LOADS_A);
    let mut handoff = world.verified().handoff().unwrap();
    let place = handoff.args[0].rsplit(',').nth(1).unwrap().to_owned();
    let pack = fs::read(&place).unwrap();
    assert!(fs::write(&place, &pack).is_err());

    let copy = world.write("copy", &pack);
    handoff.args[0] = handoff.args[0].replace(&place, copy.to_str().unwrap());
    let ran = Ran::of(&mut from_fields(&handoff));
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(126), ""));
    assert!(ran.stderr.contains("altered or out of reach"), "{}", ran.stderr);
}

#[test]
fn a_program_that_changed_since_the_handoff_is_refused() {
    let world = World::empty();
    let program = world.native("bin/acme", "true");
    let mut request = world.request();
    request.declaration = Some(serde_json::from_value(json!({
        "kind": "bundled-package-tree", "packageName": PACKAGE, "entrypoint": "command", "nativeExecutableNames": ["acme"],
    })).unwrap());
    let handoff = common::verified(&request).handoff().unwrap();
    world.native(&program, "true");
    assert!(handoff.command_with([""; 0]).unwrap().status().unwrap().success());
    world.native(&program, "false");
    assert_eq!(handoff.command_with([""; 0]).unwrap_err().findings()[0].code, Code::ChangedWhileReading);
}

/// Without /proc, the table takes the way that it takes on macOS.
#[test]
#[ignore = "needs user namespaces"]
fn without_proc_the_table_is_a_file_that_leaves_no_trace() {
    let install = Install::new(&which("node"));
    install.write("cli/late.js", "console.log(1)");
    install.write("cli/child.js", "new (require('worker_threads').Worker)(__dirname + '/late.js')");
    let code = "const fs = require('fs'), start = () => require('child_process').execFileSync('node', [__dirname + '/child.js']);
        console.log(fs.readdirSync(process.env.TMPDIR), `${start()}`.trim());
        fs.writeFileSync(__dirname + '/late.js', 'console.log(2)');
        try { start() } catch (error) { console.log(error.status) }";
    let exec = install.exec(&install.entrypoint("cli.js", code), &[]);
    let temporary = tempfile::tempdir().unwrap();
    let mut command = install.command(which("unshare"));
    command.args([
        "--map-root-user",
        "--mount",
        "/bin/sh",
        "-c",
        "/bin/mount -t tmpfs none /proc && exec \"$@\"",
        "sh",
    ]);
    let output = command
        .arg(exec.get_program())
        .args(exec.get_args())
        .env("TMPDIR", temporary.path())
        .output()
        .unwrap();
    assert_eq!(text(&output.stdout), "[] 1\n126\n", "{output:?}");
}

#[test]
fn five_thousand_packages_of_a_store_load() {
    let world = World::running(
        "let sum = 0; for (let n = 0; n < 5000; n += 7) sum += require(`p${n}`); console.log(sum)",
    );
    let mut dependencies = json!({});
    for n in 0..5000 {
        let folder = format!("store/p{n}@1.0.0/node_modules/p{n}");
        let package = world.package(&folder, &format!("p{n}"), json!({}));
        world.write(format!("{folder}/index.js"), "module.exports = 1");
        world.link(format!("lib/node_modules/p{n}"), package);
        dependencies[format!("p{n}")] = json!("1");
    }
    world.manifest(json!({ "dependencies": dependencies }));
    let ran = world.run(&[&EXEC[..], &["--bind-external"]].concat());
    assert_eq!(ran.stdout, "715\n", "{}", ran.stderr);
}

#[test]
fn a_dependency_1900_folders_deep_loads() {
    let world = World::running("require('deep')");
    let folder = format!("{}deep", "d/".repeat(1900));
    world.link("lib/node_modules/deep", world.package(&folder, "deep", json!({})));
    world.write(format!("{folder}/index.js"), "console.log('deep')");
    world.manifest(json!({ "dependencies": { "deep": "1" } }));
    let ran = world.run(&[&EXEC[..], &["--bind-external"]].concat());
    assert_eq!(ran.stdout, "deep\n", "{}", ran.stderr);
}

#[test]
#[ignore = "needs root"]
fn the_library_path_keeps_roots_folders_that_give_the_command_nothing() {
    require_root();
    let mut world = World::running("console.log(process.env.LD_LIBRARY_PATH)");
    for file in [
        "cuda/libcudart.so.12",
        "c/libc.so.6.9",
        "names/libnss_x.so.2",
        "fast/glibc-hwcaps/a",
        "open/a",
        "theirs/below/a",
    ] {
        world.write(file, "");
    }
    world.chmod("open", 0o1777);
    std::os::unix::fs::chown(world.path("theirs"), Some(4242), None).unwrap();
    let kept = ["cuda", "missing"].map(|folder| world.text(folder)).join(":");
    let dropped = ["c", "names", "fast", "open", "open/missing", "theirs/below", "$LIB"]
        .map(|folder| world.text(folder));
    let value = format!("{kept}::cuda;{}", dropped.join(":"));
    world.env.insert("LD_LIBRARY_PATH".into(), value.clone());

    let ran = world.run(&EXEC);
    assert_eq!(
        (ran.stdout, ran.stderr.as_str()),
        (format!("{kept}\n"), "treeseal: removed part of LD_LIBRARY_PATH\n")
    );
    let ran = world.run(&[&EXEC[..], &["--keep-env", "LD_LIBRARY_PATH"]].concat());
    assert_eq!((ran.stdout, ran.stderr.as_str()), (format!("{value}\n"), ""));
}

#[test]
#[ignore = "needs scripts/inputs"]
fn a_bun_command_never_preloads_from_the_working_folder() {
    let world = World::empty();
    world.write("app.js", "console.log('app')");
    world.write("out.js", "console.log('outside')");
    let start = |program: &std::path::Path| Ran::of(Command::new(program).current_dir(&world.dir)).stdout;
    for (flags, would_preload) in [(&[][..], true), (&["--no-compile-autoload-bunfig"], false)] {
        let program = world.clear("bin/acme");
        let mut bun = Command::new(input("managers").join("bin/bun"));
        bun.args(["build", "--compile", "app.js", "--outfile"])
            .arg(&program)
            .args(flags)
            .current_dir(&world.dir);
        assert!(bun.output().unwrap().status.success());
        let exec = || world.run(&[&EXEC[..], &["--native", "acme"]].concat());

        world.write("bunfig.toml", "preload = ['./out.js']");
        assert_eq!(start(&program).contains("outside"), would_preload);
        let ran = exec();
        let expected = if would_preload { (Some(126), "") } else { (Some(0), "app\n") };
        assert_eq!((ran.status, ran.stdout.as_str()), expected);
        assert_eq!(ran.stderr.contains("bunfig.toml"), would_preload);

        world.write("bunfig.toml", "[test]\npreload = ['./out.js']");
        assert_eq!([start(&program), exec().stdout], ["app\n"; 2]);
    }
}
