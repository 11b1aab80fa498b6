//! The commands that a manifest publishes, read as npm reads them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::path;

/// A package's commands. Every path is relative to the package and stays inside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Bin {
    /// `bin`: targets by the name of the command.
    Targets(BTreeMap<String, String>),
    /// `directories.bin`: each file below the folder, by its own name.
    Folder(String),
}

impl Bin {
    pub(crate) fn new(package_name: Option<&str>, bin: Option<Value>, folder: Option<String>) -> Self {
        let declared: Vec<(&str, &Value)> = match &bin {
            Some(target @ Value::String(_)) => package_name.map(|name| (name, target)).into_iter().collect(),
            Some(Value::Array(targets)) => targets.iter().filter_map(|it| Some((it.as_str()?, it))).collect(),
            Some(Value::Object(targets)) => targets.iter().map(|(name, it)| (name.as_str(), it)).collect(),
            _ => Vec::new(),
        };
        let targets: BTreeMap<String, String> = declared
            .into_iter()
            .filter_map(|(name, target)| {
                let name = path::basename(&clamp(&name.replace(':', "/"))).to_owned();
                Some((name, clamp(target.as_str()?)))
            })
            .filter(|(name, target)| !name.is_empty() && !target.is_empty())
            .collect();
        match folder {
            Some(folder) if targets.is_empty() && !folder.is_empty() => Self::Folder(clamp(&folder)),
            _ => Self::Targets(targets),
        }
    }

    /// Whether npm would make a command of the file.
    pub(crate) fn publishes(&self, file: &str) -> bool {
        match self {
            Self::Targets(targets) => targets.values().any(|target| target == file),
            Self::Folder(folder) => path::within(folder, file)
                .is_some_and(|rest| !rest.split('/').any(|name| name.starts_with('.'))),
        }
    }
}

/// npm does not reject a path that climbs out of the package: it stops the climb at the root.
fn clamp(target: &str) -> String {
    path::resolve("/", &target.replace('\\', "/"))[1..].to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_form_that_npm_accepts() {
        for (bin, name, target) in [
            (json!("./bin/cli.js"), "cli", "bin/cli.js"),
            (json!(["bin/run.js", 1]), "run.js", "bin/run.js"),
            (json!({"../x/acme": "../../bin\\cli.js", "..": "a", "b": "..", "c": 1}), "acme", "bin/cli.js"),
            (json!({"c:acme": "/cli.js"}), "acme", "cli.js"),
        ] {
            let bin = Bin::new(Some("@acme/cli"), Some(bin), Some("tools".into()));
            assert_eq!(bin, Bin::Targets([(name.into(), target.into())].into()));
        }
    }

    #[test]
    fn a_folder_publishes_all_but_its_hidden_files() {
        let bin = Bin::new(None, None, Some("./bin/".into()));
        let files = ["bin/a", "bin/deep/a", "bin/.a", "bin/.git/a", "binary"];
        assert_eq!(files.map(|file| bin.publishes(file)), [true, true, false, false, false]);
        assert!(!Bin::new(None, None, Some(String::new())).publishes("a"));
    }
}
