//! npm's version ranges, respelled for `semver`, whose comparators mean the same.
//!
//! A plugin's `pluginApi` only looks like one: OpenClaw gives the same text another meaning, so
//! `plugin::range` cannot judge a dependency, nor this module a plugin.

use semver::{Comparator, Version, VersionReq};

/// Longest first, so that `>=` is not read as `>`.
const OPERATORS: [&str; 8] = [">=", "<=", "~>", ">", "<", "=", "^", "~"];

/// Whether a version is in a range, or nothing if the text is not a range.
pub(super) fn admits(range: &str, version: &Version) -> Option<bool> {
    // npm lets a bare star take a prerelease, when that is all there is.
    if matches!(range.trim(), "" | "*") {
        return Some(true);
    }
    range.split("||").try_fold(false, |found, all_of| Some(found | requirement(all_of)?.matches(version)))
}

fn requirement(text: &str) -> Option<VersionReq> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let words = match words[..] {
        [low, "-", high] => vec![">=", low, "<=", high],
        _ => words,
    };
    let mut words = words.into_iter();
    let mut comparators = Vec::new();
    while let Some(word) = words.next() {
        let operator = OPERATORS.into_iter().find(|it| word.starts_with(it)).unwrap_or("");
        let operand = if word == operator { words.next()? } else { &word[operator.len()..] };
        comparators.extend(comparator(operator, operand.trim_start_matches(['=', 'v']))?);
    }
    Some(VersionReq { comparators })
}

/// The inner value is absent if the operand is all wildcard, and so demands nothing.
fn comparator(operator: &str, operand: &str) -> Option<Option<Comparator>> {
    let fixed: Vec<&str> = operand.splitn(3, '.').take_while(|it| !matches!(*it, "x" | "X" | "*")).collect();
    let text = match operator {
        "<" | ">" if fixed.is_empty() => "<0.0.0-0".to_owned(),
        _ if fixed.is_empty() => return Some(None),
        "" => format!("={}", fixed.join(".")),
        "~>" => format!("~{}", fixed.join(".")),
        _ => format!("{operator}{}", fixed.join(".")),
    };
    text.parse().ok().map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form_as_npm_does() {
        for (range, inside, outside) in [
            ("1.2.3", "1.2.3", "1.2.4"),
            ("v1.2", "1.2.9", "1.3.0"),
            ("1.x.x", "1.9.0", "2.0.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("~> 1.2.3", "1.2.9", "1.3.0"),
            (">= 2.1.2 < 3", "2.9.0", "3.0.0"),
            ("1.2 - 2.3", "2.3.9", "2.4.0"),
            ("^1 || ^3.0.0-rc.1", "3.0.0-rc.2", "2.0.0"),
            ("^1.0.0", "1.1.0", "1.1.0-rc.1"),
            ("x", "9.0.0", "9.0.0-rc.1"),
            ("1.0.0-linux.x", "1.0.0-linux.x", "1.0.0"),
        ] {
            let admits = |version: &str| admits(range, &version.parse().unwrap());
            assert_eq!((admits(inside), admits(outside)), (Some(true), Some(false)), "{range}");
        }
        for other in ["latest", "github:a/b", "file:..", ">=", "1.2.3.4", "v"] {
            assert_eq!(admits(other, &Version::new(1, 2, 3)), None, "{other}");
        }
    }
}
