//! What honest programs do, which has to come out the same under the guard.

use crate::install::{Install, PROBE, PROBE_KEPT_OUT, PROBE_LOADED, text};

#[track_caller]
fn is_unchanged(install: &Install, code: &str, expected: &str) {
    install.check("cli.js", code, expected, expected);
}

pub fn a_script_starts_as_on_plain_node(install: &Install) {
    let code = "process.on('uncaughtException', (error, origin) => console.log(origin)); throw new Error()";
    is_unchanged(install, code, "uncaughtException\n");
    let code =
        "Promise.resolve().then(() => console.log('promise')); process.nextTick(() => console.log('tick'))";
    is_unchanged(install, code, "tick\npromise\n");
    let code = "const { readFileSync } = require('fs'), { spawnSync } = require('child_process');
        console.log(readFileSync.name, spawnSync.length, process.argv.length, process.execPath === require('fs').realpathSync(process.execPath),
            /^\\d+$/.test(readFileSync('/proc/self/comm', 'utf8').trim()))";
    is_unchanged(install, code, "readFileSync 3 2 true false\n");
}

pub fn a_dependency_gets_no_warning_that_node_would_spare_it(install: &Install) {
    is_unchanged(install, "require('punycode'); require('url').parse('a:b'); new Buffer(1)", "");
}

pub fn flags_can_be_passed_on_through_a_shell_or_a_variable(install: &Install) {
    install.write(
        "../project/probe.js",
        &format!("new (require('worker_threads').Worker)({PROBE:?}, {{ eval: true }})"),
    );
    for start in [
        "execSync(`true; ${[node, ...execArgv, script].join(' ')}`, { stdio })",
        "spawn('/bin/sh', ['-c', 'exec \"$@\"', 'sh', node, ...execArgv, script], { stdio })",
        "process.stdout.write(execSync(`true; node ${script}`, { env: { ...process.env, NODE_OPTIONS: execArgv.join(' ') } }))",
        "fork(script, { env: { NODE_OPTIONS: execArgv.join(' ') } })",
    ] {
        for (folder, expected) in [("node_modules/cli", PROBE_KEPT_OUT), ("project", PROBE_LOADED)] {
            let code = format!(
                "const {{ execSync, fork, spawn }} = require('child_process'), {{ execArgv }} = process;
                const node = process.execPath, stdio = 'inherit', script = '{folder}/probe.js'; {start}"
            );
            install.check("cli.js", &code, PROBE_LOADED, expected);
        }
    }
}

pub fn a_worker_keeps_its_options_and_its_strictness(install: &Install) {
    let start = "const { Worker } = require('worker_threads');";
    let options = "Object.create({ eval: true, workerData: 7, execArgv: [] })";
    let code = format!(
        "{start} const it = new Worker(`console.log(require('worker_threads').workerData + '')`, {options});
        it instanceof Worker && it.constructor === Worker || console.log('another class')"
    );
    is_unchanged(install, &code, "7\n");
    for (prologue, strict) in [
        ("'a'; \"use strict\";", true),
        ("#!/bin/node\n/* 'b' */ 'c'\n'use strict'\n", true),
        ("// 'use strict'\n", false),
        ("0; 'use strict';", false),
    ] {
        let source = format!("{prologue} console.log(String((function () {{ return !this }})()))");
        is_unchanged(
            install,
            &format!("{start} new Worker({source:?}, {{ eval: true }})"),
            &format!("{strict}\n"),
        );
    }
}

pub fn children_look_and_end_as_without_the_guard(install: &Install) {
    install.write("cli/child.js", "console.error('noise'); process.send?.('hello'); process.exitCode = 3");
    install.program("cli/tool", "tool");
    let code = "const cp = require('child_process'), node = process.execPath, script = __dirname + '/child.js';
        const { output, status } = cp.spawnSync(node, [script]);
        console.log(output.length, `${output[2]}`.trim(), status);
        try { cp.execFileSync(node, [script]) } catch (error) { console.log(`${error.stderr}`.trim(), error.status) }
        console.log(cp.spawnSync('missing').error.code, cp.spawn(__dirname + '/tool').spawnfile.slice(-4));
        console.log(`${cp.execSync('for n in 3 4 5 6 7 8 9; do [ -e /dev/fd/$n ] && echo $n; done; true')}` === '');
        const child = cp.fork(script, { silent: true }).on('message', (message) => console.log(message, child.stdio.length))";
    is_unchanged(install, code, "3 noise 3\nnoise 3\nENOENT tool\ntrue\nhello 4\n");
}

