//! The trust folder: where it is, what damage does, and how it is written.

use std::fs;
use std::process::{Command, Stdio};

use crate::common::*;
use crate::steps::*;

const DAMAGED: &str = "changed damaged-approval";

#[test]
fn damage_to_any_file_is_a_refusal() {
    let world = approved();
    for (file, bytes) in files(world.path(TRUST)) {
        let flipped = |at: usize| [&bytes[..at], &[bytes[at] ^ 2], &bytes[at + 1..]].concat();
        let places = (0..bytes.len() - 1).step_by(bytes.len() / 8 + 1);
        for damaged in places.flat_map(|at| [flipped(at), bytes[..at].to_vec()]) {
            fs::write(&file, &damaged).unwrap();
            let verdict = verdict(&world, &["acme"]);
            assert!(verdict.starts_with("changed "), "{verdict}: {}", String::from_utf8_lossy(&damaged));
        }
        fs::write(&file, bytes).unwrap();
    }
    assert_eq!(acme(&world), "approved");
}

#[test]
fn approving_again_mends_a_damaged_approval() {
    let world = approved();
    for (file, _) in files(world.path(TRUST)).into_iter().filter(|(file, _)| !file.ends_with("format")) {
        fs::write(file, "<<<<<<< HEAD\n").unwrap();
    }
    approve(&world, "1.0.0", &[]);
    assert_eq!(verdict(&world, &["acme"]), "approved");
}

#[test]
fn nothing_broken_passes_for_absent() {
    for inner in ["", "packages", "packages/@acme", "packages/@acme/cli", "format", "allowed_signers"] {
        for is_link in [true, false] {
            let world = approved();
            let path = world.path(TRUST).join(inner).components().collect::<std::path::PathBuf>();
            fs::remove_dir_all(world.path(TRUST).join("commands")).unwrap();
            let _ = fs::remove_dir_all(&path);
            if is_link {
                drop(world.link(&path, "nowhere"))
            } else {
                world.fifo(&path)
            }
            assert_eq!(acme(&world), DAMAGED, "{inner}, link: {is_link}");
        }
    }
}

#[test]
fn a_lost_or_later_format_is_refused() {
    let world = approved();
    let format = world.write(format!("{TRUST}/format"), "treeseal trust 2\n");
    assert!(world.run(&["verify", "acme"]).stdout.contains("Upgrade treeseal"));
    assert_eq!(try_approve(&world, &[]).status, Some(1));
    fs::remove_file(format).unwrap();
    assert_eq!(acme(&world), DAMAGED);
}

#[test]
fn files_may_be_saved_as_on_windows() {
    let world = approved();
    for (file, bytes) in files(world.path(TRUST)) {
        let text = String::from_utf8(bytes).unwrap().replace('\n', " \r\n\r\n");
        fs::write(file, format!("\u{feff}{}", text.trim_end())).unwrap();
    }
    world.write(format!("{SHELF}/.DS_Store"), "");
    world.write(format!("{TRUST}/commands/acme~"), "");
    assert_eq!(world.run(&["check"]).status, Some(0));
    edit(&world);
    assert!(world.run(&["check"]).stdout.contains("lib/a.js"));
}

#[test]
fn a_trust_folder_that_others_can_write_is_refused() {
    let world = World::new();
    let file = approve(&world, "1.0.0", &[]);
    let folders = ["home", TRUST, SHELF].map(|it| (world.path(it), 0o777));
    for (path, mode) in folders.into_iter().chain([(world.path(TRUST), 0o1777), (file, 0o666)]) {
        world.chmod(&path, mode);
        assert_eq!(acme(&world), "changed untrusted-writer", "{}", path.display());
        world.chmod(&path, 0o755);
    }
}

#[test]
fn no_umask_opens_the_folder_or_hides_it() {
    for umask in ["000", "077"] {
        let world = World::new();
        release(&world, "1.0.0");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("umask {umask}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_treeseal")]);
        let ran = Ran::of(command.args(APPROVE).env_clear().envs(&world.env).current_dir(&world.dir));
        assert_eq!(ran.status, Some(0), "{ran:?}");
        let unlike = ["!", "-perm", "755", "!", "-perm", "644"];
        assert_eq!(Ran::of(Command::new("find").arg(world.path(TRUST)).args(unlike)).stdout, "");
    }
}

#[test]
fn the_named_folder_has_to_be_a_trust_folder() {
    let world = approved();
    for named in ["missing", "lib"] {
        assert_eq!(
            verdict(&world, &["acme", "--package", PACKAGE, "--trust", named]),
            "changed not-approved"
        );
    }
}

#[test]
fn a_relative_variable_does_not_choose_the_folder() {
    let mut world = approved();
    edit(&world);
    world.env.insert("XDG_CONFIG_HOME".into(), "project".into());
    assert_eq!(acme(&world), "changed seal-mismatch");
    world.env.insert("XDG_CONFIG_HOME".into(), world.text("project"));
    assert_eq!(acme(&world), "none");
}

#[test]
fn two_machines_write_the_same_files() {
    let [one, other] = [approved(), approved()].map(|world| {
        let files = files(world.path(TRUST)).into_iter();
        Vec::from_iter(files.map(|(path, bytes)| (path.strip_prefix(&world.dir).unwrap().to_owned(), bytes)))
    });
    assert_eq!((one.len(), &one), (4, &other));
}

#[test]
fn a_verification_reads_only_the_release_that_it_needs() {
    let world = World::new();
    let others = ["1.0.0", "3.0.0"].map(|version| approve(&world, version, &[]));
    approve(&world, "2.0.0", &[]);
    others.iter().for_each(|file| world.fifo(file));
    assert_eq!(verdict(&world, &["acme"]), "approved");
}

