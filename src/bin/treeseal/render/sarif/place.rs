//! Where a result points: a line of a seal or approval, named from the root of its repository.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use percent_encoding::percent_encode;
use serde::Deserialize;
use serde_json::{Value, json};
use treeseal::report::PackageChange;

use crate::render::PATH_ESCAPES;

/// A line of a file. Both numbers count from 1.
#[derive(Clone, Copy)]
pub struct Line {
    number: usize,
    end_column: usize,
}

impl Line {
    /// What stands for a whole file, as code scanning takes no result without a region.
    pub const START: Self = Self { number: 1, end_column: 1 };
}

/// A file or folder, as SARIF names it.
pub struct Artifact(Value);

impl Artifact {
    /// Code scanning shows only what is named from the root of a repository: that of the working folder.
    pub fn at(path: &Path) -> Self {
        let encoded =
            |path: &Path| percent_encode(path.as_os_str().as_encoded_bytes(), PATH_ESCAPES).to_string();
        let working = std::env::current_dir().unwrap_or_default();
        let repository =
            working.ancestors().find(|folder| folder.is_absolute() && folder.join(".git").exists());
        let inside = repository.and_then(|root| path.strip_prefix(root).ok());
        Self(match inside.map(encoded) {
            Some(uri) => json!({ "uri": if uri.is_empty() { "." } else { &uri }, "uriBaseId": "%SRCROOT%" }),
            None if path.is_absolute() => json!({ "uri": format!("file://{}", encoded(path)) }),
            None => json!({ "uri": encoded(path) }),
        })
    }

    pub fn location(&self, Line { number, end_column }: Line) -> Value {
        let region =
            json!({ "startLine": number, "startColumn": 1, "endLine": number, "endColumn": end_column });
        json!({ "physicalLocation": { "artifactLocation": self.0, "region": region } })
    }
}

/// A seal or an approval, and the lines that results point at. They decide no verdict, so a file that
/// can no longer be read only makes them less exact.
pub struct Record {
    pub artifact: Artifact,
    /// By a root's label and a folder in it.
    packages: HashMap<(String, String), Line>,
    /// The first line with each keyword.
    keywords: HashMap<String, Line>,
}

impl Record {
    /// A seal that came through a pipe is no place to point at.
    pub fn open(path: &Path) -> Option<Self> {
        #[derive(Deserialize)]
        struct Sealed {
            folder: String,
        }

        let path = path.canonicalize().ok().filter(|path| path.is_file())?;
        let mut record =
            Self { artifact: Artifact::at(&path), packages: HashMap::new(), keywords: HashMap::new() };
        let mut root = String::new();
        for (text, number) in BufReader::new(File::open(path).ok()?).lines().map_while(Result::ok).zip(1..) {
            let Some((keyword, value)) = text.split_once(' ') else { continue };
            let line = Line { number, end_column: text.encode_utf16().count() + 1 };
            record.keywords.entry(keyword.to_owned()).or_insert(line);
            if keyword == "root" {
                root = serde_json::from_str(value).unwrap_or_default();
            } else if let ("package", Ok(Sealed { folder })) = (keyword, serde_json::from_str(value)) {
                record.packages.insert((root.clone(), folder), line);
            }
        }
        Some(record)
    }

    /// A package that was added has no line, so it gets that of the package that now holds it.
    pub fn package(&self, change: &PackageChange) -> Line {
        let holders = Path::new(&change.folder).ancestors().filter_map(Path::to_str);
        let mut keys =
            holders.map(|folder| (change.root.clone(), folder.to_owned())).chain([Default::default()]);
        keys.find_map(|key| self.packages.get(&key).copied()).unwrap_or_else(|| self.keyword("digest"))
    }

    /// The line that begins as `name` does, such as `interpreter`, or else the command's.
    pub fn keyword(&self, name: &str) -> Line {
        let known = name.split(' ').take(1).chain(["command"]).find_map(|word| self.keywords.get(word));
        known.copied().unwrap_or(Line::START)
    }
}
