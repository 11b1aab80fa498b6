//! Resolves declared dependencies as Node does, and so decides which folders are hashed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use super::Manifests;
use super::owner::Owner;
use crate::fs::{Fault, Found, Trail};
use crate::model::code::Code;
use crate::model::entry::FileName;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Use;
use crate::model::limits::charge;
use crate::model::name::PackageName;
use crate::model::path::{self, InnerPath, NODE_MODULES, RealPath, TypedPath};
use crate::model::request::Request;
use crate::parse::manifest::{MANIFEST, Manifest, Need, Nodes, climbs_as_url};

/// What CommonJS tries after a path.
const EXTENSIONS: [&str; 3] = [".js", ".json", ".node"];
/// Linux's `PATH_MAX`. A `main` is resolved once for each link to its package.
const MAX_MAIN_BYTES: u64 = 4096;

/// A folder to hash whole, or one file to hash alone.
pub(crate) struct Covered {
    pub found: Found,
    /// See [`Root::label`](crate::model::inventory::Root::label).
    pub label: String,
    pub uses: BTreeSet<Use>,
    /// Names of regular files that are no part of it, such as the locks of a running program.
    pub litter: Vec<FileName>,
}

/// A declared dependency, and one package that it can load.
pub(crate) struct Dependency {
    pub from: RealPath,
    #[cfg_attr(not(feature = "compare"), allow(dead_code))]
    pub name: PackageName,
    pub to: RealPath,
}

/// All that a package's declarations lead to.
pub(crate) struct Reach {
    /// The owner's root, then the roots outside it that its dependencies reach, breadth first.
    pub roots: Vec<Covered>,
    /// In the order in which they resolved, so a name's nearest package comes first.
    pub dependencies: Vec<Dependency>,
}

impl Covered {
    /// A first root, with no dependency outside itself.
    pub(crate) fn alone(found: Found) -> Self {
        Self { found, label: String::new(), uses: BTreeSet::new(), litter: Vec::new() }
    }
}

/// The label of the root that a name leads to, counting its repeats from 1.
pub(crate) fn label(name: &str, repeat: usize) -> String {
    if repeat == 1 { name.to_owned() } else { format!("{name}#{repeat}") }
}

/// Resolves a package's dependencies, and theirs.
pub(crate) fn cover(
    owner: &Owner,
    request: &Request,
    manifests: &mut Manifests,
    trail: &mut Trail,
    findings: &mut Findings,
) -> Result<Reach, Finding> {
    let root = trail.find(&owner.folder)?.ok_or_else(|| Fault::changed(&owner.folder))?;
    let mut graph = Graph {
        request,
        manifests,
        trail,
        findings,
        roots: Vec::new(),
        dependencies: Vec::new(),
        root_at: HashMap::new(),
        repeats: HashMap::new(),
        loadable: HashMap::new(),
        queued: HashSet::new(),
        queue: VecDeque::new(),
        mains: BTreeMap::new(),
        aliases: HashMap::new(),
        declarations: 0,
    };
    graph.add_root(root, "");
    graph.enqueue(&owner.folder, &owner.manifest)?;
    while let Some((folder, dependencies)) = graph.queue.pop_front() {
        for (name, need) in dependencies {
            request.progress.proceed()?;
            graph.resolve(&folder, &name, need)?;
        }
    }
    graph.check_mains()?;
    Ok(Reach { roots: graph.roots, dependencies: graph.dependencies })
}

struct Graph<'a> {
    request: &'a Request,
    manifests: &'a mut Manifests,
    trail: &'a mut Trail,
    findings: &'a mut Findings,
    roots: Vec<Covered>,
    dependencies: Vec<Dependency>,
    /// Indices into `roots`, by real folder.
    root_at: HashMap<RealPath, usize>,
    /// How many roots each name has led to.
    repeats: HashMap<String, usize>,
    /// On which Nodes `require` ends its search at a folder.
    loadable: HashMap<RealPath, Nodes>,
    queued: HashSet<RealPath>,
    /// Reached packages whose own dependencies are still to be resolved.
    queue: VecDeque<(RealPath, Vec<(PackageName, Need)>)>,
    /// Each reading of each reached package's `main`, by real folder.
    mains: BTreeMap<RealPath, Vec<String>>,
    /// The paths with links in them that a name finds a package by, by real folder.
    aliases: HashMap<RealPath, BTreeSet<TypedPath>>,
    declarations: u64,
}

