//! The entry points in package.json, resolved as OpenClaw's installer resolves them.

use serde_json::Value;

use super::folder::Folder;
use super::shape::Shape::{self, List, Name, Open, Several};
use super::shape::{items, name, optional, required};

const ENTRIES: Shape = Open(&[required(
    "openclaw",
    Open(&[
        required("extensions", Several(&Name)),
        optional("runtimeExtensions", List(&Name)),
        optional("setupEntry", Name),
        optional("runtimeSetupEntry", Name),
    ]),
)]);

/// A path from package.json, with the field that holds it.
struct Entry<'a> {
    field: String,
    path: &'a str,
}

pub(super) fn faults(folder: &mut Folder, package: &Value) -> Vec<String> {
    let mut faults = ENTRIES.faults(package, "");
    let block = &package["openclaw"];
    let (sources, built) = (items(&block["extensions"]), items(&block["runtimeExtensions"]));
    if !built.is_empty() && built.len() != sources.len() {
        faults.push(format!(
            "openclaw.runtimeExtensions lists {} and openclaw.extensions {}; they pair by position",
            built.len(),
            sources.len()
        ));
    }
    let field = |key: &str| Entry::new(key, &block[key]);
    let item = |key: &str, index: usize| Entry::new(&format!("{key}[{index}]"), &block[key][index]);
    if field("setupEntry").is_none() && field("runtimeSetupEntry").is_some() {
        faults.push("openclaw.runtimeSetupEntry needs openclaw.setupEntry".to_owned());
    }

    // npm does not publish a private package, and the host runs a local one from its source.
    let published = package["private"] != true;
    let extensions = (0..sources.len()).map(|i| (item("extensions", i), item("runtimeExtensions", i)));
    for (source, built) in extensions.chain([(field("setupEntry"), field("runtimeSetupEntry"))]) {
        faults.extend(source.and_then(|source| source.resolve(folder, built, published).err()));
    }
    faults
}

impl<'a> Entry<'a> {
    fn new(field: &str, value: &'a Value) -> Option<Self> {
        Some(Self { field: format!("openclaw.{field}"), path: name(value)? })
    }

    /// Finds the file that the host would load for this source entry.
    fn resolve(&self, folder: &mut Folder, built: Option<Entry>, published: bool) -> Result<(), String> {
        let present = self.exists(folder)?;
        if let Some(built) = built {
            return if built.exists(folder)? { Ok(()) } else { Err(built.fault("does not exist")) };
        }
        let outputs = usual_outputs(self.path);
        for path in &outputs {
            if (Entry { field: format!("the build of {}", self.field), path }).exists(folder)? {
                return Ok(());
            }
        }
        match outputs.first() {
            _ if !present => Err(self.fault("does not exist")),
            Some(output) if published => {
                Err(self
                    .fault(&format!("is TypeScript, and the package has no build of it, such as {output:?}")))
            }
            _ => Ok(()),
        }
    }

    /// Whether the file is there. Anything else in its place is a fault.
    fn exists(&self, folder: &mut Folder) -> Result<bool, String> {
        folder.locate(self.path).map(|file| file.is_some()).map_err(|why| self.fault(&why))
    }

    fn fault(&self, predicate: &str) -> String {
        format!("{}, {:?}, {predicate}", self.field, self.path)
    }
}

/// Where the host looks for the build of a TypeScript entry, in its order. Empty for JavaScript.
fn usual_outputs(entry: &str) -> Vec<String> {
    let entry = entry.replace('\\', "/");
    let Some((stem, extension)) = entry.rsplit_once('.') else { return Vec::new() };
    let extensions = match &*extension.to_ascii_lowercase() {
        "ts" | "tsx" => ["js", "mjs", "cjs"],
        "mts" => ["mjs", "js", "cjs"],
        "cts" => ["cjs", "js", "mjs"],
        _ => return Vec::new(),
    };
    let relative = stem.strip_prefix("./").unwrap_or(stem);
    let in_dist = relative.strip_prefix("src/").into_iter().chain([relative]);
    let stems = in_dist.map(|stem| format!("./dist/{stem}")).chain([stem.to_owned()]);
    stems.flat_map(|stem| extensions.map(|extension| format!("{stem}.{extension}"))).collect()
}
