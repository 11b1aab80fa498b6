//! Folders that are hashed with an install, or by themselves.

use treeseal::{Code, Request, Seal};

use crate::common::*;

fn covering(world: &World, folders: &[&str]) -> Request {
    let mut request = world.request();
    request.options.cover = folders.iter().map(|folder| world.text(folder)).collect();
    request
}

#[test]
fn a_covered_folder_is_in_the_digest_however_it_is_named() {
    let world = World::new();
    for file in ["a/plugins/p.js", "b/plugins/inner/p.js"] {
        world.write(file, file);
    }
    let digest = |folders| verified(&covering(&world, folders)).digest();
    let both = digest(&["a/plugins", "b/plugins"]);
    assert_eq!(digest(&["b/plugins/inner", "b/plugins/", ROOT, "a/plugins", "b/plugins"]), both);
    assert_ne!(digest(&["a/plugins"]), both);
    world.write("b/plugins/inner/p.js", "edited");
    assert_ne!(digest(&["a/plugins", "b/plugins"]), both);
}

#[test]
fn a_covered_folder_is_held_to_the_rules() {
    let world = World::new();
    let request = covering(&world, &["plugins"]);
    refused(&request, Code::Unreadable);
    world.link("plugins/p.js", world.write("outside.js", ""));
    refused(&request, Code::RedirectingSymlink);
    world.chmod(world.write("plugins/p.js", ""), 0o666);
    refused(&request, Code::UntrustedWriter);
}

#[test]
fn a_folder_is_sealed_checked_and_never_started() {
    let world = World::new();
    world.write("plugin/index.js", "1");
    assert_eq!(world.run(&["seal", "plugin", "-o", "plugin.seal"]).status, Some(0));
    let seal = Seal::open(world.path("plugin.seal")).unwrap();
    let check = || seal.check(&seal.request(world.env.clone(), &world.dir));
    assert!(check().unwrap().handoff().is_err());
    assert_eq!(world.run(&["exec", "--seal", "plugin.seal", "acme"]).status, Some(126));

    world.write("plugin/index.js", "2");
    let refusal = check().unwrap_err();
    assert!(refusal.findings()[0].code == Code::SealMismatch && refusal.to_string().contains("index.js"));
}

#[test]
fn an_empty_folder_is_not_verified() {
    let world = World::empty();
    world.clear("plugin/nothing");
    let refusal =
        treeseal::verify_folder(&Request::new("plugin", world.env.clone(), &world.dir)).unwrap_err();
    assert!(refusal.to_string().contains("is empty"), "{refusal}");
}

#[test]
fn a_folder_does_not_stand_in_for_a_command_of_its_name() {
    let world = World::new();
    world.write("acme/index.js", "");
    let ran = world.run(&["seal", "acme", "--package", PACKAGE, "-o", "acme.seal", "--json"]);
    assert_eq!(ran.json()["kind"], "package-tree");
}

#[test]
fn a_folder_meets_no_demand_on_a_command() {
    let world = World::empty();
    world.write("acme/index.js", "");
    assert_eq!(world.run(&["seal", "acme", "-o", "folder.seal"]).status, Some(0));
    for demand in [["--package", PACKAGE], ["--profile", "openclaw"]] {
        for args in [&["seal", "acme", "-o", "acme.seal"][..], &["check", "folder.seal"]] {
            let ran = world.run(&[args, &demand].concat());
            assert!(ran.status == Some(1) && ran.stdout.contains("is a folder"), "{ran:?}");
        }
    }
    assert!(!world.path("acme.seal").exists());
}
