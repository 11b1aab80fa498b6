//! Setup authority: what mints it, what keeps it, and what it says when it lapses.

mod common;

use common::{ENTRY, SHEBANG, World, root};
use serde_json::json;
use treeseal::authority::{Aspect, Authority, Backend, Lapse};
use treeseal::{Code, Declaration, Refusal, Request};

fn backend(world: &World) -> Backend {
    Backend { id: "acme-cli".into(), declaration: world.request().declaration }
}

fn mint(world: &World) -> Authority {
    Authority::mint(&backend(world), &world.request()).unwrap()
}

fn codes(refusal: &Refusal) -> Vec<Code> {
    refusal.findings().iter().map(|finding| finding.code).collect()
}

/// What a revalidation says has changed, after an edit to the install, the backend or the request.
#[track_caller]
fn changed(edit: impl FnOnce(&World, &mut Backend, &mut Request)) -> Vec<Aspect> {
    let world = World::new();
    let (authority, mut backend, mut request) = (mint(&world), backend(&world), world.request());
    edit(&world, &mut backend, &mut request);
    match authority.revalidate(&backend, &request) {
        Ok(_) => Vec::new(),
        Err(Lapse::Changed { changes, .. }) => changes.iter().map(|change| change.what).collect(),
        Err(Lapse::Refused(refusal)) => panic!("refused:\n{refusal}"),
    }
}

#[test]
fn a_stored_record_holds_while_the_same_thing_would_start() {
    let world = World::new();
    let stored: Authority = serde_json::from_value(json!(mint(&world))).unwrap();
    assert_eq!((stored.backend_id(), stored.fingerprint()), ("acme-cli", world.verified().fingerprint()));
    let verified = stored.revalidate(&backend(&world), &world.request()).unwrap();
    assert_eq!(verified.fingerprint(), stored.fingerprint());

    assert_eq!(changed(|world, _, _| drop(world.write(root("lib/a.js"), "exports.a = 1\n"))), []);
    assert_eq!(changed(|world, _, request| request.command = world.text("bin/acme")), []);
}

#[test]
fn each_change_is_named() {
    use Aspect::*;
    assert_eq!(changed(|world, _, _| drop(world.write(root("lib/a.js"), "exports.a = 2\n"))), [Contents]);
    assert_eq!(changed(|world, _, _| world.manifest(json!({ "version": "1.0.1" }))), [Version, Contents]);
    assert_eq!(changed(|world, _, _| drop(world.native("runtime/node", "false"))), [Runtime]);
    assert_eq!(changed(|world, _, _| drop(world.native("bin/node", "true"))), [Runtime, Invocation]);
    assert_eq!(
        changed(|world, _, request| request.options.allow_load = vec![world.text("bin")]),
        [AllowLoad]
    );
    assert_eq!(changed(|_, backend, _| backend.id = "other".into()), [Backend]);
    assert_eq!(
        changed(
            |_, backend, _| backend.declaration.as_mut().unwrap().native_executable_names = vec!["x".into()]
        ),
        [Declaration]
    );
}

#[test]
fn a_lapse_is_safe_to_show() {
    let world = World::new();
    let renamed = Backend { id: "other\n\x1b[2J".into(), ..backend(&world) };
    let lapse = mint(&world).revalidate(&renamed, &world.request()).unwrap_err();
    assert_eq!(lapse.to_string(), r#""backend" changed from acme-cli to other\n\u{1b}[2J"#);
}

#[test]
fn the_fingerprint_decides_whatever_the_rest_of_the_record_says() {
    let world = World::new();
    let old = mint(&world);
    world.write(root("lib/a.js"), "changed");
    let mut record = json!(mint(&world));
    record["fingerprint"] = json!(old.fingerprint());

    let record: Authority = serde_json::from_value(record).unwrap();
    let Err(Lapse::Changed { changes, .. }) = record.revalidate(&backend(&world), &world.request()) else {
        panic!("not reported as changed");
    };
    assert_eq!((changes.len(), changes[0].what), (1, Aspect::Fingerprint));
}

#[test]
fn a_refused_install_gets_and_keeps_no_authority() {
    let world = World::new();
    let authority = mint(&world);
    world.link(root("link"), "/etc");
    let refusal = Authority::mint(&backend(&world), &world.request()).unwrap_err();
    assert_eq!(codes(&refusal), [Code::RedirectingSymlink]);
    assert!(matches!(authority.revalidate(&backend(&world), &world.request()), Err(Lapse::Refused(_))));
}

#[test]
fn neither_the_request_nor_the_built_in_table_stands_in_for_a_declaration() {
    let world = World::new();
    world.native("bin/claude", "true");
    let well_known = Request::new("claude", world.env.clone(), &world.dir);
    let undeclared = Backend { declaration: None, ..backend(&world) };
    for request in [world.request(), well_known] {
        let _ = common::verified(&request);
        assert_eq!(codes(&Authority::mint(&undeclared, &request).unwrap_err()), [Code::NoDeclaration]);
        assert!(matches!(mint(&world).revalidate(&undeclared, &request), Err(Lapse::Refused(_))));
    }
}

#[test]
fn an_overridden_command_is_held_to_the_backends_declaration() {
    let world = World::new();
    world.package("other", "other", json!({ "bin": "cli.js" }));
    world.script("other/cli.js", SHEBANG);
    let mut request = world.request();
    request.command = world.text("other/cli.js");
    request.declaration = Some(Declaration::new("other".parse().unwrap()));
    let _ = common::verified(&request);
    assert_eq!(codes(&Authority::mint(&backend(&world), &request).unwrap_err()), [Code::OutsideLauncher]);

    request.command = world.text(ENTRY);
    assert_eq!(Authority::mint(&backend(&world), &request).unwrap(), mint(&world));
}

#[test]
fn a_record_of_another_schema_is_not_read() {
    let mut record = json!(mint(&World::new()));
    record["schema"] = json!(2);
    let error = serde_json::from_value::<Authority>(record).unwrap_err();
    assert!(error.to_string().contains("schema 2"), "{error}");
}
