//! Recognises native code from the start of a file.

use object::read::elf::FileHeader;
use object::read::macho::{MachHeader, MachOFatFile32, MachOFatFile64};
use object::read::pe::ImageNtHeaders;
use object::{Endianness, FileKind, LittleEndian, elf, macho, pe};

use crate::model::executable::{Architecture, Executable, Format};

/// How much of a file's start is enough to tell what it is.
pub(crate) const HEAD_BYTES: usize = 1024;

/// A Java class has the same magic as a universal Mach-O, followed by a version of 45 or more.
const MAX_FAT_SLICES: usize = 20;

/// What native code the bytes at the start of a file announce, if any.
pub(crate) fn identify(head: &[u8]) -> Option<Executable> {
    let head = &head[..head.len().min(HEAD_BYTES)];
    let universal = |slices| (1..=MAX_FAT_SLICES).contains(&slices).then_some(Architecture::Universal);
    let (format, architecture) = match FileKind::parse(head).ok()? {
        FileKind::Elf32 => (Format::Elf, of_elf::<elf::FileHeader32<Endianness>>(head)?),
        FileKind::Elf64 => (Format::Elf, of_elf::<elf::FileHeader64<Endianness>>(head)?),
        FileKind::MachO32 => (Format::MachO, of_mach_o::<macho::MachHeader32<Endianness>>(head)?),
        FileKind::MachO64 => (Format::MachO, of_mach_o::<macho::MachHeader64<Endianness>>(head)?),
        FileKind::MachOFat32 => (Format::MachO, universal(MachOFatFile32::parse(head).ok()?.arches().len())?),
        FileKind::MachOFat64 => (Format::MachO, universal(MachOFatFile64::parse(head).ok()?.arches().len())?),
        FileKind::Pe32 => (Format::Pe, of_pe::<pe::ImageNtHeaders32>(head)?),
        FileKind::Pe64 => (Format::Pe, of_pe::<pe::ImageNtHeaders64>(head)?),
        _ => return None,
    };
    Some(Executable { format, architecture })
}

fn of_elf<Header: FileHeader>(head: &[u8]) -> Option<Architecture> {
    let header = Header::parse(head).ok()?;
    Some(match header.e_machine(header.endian().ok()?) {
        elf::EM_X86_64 => Architecture::X64,
        elf::EM_386 => Architecture::Ia32,
        elf::EM_AARCH64 => Architecture::Arm64,
        elf::EM_ARM => Architecture::Arm,
        elf::EM_PPC64 => Architecture::Ppc64,
        elf::EM_S390 => Architecture::S390x,
        elf::EM_RISCV => Architecture::Riscv64,
        elf::EM_LOONGARCH => Architecture::Loong64,
        _ => Architecture::Other,
    })
}

fn of_mach_o<Header: MachHeader>(head: &[u8]) -> Option<Architecture> {
    let header = Header::parse(head, 0).ok()?;
    Some(match header.cputype(header.endian().ok()?) {
        macho::CPU_TYPE_X86_64 => Architecture::X64,
        macho::CPU_TYPE_X86 => Architecture::Ia32,
        macho::CPU_TYPE_ARM64 => Architecture::Arm64,
        macho::CPU_TYPE_ARM => Architecture::Arm,
        _ => Architecture::Other,
    })
}

fn of_pe<Headers: ImageNtHeaders>(head: &[u8]) -> Option<Architecture> {
    let mut offset = pe::ImageDosHeader::parse(head).ok()?.nt_headers_offset().into();
    let (headers, _) = Headers::parse(head, &mut offset).ok()?;
    Some(match headers.file_header().machine.get(LittleEndian) {
        pe::IMAGE_FILE_MACHINE_AMD64 => Architecture::X64,
        pe::IMAGE_FILE_MACHINE_I386 => Architecture::Ia32,
        pe::IMAGE_FILE_MACHINE_ARM64 => Architecture::Arm64,
        pe::IMAGE_FILE_MACHINE_ARMNT => Architecture::Arm,
        _ => Architecture::Other,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Identifies a file of zeros with the given bytes at the given offsets.
    fn named(parts: &[(usize, &[u8])]) -> Option<String> {
        let mut head = [0; 2 * HEAD_BYTES];
        for (offset, bytes) in parts {
            head[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
        identify(&head).map(|executable| executable.to_string())
    }

    #[test]
    fn elf_of_each_architecture() {
        for (class, machine, name) in [
            (2, 62, "x64"),
            (1, 3, "ia32"),
            (2, 183, "arm64"),
            (1, 40, "arm"),
            (2, 21, "ppc64"),
            (2, 22, "s390x"),
            (2, 243, "riscv64"),
            (2, 258, "loong64"),
            (2, 2, "other"),
        ] {
            let named = named(&[(0, b"\x7fELF"), (4, &[class, 1, 1]), (18, &u16::to_le_bytes(machine))]);
            assert_eq!(named, Some(format!("elf {name}")));
        }
    }

    #[test]
    fn mach_o_thin_and_universal() {
        for (head, name) in [
            (b"\xcf\xfa\xed\xfe\x0c\0\0\x01", "arm64"),
            (b"\xcf\xfa\xed\xfe\x07\0\0\x01", "x64"),
            (b"\xce\xfa\xed\xfe\x07\0\0\0", "ia32"),
            (b"\xce\xfa\xed\xfe\x0c\0\0\0", "arm"),
            (b"\xca\xfe\xba\xbe\0\0\0\x02", "universal"),
            (b"\xca\xfe\xba\xbf\0\0\0\x02", "universal"),
        ] {
            assert_eq!(named(&[(0, head)]), Some(format!("mach-o {name}")));
        }
    }

    #[test]
    fn pe_of_each_architecture() {
        for (machine, bits, name) in [
            (b"\x64\x86", 2, "x64"),
            (b"\x4c\x01", 1, "ia32"),
            (b"\x64\xaa", 2, "arm64"),
            (b"\xc4\x01", 1, "arm"),
        ] {
            let named = named(&[
                (0, b"MZ"),
                (60, &[64]),
                (64, b"PE"),
                (68, machine),
                (84, &[240]),
                (88, &[0x0b, bits]),
            ]);
            assert_eq!(named, Some(format!("pe {name}")));
        }
    }

    #[test]
    fn lookalikes_are_not_native() {
        let java_class: &[u8] = b"\xca\xfe\xba\xbe\0\0\0\x2d";
        for head in [java_class, b"\x7fELF\necho hello", b"MZ is a country code", b""] {
            assert_eq!(named(&[(0, head)]), None, "{head:?}");
        }
    }
}
