//! The `npm` that a start asks what was published.
//!
//! An approval outlasts the start that records it, and that start's variables may be an open project's:
//! `npm run` exports the project's `.npmrc`. So they choose no registry, proxy, configuration or code.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::compare::{Install, Npm};
use crate::model::request::Request;
use crate::platform::listed_home;
use crate::tools;
use crate::trust::folder;

pub(super) fn npm(install: &Install) -> io::Result<Npm> {
    let request = install.verified().request();
    let home = home(request).ok_or_else(|| io::Error::other("this user's home folder is not known"))?;
    // The user's own settings may refer to a variable, as they do for a token.
    let settings = fs::read(home.join(".npmrc")).unwrap_or_default();
    let settings = String::from_utf8_lossy(&settings);
    let named = settings.split("${").skip(1).filter_map(|rest| rest.split(['}', '?']).next());
    let kept = named.filter_map(|name| Some((name, request.var(name)?.into())));
    let mut env: BTreeMap<&str, OsString> = kept.collect();

    // A working folder at or above the home folder is no project.
    let is_projects = |folder: &Path| folder.starts_with(&request.cwd) && !home.starts_with(&request.cwd);
    let folders = tools::folders(request.var("PATH")).filter(|folder| !is_projects(folder));
    env.insert("PATH", env::join_paths(folders).map_err(io::Error::other)?);
    env.insert("HOME", home.into());
    Ok(Npm::with_env(install, env)?.uncached())
}

/// `HOME` is believed where the approvals are in it. Otherwise it would choose the `.npmrc` alone.
fn home(request: &Request) -> Option<PathBuf> {
    let approvals = folder(request).ok()?;
    let given = request.var("HOME").map(PathBuf::from);
    given.filter(|home| home.is_absolute() && approvals.starts_with(home)).or_else(listed_home)
}
