//! Folders that are hashed with an install, and were never published.

use serde_json::json;

use crate::published::*;

#[test]
fn a_covered_folder_is_listed_as_not_compared() {
    let world = nested();
    world.package("plugins", "outer", json!({}));
    let ran = world.run(&offline(&["--json", "--cover", "plugins"]));
    passes(&ran);
    assert_eq!(ran.json()["folders"], json!([{ "path": world.text("plugins"), "fileCount": 2 }]));
    assert_eq!(list(&ran.json()["packages"]).len(), 3);
    assert!(
        world.run(&offline(&["--cover", "plugins"])).stdout.contains("2 files that no tarball vouches for")
    );
}

#[test]
fn covering_a_package_does_not_excuse_it() {
    let world = nested();
    world.write(inner("index.js"), "edited");
    for folder in [inner(""), "lib".to_owned()] {
        differs(&world.run(&offline(&["--json", "--cover", &folder])), &[("inner/index.js", "was changed")]);
    }
}
