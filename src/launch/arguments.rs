//! Keeps a script's own arguments from Node.
//!
//! Node looks for a few of its flags in the whole command line, even after the script and after `--`,
//! and each of them can name code to load. Such an argument gets a prefix, and the load guard takes
//! that off again before the script runs. guard/arguments.cjs has the same rule.

use std::ffi::{OsStr, OsString};

const PREFIX: &str = "treeseal-literal:";
const READ_ANYWHERE: [&str; 3] =
    ["--env-file", "--experimental-config-file", "--experimental-default-config-file"];

pub(super) fn hidden(arg: &OsStr) -> OsString {
    let is_read = READ_ANYWHERE.iter().any(|flag| arg.as_encoded_bytes().starts_with(flag.as_bytes()));
    OsString::from_iter([OsStr::new(if is_read { PREFIX } else { "" }), arg])
}
