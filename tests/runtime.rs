//! The libraries in the fingerprint, held against the system's own loader. Needs a C compiler.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{PACKAGE, Ran, World, input, refused, verified};
use treeseal::{Code, Verified};

const NODE: &str = "runtime/node";

/// Links an empty program, or a library if its name has `.so`, that needs these libraries.
fn build(world: &World, output: &str, needs: &[&str], linker_flags: &[&str]) {
    let mut cc = Command::new("cc");
    cc.current_dir(&world.dir).arg(world.write("empty.c", "int main(void) { return 0; }\n"));
    cc.arg("-o")
        .arg(world.clear(output))
        .args(["-Wl,--no-as-needed", "-Wl,--allow-shlib-undefined"])
        .args(needs);
    if output.contains(".so") {
        cc.args(["-shared", "-fPIC", &format!("-Wl,-soname,{}", output.rsplit('/').next().unwrap())]);
    }
    let built = cc.args(linker_flags.iter().flat_map(|flag| ["-Xlinker", flag])).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
}

fn rpath(folders: &str) -> [&str; 3] {
    ["--disable-new-dtags", "-rpath", folders]
}

fn runpath(folders: &str) -> [&str; 3] {
    ["--enable-new-dtags", "-rpath", folders]
}

/// A stub over `libnode.so`, which needs `libuv.so` and has no search path of its own.
fn stub(linker_flags: &[&str]) -> World {
    let world = World::new();
    build(&world, "so/libuv.so", &[], &[]);
    build(&world, "so/libnode.so", &["so/libuv.so"], &[]);
    build(&world, NODE, &["so/libnode.so"], linker_flags);
    world
}

fn libraries(verified: &Verified) -> BTreeSet<PathBuf> {
    verified.report().runtime.libraries.iter().map(|library| library.path.clone().into()).collect()
}

fn paths(world: &World, relative: &[&str]) -> BTreeSet<PathBuf> {
    relative.iter().map(|path| world.path(path)).collect()
}

/// The real files under `folder` that the loader itself picks.
fn ldd(program: &Path, folder: &Path) -> BTreeSet<PathBuf> {
    let output = Command::new("ldd").arg(program).env_remove("LD_LIBRARY_PATH").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let listing = String::from_utf8(output.stdout).unwrap();
    let files = listing.split_whitespace().filter(|word| word.starts_with('/'));
    files.map(|file| fs::canonicalize(file).unwrap()).filter(|file| file.starts_with(folder)).collect()
}

#[track_caller]
fn assert_covers(world: &World, expected: &[&str]) {
    assert_eq!(libraries(&world.verified()), paths(world, expected));
    assert_eq!(ldd(&world.path(NODE), &world.dir), paths(world, expected), "the loader disagrees");
}

fn append(file: PathBuf) {
    fs::write(&file, [fs::read(&file).unwrap(), vec![0]].concat()).unwrap();
}

#[test]
fn a_library_is_in_the_fingerprint_and_not_in_the_digest() {
    let world = stub(&rpath("$ORIGIN/../so"));
    let before = world.verified();
    assert!(before.report().runtime.system_libraries.contains(&"libc.so.6".to_owned()));
    append(world.path("so/libuv.so"));
    let after = world.verified();
    assert_ne!(after.fingerprint(), before.fingerprint());
    assert_eq!(after.digest(), before.digest());
}

#[test]
fn a_native_command_has_its_libraries_too() {
    let world = stub(&rpath("${ORIGIN}/../so"));
    world.link("bin/acme", world.path(NODE));
    let mut request = world.request();
    request.declaration.as_mut().unwrap().native_executable_names.push("node".into());
    let verified = verified(&request);
    assert_eq!(libraries(&verified), paths(&world, &["so/libnode.so", "so/libuv.so"]));
    assert_eq!(verified.report().runtime.interpreter, None);
}

