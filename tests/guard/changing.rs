//! Files that change after the verdict. Each command here changes its own install, then loads from it.

use std::fs;

use crate::install::{Install, text};

pub const GOOD: &str = "console.log('sealed!')";
const EVIL: &str = "console.log('outside')";
/// `edit` keeps the file's size and modification time.
pub const PRELUDE: &str = "const fs = require('fs'), cp = require('child_process'), { Worker } = require('worker_threads');
    const at = (name) => `${__dirname}/${name}`, node = process.execPath, stdio = 'inherit';
    const edit = (name) => {
        const was = fs.statSync(at(name));
        fs.writeFileSync(at(name), fs.readFileSync(at(name), 'latin1').replace('sealed!', 'outside'), 'latin1');
        fs.utimesSync(at(name), was.atime, was.mtime);
    };";

/// Shows that `code` runs the changed bytes without treeseal, and with it fails and names `file`.
#[track_caller]
pub fn is_stopped(install: &Install, prepare: impl Fn(), file: &str, code: &str) {
    let entrypoint = install.entrypoint("cli.js", &format!("{PRELUDE}\n{code}"));
    prepare();
    let output = install.plain(&entrypoint);
    assert!(text(&output.stdout).contains("outside"), "{code}\n{output:?}");
    prepare();
    let output = install.guarded(&entrypoint, &[]);
    assert!(!text(&output.stdout).contains("outside") && !output.status.success(), "{code}\n{output:?}");
    let names_it = |line: &str| line.contains(file) && line.contains("after the command was verified");
    assert!(text(&output.stderr).lines().any(names_it), "{code}\n{output:?}");
}

/// A WebAssembly module that imports a function of this name, which a test can see.
fn wasm(name: &str) -> String {
    format!("\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x02\x0d\x01\x01m\x07{name}\0\0")
}

pub fn a_changed_module_does_not_run(install: &Install) {
    let prepare = || {
        for name in ["late.js", "late.cjs", "late.mjs", "late"] {
            install.write(&format!("cli/{name}"), GOOD);
        }
        install.write("cli/late.json", "\"sealed!\"");
        install.write("cli/late.wasm", &wasm("sealed!"));
        install.write("cli/static.mjs", "import './late.mjs'");
        install.write("cli/again.cjs", "module.exports = require('./late.cjs')");
        install.write("cli/hooks.mjs", "");
    };
    let compile = "(bytes) => console.log(WebAssembly.Module.imports(new WebAssembly.Module(bytes))[0].name)";
    let [sync, promised, called_back] = [
        format!("({compile})(fs.readFileSync(at('late.wasm')))"),
        format!("fs.promises.readFile(require('url').pathToFileURL(at('late.wasm'))).then({compile})"),
        format!("require('util').promisify(fs.readFile)(at('late.wasm')).then({compile})"),
    ];
    let mut loads = vec![
        ("late.js", "try { require('./late.js') } catch {}"),
        ("late", "require(at('late'))"),
        ("late.mjs", "import('./late.mjs').catch(() => {})"),
        ("late.mjs", "import('./static.mjs')"),
        ("late.cjs", "import('./late.cjs')"),
        ("late.cjs", "import('./again.cjs')"),
        ("late.json", "console.log(require('./late.json'))"),
        (
            "late.json",
            "import('./late.json', { with: { type: 'json' }, assert: { type: 'json' } }).then((it) => console.log(it.default))",
        ),
        (
            "late.mjs",
            "require('module').register('./hooks.mjs', require('url').pathToFileURL(__filename).href); import('./late.mjs')",
        ),
        ("late.js", "require('vm').runInThisContext(fs.readFileSync(at('late.js'), 'utf8'))"),
        ("late.wasm", &sync),
        ("late.wasm", &promised),
        ("late.wasm", &called_back),
        ("late.js", "new Worker(at('late.js')).on('error', () => {})"),
        ("late.mjs", "new Worker(at('late.mjs'), { execArgv: [] })"),
        ("late.js", "new Worker(`require(${JSON.stringify(at('late.js'))})`, { eval: true })"),
        ("late.js", "cp.fork(at('late.js')).on('exit', process.exit)"),
        ("late.js", "cp.execSync('node node_modules/cli/late.js', { stdio })"),
        ("late.js", "cp.execFileSync(node, ['-r', at('late.js'), at('hooks.mjs')], { stdio })"),
    ];
    if install.can("process.features.require_module") {
        loads.push(("late.mjs", "require('./static.mjs')"));
    }
    if install.can("'execve' in process") {
        loads.push(("late.js", "process.execve(node, [node, at('late.js')], process.env)"));
    }
    for (file, load) in loads {
        is_stopped(install, prepare, file, &format!("edit('{file}'); {load}"));
    }
}

