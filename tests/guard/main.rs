//! The load guard, through `treeseal exec`, on each generation of Node's module loaders.

mod clis;
#[path = "../common/mod.rs"]
mod common;
mod following;
mod install;
mod loading;

use std::path::PathBuf;

use common::{World, input, which};
use install::{Install, text};
use treeseal::Code;

/// `name` is an input, or `nodes/VERSION`.
fn pinned_node(name: &str) -> PathBuf {
    let (name, version) = name.split_once('/').unwrap_or((name, ""));
    input(name).join(version).join("env/bin/node")
}

/// Makes a module with a test of each case, for one Node.
macro_rules! cases {
    ($(#[$attribute:meta])? $name:ident: $node:expr) => {
        mod $name {
            use super::*;

            cases!(@each $node, [$(#[$attribute])?],
                loading::require_finds_nothing_outside
                loading::import_finds_nothing_outside
                loading::a_faulty_package_looks_missing_only_if_it_is_outside
                loading::cached_bytecode_does_not_stand_in_for_a_module
                loading::a_required_es_module_imports_nothing_outside
                loading::an_outside_addon_is_not_opened
                loading::a_loader_of_the_program_is_guarded_too
                loading::entrypoints_run_as_without_the_guard
                loading::an_admitted_folder_loads_but_not_its_links
                loading::the_user_can_learn_what_was_kept_out
                loading::the_guard_holds_under_the_flags_that_node_options_may_keep
                following::workers_are_guarded
                following::children_are_guarded_only_if_their_script_is_covered
                following::the_guard_comes_before_a_childs_own_imports
                following::a_child_without_a_script_keeps_what_it_is_given
                following::a_users_program_sees_no_sign_of_the_guard
            );
        }
    };
    (@each $node:expr, $attributes:tt, $($module:ident::$case:ident)*) => {
        $(cases!(@one $node, $attributes, $module::$case);)*
    };
    (@one $node:expr, [$($attribute:tt)*], $module:ident::$case:ident) => {
        #[test]
        $($attribute)*
        fn $case() {
            $module::$case(&Install::new(&$node));
        }
    };
}

cases!(default_node: which("node"));
// The first with `module.register`.
cases!(#[ignore = "needs scripts/inputs"] node_20_6: pinned_node("nodes/20.6.0"));
// These can `require` an ES module, but have no `module.registerHooks`.
cases!(#[ignore = "needs scripts/inputs"] node_20_20: pinned_node("nodes/20.20.2"));
cases!(#[ignore = "needs scripts/inputs"] node_22_13: pinned_node("nodes/22.13.0"));
// These have `module.registerHooks`.
cases!(#[ignore = "needs scripts/inputs"] node_22_17: pinned_node("nodes/22.17.0"));
cases!(#[ignore = "needs scripts/inputs"] node_24: pinned_node("node24"));
cases!(#[ignore = "needs scripts/inputs"] node_26: pinned_node("nodes/26.10.0"));

#[test]
#[ignore = "needs scripts/inputs"]
fn an_old_node_runs_nothing_and_names_the_version_needed() {
    // The first has no `--import`, and stops with Node's own status for a bad option.
    for (node, status) in [("nodes/18.17.1", 9), ("nodes/20.5.1", 125)] {
        let install = Install::new(&pinned_node(node));
        let entrypoint = install.entrypoint("cli.js", "console.log('ran')");
        assert_eq!(text(&install.plain(&entrypoint).stdout), "ran\n");
        let output = install.guarded(&entrypoint, &[]);
        assert_eq!((output.status.code(), text(&output.stdout)), (Some(status), ""));
        let last_line = text(&output.stderr).lines().last().unwrap();
        assert!(last_line.contains("needs Node 20.6 or later"), "{last_line}");
    }
}

#[test]
fn the_guard_needs_no_home_or_temporary_folder() {
    let install = Install::new(&which("node"));
    let entrypoint = install.entrypoint("cli.js", "require('./probe.js')");
    let missing = install.home.join("missing");
    let mut command = install.exec(&entrypoint, &[]);
    let output = command.env("HOME", &missing).env("TMPDIR", &missing).output().unwrap();
    assert_eq!(text(&output.stdout), install::PROBE_KEPT_OUT);
    assert!(!missing.exists());
}

#[test]
fn folders_that_overflow_an_argument_are_refused_with_the_numbers() {
    let world = World::new();
    let mut request = world.request();
    for index in 0..600 {
        let file = world.write(format!("{index:0>250}/index.js"), "");
        request.options.allow_load.push(file.parent().unwrap().display().to_string());
    }
    let refusal = common::verified(&request).handoff().err().unwrap();
    let [finding] = refusal.findings() else { panic!("{refusal}") };
    assert_eq!(finding.code, Code::OversizedTree);
    assert!(finding.message.contains("601 folders") && finding.message.contains("131071"), "{finding}");

    request.options.allow_load.truncate(400);
    let output = common::verified(&request).handoff().unwrap().command().output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn an_admitted_folder_enters_the_fingerprint_and_not_the_digest() {
    let world = World::new();
    world.write("plugins/index.js", "");
    let mut request = world.request();
    request.options.allow_load.push(world.text("plugins"));
    let (without, with) = (world.verified(), common::verified(&request));
    assert_eq!(with.digest(), without.digest());
    assert_ne!(with.fingerprint(), without.fingerprint());
}
