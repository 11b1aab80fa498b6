//! An `npm` that misbehaves, and a treeseal that is ended while it waits for one.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use treeseal::Code;
use treeseal::compare::{Install, Npm};

use crate::common::*;
use crate::published::*;

/// A world with this script for its `npm`, and a temporary folder of its own.
fn with_npm(mut world: World, script: &str) -> World {
    world.script("runtime/npm", format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
    fs::create_dir(world.path("scratch")).unwrap();
    world.env.insert("TMPDIR".into(), world.text("scratch"));
    world
}

/// An `npm` that ignores signals, starts a child, and holds the FIFO `alive` open as long as either lives.
fn stubborn() -> World {
    let world = World::new();
    world.fifo("alive");
    let script =
        format!("trap '' INT TERM HUP\necho >part.tgz\nexec 3>{}\nsleep 300 &\nwait", world.text("alive"));
    with_npm(world, &script)
}

fn fetch(world: &World, flags: &[&str]) -> Ran {
    world.run(&[&COMPARE[..], &["--json"], flags].concat())
}

fn is_tidy(world: &World) -> bool {
    fs::read_dir(world.path("scratch")).unwrap().next().is_none()
}

#[test]
fn an_npm_without_end_is_cut_off() {
    for (script, flags, cause) in [
        ("yes", &[][..], "printed more than 67,108,864 bytes"),
        ("yes >&2", &[], "printed more than"),
        ("sleep 300", &["--fetch-timeout", "1"], "the deadline of 1 s passed"),
        ("exec >&- 2>&-; sleep 300", &["--fetch-timeout", "1"], "deadline"),
        ("head -c 21000000 /dev/zero >a.tgz; sleep 300", &["--max-bytes", "20000000"], "wrote more than"),
        ("sleep 300 & echo no >&2; exit 3", &[], "3: no"),
    ] {
        let world = with_npm(World::new(), script);
        differs(&fetch(&world, flags), &[(ROOT, cause)]);
        assert!(is_tidy(&world), "{script}");
    }
}

#[test]
fn any_failure_of_one_package_spares_the_others() {
    for (failure, cause) in [("exit 1", "npm did not fetch it"), ("sleep 300", "deadline")] {
        let world = nested();
        let copy = format!("cp {}/*.tgz . && mv @acme* acme-cli-1.0.0.tgz", world.text("tarballs"));
        let world = with_npm(world, &format!("case \"$*\" in *inner@*) {failure};; esac\n{copy}"));
        differs(&fetch(&world, &["--fetch-timeout", "8"]), &[(INNER, cause)]);
    }
}

#[test]
fn npm_and_its_files_end_with_treeseal_on_any_signal() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let world = stubborn();
        // A signal that the test's own parent ignores, as `nohup` does, would be ignored here too.
        let mut treeseal = std::process::Command::new(which("env"));
        treeseal.args(["--default-signal", env!("CARGO_BIN_EXE_treeseal")]).args(COMPARE);
        let treeseal = treeseal.env_clear().envs(&world.env).current_dir(&world.dir).stdout(Stdio::piped());
        let treeseal = treeseal.spawn().unwrap();
        let mut alive = File::open(world.path("alive")).unwrap();
        assert!(!is_tidy(&world));
        kill_process(Pid::from_child(&treeseal), signal).unwrap();
        let output = treeseal.wait_with_output().unwrap();
        assert_eq!((output.status.signal(), output.stdout.len()), (Some(signal.as_raw()), 0));

        let reader = thread::spawn(move || alive.read_to_end(&mut Vec::new()));
        let ended = || reader.is_finished() && is_tidy(&world);
        assert!(
            (0..6000).any(|_| ended() || (thread::sleep(Duration::from_millis(10)), false).1),
            "{signal:?}"
        );
    }
}

#[test]
fn cancelling_the_request_ends_npm() {
    let world = stubborn();
    let request = world.request();
    let install = Install::examine(&request).unwrap();
    let npm = Npm::new(&install).unwrap();
    let comparison = thread::scope(|scope| {
        let comparing = scope.spawn(|| install.compare_fetching(&[], |releases| npm.fetch(releases)));
        let mut alive = File::open(world.path("alive")).unwrap();
        request.progress.cancel();
        alive.read_to_end(&mut Vec::new()).unwrap();
        comparing.join().unwrap().unwrap()
    });
    assert!(comparison.findings.iter().any(|finding| finding.code == Code::Cancelled));
}

#[test]
fn an_npm_that_leads_back_to_treeseal_is_no_loop() {
    let world = World::new();
    let again = format!("{} {}", env!("CARGO_BIN_EXE_treeseal"), COMPARE.join(" "));
    let script = format!("PATH={} {again} >>{}", world.env["PATH"], world.text("inner"));
    let world = with_npm(world, &script);
    differs(&fetch(&world, &[]), &[(ROOT, "npm did not fetch it")]);
    assert_eq!(fs::read_to_string(world.path("inner")).unwrap().matches("would never end").count(), 1);
}

#[test]
fn a_launcher_is_never_taken_for_npm_or_node() {
    for name in ["npm", "node"] {
        let mut world = with_npm(World::new(), "echo \"$SEARCHED\" >&2; exit 1");
        let script = fs::read_to_string(world.path("runtime/npm")).unwrap();
        world.script("runtime/npm", script.replace("PATH=", "SEARCHED=$PATH PATH="));
        world.script(format!("launchers/{name}"), "#!/bin/sh\nexit 9\n\0\0\0\0\ntreeseal launcher\n\0");
        let path = world.env["PATH"].clone();
        world.env.insert("PATH".into(), format!("{}:{path}", world.text("launchers")));
        let ran = fetch(&world, &["--interpreter", &world.text("runtime/node")]);
        differs(&ran, &[(ROOT, &format!("1: {path}"))]);
    }
}
