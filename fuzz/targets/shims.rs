//! Edits the shims that real package managers write, and looks at each one that is still recognised.
//!
//! The first byte chooses a shim. Each line after it is an edit: a letter for the place, then any text.

#![no_main]

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use treeseal::fuzzing::{portable_shim, shim};
use treeseal_fuzz::script::{Alphabet, meaning};

#[derive(Clone, Copy)]
enum Place {
    /// Instead of this text, wherever it is.
    Instead(&'static str),
    /// Before this text, wherever it is.
    Before(&'static str),
    /// At the offset that the next two bytes give.
    Anywhere,
}

const PLACES: &Alphabet<Place> = &[
    (b't', Place::Instead("/../")),
    (b'T', Place::Before("\" \"$@\"")),
    (b'w', Place::Before(" \"$@\"")),
    (b'f', Place::Instead("--no-warnings")),
    (b'n', Place::Instead("node")),
    (b'p', Place::Instead("/node_modules")),
    (b'P', Place::Before("$NODE_PATH\"")),
    (b'l', Place::Before("\n")),
    (b'a', Place::Anywhere),
];

static SAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folder = env::var_os("TREESEAL_SHIM_SAMPLES").expect("fuzz/run sets TREESEAL_SHIM_SAMPLES");
    let children = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let projects = children(folder.as_ref()).flat_map(|release| children(&release));
    let files = projects.flat_map(|project| children(&project.join("node_modules/.bin")));
    let samples: BTreeSet<String> = files.map(|file| fs::read_to_string(file).unwrap()).collect();
    assert!(!samples.is_empty() && samples.iter().all(|sample| shim(sample.as_bytes()).is_some()));
    samples.into_iter().collect()
});

static SHAPES: LazyLock<BTreeSet<String>> = LazyLock::new(|| SAMPLES.iter().map(|it| shape(it)).collect());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, edits)) = bytes.split_first() else { return };
    let sample = &SAMPLES[usize::from(choice) % SAMPLES.len()];
    let script = edits.split(|&byte| byte == b'\n').take(3).fold(sample.clone(), edit);
    let Some((target, flags)) = shim(script.as_bytes()) else { return };

    assert!(script.starts_with("#!/bin/sh\n"));
    assert!(SHAPES.contains(&shape(&script)), "it runs other commands than a real shim:\n{script}");
    let launches = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let launches: Vec<_> = launches.filter(|line| line.ends_with(" \"$@\"")).collect();
    assert!(!launches.is_empty());
    for line in launches {
        let words = shlex::split(line).unwrap();
        let [before @ .., file, _] = words.as_slice() else { panic!("{line}") };
        let (base, file) = file.split_once('/').unwrap();
        assert!(base.starts_with("$basedir") && file == target, "{line} does not start {target:?}");
        let before = before.strip_prefix(&["exec".to_owned()]).unwrap_or(before);
        assert_eq!(before.get(1..).unwrap_or_default(), flags, "{line}");
    }

    let form = |script: &str| portable_shim(script.as_bytes(), "/node_modules/.bin").unwrap();
    assert_eq!(form(&script) == form(sample), script == *sample, "two shims hash alike");
});

/// `~` stands for a line break. Nothing is replaced in a script that has outgrown every shim.
fn edit(script: String, line: &[u8]) -> String {
    let Some((&letter, rest)) = line.split_first().filter(|_| script.len() < 64 * 1024) else {
        return script;
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(100)]).replace('~', "\n");
    match (meaning(PLACES, letter), rest) {
        (Place::Instead(old), _) => script.replace(old, &text(rest)),
        (Place::Before(old), _) => script.replace(old, &(text(rest) + old)),
        (Place::Anywhere, [high, low, rest @ ..]) => {
            let at = usize::from(u16::from_be_bytes([*high, *low])) % script.len();
            let Some((start, end)) = script.split_at_checked(at) else { return script };
            [start, &text(rest), end].concat()
        }
        (Place::Anywhere, _) => script,
    }
}

/// All that a shell would act on, in order: operators, substitutions, patterns and ends of commands.
///
/// Words, plain variables, comments and blank lines are left out. Quoting is followed within a line.
fn shape(script: &str) -> String {
    let mut shape = String::new();
    for line in script.lines().map(|line| line.trim_start_matches(' ')) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let mut quote = None;
        let mut chars = line.chars().peekable();
        while let Some(c) = chars.next() {
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (Some('\''), _) => {}
                (_, '\\') => shape.extend(chars.next().is_none().then_some(c)),
                (_, '$') => shape.extend(chars.next_if(|next| "({".contains(*next))),
                (None, '"' | '\'') => quote = Some(c),
                (_, '`') | (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '*' | '?' | '[' | '#' | '~') => {
                    shape.push(c)
                }
                _ => {}
            }
        }
        shape.extend(quote.into_iter().chain(['\n']));
    }
    shape
}