impl Graph<'_> {
    /// Reaches all that `name` can mean in the package at `from`.
    ///
    /// `import` stops at the first folder with the name. `require` prefers a file such as `name.js`
    /// beside it, and goes on upward past a folder with no entry file. Only `import` looks in
    /// `node_modules/node_modules`.
    fn resolve(&mut self, from: &RealPath, name: &PackageName, need: Need) -> Result<(), Finding> {
        let mut installed = false;
        for above in from.ancestors() {
            let require_looks = path::basename(&above) != NODE_MODULES;
            let Some(modules) = self.trail.follow(&above, NODE_MODULES)? else { continue };
            if !modules.stamp.is_folder() {
                continue;
            }
            if require_looks
                && self.root_of(&modules.real).is_none()
                && let Some(file) = self.module_file(&modules.real, name.as_str())?
            {
                let message =
                    format!("would load {} for `{name}`, and that file is in no package", file.real);
                self.findings.push(external(from, message).help("Remove that file."));
                return Ok(());
            }
            let Some(package) = self.trail.follow(&modules.real, name.as_str())? else { continue };
            if !package.stamp.is_folder() {
                continue;
            }

            let found_by = path::join(&path::join(&above, NODE_MODULES), name.as_str());
            if found_by != *package.real {
                self.aliases.entry(package.real.clone()).or_default().insert(TypedPath::new(found_by));
            }

            // A link inside a root is refused by the walk, and must not widen what is read.
            let mut links = modules.links.iter().chain(&package.links);
            let redirected = links.any(|link| self.root_of(link).is_some());
            let mut manifest = None;
            let loadable =
                if require_looks { self.loadable_on(&package.real, &mut manifest)? } else { Nodes::None };
            if loadable != Nodes::None || !installed {
                self.reach(from, name, need, package, manifest, redirected)?;
            }
            if loadable == Nodes::All {
                return Ok(());
            }
            installed = true;
        }
        if !installed && need == Need::Required {
            let help = "Reinstall the package, with its dependencies and peers.";
            self.findings.push(external(from, format!("needs `{name}`, which is not installed")).help(help));
        }
        Ok(())
    }

    /// Covers a package that a dependency resolves to, or refuses it for being outside.
    fn reach(
        &mut self,
        from: &RealPath,
        name: &PackageName,
        need: Need,
        package: Found,
        manifest: Option<Result<Option<Manifest>, Finding>>,
        redirected: bool,
    ) -> Result<(), Finding> {
        let folder = package.real.clone();
        let (source, from_folder) = self.root_of(from).expect("a reached package is covered");
        let covered_by = self.root_of(&folder).map(|(index, _)| index);
        let may_leave = source != 0 || need == Need::Optional || self.request.options.bind_external;
        if (covered_by != Some(0) && !may_leave) || (covered_by.is_none() && redirected) {
            let help = match redirected {
                true => {
                    "A link inside the package leads there. Pack the package with `npm pack`, and \
                              install that tarball."
                }
                false => {
                    "Pass `--bind-external` to hash it where it is. Or install this package again with \
                               `npm install --global`, naming no other, so that npm nests it inside."
                }
            };
            let message = format!("needs `{name}`, which resolves outside the root, to {folder}");
            self.findings.push(external(from, message).help(help));
            return Ok(());
        }

        if covered_by.is_none() {
            self.add_root(package, name.as_str());
        }
        self.dependencies.push(Dependency { from: from.clone(), name: name.clone(), to: folder.clone() });
        let (target, inner) = self.root_of(&folder).expect("it is covered now");
        if target != source {
            let root = self.roots[target].label.clone();
            let edge = Use {
                from: InnerPath::new(from_folder),
                name: name.to_string(),
                root,
                folder: InnerPath::new(inner),
            };
            self.roots[source].uses.insert(edge);
        }
        if !self.queued.contains(&folder) {
            match manifest.unwrap_or_else(|| self.manifests.read(&folder, self.trail)) {
                Ok(Some(manifest)) => return self.enqueue(&folder, &manifest),
                Ok(None) => {}
                Err(finding) if finding.code == Code::OversizedTree => return Err(finding),
                Err(finding) => self.findings.push(finding),
            }
            self.queued.insert(folder);
        }
        Ok(())
    }

    fn enqueue(&mut self, folder: &RealPath, manifest: &Manifest) -> Result<(), Finding> {
        self.queued.insert(folder.to_owned());
        for main in &manifest.mains {
            charge(&path::join(folder, MANIFEST), "bytes in `main`", main.len() as u64, MAX_MAIN_BYTES)
                .map_err(|finding| finding.help("No path is this long. Reinstall the package."))?;
            self.mains.entry(folder.to_owned()).or_default().push(main.clone());
        }
        match &manifest.dependencies {
            Ok(dependencies) => {
                self.declarations += dependencies.len() as u64;
                let limit = self.request.options.limits.max_dependencies();
                charge(&self.roots[0].found.real, "declared dependencies", self.declarations, limit)?;
                self.queue.push_back((folder.to_owned(), dependencies.clone().into_iter().collect()));
            }
            Err(why) => {
                self.findings.push(Finding::new(Code::InvalidManifest, path::join(folder, MANIFEST), why))
            }
        }
        Ok(())
    }

    fn add_root(&mut self, folder: Found, name: &str) {
        let repeats = self.repeats.entry(name.to_owned()).or_default();
        *repeats += 1;
        let label = label(name, *repeats);
        self.root_at.insert(folder.real.clone(), self.roots.len());
        self.roots.push(Covered { label, ..Covered::alone(folder) });
    }

    /// The root that holds a real path, and the path relative to it.
    fn root_of<'p>(&self, real: &'p str) -> Option<(usize, &'p str)> {
        if let Some(relative) = path::within(&self.roots[0].found.real, real) {
            return Some((0, relative));
        }
        path::ancestors(real).find_map(|above| Some((*self.root_at.get(above)?, path::within(above, real)?)))
    }

    /// On which Nodes `require` would stop its search at a folder. Leaves its manifest in `read`, if that
    /// had to be read.
    fn loadable_on(
        &mut self,
        folder: &RealPath,
        read: &mut Option<Result<Option<Manifest>, Finding>>,
    ) -> Result<Nodes, Fault> {
        if let Some(&known) = self.loadable.get(folder) {
            return Ok(known);
        }
        let mut loadable = match read.insert(self.manifests.read(folder, self.trail)) {
            // Where a manifest is broken or its entry leads nowhere, `require` throws instead of searching on.
            Err(_) => Nodes::All,
            Ok(manifest) => manifest.as_ref().map_or(Nodes::None, |manifest| manifest.has_entry),
        };
        if loadable != Nodes::All && self.with_extension(folder, "index")?.is_some() {
            loadable = Nodes::All;
        }
        self.loadable.insert(folder.to_owned(), loadable);
        Ok(loadable)
    }

    /// The file that `require` loads for a path, before it tries the path as a folder.
    fn module_file(&mut self, folder: &RealPath, name: &str) -> Result<Option<Found>, Fault> {
        match self.trail.follow(folder, name)? {
            Some(found) if !found.stamp.is_folder() => Ok(Some(found)),
            _ => self.with_extension(folder, name),
        }
    }

    fn with_extension(&mut self, folder: &RealPath, stem: &str) -> Result<Option<Found>, Fault> {
        for extension in EXTENSIONS {
            if let Some(found) = self.trail.follow(folder, format!("{stem}{extension}"))?
                && !found.stamp.is_folder()
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Refuses each `main` that leads out of every root. Node joins it to the path that it found
    /// the package by, before it follows any link in that path.
    fn check_mains(&mut self) -> Result<(), Finding> {
        for (folder, mains) in std::mem::take(&mut self.mains) {
            let mut exit = mains.iter().find(|main| climbs_as_url(main)).cloned();
            let aliases = self.aliases.remove(&folder).unwrap_or_default();
            for base in aliases.iter().map(|alias| &**alias).chain([&*folder]) {
                self.request.progress.proceed()?;
                for target in mains.iter().map(|main| path::resolve(base, main)) {
                    let is_below = path::within(base, &target).is_some_and(|rest| !rest.is_empty());
                    if exit.is_none() && !is_below {
                        exit = self.outside_entry(&target)?;
                    }
                }
            }
            if let Some(exit) = exit {
                let finding =
                    external(&folder, format!("has a `main` that leaves what is hashed, for {exit}"));
                self.findings.push(finding.help("Its `main` has to stay inside it. Reinstall it, or if it was published like this, use another release."));
            }
        }
        Ok(())
    }

    /// Where `require` may leave the roots for an absolute path. If that names a root's own folder,
    /// a file beside the folder comes first.
    fn outside_entry(&mut self, target: &str) -> Result<Option<String>, Fault> {
        let (parent, name) = path::split(target);
        let real_parent = self.trail.find(parent)?.map(|found| found.real);
        if self.root_of(real_parent.as_deref().unwrap_or(parent)).is_some() {
            return Ok(None);
        }
        let is_root = self.trail.find(target)?.is_some_and(|found| self.root_of(&found.real).is_some());
        match real_parent.filter(|_| is_root) {
            Some(parent) => Ok(self.module_file(&parent, name)?.map(|file| file.real.into())),
            None => Ok(Some(target.to_owned())),
        }
    }
}

fn external(folder: &RealPath, message: String) -> Finding {
    Finding::new(Code::ExternalDependency, path::join(folder, MANIFEST), message)
}
