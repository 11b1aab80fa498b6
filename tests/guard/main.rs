//! The load guard, through `treeseal exec`, on each generation of Node's module loaders.

mod clis;
mod following;
mod install;
mod loading;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use install::{Install, text};

fn input(name: &str) -> PathBuf {
    let cache =
        env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    env::var_os("TREESEAL_INPUTS").map_or(cache.join("treeseal-inputs"), PathBuf::from).join(name)
}

fn pinned_node(name: &str) -> PathBuf {
    input(name).join("env/bin/node")
}

fn node_on_path() -> PathBuf {
    let output = Command::new("node").args(["-p", "process.execPath"]).output().unwrap();
    PathBuf::from(text(&output.stdout).trim_end())
}

/// Makes a module with a test of each case, for one Node.
macro_rules! cases {
    ($(#[$attribute:meta])? $name:ident: $node:expr) => {
        mod $name {
            use super::*;

            cases!(@each $node, [$(#[$attribute])?],
                loading::require_finds_nothing_outside
                loading::import_finds_nothing_outside
                loading::a_required_es_module_imports_nothing_outside
                loading::an_outside_addon_is_not_opened
                loading::a_loader_of_the_program_is_guarded_too
                loading::entrypoints_run_as_without_the_guard
                loading::an_admitted_folder_loads_but_not_its_links
                loading::the_user_can_learn_what_was_kept_out
                following::workers_are_guarded
                following::children_are_guarded_only_if_their_script_is_covered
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

cases!(default_node: node_on_path());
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
    let install = Install::new(&node_on_path());
    let entrypoint = install.entrypoint("cli.js", "require('./probe.js')");
    let missing = install.home.join("missing");
    let mut command = install.exec(&entrypoint, &[]);
    let output = command.env("HOME", &missing).env("TMPDIR", &missing).output().unwrap();
    assert_eq!(text(&output.stdout), install::PROBE_KEPT_OUT);
    assert!(!missing.exists());
}