pub fn arguments_reach_the_command_and_load_nothing(install: &Install) {
    install.write("../out.js", "console.log('outside')");
    install.write("../.env", "NODE_OPTIONS=--require=./out.js\n");
    install.write("../node.config.json", r#"{ "nodeOptions": { "require": ["./out.js"] } }"#);
    let code = "const args = process.argv.slice(2); console.log(args.join(' '));
        process.send ? process.disconnect() : require('child_process').fork(__filename, args)";
    let entrypoint = install.entrypoint("cli.js", code);
    let mut ways_in = 0;
    for args in [
        &["--env-file=.env"][..],
        &["--env-file", ".env"],
        &["--env-file-if-exists=.env"],
        &["--experimental-config-file=node.config.json"],
        &["--", "--experimental-default-config-file"],
    ] {
        let plain = install.node().arg(&entrypoint).args(args).output().unwrap();
        ways_in += usize::from(text(&plain.stdout).contains("outside"));
        let output = install.exec(&entrypoint, &[]).arg("--").args(args).output().unwrap();
        assert_eq!(text(&output.stdout), format!("{}\n", args.join(" ")).repeat(2), "{output:?}");
    }
    assert!(ways_in > 0);
}

pub fn hardening_stays_on_and_the_guard_with_it(install: &Install) {
    let code = "try { eval('1') } catch (e) { console.log(e.name, require('tls').DEFAULT_MIN_VERSION) } require('./probe.js')";
    let entrypoint = install.entrypoint("cli.js", code);
    let run = |flags: &str| install.exec(&entrypoint, &[]).env("NODE_OPTIONS", flags).output().unwrap();
    let flags =
        "--disallow-code-generation-from-strings --tls-min-v1.3 --frozen-intrinsics --disable-proto=throw";
    let output = run(flags);
    assert_eq!(text(&output.stdout), format!("EvalError TLSv1.3\n{PROBE_KEPT_OUT}"), "{output:?}");

    let is_stable = install.can("process.allowedNodeEnvironmentFlags.has('--permission')");
    let permission = if is_stable { "--permission" } else { "--experimental-permission" };
    install.entrypoint("cli.js", "console.log(process.permission.has('child')); require('./probe.js')");
    let output = run(&format!("{permission} --allow-fs-read=*"));
    assert_eq!(text(&output.stdout), format!("false\n{PROBE_KEPT_OUT}"), "{output:?}");

    // Node 24 lets a script read itself, and nothing more.
    install.entrypoint("cli.js", "console.log('ran')");
    let plain = install.node().arg(permission).arg(&entrypoint).output().unwrap();
    let output = run(permission);
    assert_eq!(text(&output.stdout), text(&plain.stdout), "{output:?}");
}

pub fn every_flag_of_node_is_classified(install: &Install) {
    let list = "const binding = require('internal/test/binding').internalBinding('options');
        const { options, aliases } = (binding.getCLIOptionsInfo ?? binding.getCLIOptions)();
        for (const [name, { type }] of options) console.log(name + (type > binding.types.kBoolean ? '=' : ''));
        for (const [name] of aliases) if (!name.endsWith('=')) console.log(name)";
    let output = install.node().args(["--expose-internals", "-e", list]).output().unwrap();
    let flags = text(&output.stdout).lines().filter(|flag| flag.starts_with('-') && !flag.contains(' '));
    let flags: Vec<&str> = flags.collect();
    assert!(flags.len() > 100, "{output:?}");
    let known: Vec<&str> = include_str!("../../src/parse/node_flags.txt").split_whitespace().collect();
    let is_known = |flag: &&str| known.contains(flag) || known.contains(&&*format!("{flag}="));
    assert_eq!(Vec::from_iter(flags.into_iter().filter(|flag| !is_known(flag))), [""; 0]);
}