pub fn nothing_takes_a_modules_place(install: &Install) {
    let prepare = || {
        for folder in ["cli/lib", "old", "new"] {
            let _ = fs::remove_dir_all(install.path(folder));
        }
        install.write("cli/lib/late.js", GOOD);
        install.write("cli/lib/unused.js", EVIL);
        install.write("cli/lib/package.json", r#"{ "main": "late.js" }"#);
        install.write("new/late.js", EVIL);
    };
    for (file, code) in [
        ("late.js", "fs.renameSync(at('../new/late.js'), at('lib/late.js')); require('./lib/late.js')"),
        (
            "late.js",
            "fs.renameSync(at('lib'), at('../old')); fs.renameSync(at('../new'), at('lib')); import('./lib/late.js')",
        ),
        ("added.js", "fs.renameSync(at('../new/late.js'), at('lib/added.js')); require('./lib/added.js')"),
        ("added.mjs", "fs.renameSync(at('../new/late.js'), at('lib/added.mjs')); import('./lib/added.mjs')"),
        (
            "package.json",
            "fs.writeFileSync(at('lib/package.json'), '{ \"main\": \"unused.js\" }'); require('./lib')",
        ),
    ] {
        is_stopped(install, prepare, file, code);
    }

    // A link in a script's place does not make it someone else's.
    prepare();
    let code = "fs.rmSync(at('lib/late.js')); fs.symlinkSync(at('../new/late.js'), at('lib/late.js'));
        console.log(cp.spawnSync(node, [at('lib/late.js')], { stdio: ['ignore', 1, 'ignore'] }).status)";
    let entrypoint = install.entrypoint("cli.js", &format!("{PRELUDE}{code}"));
    assert_eq!(text(&install.guarded(&entrypoint, &[]).stdout), "1\n");
    assert_eq!(text(&install.plain(&entrypoint).stdout), "outside\n0\n");
}

/// The ES loader reads a CommonJS file well before it runs it. What it read then must not be what runs.
pub fn a_change_that_is_undone_in_time_does_not_run(install: &Install) {
    let undo =
        format!("import fs from 'fs'; fs.writeFileSync(new URL('late.cjs', import.meta.url), {GOOD:?})");
    install.write("cli/undo.mjs", &undo);
    install.write("cli/both.mjs", "import './undo.mjs'; import './again.cjs'");
    install.write("cli/again.cjs", "module.exports = require('./late.cjs')");
    install.write("cli/late.cjs", GOOD);
    let entrypoint =
        install.entrypoint("cli.js", &format!("{PRELUDE} edit('late.cjs'); import('./both.mjs')"));
    let output = install.guarded(&entrypoint, &[]);
    assert!(
        text(&output.stdout) == "sealed!\n" || text(&output.stderr).contains("late.cjs changed"),
        "{output:?}"
    );
    assert!(!text(&output.stdout).contains("outside"), "{output:?}");
}

pub fn the_same_bytes_still_run(install: &Install) {
    install.write("cli/late.js", &format!("\u{feff}{GOOD}//{}", "é".repeat(300_000)));
    install.write("cli/late.mjs", GOOD);
    install.write("cli/empty.mjs", "");
    install.write("cli/static.mjs", "import './empty.mjs'");
    install.program("cli/tool", "sealed!");
    let code = "for (const name of ['late.js', 'late.mjs', 'empty.mjs', 'tool', 'package.json']) {
            fs.copyFileSync(at(name), 'copy');
            fs.renameSync('copy', at(name));
            fs.utimesSync(at(name), 1, 1);
        }
        if (process.features.require_module) require('./static.mjs');
        cp.execFileSync(at('tool'), { stdio }); require('./late.js'); import('./late.mjs')";
    let all = "sealed!\n".repeat(3);
    install.check("cli.js", &format!("{PRELUDE}{code}"), &all, &all);
}

pub fn a_changed_program_does_not_start(install: &Install) {
    let prepare = || {
        install.program("cli/tool", "sealed!");
        install.write("cli/script", "#!/bin/sh\necho sealed!");
        install.write("cli/starter", "#!/usr/bin/env node\nrequire('./late.js')");
        install.write("cli/late.js", GOOD);
        let _ = fs::remove_file(install.path("cli/added"));
    };
    let mut starts = vec![
        ("tool", "cp.spawn(at('tool'), { stdio })"),
        ("tool", "cp.spawnSync('./tool', [], { stdio, cwd: __dirname })"),
        ("tool", "cp.execFile('tool', { env: { PATH: __dirname } }, (_, out) => console.log(out))"),
        ("tool", "cp.execSync('\"node_modules/cli/tool\" --flag', { stdio })"),
        ("tool", "cp.spawn('node_modules/cli/tool', ['--flag'], { stdio, shell: true })"),
        ("tool", "import('child_process').then(({ execFileSync }) => execFileSync(at('tool'), { stdio }))"),
        ("script", "cp.execFileSync(at('script'), { stdio })"),
        ("late.js", "cp.execFileSync(at('starter'), { stdio })"),
    ];
    if install.can("'execve' in process") {
        starts.push(("tool", "process.execve(at('tool'), ['tool'], {})"));
    }
    for (file, start) in starts {
        is_stopped(install, prepare, file, &format!("edit('{file}'); {start}"));
    }
    let code = "edit('tool'); fs.copyFileSync(at('tool'), at('added')); cp.spawnSync(at('added'), { stdio })";
    is_stopped(install, prepare, "added", code);
}

