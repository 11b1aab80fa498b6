//! The plugin's folder, and the files that may be read from it.

use std::path::Path;

use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, ScannerOptions};
use serde_json::Value;

use crate::fs::{Found, Trail};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::limits::MAX_MANIFEST_BYTES;
use crate::model::path::{self, RealPath};
use crate::model::text::grouped;
use crate::platform::FileKind;

/// One of the two files that describe a plugin.
pub(super) struct Document {
    name: &'static str,
    code: Code,
    max_bytes: u64,
    parse: fn(&str) -> Result<Value, String>,
}

pub(super) const PACKAGE: Document = Document {
    name: "package.json",
    code: Code::PluginPackage,
    max_bytes: MAX_MANIFEST_BYTES,
    parse: |text| match text.starts_with('\u{feff}') {
        true => Err("OpenClaw cannot read past its byte order mark; save it as UTF-8 without one".to_owned()),
        false => serde_json::from_str(text).map_err(|error| error.to_string()),
    },
};

/// The limit is the host's, and so is the choice of JSON5.
pub(super) const MANIFEST: Document =
    Document { name: "openclaw.plugin.json", code: Code::PluginManifest, max_bytes: 256 << 10, parse: json5 };

pub(super) struct Folder {
    real: RealPath,
    trail: Trail,
}

impl Folder {
    /// Opens the folder at an absolute path, if there is one.
    pub(super) fn open(path: &Path) -> Result<Option<Self>, Finding> {
        let mut trail = Trail::default();
        let found = trail.find(path)?.filter(|found| found.stamp.is_folder());
        Ok(found.map(|found| Self { real: found.real, trail }))
    }

    pub(super) fn real(&self) -> &str {
        &self.real
    }

    /// A finding about one of the documents.
    pub(super) fn finding(&self, document: &Document, code: Code, message: impl AsRef<str>) -> Finding {
        Finding::new(code, path::join(&self.real, document.name), message)
    }

    /// A document's top-level object.
    pub(super) fn read(&mut self, document: &Document) -> Result<Value, Finding> {
        let path = path::join(&self.real, document.name);
        let fault = |message: String| Finding::new(document.code, &path, message);
        let file =
            self.locate(document.name).map_err(fault)?.ok_or_else(|| fault("does not exist".into()))?;
        if file.stamp.size > document.max_bytes {
            let (size, limit) = (grouped(file.stamp.size), grouped(document.max_bytes));
            return Err(fault(format!("has {size} bytes, and the limit is {limit}")));
        }
        let bytes = self.trail.read(&file, usize::MAX)?;
        match (document.parse)(&String::from_utf8_lossy(&bytes)) {
            Ok(object @ Value::Object(_)) => Ok(object),
            Ok(_) => Err(fault("is malformed: expected an object".into())),
            Err(why) => Err(fault(format!("is malformed: {why}"))),
        }
    }

    /// The regular file that a path from package.json names, or nothing if its place is empty.
    ///
    /// The error is a predicate about the path. The host follows no link, wherever it leads.
    pub(super) fn locate(&mut self, text: &str) -> Result<Option<Found>, String> {
        let absolute = path::resolve(&self.real, text);
        let mut names = path::within(&self.real, &absolute).ok_or("leaves the plugin's folder")?.split('/');
        let mut folder = self.real.clone();
        while let Some(name) = names.next() {
            let child = self.trail.child(&folder, name).map_err(|fault| Finding::from(fault).message)?;
            let Some(found) = child else { return Ok(None) };
            match found.stamp.kind() {
                FileKind::Folder => folder = found.real,
                FileKind::File if names.next().is_none() => return Ok(Some(found)),
                FileKind::Link => return Err(format!("meets the link {name:?}, and OpenClaw follows none")),
                _ => break,
            }
        }
        Err("is not a regular file".to_owned())
    }
}

/// The parser is more lenient than JSON5, and the host is not.
fn json5(text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}');
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let value = jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| error.to_string())?;
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    while let Ok(Some(token)) = scanner.scan() {
        let source = &text[scanner.token_start()..scanner.token_end()];
        let breaks_off = |line: &str| (line.len() - line.trim_end_matches('\\').len()).is_multiple_of(2);
        let fault = match token {
            Token::Word(word) if word.contains('-') => "a name with a hyphen needs quotes",
            Token::String(_) if source.lines().rev().skip(1).any(breaks_off) => "a string holds a line break",
            _ => continue,
        };
        return Err(format!("{fault} on line {}", text[..scanner.token_start()].split('\n').count()));
    }
    Ok(value)
}
