//! Runs the command with less than it would like: under resource limits, or without root's powers.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::common::*;

pub const TREESEAL: &str = env!("CARGO_BIN_EXE_treeseal");

pub const NOBODY: u32 = 65534;

/// A program in the world's surroundings, under `prlimit`'s flags. It leaves no core file.
pub fn capped(world: &World, caps: &[&str], program: &str) -> Command {
    let mut command = Command::new(which("prlimit"));
    command.arg("--core=0").args(caps).args(["--", program]);
    command.env_clear().envs(&world.env).current_dir(&world.dir);
    command
}

/// Gives the world to a user who is not root, with a copy of the command. Returns the copy's path.
pub fn hand_over(world: &World) -> String {
    world.native("tools/treeseal", TREESEAL);
    if rustix::process::geteuid().is_root() {
        let owner = format!("{NOBODY}:{NOBODY}");
        assert!(Command::new("chown").args(["-hR", &owner]).arg(&world.dir).status().unwrap().success());
    }
    world.text("tools/treeseal")
}

/// Runs a program as the user of [`hand_over`].
pub fn unprivileged(command: &mut Command) -> Ran {
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    Ran::of(command)
}

/// Verifies `acme` with a JSON report. Threads are fixed, as their stacks count against a cap.
pub const VERIFY: [&str; 6] = ["verify", "acme", "--package", PACKAGE, "--threads=4", "--json"];

/// Asserts a refusal with exactly this code, and returns the first finding's message.
#[track_caller]
pub fn refusal(ran: &Ran, code: &str) -> String {
    assert_eq!(ran.status, Some(1), "{}", ran.stderr);
    let report = ran.json();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["code"] == code), "not only {code}: {findings:#?}");
    findings[0]["message"].as_str().unwrap().to_owned()
}
