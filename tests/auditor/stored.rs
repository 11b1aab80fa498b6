//! What release 0.1.0 wrote must open, and mean the same, in every later release.
//!
//! The files in `stored/` are its output for [`install`], which then stood at `/mnt`. Never rewrite them.

use std::fs;

use serde_json::{Value, json};
use treeseal::Seal;
use treeseal::authority::{Authority, Backend};

use crate::common::*;

const CASES: [&str; 3] = ["script", "lone", "packaged"];

/// A script with a package beside it, a native command in no package, and one in the script's.
fn install() -> World {
    // The least that passes for a static x86-64 program. It is never started.
    let mut elf = [0; 120];
    elf[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    for (offset, byte) in [(16, 2), (18, 62), (20, 1), (32, 64), (52, 64), (54, 56), (56, 1), (64, 1)] {
        elf[offset] = byte;
    }
    let world = World::empty();
    for program in ["runtime/node", "bin/lone", &root("bin/packaged")] {
        world.script(program, elf);
    }
    world.write(
        root("package.json"),
        r#"{"name":"@acme/cli","version":"1.0.0","bin":{"acme":"bin/cli.js"},"optionalDependencies":{"beside":"1"}}"#,
    );
    world.script(ENTRY, "#!/usr/bin/env -S node --no-warnings\n");
    world.write(
        "lib/node_modules/beside/package.json",
        r#"{"name":"beside","version":"2.0.0","main":"a.js","scripts":{"install":"make"}}"#,
    );
    world.write("plugins/a.js", "");
    world.link("bin/acme", format!("../{ENTRY}"));
    world.link("bin/packaged", format!("../{ROOT}/bin/packaged"));
    world.link(root("node_modules/.bin/tool"), "../../bin/cli.js");
    world
}

fn stored(file: &str) -> String {
    fs::read_to_string(format!("{}/tests/auditor/stored/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A stored file as it would be had the install stood in this world. Fingerprints and checksums cover
/// paths, so they are made again.
fn moved(world: &World, case: &str, extension: &str) -> String {
    let relocate = |text: String| text.replace("\"/mnt", &format!("\"{}", world.dir.display()));
    let text = relocate(stored(&format!("{case}.{extension}")));
    if extension == "seal" {
        let body = &text[..text.rfind("end ").unwrap()];
        return format!("{body}end blake3:{}\n", blake3::hash(body.as_bytes()));
    }
    let report = stored(&format!("{case}.report.json"));
    let old = fingerprint(case, &report);
    assert!(text.contains(&old), "the stored fingerprint is not the documented one");
    text.replace(&old, &fingerprint(case, &relocate(report)))
}

/// A report's fingerprint, as docs/digests.md specifies it.
fn fingerprint(case: &str, report: &str) -> String {
    let report: Value = serde_json::from_str(report).unwrap();
    let seal = stored(&format!("{case}.seal"));
    let declaration = seal.lines().find_map(|line| line.strip_prefix("declaration ")).unwrap();
    let (runtime, invocation) = (&report["runtime"], &report["invocation"]);
    let hex = |digest: &Value| digest.as_str().unwrap().replace("blake3:", "");
    let mut records = vec![json!(["treeseal-fingerprint-1", declaration, hex(&report["digest"])])];
    if let Some(node) = runtime["interpreter"].as_object() {
        records.push(json!(["runtime", node["path"], hex(&node["digest"])]));
    }
    records.push(json!(["program", invocation["program"], invocation["argv0"]]));
    records.extend(invocation["args"].as_array().unwrap().iter().map(|arg| json!(["arg", arg])));
    records.extend(runtime["allowLoad"].as_array().unwrap().iter().map(|it| json!(["allow-load", it])));
    let fields = records.iter().flat_map(|record| record.as_array().unwrap());
    let text: String = fields.map(|field| format!("{}\0", field.as_str().unwrap())).collect();
    format!("blake3:{}", blake3::hash(text.as_bytes()))
}

/// Asserts that `now` has every field of `old`, with the same value. It may have more.
#[track_caller]
fn assert_keeps(old: &Value, now: &Value, at: &str) {
    match (old, now) {
        (Value::Object(old), Value::Object(now)) => {
            for (key, old) in old {
                let now = now.get(key).unwrap_or_else(|| panic!("{at}.{key} is gone"));
                assert_keeps(old, now, &format!("{at}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(now)) if old.len() == now.len() => {
            old.iter().zip(now).for_each(|(old, now)| assert_keeps(old, now, &format!("{at}[]")));
        }
        _ => assert_eq!(old, now, "{at}"),
    }
}

#[test]
fn a_stored_seal_opens_whole() {
    for case in CASES.iter().chain(&["relative"]) {
        let text = stored(&format!("{case}.seal"));
        assert_eq!(Seal::read(text.as_bytes()).unwrap().to_string(), text);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the stored programs are for x86-64")]
fn a_stored_seal_checks_and_is_written_again_byte_for_byte() {
    let world = install();
    for case in CASES {
        let text = moved(&world, case, "seal");
        let seal = Seal::read(text.as_bytes()).unwrap();
        let verified = seal.check(&seal.request(world.env.clone(), &world.dir)).unwrap();
        assert_eq!(verified.digest(), seal.digest());
        assert_eq!(Seal::of(&verified).to_string(), text);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the stored programs are for x86-64")]
fn a_report_keeps_every_stored_field_with_its_digests_and_fingerprint() {
    let world = install();
    for case in CASES {
        let seal = Seal::read(moved(&world, case, "seal").as_bytes()).unwrap();
        let now = json!(verified(&seal.request(world.env.clone(), &world.dir)).report());
        let mut old: Value = serde_json::from_str(&moved(&world, case, "report.json")).unwrap();
        if case == "packaged" {
            // That release did not know which package holds a native command.
            old.as_object_mut().unwrap().remove("packages");
            old["nativeFiles"][0].as_object_mut().unwrap().remove("package");
            old["chain"].as_array_mut().unwrap().push(json!({ "role": "owner", "path": world.text(ROOT) }));
        }
        assert_keeps(&old, &now, case);
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the stored programs are for x86-64")]
fn a_stored_authority_opens_whole_and_holds() {
    let world = install();
    for case in CASES {
        let request = Seal::read(moved(&world, case, "seal").as_bytes())
            .unwrap()
            .request(world.env.clone(), &world.dir);
        let backend = Backend { id: "acme-cli".into(), declaration: request.declaration.clone() };
        let record: Value = serde_json::from_str(&moved(&world, case, "authority.json")).unwrap();
        let authority: Authority = serde_json::from_value(record.clone()).unwrap();
        assert_eq!(json!(authority), record);
        assert_eq!(authority.revalidate(&backend, &request).unwrap().fingerprint(), authority.fingerprint());
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the stored programs are for x86-64")]
fn a_stored_relative_folder_is_not_admitted_until_the_caller_names_it() {
    let world = install();
    world.write("seal", stored("relative.seal"));
    let report = world.run(&["check", "seal", "--json"]).json();
    assert_eq!((&report["verdict"], &report["runtime"]["allowLoad"]), (&json!("verified"), &json!([])));
    assert_eq!(report["ignored"], json!([{ "option": "allowLoad", "value": "plugins" }]));
    assert!(world.run(&["check", "seal"]).stdout.contains("--allow-load plugins, a relative path"));

    let report = world.run(&["check", "seal", "--json", "--allow-load=plugins"]).json();
    assert_eq!(
        (&report["widened"][0]["value"], report.get("ignored")),
        (&json!(world.text("plugins")), None)
    );
}
