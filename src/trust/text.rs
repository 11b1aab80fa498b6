//! The line format that the files of a trust folder share: a word, a space and a JSON value.

use std::fmt::Write;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::model::digest::Digest;
use crate::model::text::{ascii_json, clipped};

const CHECKSUM: &str = "checksum ";

/// The words that may start several lines. Their values make a list.
const LISTS: [&str; 3] = ["library", "override", "unpublished"];

/// Lines that are being written, or that were read and brought into the form in which they are written.
///
/// A checksum and a signature are taken over this form, and values are parsed from it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RecordLines(String);

impl RecordLines {
    pub(super) fn headed(header: &str) -> Self {
        Self(format!("{header}\n"))
    }

    pub(super) fn field(&mut self, word: &str, value: &impl Serialize) {
        let json = serde_json::to_string(value).expect("a record holds plain data");
        writeln!(self.0, "{word} {}", ascii_json(&json)).expect("a String takes any text");
    }

    pub(super) fn checksummed(self) -> Self {
        Self(format!("{}{CHECKSUM}{}\n", self.0, Digest::of(self.0.as_bytes())))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Reads a file that people edit. It has no header and no checksum, and may have comments.
    pub(super) fn read(bytes: &[u8]) -> Result<Self, String> {
        let mut lines = Self::default();
        for line in bytes.split_inclusive(is_line_end) {
            lines.push(Some(tidy(line)?).filter(|line| !line.starts_with('#')).unwrap_or_default());
        }
        Ok(lines)
    }

    /// Reads from a header to a checksum, and gives what follows too.
    pub(super) fn read_checksummed<'a>(header: &str, bytes: &'a [u8]) -> Result<(Self, &'a [u8]), String> {
        let (mut lines, mut rest) = (Self::default(), bytes);
        for line in bytes.split_inclusive(is_line_end) {
            rest = &rest[line.len()..];
            let line = tidy(line)?;
            if lines.0.is_empty() && !line.is_empty() && line != header {
                return Err(format!("does not start with `{header}`"));
            }
            if let Some(checksum) = line.strip_prefix(CHECKSUM) {
                if checksum.parse().ok() != Some(Digest::of(lines.0.as_bytes())) {
                    return Err("was edited: its lines do not match its checksum".into());
                }
                return Ok((lines.checksummed(), rest));
            }
            lines.push(line);
        }
        Err("is cut short: it has no checksum".into())
    }

    /// The fields, without any header and checksum.
    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        let framed = self.0.lines().next_back().is_some_and(|last| last.starts_with(CHECKSUM));
        let lines: Vec<&str> = self.0.lines().collect();
        let mut fields = Map::new();
        for line in if framed { lines.get(1..lines.len() - 1).unwrap_or(&lines) } else { &lines } {
            let (word, json) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            let name = clipped(word, 40);
            let value =
                serde_json::from_str(json).map_err(|_| format!("has no JSON value after `{name}`"))?;
            match fields.get_mut(word) {
                Some(Value::Array(list)) if LISTS.contains(&word) => list.push(value),
                Some(_) => return Err(format!("repeats `{name}`")),
                None if LISTS.contains(&word) => drop(fields.insert(word.into(), vec![value].into())),
                None => drop(fields.insert(word.into(), value)),
            }
        }
        serde_json::from_value(fields.into()).map_err(|error| format!("is malformed: {error}"))
    }

    fn push(&mut self, line: &str) {
        if !line.is_empty() {
            self.0.extend([line, "\n"]);
        }
    }
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// A line without a byte order mark, its end and the space around it.
fn tidy(line: &[u8]) -> Result<&str, String> {
    let line = str::from_utf8(line).map_err(|_| "is not UTF-8 text")?;
    Ok(line.trim_start_matches('\u{feff}').trim_ascii())
}
