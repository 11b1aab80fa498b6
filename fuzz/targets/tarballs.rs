//! Packs tarballs from a script, and compares one install with each.

#![no_main]

use std::collections::BTreeMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType, Header};
use treeseal::compare::Install;
use treeseal::report::Verdict;
use treeseal_fuzz::assert_printable;
use treeseal_fuzz::install::{self, MANIFEST, OWNER, SCRIPT};
use treeseal_fuzz::scratch::{Item, Scratch};
use treeseal_fuzz::script::{Alphabet, meaning, spell, steps};

const INSTALLED: [(&str, &str); 3] = [("a/b", "1"), ("cli.js", SCRIPT), ("package.json", MANIFEST)];

const DECOY: &str = "package/cli.js";

const NAMES: &Alphabet<&str> = &[
    (b'P', "package"),
    (b'j', "package.json"),
    (b'c', "cli.js"),
    (b'a', "a"),
    (b'b', "b"),
    (b'e', "é\n\x1b"),
    (b'.', "."),
    (b'^', ".."),
    (b'/', ""),
];

const CONTENTS: &Alphabet<&str> = &[(b'j', MANIFEST), (b'c', SCRIPT), (b'1', "1"), (b'2', "2"), (b'0', "")];

#[derive(Clone, Copy)]
enum Verb {
    Entry(EntryType),
    /// A file that is named by a pax header, or by a GNU one, and has a decoy in its own.
    Renamed(EntryType),
    /// Writes any bytes over a part of the last header, and mends its checksum.
    Damage,
}

const VERBS: &Alphabet<Verb> = &[
    (b'f', Verb::Entry(EntryType::Regular)),
    (b'c', Verb::Entry(EntryType::Continuous)),
    (b'd', Verb::Entry(EntryType::Directory)),
    (b'l', Verb::Entry(EntryType::Symlink)),
    (b'h', Verb::Entry(EntryType::Link)),
    (b'p', Verb::Entry(EntryType::Fifo)),
    (b'x', Verb::Renamed(EntryType::XHeader)),
    (b'g', Verb::Renamed(EntryType::GNULongName)),
    (b'!', Verb::Damage),
];

thread_local! {
    static INSTALL: (Scratch, Install) = {
        let scratch = Scratch::default();
        for (path, text) in INSTALLED {
            scratch.put(&format!("{OWNER}/{path}"), Item::File { bytes: text.as_bytes(), mode: 0o644 });
        }
        let install = Install::examine(&install::request(&scratch)).unwrap();
        (scratch, install)
    };
}

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let mut tar = Builder::new(Vec::new());
    let mut unpacked = BTreeMap::new();
    let (mut last_header, mut is_damaged) = (None, false);
    for step in steps(script) {
        let mut path = spell(NAMES, step.subject);
        let text = meaning(CONTENTS, *step.object.first().unwrap_or(&b'1'));
        let (kind, name) = match meaning(VERBS, step.verb) {
            Verb::Entry(kind) => (kind, path.as_str()),
            Verb::Renamed(kind) => {
                if kind == EntryType::XHeader {
                    tar.append_pax_extensions([("path", path.as_bytes())]).unwrap();
                    // npm reads a pax header by lines, and so passes over a name that holds a newline.
                    if path.contains('\n') {
                        path = DECOY.into();
                    }
                } else {
                    append(&mut tar, kind, "././@LongLink", &format!("{path}\0"));
                }
                (EntryType::Regular, DECOY)
            }
            Verb::Damage => {
                last_header.inspect(|&at| damage(&mut tar.get_mut()[at..][..512], step.subject, step.object));
                is_damaged = true;
                continue;
            }
        };
        if name.is_empty() || name.len() > 100 || path.is_empty() {
            return;
        }
        let is_file = matches!(kind, EntryType::Regular | EntryType::Continuous);
        last_header = Some(tar.get_ref().len());
        append(&mut tar, kind, name, if is_file { text } else { "" });
        unpacked.extend(destination(&path).filter(|_| is_file).map(|path| (path, text)));
    }

    let tar = tar.into_inner().unwrap();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(&tar).unwrap();
    let gzip = gzip.finish().unwrap();

    let is_verified = verifies(&gzip);
    if !is_damaged {
        let is_same = unpacked.iter().map(|(path, text)| (path.as_str(), *text)).eq(INSTALLED);
        assert_eq!(is_verified, is_same, "{unpacked:?}");
    }
    if is_verified {
        let holds = |text: &str| tar.windows(text.len()).any(|window| window == text.as_bytes());
        assert!(holds(MANIFEST) && holds(SCRIPT), "it vouches for what it does not hold");
        assert!(!verifies(&gzip[..gzip.len() - 1 - script.len() % gzip.len()]), "a part of it is enough");
    }
});

/// Where npm unpacks a file: below the top folder, and never by way of `..`.
fn destination(path: &str) -> Option<String> {
    let (_, below) = path.split_once('/')?;
    let names: Vec<&str> = below.split('/').filter(|name| !["", "."].contains(name)).collect();
    (!names.is_empty() && !names.contains(&"..") && !path.ends_with('/')).then(|| names.join("/"))
}

/// Writes the name itself, as `tar` would refuse a hostile one.
fn append(tar: &mut Builder<Vec<u8>>, kind: EntryType, name: &str, text: &str) {
    let mut header = Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(text.len() as u64);
    if kind.is_symlink() || kind.is_hard_link() {
        header.set_link_name("package/cli.js").unwrap();
    }
    header.set_cksum();
    tar.append(&header, text.as_bytes()).unwrap();
}

fn damage(block: &mut [u8], offset: &[u8], bytes: &[u8]) {
    let offset = offset.iter().map(|&byte| usize::from(byte)).sum::<usize>() % block.len();
    let mut header = Header::from_byte_slice(block).clone();
    header.as_mut_bytes()[offset..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
    header.set_cksum();
    block.copy_from_slice(header.as_bytes());
}

fn verifies(gzip: &[u8]) -> bool {
    INSTALL.with(|(scratch, install)| {
        scratch.put("acme.tgz", Item::File { bytes: gzip, mode: 0o644 });
        install.compare(&[scratch.path("acme.tgz").into()]).inspect_err(assert_printable).is_ok_and(|it| {
            it.findings.iter().for_each(assert_printable);
            assert_eq!(it.verdict == Verdict::Verified, it.findings.is_empty());
            it.verdict == Verdict::Verified
        })
    })
}