#[test]
fn approvals_at_the_same_time_are_all_kept() {
    let trust = World::empty();
    let flags = ["--trust", &trust.text("shared")];
    let worlds = Vec::from_iter((0..6).map(|_| World::new()));
    worlds.iter().zip(0..).for_each(|(world, minor)| release(world, &format!("1.{minor}.0")));
    let start = |world: &World| world.command(&[&APPROVE[..], &flags].concat()).stdout(Stdio::null()).spawn();
    for mut child in Vec::from_iter(worlds.iter().map(|world| start(world).unwrap())) {
        assert!(child.wait().unwrap().success());
    }
    worlds.iter().for_each(|world| assert_eq!(verdict(world, &["acme", flags[0], flags[1]]), "approved"));
}

/// Runs a script with mounts of its own, in which `treeseal` is the command in the world's environment.
fn with_mounts(world: &World, script: &str) -> Ran {
    let function = r#"treeseal() { env -i PATH="$WORLD" HOME="$PWD/home" $MORE "$0" "$@"; }"#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &format!("{function}\n{script}")]);
    Ran::of(
        command.arg(env!("CARGO_BIN_EXE_treeseal")).env("WORLD", &world.env["PATH"]).current_dir(&world.dir),
    )
}

#[test]
#[ignore = "needs user namespaces, to mount an /etc"]
fn no_variable_sets_the_systems_folder_aside() {
    let world = World::new();
    approve(&world, "1.0.0", &["--trust", "fleet"]);
    approve(&world, "2.0.0", &[]);
    let script = r#"mount -t tmpfs -o mode=755 tmpfs /etc && mkdir /etc/treeseal || exit
        verdict() { treeseal verify acme >/dev/null; echo $?; }
        echo >/etc/treeseal/acme.seal; echo >/etc/treeseal/allowed_signers; verdict
        rm /etc/treeseal/*; cp -R fleet/* /etc/treeseal; verdict
        MORE="XDG_CONFIG_HOME=$PWD/home/.config"; verdict
        rm /etc/treeseal/format; verdict"#;
    let ran = with_mounts(&world, script);
    assert_eq!(ran.stdout, "0\n1\n1\n1\n", "{ran:?}");
}

#[test]
#[ignore = "needs user namespaces, to mount a tiny disk"]
fn a_full_disk_while_approving_loses_nothing() {
    let world = approved();
    release(&world, "2.0.0");
    let script = format!(
        r#"mkdir disk && mount -t tmpfs -o size=256k,mode=755 tmpfs disk && cp -R {TRUST} disk/trust || exit
        cat /dev/zero >disk/filler 2>/dev/null
        treeseal {} --trust disk/trust >/dev/null; echo $?; diff -r {TRUST} disk/trust"#,
        APPROVE.join(" ")
    );
    let ran = with_mounts(&world, &script);
    assert!(ran.stdout == "2\n" && ran.stderr.contains("No space left"), "{ran:?}");
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_write_leaves_the_earlier_approval() {
    let world = approved();
    let mut kills = 0;
    for call in ["write", "fsync", "rename,renameat,renameat2,linkat"] {
        for nth in 1..=3 {
            release(&world, &format!("2.{kills}.{nth}"));
            let mut strace = Command::new(which("strace"));
            strace.args(["-f", "-o", "/dev/null", "-e", &format!("inject={call}:signal=KILL:when={nth}")]);
            strace.arg(env!("CARGO_BIN_EXE_treeseal")).args(APPROVE).env_clear().envs(&world.env);
            kills += usize::from(Ran::of(strace.current_dir(&world.dir)).status != Some(0));
            assert!(["approved", "changed seal-mismatch"].contains(&&*acme(&world)));
            release(&world, "1.0.0");
            assert_eq!(acme(&world), "approved");
        }
    }
    assert!(kills >= 4, "{kills}");
}

#[test]
#[ignore = "needs root"]
fn roots_folder_is_out_of_a_users_reach_and_is_not_followed() {
    use std::os::unix::process::CommandExt;
    require_root();
    let world = World::new();
    approve(&world, "1.0.0", &["--follow"]);
    world.chmod("", 0o755);
    fs::copy(env!("CARGO_BIN_EXE_treeseal"), world.path("treeseal")).unwrap();
    let as_nobody = |args: &[&str]| {
        let mut command = Command::new(world.path("treeseal"));
        Ran::of(command.args(args).env_clear().envs(&world.env).current_dir(&world.dir).uid(65534).gid(65534))
    };
    let audited = &as_nobody(&["check", "--json"]).json()["commands"][0];
    assert!(audited["approval"] == "approved" && audited["approvalRewritable"] == false, "{audited:#}");
    release(&world, "2.0.0");
    let ran = as_nobody(&["exec", "acme"]);
    assert!(ran.stderr.contains("folder's owner run") && !ran.stderr.contains("as an update"), "{ran:?}");
    world.chmod(SHELF, 0o700);
    assert_eq!(as_nobody(&["verify", "acme", "--json"]).json()["approval"], "changed");
}

#[test]
#[ignore = "waits five seconds"]
fn a_reader_who_keeps_the_lock_does_not_stop_a_revocation() {
    let world = approved();
    let mut flock = Command::new(which("flock"));
    flock.args([TRUST, env!("CARGO_BIN_EXE_treeseal"), "revoke", "acme"]).env_clear().envs(&world.env);
    assert_eq!(Ran::of(flock.current_dir(&world.dir)).status, Some(0));
    assert_eq!(acme(&world), "changed seal-mismatch");
}
