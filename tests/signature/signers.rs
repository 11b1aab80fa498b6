//! `allowed_signers`, as people write it.

use std::time::{Duration, UNIX_EPOCH};

use treeseal::signature::Signers;

use crate::common::World;
use crate::keygen::*;

/// A world, its key's public half, and that key's signature on `text`.
fn signing() -> (World, String, String) {
    let world = World::empty();
    let key = key(&world, "key", "ed25519");
    let signature = signed(&world, "key", "text", &[]);
    (world, key, signature)
}

#[test]
fn names_and_options_mean_what_they_do_to_ssh_keygen() {
    let (world, key, signature) = signing();
    for (lines, passes) in [
        ("auditor KEY", true),
        ("\"a b,auditor\" KEY", true),
        ("*,!bob KEY", true),
        ("!auditor KEY", false),
        ("*,!* KEY", false),
        ("#auditor KEY", false),
        ("auditor namespaces=\"git,treeseal\" KEY", true),
        ("auditor NameSpaces=\"tree*\" KEY", true),
        ("auditor namespaces=\"git\" KEY", false),
        ("auditor namespaces=\"\" KEY", false),
        ("auditor namespaces=\"*,!treeseal\" KEY", false),
        ("auditor namespaces=\"git, treeseal\" KEY", false),
        ("auditor valid-after=\"20200101\",valid-before=\"299901011200Z\" KEY", true),
        ("auditor valid-before=\"20200101\" KEY", false),
        ("auditor valid-after=\"29990101120000Z\" KEY", false),
        ("auditor valid-before=\"20200101\" KEY\nauditor valid-after=\"20200101\" KEY", true),
    ] {
        let signers = format!("{}\n", lines.replace("KEY", &key));
        let verdicts =
            (check(&signers, "text", &signature).is_ok(), accepts(&world, &signers, "text", &signature));
        assert_eq!(verdicts, (passes, passes), "{lines}");
    }
}

#[test]
fn validity_includes_its_first_and_last_second() {
    let (_world, key, signature) = signing();
    let line = format!("auditor valid-after=\"20300101Z\",valid-before=\"20300101000010Z\" {key}");
    let signers = Signers::parse(line.as_bytes()).unwrap();
    let at = |second: u64| UNIX_EPOCH + Duration::from_secs(1_893_455_999 + second);
    let passes = |second| signers.check(b"text", signature.as_bytes(), at(second)).is_ok();
    assert_eq!([0, 1, 11, 12].map(passes), [false, true, true, false]);
}

#[test]
fn an_editor_changes_nothing() {
    let (_world, key, signature) = signing();
    let spaced = key.replace(' ', " \t ");
    for text in [
        format!("\u{feff}auditor {key}\r\n"),
        format!("\u{feff}# The \"team\r\n\r\n \t\r\n  auditor\t{spaced}  \r\n"),
        format!("auditor\u{a0}{key} it's Zoë's \"laptop"),
    ] {
        assert_eq!(check(&text, "text", &signature).unwrap().principals, "auditor", "{text}");
    }
    assert!(Signers::parse(&[b"# Zo\xeb\nauditor ", key.as_bytes()].concat()).is_ok());
}

#[test]
fn a_line_that_is_not_understood_spoils_the_file() {
    let (_world, key, _) = signing();
    for (line, cause) in [
        ("KEY", "a name has to stand before the key"),
        ("bob", "no key"),
        ("bob ssh-ed25519 AAAAC3Nz", "damaged"),
        ("bob no-touch-required KEY", "`no-touch-required` is not a known option"),
        ("bob namespaces=\"git\",from=\"a\" KEY", "`from` is not a known option"),
        ("bob cert-authority KEY", "not supported"),
        ("bob namespaces=git KEY", "double quotes"),
        ("bob namespaces=“git” KEY", "straight double quotes"),
        ("bob namespaces=\"git KEY", "not closed"),
        ("bob namespaces=\"a\",namespaces=\"b\" KEY", "twice"),
        ("bob namespaces=\"a\" valid-before=\"20200101\" KEY", "only commas"),
        ("bob namespaces=\"a\", valid-before=\"20200101\" KEY", "comma"),
        ("bob valid-before=\"2020-01-01\" KEY", "not a time"),
        ("bob valid-after=\"20210101\",valid-before=\"20200101\" KEY", "not later"),
        ("# old\rbob KEY", "lone CR"),
        ("b\0o\0b\0", "UTF-8"),
        ("bob \x1b[2J KEY", r"\u{1b}"),
    ] {
        let text = format!("auditor KEY\n{line}\n").replace("KEY", &key);
        let error = Signers::parse(text.as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with("line 2: ") && error.contains(cause), "{line}: {error}");
    }
    let large = Signers::parse(&vec![b'\n'; Signers::MAX_BYTES as usize + 1]);
    assert!(large.unwrap_err().to_string().contains("larger"));
}
