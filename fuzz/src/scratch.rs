//! A temporary folder to build trees in.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path};

use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

/// Nothing is ever written through a link or `..`, so no input can write outside the folder.
pub struct Scratch {
    _guard: TempDir,
    /// Its real path.
    pub top: String,
}

/// What to put at a path.
pub enum Item<'a> {
    Folder,
    File { bytes: &'a [u8], mode: u32 },
    Link(&'a str),
    Fifo,
    Nothing,
}

impl Default for Scratch {
    fn default() -> Self {
        rustix::process::umask(Mode::from_raw_mode(0o022));
        let guard = TempDir::new().unwrap();
        let top = fs::canonicalize(&guard).unwrap().into_os_string().into_string().unwrap();
        Self { _guard: guard, top }
    }
}

impl Scratch {
    pub fn path(&self, relative: &str) -> String {
        format!("{}/{relative}", self.top)
    }

    /// Replaces what is at a path, and whatever on the way is not a folder. Only names count in the path.
    pub fn put(&self, relative: &str, item: Item) {
        let mut names = Path::new(relative).components().filter(|it| matches!(it, Component::Normal(_)));
        let Some(last) = names.next_back() else { return };
        let mut path = Path::new(&self.top).to_owned();
        for name in names {
            path.push(name);
            if !path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                create(&path, Item::Folder).unwrap();
            }
        }
        create(&path.join(last), item).unwrap();
    }
}

fn create(path: &Path, item: Item) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(old) if old.is_dir() => fs::remove_dir_all(path)?,
        Ok(_) => fs::remove_file(path)?,
        Err(_) => {}
    }
    match item {
        Item::Folder => fs::create_dir(path),
        Item::File { bytes, mode } => {
            fs::write(path, bytes)?;
            fs::set_permissions(path, Permissions::from_mode(mode))
        }
        Item::Link("") | Item::Nothing => Ok(()),
        Item::Link(text) => symlink(text, path),
        Item::Fifo => Ok(mkfifoat(CWD, path, Mode::from_raw_mode(0o644))?),
    }
}
