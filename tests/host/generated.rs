//! Seeded trees of awkward names, each in a few of the cases at once.

use std::cell::{Cell, RefCell};
use std::fs;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::cases::{CASES, Expect};
use crate::common::{World, root};
use crate::openclaw::OpenClaw;
use crate::profile;

const TREES: u32 = 300;

/// Characters on either side of `/`, ones that JSON escapes, and ones that UTF-16 orders otherwise.
const LETTERS: &[char] = &[
    'a',
    'B',
    '-',
    '0',
    ' ',
    '"',
    '\\',
    '\n',
    '\u{1}',
    '\u{8}',
    '\u{7f}',
    'é',
    '\u{301}',
    '\u{2028}',
    '\u{d7ff}',
    '\u{e000}',
    '\u{feff}',
    '\u{fffd}',
    '\u{10000}',
    '😀',
];

#[derive(Clone, Debug)]
enum Entry {
    File { size: usize, mode: u32 },
    Folder,
}

fn entries() -> impl Strategy<Value = Vec<(String, Entry)>> {
    let name = prop::collection::vec(select(LETTERS), 1..3).prop_map(String::from_iter);
    let path = (select(&["", "bin/"][..]), prop::collection::vec(name, 1..4))
        .prop_map(|(top, names)| format!("{top}{}", names.join("/")));
    let size = prop_oneof![20 => 0..300_usize, 1 => Just(3 << 20)];
    let file = (size, select(&[0o644, 0o600, 0o755, 0o664, 0o4555][..]))
        .prop_map(|(size, mode)| Entry::File { size, mode });
    prop::collection::vec((path, prop_oneof![5 => file, 1 => Just(Entry::Folder)]), 0..25)
}

fn plant(world: &World, entries: &[(String, Entry)]) {
    for (name, entry) in entries {
        let path = world.path(root(name));
        if path.exists() || path.ancestors().any(|above| above.is_file()) {
            continue;
        }
        match entry {
            Entry::Folder => fs::create_dir_all(path).unwrap(),
            Entry::File { size, mode } => {
                world.chmod(world.write(path, vec![name.len() as u8; *size]), *mode)
            }
        }
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn whenever_the_profile_verifies_the_host_agrees() {
    let host = RefCell::new(OpenClaw::start());
    let equal = Cell::new(0);
    let config = ProptestConfig {
        cases: TREES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let names: Vec<&str> = CASES.iter().map(|case| case.0).collect();
    let outcome = TestRunner::new(config).run(
        &(entries(), prop::collection::vec(select(names), 0..4)),
        |(entries, names)| {
            let world = World::new();
            let mut request = world.request();
            let cases: Vec<_> = CASES.iter().filter(|case| names.contains(&case.0)).collect();
            cases.iter().for_each(|(_, _, arrange)| arrange(&world, &mut request));
            plant(&world, &entries);

            let theirs = host.borrow_mut().identity(&request);
            match profile(&request) {
                Ok(ours) => {
                    prop_assert_eq!(Some(ours), theirs);
                    equal.set(equal.get() + 1);
                }
                // The profile refuses nothing that both accept, unless they would start different files.
                Err(refusal) => prop_assert!(
                    theirs.is_none()
                        || treeseal::verify(&request).is_err()
                        || cases.iter().any(|case| matches!(case.1, Expect::HostDiffers(_))),
                    "{refusal}"
                ),
            }
            Ok(())
        },
    );
    outcome.unwrap();
    println!("{} of {TREES} trees verified", equal.get());
    assert!((TREES / 3..TREES).contains(&equal.get()), "the trees exercise only one verdict");
}
