//! The Node flags that start a command under the load guard.
//!
//! The guard travels inside an `--import data:` argument, so there is no file for another user to
//! alter, no folder that must be writable, and nothing to clean up.

use serde_json::{Value, json};

const PRELOAD: &str = include_str!("guard/preload.mjs");
const GUARD: &str = include_str!("guard/guard.cjs");

/// How the guard recognises its own flags in `process.execArgv`.
const PREFIX: &str = "--import=data:text/javascript,/*treeseal";

/// The longest argument that a program can be given: Linux's `MAX_ARG_STRLEN`, less the closing NUL.
pub(crate) const MAX_ARGUMENT_BYTES: usize = 128 * 1024 - 1;

/// The flags that go before the entrypoint. `folders` are the real paths that may supply modules.
pub(crate) fn arguments(folders: &[&str], trace: bool) -> Vec<String> {
    let settings = json!({ "covered": trie(folders), "source": compact(GUARD), "trace": trace });
    let script = format!("const SETTINGS={settings};{}", compact(PRELOAD));
    vec![
        format!("{PREFIX}*/{}", url_escaped(&script)),
        // A Node that predates `--import` cannot run the version check. It stops at these flags as
        // bad options and quotes them, so its last words are the version needed.
        format!("{PREFIX}: the load guard needs Node 20.6 or later*/"),
    ]
}

/// The folders as nested objects, with `true` where everything below is covered. A key is a path
/// component with its slash, so that no folder's name can be taken for `__proto__` or `toString`.
fn trie(folders: &[&str]) -> Value {
    let mut root = json!({});
    for folder in folders {
        let mut node = &mut root;
        for component in folder.split('/').filter(|component| !component.is_empty()) {
            if *node == true {
                break;
            }
            node = &mut node[format!("/{component}")];
        }
        *node = json!(true);
    }
    root
}

/// A script without indentation and whole-line comments, since `ps` shows all of it.
fn compact(script: &str) -> String {
    let is_comment = |line: &str| {
        ["//", "* ", "*/"].iter().any(|mark| line.starts_with(mark))
            || matches!(line, "" | "*" | "/**")
            || (line.starts_with("/*") && line.ends_with("*/"))
    };
    let code: Vec<&str> = script.lines().map(str::trim).filter(|line| !is_comment(line)).collect();
    code.join("\n")
}

/// Escapes only what a `data:` URL would misread, so that the script stays legible.
fn url_escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for byte in text.bytes() {
        if matches!(byte, b' '..=b'~') && !b"%#?".contains(&byte) {
            escaped.push(char::from(byte));
        } else {
            escaped.push_str(&format!("%{byte:02X}"));
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trie_keeps_the_outermost_folders_in_any_order() {
        let mut folders = ["/a/b/node_modules/d", "/a/b-c", "/e", "/a/b"];
        let expected = json!({ "/a": { "/b": true, "/b-c": true }, "/e": true });
        assert_eq!(trie(&folders), expected);
        folders.reverse();
        assert_eq!(trie(&folders), expected);
    }

    #[test]
    fn no_folders_cover_nothing_and_the_root_covers_everything() {
        assert_eq!(trie(&[]), json!({}));
        assert_eq!(trie(&["/a", "/", "/b"]), json!(true));
    }

    #[test]
    fn a_large_pnpm_store_fits_in_one_argument() {
        let store = "/home/someone/.local/share/pnpm/global/5/node_modules/.pnpm";
        let folders: Vec<String> =
            (0..1800).map(|n| format!("{store}/package-{n}@1.2.3/node_modules/package-{n}")).collect();
        let folders: Vec<&str> = folders.iter().map(String::as_str).collect();
        assert!(arguments(&folders, false).iter().all(|flag| flag.len() <= MAX_ARGUMENT_BYTES));
    }
}
