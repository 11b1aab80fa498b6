//! A seal as text: one record a line, in ASCII, in a fixed order.

use std::fmt;

use serde::Serialize;

use super::{HEADER, Seal};
use crate::model::digest::Transcript;
use crate::model::inventory::{Content, Entry};
use crate::model::text::ascii_json;

impl fmt::Display for Seal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut checksum = Transcript::new();
        let mut line = |mut line: String| {
            line.push('\n');
            checksum.text(&line);
            f.write_str(&line)
        };
        line(format!("{HEADER}{}", self.version()))?;
        line(format!("command {}", json(&self.command)))?;
        line(format!("declaration {}", json(&self.declaration)))?;
        line(format!("options {}", json(&self.options)))?;
        line(format!("kind {}", json(&self.kind)))?;
        line(format!("entrypoint {}", json(&self.inventory.entrypoint)))?;
        line(format!("digest {}", self.digest))?;
        if let Some(digest) = self.runtime.interpreter {
            line(format!("interpreter {}", digest.hex()))?;
        }
        for (name, digest) in &self.runtime.libraries {
            line(format!("library {} {}", digest.hex(), json(name)))?;
        }
        for root in &self.inventory.roots {
            line(format!("root {}", json(&root.label)))?;
            root.uses.iter().try_for_each(|edge| line(format!("uses {}", json(edge))))?;
            root.packages.iter().try_for_each(|package| line(format!("package {}", json(package))))?;
            root.entries.iter().map(entry).try_for_each(&mut line)?;
        }
        writeln!(f, "end {}", checksum.finish())
    }
}

fn entry(Entry { path, content, .. }: &Entry) -> String {
    let path = json(&**path);
    match content {
        Content::File { digest, executable, native } => {
            let keyword = if *executable { "exec" } else { "file" };
            let native = native.map(|native| format!(" {}", json(&native))).unwrap_or_default();
            format!("{keyword} {} {path}{native}", digest.hex())
        }
        Content::Shim(digest) => format!("shim {} {path}", digest.hex()),
        Content::Link(target) => format!("link {path} {}", json(target)),
        Content::Folder => format!("folder {path}"),
    }
}

pub(super) fn json(value: &(impl Serialize + ?Sized)) -> String {
    ascii_json(&serde_json::to_string(value).expect("a seal holds plain data")).into_owned()
}
