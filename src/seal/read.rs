//! Reads a seal line by line, in bounded memory.

use std::collections::HashSet;
use std::io::{BufRead, Read};

use serde::de::DeserializeOwned;

use super::{HEADER, MAX_BYTES, MAX_LINES, Seal, SealError, SealedRuntime, VERSION};
use crate::model::declaration::Declaration;
use crate::model::digest::{Digest, Transcript};
use crate::model::inventory::{self, Content, Entry, Inventory, Package, Root};
use crate::model::limits::MAX_DEPTH;
use crate::model::options::Options;
use crate::model::path::InnerPath;
use crate::model::report::Kind;
use crate::model::text::clipped;

/// The deepest path that can be verified, with every byte escaped, is under a quarter of this.
pub(super) const MAX_LINE_BYTES: u64 = 1 << 20;

/// A label is one name and a number. A difference repeats it for each package of its root.
const MAX_LABEL_BYTES: usize = 300;

impl Seal {
    /// Reads a seal. A byte order mark, CRLF, blank lines and space around a line make no difference.
    ///
    /// # Errors
    /// If it is not a whole, unedited seal of a known version.
    pub fn read(reader: impl BufRead) -> Result<Self, SealError> {
        let mut lines = SealLines { reader: reader.take(MAX_BYTES + 1), line: Vec::new(), number: 0 };
        let mut checksum = Transcript::new();
        let header = lines.next()?.ok_or(SealError::Empty)?;
        match header.strip_prefix(HEADER).and_then(|version| version.parse().ok()) {
            Some(1..=VERSION) => checksum.text(&format!("{header}\n")),
            Some(version) if version > VERSION => return Err(SealError::Newer(version)),
            _ if header.starts_with(HEADER) && header.contains('\r') => {
                return Err(lines.malformed("the lines end in CR alone, and must end in LF or CRLF"));
            }
            _ => return Err(SealError::NotASeal),
        }

        // A damaged seal usually has a malformed line too. The damage is the cause, so read on.
        let mut draft = Ok(PartialSeal::default());
        let expected: Digest = loop {
            let line = lines.next()?.ok_or(SealError::CutShort)?;
            if let Some(digest) = line.strip_prefix("end ") {
                break digest.parse().map_err(|_| SealError::CutShort)?;
            }
            checksum.text(line);
            checksum.text("\n");
            if let Ok(Err(cause)) = draft.as_mut().map(|draft| draft.add(line)) {
                draft = Err(lines.malformed(&cause));
            }
        };
        if expected != checksum.finish() || lines.next()?.is_some() {
            return Err(SealError::Edited);
        }
        draft?.finish().map_err(|cause| lines.malformed(cause))
    }
}

struct SealLines<R> {
    reader: std::io::Take<R>,
    line: Vec<u8>,
    number: u64,
}

impl<R: BufRead> SealLines<R> {
    /// The next line that is not blank, without the space around it.
    fn next(&mut self) -> Result<Option<&str>, SealError> {
        loop {
            self.line.clear();
            let length = self.reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)?;
            self.number += u64::from(length > 0);
            match length as u64 {
                _ if self.reader.limit() == 0 || self.number > MAX_LINES => return Err(SealError::TooLarge),
                0 => return Ok(None),
                MAX_LINE_BYTES => return Err(self.malformed("the line is longer than 1 MiB")),
                _ if self.content().is_empty() => {}
                _ => break,
            }
        }
        str::from_utf8(self.content()).map(Some).map_err(|_| self.malformed("the text is not UTF-8"))
    }

    fn content(&self) -> &[u8] {
        self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii()
    }

    fn malformed(&self, cause: &str) -> SealError {
        SealError::Malformed { line: self.number, cause: clipped(cause, 200) }
    }
}

#[derive(Default)]
struct PartialSeal {
    command: Option<String>,
    declaration: Option<Option<Declaration>>,
    options: Option<Options>,
    kind: Option<Kind>,
    entrypoint: Option<String>,
    digest: Option<Digest>,
    runtime: SealedRuntime,
    roots: Vec<Root>,
}

