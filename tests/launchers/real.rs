//! Launchers with the real mise, and with a real MCP server and client.

use std::fs;
use std::process::Command;

use crate::LAUNCHERS;
use crate::common::{ENTRY, Ran, World, input, which};

#[test]
#[ignore = "installs mise"]
fn an_approval_leads_past_mise() {
    let mut world = World::running("try { require('extra') } catch { console.log('kept out') }");
    world.write("lib/node_modules/extra/index.js", "console.log('planted')");
    // A Node that mise manages, into which npm has installed the command.
    world.native("tool/bin/node", "node");
    world.link("tool/bin/acme", world.path(ENTRY));
    world.write("home/.config/mise/config.toml", "[tools]\nnode = \"20.0.0\"\n");
    world.link("programs/mise", input("mise").join("env/bin/mise"));
    world.env.insert("MISE_OFFLINE".into(), "1".into());
    world.env.insert("PATH".into(), world.text("programs"));
    world.put_first("home/.local/share/mise/shims");
    assert_eq!(world.typed("mise link node@20.0.0 tool && mise reshim").status, Some(0));
    world.typed("acme").printed("planted\n");

    let real = |name: &str| world.typed(&format!("mise which {name}")).stdout.trim_end().to_owned();
    world.approve(&real("acme"), &["--interpreter", &real("node")]);
    world.succeeds(&["protect"]);
    world.put_first(LAUNCHERS);
    world.typed("acme").printed("kept out\n");
    world.edit();
    world.typed("acme").was_refused("lib/a.js");

    // With no version chosen, mise's shim hands over to the first `acme` in PATH that is not its own.
    world.succeeds(&["protect", "--monitor"]);
    world.write("home/.config/mise/config.toml", "");
    let ran = world.typed("/usr/bin/timeout 20 acme");
    assert!(ran.status != Some(124) && ran.stderr.matches("only monitors").count() == 1, "{ran:#?}");
}

#[test]
#[ignore = "installs an MCP server and client"]
fn an_mcp_server_answers_the_official_client_through_a_launcher() {
    const SERVER: &str = "mcp-server-filesystem";
    const PACKAGE: &str = "@modelcontextprotocol/server-filesystem";
    let (mut world, mcp) = (World::empty(), input("mcp-server"));
    world.link("runtime/node", which("node"));
    let copy =
        Command::new("cp").arg("-a").arg(mcp.join("lib")).arg(mcp.join("bin")).arg(&world.dir).status();
    assert!(copy.unwrap().success());
    world.succeeds(&["approve", SERVER, "--package", PACKAGE, "--accept-unpublished"]);
    world.succeeds(&["protect"]);
    world.write("notes/a.txt", "read through the launcher");

    // Clients are given the launcher's path. The variable makes the launcher say something itself.
    world.env.insert("NODE_PATH".into(), "/absent".into());
    let client = || {
        let mut node = Command::new(which("node"));
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/launchers/mcp-client.cjs"));
        node.arg(input("mcp-client").join("lib"))
            .arg(world.path(LAUNCHERS).join(SERVER))
            .arg(world.path("notes"));
        Ran::of(node.env_clear().envs(&world.env))
    };
    let ran = client();
    assert_eq!((ran.status, &*ran.stdout), (Some(0), "read through the launcher\n"), "{ran:#?}");
    assert!(ran.stderr.contains("treeseal: removed NODE_PATH"), "{ran:#?}");

    fs::write(world.path(format!("lib/node_modules/{PACKAGE}/README.md")), "edited").unwrap();
    let ran = client();
    assert!(ran.status == Some(1) && ran.stdout.is_empty() && ran.stderr.contains("README.md"), "{ran:#?}");
}
