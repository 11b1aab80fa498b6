//! Reduces a shell script to what every shim of one template has in common.
//!
//! Comments and blank lines go, and each variable part gives way to a placeholder. The argument for
//! safety is short: a placeholder is a control character, which the input may not hold; it only
//! ever stands for inert text; and it stands for the same text wherever it appears. So a script
//! with a known skeleton runs that template's commands and no others.

use super::words::{self, Piece, Word};
use super::{Program, Searched};

const TARGET: char = '\u{1}';
const PROGRAM: char = '\u{2}';
const PINNED_PROGRAM: char = '\u{3}';
const SEARCH_PATH: char = '\u{4}';

/// In the value of `NODE_PATH`: the shim's folder as it was invoked, and its real folder.
const BASEDIR: char = '\u{5}';
const REAL_BASEDIR: char = '\u{6}';

pub(super) const EXPORT: &str = "export NODE_PATH=";
const ALL_ARGUMENTS: &str = " \"$@\"";

/// A script's fixed text, and the values that were taken out of it.
#[derive(Debug)]
pub(super) struct Skeleton {
    pub text: String,
    pub target: String,
    pub program: Program,
    pub flags: Vec<String>,
    pub search_path: Vec<Searched>,
}

/// What every line that starts the target must agree on.
#[derive(Debug, PartialEq)]
struct Launch {
    target: String,
    pinned_program: Option<String>,
    flags: Vec<String>,
}

impl Skeleton {
    /// Returns `None` if a variable part is not inert, or if two launch lines disagree.
    pub fn of(script: &str) -> Option<Self> {
        if script.contains(|c: char| c.is_control() && c != '\n') {
            return None;
        }
        let mut text = String::new();
        let mut launch = None;
        let mut search_path = Vec::new();
        for (number, line) in script.lines().enumerate() {
            // The first line is for the kernel, which reads it from its first byte.
            let line = if number == 0 { line } else { line.trim_start_matches(' ') };
            if number > 0 && (line.is_empty() || line.starts_with('#')) {
                continue;
            }
            if let Some(value) = line.strip_prefix(EXPORT) {
                search_path.extend(searched(value)?);
                text.push_str(EXPORT);
                text.push(SEARCH_PATH);
            } else if let Some(command) = line.strip_suffix(ALL_ARGUMENTS) {
                let (reduced, found) = reduce_launch(command)?;
                text.extend([&reduced, ALL_ARGUMENTS]);
                if launch.as_ref().is_some_and(|earlier| *earlier != found) {
                    return None;
                }
                launch = Some(found);
            } else {
                text.push_str(line);
            }
            text.push('\n');
        }

        let Launch { target, pinned_program, flags } = launch?;
        let program = match (pinned_program, program_beside(&text)) {
            (Some(path), _) => Program::Pinned(path),
            (None, None) => Program::Target,
            (None, Some(name)) => {
                text = reduce_program(&text, &name)?;
                Program::Named {
                    name,
                    exe_beside: text.contains(&format!("\"$basedir/{PROGRAM}.exe\"")),
                    exe_on_path: text.contains(&format!("PROG_EXE={PROGRAM}.exe")),
                }
            }
        };
        Some(Self { text, target, program, flags, search_path })
    }

    /// The key of the table of known shims.
    pub fn digest(&self) -> blake3::Hash {
        blake3::hash(self.text.as_bytes())
    }
}

/// The folders that a `NODE_PATH` export adds to the caller's. Its value must be one inert word.
fn searched(value: &str) -> Option<Vec<Searched>> {
    let (word, "") = words::first_word(value)? else {
        return None;
    };
    let mut list = String::new();
    for piece in &word.pieces {
        match piece {
            Piece::Text(text) => list.push_str(text),
            Piece::Variable("basedir") => list.push(BASEDIR),
            Piece::Variable("basedir_abs") => list.push(REAL_BASEDIR),
            Piece::Variable("NODE_PATH") => list.push(SEARCH_PATH),
            Piece::Variable(_) => return None,
        }
    }
    let folder = |entry: &str| {
        let beside = entry.strip_prefix(REAL_BASEDIR);
        match beside.unwrap_or(entry) {
            rest if !rest.starts_with('/') || rest.contains(char::is_control) => Searched::Varying,
            rest if beside.is_some() => Searched::Beside(format!(".{rest}")),
            rest => Searched::Absolute(rest.to_owned()),
        }
    };
    Some(list.split(':').filter(|entry| !entry.chars().eq([SEARCH_PATH])).map(folder).collect())
}

/// Reduces `[exec] [PROGRAM [FLAG...]] TARGET`.
fn reduce_launch(command: &str) -> Option<(String, Launch)> {
    let (exec, command) = match command.strip_prefix("exec ") {
        Some(command) => ("exec ", command),
        None => ("", command),
    };
    let words = words::split(command)?;
    let (target, before) = words.split_last()?;
    let (base, target) = target.below_variable()?;
    let mut launch = Launch { target: target.to_owned(), pinned_program: None, flags: Vec::new() };
    let mut reduced = exec.to_owned();
    if let Some((program, flags)) = before.split_first() {
        let flags = flags.iter().map(|flag| flag.literal().map(str::to_owned));
        launch.flags = flags.collect::<Option<_>>()?;
        launch.pinned_program = pinned(program).map(str::to_owned);
        match launch.pinned_program {
            Some(_) => reduced.push(PINNED_PROGRAM),
            None => reduced.push_str(program.spelling),
        }
        reduced.push(' ');
    }
    reduced.push_str(&format!("${base}/{TARGET}"));
    Some((reduced, launch))
}

/// pnpm quotes the path of a Node that it has chosen, and never the program from a shebang.
fn pinned<'a>(program: &'a Word<'_>) -> Option<&'a str> {
    program.literal().filter(|_| program.spelling.starts_with("\"/"))
}

/// The program that the script first looks for in its own folder.
fn program_beside(text: &str) -> Option<String> {
    let (_, after) = text.split_once("\"$basedir/")?;
    let (name, _) = after.split_once('"')?;
    Some(name.strip_suffix(".exe").unwrap_or(name).to_owned())
}

/// Replaces the words that name the program. Templates leave some of them unquoted.
fn reduce_program(text: &str, name: &str) -> Option<String> {
    if name.is_empty() || name.starts_with('-') || !name.chars().all(words::is_plain) {
        return None;
    }
    let reduce = |word: &str| {
        ["", "PROG_EXE=", "\"$basedir/", "PROG_EXE=\"$basedir/"].iter().find_map(|before| {
            let after = word.strip_prefix(before)?.strip_prefix(name)?;
            let ends_word = matches!(after.trim_end_matches([' ', '\n']), "" | "\"" | ".exe" | ".exe\"");
            ends_word.then(|| format!("{before}{PROGRAM}{after}"))
        })
    };
    let words = text.split_inclusive([' ', '\n']);
    Some(words.map(|word| reduce(word).unwrap_or_else(|| word.to_owned())).collect())
}