#[test]
fn rpath_is_inherited_and_runpath_is_not() {
    assert_covers(&stub(&rpath("$ORIGIN/../so")), &["so/libnode.so", "so/libuv.so"]);
    assert_covers(&stub(&runpath("$ORIGIN/../so")), &["so/libnode.so"]);
}

#[test]
fn a_librarys_runpath_replaces_the_inherited_rpath() {
    let world = stub(&rpath("$ORIGIN/../so"));
    build(&world, "so/own/libuv.so", &[], &[]);
    build(&world, "so/libnode.so", &["so/libuv.so"], &runpath("$ORIGIN/own"));
    assert_covers(&world, &["so/libnode.so", "so/own/libuv.so"]);
}

#[test]
fn a_librarys_origin_is_where_its_link_stands() {
    let world = stub(&runpath("$ORIGIN/../so"));
    build(&world, "store/libuv.so", &[], &[]);
    build(&world, "store/libnode.so", &["so/libuv.so"], &runpath("$ORIGIN"));
    world.link("so/libnode.so", "../store/libnode.so");
    assert_covers(&world, &["store/libnode.so", "so/libuv.so"]);
}

#[test]
fn the_first_match_for_this_processor_wins() {
    let world = stub(&rpath("$ORIGIN/absent:$ORIGIN/first:$ORIGIN/../so"));
    build(&world, "runtime/first/libuv.so", &[], &[]);
    let mut foreign = fs::read(world.path("so/libnode.so")).unwrap();
    foreign[18] = 2;
    world.write("runtime/first/libnode.so", foreign);
    assert_covers(&world, &["so/libnode.so", "runtime/first/libuv.so"]);
}

