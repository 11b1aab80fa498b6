//! Mach-O: the load commands.

use object::macho::{FatArch32, FatArch64, MachHeader32, MachHeader64};
use object::read::macho::{FatArch, LoadCommandVariant, MachHeader, MachOFatFile};
use object::{Endianness, FileKind, ReadRef, macho};

use super::{Error, Linkage, add, text};

/// Real files hold two or three architectures.
const MAX_SLICES: u32 = 16;
/// Real load commands take a few kilobytes.
const MAX_COMMAND_BYTES: u32 = 256 << 10;
/// In all slices together. A real slice has some thirty besides its libraries.
const MAX_COMMANDS: u32 = 1024;

/// Reads every slice of a fat file into one answer, since Rosetta lets more than one of them run.
pub(super) fn read<'a>(data: impl ReadRef<'a>, kind: FileKind) -> Result<Linkage, Error> {
    let offsets = match kind {
        FileKind::MachOFat32 => slices::<FatArch32>(data)?,
        FileKind::MachOFat64 => slices::<FatArch64>(data)?,
        _ => vec![0],
    };
    let (mut linkage, mut room) = (Linkage::default(), MAX_COMMANDS);
    for offset in offsets {
        match FileKind::parse_at(data, offset)? {
            FileKind::MachO32 => commands::<MachHeader32<Endianness>>(data, offset, &mut linkage, &mut room)?,
            FileKind::MachO64 => commands::<MachHeader64<Endianness>>(data, offset, &mut linkage, &mut room)?,
            _ => return Err(Error::Foreign),
        }
    }
    Ok(linkage)
}

fn slices<'a, Arch: FatArch>(data: impl ReadRef<'a>) -> Result<Vec<u64>, Error> {
    let count = data.read_at::<macho::FatHeader>(0).map(|header| header.nfat_arch.get(object::BigEndian));
    if !count.is_ok_and(|count| (1..=MAX_SLICES).contains(&count)) {
        return Err(Error::Damaged("it lists no architecture, or too many"));
    }
    Ok(MachOFatFile::<Arch>::parse(data)?.arches().iter().map(|arch| arch.offset().into()).collect())
}

fn commands<'a, Header: MachHeader>(
    data: impl ReadRef<'a>,
    offset: u64,
    linkage: &mut Linkage,
    room: &mut u32,
) -> Result<(), Error> {
    let header = Header::parse(data, offset)?;
    let endian = header.endian()?;
    if header.sizeofcmds(endian) > MAX_COMMAND_BYTES {
        return Err(Error::Damaged("its load commands are too large"));
    }
    *room = room.checked_sub(header.ncmds(endian)).ok_or(Error::Damaged("it has too many load commands"))?;
    for command in header.load_commands(endian, data, offset)? {
        let command = command?;
        let string = |name| command.string(endian, name);
        match command.variant()? {
            LoadCommandVariant::Dylib(library) => add(&mut linkage.needs, string(library.dylib.name)?)?,
            LoadCommandVariant::Rpath(folder) => add(&mut linkage.rpath, string(folder.path)?)?,
            LoadCommandVariant::LoadDylinker(loader) => linkage.loader = Some(text(string(loader.name)?)?),
            LoadCommandVariant::DyldEnvironment(_) => return Err(Error::LoaderEnvironment),
            _ => {}
        }
    }
    Ok(())
}
