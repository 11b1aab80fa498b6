//! What the fuzz targets share.

pub mod install;
pub mod scratch;
pub mod script;

use std::path::{Component, Path, PathBuf};

/// The hash of a list of records, as docs/digests.md specifies it.
pub fn digest_of(records: &[Vec<String>]) -> String {
    let text: String = records.iter().flatten().map(|field| format!("{field}\0")).collect();
    format!("blake3:{}", blake3::hash(text.as_bytes()))
}

/// A text as a Windows editor saves it.
pub fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// Requires a message to be one line that cannot drive a terminal or turn the direction of text.
#[track_caller]
pub fn assert_printable(message: &impl ToString) {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let text = message.to_string();
    assert!(!text.is_empty() && !text.contains(is_active), "{text:?}");
}

/// Requires a path to be only names, so that it stays inside any folder that it is joined to.
#[track_caller]
pub fn assert_only_names(path: &str) {
    let names = Path::new(path).components().filter(|it| matches!(it, Component::Normal(_)));
    assert_eq!(names.count(), path.split('/').count(), "{path:?}");
}

/// Requires a Node flag to be one plain word, and none of those that load or run code.
#[track_caller]
pub fn assert_loads_nothing(flag: &str) {
    let name = flag.trim_start_matches('"').split('=').next().unwrap().replace('_', "-");
    assert!(name.starts_with("--") && name.len() > 2, "{flag:?}");
    let loaders =
        ["require", "import", "loader", "eval", "print", "inspect", "inspect-brk", "snapshot-blob", "run"];
    let name = name.trim_start_matches('-').trim_start_matches("experimental-");
    assert!(
        !loaders.contains(&name) && !name.contains("env-file") && !name.contains("config-file")
            || name.starts_with("no-"),
        "{flag:?}"
    );
}

/// An absolute path without `.` and `..`, whatever is on the disk.
pub fn normal(path: &Path) -> String {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal.into_os_string().into_string().unwrap()
}
