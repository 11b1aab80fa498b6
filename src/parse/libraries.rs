//! What a native executable asks the dynamic loader for.
//!
//! Only the tables that the kernel and the loader act on are read: a few kilobytes, however large
//! the file is. Every size that the file states is bounded before it is used.

mod elf;
mod macho;
#[cfg(test)]
pub(crate) mod tests;

use std::io::{Read, Seek};

use object::{FileKind, ReadCache};

use crate::model::executable::Format;

/// The most libraries, and the most search paths, that one file may name. Node names about twenty.
const MAX_NAMES: usize = 256;

/// One file's requests to the loader, as written: `$ORIGIN` and `@rpath` are not expanded.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Linkage {
    /// The dynamic loader: `PT_INTERP` or `LC_LOAD_DYLINKER`.
    pub loader: Option<String>,
    /// The libraries, with ELF's audit and filter libraries and Mach-O's weak ones.
    pub needs: Vec<String>,
    /// Folders searched for this file's libraries and for theirs: `DT_RPATH` or `LC_RPATH`.
    pub rpath: Vec<String>,
    /// `DT_RUNPATH`: folders searched for this file's own libraries, in place of every `rpath`.
    pub runpath: Option<Vec<String>>,
}

/// Why a file cannot be loaded. Each message completes "the file ...".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    #[error("is not built for this operating system and processor")]
    Foreign,
    #[error("is damaged: {0}")]
    Damaged(&'static str),
    #[error("is damaged: {0}")]
    Object(#[from] object::Error),
    #[error("names more than {MAX_NAMES} libraries or search paths")]
    TooManyNames,
    #[error("names a library or search path that is not UTF-8")]
    NotUtf8,
    #[error("sets the loader's environment (LC_DYLD_ENVIRONMENT), which redirects its libraries")]
    LoaderEnvironment,
}

/// Reads a program or a library of the given format.
///
/// An ELF file that Linux would answer with `ENOEXEC` is an error: `execvp` hands such a file to
/// `sh`, which would run it as a script.
pub(crate) fn read(file: impl Read + Seek, format: Format) -> Result<Linkage, Error> {
    let data = &ReadCache::new(file);
    match (format, FileKind::parse(data)?) {
        (Format::Elf, FileKind::Elf32 | FileKind::Elf64) => elf::read(data),
        (Format::MachO, kind) => macho::read(data, kind),
        _ => Err(Error::Foreign),
    }
}

/// The folders in which glibc's `ld.so.cache` places a library.
///
/// Every version of that format keeps whole paths as C strings, so its index is not needed.
pub(crate) fn cached_folders<'a>(cache: &'a [u8], name: &'a str) -> impl Iterator<Item = &'a str> {
    cache.split(|&byte| byte == 0).filter_map(move |string| {
        let folder = string.strip_suffix(name.as_bytes())?.strip_suffix(b"/")?;
        // The first string follows the index with no separator.
        str::from_utf8(&folder[folder.iter().position(|&byte| byte == b'/')?..]).ok()
    })
}

/// Adds a name to a list that may not outgrow [`MAX_NAMES`]. A repeat tells the loader nothing new.
fn add(list: &mut Vec<String>, name: &[u8]) -> Result<(), Error> {
    let name = text(name)?;
    if !list.contains(&name) {
        list.push(name);
    }
    if list.len() > MAX_NAMES { Err(Error::TooManyNames) } else { Ok(()) }
}

fn text(name: &[u8]) -> Result<String, Error> {
    String::from_utf8(name.to_vec()).map_err(|_| Error::NotUtf8)
}
