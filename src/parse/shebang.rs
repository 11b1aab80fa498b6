//! The first line of a script.

use super::node_flags;
use crate::model::path;

/// Linux reads 256 bytes, keeps one for the end, and drops the rest without a word.
const MAX_LINE_BYTES: usize = 255;

/// A shebang that starts Node and loads nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shebang {
    /// The `env` that searches for Node, if there is one.
    pub env: Option<String>,
    /// A name to find on `PATH`, or an absolute path.
    pub node: String,
    pub flags: Vec<String>,
}

/// Why the start of a file is not such a shebang.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ShebangError {
    #[error("is neither a native executable nor a script with a shebang")]
    Missing,
    #[error("has a byte order mark before its shebang, so the system cannot start it")]
    ByteOrderMark,
    #[error("has a shebang longer than the {MAX_LINE_BYTES} bytes that the system reads")]
    TooLong,
    #[error("has a shebang that is empty or is not plain text")]
    Unreadable,
    #[error("is a script for `{0}`, not for Node")]
    NotNode(String),
    #[error("has a shebang whose interpreter `{0}` depends on the working folder")]
    Relative(String),
    #[error("has a shebang that sets a variable, `{0}`")]
    Variable(String),
    #[error("has a shebang with `{0}`, which is not among the flags known to load nothing")]
    Flag(String),
}

/// The words of any shebang, as the system and `env -S` split them.
#[derive(Default)]
pub(crate) struct ShebangWords<'a> {
    pub env: Option<&'a str>,
    pub program: Option<&'a str>,
    pub arguments: Vec<&'a str>,
}

impl<'a> ShebangWords<'a> {
    /// Reads the start of a file: all of it, or more than the longest shebang.
    pub(crate) fn of(head: &'a [u8]) -> Result<Self, ShebangError> {
        if head.starts_with(b"\xef\xbb\xbf#!") {
            return Err(ShebangError::ByteOrderMark);
        }
        let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let text = line.strip_prefix(b"#!").ok_or(ShebangError::Missing)?;
        if line.len() > MAX_LINE_BYTES {
            return Err(ShebangError::TooLong);
        }
        let text =
            str::from_utf8(text.strip_suffix(b"\r").unwrap_or(text)).map_err(|_| ShebangError::Unreadable)?;
        if text.contains(|c: char| c.is_control() && c != '\t') {
            return Err(ShebangError::Unreadable);
        }

        let mut words = text.split([' ', '\t']).filter(|word| !word.is_empty()).peekable();
        let env = words.next_if(|word| matches!(*word, "/usr/bin/env" | "/bin/env"));
        words.next_if(|word| env.is_some() && *word == "-S");
        Ok(Self { env, program: words.next(), arguments: words.collect() })
    }
}

impl Shebang {
    /// Reads the start of a file, as [`ShebangWords::of`] does.
    pub(crate) fn parse(head: &[u8]) -> Result<Self, ShebangError> {
        let ShebangWords { env, program, arguments } = ShebangWords::of(head)?;
        let (env, node) = (env.map(str::to_owned), program.ok_or(ShebangError::Unreadable)?.to_owned());
        if env.is_some() {
            if node.starts_with('-') {
                return Err(ShebangError::Flag(node));
            } else if node.contains('=') {
                return Err(ShebangError::Variable(node));
            } else if node.contains(['$', '\\', '"', '\'']) {
                return Err(ShebangError::Unreadable);
            }
        }
        if !is_node_name(path::basename(&node)) {
            return Err(ShebangError::NotNode(node));
        }
        if !node.starts_with('/') && (env.is_none() || node.contains('/')) {
            return Err(ShebangError::Relative(node));
        }
        let flags: Vec<String> = arguments.into_iter().map(str::to_owned).collect();
        match flags.iter().find(|flag| !node_flags::is_harmless(flag)) {
            Some(flag) => Err(ShebangError::Flag(flag.clone())),
            None => Ok(Self { env, node, flags }),
        }
    }
}

/// `node` or `nodejs`, with the version that some distributions add: `node-22`, `node22`.
pub(crate) fn is_node_name(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    matches!(stem, "node" | "nodejs") || (matches!(stem, "node-" | "nodejs-") && stem != name)
}

#[cfg(test)]
mod tests {
    use super::ShebangError::*;
    use super::*;

    #[test]
    fn reads_the_forms_that_packages_use() {
        for (line, env, node, flags) in [
            ("#!/usr/bin/env node\r\n", true, "node", 0),
            ("#! /bin/env\t-S  nodejs --no-warnings ", true, "nodejs", 1),
            ("#!/usr/bin/env /opt/node22\n", true, "/opt/node22", 0),
            ("#!/usr/bin/node-22 --enable-source-maps\n--require", false, "/usr/bin/node-22", 1),
            (&format!("{:255}\n", "#!/bin/node"), false, "/bin/node", 0),
        ] {
            let shebang = Shebang::parse(line.as_bytes()).unwrap();
            assert_eq!(
                (shebang.env.is_some(), shebang.node.as_str(), shebang.flags.len()),
                (env, node, flags)
            );
        }
    }

    #[test]
    fn names_what_is_wrong() {
        for (line, error) in [
            ("", Missing),
            ("\u{feff}#!/usr/bin/env node", ByteOrderMark),
            (&format!("{:256}\n", "#!/bin/node"), TooLong),
            ("#!/usr/bin/env", Unreadable),
            ("#!/bin/sh\0/node", Unreadable),
            ("#!/usr/bin/env -S /${HOME}/node", Unreadable),
            ("#!/opt/env node", NotNode("/opt/env".into())),
            ("#!-S /bin/node", NotNode("-S".into())),
            ("#!/usr/bin/env node-", NotNode("node-".into())),
            ("#!node", Relative("node".into())),
            ("#!/usr/bin/env ./node", Relative("./node".into())),
            ("#!/usr/bin/env -S A=/node node", Variable("A=/node".into())),
            ("#!/usr/bin/env -i node", Flag("-i".into())),
            ("#!/usr/bin/env -S node -r x", Flag("-r".into())),
        ] {
            assert_eq!(Shebang::parse(line.as_bytes()), Err(error), "{line}");
        }
    }
}
