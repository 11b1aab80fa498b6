//! Folders that are hashed with an install, or by themselves.

use serde_json::json;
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

#[test]
fn a_named_folder_may_link_to_a_peer_and_to_nothing_else() {
    let world = World::new();
    let fields =
        json!({ "peerDependencies": { "host": "1", "@a/host": "1" }, "dependencies": { "dep": "1" } });
    world.package("plugins/p", "p", fields.clone());
    let host = world.package("host", "host", json!({}));
    for name in ["host", "@a/host"] {
        world.link(format!("plugins/p/node_modules/{name}"), &host);
    }
    let request = covering(&world, &["plugins"]);
    let _ = verified(&request);
    assert_eq!(world.run(&["seal", "plugins/p", "-o", "p.seal"]).status, Some(0));
    assert_eq!(world.run(&["check", "p.seal"]).status, Some(0));
    world.link("plugins/p/node_modules/host", "../../elsewhere");
    assert!(world.run(&["check", "p.seal"]).stdout.contains("seal-mismatch"));

    for link in ["p/node_modules/dep", "p/host", "p/lib/node_modules/host", "node_modules/host"] {
        let link = world.link(format!("plugins/{link}"), &host);
        refused(&request, Code::RedirectingSymlink);
        std::fs::remove_file(link).unwrap();
    }
    world.package(root("extra"), "extra", fields);
    world.link(root("extra/node_modules/host"), &host);
    refused(&request, Code::RedirectingSymlink);
}

#[test]
fn a_linked_peer_loads_only_if_it_is_covered_too() {
    let world = World::running("require(process.cwd() + '/plugin')");
    world.package("plugin", "p", json!({ "peerDependencies": { "host": "1" } }));
    world.write("plugin/index.js", "require('host')");
    world.write("host/index.js", "console.log('peer ran')");
    world.link("plugin/node_modules/host", world.path("host"));
    let exec = |more: &[&str]| {
        world.run(&[&["exec", "acme", "--package", PACKAGE, "--cover=plugin"], more].concat())
    };
    let (alone, both) = (exec(&[]), exec(&["--cover=host"]));
    assert!(alone.status == Some(1) && alone.stdout.is_empty(), "{alone:?}");
    assert_eq!(both.stdout, "peer ran\n", "{both:?}");
}
