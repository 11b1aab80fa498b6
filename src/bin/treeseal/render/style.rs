//! Colours, counts and sizes, written the same way everywhere.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use indicatif::DecimalBytes;
use treeseal::text::{grouped, printable};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTICE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// `verified` in green, or `refused` in red.
pub fn verdict(verified: bool) -> String {
    if verified { paint(GOOD, "verified") } else { paint(BAD, "refused") }
}

/// `1 file`, `47,516 files`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    DecimalBytes(bytes).to_string()
}

/// A package's name and version, safe to show.
pub fn release(name: Option<&str>, version: Option<&str>) -> String {
    format!("{} {}", printable(name.unwrap_or("(no name)")), printable(version.unwrap_or("(no version)")))
}