impl PartialSeal {
    fn add(&mut self, line: &str) -> Result<(), String> {
        let (keyword, rest) = line.split_once(' ').unwrap_or((line, ""));
        let mut fields = Fields(rest);
        match keyword {
            "command" => once(&mut self.command, fields.json()?),
            "declaration" => once(&mut self.declaration, fields.json()?),
            "options" => once(&mut self.options, fields.json()?),
            "kind" => once(&mut self.kind, fields.json()?),
            "entrypoint" => once(&mut self.entrypoint, fields.path()?),
            "digest" => once(&mut self.digest, fields.word().parse().map_err(|error| format!("{error}"))?),
            "interpreter" => once(&mut self.runtime.interpreter, fields.hash()?),
            "library" => {
                let digest = fields.hash()?;
                self.runtime.libraries.push((fields.path()?, digest));
                Ok(())
            }
            "root" => {
                let label = fields.path()?;
                if label.len() > MAX_LABEL_BYTES {
                    return Err("the label is longer than any name".into());
                }
                self.roots.push(Root { label, ..Root::default() });
                Ok(())
            }
            _ => {
                add_to_root(self.roots.last_mut().ok_or("a `root` line was expected")?, keyword, &mut fields)
            }
        }?;
        if fields.0.is_empty() { Ok(()) } else { Err("the line has extra text".into()) }
    }

    fn finish(self) -> Result<Seal, &'static str> {
        const INCOMPLETE: &str = "one of the six lines after the first is missing";
        let labels: HashSet<&str> = self.roots.iter().map(|root| root.label.as_str()).collect();
        if labels.len() != self.roots.len() || self.roots.first().is_none_or(|owner| !owner.label.is_empty())
        {
            return Err("the owner's root is not first, or two roots share a label");
        }
        let seal = Seal {
            command: self.command.ok_or(INCOMPLETE)?,
            declaration: self.declaration.ok_or(INCOMPLETE)?,
            options: self.options.ok_or(INCOMPLETE)?,
            kind: self.kind.ok_or(INCOMPLETE)?,
            digest: self.digest.ok_or(INCOMPLETE)?,
            runtime: self.runtime,
            distrust: Vec::new(),
            inventory: Inventory {
                entrypoint: InnerPath::new(self.entrypoint.ok_or(INCOMPLETE)?),
                roots: self.roots,
            },
        };
        if seal.declaration.is_none() != (seal.kind == Kind::Folder) {
            return Err("a command has a declaration, and a folder has none");
        }
        if inventory::digest(&seal.inventory.entrypoint, seal.inventory.roots.iter()) == seal.digest {
            Ok(seal)
        } else {
            Err("the `digest` is not that of the entries")
        }
    }
}

fn add_to_root(root: &mut Root, keyword: &str, fields: &mut Fields) -> Result<(), String> {
    let in_order =
        |yes: bool| if yes { Ok(()) } else { Err("the line is repeated or out of order".to_owned()) };
    let (path, content) = match keyword {
        "uses" => return in_order(root.uses.insert(fields.json()?)),
        "package" => {
            let package: Package = fields.json()?;
            in_order(root.packages.last().is_none_or(|last| last.folder < package.folder))?;
            if package.install_scripts.len() > 3 {
                return Err("a package has more than the three install scripts that npm runs".into());
            }
            root.packages.push(package);
            return Ok(());
        }
        "file" | "exec" => {
            let (digest, path) = (fields.hash()?, fields.path()?);
            let native = if fields.0.is_empty() { None } else { fields.json()? };
            (path, Content::File { digest, executable: keyword == "exec", native })
        }
        "shim" => {
            let digest = fields.hash()?;
            (fields.path()?, Content::Shim(digest))
        }
        "link" => (fields.path()?, Content::Link(fields.path()?.into())),
        "folder" => (fields.path()?, Content::Folder),
        _ => return Err(format!("`{keyword}` is not a keyword")),
    };
    // A difference looks for a package in each folder above a path.
    if path.split('/').count() as u64 > MAX_DEPTH {
        return Err("the path is deeper than any that can be verified".into());
    }
    in_order(root.entries.last().is_none_or(|last| *last.path < *path))?;
    root.entries.push(Entry { path: InnerPath::new(path), content, stamp: () });
    Ok(())
}

fn once<T>(slot: &mut Option<T>, value: T) -> Result<(), String> {
    slot.replace(value).map_or(Ok(()), |_| Err("the line is repeated".into()))
}

/// What is left of a line.
struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    fn word(&mut self) -> &'a str {
        let word;
        (word, self.0) = self.0.split_once(' ').unwrap_or((self.0, ""));
        word
    }

    fn hash(&mut self) -> Result<Digest, String> {
        self.word().parse().map(Digest).map_err(|_| "a hash was expected".into())
    }

    fn json<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next().ok_or("a JSON value was expected")?.map_err(|error| error.to_string())?;
        self.0 = &self.0[values.byte_offset()..];
        Ok(value)
    }

    /// A string with no NUL, which the digest uses to end a field.
    fn path(&mut self) -> Result<String, String> {
        Some(self.json::<String>()?)
            .filter(|text| !text.contains('\0'))
            .ok_or_else(|| "a name holds NUL".into())
    }
}
