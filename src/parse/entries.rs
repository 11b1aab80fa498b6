//! A catalogue file: a JSON5 list of entries.

use crate::model::entry::{Entry, Place};
use crate::model::text::{clipped, printable};

/// The most bytes in a catalogue file. The built-in one, with 16 entries, has 7 kB.
pub const MAX_BYTES: usize = 256 << 10;

/// Enough to show a long value with the place where it stands.
const MAX_ERROR_CHARS: usize = 600;

/// Text that is not a catalogue. It is safe to show.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", printable(&clipped(.0, MAX_ERROR_CHARS)))]
pub struct InvalidCatalogue(String);

/// Reads a catalogue file. One that holds only comments has no entries.
///
/// ```
/// let entries = treeseal::catalogue::parse("[{ commands: ['acme'], package: '@acme/cli' }]")?;
/// assert_eq!(entries[0].declaration().package_name.as_str(), "@acme/cli");
/// # Ok::<(), treeseal::catalogue::InvalidCatalogue>(())
/// ```
///
/// # Errors
/// If the text is too long, or is not a list of whole entries.
pub fn parse(text: &str) -> Result<Vec<Entry>, InvalidCatalogue> {
    if text.len() > MAX_BYTES {
        return Err(InvalidCatalogue(format!("is larger than the {} KiB that it may be", MAX_BYTES >> 10)));
    }
    let entries: Option<Vec<Entry>> =
        jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
            .map_err(|error| InvalidCatalogue(error.to_string()))?;
    let entries = entries.unwrap_or_default();
    for entry in &entries {
        if entry.unpack.is_some() && !entry.set_env.values().any(|value| value.names(Place::Unpacked)) {
            return Err(InvalidCatalogue(format!(
                "the entry for {} has `unpack`, but nothing in its `setEnv` sends it to `$UNPACKED`",
                entry.package
            )));
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = "[{ commands: ['a'], package: 'a', removeEnv: ['A_BIN'], setEnv: { A_HOME: '$UNPACKED' }, \
                         before: '2.0.0', unpack: { folder: 'pkg', ignore: ['lock.*'] }, }]";

    #[test]
    fn reads_a_file_as_people_save_it() {
        let saved = format!("\u{feff}// ours\r\n{} /* end */\r\n", ENTRY.replace(", ", ",\r\n\t"));
        assert_eq!(parse(&saved).unwrap(), parse(ENTRY).unwrap());
        assert_eq!(parse("// none yet\n").unwrap(), []);
    }

    #[test]
    fn an_error_names_the_cause() {
        for (from, to, named) in [
            ("removeEnv", "removeenv", "`removeenv`"),
            ("['a']", "['../a']", "`../a` is not the name of a file"),
            ("'pkg'", "'..'", "`..` is not the name of a file"),
            ("'A_BIN'", "'A=1'", "`A=1` is not the name of a variable"),
            ("package: 'a',", "", "missing field `package`"),
            ("'2.0.0'", "'2'", "`2` is not a version"),
            ("'$UNPACKED'", "'$HOME'", "`$HOME` is none of"),
            ("'$UNPACKED'", "false", "put it in quotes"),
            ("'$UNPACKED'", "'/x'", "sends it to `$UNPACKED`"),
            ("'A_BIN'", "'\\u001b[2J'", "`\\u{1b}[2J`"),
            (ENTRY, "[7]", "a catalogue entry"),
            (ENTRY, &"[".repeat(100_000), "line 1"),
            (ENTRY, &" ".repeat(MAX_BYTES + 1), "256 KiB"),
        ] {
            let error = parse(&ENTRY.replace(from, to)).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }

    #[test]
    fn a_path_stays_text_in_an_object() {
        let entry =
            &parse("[{ package: 'a', setEnv: { PIN: { at: '$ENTRYPOINT', version: null } } }]").unwrap()[0];
        let pin = entry.set_env.values().next().unwrap();
        assert_eq!(pin.fill(|_| Some("/a\",\"b")).unwrap(), r#"{"at":"/a\",\"b","version":null}"#);
        assert_eq!(pin.fill(|_| None), None);
    }

    #[test]
    fn a_star_stands_for_a_number_alone() {
        let unpack = parse(ENTRY).unwrap().remove(0).unpack.unwrap();
        assert_eq!(
            ["lock.12", "lock.", "lock.js", "a.lock.1"].map(|it| unpack.ignore[0].matches(it)),
            [true, false, false, false]
        );
    }
}
