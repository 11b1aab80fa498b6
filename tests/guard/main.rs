//! The load guard, through `treeseal exec`, on each generation of Node's module loaders.

mod changing;
mod clis;
#[path = "../common/mod.rs"]
mod common;
mod following;
mod handoff;
mod honest;
mod indirect;
mod install;
mod loading;
mod swapping;
mod tools;

use std::path::PathBuf;

use common::{World, input, which};
use install::{Install, text};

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
                loading::a_required_es_module_imports_nothing_outside
                loading::cached_bytecode_does_not_stand_in_for_a_module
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
                changing::a_changed_module_does_not_run
                changing::nothing_takes_a_modules_place
                changing::a_change_that_is_undone_in_time_does_not_run
                changing::the_same_bytes_still_run
                changing::a_changed_program_does_not_start
                changing::each_way_to_child_process_is_guarded
                changing::a_changed_or_outside_library_is_not_loaded
                changing::a_relaunch_is_checked_after_its_parent_is_gone
                indirect::a_changed_program_does_not_start_through_another
                indirect::a_shell_gets_its_text_as_it_was_meant
                indirect::changed_code_is_not_read_through_a_link
                indirect::a_relaunch_preloads_nothing_outside
                indirect::children_start_in_a_deleted_working_folder
                honest::a_script_starts_as_on_plain_node
                honest::a_dependency_gets_no_warning_that_node_would_spare_it
                honest::flags_can_be_passed_on_through_a_shell_or_a_variable
                honest::a_worker_keeps_its_options_and_its_strictness
                honest::children_look_and_end_as_without_the_guard
                honest::arguments_reach_the_command_and_load_nothing
                honest::hardening_stays_on_and_the_guard_with_it
                honest::every_flag_of_node_is_classified
                swapping::a_swapping_writer_never_gets_a_byte_run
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
        assert!(last_line.replace('-', " ").contains("needs Node 20.6 or later"), "{last_line}");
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
fn an_admitted_folder_enters_the_fingerprint_and_not_the_digest() {
    let world = World::new();
    world.write("plugins/index.js", "");
    let mut request = world.request();
    request.options.allow_load.push(world.text("plugins"));
    let (without, with) = (world.verified(), common::verified(&request));
    assert_eq!(with.digest(), without.digest());
    assert_ne!(with.fingerprint(), without.fingerprint());
}
