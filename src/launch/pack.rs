//! The pack: the load guard's own code, its settings, and the table of what was hashed.
//!
//! It is one line of JSON, which guard/pack.d.cts describes, and then the table.

use std::collections::BTreeMap;

use serde_json::json;

use super::environment::LOADS_CODE;
use super::table::{self, Kind, Record};
use crate::model::inventory::Content;
use crate::model::path::{self, RealPath};
use crate::parse::node_flags;
use crate::verify::Verified;

macro_rules! sources {
    ($($name:literal)*) => { [$((concat!("./", $name, ".cjs"), include_str!(concat!("guard/", $name, ".cjs")))),*] };
}

const SOURCES: &[(&str, &str)] = &sources!(
    "admit" "arguments" "blake3" "builtins" "check" "children" "commonjs" "entry" "execve" "imports" "indirect"
    "install" "libraries" "link" "processes" "programs" "reads" "report" "shell" "table" "text" "ticket" "variables"
    "workers" "wrap"
);

pub(super) struct Pack {
    pub bytes: Vec<u8>,
    /// The length of the first line.
    pub head: usize,
}

impl Pack {
    pub(super) fn of(verified: &Verified) -> Self {
        let hashed = &verified.evidence().hashed;
        // A folder that is both admitted and covered is admitted. Its hashed files are still checked.
        let admitted = verified.subject().allow_load.iter();
        let mut records: Vec<Record> = admitted.map(|folder| whole(folder, Kind::Admitted)).collect();
        let mut libraries = Vec::new();
        for root in &hashed.roots {
            if !root.folders.is_empty() {
                records.push(whole(&root.folder, Kind::Covered));
            }
            let separator = if root.folder.ends_with('/') { "" } else { "/" };
            for entry in &root.contents.entries {
                let digest = match &entry.content {
                    Content::File { digest, .. } => Some(digest),
                    Content::Shim(_) => None,
                    Content::Link(_) | Content::Folder => continue,
                };
                let path = [&*root.folder, separator, &*entry.path];
                if matches!(entry.content, Content::File { native: Some(_), .. }) && is_library(&entry.path) {
                    libraries.push(path.concat());
                }
                records.push(Record { path, kind: Kind::File(&entry.stamp, digest) });
            }
        }
        records.extend(hashed.runtime().map(|it| whole(&it.real, Kind::File(&it.stamp, Some(&it.digest)))));

        let settings = json!({
            "sources": BTreeMap::from_iter(SOURCES.iter().copied()),
            "trace": verified.request().trace_guard,
            "buckets": table::buckets(&records),
            "libraries": libraries,
            "runtime": Vec::from_iter(hashed.runtime().map(|file| &*file.real)),
            "valueFlags": Vec::from_iter(node_flags::taking_a_value()),
            "loadsCode": LOADS_CODE,
            "keepEnv": verified.request().options.keep_env,
        });
        let mut bytes = format!("{settings}\n").into_bytes();
        let head = bytes.len();
        table::write(&records, &mut bytes);
        Self { bytes, head }
    }
}

fn whole<'a>(path: &'a RealPath, kind: Kind<'a>) -> Record<'a> {
    Record { path: [path, "", ""], kind }
}

/// `libvips.so`, `libvips.so.42` or `libvips.42.dylib`.
fn is_library(file: &str) -> bool {
    path::basename(file).split('.').skip(1).any(|part| matches!(part, "so" | "dylib"))
}
