//! Code that is reached by way of something else: a shell, another program, a link or a variable.

use std::fs;

use crate::changing::{GOOD, PRELUDE, is_stopped};
use crate::install::{Install, text};

const SYSTEM_PATH: &str = "process.env.PATH += ':/usr/bin:/bin';";

fn write_programs(install: &Install) {
    install.write("cli/tool", "#!/bin/sh\necho sealed!");
    install.write("cli/starter", "#!/usr/bin/env node\nrequire('./late.js')");
    install.write("cli/late.js", GOOD);
}

pub fn a_changed_program_does_not_start_through_another(install: &Install) {
    let shell = |text: &str| format!("cp.execSync({text:?}, {{ stdio }})");
    for (file, start) in [
        ("tool", shell("A=1 exec node_modules/cli/tool")),
        ("tool", shell("true | true; if cd node_modules/cli 2>&1; then ./to\\ol; fi")),
        ("tool", shell("export PATH=node_modules/cli:$PATH\ntool")),
        ("tool", shell("sh -e node_modules/cli/tool")),
        ("tool", "cp.execFileSync('timeout', ['60', 'env', 'A=1', at('tool')], { stdio })".into()),
        ("late.js", shell("true && node_modules/cli/starter")),
        ("late.js", shell("sh -ec 'true; node node_modules/cli/late.js'")),
        ("late.js", "process.env.PATH += ':' + __dirname; cp.execSync('starter', { stdio })".into()),
        ("late.js", "cp.spawn('env', ['node', at('late.js')], { stdio }).on('exit', process.exit)".into()),
    ] {
        is_stopped(
            install,
            || write_programs(install),
            file,
            &format!("{SYSTEM_PATH} edit('{file}'); {start}"),
        );
    }
}

pub fn a_shell_gets_its_text_as_it_was_meant(install: &Install) {
    write_programs(install);
    install.write("cli/show", "#!/usr/bin/env node\nconsole.log(process.argv.slice(2).join())");
    install.write("../mine/show", "#!/bin/sh\necho mine");
    let script = r#"show "a b" '$x'
        echo show; echo 'a; show' # ; show
        cat <<END
show
END"#;
    for (script, expected) in [
        (script, "a b,$x\nshow\na; show\nshow\n"),
        ("x=1; show >out \"$x\" --env-file=/dev/null && cat out", "1,--env-file=/dev/null\n"),
        ("case show in\nshow) echo yes;; esac", "yes\n"),
        ("show() { echo function; }; show", "function\n"),
        ("d=mine; PATH=$d:$PATH; show", "mine\n"),
        ("echo $(show 1) show; show 2", "1 show\n2\n"),
        (r#"echo "$(echo "a; show b")""#, "a; show b\n"),
        ("echo ${x:-a; show b}", "a; show b\n"),
        ("env -u show echo show", "show\n"),
    ] {
        let code = format!(
            "{PRELUDE} {SYSTEM_PATH} process.env.PATH += ':' + __dirname; cp.execSync({script:?}, {{ stdio }})"
        );
        install.check("cli.js", &code, expected, expected);
    }
}

pub fn changed_code_is_not_read_through_a_link(install: &Install) {
    std::os::unix::fs::symlink("cli", install.path("alias")).unwrap();
    for (file, path) in [
        ("late.js", "at('../alias/late.js')"),
        ("late.js", "Buffer.from(at('late.js'))"),
        ("late.ts", "at('late.ts')"),
    ] {
        let code = format!("edit('{file}'); eval(fs.readFileSync({path}, 'utf8'))");
        is_stopped(install, || install.write(&format!("cli/{file}"), GOOD), file, &code);
    }
}

/// A command may read a project's `.env` into its variables, and then relaunch itself.
pub fn a_relaunch_preloads_nothing_outside(install: &Install) {
    install.write("cli/child.js", "console.log(process.title)");
    install.write("cli/own.js", "console.log('own')");
    install.library("extra/lib.so", "library", &[]);
    let variables = r#"process.env.LD_PRELOAD = 'node_modules/extra/lib.so';
        process.env.NODE_OPTIONS = '-r extra --title kept "--require=./node_modules/cli/own.js" --import ./node_modules/extra/other.mjs';"#;
    let mut starts = vec!["cp.fork(at('child.js'))", "cp.spawnSync(node, [at('child.js')], { stdio })"];
    if install.can("'execve' in process") {
        starts.push("process.execve(node, [node, at('child.js')], process.env)");
    }
    let all = "library\noutside\nown\noutside\nkept\n";
    for start in starts {
        install.check("cli.js", &format!("{PRELUDE} {variables} {start}"), all, "own\nkept\n");
    }

    let entrypoint = install.entrypoint("cli.js", &format!("{PRELUDE} {variables} cp.fork(at('child.js'))"));
    let output = install.guarded(&entrypoint, &["--keep-env", "LD_PRELOAD"]);
    assert_eq!(text(&output.stdout), "library\nown\nkept\n", "{output:?}");
    // The user's own script gets all of them.
    fs::copy(install.path("cli/child.js"), install.home.join("mine.js")).unwrap();
    install.check("cli.js", &format!("{PRELUDE} {variables} cp.fork('mine.js')"), all, all);
}

pub fn children_start_in_a_deleted_working_folder(install: &Install) {
    // Node 20.6 fails there on any `--import`.
    if !install.needs("process.version !== 'v20.6.0'") {
        return;
    }
    write_programs(install);
    let code =
        "fs.mkdirSync('gone'); process.chdir('gone'); fs.rmdirSync('../gone'); process.env.PATH += ':.';
        cp.execSync('echo shell; ../node_modules/cli/tool', { stdio: [0, 1, 'ignore'] });
        cp.execFileSync(node, ['--no-warnings', at('late.js')], { stdio })";
    let all = "shell\nsealed!\nsealed!\n";
    install.check("cli.js", &format!("{PRELUDE}{code}"), all, all);
}
