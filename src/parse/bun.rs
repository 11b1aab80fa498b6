//! Whether a program that was compiled with Bun would run scripts from the working folder.

use std::io::{Read, Seek};

use object::{Object, ObjectSection, ReadCache, ReadRef};

/// The last bytes of a compiled program's payload. Four bytes of flags come before them.
const TRAILER: &[u8] = b"\n---- Bun! ----\n";
/// The flag that `--no-compile-autoload-bunfig` sets.
const IGNORES_BUNFIG: u32 = 1 << 1;
/// Every flag that there was while the payload was appended to the file. Before the flags came, their
/// place held padding, which may be anything.
const EARLY_FLAGS: u32 = 0xf;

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
        let (start, _) = object::File::parse(file).ok()?.section_by_name(".bun")?.file_range()?;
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
