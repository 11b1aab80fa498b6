//! A package's files against its tarball's, and how the result is printed.

use std::fs;

use serde_json::json;

use crate::common::*;
use crate::published::*;

fn tampered() -> World {
    let world = nested();
    world.write(inner("added.js"), "");
    fs::remove_file(world.path(inner("index.js"))).unwrap();
    world.write(inner("lib/x.js"), "exports.x = 2\n");
    world
}

#[test]
fn an_untouched_install_passes_whatever_its_modes_and_empty_folders() {
    let world = nested();
    world.chmod(root("lib/a.js"), 0o700);
    fs::create_dir(world.path(root("empty"))).unwrap();
    assert_eq!(passes(&compare(&world)), [""; 0]);
    insta::assert_snapshot!("equal", world.transcript(&offline(&[])));
}

#[test]
fn an_edit_an_addition_and_a_removal_are_each_named() {
    let world = tampered();
    let ran = compare(&world);
    differs(&ran, &[("added.js", "was added"), ("index.js", "was removed"), ("lib/x.js", "was changed")]);
    let json = ran.json();
    let statuses: Vec<_> = list(&json["packages"]).iter().map(|it| text(&it["status"])).collect();
    assert_eq!(statuses, ["identical", "identical", "different"]);
    assert_eq!(json["packages"][2]["changes"][2], json!({ "path": "lib/x.js", "change": "changed" }));
    insta::assert_snapshot!("different", world.transcript(&offline(&[])));
}

#[test]
fn a_large_file_is_compared_to_its_last_byte() {
    for size in [(1 << 17) - 1, 1 << 17, (1 << 17) + 1, 3 << 20] {
        let world = World::new();
        let mut bytes = vec![b'x'; size];
        world.write(root("large"), &bytes);
        publish(&world, ROOT);
        passes(&compare(&world));
        bytes[size - 1] ^= 1;
        world.write(root("large"), &bytes);
        differs(&compare(&world), &[("large", "was changed")]);
    }
}

#[test]
fn every_format_has_the_same_status() {
    for (world, status, results) in [(nested(), 0, 0), (tampered(), 1, 3)] {
        let [sarif, bom] = ["sarif", "cyclonedx"].map(|it| world.run(&offline(&["--format", it])));
        assert_eq!([sarif.status, bom.status], [Some(status); 2]);
        assert_eq!(list(&sarif.json()["runs"][0]["results"]).len(), results);
        assert!(bom.stdout.contains("pkg:npm/inner@1.0.0"), "{bom:?}");
    }
}

#[test]
fn an_install_that_does_not_verify_is_refused_for_that() {
    let world = nested();
    world.link(root("lib/a.js"), "b.js");
    let ran = compare(&world);
    assert_eq!((ran.status, text(&ran.json()["findings"][0]["code"])), (Some(1), "redirecting-symlink"));
}

#[test]
fn a_file_in_no_package_is_never_a_pass() {
    for stray in ["node_modules/stray.js", "node_modules/.bin/stray", "node_modules/.cache/stray.js"] {
        let world = nested();
        world.write(root(stray), "");
        differs(&compare(&world), &[(stray, "belongs to no package")]);
    }
}

#[test]
fn a_name_stays_text_in_a_terminal() {
    let world = nested();
    world.write(inner("\u{1b}[2J\nverified"), "");
    let ran = world.run(&offline(&[]));
    assert!(ran.status == Some(1) && !ran.stdout.contains('\u{1b}') && !ran.stdout.contains("\nverified"));
}

#[test]
fn a_link_in_dot_bin_must_be_a_declared_command() {
    let world = nested();
    world.package(root(INNER), "inner", json!({ "bin": { "tool": "index.js" } }));
    publish(&world, &root(INNER));
    let bin = |name: &str| root(&format!("{OUTER}/node_modules/.bin/{name}"));
    world.link(bin("tool"), "../inner/index.js");
    assert_eq!(passes(&compare(&world)), ["launcher node_modules/.bin/tool"]);

    world.link(bin("git"), "../inner/index.js");
    world.link(bin("tool"), "../inner/lib/x.js");
    differs(&compare(&world), &[(".bin/git", "not the launcher"), (".bin/tool", "not the launcher")]);
}

