//! `--profile openclaw` against the real OpenClaw: whenever the profile verifies, the host accepts
//! with an equal identity.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod generated;
mod openclaw;

use serde_json::{Value, json};
use treeseal::{Code, Profile, Refusal, Request};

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

#[test]
#[ignore = "needs scripts/inputs"]
fn real_installs() {
    let mut host = OpenClaw::start();
    for (install, command, refused_for) in [
        ("clis", "gemini", None),
        ("clis", "codex", None),
        ("clis", "qwen", Some(Code::RedirectingSymlink)),
        ("clis", "copilot", Some(Code::ExternalDependency)),
        ("claude-script", "claude", None),
        ("claude-native", "claude", None),
        ("gemini-large", "gemini", Some(Code::ExternalDependency)),
    ] {
        let path =
            std::env::join_paths([input(install).join("bin"), input("node24").join("env/bin")]).unwrap();
        let mut request = Request::new(command, [("PATH", path)], "/");
        request.declaration = treeseal::Declaration::known().remove(command);
        let theirs = host.identity(&request);
        match (profile(&request), refused_for) {
            (Ok(ours), None) => assert_eq!(Some(ours), theirs, "{install} {command}"),
            (Err(refusal), Some(code)) => {
                assert!(refusal.findings().iter().any(|finding| finding.code == code), "{refusal}");
                assert_eq!(theirs, None, "{install} {command}");
            }
            (ours, _) => panic!("{install} {command}: {ours:?}"),
        }
    }
}
