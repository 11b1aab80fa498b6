//! What an approval holds a command to, and the ways around it that are closed.

use std::fs;

use serde_json::json;
use treeseal::{Code, Standing, Start};

use crate::common::*;
use crate::published::{publish, text};
use crate::steps::*;

const CHANGED: &str = "changed seal-mismatch";

#[test]
fn an_approval_binds_the_package_however_it_is_spelt() {
    let world = approved();
    world.link("elsewhere/acme", world.path(ENTRY));
    let spellings = [&["acme"][..], &[ENTRY], &["elsewhere/acme"], &[ENTRY, "--package", PACKAGE]];
    assert_eq!(spellings.map(|args| verdict(&world, args)), ["approved"; 4]);
    edit(&world);
    assert_eq!(spellings.map(|args| verdict(&world, args)), [CHANGED; 4]);
    world.refused(Code::SealMismatch);
}

#[test]
fn renaming_a_package_does_not_escape_its_approval() {
    let world = approved();
    world.manifest(json!({ "name": "other" }));
    assert_eq!(verdict(&world, &["acme"]), "changed outside-launcher");
    assert_eq!(verdict(&world, &[ENTRY, "--package", "other"]), CHANGED);

    fs::rename(world.path(ROOT), world.path("lib/node_modules/other")).unwrap();
    world.link("bin/acme", "../lib/node_modules/other/bin/cli.js");
    assert_eq!(verdict(&world, &["acme", "--package", "other"]), CHANGED);

    publish(&world, "lib/node_modules/other");
    assert_eq!(
        world.run(&["approve", "acme", "--package", "other", "--tarball", "tarballs"]).status,
        Some(0)
    );
    assert_eq!(verdict(&world, &["acme"]), "approved");
}

#[test]
fn a_native_command_is_held_under_any_name() {
    let world = World::empty();
    world.link("bin/acme", world.native("versions/1.0.0", "true"));
    let declared = ["--package", PACKAGE, "--native", "acme"];
    let ran = world.run(&[&["approve", "acme", "--accept-unpublished"][..], &declared].concat());
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert_eq!(verdict(&world, &["acme"]), "approved");

    world.native("versions/1.0.0", "false");
    world.link("bin/alias", "acme");
    assert_eq!(verdict(&world, &["acme"]), CHANGED);
    assert_eq!(verdict(&world, &["alias", "--package", "other", "--native", "acme"]), CHANGED);
}

#[test]
fn a_seal_does_not_outweigh_a_revocation() {
    let world = approved();
    assert_eq!(world.run(&["seal", "acme", "--package", PACKAGE, "-o", "seal"]).status, Some(0));
    assert_eq!(world.run(&["exec", "--seal", "seal", "acme"]).status, Some(0));
    world.run(&["revoke", "acme"]);
    assert_eq!(world.run(&["exec", "--seal", "seal", "acme"]).status, Some(126));
    assert_eq!(world.run(&["check", "seal"]).status, Some(0));
}

#[test]
fn seal_and_compare_work_on_a_changed_install() {
    let world = approved();
    release(&world, "2.0.0");
    assert_eq!(world.run(&["seal", "acme", "--package", PACKAGE, "-o", "seal"]).status, Some(0));
    assert_eq!(
        world.run(&["compare", "acme", "--package", PACKAGE, "--tarball", "tarballs"]).status,
        Some(0)
    );
}

#[test]
fn each_release_keeps_its_own_options_and_an_upgrade_inherits_them() {
    let world = World::new();
    world.write("plugins/a.js", "");
    approve(&world, "1.0.0", &[]);
    approve(&world, "2.0.0", &["--cover", "plugins"]);
    approve(&world, "3.0.0", &[]);
    approve(&world, "4.0.0", &["--fresh"]);
    for (version, folders) in [("1.0.0", 0), ("2.0.0", 1), ("3.0.0", 1), ("4.0.0", 0)] {
        release(&world, version);
        let report = report(&world, &["acme"]);
        let covered = report["folders"].as_array().map_or(0, Vec::len);
        assert_eq!((text(&report["approval"]), covered), ("approved", folders), "{version}");
    }
}

