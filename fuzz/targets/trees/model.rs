//! The rules and docs/digests.md, in the plainest way: by path, with the kernel following the links.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use treeseal_fuzz::install::OWNER;
use treeseal_fuzz::normal;
use treeseal_fuzz::scratch::Scratch;

#[derive(Debug, Default)]
pub struct Model {
    /// Why the install must be refused.
    pub faults: Vec<String>,
    /// Whether it holds something that no installer makes, so that a refusal is fair without a fault.
    pub is_odd: bool,
    /// What the digest is the hash of.
    pub records: Vec<Vec<String>>,
    /// The size of the files in the roots.
    pub bytes: u64,
    roots: Vec<Root>,
    /// The folders of the packages that dependencies reach, in order.
    reached: Vec<PathBuf>,
    /// Files that Node could load by a dependency's name or a `main`.
    loaded: Vec<PathBuf>,
}

#[derive(Debug)]
struct Root {
    folder: PathBuf,
    label: String,
    uses: BTreeSet<[String; 4]>,
}

impl Model {
    pub fn of(scratch: &Scratch, bind_external: bool) -> Self {
        let owner = PathBuf::from(scratch.path(OWNER));
        let mut model = Self { reached: vec![owner.clone()], ..Self::default() };
        if manifest(&owner).is_none_or(|manifest| manifest["name"] != "acme") {
            model.fault(&owner, "is not the declared package");
        }
        model.add_root(&owner, "");
        let mut next = 0;
        while let Some(package) = model.reached.get(next).cloned() {
            model.follow_manifest(&package, bind_external);
            next += 1;
        }
        for file in model.loaded.clone() {
            if model.root_of(&file).is_none() {
                model.fault(&file, "can load, and is not hashed");
            }
        }
        model.record(&["treeseal-digest-1", "cli.js"]);
        (0..model.roots.len()).for_each(|index| model.record_root(index));
        model
    }

    fn follow_manifest(&mut self, package: &Path, bind_external: bool) {
        let Some(manifest) = manifest(package) else { return self.fault(package, "has a bad manifest") };
        if let Some(main) = manifest["main"].as_str().filter(|main| main.starts_with("..")) {
            // Node cancels the `..` first, and then follows the links on the way to the file.
            let file = PathBuf::from(normal(&package.join(main)));
            let folder = fs::canonicalize(file.parent().unwrap());
            self.loaded.push(folder.map_or(file.clone(), |folder| folder.join(file.file_name().unwrap())));
            self.is_odd = true;
        }
        let mut required = BTreeMap::new();
        for map in ["peerDependencies", "dependencies", "optionalDependencies"] {
            let names = manifest[map].as_object().into_iter().flat_map(|map| map.keys());
            required.extend(names.map(|name| (name, map != "optionalDependencies")));
        }
        for (name, is_required) in required {
            let places = self.places(package, name);
            if places.is_empty() && is_required {
                self.fault(package, "lacks a dependency");
            }
            places.iter().for_each(|place| self.reach(package, name, place, !is_required || bind_external));
        }
    }

    /// The folder where `import` finds a name, and the one where `require` does.
    fn places(&mut self, package: &Path, name: &str) -> Vec<PathBuf> {
        let place = |above: &Path| above.join("node_modules").join(name);
        let imported = package.ancestors().map(place).find(|place| place.is_dir());
        let mut searched = package.ancestors().filter(|above| !above.ends_with("node_modules")).map(place);
        let required = searched.find(|place| {
            let files = [place.clone(), place.with_extension("js")].into_iter().filter(|it| is_module(it));
            for file in files {
                self.loaded.push(fs::canonicalize(file).unwrap());
                self.is_odd = true;
            }
            let has_entry = |it: Value| it.get("main").or(it.get("exports")).is_some();
            place.is_dir() && (manifest(place).is_none_or(has_entry) || is_module(&place.join("index.js")))
        });
        imported.into_iter().chain(required).collect()
    }

    fn reach(&mut self, package: &Path, name: &str, place: &Path, may_leave: bool) {
        let real = fs::canonicalize(place).unwrap();
        let (source, from) = self.root_of(package).unwrap();
        if real != place && self.root_of(place).is_some() && self.root_of(&real).is_none() {
            return self.fault(place, "is a link out of a root");
        }
        if source == 0 && !may_leave && !real.starts_with(&self.roots[0].folder) {
            return self.fault(place, "is required, and outside the owner");
        }
        if self.root_of(&real).is_none() {
            self.add_root(&real, name);
        }
        let (target, folder) = self.root_of(&real).unwrap();
        if target != source {
            let label = self.roots[target].label.clone();
            self.roots[source].uses.insert([from, name.to_owned(), label, folder]);
        }
        if !self.reached.contains(&real) {
            self.reached.push(real);
        }
    }

