//! Removes the variables that would load outside code into a verified command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use crate::parse::node_flags::NodeOptions;

const NODE_OPTIONS: &str = "NODE_OPTIONS";

/// Names, and prefixes that end in `*`.
const LOADS_CODE: &[&str] = &[
    // The dynamic loaders, and glibc's loadable character sets.
    "LD_*",
    "DYLD_*",
    "GCONV_PATH",
    // OpenSSL's configuration can load engines and providers.
    "OPENSSL_CONF",
    "OPENSSL_CONF_INCLUDE",
    "OPENSSL_ENGINES",
    "OPENSSL_MODULES",
    // Node: other places to search, other ways to resolve, and cached bytecode in place of the source.
    "NODE_PATH",
    "NODE_PRESERVE_SYMLINKS*",
    "NODE_COMPILE_CACHE",
    "NODE_REPL_EXTERNAL_MODULE",
    // Executables compiled with Bun.
    "BUN_BE_BUN",
    "BUN_INSPECT*",
    "BUN_OPTIONS",
];

/// Cleans an environment, and returns the names of the variables and flags that it removed.
pub(super) fn scrub(env: &mut BTreeMap<OsString, OsString>) -> Vec<String> {
    let mut removed = Vec::new();
    env.retain(|name, value| {
        let loads_code = loads_code(name);
        if loads_code && !value.is_empty() {
            removed.push(name.to_string_lossy().into_owned());
        }
        !loads_code
    });

    if let Some(value) = env.remove(OsStr::new(NODE_OPTIONS)) {
        let options = NodeOptions::parse(&value.to_string_lossy());
        removed.extend(options.removed.iter().map(|flag| format!("{flag} in {NODE_OPTIONS}")));
        if !options.kept.is_empty() {
            env.insert(NODE_OPTIONS.into(), options.kept.join(" ").into());
        }
    }
    removed
}

/// A name with `=` in it would reach the command as another variable, so it goes too.
fn loads_code(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.contains(&b'=')
        || LOADS_CODE.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix.as_bytes()),
            None => name == pattern.as_bytes(),
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_what_loads_code_and_names_it_without_values() {
        let mut env: BTreeMap<OsString, OsString> = [
            ("API_KEY", "secret"),
            ("LD_LIBRARY_PATH", ""),
            ("LD_PRELOAD", "/secret.so"),
            ("NODE_OPTIONS", "--require=/secret.js --no-warnings"),
            ("NODE_PATH=/x:", "y"),
            ("NODE_PATHS", "kept"),
        ]
        .map(|(name, value)| (name.into(), value.into()))
        .into();
        assert_eq!(scrub(&mut env), ["LD_PRELOAD", "NODE_PATH=/x:", "--require in NODE_OPTIONS"]);
        assert_eq!(env.keys().collect::<Vec<_>>(), ["API_KEY", "NODE_OPTIONS", "NODE_PATHS"]);
        assert_eq!(env[OsStr::new(NODE_OPTIONS)], "--no-warnings");
    }
}