#[test]
fn two_installs_of_one_version_can_have_different_options() {
    let world = approved();
    world.write("plugins/a.js", "");
    world.write(root("lib/c.js"), "");
    approve(&world, "1.0.0", &["--cover", "plugins"]);
    assert_eq!(acme(&world), "approved");
    fs::remove_file(world.path(root("lib/c.js"))).unwrap();
    assert_eq!(acme(&world), "approved");
}

#[test]
fn options_that_widen_an_approval_are_named() {
    let world = approved();
    let plugins = world.text(world.write("plugins/a.js", "").parent().unwrap());
    assert!(report(&world, &["acme"])["widened"].as_array().is_none_or(Vec::is_empty));
    let report = report(&world, &["acme", "--allow-load", "plugins"]);
    assert_eq!(report["widened"], json!([{ "option": "allowLoad", "value": plugins }]));
    assert!(world.run(&["exec", "acme", "--keep-env", "LD_PRELOAD"]).stderr.contains("widens"));
}

#[test]
fn a_change_of_node_is_one_approval_for_all_commands() {
    let world = approved();
    let other = world.package("lib/node_modules/other", "other", json!({ "bin": "cli.js" }));
    world.link("bin/other", world.script(other.join("cli.js"), SHEBANG));
    publish(&world, "lib/node_modules/other");
    assert_eq!(
        world.run(&["approve", "other", "--package", "other", "--tarball", "tarballs"]).status,
        Some(0)
    );

    let mut node = fs::read(which("true")).unwrap();
    // The mark lies across two of the chunks that are searched.
    node.resize((1 << 20) - 12, 0);
    world.script("runtime/node", [&node[..], b"node.js/v99.1.0\0"].concat());
    assert_eq!([acme(&world), verdict(&world, &["other"])], [CHANGED; 2]);
    assert!(text(&report(&world, &["acme"])["findings"][0]["message"]).contains("Node 99.1.0"));

    // There is no `npm` here, so nothing was compared again.
    assert_eq!(world.run(&["approve", "other"]).status, Some(0));
    assert_eq!(world.run(&["check"]).status, Some(0));
    assert_eq!(world.run(&["revoke", "node", "99.1.0"]).status, Some(0));
    assert_eq!([acme(&world), verdict(&world, &["other"])], [CHANGED; 2]);
}

#[test]
fn a_revocation_outweighs_an_approval_that_is_put_back() {
    let world = World::new();
    let file = approve(&world, "1.0.0", &[]);
    let bytes = fs::read(&file).unwrap();
    assert_eq!(world.run(&["revoke", "acme", "1.0.1"]).status, Some(2));
    world.write(format!("{TRUST}/commands/cli"), "package \"other\"");
    assert_eq!(world.run(&["revoke", PACKAGE, "v1.0.0"]).status, Some(0));
    assert_eq!([acme(&world), verdict(&world, &["acme"])], [CHANGED; 2]);
    world.write(&file, bytes);
    assert_eq!(acme(&world), CHANGED);

    // Lifting it for other bytes does not bring the old ones back.
    world.write(root("lib/c.js"), "");
    approve(&world, "1.0.0", &[]);
    assert_eq!(acme(&world), "approved");
    assert!(!file.exists());
}

#[test]
fn removing_a_packages_approvals_leaves_its_name_refused() {
    let world = approved();
    fs::remove_dir_all(world.path(SHELF)).unwrap();
    assert_eq!([acme(&world), verdict(&world, &["acme"])], [CHANGED; 2]);
}

#[test]
fn a_start_can_require_an_approval() {
    let world = World::new();
    let demands = Start { require_approval: true, ..Start::default() };
    let refusal = treeseal::start(&world.request(), &demands).unwrap_err();
    assert_eq!(refusal.findings()[0].code, Code::NotApproved);
    assert_eq!(world.verified().standing(), Standing::Unapproved);
    approve(&world, "1.0.0", &[]);
    assert_eq!(treeseal::start(&world.request(), &demands).unwrap().verified.standing(), Standing::Approved);
}

