//! The libraries that a native program brings with it, found as the loader would find them.
//!
//! Where the loader's choice depends on the processor, or on what it has loaded already, every
//! candidate is covered. docs/runtime.md says what is left to the operating system.

mod dyld;
mod ld_so;

use std::collections::BTreeMap;
use std::iter::successors;
use std::rc::Rc;

use crate::fs::{Found, Trail, Writers};
use crate::model::code::Code;
use crate::model::executable::Format;
use crate::model::finding::Finding;
use crate::model::limits::charge;
use crate::model::path::{self, RealPath};
use crate::parse::libraries::{self as parse, Linkage};
use crate::platform::IS_MACOS;

/// conda-forge's Node loads 21 files.
const MAX_IMAGES: u64 = 512;
/// Nix gives each of a program's libraries a search path of its own, which takes some hundreds.
const MAX_LOOKUPS: u64 = 20_000;
/// A longer name counts as more than one lookup. Real ones are shorter.
const NAME_BYTES_PER_LOOKUP: u64 = 256;

/// What a program loads before its own code runs.
#[derive(Debug, Default)]
pub(crate) struct Libraries {
    /// The files to hash, by real path.
    pub covered: Vec<Found>,
    /// The names that are left to the operating system, in order.
    pub system: Vec<String>,
}

/// Finds the libraries of a program, and refuses one that the kernel would not start.
pub(crate) fn of(program: &Found, trail: &mut Trail, writers: &Writers) -> Result<Libraries, Finding> {
    resolve(program, if IS_MACOS { Format::MachO } else { Format::Elf }, trail, writers)
}

fn resolve(
    program: &Found,
    format: Format,
    trail: &mut Trail,
    writers: &Writers,
) -> Result<Libraries, Finding> {
    let linkage = parse::read(trail.open(program)?, format).map_err(|error| {
        Finding::new(Code::UnknownScript, &program.real, error.to_string()).help(REINSTALL)
    })?;
    let origin = program.real.parent();
    let program = Rc::new(Image { path: program.real.clone(), origin, linkage, needed_by: None });
    let mut search = Search {
        trail,
        writers,
        format,
        images: vec![Rc::clone(&program)],
        program,
        covered: BTreeMap::new(),
        lookups: 0,
    };
    let providers =
        if format == Format::MachO { dyld::load(&mut search)? } else { ld_so::load(&mut search)? };
    let system = providers.into_iter().filter(|(_, provider)| *provider == Provider::System);
    Ok(Libraries {
        covered: search.covered.into_values().collect(),
        system: system.map(|(name, _)| name).collect(),
    })
}

const REINSTALL: &str = "Install a complete build for this operating system and processor.";

/// Who supplies a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Provider {
    Install,
    System,
}

/// The provider of each name. The first answer stands, as a loader loads a name once.
type Providers = BTreeMap<String, Provider>;

/// The program, or a library that it reaches.
struct Image {
    path: RealPath,
    /// The real folder that `$ORIGIN` or `@loader_path` stands for.
    origin: RealPath,
    linkage: Linkage,
    needed_by: Option<Rc<Image>>,
}

impl Image {
    /// This image, then each one that led to it, up to the program.
    fn chain(&self) -> impl Iterator<Item = &Image> {
        successors(Some(self), |image| image.needed_by.as_deref())
    }

    /// Refuses a path from this image's headers unless it is absolute.
    fn absolute(&self, path: String) -> Result<String, Finding> {
        if path.starts_with('/') {
            return Ok(path);
        }
        Err(self.unsafe_path(&path, "depends on the working folder"))
    }

    fn unsafe_path(&self, path: &str, why: &str) -> Finding {
        Finding::new(Code::UnsafePath, &self.path, format!("loads libraries through `{path}`, which {why}"))
            .help("Use a build whose library paths are absolute, or relative to the file itself.")
    }
}

/// What both loaders share: the images in the order that they load, and the bounds on the work.
struct Search<'a> {
    trail: &'a mut Trail,
    writers: &'a Writers,
    format: Format,
    program: Rc<Image>,
    images: Vec<Rc<Image>>,
    covered: BTreeMap<RealPath, Found>,
    lookups: u64,
}

impl Search<'_> {
    fn spend(&mut self, lookups: u64) -> Result<(), Finding> {
        self.lookups += lookups;
        charge(&self.program.path, "places to look for libraries", self.lookups, MAX_LOOKUPS)
    }

    fn follow(&mut self, folder: &RealPath, name: &str) -> Result<Option<Found>, Finding> {
        self.spend(1)?;
        let found = self.trail.follow(folder, name)?;
        // The loader searches again at the start, and a sticky bit stops nobody from adding a file.
        if found.is_none()
            && let Some((gap, stamp)) = self.trail.gap(folder, name)?
            && self.writers.check(&gap, None, &stamp).is_err()
        {
            let message = format!("lets other users supply a library of {}", self.program.path);
            let help = "Use a build whose library paths lead to no shared folder.";
            return Err(Finding::new(Code::UntrustedWriter, gap.to_string_lossy(), message).help(help));
        }
        Ok(found)
    }

    fn file(&mut self, folder: &RealPath, name: &str) -> Result<Option<Found>, Finding> {
        Ok(self.follow(folder, name)?.filter(|found| found.stamp.is_file()))
    }

    /// Queues a library, so that its own needs are searched for. Returns false for one of another
    /// architecture, which a loader passes over.
    fn load(&mut self, file: &Found, origin: &RealPath, needed_by: &Rc<Image>) -> Result<bool, Finding> {
        if self.images.iter().any(|image| image.path == file.real && image.origin == *origin) {
            return Ok(true);
        }
        let linkage = match parse::read(self.trail.open(file)?, self.format) {
            Ok(linkage) => linkage,
            Err(parse::Error::Foreign) => return Ok(false),
            Err(error) => {
                let message = format!("is a library of {}, and {error}", needed_by.path);
                return Err(Finding::new(Code::Unreadable, &file.real, message).help(REINSTALL));
            }
        };
        // Each name is kept and compared with others, even if it is never looked for.
        let names = linkage.needs.iter().chain(&linkage.rpath).chain(linkage.runpath.iter().flatten());
        self.spend(names.map(|name| 1 + name.len() as u64 / NAME_BYTES_PER_LOOKUP).sum())?;
        let (path, origin, needed_by) = (file.real.clone(), origin.to_owned(), Some(Rc::clone(needed_by)));
        self.images.push(Rc::new(Image { path, origin, linkage, needed_by }));
        charge(&self.program.path, "libraries", self.images.len() as u64 - 1, MAX_IMAGES)?;
        Ok(true)
    }

    fn cover(&mut self, file: Found) -> Provider {
        self.covered.insert(file.real.clone(), file);
        Provider::Install
    }
}

/// Where `node` is a stub, this library is Node itself. It is never left to the operating system.
fn is_libnode(name: &str) -> bool {
    path::basename(name).starts_with("libnode.")
}

fn missing(image: &Image, name: &str) -> Finding {
    let message =
        format!("needs `{name}`, which is not where the loader looks without LD_* or DYLD_* variables");
    Finding::new(Code::Unreadable, &image.path, message).help(REINSTALL)
}
