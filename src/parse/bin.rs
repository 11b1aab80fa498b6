//! The commands that a manifest publishes, read as npm reads them.

use std::collections::BTreeMap;

use super::json::Json;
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
    pub(crate) fn new(package_name: Option<&str>, bin: Option<Json>, folder: Option<&str>) -> Self {
        let mut targets = BTreeMap::new();
        let mut publish = |name: &str, target: &str| {
            let (name, target) = (clamp(&name.replace(':', "/")), clamp(target));
            if !name.is_empty() && !target.is_empty() {
                targets.insert(path::basename(&name).to_owned(), target);
            }
        };
        if let Some((name, target)) = package_name.zip(bin.and_then(Json::text)) {
            publish(name, &target);
        }
        for target in bin.and_then(Json::items).into_iter().flatten().filter_map(Json::text) {
            publish(&target, &target);
        }
        // A repeated key stays in its first place and takes its last value.
        let object = bin.and_then(Json::object).unwrap_or_default();
        let mut last = BTreeMap::from_iter(object.iter());
        for (name, _) in object.iter() {
            if let Some(target) = last.remove(name).and_then(Json::text) {
                publish(name, &target);
            }
        }
        match folder {
            Some(folder) if targets.is_empty() && !folder.is_empty() => Self::Folder(clamp(folder)),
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
    use crate::parse::json::Object;

    #[test]
    fn every_form_that_npm_accepts() {
        for (bin, name, target) in [
            (json!("./bin/cli.js"), "cli", "bin/cli.js"),
            (json!(["bin/run.js", 1]), "run.js", "bin/run.js"),
            (json!({"../x/acme": "../../bin\\cli.js", "..": "a", "b": "..", "c": 1}), "acme", "bin/cli.js"),
            (json!({"c:acme": "/cli.js"}), "acme", "cli.js"),
        ] {
            let manifest = json!({ "bin": bin }).to_string();
            let bin =
                Bin::new(Some("@acme/cli"), Object::parse(&manifest).unwrap().get("bin"), Some("tools"));
            assert_eq!(bin, Bin::Targets([(name.into(), target.into())].into()));
        }
    }

    #[test]
    fn a_folder_publishes_all_but_its_hidden_files() {
        let bin = Bin::new(None, None, Some("./bin/"));
        let files = ["bin/a", "bin/deep/a", "bin/.a", "bin/.git/a", "binary"];
        assert_eq!(files.map(|file| bin.publishes(file)), [true, true, false, false, false]);
        assert!(!Bin::new(None, None, Some("")).publishes("a"));
    }
}
