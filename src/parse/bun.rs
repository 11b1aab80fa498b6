//! Whether a program that was compiled with Bun would run scripts from the working folder.

use std::io::{Read, Seek};

use object::elf::{FileHeader64, SectionHeader64};
use object::macho::MachHeader64;
use object::read::elf::{FileHeader as _, SectionHeader as _};
use object::read::macho::{MachHeader as _, Section as _, Segment as _};
use object::{LittleEndian, ReadCache, ReadRef};

/// The last bytes of a compiled program's payload. Four bytes of flags come before them.
const TRAILER: &[u8] = b"\n---- Bun! ----\n";
/// The flag that `--no-compile-autoload-bunfig` sets.
const IGNORES_BUNFIG: u32 = 1 << 1;
/// Every flag that there was while the payload was appended to the file. Before the flags came, their
/// place held padding, which may be anything.
const EARLY_FLAGS: u32 = 0xf;

/// Bun's programs have some forty sections.
const MAX_SECTIONS: u16 = 1024;
/// Their load commands take a few kilobytes.
const MAX_COMMAND_BYTES: u32 = 256 << 10;

/// Whether a file is a program compiled with Bun that reads the working folder's `bunfig.toml`.
pub(crate) fn reads_bunfig(file: impl Read + Seek) -> bool {
    let file = &ReadCache::new(file);
    let flags_before = |end: u64| {
        let length = 4 + TRAILER.len() as u64;
        let (flags, trailer) =
            file.read_bytes_at(end.checked_sub(length)?, length).ok()?.split_first_chunk()?;
        (trailer == TRAILER).then_some(u32::from_le_bytes(*flags))
    };
    // The payload is a section that starts with its length, or else ends the file, before the file's length.
    let in_section = || {
        let start = elf_section(file).or_else(|| macho_section(file))?;
        let ends = [8, 4].into_iter().filter_map(|width| {
            let mut length = [0; 8];
            length[..width].copy_from_slice(file.read_bytes_at(start, width as u64).ok()?);
            (start + width as u64).checked_add(u64::from_le_bytes(length))
        });
        ends.filter_map(flags_before).next()
    };
    let appended =
        || flags_before(file.len().ok()?.checked_sub(8)?).map(|it| if it > EARLY_FLAGS { 0 } else { it });
    in_section().or_else(appended).is_some_and(|flags| flags & IGNORES_BUNFIG == 0)
}

/// Where the section `.bun` starts. Only its header and the names are read, however large the file is.
fn elf_section<'a>(file: impl ReadRef<'a>) -> Option<u64> {
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let count = header.e_shnum(endian).min(MAX_SECTIONS);
    let sections: &[SectionHeader64<_>] = file.read_slice_at(header.e_shoff(endian), count.into()).ok()?;
    let names = sections.get(header.shstrndx(endian, file).ok()? as usize)?.sh_offset(endian);
    let name_of = |section: &SectionHeader64<_>| {
        file.read_bytes_at(names.checked_add(section.sh_name(endian).into())?, 5).ok()
    };
    sections.iter().find(|section| name_of(section) == Some(b".bun\0")).map(|it| it.sh_offset(endian))
}

/// The same for `__bun`, from the load commands.
fn macho_section<'a>(file: impl ReadRef<'a>) -> Option<u64> {
    let header = MachHeader64::<LittleEndian>::parse(file, 0).ok()?;
    let endian = header.endian().ok().filter(|endian| header.sizeofcmds(*endian) <= MAX_COMMAND_BYTES)?;
    let commands = header.load_commands(endian, file, 0).ok()?.map_while(Result::ok);
    let segments = commands.filter_map(|command| command.segment_64().ok()?);
    let mut sections = segments.filter_map(|(segment, data)| segment.sections(endian, data).ok()).flatten();
    sections.find(|section| section.name() == b"__bun").map(|section| section.offset(endian).into())
}

