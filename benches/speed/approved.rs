//! What approvals and launchers cost.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::install::{CLAUDE, GEMINI, Install, LARGE, REPOSITORY, TINY, input, only, sample_package};
use crate::measure::{header, in_turns, middle, multiple, number, output, process, row, under};
use crate::peers;

/// A home whose trust folder holds 20 signed releases of each of 10 other packages.
struct Home(tempfile::TempDir);

impl Home {
    fn new(sample: &Install) -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        process(Command::new("ssh-keygen").args(["-t", "ed25519", "-N", "", "-f"]).arg(home.path("key")));
        for (package, release) in (0..10).flat_map(|package| (0..20).map(move |release| (package, release))) {
            let name = format!("other-{package}");
            let command = sample_package(&home.path(&name), &name, &format!("1.{release}.0"));
            let tarball = home.path("other.tgz");
            process(Command::new("tar").arg("czf").arg(&tarball).arg("-C").arg(home.path(&name)).arg(&name));
            let mut approve = home.within(sample.program(env!("CARGO_BIN_EXE_treeseal")));
            approve.arg("approve").arg(command).args(["--package", &name, "--tarball"]).arg(tarball);
            process(approve.arg("--sign").arg(home.path("key")));
        }
        let signer = format!("bench {}", fs::read_to_string(home.path("key.pub")).unwrap());
        fs::write(home.path(".config/treeseal/allowed_signers"), signer).unwrap();
        home
    }

    fn path(&self, name: impl AsRef<Path>) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn within(&self, mut command: Command) -> Command {
        command.env("HOME", self.0.path());
        command
    }

    /// Approves an install against local tarballs.
    fn approve(&self, install: &Install) -> Command {
        let mut approve = self.within(install.treeseal(&["approve"]));
        approve.args(peers::tarballs(install).iter().flat_map(|[_, tarball]| ["--tarball", tarball]));
        approve.arg("--sign").arg(self.path("key"));
        approve
    }
}

pub fn table(installs: &[Install]) {
    header(&["Install", "`verify`", "Approved", "`approve`", "`exec`", "Launcher"]);
    let home = Home::new(&installs[0]);
    for install in only(installs, &[TINY, GEMINI, CLAUDE, LARGE]) {
        // Each round records anew, as an approval that stands is not written again.
        let revoke = || {
            let mut revoke = home.within(install.program(env!("CARGO_BIN_EXE_treeseal")));
            drop(revoke.args(["revoke", &install.request.command]).output());
        };
        let [approve] = in_turns(3, [home.approve(install)], revoke);
        let verify = || install.treeseal(&["verify"]);
        let [bare, held] = in_turns(25, [verify(), home.within(verify())], || ());

        let mut protect = home.within(install.program(env!("CARGO_BIN_EXE_treeseal")));
        process(protect.args(["protect", &install.request.command, "--dir"]).arg(home.path("launchers")));
        let launcher = home.path("launchers").join(&install.request.command);
        let mut exec = install.treeseal(&["exec"]);
        exec.arg("--");
        let starts = [exec, install.program(launcher.to_str().unwrap())].map(|mut command| {
            command.arg("--version");
            under(&["unshare", "--map-root-user", "--net"], &home.within(command))
        });
        let [exec, launcher] = in_turns(if install.name == TINY { 101 } else { 7 }, starts, || ());
        let launcher = format!("{} ({:+.1})", number(launcher), launcher - exec);
        row(install.name, [number(bare), multiple(held, bare), number(approve), number(exec), launcher]);
    }
}

/// A whole `openclaw agent --local` process, with a stand-in for the CLI.
pub fn turn(_: &[Install]) {
    let (package, packed) = (Path::new(REPOSITORY).join("node"), tempfile::tempdir().unwrap());
    let mut pack = Command::new("npm");
    let tarball = output(
        pack.args(["pack", "--silent", "--pack-destination"]).arg(packed.path()).current_dir(&package),
    );
    let node = input("node24").join("env/bin/node");
    let mut turns = Command::new("unshare");
    turns.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$@""#,
        "sh",
    ]);
    turns.arg(node).arg(package.join("test/support/time-turn.js"));
    turns.env("TREESEAL_INPUTS", input("openclaw").parent().unwrap());
    turns
        .env("TREESEAL_TARBALL", packed.path().join(tarball))
        .env("TREESEAL_COMMAND", env!("CARGO_BIN_EXE_treeseal"));

    let rounds: Vec<[f64; 2]> = serde_json::from_str(&output(&mut turns)).unwrap();
    let [bare, held] = [0, 1].map(|side| middle(rounds.iter().map(|round| round[side]).collect()));
    header(&["Install", "Without the plugin", "Protected"]);
    row("A stand-in for Gemini", [number(bare), multiple(held, bare)]);
}
