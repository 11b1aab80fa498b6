//! The threads and processes that a command starts.

use crate::install::{Install, PROBE, PROBE_KEPT_OUT, PROBE_LOADED};

pub fn workers_are_guarded(install: &Install) {
    let nested = "new (require('worker_threads').Worker)(`require(${JSON.stringify(__dirname + '/probe.js')})`, { eval: true })";
    install.write("cli/nested.js", nested);
    install
        .write("cli/forker.js", "require('child_process').fork(__dirname + '/probe.js', { execArgv: [] })");
    let mut workers = vec![
        "probe",
        "probe, { execArgv: [] }",
        "probe, { execArgv: ['--no-warnings'] }",
        "probe, { env: {} }",
        "probe, { env: SHARE_ENV }",
        "source, { eval: true }",
        "source, { eval: true, execArgv: [] }",
        "source, { eval: true, env: {} }",
        "`// first\\n'use strict'\\nif ((function () { return !this })()) { ${source} }`, { eval: true }",
        "new URL(`data:text/javascript,import ${encodeURIComponent(JSON.stringify(new URL('probe.js', import.meta.url)))}`)",
        "probe.replace('probe', 'nested')",
        "probe.replace('probe', 'forker')",
        "`require(${JSON.stringify(probe.replace('probe', 'forker'))})`, { eval: true }",
    ];
    if install.can("process.features.require_module") {
        workers.extend([
        "`import ${JSON.stringify(new URL('probe.js', import.meta.url))}`, { eval: true, execArgv: ['--input-type=module'] }",
"`import ${JSON.stringify(new URL('probe.js', import.meta.url))}`, { eval: true }",
        ]);
    }
    for arguments in workers {
        let code = format!(
            "import fs from 'fs'; import {{ fileURLToPath }} from 'url'; import {{ SHARE_ENV, Worker }} from 'worker_threads';
            const probe = fileURLToPath(new URL('probe.js', import.meta.url)), source = fs.readFileSync(probe, 'utf8');
            new Worker({arguments})"
        );
        install.check("cli.mjs", &code, PROBE_LOADED, PROBE_KEPT_OUT);
    }
}

pub fn children_are_guarded_only_if_their_script_is_covered(install: &Install) {
    install.write("../project/probe.js", PROBE);
    install.write("cli/preload.js", "");
    install.write("../settings.env", "");
    install.write("../strict", "");
    let execve =
        install.can("'execve' in process").then_some("process.execve(node, [node, script], process.env)");
    let starts = [
        "fork(script)",
        "fork(script.slice(0, -3), { execArgv: [] })",
        "spawn(node, [...process.execArgv, script], { stdio })",
        "spawn('node', ['probe.js'], { stdio, cwd: script.slice(0, -8) })",
        "spawnSync(node, ['--expose-gc', script, import.meta.url], { stdio })",
        "execFileSync(node, [...process.execArgv, '-r', './node_modules/cli/preload.js', script], { stdio })",
        "spawnSync(node, [...process.execArgv, '--env-file', 'settings.env', '--title', 'project', script], { stdio })",
        "spawnSync(node, [...process.execArgv, '--unhandled-rejections', 'strict', script], { stdio })",
        "spawnSync(node, [...process.execArgv, '--expose-gc', script, '-p', process.argv[1]], { stdio })",
    ];
    for start in starts.into_iter().chain(execve) {
        for (folder, expected) in [("node_modules/cli", PROBE_KEPT_OUT), ("project", PROBE_LOADED)] {
            let code = format!(
                "import {{ execFileSync, fork, spawn, spawnSync }} from 'child_process';
                const node = process.execPath, stdio = 'inherit', script = '{folder}/probe.js';
                {start}"
            );
            install.check("cli.mjs", &code, PROBE_LOADED, expected);
        }
    }
}

pub fn the_guard_comes_before_a_childs_own_imports(install: &Install) {
    install.write("cli/empty.js", "");
    install.write("cli/first.mjs", "await import('extra').catch((e) => console.log(e.code))");
    let code = "const execArgv = ['--import', './node_modules/cli/first.mjs', ...process.execArgv];
        require('child_process').fork(__dirname + '/empty.js', { execArgv })";
    install.check("cli.js", code, "outside\n", "ERR_MODULE_NOT_FOUND\n");
}

pub fn a_child_without_a_script_keeps_what_it_is_given(install: &Install) {
    for (given, expected) in [("process.execArgv", PROBE_KEPT_OUT), ("[]", PROBE_LOADED)] {
        let code = format!(
            "const source = require('fs').readFileSync(__dirname + '/probe.js', 'utf8');
            require('child_process').spawnSync(process.execPath, [...{given}, '-e', source], {{ stdio: 'inherit' }})"
        );
        install.check("cli.js", &code, PROBE_LOADED, expected);
    }
}

pub fn a_users_program_sees_no_sign_of_the_guard(install: &Install) {
    install.write("../project/show.js", "console.log(process.execArgv, process.env.NODE_OPTIONS)");
    install.write("../broken/package.json", "{");
    let code = "const { fork, spawnSync } = require('child_process');
        console.log(spawnSync('node', ['broken']).status);
        fork('project/show.js', [__filename])";
    install.check("cli.js", code, "1\n[] undefined\n", "1\n[] undefined\n");
}
