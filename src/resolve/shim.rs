//! Works out what a package manager's shim would start, as the shim would, without running it.

use std::path::Path;

use super::search::{self, Match};
use crate::fs::{Fault, Found, Trail};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::path::{self, RealPath};
use crate::model::request::Request;
use crate::parse::node_flags;
use crate::parse::shebang::{Shebang, is_node_name};
use crate::parse::shim::{self, Basedir, Program, Shim};

/// A recognised shim, followed to its target.
pub(crate) struct Followed {
    /// The shim itself.
    pub real: RealPath,
    pub target: Found,
    /// The folder that the shim takes for its own.
    basedir: String,
    shim: Shim,
}

/// The whole of a file, if it is short enough to be a shim or another shell wrapper.
pub(super) fn short_file(file: &Found, trail: &mut Trail) -> Result<Option<Vec<u8>>, Fault> {
    (file.stamp.size <= shim::MAX_BYTES as u64).then(|| trail.read(file, shim::MAX_BYTES)).transpose()
}

/// Follows an executable, if it is a shim.
pub(super) fn follow(file: &Match, trail: &mut Trail) -> Result<Option<Followed>, Finding> {
    let Some(shim) = short_file(&file.found, trail)?.as_deref().and_then(shim::parse) else {
        return Ok(None);
    };
    let real = file.found.real.clone();
    let started_as = match shim.basedir {
        Basedir::Invoked => file.path.to_string(),
        Basedir::Followed | Basedir::Real => follow_last_name(file, trail)?,
    };
    // Templates pass this path through `echo` and `sed`, and turn each backslash into a slash.
    if started_as.contains(['\\', '\n']) {
        let message = "is a shim, and would misread the backslash or line break in its own path";
        return Err(Finding::new(Code::OutsideLauncher, started_as, message));
    }
    let basedir = path::parent(if shim.basedir == Basedir::Real { &real } else { &started_as }).to_owned();

    // Node cancels each `..` against the name before it. The kernel follows that name first.
    let spelled = format!("{basedir}/{}", shim.target);
    let target = match shim.program {
        Program::Target => search::probe(Path::new(&spelled), trail)?.map(|target| target.found),
        _ => trail.find(path::resolve("/", &spelled))?.filter(|target| target.stamp.is_file()),
    };
    let Some(target) = target else {
        let message = format!("is a shim for {spelled}, which is missing or cannot be started");
        let help = match basedir == path::parent(&real) {
            true => "Reinstall the package.".to_owned(),
            false => format!(
                "The shim was reached through a link, which can mislead it. Give {real} as the command."
            ),
        };
        return Err(Finding::new(Code::CommandNotFound, &file.path, message).help(help));
    };
    Ok(Some(Followed { real, target, basedir, shim }))
}

/// Follows links to a file as the templates do: by joining their text, with folders left as spelled.
fn follow_last_name(file: &Match, trail: &mut Trail) -> Result<String, Fault> {
    let mut spelled = file.path.to_string();
    for _ in 0..=file.found.links.len() {
        let (folder, name) = path::split(&spelled);
        let Some(text) = trail.link_text(folder, name)? else { return Ok(spelled) };
        spelled = if text.starts_with('/') { text } else { path::join(folder, &text) };
    }
    Err(Fault::changed(&file.path))
}

impl Followed {
    /// Whether the kernel starts the target, as it has to for a native one.
    pub(super) fn is_direct(&self) -> bool {
        self.shim.program == Program::Target
    }

    /// The Node that the shim would choose and its flags, unless it leaves that to the target.
    pub(super) fn shebang(&self, request: &Request, trail: &mut Trail) -> Result<Option<Shebang>, Finding> {
        let (Program::Pinned(name) | Program::Named { name, .. }) = &self.shim.program else {
            return Ok(None);
        };
        let unknown =
            |what: String| Finding::new(Code::UnknownScript, &self.real, format!("is a shim that {what}"));
        if !is_node_name(path::basename(name)) {
            return Err(unknown(format!("starts its target with `{name}`, not with Node")));
        }
        if name.contains('/') && !name.starts_with('/') {
            return Err(unknown(format!("starts `{name}`, which depends on the working folder")));
        }
        if let Some(flag) = self.shim.flags.iter().find(|flag| !node_flags::is_harmless(flag)) {
            return Err(unknown(format!(
                "passes `{flag}`, which is not among the flags known to load nothing"
            )));
        }
        let node = match request.options.interpreter {
            Some(_) => None,
            None => self.node_beside(request, trail)?,
        };
        Ok(Some(Shebang {
            env: None,
            node: node.unwrap_or_else(|| name.clone()),
            flags: self.shim.flags.clone(),
        }))
    }

    /// The Node in the shim's own folder. Templates that serve WSL may prefer a Windows build,
    /// which cannot be verified from here.
    fn node_beside(&self, request: &Request, trail: &mut Trail) -> Result<Option<String>, Finding> {
        let Program::Named { name, exe_beside, exe_on_path } = &self.shim.program else { return Ok(None) };
        let exe = format!("{name}.exe");
        let mut beside = |name: &str| search::probe(Path::new(&format!("{}/{name}", self.basedir)), trail);
        let node = beside(name)?;
        let mut windows = if *exe_beside { beside(&exe)? } else { None };
        if *exe_on_path && node.is_none() && windows.is_none() {
            windows = match search::executable(&exe, request, trail, &mut Default::default()) {
                Err(finding) if finding.code == Code::CommandNotFound => None,
                found => Some(found?),
            };
        }
        match windows {
            None => Ok(node.map(|node| node.path.into())),
            Some(windows) => {
                let message = format!("is a shim that may start {} in place of Node", windows.path);
                let help =
                    format!("Give {} as the command, or name Node with `--interpreter`.", self.target.real);
                Err(Finding::new(Code::OutsideLauncher, &self.real, message).help(help))
            }
        }
    }
}
