use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

pub(crate) const LOAD: u32 = 0xc;
pub(crate) const LOAD_WEAK: u32 = 0x8000_0018;
pub(crate) const RPATH: u32 = 0x8000_001c;
pub(crate) const LOADER: u32 = 0xe;
const ENVIRONMENT: u32 = 0x27;

/// A 64-bit Mach-O file of load commands that each hold one string.
pub(crate) fn mach_o(commands: &[(u32, &str)]) -> Vec<u8> {
    let mut table = Vec::new();
    for (command, string) in commands {
        let size = (24 + string.len() + 1).next_multiple_of(8);
        let end = table.len() + size;
        table.extend([*command, size as u32, 24, 0, 0, 0].map(u32::to_le_bytes).concat());
        table.extend(string.bytes());
        table.resize(end, 0);
    }
    let header = [0xfeed_facf, 0x0100_000c, 0, 2, commands.len() as u32, table.len() as u32, 0, 0];
    [header.map(u32::to_le_bytes).concat(), table].concat()
}

fn fat(slices: &[Vec<u8>]) -> Vec<u8> {
    let mut words = vec![0xcafe_babe, slices.len() as u32];
    let mut offset = 8 + 20 * slices.len() as u32;
    for slice in slices {
        words.extend([0, 0, offset, slice.len() as u32, 0]);
        offset += slice.len() as u32;
    }
    words.into_iter().flat_map(u32::to_be_bytes).chain(slices.concat()).collect()
}

fn parse(bytes: &[u8], format: Format) -> Result<Linkage, Error> {
    read(Cursor::new(bytes), format)
}

fn both_slices() -> Vec<u8> {
    fat(&[
        mach_o(&[(LOADER, "/usr/lib/dyld"), (LOAD, "@rpath/a"), (RPATH, "@loader_path")]),
        mach_o(&[(LOAD, "@rpath/a"), (LOAD_WEAK, "/b")]),
    ])
}

#[test]
fn a_fat_file_asks_for_what_any_slice_does() {
    let linkage = parse(&both_slices(), Format::MachO).unwrap();
    assert_eq!(linkage.loader.unwrap(), "/usr/lib/dyld");
    assert_eq!(linkage.needs, ["@rpath/a", "/b"]);
    assert_eq!(linkage.rpath, ["@loader_path"]);
    assert_eq!(parse(&both_slices(), Format::Elf), Err(Error::Foreign));
}

#[test]
fn hostile_mach_o_is_refused() {
    let names: Vec<String> = (0..=MAX_NAMES).map(|n| n.to_string()).collect();
    let loads: Vec<_> = names.iter().map(|name| (LOAD, name.as_str())).collect();
    assert_eq!(parse(&mach_o(&loads[1..]), Format::MachO).unwrap().needs.len(), MAX_NAMES);
    for (bytes, named) in [
        (mach_o(&loads), "more than 256"),
        (mach_o(&[(ENVIRONMENT, "DYLD_LIBRARY_PATH=/tmp")]), "LC_DYLD_ENVIRONMENT"),
        (mach_o(&[(LOAD, &"a".repeat(1 << 20))]), "too large"),
        (fat(&vec![mach_o(&[]); 17]), "too many"),
        (fat(&[fat(&[mach_o(&[])])]), "not built for"),
    ] {
        let error = parse(&bytes, Format::MachO).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn the_cache_gives_every_folder_of_exactly_that_name() {
    let cache =
        b"glibc-ld.so.cache1.1\0\0\x80/opt/a/libx.so\0/lib/alibx.so\0/lib/libx.so.1\0libx.so\0/lib/libx.so\0";
    assert_eq!(cached_folders(cache, "libx.so").collect::<Vec<_>>(), ["/opt/a", "/lib"]);
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_cut_mach_o_is_an_error(length in 0..both_slices().len()) {
        prop_assert!(parse(&both_slices()[..length], Format::MachO).is_err());
    }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64", target_endian = "little"))]
mod linux {
    use super::*;

    const SEGMENTS: usize = 64;
    const SEGMENT_BYTES: usize = 56;

    fn program() -> Vec<u8> {
        let folders = std::env::var_os("PATH").unwrap();
        std::env::split_paths(&folders).find_map(|folder| std::fs::read(folder.join("true")).ok()).unwrap()
    }

    fn segment(program: &[u8], kind: u32) -> usize {
        (SEGMENTS..).step_by(SEGMENT_BYTES).find(|&at| program[at..][..4] == kind.to_le_bytes()).unwrap()
    }

    /// Counts the bytes that are read.
    struct Meter<'a>(Cursor<Vec<u8>>, &'a mut usize);

    impl Read for Meter<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(buffer).inspect(|count| *self.1 += count)
        }
    }

    impl Seek for Meter<'_> {
        fn seek(&mut self, to: std::io::SeekFrom) -> std::io::Result<u64> {
            self.0.seek(to)
        }
    }

    #[test]
    fn what_the_kernel_would_not_start_is_refused() {
        let loader_size = segment(&program(), 3) + 32;
        for (offset, bytes, named) in [
            (4, &[1][..], "not built for"),
            (5, &[2], "not built for"),
            (16, &[1], "neither a program"),
            (16, &[4], "neither a program"),
            (18, &[2, 0], "not built for"),
            (32, &[0xff; 7], "program header"),
            (54, &[55], "program header"),
            (56, &[0, 0], "nothing to load"),
            (56, &[0xff, 0xff], "too many program headers"),
            (loader_size, &[1], "its loader"),
            (loader_size, &[5], "its loader"),
            (loader_size, &[0xff; 5], "its loader"),
        ] {
            let mut program = program();
            program[offset..][..bytes.len()].copy_from_slice(bytes);
            let error = parse(&program, Format::Elf).unwrap_err().to_string();
            assert!(error.contains(named), "at {offset}: {error}");
        }
    }

    #[test]
    fn the_dynamic_table_is_found_as_the_loader_finds_it() {
        let mut program = program();
        let honest = parse(&program, Format::Elf).unwrap();
        assert!(honest.needs.iter().any(|name| name.starts_with("libc.")), "{honest:?}");

        // Its stated offset and size, and the section headers, are all ignored.
        let table = segment(&program, 2);
        for field in [table + 8, table + 32, 40] {
            program[field..][..8].fill(0);
        }
        assert_eq!(parse(&program, Format::Elf).unwrap(), honest);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn damaged_headers_cause_no_panic_and_no_large_read(
            edits in prop::collection::vec((0..SEGMENTS + 13 * SEGMENT_BYTES, any::<u8>()), 0..8),
        ) {
            let mut program = program();
            program.resize(program.len() + (1 << 20), 1);
            edits.into_iter().for_each(|(offset, byte)| program[offset] = byte);
            let mut bytes_read = 0;
            drop(read(Meter(Cursor::new(program), &mut bytes_read), Format::Elf));
            prop_assert!(bytes_read < 32 << 10, "{bytes_read}");
        }
    }
}
