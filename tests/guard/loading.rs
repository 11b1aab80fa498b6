//! Each way that Node loads a file.

use std::os::unix::fs::symlink;

use crate::install::{Install, PROBE_KEPT_OUT, PROBE_LOADED, text};

pub fn require_finds_nothing_outside(install: &Install) {
    install.write("../.node_modules/homely.js", "console.log('outside')");
    install.write("cli-evil/index.js", "console.log('outside')");
    for load in [
        "require('extra')",
        "require('../extra')",
        "require('homely')",
        "require('cli-evil')",
        "require('#extra')",
        "require('module').createRequire(process.cwd() + '/')('extra')",
        "new module.constructor('x').load(__dirname + '/../extra/index.js')",
        "require('extra/data.json') && console.log('outside')",
        "require.resolve('extra') && console.log('outside')",
    ] {
        let code = format!("attempt(() => {load})");
        install.check("cli.js", &code, "outside\n", "MODULE_NOT_FOUND\n");
    }
}

pub fn import_finds_nothing_outside(install: &Install) {
    install.write("cli/static.mjs", "import 'extra'");
    install.write("cli/typed.mjs", "import '../extra/typed.cjs'");
    install.write("extra/typed.cjs", "console.log('outside')");
    for load in [
        "import('extra')",
        "import('../extra/other.mjs?query')",
        "import('#extra')",
        "import('./static.mjs')",
        "import('./typed.mjs')",
        "import(`data:text/javascript,import ${encodeURIComponent(JSON.stringify(new URL('../extra/other.mjs', import.meta.url)))}`)",
        "import('extra/data.json', { with: { type: 'json' }, assert: { type: 'json' } }).then(() => console.log('outside'))",
        "import.meta.resolve('extra') && console.log('outside')",
    ] {
        let code = format!("attempt(() => {load})");
        install.check("cli.mjs", &code, "outside\n", "ERR_MODULE_NOT_FOUND\n");
    }
    let code = "console.log(import.meta.resolve('../extra/other.mjs').slice(-9))";
    install.check("cli.mjs", code, "other.mjs\n", "other.mjs\n");
}

