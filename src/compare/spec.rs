//! The text after a dependency's name, read as npm reads it.
//!
//! A plugin's `pluginApi` only looks like such a range: OpenClaw gives the same text another meaning,
//! so `plugin::range` cannot judge a dependency, nor this module a plugin.

use nodejs_semver::Range;
use semver::Version;

use super::release::looks_like_a_file;

/// A real range has a few dozen characters. Parsing a longer one can take quadratic time.
const MAX_RANGE_BYTES: usize = 1024;

pub(super) struct Spec<'a> {
    /// The package that `npm:NAME@…` puts under the dependency's name.
    pub alias: Option<&'a str>,
    pub choice: Choice,
}

/// Which releases a spec leaves an installer to choose from.
pub(super) enum Choice {
    /// A tag can name any release. A bare star takes a prerelease, when that is all there is.
    Any,
    Range(Range),
    /// A git repository, URL or file, or nothing that npm understands.
    Elsewhere,
}

impl<'a> Spec<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let target = text.split_at_checked(4).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("npm:"));
        let Some((_, target)) = target else { return Self { alias: None, choice: Choice::parse(text) } };
        let at = target.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
        let (name, choice) = at.map_or((target, ""), |at| (&target[..at], &target[at + 1..]));
        Self { alias: Some(name), choice: Choice::parse(choice) }
    }
}

impl Choice {
    fn parse(text: &str) -> Self {
        // npm looks for a source first, as a loose range may hold any word.
        let is_source = text.starts_with('.') || text.contains([':', '/']) || looks_like_a_file(text);
        let text = text.trim();
        if is_source || text.len() > MAX_RANGE_BYTES {
            return Self::Elsewhere;
        }
        let is_tag = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte));
        match Range::parse(without_bare_wildcards(text)) {
            _ if matches!(text, "" | "*") => Self::Any,
            Ok(range) => Self::Range(range),
            Err(_) if is_tag => Self::Any,
            Err(_) => Self::Elsewhere,
        }
    }

    /// Whether a registry could answer with this version.
    pub(super) fn admits(&self, version: &Version) -> bool {
        match self {
            Self::Any => true,
            Self::Range(range) => version.to_string().parse().is_ok_and(|version| range.satisfies(&version)),
            Self::Elsewhere => false,
        }
    }
}

/// `nodejs_semver` takes the wildcard in `<=*` for a zero. To npm, `<*` and `>*` admit nothing, and any
/// other operator before one admits everything.
fn without_bare_wildcards(range: &str) -> String {
    let spaced = range.replace("||", " || ");
    let mut words = spaced.split_whitespace();
    let mut respelled = Vec::new();
    while let Some(word) = words.next() {
        let operator = &word[..word.find(|c| !"<=>".contains(c)).unwrap_or(word.len())];
        let operand =
            if operator == word { words.next().unwrap_or_default() } else { &word[operator.len()..] };
        let is_bare = matches!(operand.trim_start_matches('v').split('.').next(), Some("x" | "X" | "*"));
        respelled.push(match operator {
            "<" | ">" if is_bare => "<0.0.0-0".to_owned(),
            _ if is_bare => "*".to_owned(),
            _ => format!("{operator}{operand}"),
        });
    }
    respelled.join(" ")
}

#[cfg(test)]
mod tests;