#[test]
fn the_real_program_stands_in_for_a_dispatcher() {
    let world = World::running("console.log('ran')");
    world.link("bin/acme", world.native("mise/bin/mise", "false"));
    world.link("home/real/acme", world.path(ENTRY));
    publish(&world, ROOT);
    let ran = world.run(&["approve", "home/real/acme", "--package", PACKAGE, "--tarball", "tarballs"]);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    let binding = fs::read_to_string(world.path(TRUST).join("commands/acme")).unwrap();
    assert_eq!(binding, "package \"@acme/cli\"\nprogram \"~/real/acme\"\n");

    assert_eq!(world.run(&["exec", "acme"]).stdout, "ran\n");
    assert!(world.run(&["check"]).stdout.contains("acme was verified at ~/real/acme"));
    assert_eq!(report(&world, &["acme"])["verdict"], "refused");
    release(&world, "2.0.0");
    assert_eq!(world.run(&["exec", "acme"]).status, Some(126));
    assert_eq!(world.run(&["approve", "acme", "--tarball", "tarballs"]).status, Some(0));
    assert_eq!(world.run(&["exec", "acme"]).stdout, "ran\n");

    // A catalogued CLI needs no declaration, and still cannot take the program's place.
    let qwen = world.package("qwen", "@qwen-code/qwen-code", json!({ "bin": { "qwen": "cli.js" } }));
    world.link("home/real/qwen", world.script(qwen.join("cli.js"), SHEBANG));
    world.write(format!("{TRUST}/commands/acme"), binding.replace("real/acme", "real/qwen"));
    assert_eq!(world.run(&["exec", "acme"]).status, Some(126));
}

#[test]
fn approving_a_copy_elsewhere_does_not_redirect_the_command() {
    let world = World::new();
    publish(&world, ROOT);
    let ran = world.run(&["approve", ENTRY, "--package", PACKAGE, "--tarball", "tarballs", "--json"]);
    assert_eq!((&ran.json()["name"], &ran.json()["program"]), (&json!("acme"), &json!(null)));
}

#[test]
fn check_passes_over_commands_that_this_machine_lacks() {
    let world = approved();
    world.write(format!("{TRUST}/commands/absent"), "package \"absent\"");
    let ran = world.run(&["check", "--json"]);
    assert_eq!((ran.status, &ran.json()["commands"][0]["approvalRewritable"]), (Some(0), &json!(true)));
    fs::remove_file(world.path("bin/acme")).unwrap();
    assert_eq!(world.run(&["check"]).status, Some(1));
}

#[test]
fn refusals_end_with_the_command_that_settles_them() {
    let world = approved();
    edit(&world);
    let edited = world.transcript(&["verify", "acme"]);
    release(&world, "2.0.0");
    let upgraded = world.transcript(&["check"]);
    world.run(&["revoke", "acme"]);
    release(&world, "1.0.0");
    insta::assert_snapshot!([edited, upgraded, world.transcript(&["exec", "acme"])].join("\n"));
}

#[test]
fn a_refusals_command_repeats_the_options_that_decide_what_is_hashed() {
    let world = approved();
    world.write("plugins/a.js", "");
    world.native("other/node", "false");
    let asked = ["acme", "--cover", "plugins", "--interpreter", &world.text("other/node")];
    let report = report(&world, &asked);
    let line = text(&report["findings"][0]["help"]).split('`').nth(1).unwrap();
    let words: Vec<&str> = line.split(' ').skip(1).chain(["--tarball", "tarballs"]).collect();
    assert_eq!(world.run(&words).status, Some(0), "{line}");
    assert_eq!(verdict(&world, &asked), "approved");
}