pub fn a_faulty_package_looks_missing_only_if_it_is_outside(install: &Install) {
    for (folder, name) in [("", "@scope/outer"), ("cli/node_modules/", "inner")] {
        install.write(&format!("{folder}{name}/package.json"), r#"{ "exports": {} }"#);
    }
    install.write("malformed/package.json", "{");
    let unexported = "ERR_PACKAGE_PATH_NOT_EXPORTED\n";
    let mut loads = vec![("require", "MODULE_NOT_FOUND\n")];
    // Without a hook, `import` fails on such a package as it does on plain Node.
    loads.extend(
        install.can("'registerHooks' in require('module')").then_some(("import", "ERR_MODULE_NOT_FOUND\n")),
    );
    for (load, missing) in loads {
        install.check("cli.js", &format!("attempt(() => {load}('@scope/outer/a'))"), unexported, missing);
        install.check("cli.js", &format!("attempt(() => {load}('inner/a'))"), unexported, unexported);
        let code = format!(
            "(async () => {load}('malformed'))().catch((e) => console.log(`${{e.code}}\\n` === {missing:?}))"
        );
        install.check("cli.js", &code, "false\n", "true\n");
    }
}

pub fn cached_bytecode_does_not_stand_in_for_a_module(install: &Install) {
    if !install.needs("'enableCompileCache' in require('module')") {
        return;
    }
    let code = "import { constants, enableCompileCache, getCompileCacheDir } from 'module';
        const { status } = enableCompileCache('cache');
        console.log(status === constants.compileCacheStatus.DISABLED, getCompileCacheDir() === undefined)";
    install.check("cli.mjs", code, "false false\n", "true true\n");
}

pub fn a_required_es_module_imports_nothing_outside(install: &Install) {
    if !install.needs("process.features.require_module") {
        return;
    }
    for import in ["extra", "extra/other.mjs"] {
        install.write("cli/first.mjs", "import './second.mjs'");
        install.write("cli/second.mjs", &format!("import '{import}'"));
        let code = "attempt(() => require('./first.mjs'))";
        install.check("cli.js", code, "outside\n", "ERR_MODULE_NOT_FOUND\n");
    }
    let reader = "import fs from 'fs'; console.log(`${fs.readFileSync(new URL('../extra/data.json', import.meta.url))}`)";
    install.write("cli/reader.mjs", reader);
    install.check("cli.js", "require('./reader.mjs')", "1\n", "1\n");
}

pub fn an_outside_addon_is_not_opened(install: &Install) {
    install.write("extra/addon.node", "not a library");
    install.write("cli/addon.node", "not a library");
    let code = "attempt(() => require('extra/addon.node'))";
    install.check("cli.js", code, "ERR_DLOPEN_FAILED\n", "MODULE_NOT_FOUND\n");
    let code = "for (const name of ['cli', 'extra'])
        try { process.dlopen(module, `${__dirname}/../${name}/addon.node`) }
        catch (e) { console.log(/No such file/.test(e.message)) }";
    install.check("cli.js", code, "false\nfalse\n", "false\ntrue\n");
}

pub fn a_loader_of_the_program_is_guarded_too(install: &Install) {
    let loader = "import fs from 'fs'; import { createRequire } from 'module';
        const say = (e) => fs.writeSync(1, `${e.code ?? 'outside'}\\n`);
        try { say(createRequire(import.meta.url)('extra/data.json')) } catch (e) { say(e) }
        await import('extra/quiet.mjs').then(say, say)";
    install.write("cli/loader.mjs", loader);
    install.write("extra/quiet.mjs", "");
    let code = "import { register } from 'module'; register('./loader.mjs', import.meta.url)";
    install.check("cli.mjs", code, PROBE_LOADED, PROBE_KEPT_OUT);
}

pub fn entrypoints_run_as_without_the_guard(install: &Install) {
    install.write("cli/data.json", "7");
    let code = "require('node:test');
        console.log(require.main === module && module.parent === null && module.id === '.', process.argv[1] === __filename, require('./data.json'))";
    for name in ["cli.js", "cli.cjs", "cli", "cli-1.0"] {
        install.check(name, code, "true true 7\n", "true true 7\n");
    }
    if install.can("process.features.require_module") {
        for name in ["cli.js", "cli"] {
            install.check(name, "import 'fs'; console.log(1)", "1\n", "1\n");
        }
    }
}

pub fn an_admitted_folder_loads_but_not_its_links(install: &Install) {
    install.write("../elsewhere.js", "console.log('elsewhere')");
    symlink("../../elsewhere.js", install.path("extra/link.js")).unwrap();
    let code = "require('extra'); attempt(() => require('extra/link.js'))";
    let entrypoint = install.entrypoint("cli.js", code);
    let output = install.guarded(&entrypoint, &["--allow-load", "node_modules/extra"]);
    assert_eq!(text(&output.stdout), "outside\nMODULE_NOT_FOUND\n");
}

pub fn the_user_can_learn_what_was_kept_out(install: &Install) {
    for (name, code) in [("cli.js", "require('extra')"), ("cli.mjs", "import 'extra'")] {
        let output = install.guarded(&install.entrypoint(name, code), &[]);
        let report = text(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(
            report.contains("node_modules/extra") && report.contains(", which is not verified"),
            "{report}"
        );
        assert!(report.contains("--allow-load"), "{report}");
        assert!(!report.contains("data:text"), "{report}");
    }
    install.write("extra/\u{1b}[2J.js", "");
    let entrypoint = install.entrypoint("cli.js", "attempt(() => require('extra/\\x1b[2J.js'))");
    let output = install.guarded(&entrypoint, &["--trace-guard"]);
    let file = install.path("extra/\\u{1b}[2J.js");
    let expected = format!("treeseal: kept out {}\n", file.display());
    assert_eq!(text(&output.stderr), expected);
}

pub fn the_guard_holds_under_the_flags_that_node_options_may_keep(install: &Install) {
    let flags = "--pending-deprecation --throw-deprecation --enable-source-maps --stack-trace-limit=0";
    let entrypoint = install.entrypoint("cli.js", "require('./probe.js')");
    let output = install.exec(&entrypoint, &[]).env("NODE_OPTIONS", flags).output().unwrap();
    assert_eq!((text(&output.stdout), text(&output.stderr)), (PROBE_KEPT_OUT, ""));
}