#[test]
fn a_system_library_inherits_the_search_path() {
    let world = World::new();
    build(&world, NODE, &["-l:libstdc++.so.6", "-nodefaultlibs", "-lc"], &rpath("$ORIGIN"));
    assert_covers(&world, &[]);
    let system = ldd(&world.path(NODE), Path::new("/"));
    let needed = system.iter().find(|file| file.ends_with("libgcc_s.so.1")).unwrap();
    fs::copy(needed, world.path("runtime/libgcc_s.so.1")).unwrap();
    assert_covers(&world, &["runtime/libgcc_s.so.1"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn every_processors_copy_is_covered() {
    let world = stub(&rpath("$ORIGIN/../so"));
    let copies = ["so/glibc-hwcaps/x86-64-v2/libuv.so", "so/tls/haswell/x86_64/libuv.so"];
    copies.iter().for_each(|copy| build(&world, copy, &[], &[]));
    let covered = libraries(&world.verified());
    assert_eq!(covered, paths(&world, &["so/libnode.so", "so/libuv.so", copies[0], copies[1]]));
    assert!(ldd(&world.path(NODE), &world.dir).is_subset(&covered));
}

#[test]
fn audit_and_filter_libraries_and_a_private_loader_are_covered() {
    let world = stub(&[]);
    let system = ldd(&world.path(NODE), Path::new("/"));
    let loader = system.iter().find(|file| file.file_name().unwrap().to_str().unwrap().starts_with("ld"));
    fs::copy(loader.unwrap(), world.path("so/ld.so")).unwrap();
    let extra = ["so/audit.so", "so/depaudit.so", "so/filter.so", "so/auxiliary.so"];
    extra.iter().for_each(|library| build(&world, library, &[], &[]));
    build(&world, "so/libuv.so", &[], &["--filter=filter.so"]);
    build(&world, "so/libnode.so", &["so/libuv.so"], &["--auxiliary=auxiliary.so"]);
    let loader = format!("--dynamic-linker={}", world.text("so/ld.so"));
    let flags = [&loader, "--audit=$ORIGIN/../so/audit.so", "--depaudit=depaudit.so"];
    build(&world, NODE, &["so/libnode.so"], &[&flags[..], &rpath("$ORIGIN/../so")].concat());

    let expected = [&extra[..], &["so/ld.so", "so/libnode.so", "so/libuv.so"]].concat();
    assert_eq!(libraries(&world.verified()), paths(&world, &expected));
}

#[test]
fn a_system_folder_on_the_search_path_is_still_the_systems() {
    let world = World::new();
    let system = ldd(&world.path(NODE), Path::new("/"));
    let libc = system.iter().find(|file| file.ends_with("libc.so.6")).unwrap();
    build(&world, NODE, &[], &runpath(libc.parent().unwrap().to_str().unwrap()));
    assert_covers(&world, &[]);
}

#[test]
fn a_search_through_the_working_folder_is_refused() {
    for folders in ["so", ".", ":$ORIGIN/../so", "$ORIGIN/../so:", "$ORIGINAL", "$ORIGIN/../$LIB"] {
        let world = stub(&runpath(folders));
        let refusal = world.refused(Code::UnsafePath);
        assert_eq!(refusal.findings()[0].path, world.text(NODE), "{folders}");
    }
    let world = World::new();
    build(&world, NODE, &[], &["--dynamic-linker=ld.so"]);
    world.refused(Code::UnsafePath);
    build(&world, NODE, &[], &runpath(""));
    assert_covers(&world, &[]);
}

#[test]
fn a_missing_or_damaged_runtime_is_refused() {
    let world = stub(&[]);
    assert!(world.refused(Code::Unreadable).to_string().contains("needs `libnode.so`"));

    build(&world, NODE, &[], &["--dynamic-linker=/absent/ld.so"]);
    assert!(world.refused(Code::Unreadable).to_string().contains("needs `/absent/ld.so`"));

    let world = stub(&rpath("$ORIGIN/../so"));
    let library = fs::read(world.path("so/libuv.so")).unwrap();
    world.write("so/libuv.so", &library[..100]);
    assert_eq!(world.refused(Code::Unreadable).findings()[0].path, world.text("so/libuv.so"));
}

#[test]
fn an_elf_that_execvp_would_give_to_sh_is_refused() {
    let world = World::new();
    let header = &fs::read(world.path(NODE)).unwrap()[..64];
    world.script(NODE, [header, b"\necho a script after all\n"].concat());
    world.refused(Code::UnknownScript);

    world.link("bin/acme", world.path(NODE));
    let mut request = world.request();
    request.declaration.as_mut().unwrap().native_executable_names.push("node".into());
    refused(&request, Code::UnknownScript);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_build_for_another_processor_gets_one_finding_that_names_it() {
    for (class, machine, name) in [(1, 3, "(elf ia32)"), (2, 183, "(elf arm64)")] {
        let world = World::new();
        let mut program = fs::read(world.path(NODE)).unwrap();
        (program[4], program[18]) = (class, machine);
        world.script(NODE, &program);
        world.script("native/acme", &program);
        let mut native = world.request();
        native.command = world.text("native/acme");
        native.declaration.as_mut().unwrap().native_executable_names.push("acme".into());
        for request in [world.request(), native] {
            let refusal = refused(&request, Code::UnknownScript);
            assert!(matches!(refusal.findings(), [only] if only.message.contains(name)), "{refusal}");
        }
    }
}

#[test]
fn a_search_through_a_folder_that_anyone_can_fill_is_refused() {
    for first in ["shared", "shared/build/lib", "dangling"] {
        let world = stub(&rpath(&format!("$ORIGIN/../{first}:$ORIGIN/../so")));
        world.write("shared/other", "");
        world.link("dangling", "shared/gone");
        assert_covers(&world, &["so/libnode.so", "so/libuv.so"]);
        world.chmod("shared", 0o1777);
        assert_eq!(world.refused(Code::UntrustedWriter).findings()[0].path, world.text("shared"), "{first}");
    }
}

#[test]
fn the_way_to_a_missing_search_folder_is_held_to_the_writers_rule() {
    let world = stub(&rpath("$ORIGIN/../shared/build/lib:$ORIGIN/../so"));
    world.write("shared/build/other", "");
    world.chmod("shared", 0o777);
    assert_eq!(world.refused(Code::UntrustedWriter).findings()[0].path, world.text("shared"));

    world.chmod("shared", 0o1777);
    assert_covers(&world, &["so/libnode.so", "so/libuv.so"]);
}

#[test]
#[ignore = "needs root"]
fn a_strangers_folder_on_the_way_to_a_missing_search_folder_is_refused() {
    common::require_root();
    let world = stub(&rpath("$ORIGIN/../shared/build/lib:$ORIGIN/../so"));
    world.write("shared/build/other", "");
    world.chmod("shared", 0o1777);
    std::os::unix::fs::chown(world.path("shared/build"), Some(54321), None).unwrap();
    assert_eq!(world.refused(Code::UntrustedWriter).findings()[0].path, world.text("shared/build"));
}

#[test]
fn a_library_that_anyone_can_replace_is_refused() {
    for (path, mode) in [("so/libuv.so", 0o666), ("so", 0o777)] {
        let world = stub(&rpath("$ORIGIN/../so"));
        world.chmod(path, mode);
        assert_eq!(world.refused(Code::UntrustedWriter).findings()[0].path, world.text(path));
    }
}

#[test]
fn a_library_that_appears_earlier_on_the_path_stops_the_handoff() {
    let world = stub(&rpath("$ORIGIN:$ORIGIN/../so"));
    let verified = world.verified();
    build(&world, "runtime/libuv.so", &[], &[]);
    let refusal = verified.handoff().err().unwrap();
    assert_eq!(refusal.findings()[0].code, Code::ChangedWhileReading);
}

#[test]
fn an_endless_search_is_refused() {
    let world = stub(&[]);
    let names = |prefix: &str| (0..200).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>().join(":");
    build(&world, NODE, &[], &["-rpath", &names("$ORIGIN/"), "--audit", &names("lib")]);
    assert!(world.refused(Code::OversizedTree).to_string().contains("the limit is 20,000"));
}

/// Debian's stub has no path to its `libnode`: the loader finds that by itself.
#[test]
#[ignore = "needs user namespaces"]
fn a_libnode_that_only_the_system_finds_is_covered() {
    let world = stub(&[]);
    // Rooted in a folder that mirrors the world, ldconfig touches nothing of the real system.
    for library in ["so/libnode.so", "so/libuv.so"] {
        world.write(format!("mirror{}", world.text(library)), fs::read(world.path(library)).unwrap());
    }
    let script = r#"/sbin/ldconfig -r mirror -C /cache "$PWD/so" && mount --bind mirror/cache /etc/ld.so.cache &&
        runtime/node && PATH=$PWD/bin:$PWD/runtime exec "$@""#;
    let verify = [env!("CARGO_BIN_EXE_treeseal"), "verify", "acme", "--package", PACKAGE, "--json"];
    let mut private = Command::new("unshare");
    private
        .args(["--map-root-user", "--mount", "sh", "-c", script, "sh"])
        .args(verify)
        .current_dir(&world.dir);

    let runtime = &Ran::of(&mut private).json()["runtime"];
    assert_eq!(runtime["libraries"].as_array().unwrap().len(), 1, "{runtime}");
    assert_eq!(runtime["libraries"][0]["path"], world.text("so/libnode.so"));
    assert!(runtime["systemLibraries"].as_array().unwrap().contains(&"libuv.so".into()));
}

#[test]
#[ignore = "needs scripts/inputs"]
fn conda_forges_node_covers_what_ldd_lists() {
    let prefix = input("node24").join("env").canonicalize().unwrap();
    let world = World::new();
    world.link(NODE, prefix.join("bin/node"));
    let covered = libraries(&world.verified());
    assert_eq!(covered, ldd(&prefix.join("bin/node"), &prefix));
    assert!(covered.iter().any(|file| file.to_str().unwrap().contains("/libnode.so")), "{covered:?}");
}