#[test]
#[ignore = "needs scripts/inputs"]
fn a_shim_in_dot_bin_may_start_nothing_else() {
    let world = World::new();
    let sample = |project: &str| {
        let bin = input("shims").join("pnpm@10.34.11").join(project).join("node_modules/.bin");
        let shim = fs::read_to_string(bin.join("script")).unwrap();
        shim.replace("../.pnpm/sample@file+sample/node_modules/sample/script.js", "../../bin/cli.js")
    };
    let with = |shim: String| {
        world.script(root("node_modules/.bin/acme"), shim);
        compare(&world)
    };
    publish(&world, ROOT);
    let (plain, pinned) = (sample("no-node-path"), sample("pinned-node-no-node-path"));
    let node = pinned.split(['"', ' ']).find(|word| word.ends_with("/bin/node")).unwrap();
    for shim in [plain.clone(), pinned.replace(node, &world.text("runtime/node"))] {
        assert_eq!(passes(&with(shim)), ["launcher node_modules/.bin/acme"]);
    }

    world.script("elsewhere/lib/node_modules/@acme/cli/bin/cli.js", "");
    world.link("detour", world.path("elsewhere/lib"));
    for shim in [
        plain.replace("bin/cli.js", "lib/a.js"),
        // This would run the file `node` in the working folder.
        plain.replace(r#"  "$basedir/../"#, r#" node "$basedir/../"#),
        plain.replace("../../bin", &format!("../../../../../../detour/../{ROOT}/bin")),
        pinned.replace(node, world.native("elsewhere/node", "true").to_str().unwrap()),
    ] {
        differs(&with(shim), &[(".bin/acme", "not the launcher")]);
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn a_shim_in_dot_bin_may_search_only_its_own_install() {
    let world = World::new();
    publish(&world, ROOT);
    let with = |release: &str, folders: &str| {
        let sample = input("shims").join(release).join("default/node_modules/.bin/script");
        let sample = fs::read_to_string(sample).unwrap();
        let shim =
            sample.replace("../.pnpm/sample@file+sample/node_modules/sample/script.js", "../../bin/cli.js");
        // Only the branch for a caller that has a `NODE_PATH` gets the folders.
        let line = |line: &str| match line.split_once("export NODE_PATH=") {
            Some((_, old)) if old.contains("$NODE_PATH") => {
                format!("export NODE_PATH=\"{folders}:$NODE_PATH\"\n")
            }
            Some(_) => "export NODE_PATH=/node_modules\n".to_owned(),
            None => format!("{line}\n"),
        };
        world.script(root("node_modules/.bin/acme"), shim.lines().map(line).collect::<String>());
        compare(&world)
    };
    let (old, new) = ("pnpm@10.34.11", "pnpm@12.31.0");
    let own = [&root("bin/node_modules"), "lib/node_modules", "node_modules/.pnpm/node_modules"];
    passes(&with(old, &own.map(|it| world.text(it)).join(":")));
    passes(&with(new, "$basedir_abs/..:$basedir_abs/../../../.."));

    let others = ["elsewhere/node_modules", "elsewhere/node_modules/.pnpm/node_modules", "lib"]
        .map(|it| world.text(it));
    let varying = ["node_modules", "$basedir/..", "/node_modules$NODE_PATH", "$basedir_abs/../../lib"];
    let cases = others.iter().map(String::as_str).chain(varying).map(|folders| (new, folders));
    for (release, folders) in cases.chain([(old, "$basedir_abs/..")]) {
        differs(&with(release, folders), &[(".bin/acme", "not the launcher")]);
    }
}

#[test]
fn only_a_command_may_lose_the_cr_of_its_shebang() {
    let world = World::new();
    let write = |ending: &str| {
        for file in [ENTRY, &root("lib/a.js")] {
            world.script(file, format!("{SHEBANG}{ending}{}", "rest\r\n".repeat(50_000)));
        }
    };
    write("\r\n");
    publish(&world, ROOT);
    write("\n");
    differs(&compare(&world), &[("lib/a.js", "was changed")]);
}

#[test]
fn a_renamed_gitignore_must_keep_its_contents() {
    let world = World::new();
    let published = world.write(root(".gitignore"), "a\n");
    publish(&world, ROOT);
    fs::rename(published, world.path(root(".npmignore"))).unwrap();
    assert_eq!(passes(&compare(&world)), ["ignore-file .gitignore", "ignore-file .npmignore"]);
    world.write(root(".npmignore"), "b\n");
    differs(&compare(&world), &[(".npmignore", "was added")]);
}

/// A package whose placeholder command was replaced by its platform package's program.
fn with_native(scripts: serde_json::Value) -> World {
    let world = World::new();
    let platform = root("node_modules/platform");
    world.manifest(json!({ "scripts": scripts, "optionalDependencies": { "platform": "1.0.0" } }));
    world.package(&platform, "platform", json!({}));
    world.native(format!("{platform}/program"), "true");
    publish(&world, ROOT);
    publish(&world, &platform);
    world.native(ENTRY, "true");
    world
}

fn compare_native(world: &World) -> Ran {
    world.run(&offline(&["--json", "--native", "cli.js"]))
}

#[test]
fn an_install_script_explains_only_a_published_native_file() {
    let world = with_native(json!({ "postinstall": "node install.js" }));
    let ran = compare_native(&world);
    assert_eq!(passes(&ran), ["install-script bin/cli.js"]);
    assert_eq!(ran.json()["packages"][0]["allowances"][0]["original"], "platform@1.0.0/program");

    world.native(ENTRY, "false");
    world.write(root("lib/a.js"), fs::read(world.path(root("lib/b.js"))).unwrap());
    let expected = [("cli.js", "nothing published explains"), ("a.js", "from @acme/cli@1.0.0/lib/b.js")];
    differs(&compare_native(&world), &expected);

    differs(&compare_native(&with_native(json!({}))), &[("cli.js", "was changed")]);
}

#[test]
fn an_install_script_does_not_explain_a_file_in_a_dependencys_place() {
    for stray in ["node_modules/.bin/node", "node_modules/platform.node", "lib/node_modules/platform.node"] {
        let world = with_native(json!({ "postinstall": "node install.js" }));
        world.native(root(stray), "true");
        differs(&compare_native(&world), &[(stray, "may have copied it")]);
    }
}

#[test]
fn a_native_commands_manifest_is_compared_and_cannot_grant_itself_a_script() {
    let world = with_native(json!({}));
    let scripts = json!({ "postinstall": "node install.js" });
    world.manifest(json!({ "scripts": scripts, "optionalDependencies": { "platform": "1.0.0" } }));
    differs(&compare_native(&world), &[("cli.js", "was changed"), ("cli/package.json", "was changed")]);
}

#[test]
fn the_hidden_lockfile_must_be_one() {
    let (world, file) = (nested(), root("node_modules/.package-lock.json"));
    world.write(
        &file,
        json!({ "lockfileVersion": 3, "packages": { OUTER: { "version": "1.0.0" } } }).to_string(),
    );
    assert_eq!(passes(&compare(&world)), ["hidden-lockfile node_modules/.package-lock.json"]);
    world.script(&file, "#!/bin/sh\n");
    differs(&compare(&world), &[(".package-lock.json", "no package")]);
}

#[test]
fn an_empty_folder_may_not_hide_a_package() {
    let world = nested();
    fs::create_dir_all(world.path(root("lib/node_modules/@scope"))).unwrap();
    passes(&compare(&world));
    fs::create_dir(world.path(root("lib/node_modules/outer"))).unwrap();
    differs(&compare(&world), &[("lib/node_modules/outer", "was added")]);
}

#[test]
fn a_pass_gives_the_digest_that_the_seal_will_have() {
    let world = nested();
    assert_eq!(compare(&world).json()["digest"], world.verified().digest().to_string());
    assert!(compare(&tampered()).json().get("digest").is_none());
}

#[test]
fn a_native_command_in_no_package_is_never_a_pass() {
    let world = nested();
    world.native("bin/acme", "true");
    differs(&world.run(&offline(&["--json", "--native", "acme"])), &[("bin/acme", "could not be compared")]);
}

#[test]
fn a_shim_may_start_env_only_as_its_targets_shebang_does() {
    for (shimmed, published, is_honest) in [
        ("/bin/env node", "/bin/env node", true),
        ("/usr/bin/env node", "/bin/env node", true),
        ("/bin/env sh", "/bin/env node", false),
        ("/bin/env node", "/usr/bin/env node", false),
    ] {
        let world = World::new();
        world.manifest(json!({ "bin": { "acme": "bin/cli.js", "tool": "tool.js" } }));
        let shim = world
            .shim(root("node_modules/.bin/tool"), world.script(root("tool.js"), format!("#!{shimmed}\n")));
        ["cmd", "ps1"].iter().for_each(|windows| fs::remove_file(shim.with_extension(windows)).unwrap());
        world.script(root("tool.js"), format!("#!{published}\n"));
        publish(&world, ROOT);
        let ran = compare(&world);
        assert_eq!(ran.status == Some(0), is_honest, "{shimmed}, {published}: {ran:?}");
    }
}
