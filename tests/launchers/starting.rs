//! What a launcher starts, and what it does not.

use std::fs;
use std::process::Command;

use crate::LAUNCHERS;
use crate::common::{ENTRY, Ran, SHEBANG, World};

const RAN: &str = "console.log('ran')";

#[test]
fn arguments_streams_and_status_are_the_commands() {
    let world = World::protected(
        "const { readFileSync: read } = require('fs');
         console.log(process.argv.slice(2).join('|'), read(0, 'utf8').trim(), read(3, 'utf8'));
         process.exitCode = 7",
    );
    world.write("secret", "three");
    let ran = world.typed("echo zero | acme --help -- 'a b' --trust '' protect 3<secret");
    assert_eq!(
        (ran.status, &*ran.stdout, &*ran.stderr),
        (Some(7), "--help|--|a b|--trust||protect zero three\n", "")
    );
}

#[test]
fn a_planted_module_stays_out_and_an_edited_install_does_not_start() {
    let world = World::protected("try { require('extra') } catch { console.log('kept out') }");
    world.write("lib/node_modules/extra/index.js", "console.log('planted')");
    world.typed("bin/acme").printed("planted\n");
    world.typed("acme").printed("kept out\n");
    world.edit();
    world.typed("acme").was_refused("lib/a.js");
}

#[test]
fn no_variable_or_name_leads_to_another_trust_folder() {
    let mut world = World::protected(RAN);
    world.edit();
    world.env.insert("HOME".into(), world.text("other"));
    world.env.insert("XDG_CONFIG_HOME".into(), world.text("other/.config"));
    fs::create_dir(world.path("other")).unwrap();
    world.approve("bin/acme", &["--name", "acme"]);
    world.typed("acme").was_refused("seal-mismatch");
    // Under another name it is still this launcher, and not treeseal.
    world.link("bin/treeseal", world.path(LAUNCHERS).join("acme"));
    world.typed("treeseal --version").was_refused("seal-mismatch");
}

#[test]
fn without_an_approval_nothing_starts() {
    let world = World::protected(RAN);
    fs::remove_dir_all(world.path("home/.config/treeseal")).unwrap();
    world.typed("acme").was_refused("treeseal approve");
}

#[test]
fn it_outlives_an_upgrade_of_the_command_and_the_removal_of_treeseal() {
    let mut world = World::running(RAN);
    world.approve("acme", &[]);
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_treeseal"))
            .arg(world.path("bin"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(world.typed("treeseal protect").status, Some(0));
    fs::remove_file(world.path("bin/treeseal")).unwrap();
    world.put_first(LAUNCHERS);
    world.typed("acme").printed("ran\n");

    world.manifest(serde_json::json!({ "version": "2.0.0" }));
    world.script(ENTRY, format!("{SHEBANG}\nconsole.log('two')\n"));
    world.typed("acme").was_refused("treeseal approve");
    world.approve("acme", &[]);
    world.typed("acme").printed("two\n");
}

#[test]
fn two_launchers_and_a_command_that_calls_itself_do_not_loop() {
    let mut world = World::protected(
        "if (process.argv[2]) console.log('inner');
         else require('child_process').execFileSync('acme', ['again'], { stdio: 'inherit' })",
    );
    world.succeeds(&["protect", "--dir", "second"]);
    for folder in ["second", LAUNCHERS] {
        world.put_first(folder);
    }
    world.typed("acme").printed("inner\n");
    // No receipt is needed to pass over a launcher that will not be run.
    world.typed("HOME=$PWD/other acme").printed("inner\n");

    fs::remove_file(world.path("bin/acme")).unwrap();
    world.typed("acme").was_refused("command-not-found");
}

#[test]
fn a_monitor_warns_and_starts_anyway() {
    let world = World::protected("console.log(process.argv[2])");
    world.succeeds(&["protect", "--monitor"]);
    world.typed("acme one").printed("one\n");
    world.edit();
    let Ran { status, stdout, stderr } = world.typed("acme two");
    assert_eq!((status, &*stdout), (Some(0), "two\n"));
    assert!(stderr.contains("lib/a.js") && stderr.contains("only monitors"), "{stderr}");

    world.succeeds(&["protect"]);
    world.typed("acme three").was_refused("lib/a.js");
}

#[test]
fn a_monitor_does_not_loop_through_a_wrapper_that_searches_path() {
    let mut world = World::running(RAN);
    world.succeeds(&["protect", "acme", "--monitor"]);
    world.script("wrappers/acme", "#!/bin/sh\nPATH=${PATH%%$PWD/wrappers:*}${PATH#*wrappers:} exec acme\n");
    world.put_first("wrappers");
    world.put_first(LAUNCHERS);
    let ran = world.typed("/usr/bin/timeout 20 acme");
    assert_eq!((ran.status, &*ran.stdout), (Some(0), "ran\n"), "{ran:#?}");
}

#[test]
fn an_approval_leads_past_a_distributions_wrapper() {
    let mut world = World::running(RAN);
    world.script("wrappers/acme", format!("#!/bin/sh\necho wrapper\nexec {}\n", world.text("bin/acme")));
    world.put_first("wrappers");
    world.approve(&world.text("bin/acme"), &[]);
    world.succeeds(&["protect"]);
    world.put_first(LAUNCHERS);
    world.typed("acme").printed("ran\n");
}

#[test]
#[ignore = "needs user namespaces"]
fn without_proc_a_launcher_does_not_answer_as_treeseal() {
    let world = World::protected(RAN);
    let [unshare, mount] = ["unshare", "mount"].map(crate::common::which);
    let (unshare, mount) = (unshare.display(), mount.display());
    let ran =
        world.typed(&format!("{unshare} -rm /bin/sh -c '{mount} -t tmpfs none /proc && acme --version'"));
    assert!(ran.status == Some(125) && ran.stderr.contains("needs /proc"), "{ran:#?}");
}
