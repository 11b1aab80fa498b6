//! `--profile openclaw` against the real OpenClaw: whenever the profile verifies, the host accepts
//! with an equal identity.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod generated;
mod openclaw;

use std::path::Path;

use serde_json::{Value, json};
use treeseal::{Code, Declaration, Profile, Refusal, Request};

use common::{PACKAGE, World, input, verified};
use openclaw::OpenClaw;

/// The profile's identity or refusal. Checks that the profile loosens nothing and changes no digest.
#[track_caller]
fn profile(request: &Request) -> Result<Value, Refusal> {
    let mut strict = request.clone();
    strict.options.profile = Some(Profile::OpenClaw);
    let strict =
        treeseal::verify(&strict).inspect_err(|refusal| assert_eq!(refusal.report().host_identity, None))?;
    let plain = verified(request);
    assert_eq!((strict.digest(), strict.fingerprint()), (plain.digest(), plain.fingerprint()));
    assert_eq!(plain.report().host_identity, None);
    Ok(json!(strict.report().host_identity.as_ref().unwrap()))
}

#[test]
fn the_command_line_prints_the_identity() {
    let world = World::new();
    let report =
        world.run(&["verify", "acme", "--package", PACKAGE, "--profile", "openclaw", "--json"]).json();
    assert_eq!(report["hostIdentity"], profile(&world.request()).unwrap());
    assert_eq!(report["hostIdentity"]["runtimeArtifact"]["fileCount"], 4);
}

/// Asserts an identity equal to the host's, or a refusal by both that has this code among ours.
#[track_caller]
fn assert_agree(host: &mut OpenClaw, name: &str, command: &str, bin: &Path, refused_for: Option<Code>) {
    let path = std::env::join_paths([bin, &input("node24").join("env/bin")]).unwrap();
    let mut request = Request::new(command, [("PATH", path)], "/");
    request.declaration = Declaration::known().remove(name);
    let theirs = host.identity(&request);
    match (profile(&request), refused_for) {
        (Ok(ours), None) => assert_eq!(Some(ours), theirs, "{command} in {bin:?}"),
        (Err(refusal), Some(code)) => {
            assert!(refusal.findings().iter().any(|finding| finding.code == code), "{refusal}");
            assert_eq!(theirs, None, "{command} in {bin:?}");
        }
        (ours, _) => panic!("{command} in {bin:?}: {ours:?}"),
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn real_clis() {
    let mut host = OpenClaw::start();
    for (install, name, refused_for) in [
        ("clis", "gemini", None),
        ("clis", "codex", None),
        ("clis", "qwen", Some(Code::RedirectingSymlink)),
        ("clis", "copilot", Some(Code::ExternalDependency)),
        ("claude-script", "claude", None),
        ("claude-native", "claude", None),
        ("gemini-large", "gemini", Some(Code::ExternalDependency)),
    ] {
        assert_agree(&mut host, name, name, &input(install).join("bin"), refused_for);
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn real_installers() {
    let mut host = OpenClaw::start();
    for (project, name, refused_for) in [
        ("npm-gemini", "gemini", None),
        ("npm-codex", "codex", None),
        ("bun", "gemini", None),
        ("yarn", "gemini", None),
        ("pnpm10-gemini", "gemini", Some(Code::OutsideLauncher)),
        ("pnpm12-gemini", "gemini", Some(Code::OutsideLauncher)),
    ] {
        let bin = input("layouts").join(project).join("node_modules/.bin");
        assert_agree(&mut host, name, name, &bin, refused_for);
        if refused_for.is_some() {
            // The refusal's way forward, past the shim, satisfies the host.
            let script = bin.join("../@google/gemini-cli/bundle/gemini.js").canonicalize().unwrap();
            assert_agree(&mut host, name, script.to_str().unwrap(), &bin, None);
        }
    }
}
