//! The environment of a verified command: the caller's, less what would load outside code into it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use super::catalogued;
use super::library_path::LibraryPath;
use crate::parse::node_flags::NodeOptions;
use crate::verify::Verified;

const NODE_OPTIONS: &str = "NODE_OPTIONS";
const LD_LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// Names, and prefixes that end in `*`.
pub(super) const LOADS_CODE: &[&str] = &[
    // The dynamic loaders, and glibc's loadable character sets.
    "LD_AUDIT",
    "LD_ORIGIN_PATH",
    "LD_PRELOAD",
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

pub(super) struct Environment {
    pub variables: BTreeMap<OsString, OsString>,
    /// The names of the variables and flags that were removed, never their values.
    pub removed: Vec<String>,
    /// What the user wants kept whole.
    keep: Vec<String>,
}

/// Every change to the command's environment is a step here.
pub(super) fn prepare(verified: &Verified) -> Environment {
    let request = verified.request();
    let keep = request.options.keep_env.clone();
    let mut env = Environment { variables: request.env.clone(), removed: Vec::new(), keep };
    env.removed = catalogued::amend(verified, &mut env.variables);
    env.remove(LOADS_CODE);
    env.narrow_library_path(&LibraryPath::new(&verified.subject().libraries, request.options.limits));
    env.narrow_node_options();
    env
}

impl Environment {
    /// Removes the variables that match a pattern, unless the user keeps them.
    /// A name with `=` in it would reach the command as another variable, so it always goes.
    fn remove(&mut self, patterns: &[impl AsRef<str>]) {
        self.variables.retain(|name, value| {
            let bytes = name.as_encoded_bytes();
            let matches = |pattern: &str| match pattern.strip_suffix('*') {
                Some(prefix) => bytes.starts_with(prefix.as_bytes()),
                None => bytes == pattern.as_bytes(),
            };
            let is_kept = self.keep.iter().any(|kept| name == kept.as_str());
            let goes = bytes.contains(&b'=') || (!is_kept && patterns.iter().any(|it| matches(it.as_ref())));
            if goes && !value.is_empty() {
                self.removed.push(name.to_string_lossy().into_owned());
            }
            !goes
        });
    }

    /// Takes a variable out to be narrowed, unless the user keeps it.
    fn take(&mut self, name: &str) -> Option<String> {
        if self.keep.iter().any(|kept| kept == name) {
            return None;
        }
        Some(self.variables.remove(OsStr::new(name))?.to_string_lossy().into_owned())
    }

    fn narrow_library_path(&mut self, judge: &LibraryPath) {
        let Some(value) = self.take(LD_LIBRARY_PATH) else { return };
        // An empty entry means the working folder, but is nearly always left over from `X:$LD_LIBRARY_PATH`.
        let folders = value.split([':', ';']).filter(|folder| !folder.is_empty());
        let (kept, dropped): (Vec<_>, Vec<_>) = folders.partition(|folder| judge.keeps(folder));
        if !dropped.is_empty() {
            self.removed.push([if kept.is_empty() { "" } else { "part of " }, LD_LIBRARY_PATH].concat());
        }
        if !kept.is_empty() {
            self.variables.insert(LD_LIBRARY_PATH.into(), kept.join(":").into());
        }
    }

    fn narrow_node_options(&mut self) {
        let Some(value) = self.take(NODE_OPTIONS) else { return };
        let options = NodeOptions::parse(&value);
        self.removed.extend(options.removed.iter().map(|flag| format!("{flag} in {NODE_OPTIONS}")));
        if !options.kept.is_empty() {
            self.variables.insert(NODE_OPTIONS.into(), options.kept.join(" ").into());
        }
    }

    /// The flags that Node will find in `NODE_OPTIONS`.
    pub(super) fn node_options(&self) -> Vec<String> {
        let value = self.variables.get(OsStr::new(NODE_OPTIONS));
        value.map(|value| NodeOptions::parse(&value.to_string_lossy()).kept).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_what_loads_code_and_names_it_without_values() {
        let variables = [
            ("API_KEY", "secret"),
            ("LD_AUDIT", ""),
            ("LD_PRELOAD", "/secret.so"),
            ("LD_SDK_KEY", "secret"),
            ("NODE_OPTIONS", "--require=/secret.js --no-warnings"),
            ("NODE_PATH=/x:", "y"),
            ("NODE_PATHS", "kept"),
            ("OPENSSL_CONF", "kept"),
        ];
        let mut env = Environment {
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
            removed: Vec::new(),
            keep: vec!["OPENSSL_CONF".into(), "NODE_PATH=/x:".into()],
        };
        env.remove(LOADS_CODE);
        env.narrow_node_options();
        assert_eq!(env.removed, ["LD_PRELOAD", "NODE_PATH=/x:", "--require in NODE_OPTIONS"]);
        let left = ["API_KEY", "LD_SDK_KEY", "NODE_OPTIONS", "NODE_PATHS", "OPENSSL_CONF"];
        assert_eq!(Vec::from_iter(env.variables.keys()), left);
        assert_eq!(env.node_options(), ["--no-warnings"]);
    }
}