    fn add_root(&mut self, folder: &Path, name: &str) {
        let label = match self.roots.iter().filter(|it| it.label.split('#').next() == Some(name)).count() {
            0 => name.to_owned(),
            earlier => format!("{name}#{}", earlier + 1),
        };
        self.roots.push(Root { folder: folder.to_owned(), label, uses: BTreeSet::new() });
    }

    /// The first root that holds a path, and the path there.
    fn root_of(&self, path: &Path) -> Option<(usize, String)> {
        let within = |root: &Root| Some(path.strip_prefix(&root.folder).ok()?.to_str()?.to_owned());
        self.roots.iter().enumerate().find_map(|(index, root)| Some((index, within(root)?)))
    }

    fn record_root(&mut self, index: usize) {
        let Root { folder, label, uses } = &self.roots[index];
        let folder = folder.clone();
        self.records.push(vec!["root".into(), label.clone()]);
        self.records.extend(uses.iter().map(|fields| [&["uses".into()], fields.as_slice()].concat()));
        for (path, metadata) in below(&folder) {
            let real = folder.join(&path);
            if metadata.is_symlink() {
                let text = fs::read_link(&real).unwrap().into_os_string().into_string().unwrap();
                self.judge_link(&real, &path, &text);
                self.record(&["link", &path, &text]);
            } else if metadata.is_file() {
                self.bytes += metadata.len();
                self.record(&[
                    if metadata.mode() & 0o100 == 0 { "file" } else { "exec" },
                    &path,
                    &hash(&real),
                ]);
                if metadata.mode() & 0o002 != 0 {
                    self.fault(&real, "is world-writable");
                }
            } else if !metadata.is_dir() {
                self.fault(&real, "is a special file");
            } else if fs::read_dir(&real).unwrap().next().is_none() {
                self.record(&["folder", &path]);
            }
        }
    }

    fn judge_link(&mut self, link: &Path, path: &str, text: &str) {
        let is_in_bin = Path::new(path).parent().unwrap().ends_with("node_modules/.bin");
        let target = fs::canonicalize(link).ok().filter(|it| it.is_file() && self.root_of(it).is_some());
        let Some(target) = target.filter(|_| is_in_bin && !text.starts_with('/')) else {
            return self.fault(link, "is a link that escapes, or is out of place");
        };
        let down = Path::new(text.trim_start_matches("../"));
        let is_shortest = down.iter().all(|name| name != "..")
            && text.matches("..").count() < path.split('/').count()
            && target.as_os_str() == normal(&link.with_file_name(text)).as_str();
        self.is_odd |= !is_shortest;
    }

    fn record(&mut self, fields: &[&str]) {
        self.records.push(fields.iter().map(|&field| field.to_owned()).collect());
    }

    fn fault(&mut self, path: &Path, why: &str) {
        self.faults.push(format!("{path:?} {why}"));
    }
}

/// What `b3sum` prints for a package's own files, hashed.
pub fn package_digest(folder: &Path) -> String {
    let mut listing = String::new();
    for (path, metadata) in below(folder) {
        if metadata.is_file() && !Path::new(&path).starts_with("node_modules") {
            let escaped = path.replace('\\', r"\\").replace('\n', r"\n");
            let mark = if escaped == path { "" } else { r"\" };
            listing += &format!("{mark}{}  {escaped}\n", hash(&folder.join(path)));
        }
    }
    format!("blake3:{}", blake3::hash(listing.as_bytes()))
}

/// Every entry below a folder, in byte order of its path there.
pub fn below(folder: &Path) -> BTreeMap<String, Metadata> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, metadata) = (entry.file_name().into_string().unwrap(), entry.metadata().unwrap());
        if metadata.is_dir() {
            all.extend(below(&entry.path()).into_iter().map(|(path, it)| (format!("{name}/{path}"), it)));
        }
        all.insert(name, metadata);
    }
    all
}

/// A folder's manifest: null if it has none, and nothing if it has a bad one.
fn manifest(folder: &Path) -> Option<Value> {
    let file = folder.join("package.json");
    match file.symlink_metadata() {
        Err(_) => Some(Value::Null),
        Ok(it) if it.is_file() => {
            serde_json::from_slice(&fs::read(file).unwrap()).ok().filter(Value::is_object)
        }
        Ok(_) => None,
    }
}

/// Node tries to load whatever is not a folder.
fn is_module(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| !it.is_dir())
}

fn hash(file: &Path) -> String {
    blake3::hash(&fs::read(file).unwrap()).to_string()
}
