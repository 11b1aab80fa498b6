//! The search of macOS's loader.

use std::rc::Rc;

use super::{Image, Provider, Providers, Search, is_libnode, missing};
use crate::model::finding::Finding;
use crate::model::path::{self, RealPath};

/// These are on the sealed system volume, and most of their libraries exist only in dyld's cache.
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/lib", "/System/Library"];

pub(super) fn load(search: &mut Search) -> Result<Providers, Finding> {
    let mut providers = Providers::new();
    let mut next = 0;
    while let Some(image) = search.images.get(next).cloned() {
        next += 1;
        let loader = image.linkage.loader.iter().filter(|_| image.needed_by.is_none());
        for name in loader.chain(&image.linkage.needs) {
            let provider = find(search, &image, name)?;
            if *providers.entry(name.clone()).or_insert(provider) == Provider::System && is_libnode(name) {
                return Err(missing(&image, name));
            }
        }
    }
    Ok(providers)
}

/// Covers every match, not only the first: dyld passes over a file that lacks the running architecture.
fn find(search: &mut Search, image: &Rc<Image>, name: &str) -> Result<Provider, Finding> {
    let Some(leaf) = name.strip_prefix("@rpath/") else {
        return try_path(search, image, &expand(search, image, name)?);
    };
    let mut provider = Provider::System;
    for owner in image.chain() {
        for folder in &owner.linkage.rpath {
            let candidate = format!("{}/{leaf}", expand(search, owner, folder)?);
            if try_path(search, image, &candidate)? == Provider::Install {
                provider = Provider::Install;
            }
        }
    }
    Ok(provider)
}

fn try_path(search: &mut Search, needed_by: &Rc<Image>, candidate: &str) -> Result<Provider, Finding> {
    let is_system = |file: &str| SYSTEM_FOLDERS.iter().any(|folder| path::within(folder, file).is_some());
    match search.file(&RealPath::top(), candidate)? {
        Some(file) if !is_system(&file.real) && search.load(&file, &file.real.parent(), needed_by)? => {
            Ok(search.cover(file))
        }
        _ => Ok(Provider::System),
    }
}

fn expand(search: &Search, image: &Image, text: &str) -> Result<String, Finding> {
    let anchors = [("@loader_path", &image.origin), ("@executable_path", &search.program.origin)];
    let anchored =
        anchors.iter().find_map(|(anchor, folder)| Some(format!("{folder}/{}", path::within(anchor, text)?)));
    image.absolute(anchored.unwrap_or_else(|| text.to_owned()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::super::resolve;
    use crate::fs::Trail;
    use crate::model::code::Code;
    use crate::model::executable::Format;
    use crate::parse::libraries::tests::{LOAD, LOAD_WEAK, LOADER, RPATH, mach_o};

    type Commands<'a> = &'a [(u32, &'a str)];

    /// The covered files and the system's names, for the first of these files.
    fn libraries(files: &[(&str, Commands)]) -> Result<(Vec<String>, Vec<String>), Code> {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().canonicalize().unwrap();
        for (name, commands) in files {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), mach_o(commands)).unwrap();
        }
        let mut trail = Trail::default();
        let program = trail.find(folder.join(files[0].0)).unwrap().unwrap();
        let found = resolve(&program, Format::MachO, &mut trail, &Default::default())
            .map_err(|finding| finding.code)?;
        let covered = found.covered.iter().map(|file| file.real[folder.as_os_str().len() + 1..].to_owned());
        Ok((covered.collect(), found.system))
    }

    #[test]
    fn follows_each_anchor_and_inherits_search_paths() {
        let node = [
            (LOADER, "/usr/lib/dyld"),
            (RPATH, "@loader_path"),
            (RPATH, "@loader_path/../lib"),
            (LOAD, "@rpath/libnode.137.dylib"),
            (LOAD, "/usr/lib/libSystem.B.dylib"),
            (LOAD_WEAK, "@rpath/absent.dylib"),
        ];
        let (covered, system) = libraries(&[
            ("bin/node", &node),
            (
                "lib/libnode.137.dylib",
                &[(LOAD, "@loader_path/icu/a.dylib"), (LOAD, "@executable_path/b.dylib")],
            ),
            ("lib/icu/a.dylib", &[(LOAD, "@rpath/c.dylib")]),
            ("bin/b.dylib", &[]),
            ("lib/c.dylib", &[(LOAD, "@rpath/libnode.137.dylib")]),
            ("lib/unused.dylib", &[]),
        ])
        .unwrap();
        assert_eq!(covered, ["bin/b.dylib", "lib/c.dylib", "lib/icu/a.dylib", "lib/libnode.137.dylib"]);
        assert_eq!(system, ["/usr/lib/dyld", "/usr/lib/libSystem.B.dylib", "@rpath/absent.dylib"]);
    }

    #[test]
    fn the_names_that_libraries_hold_count_though_none_is_looked_for() {
        let folders = Vec::from_iter((0..250).map(|n| format!("/{n:0800}")));
        let library = Vec::from_iter(folders.iter().map(|folder| (RPATH, folder.as_str())));
        let outcome = |count: usize| {
            let needs = Vec::from_iter((0..count).map(|n| format!("@loader_path/{n}")));
            let node = Vec::from_iter(needs.iter().map(|need| (LOAD, need.as_str())));
            let mut files = vec![("node", &node[..])];
            files.extend(needs.iter().map(|need| (&need["@loader_path/".len()..], &library[..])));
            libraries(&files).map(|(covered, _)| covered.len())
        };
        assert_eq!([outcome(19), outcome(21)], [Ok(19), Err(Code::OversizedTree)]);
    }

    #[test]
    fn refuses_what_it_cannot_place() {
        for (commands, code) in [
            (&[(LOAD, "a.dylib")][..], Code::UnsafePath),
            (&[(RPATH, "lib"), (LOAD, "@rpath/a.dylib")], Code::UnsafePath),
            (&[(LOAD, "@loader_paths/a.dylib")], Code::UnsafePath),
            (&[(LOAD, "@rpath/libnode.137.dylib")], Code::Unreadable),
        ] {
            assert_eq!(libraries(&[("node", commands)]), Err(code), "{commands:?}");
        }
    }
}
