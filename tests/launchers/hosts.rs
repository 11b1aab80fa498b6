//! The launchers that a host asks for.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::common::{PACKAGE, Ran, World};

impl World {
    /// Places a host's plan, and returns the launchers' folders.
    pub fn place(&self, plan: &Value) -> Vec<String> {
        let plan = File::open(self.write("plan.json", plan.to_string())).unwrap();
        let ran = Ran::of(self.command(&["protect", "--for-host", "--dir", "hosts"]).stdin(plan));
        assert_eq!(ran.status, Some(0), "{ran:#?}");
        ran.json()["placed"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["folder"].as_str().unwrap().into())
            .collect()
    }
}

#[test]
fn a_script_that_is_given_by_its_path_is_protected_and_takes_no_name() {
    let mut world = World::running("console.log('ran')");
    world.approve("acme", &[]);
    world.script("other/acme", "#!/bin/sh\necho other\n");
    world.put_first("other");
    let folders = world.place(&json!({ "commands": [{ "command": world.text("bin/acme") }] }));
    world.put_first(&folders[0]);
    world.edit();
    world.typed("acme").printed("other\n");
    world.typed("bin/acme").was_refused("seal-mismatch");
}

#[test]
fn a_script_is_not_let_through_by_a_node_that_cannot_read_its_launcher() {
    let mut world = World::running("console.log('ran')");
    world.script("bin/other", "#!/usr/bin/env node\n");
    let declared = json!({ "kind": "bundled-package-tree", "packageName": PACKAGE, "entrypoint": "command" });
    let commands = json!([{ "command": "acme", "runtimeArtifact": declared }, { "command": "other" }]);
    let folders = world.place(&json!({ "commands": commands }));
    folders.iter().for_each(|folder| world.put_first(folder));
    world.typed("acme").printed("ran\n");

    // An option that this release does not know.
    let node = format!("{}/node", folders[0]);
    let mut bytes = fs::read(&node).unwrap();
    let at = bytes.windows(7).rposition(|it| it == b"keepEnv").unwrap();
    bytes[at] = b'd';
    world.script(&node, bytes);
    let ran = world.typed("acme");
    assert!(ran.status == Some(125) && ran.stderr.contains("deepEnv"), "{ran:#?}");
}
