//! ELF: the program headers and the dynamic table. Section headers mean nothing to a loader.

use std::ops::Range;

use object::read::elf::{Dyn as _, FileHeader, ProgramHeader as _};
use object::{NativeEndian, ReadRef, bytes_of, elf};

use super::{Error, Linkage, add, text};
use crate::model::executable::Executable;
use crate::parse::executable;

#[cfg(target_pointer_width = "64")]
type Header = elf::FileHeader64<NativeEndian>;
#[cfg(target_pointer_width = "32")]
type Header = elf::FileHeader32<NativeEndian>;
type Segment = <Header as FileHeader>::ProgramHeader;
type Entry = <Header as FileHeader>::Dyn;

/// Linux long refused program headers that do not fit a page.
const MAX_SEGMENTS: usize = 4096 / size_of::<Segment>();
/// Linux's `PATH_MAX`, which bounds `PT_INTERP`.
const MAX_LOADER_BYTES: u64 = 4096;
/// A real dynamic table has some thirty entries besides its libraries.
const MAX_ENTRIES: usize = 1024;

pub(super) fn read<'a>(data: impl ReadRef<'a>) -> Result<Linkage, Error> {
    let segments = segments(data)?;
    let of_type = |kind| segments.iter().filter(move |segment| segment.p_type(NativeEndian) == kind);
    if of_type(elf::PT_LOAD).next().is_none() {
        return Err(Error::Damaged("it has nothing to load"));
    }
    // The kernel takes the first loader that is named; the loader takes the last dynamic table.
    let loader = of_type(elf::PT_INTERP).next().map(|segment| loader(data, segment)).transpose()?;
    let entries = match of_type(elf::PT_DYNAMIC).next_back() {
        Some(table) => entries(data, mapped(segments, wide(table.p_vaddr(NativeEndian)))?)?,
        None => &[],
    };

    let last = |tag| entries.iter().rfind(|entry| entry.tag(NativeEndian) == tag);
    let string = |entry: &Entry| {
        let table = last(elf::DT_STRTAB).ok_or(Error::Damaged("it has no table of names"))?;
        let address = table.val(NativeEndian).saturating_add(entry.val(NativeEndian));
        data.read_bytes_at_until(mapped(segments, address)?, 0)
            .map_err(|()| Error::Damaged("a name in its dynamic table is cut short or over 4096 bytes"))
    };
    let list = |tag| last(tag).map(|entry| split(string(entry)?)).transpose();

    let mut needs = Vec::new();
    for entry in entries {
        if matches!(entry.tag(NativeEndian), elf::DT_NEEDED | elf::DT_FILTER | elf::DT_AUXILIARY) {
            add(&mut needs, string(entry)?)?;
        }
    }
    for auditors in [list(elf::DT_AUDIT)?, list(elf::DT_DEPAUDIT)?].into_iter().flatten() {
        for auditor in auditors.iter().filter(|name| !name.is_empty()) {
            add(&mut needs, auditor.as_bytes())?;
        }
    }
    let runpath = list(elf::DT_RUNPATH)?;
    let rpath = if runpath.is_some() { None } else { list(elf::DT_RPATH)? };
    Ok(Linkage { loader, needs, rpath: rpath.unwrap_or_default(), runpath })
}

/// The program headers, after the checks that the kernel makes of the file header.
fn segments<'a>(data: impl ReadRef<'a>) -> Result<&'a [Segment], Error> {
    let header: &Header = data.read_at(0).map_err(|()| Error::Damaged("its header is cut short"))?;
    let native_layout = header.is_supported() && header.endian().is_ok();
    if !native_layout || !executable::identify(bytes_of(header)).is_some_and(Executable::runs_here) {
        return Err(Error::Foreign);
    }
    if !matches!(header.e_type(NativeEndian), elf::ET_EXEC | elf::ET_DYN) {
        return Err(Error::Damaged("it is neither a program nor a shared library"));
    }
    if usize::from(header.e_phnum(NativeEndian)) > MAX_SEGMENTS {
        return Err(Error::Damaged("it has too many program headers"));
    }
    Ok(header.program_headers(NativeEndian, data)?)
}

fn loader<'a>(data: impl ReadRef<'a>, segment: &Segment) -> Result<String, Error> {
    const BAD: Error = Error::Damaged("the path of its loader is malformed");
    if !(2..=MAX_LOADER_BYTES).contains(&wide(segment.p_filesz(NativeEndian)))
        || !segment.data(NativeEndian, data).is_ok_and(|path| path.ends_with(&[0]))
    {
        return Err(BAD);
    }
    text(segment.interpreter(NativeEndian, data)?.ok_or(BAD)?)
}

/// The loader finds its tables by address, not by file offset. This gives the bytes of the file
/// that are mapped from `address` on.
fn mapped(segments: &[Segment], address: u64) -> Result<Range<u64>, Error> {
    let mut loads = segments.iter().rev().filter(|segment| segment.p_type(NativeEndian) == elf::PT_LOAD);
    loads
        .find_map(|segment| {
            let (offset, size) = segment.file_range(NativeEndian);
            let skip =
                address.checked_sub(wide(segment.p_vaddr(NativeEndian))).filter(|&skip| skip < size)?;
            Some(offset.checked_add(skip)?..offset.checked_add(size)?)
        })
        .ok_or(Error::Damaged("its dynamic table points outside what is loaded"))
}

/// The dynamic table, which ends at `DT_NULL` whatever size its header states.
fn entries<'a>(data: impl ReadRef<'a>, bytes: Range<u64>) -> Result<&'a [Entry], Error> {
    let room = usize::try_from(bytes.end - bytes.start).unwrap_or(usize::MAX) / size_of::<Entry>();
    let entries: &[Entry] = data
        .read_slice_at(bytes.start, room.min(MAX_ENTRIES))
        .map_err(|()| Error::Damaged("its dynamic table is cut short"))?;
    let end = entries.iter().position(|entry| entry.tag(NativeEndian) == elf::DT_NULL);
    Ok(&entries[..end.ok_or(Error::Damaged("its dynamic table has no end"))?])
}

/// Splits a list at its colons. An empty list has no entries, but an empty entry is kept: in a
/// search path it means the working folder.
fn split(list: &[u8]) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    if !list.is_empty() {
        list.split(|&byte| byte == b':').try_for_each(|name| add(&mut names, name))?;
    }
    Ok(names)
}

fn wide(word: impl Into<u64>) -> u64 {
    word.into()
}
