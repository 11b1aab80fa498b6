//! Builds folders, files and links, and follows paths through them beside the kernel.

#![no_main]

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use treeseal::fuzzing::{self, Resolver};
use treeseal_fuzz::normal;
use treeseal_fuzz::scratch::{Item, Scratch};
use treeseal_fuzz::script::{Alphabet, meaning, spell, steps};

/// `ab` is there because `a` is a prefix of it.
const NAMES: &Alphabet<&str> =
    &[(b'a', "a"), (b'b', "b"), (b'c', "ab"), (b'e', "é\n"), (b'.', "."), (b'^', ".."), (b'/', "")];

#[derive(Clone, Copy)]
enum Verb {
    Folder,
    File,
    Fifo,
    Link,
    AbsoluteLink,
    Ask,
}

const VERBS: &Alphabet<Verb> = &[
    (b'd', Verb::Folder),
    (b'f', Verb::File),
    (b'p', Verb::Fifo),
    (b'l', Verb::Link),
    (b'L', Verb::AbsoluteLink),
    (b'?', Verb::Ask),
];

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let scratch = Scratch::default();
    let mut questions = Vec::new();
    for step in steps(script) {
        let (path, text) = (spell(NAMES, step.subject), spell(NAMES, step.object));
        match meaning(VERBS, step.verb) {
            Verb::Folder => scratch.put(&path, Item::Folder),
            Verb::File => scratch.put(&path, Item::File { bytes: b"", mode: 0o644 }),
            Verb::Fifo => scratch.put(&path, Item::Fifo),
            Verb::Link => scratch.put(&path, Item::Link(&text)),
            Verb::AbsoluteLink => scratch.put(&path, Item::Link(&scratch.path(&text))),
            Verb::Ask => {}
        }
        check_arithmetic(&path, &text);
        questions.push(path);
    }

    // One resolver answers them all, as in a verification, so that its memory is tested too.
    let mut resolver = Resolver::default();
    for path in questions.iter().filter(|path| !path.is_empty()) {
        let whole = Path::new(&scratch.top).join(path);
        let kernel = fs::metadata(&whole).ok();
        let found = resolver.follow(&scratch.top, path).unwrap();
        assert_eq!(found.is_some(), kernel.is_some(), "whether {path:?} exists");
        let Some(((real, links), kernel)) = found.zip(kernel) else { continue };
        assert_eq!(fs::canonicalize(&whole).unwrap().as_os_str(), real.as_str(), "the real path of {path:?}");
        assert_eq!(fs::symlink_metadata(&real).unwrap().ino(), kernel.ino());
        assert!(links.iter().all(|link| Path::new(link).is_symlink()), "{links:?}");
        assert!(!links.is_empty() || real == normal(&whole), "{path:?} passed a link that is not listed");
    }
});

/// Text arithmetic agrees with the standard library's components.
fn check_arithmetic(first: &str, second: &str) {
    let folder = fuzzing::resolve("/", first);
    let path = fuzzing::resolve(&folder, second);
    assert_eq!(folder, normal(&Path::new("/").join(first)));
    assert_eq!(path, normal(&Path::new(&folder).join(second)));
    let inside = Path::new(&path).strip_prefix(&folder).ok().and_then(Path::to_str);
    assert_eq!(fuzzing::within(&folder, &path), inside, "{path:?} in {folder:?}");
}
