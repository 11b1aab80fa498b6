//! Our resolution of dependencies against the real Node's, on generated layouts.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use treeseal::Code;

use crate::common::{ROOT, Ran, World, which};

const NAMES: [&str; 3] = ["a", "b", "@s/c"];

/// Where a name can stand: above the root, beside it, in it, in a neighbour, and in a store.
const PLACES: [&str; 7] = [
    "node_modules",
    "lib/node_modules",
    "lib/node_modules/node_modules",
    "lib/node_modules/@acme/node_modules",
    "lib/node_modules/@acme/cli/node_modules",
    "lib/node_modules/a/node_modules",
    "store/node_modules",
];

/// What Node says of one layout. See `resolution.mjs`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Truth {
    files: BTreeSet<PathBuf>,
    lacks_required: bool,
    owner_needs_outside: bool,
}

struct Generator {
    rng: TestRng,
    /// Whether to make only what package managers make.
    tidy: bool,
}

impl Generator {
    fn below(&mut self, bound: u32) -> u32 {
        self.rng.next_u32() % bound
    }

    fn dependencies(&mut self) -> Value {
        let (mut required, mut optional) = (Map::new(), Map::new());
        for name in NAMES {
            match self.below(8) {
                0 => required.insert(name.into(), json!("1")),
                1..=4 => optional.insert(name.into(), json!("1")),
                _ => None,
            };
        }
        json!({ "dependencies": required, "optionalDependencies": optional })
    }

    fn layout(&mut self) -> World {
        let world = World::new();
        world.manifest(self.dependencies());
        for place in PLACES {
            if self.tidy && place.contains("/a/") && !world.path("lib/node_modules/a").exists() {
                continue;
            }
            for name in NAMES {
                let is_reachable = world.path(place).ancestors().all(|it| !it.is_symlink() && !it.is_file());
                if is_reachable && self.below(5) < 2 {
                    self.install(&world, place, name);
                }
            }
        }
        world
    }

    fn install(&mut self, world: &World, place: &str, name: &str) {
        let at = format!("{place}/{name}");
        let mut fields = self.dependencies();
        let mut package = |field: &str, value: Value, entry: &str| {
            fields[field] = value;
            // The manifest's name differs from the folder's, as an alias's does.
            world.package(&at, "aliased", fields.clone());
            fs::remove_file(world.path(format!("{at}/index.js"))).unwrap();
            world.write(format!("{at}/{entry}"), "");
        };
        let may_link = !place.starts_with("store") && !place.starts_with(ROOT) && !place.contains("/a/");
        match self.below(if self.tidy { 5 } else { 17 }) {
            0 => package("main", json!("lib/main"), "lib/main.js"),
            1 => package("exports", json!("./exported.js"), "exported.js"),
            2 | 3 if may_link => drop(world.link(&at, world.path("store/node_modules").join(name))),
            5 => package("private", json!(true), "no-entry.js"),
            6 => package("main", json!("missing.js"), "no-entry.js"),
            7 => package("main", json!("missing.js"), "index.js"),
            8 => package("main", json!(""), "no-entry.js"),
            9 => {
                package("main", json!(["../b", "../../a", "../loose.js"][self.below(3) as usize]), "index.js")
            }
            10 => package("exports", Value::Null, "no-entry.js"),
            11 => package("main", json!(7), "no-entry.js"),
            12 => drop(world.write(format!("{at}/index.json"), "0")),
            13 => fs::create_dir_all(world.path(&at)).unwrap(),
            14 => drop(world.write(&at, "")),
            15 => {
                package("private", json!(true), "index.js");
                world.write(format!("{at}.js"), "");
            }
            16 if may_link => drop(world.link(&at, world.path("lib/node_modules/b"))),
            _ => package("private", json!(true), "index.js"),
        }
    }
}

/// Generates layouts, and has one Node process resolve in all of them.
fn layouts(seed: u8, tidy: bool, count: usize) -> impl Iterator<Item = (usize, (World, Truth))> {
    let mut generator = Generator { rng: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]), tidy };
    let worlds: Vec<World> = (0..count).map(|_| generator.layout()).collect();
    let mut node = Command::new(which("node"));
    node.env_clear().arg("--experimental-import-meta-resolve");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/installs/resolution.mjs"));
    let truths: Vec<Truth> =
        serde_json::from_value(Ran::of(node.args(worlds.iter().map(|it| it.path(ROOT)))).json()).unwrap();
    assert_eq!(truths.len(), count);
    worlds.into_iter().zip(truths).enumerate()
}

/// The folders of the covered packages, or the codes of the refusal.
fn covered(world: &World, bind_external: bool) -> Result<Vec<PathBuf>, BTreeSet<Code>> {
    let mut request = world.request();
    request.options.bind_external = bind_external;
    match treeseal::verify(&request) {
        Ok(verified) => Ok(verified.report().packages.iter().map(|it| PathBuf::from(&it.path)).collect()),
        Err(refusal) => Err(refusal.findings().iter().map(|finding| finding.code).collect()),
    }
}

#[test]
fn on_tidy_layouts_we_cover_what_node_reaches_and_refuse_only_what_it_lacks() {
    let (mut widened, mut refused) = (0, 0);
    for (case, (world, truth)) in layouts(1, true, 120) {
        for bind_external in [false, true] {
            let must_refuse = truth.lacks_required || (truth.owner_needs_outside && !bind_external);
            let packages = match covered(&world, bind_external) {
                Ok(packages) if !must_refuse => packages,
                Err(codes) if must_refuse && codes == [Code::ExternalDependency].into() => {
                    refused += 1;
                    continue;
                }
                ours => panic!("case {case}, {bind_external}: {ours:#?}\n{truth:#?}"),
            };
            let holds = |folder: &Path, path: &Path| path.starts_with(folder);
            assert!(truth.files.iter().all(|file| packages.iter().any(|it| holds(it, file))), "case {case}");
            let is_nested = |folder: &Path| packages.iter().any(|it| it != folder && holds(it, folder));
            for outside in packages[1..].iter().filter(|folder| !is_nested(folder)) {
                assert!(truth.files.iter().any(|file| holds(outside, file)), "case {case}: {outside:?}");
                widened += 1;
            }
        }
    }
    assert!(widened > 50 && refused > 50, "{widened} outside packages, {refused} refusals");
}

#[test]
fn on_any_layout_each_file_that_node_reaches_is_in_the_digest() {
    let mut edits = 0;
    for (case, (world, truth)) in layouts(2, false, 200) {
        let mut request = world.request();
        request.options.bind_external = true;
        let Ok(mut digest) = treeseal::verify(&request).map(|it| it.digest()) else { continue };
        for file in &truth.files {
            world.write(file, "edited");
            let before = std::mem::replace(&mut digest, crate::common::verified(&request).digest());
            assert_ne!(before, digest, "case {case}: {file:?} is not covered");
            edits += 1;
        }
    }
    assert!(edits > 50, "only {edits} files were tried");
}
