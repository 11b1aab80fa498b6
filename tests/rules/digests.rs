//! What each digest binds, and what it ignores.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use crate::common::*;

const PIECE: usize = 2 << 20;

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&length.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

#[test]
fn every_change_gives_another_digest() {
    let changes: &[fn(&World)] = &[
        |_| (),
        |world| drop(world.write(root("lib/a.js"), "exports.a = 2\n")),
        |world| drop(world.write(root(".hidden"), "")),
        |world| drop(world.clear(root("lib/a.js"))),
        |world| fs::rename(world.path(root("lib/a.js")), world.path(root("lib/aa.js"))).unwrap(),
        |world| world.chmod(root("lib/a.js"), 0o744),
        |world| fs::create_dir(world.path(root("li"))).unwrap(),
        |world| fs::create_dir(world.path(root("lib/empty"))).unwrap(),
        |world| drop(world.package(root("node_modules/extra"), "extra", json!({}))),
        |world| drop(world.link(root("node_modules/.bin/tool"), "../../lib/a.js")),
        |world| drop(world.link(root("node_modules/.bin/tool"), "../../lib/b.js")),
    ];
    let digest = |change: &fn(&World)| {
        let world = World::new();
        change(&world);
        world.verified().digest()
    };
    assert_eq!(changes.iter().map(digest).collect::<std::collections::HashSet<_>>().len(), changes.len());
}

#[test]
fn the_digest_binds_the_entrypoint() {
    let world = World::new();
    world.manifest(json!({ "bin": ["bin/cli.js", "bin/other.js"] }));
    let other = world.script(root("bin/other.js"), SHEBANG);
    let before = world.verified().digest();
    world.link("bin/acme", other);
    assert_ne!(world.verified().digest(), before);
}

#[test]
fn the_digest_ignores_place_times_umask_and_threads() {
    let (here, there) = (World::new(), World::new());
    File::open(there.path(root("lib/a.js"))).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    there.chmod(root("lib/a.js"), 0o600);
    there.chmod(ENTRY, 0o700);
    let mut request = there.request();
    request.threads = 7.try_into().ok();
    assert_eq!(here.verified().digest(), verified(&request).digest());
    assert_ne!(here.verified().fingerprint(), verified(&request).fingerprint());
}

#[test]
fn the_fingerprint_binds_the_declaration_runtime_and_what_may_load() {
    let world = World::new();
    let mut request = world.request();
    let mut seen = vec![verified(&request).fingerprint()];
    assert_eq!(seen[0], verified(&request).fingerprint());
    let mut differs = |request: &treeseal::Request| {
        let fingerprint = verified(request).fingerprint();
        assert!(!seen.contains(&fingerprint));
        seen.push(fingerprint);
    };
    request.declaration.as_mut().unwrap().native_executable_names.push("acme".into());
    differs(&request);
    request.options.keep_env.push("NODE_OPTIONS".into());
    differs(&request);
    for floor in ["0.1.0", "0.2.0"] {
        let policy = serde_json::from_value(json!({ "stableMinimum": floor })).unwrap();
        request.declaration.as_mut().unwrap().version_policy = Some(policy);
        differs(&request);
    }
    request.options.allow_load.push("bin".into());
    differs(&request);
    world.native("runtime/node", "false");
    differs(&request);
    world.write(root("lib/a.js"), "edited");
    differs(&request);
}