#[test]
fn an_approval_holds_every_script_that_the_package_publishes() {
    let world = World::new();
    world.manifest(json!({ "bin": { "acme": "bin/cli.js", "second": "bin/second.js" } }));
    world.link("bin/second", world.script(root("bin/second.js"), SHEBANG));
    world.script(root("bin/private.js"), SHEBANG);
    publish(&world, ROOT);
    assert_eq!(try_approve(&world, &[]).status, Some(0));
    assert_eq!(verdict(&world, &["second"]), "approved");
    assert_eq!(report(&world, &[&root("bin/private.js")])["verdict"], "refused");
    edit(&world);
    assert_eq!(verdict(&world, &["second"]), CHANGED);
}

#[test]
fn a_commands_file_cannot_lead_to_a_package_with_no_approval() {
    let world = approved();
    let other = world.package("other", "other", json!({ "bin": "cli.js" }));
    let program = world.script(other.join("cli.js"), SHEBANG);
    for package in ["other", PACKAGE] {
        let binding = format!("package {}\nprogram {}", json!(package), json!(program));
        world.write(format!("{TRUST}/commands/acme"), binding);
        assert_eq!(world.run(&["exec", "acme", "--package", "other"]).status, Some(126));
        assert_eq!(world.run(&["exec", "acme"]).status, Some(126));
        assert_eq!(world.run(&["check"]).status, Some(1));
        world.native("bin/dispatcher", "false");
        world.link("bin/acme", "dispatcher");
    }
}

/// `acme` at a version, with the published `dep` 1.0.0 that it asks for as `range`.
fn with_dependency(world: &World, version: &str, range: &str) {
    world.manifest(json!({ "version": version, "dependencies": { "dep": range } }));
    let _ = fs::remove_dir_all(world.path(root("node_modules")));
    publish(world, ROOT);
    world.package(root("node_modules/dep"), "dep", json!({}));
    publish(world, &root("node_modules/dep"));
}

#[test]
fn an_override_carries_over_to_the_next_release() {
    let world = World::new();
    with_dependency(&world, "1.0.0", "^2");
    assert_eq!(try_approve(&world, &[]).status, Some(1));
    assert_eq!(try_approve(&world, &["--override", "dep@1.0.0"]).status, Some(0));
    with_dependency(&world, "1.1.0", "^2");
    assert_eq!(try_approve(&world, &["--fresh"]).status, Some(1));
    assert_eq!(try_approve(&world, &["--json"]).json()["overrides"], json!(["dep@1.0.0"]));
    assert_eq!(acme(&world), "approved");
}

#[test]
fn accepted_files_carry_over_only_while_their_package_is_unchanged() {
    let (world, built) = (World::new(), root("node_modules/dep/build/addon.node"));
    with_dependency(&world, "1.0.0", "^1");
    world.write(&built, "built");
    assert_eq!(try_approve(&world, &["--accept-unpublished"]).status, Some(0));

    with_dependency(&world, "1.1.0", "^1");
    world.write(&built, "other bytes");
    assert_eq!(try_approve(&world, &[]).status, Some(1));
    world.write(&built, "built");
    let stray = world.write(root("lib/stray.js"), "");
    assert!(try_approve(&world, &[]).stdout.contains("lib/stray.js"));
    assert_eq!(acme(&world), CHANGED);
    fs::remove_file(stray).unwrap();
    assert_eq!(try_approve(&world, &["--json"]).json()["unpublished"], json!(["dep@1.0.0/build/addon.node"]));
    assert_eq!(acme(&world), "approved");
}

#[test]
fn an_accepted_path_does_not_admit_other_bytes() {
    let world = World::new();
    release(&world, "1.0.0");
    edit(&world);
    assert_eq!(try_approve(&world, &["--accept-unpublished"]).status, Some(0));
    world.write(root("lib/a.js"), "edited again");
    assert_eq!(try_approve(&world, &[]).status, Some(1));
}

#[test]
fn a_revocation_that_the_review_did_not_show_is_not_lifted() {
    let world = approved();
    let mut review = treeseal::approve::review(&world.request(), &Default::default()).unwrap();
    assert_eq!(world.run(&["revoke", "acme"]).status, Some(0));
    assert!(review.record().unwrap_err().to_string().contains("revoked since the review"));
    assert_eq!(acme(&world), CHANGED);
}
