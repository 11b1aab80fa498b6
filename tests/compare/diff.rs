//! The text of an install against an older tarball.

use treeseal::compare::{Diff, Install};

use crate::common::*;
use crate::published::*;

/// Publishes a world, changes it, and gives the difference.
fn after(world: &World, change: impl FnOnce()) -> Diff {
    let older = publish(world, ROOT);
    change();
    Install::examine(&world.request()).unwrap().diff(&world.text(ROOT), &older).unwrap()
}

#[test]
fn an_upgrade_reads_as_a_unified_diff() {
    let world = nested();
    let diff = after(&world, || {
        world.write(root("lib/a.js"), "exports.a = 1\n\tif (/\\d/)  'é'\n");
        std::fs::remove_file(world.path(root("lib/b.js"))).unwrap();
        world.write(root("new.js"), "new");
        world.write(inner("lib/x.js"), "another package's");
    });
    let expected = [
        "--- a/lib/a.js\n+++ b/lib/a.js\n@@ -1 +1,2 @@\n exports.a = 1\n+    if (/\\d/)  'é'\n",
        "--- a/lib/b.js\n+++ /dev/null\n@@ -1 +0,0 @@\n-exports.b = 2\n",
        "--- /dev/null\n+++ b/new.js\n@@ -0,0 +1 @@\n+new\n\\ No newline at end of file\n",
    ];
    assert_eq!(diff.to_string(), expected.concat());
}

#[test]
fn text_cannot_drive_the_terminal_or_hide_code() {
    let world = World::new();
    let code = format!("\x1b[2J\u{202e}\0\u{2028}ok\rover{}hidden()\n", " ".repeat(200));
    let shown = after(&world, || drop(world.write(root("a\n+++ b"), code))).to_string();
    assert!(shown.bytes().all(|byte| byte == b'\n' || (0x20..0x7f).contains(&byte)), "{shown}");
    assert!(shown.contains("b/a\\n+++ b\n") && shown.contains("+over[200 blanks]hidden()"), "{shown}");
}

#[test]
fn what_is_left_out_is_named() {
    let world = World::new();
    world.write(root("was-large"), vec![b'a'; 17 << 20]);
    let diff = after(&world, || {
        world.write(root("binary"), b"\xff");
        world.write(root("is-large"), vec![b'a'; 17 << 20]);
        world.write(root("long"), "line\n".repeat(100_000));
        world.write(root("minified"), "a;".repeat(10_000));
        world.write(root("was-large"), "");
    });
    let causes = ["not UTF-8", "too large", "too long", "long lines", "too large"];
    assert_eq!(diff.files.len(), causes.len());
    diff.files.iter().zip(causes).for_each(|(file, cause)| assert!(file.omitted.unwrap().contains(cause)));
    assert!(diff.to_string().len() < 140_000);
}

#[test]
fn only_verified_bytes_are_shown() {
    let world = World::new();
    let older = publish(&world, ROOT);
    world.write(root("lib/a.js"), "verified\n");
    let install = Install::examine(&world.request()).unwrap();
    world.write(root("lib/a.js"), "innocent\n");
    let shown = install.diff(&world.text(ROOT), &older).unwrap().to_string();
    assert!(
        shown.ends_with("no longer the file that was verified\n") && !shown.contains("innocent"),
        "{shown}"
    );
}