/// Spells out the encodings that docs/digests.md specifies. Stored digests depend on them.
#[test]
fn the_digest_and_fingerprint_are_encoded_as_specified() {
    let world = World::new();
    world.manifest(json!({ "optionalDependencies": { "dep": "1" } }));
    world.package("lib/node_modules/dep", "dep", json!({}));
    world.link(root("node_modules/.bin/a"), "../../lib/a.js");
    fs::create_dir(world.path(root("lib-empty"))).unwrap();
    let hex = |path: &str| blake3::hash(&fs::read(world.path(path)).unwrap()).to_string();
    let hash = |records: &str| blake3::hash(records.replace(['|', '\n'], "\0").as_bytes()).to_string();

    let digest = hash(&format!(
        "treeseal-digest-1|bin/cli.js\nroot|\nuses||dep|dep|\nexec|bin/cli.js|{}\nfolder|lib-empty\n\
         file|lib/a.js|{}\nfile|lib/b.js|{}\nlink|node_modules/.bin/a|../../lib/a.js\nfile|package.json|{}\n\
         root|dep\nfile|index.js|{}\nfile|package.json|{}\n",
        hex(ENTRY),
        hex(&root("lib/a.js")),
        hex(&root("lib/b.js")),
        hex(&root("package.json")),
        hex("lib/node_modules/dep/index.js"),
        hex("lib/node_modules/dep/package.json"),
    ));
    assert_eq!(world.verified().digest().to_string(), format!("blake3:{digest}"));

    let declaration = r#"{"kind":"bundled-package-tree","packageName":"@acme/cli","entrypoint":"command","nativeExecutableNames":[]}"#;
    let node = world.text("runtime/node");
    let fingerprint = hash(&format!(
        "treeseal-fingerprint-1|{declaration}|{digest}\nruntime|{node}|{}\nprogram|{node}|node\narg|{}\n",
        hex("runtime/node"),
        world.text(ENTRY),
    ));
    assert_eq!(world.verified().fingerprint().to_string(), format!("blake3:{fingerprint}"));
}

#[test]
fn large_files_hash_as_one_stream_around_every_split() {
    let world = World::new();
    let edges = [128 * 1024, PIECE, 2 * PIECE, 3 * PIECE, 4 * PIECE, 5 * PIECE + 1024];
    let sizes: Vec<usize> = edges.iter().flat_map(|edge| [edge - 1, *edge, edge + 1]).collect();
    sizes.iter().for_each(|size| drop(world.write(root(&format!("large/{size}")), noise(*size))));
    fs::hard_link(world.path(root(&format!("large/{}", 3 * PIECE))), world.path(root("large/again")))
        .unwrap();

    let seal = treeseal::Seal::of(&world.verified()).to_string();
    for (name, size) in
        sizes.iter().map(|size| (size.to_string(), *size)).chain([("again".into(), 3 * PIECE)])
    {
        assert!(seal.contains(&format!("file {} \"large/{name}\"", blake3::hash(&noise(size)))), "{name}");
    }
}

#[test]
fn a_large_file_is_counted_once_and_known_by_its_first_piece() {
    let world = World::new();
    world.write(root("addon.node"), [fs::read(which("true")).unwrap(), noise(PIECE)].concat());
    for profile in [None, Some(treeseal::Profile::OpenClaw)] {
        let mut request = world.request();
        request.options.profile = profile;
        let report = verified(&request).report().clone();
        assert_eq!((report.native_files.len(), report.host_identity.is_some()), (1, profile.is_some()));
        let (read, expected) = request.progress.bytes();
        assert_eq!(read, expected);
    }
}

#[test]
#[ignore = "needs b3sum 1.8"]
fn the_package_digest_is_what_the_documented_pipeline_prints() {
    let world = World::new();
    for name in [
        "a b",
        "é",
        "😀",
        "\u{ff5e}",
        "line\nbreak",
        "cr\r",
        "back\\slash",
        "-rf",
        "lib.js",
        "lib0",
        "x/node_modules/y",
    ] {
        world.write(root(name), name);
    }
    world.write(root("large"), noise(3 * PIECE + 5));
    world.package(root("node_modules/dep"), "dep", json!({}));
    world.package(root("node_modules/dep/node_modules/inner"), "inner", json!({}));
    world.write(root("node_modules/dep-sibling/node_modules"), "a file");
    world.write(root("node_modules/dep-sibling/package.json"), "{}");

    let docs = include_str!("../../docs/digests.md");
    let pipeline = docs.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let verified = world.verified();
    assert_eq!(verified.report().packages.len(), 4);
    for package in &verified.report().packages {
        let printed = Ran::of(Command::new("sh").args(["-c", pipeline]).current_dir(&package.path));
        assert_eq!(
            format!("blake3:{}", printed.stdout.trim()),
            package.package_digest.unwrap().to_string(),
            "{printed:?}"
        );
    }
}