/// Whether a `bunfig.toml` may have a `preload` outside every table. One in `[test]` is for `bun test`.
///
/// Bun's reader is its own, so this errs toward yes: an escape may spell the word, and a line counts
/// as a table's header only if no string or array can be open.
pub(crate) fn may_preload(bunfig: &str) -> bool {
    let mut may_be_open = false;
    for line in bunfig.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim) {
        if line.starts_with('#') && !may_be_open {
            continue;
        }
        if line.contains("preload") || line.contains('\\') {
            return true;
        }
        let header = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        if !may_be_open
            && header.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '.'))
        {
            return false;
        }
        let is_odd = |quote| line.matches(quote).count() % 2 == 1;
        may_be_open |= line.contains(['[', '{'])
            || is_odd('"')
            || is_odd('\'')
            || line.contains("\"\"\"")
            || line.contains("'''");
    }
    false
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn an_appended_payload_reads_bunfig_unless_its_flags_say_no() {
        for (flags, reads) in [(0_u32, true), (1, true), (2, false), (0xf, false), (0xaaaa_aaaa, true)] {
            let file = [b"\x7fELF", &flags.to_le_bytes()[..], TRAILER, &[0; 8]].concat();
            assert_eq!(reads_bunfig(Cursor::new(file)), reads, "{flags:x}");
        }
        assert!(!reads_bunfig(Cursor::new(b"\x7fELF")));
    }

    /// A megabyte with these bytes at these offsets, and a payload with these flags at 1,024.
    fn program(parts: &[(usize, &[u8])], flags: u8) -> Cursor<Vec<u8>> {
        let mut file = vec![0; 1 << 20];
        for (at, bytes) in [(1024, &[20][..]), (1032, &[flags]), (1036, TRAILER)].iter().chain(parts) {
            file[*at..][..bytes.len()].copy_from_slice(bytes);
        }
        Cursor::new(file)
    }

    struct Counted(Cursor<Vec<u8>>, usize);

    impl Read for Counted {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(buffer).inspect(|length| self.1 += length)
        }
    }

    impl Seek for Counted {
        fn seek(&mut self, to: std::io::SeekFrom) -> std::io::Result<u64> {
            self.0.seek(to)
        }
    }

    #[test]
    fn a_section_is_found_without_reading_the_symbols() {
        let elf: &[(usize, &[u8])] = &[
            (0, b"\x7fELF\x02\x01\x01"),
            // Four section headers at 64, of which the second has the names.
            (40, &[64]),
            (58, &[64, 0, 4, 0, 1]),
            (128 + 4, &[3]),
            (128 + 24, &[0, 2, 0, 0, 0, 0, 0, 0, 6]),
            (512, b"\0.bun"),
            // The third is a symbol table of 768 KiB, and the fourth is `.bun`.
            (192 + 4, &[2]),
            (192 + 32, &[0, 0, 12, 0, 0, 0, 0, 0, 1]),
            (256, &[1, 0, 0, 0, 1]),
            (256 + 24, &[0, 4]),
        ];
        let macho: &[(usize, &[u8])] = &[
            (0, b"\xcf\xfa\xed\xfe"),
            // One load command, which is a segment with one section.
            (16, &[1, 0, 0, 0, 152]),
            (32, &[0x19, 0, 0, 0, 152]),
            (32 + 64, &[1]),
            (104, b"__bun"),
            (104 + 48, &[0, 4]),
        ];
        for parts in [elf, macho] {
            for (flags, reads) in [(0, true), (2, false)] {
                let mut file = Counted(program(parts, flags), 0);
                assert_eq!(reads_bunfig(&mut file), reads);
                assert!(file.1 < 1024, "{} bytes were read", file.1);
            }
        }
    }

    #[test]
    fn only_a_preload_outside_every_table_counts() {
        for bunfig in [
            "preload = ['./a.js']",
            "\u{feff}smol = true\r\n'preload' = './a.js'\r\n[test]",
            "\"pre\\u006coad\" = './a.js'",
            "a = \"\"\"\n[test]\n#\"\"\" preload = './a.js'",
            "a = [\n[1]\n]\npreload = './a.js'",
        ] {
            assert!(may_preload(bunfig), "{bunfig}");
        }
        for bunfig in [
            "",
            "# no preload\nsmol = true",
            "\u{feff}[test]\r\npreload = './a.js'",
            "a = 'b'\n[install]\nx = '\\'",
        ] {
            assert!(!may_preload(bunfig), "{bunfig}");
        }
    }
}
