//! `treeseal protect`, and the launchers that it writes.

#[path = "../common/mod.rs"]
mod common;
mod hosts;
mod log;
mod real;
mod recognition;
mod starting;
mod writing;

use std::process::Command;

use common::{PACKAGE, ROOT, Ran, World, which};

/// Where `protect` writes by default, relative to the world.
const LAUNCHERS: &str = "home/.local/share/treeseal/bin";

impl World {
    /// Runs treeseal, which must succeed.
    #[track_caller]
    fn succeeds(&self, args: &[&str]) -> Ran {
        let ran = self.run(args);
        assert_eq!(ran.status, Some(0), "{ran:#?}");
        ran
    }

    /// Publishes the package as it stands, and approves it as this command.
    #[track_caller]
    fn approve(&self, command: &str, flags: &[&str]) {
        let mut tar = Command::new(which("tar"));
        tar.arg("czf").arg(self.path("published.tgz")).arg("-C").arg(self.path(ROOT).join("..")).arg("cli");
        assert!(tar.status().unwrap().success());
        self.succeeds(
            &[&["approve", command, "--package", PACKAGE, "--tarball", "published.tgz"], flags].concat(),
        );
    }

    fn put_first(&mut self, folder: &str) {
        let path = format!("{}:{}", self.text(folder), self.env["PATH"]);
        self.env.insert("PATH".into(), path);
    }

    /// `acme` runs this code, is approved, and has a launcher first in PATH.
    fn protected(code: &str) -> Self {
        let mut world = Self::running(code);
        world.approve("acme", &[]);
        world.succeeds(&["protect"]);
        world.put_first(LAUNCHERS);
        world
    }

    fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).env_clear().envs(&self.env).current_dir(&self.dir);
        shell
    }

    /// Types a line into a shell.
    fn typed(&self, line: &str) -> Ran {
        Ran::of(&mut self.shell(line))
    }

    fn edit(&self) {
        self.write(common::root("lib/a.js"), "edited");
    }
}

impl Ran {
    #[track_caller]
    fn printed(&self, stdout: &str) {
        assert_eq!((self.status, &*self.stdout, &*self.stderr), (Some(0), stdout, ""), "{self:#?}");
    }

    #[track_caller]
    fn was_refused(&self, reason: &str) {
        assert_eq!((self.status, &*self.stdout), (Some(126), ""), "{self:#?}");
        assert!(self.stderr.contains(reason), "{self:#?}");
    }
}
