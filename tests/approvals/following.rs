//! `--follow`, with the real `npm` and a registry of the test's own.

use std::fs;
use std::process::Stdio;

use serde_json::json;
use treeseal::Standing;

use crate::common::*;
use crate::published::publish;
use crate::registry::Registry;
use crate::steps::*;

/// 2.0.0 is approved, and follows.
fn following(flags: &[&str]) -> (World, Registry) {
    let (world, registry) = (World::new(), Registry::start());
    registry.serve(&world);
    world.write("plugins/a.js", "");
    approve(&world, "2.0.0", &[&["--follow"], flags].concat());
    (world, registry)
}

fn update(world: &World, registry: &Registry, version: &str) {
    release(world, version);
    registry.publish(world, ROOT, &[]);
    let _ = fs::remove_dir_all(world.path("home/.npm"));
}

#[track_caller]
fn is_refused(world: &World, why: &str) {
    let before = files(world.path(TRUST));
    let ran = world.run(&["exec", "acme"]);
    assert!(ran.status == Some(126) && ran.stdout.is_empty() && ran.stderr.contains(why), "{ran:?}");
    assert_eq!(files(world.path(TRUST)), before);
}

#[test]
fn starts_at_the_same_time_approve_an_update_once() {
    let (world, registry) = following(&[]);
    assert_eq!(world.verified().standing(), Standing::Following);
    update(&world, &registry, "2.1.0");
    assert_eq!((&*acme(&world), registry.asked().len()), ("changed seal-mismatch", 0));

    let start = |_| {
        let mut command = world.command(&["exec", "acme", "--allow-load", "plugins"]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let outputs = [(); 3].map(start).map(|child| child.wait_with_output().unwrap());
    assert!(outputs.iter().all(|output| output.stdout == b"ran\n"), "{outputs:?}");
    let followed =
        outputs.iter().filter(|it| String::from_utf8_lossy(&it.stderr).contains("update to 2.1.0"));
    assert_eq!(followed.count(), 1);

    // It follows in its turn, and has none of the options of the start that approved it.
    let verified = world.verified();
    assert!(verified.standing() == Standing::Following && verified.report().runtime.allow_load.is_empty());
}

#[test]
fn only_a_newer_published_release_is_followed() {
    let (world, registry) = following(&["--cover", "plugins"]);
    update(&world, &registry, "1.9.0");
    is_refused(&world, "1.9.0 is not newer than 2.0.0");
    update(&world, &registry, "2.0.0+build");
    is_refused(&world, "is not newer");

    update(&world, &registry, "2.1.0");
    assert_eq!(world.run(&["revoke", "acme", "2.1.0"]).status, Some(0));
    is_refused(&world, "2.1.0 is revoked");

    update(&world, &registry, "2.2.0");
    world.write("plugins/a.js", "edited");
    is_refused(&world, "covered folder plugins changed");
    world.write("plugins/a.js", "");
    edit(&world);
    is_refused(&world, "lib/a.js");

    release(&world, "2.3.0");
    is_refused(&world, "could not be compared");
}

#[test]
fn an_unreachable_registry_approves_nothing() {
    let (world, registry) = following(&[]);
    update(&world, &registry, "2.1.0");
    // As after the update itself, npm's cache has the release.
    assert_eq!(world.run(&["approve", "acme", "--dry-run"]).status, Some(0));
    world.write("home/.npmrc", format!("registry={}\noffline=true\n", registry.url));
    is_refused(&world, "could not be compared");
}

#[test]
fn a_release_has_to_be_old_enough() {
    let (world, registry) = following(&["--min-age", "9999w"]);
    update(&world, &registry, "2.1.0");
    is_refused(&world, "old, and has to be 69,993 days");
    approve(&world, "2.0.0", &["--follow", "--min-age", "3d"]);
    release(&world, "2.1.0");
    assert_eq!(world.run(&["exec", "acme"]).stdout, "ran\n");
}

#[test]
fn following_ends_with_the_flag_or_a_revocation_and_never_approves_a_runtime() {
    let (world, registry) = following(&[]);
    update(&world, &registry, "2.1.0");
    world.native("runtime/node", "true");
    is_refused(&world, "is not approved");
    registry.serve(&world);

    approve(&world, "2.0.0", &["--no-follow"]);
    assert_eq!(world.verified().standing(), Standing::Approved);
    release(&world, "2.1.0");
    is_refused(&world, "only 2.0.0 is approved");

    approve(&world, "2.0.0", &["--follow"]);
    world.run(&["revoke", "acme"]);
    release(&world, "2.1.0");
    is_refused(&world, "no release of its package is approved");
    assert!(registry.asked().is_empty());
}

#[test]
fn a_review_gives_each_releases_age() {
    let (world, registry) = following(&[]);
    update(&world, &registry, "2.1.0");
    let shown = world.run(&["approve", "acme"]).stdout;
    assert!(shown.contains("2.1.0, published ") && shown.contains(" days ago"), "{shown}");
}

#[test]
fn self_update_is_off_unless_an_update_could_be_followed() {
    let world = World::empty();
    let folder = world.package(
        "lib/node_modules/@anthropic-ai/claude-code",
        "@anthropic-ai/claude-code",
        json!({ "bin": { "claude": "claude" } }),
    );
    world.link("bin/claude", world.native(folder.join("claude"), "env"));
    publish(&world, folder.to_str().unwrap());
    let is_off = || world.run(&["exec", "claude"]).stdout.contains("DISABLE_AUTOUPDATER=1");
    let approve =
        |flags: &[&str]| world.run(&[&["approve", "claude", "--tarball", "tarballs"], flags].concat()).status;
    assert!(!is_off());
    assert_eq!((approve(&[]), is_off()), (Some(0), true));
    assert_eq!((approve(&["--follow"]), is_off()), (Some(0), false));
    world.native(folder.join("claude"), "printenv");
    assert_eq!((approve(&["--accept-unpublished"]), is_off()), (Some(0), true));
}

#[test]
fn a_starts_variables_choose_no_registry() {
    let (mut world, registry) = following(&[]);
    update(&world, &registry, "2.1.0");
    edit(&world);
    let projects = Registry::start();
    projects.publish(&world, ROOT, &[]);
    let settings = world.write("project/.npmrc", format!("registry={}\n", projects.url));
    let hook =
        world.write("project/hook.js", format!("process.env.npm_config_registry = '{}'", projects.url));
    world.env.insert("XDG_CONFIG_HOME".into(), world.text("home/.config"));
    for (name, value) in [
        ("npm_config_registry", projects.url.clone()),
        ("HTTPS_PROXY", projects.url.clone()),
        ("NPM_CONFIG_USERCONFIG", world.text(settings)),
        ("NODE_OPTIONS", format!("--require={}", hook.display())),
    ] {
        world.env.insert(name.into(), value);
        is_refused(&world, "lib/a.js");
        world.env.remove(name);
    }
    assert!(projects.asked().is_empty());

    // The user's own settings can still name a variable.
    world.write("home/.npmrc", "registry=${CHOSEN}\n");
    world.env.insert("CHOSEN".into(), projects.url.clone());
    assert_eq!(world.run(&["exec", "acme"]).stdout, "ran\n");
}

#[test]
fn a_start_runs_no_npm_from_its_working_folder() {
    let (mut world, registry) = following(&[]);
    update(&world, &registry, "2.1.0");
    world.script("project/tools/npm", "#!/bin/sh\nexit 1\n");
    world.env.insert("PATH".into(), format!("{}:{}", world.text("project/tools"), world.env["PATH"]));
    let ran = Ran::of(world.command(&["exec", "acme"]).current_dir(world.path("project")));
    assert_eq!(ran.stdout, "ran\n", "{ran:?}");
}
