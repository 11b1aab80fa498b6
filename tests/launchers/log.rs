//! The log of starts.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::World;

const LOG: &str = "home/.local/state/treeseal/starts.jsonl";
const OLDER: &str = "home/.local/state/treeseal/starts.1.jsonl";

fn lines(world: &World, file: &str) -> Vec<Value> {
    fs::read_to_string(world.path(file))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn each_start_and_refusal_is_one_line_without_arguments_or_variables() {
    let world = World::protected("");
    let digest = world.succeeds(&["verify", "acme", "--json"]).json()["digest"].clone();
    world.typed("TOKEN=secret acme secret").printed("");
    world.edit();
    world.typed("acme secret").was_refused("seal-mismatch");
    world.succeeds(&["protect", "--monitor"]);
    assert_eq!(world.typed("acme secret").status, Some(0));

    let mut lines = lines(&world, LOG);
    for line in &mut lines {
        let time = line.as_object_mut().unwrap().remove("time").unwrap();
        assert_eq!(time.as_str().unwrap().replace(char::is_numeric, "0"), "0000-00-00T00:00:00Z");
    }
    let line = |digest: &Value, verdict, started, codes: &[&str]| json!({ "command": "acme", "version": "1.0.0", "digest": digest, "verdict": verdict, "started": started, "codes": codes });
    let refused = |started| line(&Value::Null, "refused", started, &["seal-mismatch"]);
    assert_eq!(lines, [line(&digest, "verified", true, &[]), refused(false), refused(true)]);
}

#[test]
fn a_full_log_is_set_aside_once_and_no_line_is_lost() {
    let world = World::new();
    world.succeeds(&["protect", "acme", "--dir", "launchers"]);
    let earlier = ((1 << 20) - 500) / 3;
    world.write(LOG, "{}\n".repeat(earlier));
    world.write(OLDER, "\"oldest\"\n");
    let starts: Vec<_> =
        (0..12).map(|_| world.shell("launchers/acme").stderr(Stdio::null()).spawn().unwrap()).collect();
    for mut start in starts {
        assert_eq!(start.wait().unwrap().code(), Some(126));
    }
    world.typed("launchers/acme").was_refused("refused");
    let (older, newer) = (lines(&world, OLDER), lines(&world, LOG));
    assert_eq!((&older[0], older.len() + newer.len()), (&json!({}), earlier + 13));
}

#[test]
fn a_log_that_cannot_be_written_holds_up_no_start() {
    let world = World::protected("console.log('ran')");
    world.write("precious", "");
    for obstruct in
        [|world: &World| world.fifo(LOG), |world: &World| drop(world.link(LOG, world.path("precious")))]
    {
        obstruct(&world);
        let ran = world.typed("acme");
        assert!(ran.stdout == "ran\n" && ran.stderr.contains("not logged"), "{ran:#?}");
    }
    assert_eq!(fs::read_to_string(world.path("precious")).unwrap(), "");
}
