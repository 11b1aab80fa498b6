//! What `protect` writes and removes, and what it leaves alone.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::LAUNCHERS;
use crate::common::World;

fn names(world: &World, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(world.path(folder)).unwrap();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn the_printed_line_puts_the_launchers_first() {
    let world = World::running("console.log('ran')");
    world.approve("acme", &[]);
    let printed = world.succeeds(&["protect", "--dir", "it's my $folder"]).stdout;
    let ran = world.typed(&format!("{}; command -v acme; acme", printed.lines().last().unwrap()));
    ran.printed(&format!("{}\nran\n", world.text("it's my $folder/acme")));
}

#[test]
fn a_launcher_that_is_up_to_date_is_not_touched() {
    let world = World::protected("");
    let identity =
        || fs::metadata(world.path(LAUNCHERS).join("acme")).map(|it| (it.ino(), it.ctime_nsec())).unwrap();
    let before = identity();
    world.succeeds(&["protect"]);
    assert_eq!((identity(), names(&world, LAUNCHERS)), (before, vec!["acme".into()]));
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let world = World::new();
    world.script("mine/acme", "mine");
    world.link("mine/link", "absent");
    fs::create_dir(world.path("open")).unwrap();
    world.chmod("open", 0o777);
    for (args, cause) in [
        (&["--dir", "mine"][..], "approves no command"),
        (&["a", "acme", "--dir", "mine"], "is not a launcher"),
        (&["link", "--dir", "mine"], "is not a launcher"),
        (&["--remove", "acme", "--dir", "mine"], "is not a launcher"),
        (&["--remove", "absent", "--dir", "mine"], "is not there"),
        (&["../acme", "--dir", "mine"], "not a command's name"),
        (&["", "--dir", "mine"], "not a command's name"),
        (&["node", "--dir", "mine"], "other commands need it"),
        (&["acme", "--dir", "a:b"], "PATH cannot name it"),
        (&["acme", "--dir", "open"], "writable by every user"),
    ] {
        let ran = world.run(&[&["protect"], args].concat());
        assert!(ran.status == Some(2) && ran.stderr.contains(cause), "{args:?}: {ran:#?}");
    }
    assert_eq!((names(&world, "mine"), names(&world, "open")), (vec!["acme".into(), "link".into()], vec![]));
    assert_eq!(fs::read_to_string(world.path("mine/acme")).unwrap(), "mine");
}

#[test]
fn removal_takes_only_launchers() {
    let world = World::protected("console.log('ran')");
    world.succeeds(&["protect", "one", "two"]);
    world.script(format!("{LAUNCHERS}/mine"), "mine");
    world.succeeds(&["protect", "--remove", "one"]);
    assert_eq!(names(&world, LAUNCHERS), ["acme", "mine", "two"]);
    world.succeeds(&["protect", "--remove"]);
    assert_eq!(names(&world, LAUNCHERS), ["mine"]);
    world.edit();
    world.typed("acme").printed("ran\n");
}

#[test]
fn a_renewal_keeps_a_trust_folder_that_was_named() {
    let mut world = World::running("console.log('ran')");
    world.approve("acme", &["--trust", "team"]);
    world.succeeds(&["protect", "--trust", "team"]);
    world.edit();
    world.approve("acme", &[]);
    world.put_first(LAUNCHERS);
    world.succeeds(&["protect"]);
    world.typed("acme").was_refused("seal-mismatch");

    world.succeeds(&["protect", "--trust", "home/.config/treeseal"]);
    world.typed("acme").printed("ran\n");
}

#[test]
fn one_odd_approval_costs_no_other_command_its_launcher() {
    let mut world = World::running("console.log('ran')");
    world.approve("acme", &[]);
    world.write("home/.config/treeseal/commands/damaged", "junk");
    for name in ["node", "treeseal"] {
        world.write(format!("home/.config/treeseal/commands/{name}"), format!("package \"{name}\"\n"));
    }
    world.succeeds(&["protect"]);
    assert_eq!(names(&world, LAUNCHERS), ["acme", "damaged"]);
    assert_eq!(world.place(&json!({ "approved": true })).len(), 2);
    world.put_first(LAUNCHERS);
    world.typed("acme").printed("ran\n");
    world.typed("damaged").was_refused("damaged-approval");
}
