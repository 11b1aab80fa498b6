//! The search of glibc's and musl's loaders, with no `LD_*` variable set: the handoff removes those.

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::ARCH;
use std::rc::Rc;

use super::{Image, Provider, Providers, Search, is_libnode, missing};
use crate::model::finding::Finding;
use crate::model::limits::charge;
use crate::model::path::{self, RealPath};
use crate::parse::libraries::cached_folders;

const CACHE: &str = "/etc/ld.so.cache";
/// A desktop's cache is about 200 kB.
const MAX_CACHE_BYTES: u64 = 16 << 20;

/// glibc tries these subfolders of `glibc-hwcaps` in a search folder before the folder itself.
const LEVELS: &[&str] = if cfg!(target_arch = "x86_64") {
    &["x86-64-v4", "x86-64-v3", "x86-64-v2"]
} else {
    &["power11", "power10", "power9", "z17", "z16", "z15", "z14", "z13"]
};

/// Before 2.37 it also tries every nesting of these that keeps their order.
const LEGACY: &[&str] = if cfg!(target_arch = "x86_64") {
    &["tls", "haswell", "xeon_phi", "x86_64", "avx512_1", "x86_64"]
} else {
    &["tls", ARCH, "atomics"]
};

pub(super) fn load(search: &mut Search) -> Result<Providers, Finding> {
    let multiarch = ["/lib", "/usr/lib"].map(|folder| format!("{folder}/{ARCH}-linux-gnu"));
    let system_folders = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"].map(str::to_owned);
    let loader = search.program.linkage.loader.clone();
    let mut ld_so = LdSo {
        search,
        is_musl: loader.as_deref().is_some_and(|loader| path::basename(loader).starts_with("ld-musl")),
        system_folders: multiarch.into_iter().chain(system_folders).collect(),
        folders: BTreeMap::new(),
        cache: None,
        providers: Providers::new(),
    };
    if let Some(loader) = loader {
        ld_so.loader(loader)?;
    }
    let mut next = 0;
    while let Some(image) = ld_so.search.images.get(next).cloned() {
        next += 1;
        for name in &image.linkage.needs {
            ld_so.need(&image, name)?;
        }
    }
    Ok(ld_so.providers)
}

struct LdSo<'a, 'b> {
    search: &'a mut Search<'b>,
    is_musl: bool,
    system_folders: Vec<String>,
    /// The search folders that were looked at, by the path that named them.
    folders: BTreeMap<String, Option<Rc<SearchFolder>>>,
    cache: Option<Vec<u8>>,
    providers: Providers,
}

/// A search folder that exists, by real path.
struct SearchFolder {
    path: RealPath,
    /// Its subfolders for particular processors.
    variants: BTreeSet<RealPath>,
}

impl LdSo<'_, '_> {
    fn loader(&mut self, loader: String) -> Result<(), Finding> {
        let program = Rc::clone(&self.search.program);
        let loader = program.absolute(loader)?;
        let file = self.search.file(&RealPath::top(), &loader)?.ok_or_else(|| missing(&program, &loader))?;
        let provider = if self.is_system(&file.real) { Provider::System } else { self.search.cover(file) };
        self.providers.insert(path::basename(&loader).to_owned(), provider);
        Ok(())
    }

    fn need(&mut self, image: &Rc<Image>, name: &str) -> Result<(), Finding> {
        let provider = if name.contains('/') {
            let file = expand(image, name)?;
            let (folder, file) = path::split(&file);
            self.try_folder(image, folder, file)?
        } else {
            self.search_for(image, name)?
        };
        if provider.is_none() && is_libnode(name) && !self.providers.contains_key(name) {
            return Err(missing(image, name));
        }
        self.providers.entry(name.to_owned()).or_insert(provider.unwrap_or(Provider::System));
        Ok(())
    }

    fn search_for(&mut self, image: &Rc<Image>, name: &str) -> Result<Option<Provider>, Finding> {
        let runpath = image.linkage.runpath.as_ref().filter(|_| !self.is_musl);
        let own = runpath.into_iter().flatten().map(|folder| (&**image, folder));
        let passed_on = runpath.is_none().then(|| inherited(image, self.is_musl));
        for (owner, folder) in own.chain(passed_on.into_iter().flatten()) {
            if let Some(provider) = self.try_folder(image, &expand(owner, folder)?, name)? {
                return Ok(Some(provider));
            }
        }

        // A system library matters if it is Node, or if its own needs are sought in the install's folders.
        if !is_libnode(name) && inherited(image, self.is_musl).next().is_none() {
            return Ok(None);
        }
        let mut folders: BTreeSet<String> = cached_folders(self.cache()?, name).map(str::to_owned).collect();
        folders.extend(self.system_folders.iter().cloned());
        let mut provider = None;
        for folder in folders {
            let Some(folder) = self.folder(&folder)? else { continue };
            for place in folder.variants.iter().chain([&folder.path]) {
                provider = self.try_file(image, place, name, Provider::System)?.or(provider);
            }
        }
        Ok(provider)
    }

