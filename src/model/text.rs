//! Makes untrusted text safe to show.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// Letters and symbols that are drawn as a space: the Hangul fillers and the empty Braille cell.
const BLANKS: [char; 5] = ['\u{115f}', '\u{1160}', '\u{2800}', '\u{3164}', '\u{ffa0}'];

/// Escapes what could forge a line, drive a terminal or reverse the direction of text.
///
/// That includes a run of spaces, which could forge a table's columns, or a line once it wraps.
///
/// ```
/// assert_eq!(treeseal::text::printable("café\n\x1b[2J").to_string(), r"café\n\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    // A mark that follows a space has nothing to sit on, and is escaped as the start of a part.
    for part in text.split_inclusive(['"', '\'', ' ']) {
        let unquoted = part.trim_end_matches(['"', '\'']);
        for c in unquoted.escape_debug() {
            if BLANKS.contains(&c) || (c == ' ' && shown.ends_with(' ')) {
                shown.extend(c.escape_unicode());
            } else {
                shown.push(c);
            }
        }
        shown.push_str(&part[unquoted.len()..]);
    }
    shown
}

/// Rewrites serialised JSON in ASCII, so that it is as safe to show as it is to parse.
pub fn ascii_json(json: &str) -> Cow<'_, str> {
    if json.bytes().all(|byte| byte < 0x7f) {
        return Cow::Borrowed(json);
    }
    let mut ascii = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(char::from(byte)),
            _ => write!(ascii, "\\u{unit:04x}").expect("a String takes any text"),
        }
    }
    Cow::Owned(ascii)
}

/// A number with its thousands grouped: `47,516`.
pub fn grouped(number: u64) -> impl fmt::Display {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A length of time in seconds, in its largest whole unit: `3 days`.
pub fn span(seconds: u64) -> String {
    let units = [(2 * 86_400, 86_400, "day"), (3600, 3600, "hour"), (0, 60, "minute")];
    let (_, length, unit) = units.into_iter().find(|(from, ..)| seconds >= *from).expect("the last fits any");
    format!("{} {unit}{}", grouped(seconds / length), if seconds / length == 1 { "" } else { "s" })
}

/// Quotes a word for help that a user may paste into a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "@%+=:,./_-".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return Cow::Borrowed(word);
    }
    Cow::Owned(format!("'{}'", word.replace('\'', r#"'"'"'"#)))
}

/// The first `max` characters, with an ellipsis if there were more.
pub(crate) fn clipped(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_escapes_controls_and_keeps_language() {
        assert_eq!(printable("a\u{202e}b\u{2028}\u{9b}\r\\"), r"a\u{202e}b\u{2028}\u{9b}\r\\");
        assert_eq!(printable("it's \"日本語\" cafe\u{301}"), "it's \"日本語\" cafe\u{301}");
    }

    #[test]
    fn printable_leaves_no_padding() {
        assert_eq!(printable("a b   c\u{3164}\u{a0} \u{fe0f} "), r"a b \u{20} c\u{3164}\u{a0} \u{fe0f} ");
    }

    #[test]
    fn ascii_json_parses_to_the_same_value() {
        let text = "é\u{7f}\u{202e}😀\n";
        let json = ascii_json(&serde_json::to_string(text).unwrap()).into_owned();
        assert!(json.bytes().all(|byte| (0x20..0x7f).contains(&byte)), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }

    #[test]
    fn numbers_and_words() {
        assert_eq!([999, 1000, 4_000_017].map(|n| grouped(n).to_string()), ["999", "1,000", "4,000,017"]);
        assert_eq!(["@a/b", "$(id)", "it's", ""].map(shell_word), ["@a/b", "'$(id)'", r#"'it'"'"'s'"#, "''"]);
        assert_eq!([clipped("ééé", 2), clipped("éé", 2)], ["éé…", "éé"]);
    }
}