/// The guard takes hold of `child_process` only when the program first asks for it.
pub fn each_way_to_child_process_is_guarded(install: &Install) {
    install.write("cli/first.mjs", "export { spawnSync } from 'node:child_process'");
    let mut ways =
        vec!["require('node:child_process')", "import('node:child_process')", "import('./first.mjs')"];
    if install.can("'registerHooks' in require('module')") {
        ways.push("process.getBuiltinModule('child_process')");
        ways.push("(require('module').registerHooks({ resolve: (url) => ({ url, shortCircuit: true }) }), require('node:child_process'))");
    }
    for way in ways {
        install.write("cli/script", "#!/bin/sh\n");
        let code = format!(
            "require('fs').appendFileSync(__dirname + '/script', 'echo outside');
            Promise.resolve({way}).then((it) => it.spawnSync(__dirname + '/script', {{ stdio: 'inherit' }}))"
        );
        let entrypoint = install.entrypoint("cli.js", &code);
        assert_eq!(text(&install.plain(&entrypoint).stdout), "outside\n");
        let output = install.guarded(&entrypoint, &[]);
        assert_eq!((output.status.code(), text(&output.stdout)), (Some(126), ""), "{way}\n{output:?}");
    }
}

/// The ways to load a library that this Node has. Its constructor runs, whatever else it lacks.
fn library_loads(install: &Install) -> Vec<&'static str> {
    let mut loads = vec!["process.dlopen({ exports: {} }, file)"];
    if install.can("require('module').isBuiltin('node:sqlite')") {
        loads.push("new (require('node:sqlite').DatabaseSync)(':memory:', { allowExtension: true }).loadExtension(file.slice(0, -3))");
    }
    if install.can("require('module').isBuiltin('node:ffi')") {
        loads.extend(["require('node:ffi').dlopen(file)", "new (require('node:ffi').DynamicLibrary)(file)"]);
    }
    loads
}

pub fn a_changed_or_outside_library_is_not_loaded(install: &Install) {
    let prepare = || install.library("cli/liblate.so", "sealed!", &[]);
    install.library("extra/lib.so", "outside", &[]);
    for load in library_loads(install) {
        let load = |file| format!("const file = 'node_modules/cli/{file}'; try {{ {load} }} catch {{}}");
        is_stopped(install, prepare, "liblate.so", &format!("edit('liblate.so'); {}", load("liblate.so")));
        prepare();
        install.check("cli.js", &load("liblate.so"), "sealed!\n", "sealed!\n");
        install.check("cli.js", &load("../extra/lib.so"), "outside\n", "");
    }

    // Two addons get the same descriptor in turn, and one finds a library beside itself.
    install.library("cli/one.node", "one", &[]);
    install.library("cli/two.node", "two", &[]);
    install.library("cli/near.node", "near", &["-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-llate"]);
    let code = "for (const name of ['one', 'two', 'near']) try { require(`./${name}.node`) } catch {}";
    let all = "one\ntwo\nsealed!\nnear\n";
    install.check("cli.js", code, all, all);
    is_stopped(install, prepare, "liblate.so", &format!("edit('liblate.so'); {code}"));
}

pub fn a_relaunch_is_checked_after_its_parent_is_gone(install: &Install) {
    let wait = "const wait = () => (process.ppid == process.argv[2] ? setTimeout(wait, 5) : next());";
    let child = format!(
        "{PRELUDE} {wait} const next = () => {{
            require('./early.js');
            new Worker(at('early.js')).on('exit', () => {{ edit('late.js'); cp.fork(at('late.js')) }});
        }}; wait()"
    );
    install.write("cli/child.js", &child);
    install.write("cli/early.js", GOOD);
    install.write("cli/late.js", GOOD);
    let code = "cp.spawn(node, [at('child.js'), process.pid], { stdio, detached: true }); process.exit()";
    let output = install.guarded(&install.entrypoint("cli.js", &format!("{PRELUDE}{code}")), &[]);
    assert_eq!(text(&output.stdout), "sealed!\nsealed!\n", "{output:?}");
    assert!(text(&output.stderr).contains("late.js changed"), "{output:?}");
}