    /// A match in a variant does not end the search: this processor may not use it.
    fn try_folder(
        &mut self,
        image: &Rc<Image>,
        folder: &str,
        name: &str,
    ) -> Result<Option<Provider>, Finding> {
        let Some(folder) = self.folder(folder)? else { return Ok(None) };
        for variant in &folder.variants {
            self.try_file(image, variant, name, Provider::Install)?;
        }
        self.try_file(image, &folder.path, name, Provider::Install)
    }

    /// Loads `name` from a real folder, if it is there. `via` says whose search path led to it.
    fn try_file(
        &mut self,
        image: &Rc<Image>,
        folder: &RealPath,
        name: &str,
        via: Provider,
    ) -> Result<Option<Provider>, Finding> {
        let Some(file) = self.search.file(folder, name)? else { return Ok(None) };
        if !self.search.load(&file, folder, image)? {
            return Ok(None);
        }
        let is_system = via == Provider::System || self.is_system(&file.real);
        Ok(Some(if is_system && !is_libnode(name) { Provider::System } else { self.search.cover(file) }))
    }

    fn is_system(&self, file: &str) -> bool {
        self.system_folders.iter().any(|folder| folder == path::parent(file))
    }

    fn folder(&mut self, named: &str) -> Result<Option<Rc<SearchFolder>>, Finding> {
        self.search.spend(1)?;
        if let Some(known) = self.folders.get(named) {
            return Ok(known.clone());
        }
        let folder = match self.subfolder(&RealPath::top(), named)? {
            Some(path) => Some(Rc::new(SearchFolder { variants: self.variants(&path)?, path })),
            None => None,
        };
        self.folders.insert(named.to_owned(), folder.clone());
        Ok(folder)
    }

    fn variants(&mut self, folder: &RealPath) -> Result<BTreeSet<RealPath>, Finding> {
        let mut variants = BTreeSet::from([folder.to_owned()]);
        for name in LEGACY {
            for parent in variants.clone() {
                variants.extend(self.subfolder(&parent, name)?);
            }
        }
        if let Some(levels) = self.subfolder(folder, "glibc-hwcaps")? {
            for level in LEVELS {
                variants.extend(self.subfolder(&levels, level)?);
            }
        }
        variants.remove(folder);
        Ok(variants)
    }

    fn subfolder(&mut self, parent: &RealPath, name: &str) -> Result<Option<RealPath>, Finding> {
        Ok(self.search.follow(parent, name)?.filter(|found| found.stamp.is_folder()).map(|found| found.real))
    }

    fn cache(&mut self) -> Result<&[u8], Finding> {
        if self.cache.is_none() {
            self.cache = Some(Vec::new());
            if let Some(file) = self.search.file(&RealPath::top(), CACHE)? {
                charge(CACHE, "bytes", file.stamp.size, MAX_CACHE_BYTES)?;
                self.cache = Some(self.search.trail.read(&file, usize::MAX)?);
            }
        }
        Ok(self.cache.as_deref().unwrap_or_default())
    }
}

/// The search folders that an image passes on to its libraries. musl passes on `DT_RUNPATH` too.
fn inherited(image: &Image, is_musl: bool) -> impl Iterator<Item = (&Image, &String)> {
    image.chain().flat_map(move |owner| {
        let runpath = owner.linkage.runpath.as_ref().filter(|_| is_musl);
        runpath.unwrap_or(&owner.linkage.rpath).iter().map(move |folder| (owner, folder))
    })
}

/// Expands a leading `$ORIGIN`. What `$LIB` and `$PLATFORM` stand for is built into the loader.
fn expand(image: &Image, text: &str) -> Result<String, Finding> {
    let continues_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let rest =
        text.strip_prefix("${ORIGIN}").or(text.strip_prefix("$ORIGIN").filter(|rest| !continues_name(rest)));
    if rest.unwrap_or(text).contains('$') {
        return Err(image.unsafe_path(text, "holds a variable that only the loader can expand"));
    }
    image.absolute(rest.map_or_else(|| text.to_owned(), |rest| format!("{}{rest}", image.origin)))
}
