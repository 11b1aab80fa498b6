//! The real `ssh-keygen`, as signer and as judge.

use std::fs::{self, File};
use std::process::Command;
use std::time::SystemTime;

use treeseal::signature::{BadSignature, Signer, Signers};

use crate::common::{Ran, World, which};

pub fn keygen(world: &World, args: &[&str]) -> Command {
    let mut command = Command::new(which("ssh-keygen"));
    command.args(args).env_clear().current_dir(&world.dir);
    command
}

#[track_caller]
pub fn run(world: &World, args: &[&str]) -> String {
    let ran = Ran::of(&mut keygen(world, args));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran.stdout
}

/// Makes a key, and gives its public half. `kind` is a type, and any flags.
pub fn key(world: &World, name: &str, kind: &str) -> String {
    let flags = ["-q", "-N", "", "-C", "a comment", "-f", name, "-t"];
    run(world, &flags.into_iter().chain(kind.split(' ')).collect::<Vec<_>>());
    fs::read_to_string(world.path(format!("{name}.pub"))).unwrap().trim().to_owned()
}

pub fn signed(world: &World, key: &str, message: &str, flags: &[&str]) -> String {
    let mut command = keygen(world, &[&["-Y", "sign", "-n", "treeseal", "-f", key], flags].concat());
    let ran = Ran::of(command.stdin(File::open(world.write("message", message)).unwrap()));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran.stdout
}

/// Whether `ssh-keygen` takes a signature for the auditor's.
pub fn accepts(world: &World, signers: &str, message: &str, signature: &str) -> bool {
    world.write("signers", signers);
    world.write("signature", signature);
    let mut command = keygen(
        world,
        &["-Y", "verify", "-f", "signers", "-I", "auditor", "-n", "treeseal", "-s", "signature"],
    );
    Ran::of(command.stdin(File::open(world.write("message", message)).unwrap())).status == Some(0)
}

#[track_caller]
pub fn check(signers: &str, message: &str, signature: &str) -> Result<Signer, BadSignature> {
    let signers = Signers::parse(signers.as_bytes()).unwrap();
    signers.check(message.as_bytes(), signature.as_bytes(), SystemTime::now())
}
