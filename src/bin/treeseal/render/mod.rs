//! Results as text for people, and as documents for other tools.

mod audit;
pub mod changes;
pub mod comparison;
pub mod cyclonedx;
pub mod findings;
pub mod report;
pub mod review;
pub mod sarif;
pub mod style;
pub mod trace;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

/// What a URI's path cannot hold as it is.
const PATH_ESCAPES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
