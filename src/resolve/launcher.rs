//! Recognises treeseal's own launchers, so that a search finds the command behind them.
//!
//! A launcher is a copy of treeseal followed by a trailer: its settings as JSON, their length, and a
//! mark. Anyone can put a trailer on any program, and a shell would then run that program. So a file
//! is passed over only if `protect` noted its digest in the user's home, or if root put it there.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::search::Match;
use crate::fs::{Fault, Trail};
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::path;
use crate::model::request::Request;
use crate::platform::{self, ROOT};

const MARK: &[u8; 20] = b"\ntreeseal launcher\n\0";
const TAIL_BYTES: usize = size_of::<u32>() + MARK.len();
/// Far more than a declaration and its options take.
const MAX_SETTINGS_BYTES: usize = 1 << 20;
/// Many times the size of treeseal. A larger file is not hashed to learn that it is something else.
const MAX_LAUNCHER_BYTES: u64 = 256 << 20;

/// The settings that every release of treeseal can read from another's launcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Label {
    /// The release of treeseal that it is a copy of.
    pub written_by: String,
    /// What it stands for: a name to find in `PATH`, or an absolute path.
    pub command: String,
    pub trust: Option<PathBuf>,
    /// Whether it starts the command even when that is refused.
    pub monitor: bool,
}

/// What follows the program in a launcher with these settings.
pub(crate) fn trailer(settings: &[u8]) -> io::Result<Vec<u8>> {
    let length = u32::try_from(settings.len()).ok().filter(|_| settings.len() <= MAX_SETTINGS_BYTES);
    let length = length.ok_or_else(|| io::Error::other("the declaration and options are too long"))?;
    Ok([settings, &length.to_le_bytes(), MARK].concat())
}

/// The settings in a file's trailer, if it has one.
pub(crate) fn settings(file: &File) -> io::Result<Option<Vec<u8>>> {
    let Some(tail_at) = file.metadata()?.len().checked_sub(TAIL_BYTES as u64) else { return Ok(None) };
    let mut tail = [0; TAIL_BYTES];
    platform::read_exact_at(file, &mut tail, tail_at)?;
    let Some((length, _)) = tail.split_first_chunk().filter(|(_, mark)| mark == MARK) else {
        return Ok(None);
    };
    let length = u32::from_le_bytes(*length) as usize;
    let at = tail_at.checked_sub(length as u64).filter(|_| length <= MAX_SETTINGS_BYTES);
    let at = at.ok_or_else(|| io::Error::other("its settings are damaged"))?;
    let mut settings = vec![0; length];
    platform::read_exact_at(file, &mut settings, at)?;
    Ok(Some(settings))
}

/// Whether a file calls itself a launcher. That is reason enough not to run it, and no more.
pub(crate) fn is_marked(path: &Path) -> bool {
    path.is_file() && File::open(path).is_ok_and(|file| !matches!(settings(&file), Ok(None)))
}

/// Where treeseal keeps a user's data. A variable that only some of the user's programs are given
/// must not move it.
pub(crate) fn data_folder(request: &Request) -> Option<PathBuf> {
    Some(home(request)?.join(".local/share/treeseal"))
}

pub(crate) fn home(request: &Request) -> Option<PathBuf> {
    request.var("HOME").map(PathBuf::from).filter(|path| path.is_absolute()).or_else(platform::listed_home)
}

/// The empty file that says that this user's `protect` wrote a launcher with this digest.
pub(crate) fn receipt(digest: Digest, request: &Request) -> Option<PathBuf> {
    Some(data_folder(request)?.join("receipts").join(&*digest.hex()))
}

/// The label of a launcher, or nothing for any other program. A look-alike is refused.
pub(super) fn recognise(
    file: &Match,
    request: &Request,
    trail: &mut Trail,
) -> Result<Option<Label>, Finding> {
    let opened = match trail.open(&file.found) {
        // A later stage says so, in its own words.
        Err(fault) if fault.is_permission_denied() => return Ok(None),
        opened => opened?,
    };
    let Some(settings) = settings(&opened).transpose() else { return Ok(None) };
    let label = settings.ok().and_then(|settings| serde_json::from_slice(&settings).ok());
    if label.is_some() && (request.starts_itself || is_vouched_for(file, opened, request, trail)?) {
        return Ok(label);
    }
    let message =
        "calls itself a treeseal launcher, but is not one that `treeseal protect` wrote for this user";
    let help = "A shell would run this file. Remove it, or write it anew with `treeseal protect`.";
    Err(Finding::new(Code::OutsideLauncher, &file.path, message).help(help))
}

fn is_vouched_for(file: &Match, opened: File, request: &Request, trail: &mut Trail) -> Result<bool, Fault> {
    let stamp = &file.found.stamp;
    // A package that root installed is root's too, but reaches PATH through a link.
    let is_link = file.found.links.iter().any(|link| path::basename(link) == path::basename(&file.path));
    if stamp.owner == ROOT && platform::current_user() != ROOT && !is_link {
        return Ok(true);
    }
    if stamp.size > MAX_LAUNCHER_BYTES {
        return Ok(false);
    }
    let mut hasher = blake3::Hasher::new();
    hasher
        .update_reader(io::Read::take(opened, stamp.size))
        .map_err(|error| Fault::io(&file.found.real, error))?;
    let Some(receipt) = receipt(Digest(hasher.finalize()), request) else { return Ok(false) };
    Ok(trail.find(receipt)?.is_some())
}
