//! Which package a command's name belongs to, and where a command leads before it is examined.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Trust;
use super::folder::{COMMANDS, damaged};
use super::hold::undeclared;
use super::text::RecordLines;
use crate::catalogue::Catalogue;
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::name::PackageName;
use crate::model::path::{self, RealPath};
use crate::model::request::Request;
use crate::model::text::shell_word;
use crate::package::owner::Ancestry;
use crate::package::{self, Manifests};
use crate::parse::version::version_in_path;
use crate::resolve::{self, Resolved};

/// Room for a long path and many comments.
const MAX_BYTES: u64 = 64 << 10;

/// A command whose package has been approved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ApprovedCommand {
    /// The name that it is started by.
    pub name: String,
    /// The package that has to own it.
    pub package: PackageName,
    /// Its real program, where `PATH` leads to a dispatcher or a wrapper instead.
    pub program: Option<String>,
    /// Whether this machine has it. A trust folder may serve machines that have other commands.
    pub installed: bool,
}

/// The file `commands/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Binding {
    pub package: PackageName,
    pub program: Option<String>,
}

impl Binding {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let binding: Self = RecordLines::read(bytes)?.parse()?;
        if binding.program.as_ref().is_some_and(|it| !it.starts_with('/') && !it.starts_with("~/")) {
            return Err("has a `program` that starts with neither `/` nor `~/`".into());
        }
        Ok(binding)
    }

    pub(crate) fn lines(&self) -> RecordLines {
        let mut lines = RecordLines::default();
        lines.field("package", &self.package);
        self.program.iter().for_each(|program| lines.field("program", program));
        lines
    }
}

/// Whether a command's name can be a file's, in git and on any disk.
pub(crate) fn is_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._+@-".contains(&byte);
    (1..=128).contains(&name.len()) && !name.starts_with(['.', '-']) && name.bytes().all(is_plain)
}

/// The approved commands of a request's trust folder, by name. The request's own command is not used.
///
/// # Errors
/// If the folder cannot be trusted or read.
pub fn commands(request: &Request) -> Result<Vec<ApprovedCommand>, Finding> {
    let Some(trust) = Trust::of(request)? else { return Ok(Vec::new()) };
    let mut commands = Vec::new();
    for name in trust.command_names()? {
        let Some(Binding { package, .. }) = trust.binding(&name)? else { continue };
        let request = Request { command: name.clone(), ..request.clone() };
        let program = trust.program(&request)?;
        let installed = program.is_some() || is_on_path(&request);
        commands.push(ApprovedCommand { name, package, program, installed });
    }
    Ok(commands)
}

/// Every name that is looked for when none is given: the well-known commands and the approved ones.
///
/// A folder that cannot be read adds none. The verification of any command then says why.
pub(crate) fn names(template: &Request) -> BTreeSet<String> {
    let trust = Trust::of(template).ok().flatten();
    let entered = trust.as_ref().and_then(|trust| trust.enter(template).ok());
    let known = Catalogue::of(entered.as_ref().unwrap_or(template)).commands();
    let approved = trust.and_then(|trust| trust.command_names().ok());
    known.into_iter().map(str::to_owned).chain(approved.into_iter().flatten()).collect()
}

/// Whether a command is on `PATH` or behind a dispatcher. A failure is not an absence: the
/// verification will say what went wrong.
pub(crate) fn is_installed(request: &Request) -> bool {
    is_on_path(request) || redirected(request).command != request.command
}

fn is_on_path(request: &Request) -> bool {
    !resolve::copies(request).is_ok_and(|copies| copies.is_empty())
}

/// A request for the approved program that stands in for its command, or else the request as it is.
/// Damage is left to the verification.
pub(crate) fn redirected(request: &Request) -> Cow<'_, Request> {
    let redirect = || {
        let trust = Trust::of(request).ok()??;
        let command = trust.program(request).ok()??;
        // The path alone would not say which package the name is bound to.
        let shelf = trust.releases(&trust.binding(&request.command).ok()??.package).ok()?;
        let approved = || shelf.nearest(None).map(|nearest| nearest.head.declaration);
        let declaration = request.declaration.clone().or_else(approved);
        // Declared as another package, the program would be held to nothing.
        if declaration.as_ref().is_some_and(|it| Some(&it.package_name) != shelf.package.as_ref()) {
            return None;
        }
        Some(undeclared(&Request { command, declaration, ..request.clone() }, &shelf))
    };
    redirect().map_or(Cow::Borrowed(request), Cow::Owned)
}

impl Trust {
    pub(crate) fn command_names(&self) -> Result<Vec<String>, Finding> {
        Ok(self.folder.list(COMMANDS)?.into_iter().flatten().filter(|name| is_name(name)).collect())
    }

    pub(crate) fn binding(&self, name: &str) -> Result<Option<Binding>, Finding> {
        let inner = format!("{COMMANDS}/{name}");
        let bytes = if is_name(name) { self.folder.read(&inner, MAX_BYTES)? } else { None };
        let broken = |cause| {
            let folder = shell_word(&self.folder.path("")).to_string();
            let help =
                format!("Correct it, or run `treeseal approve {name} --package NAME --trust {folder}`.");
            damaged(self.folder.path(&inner), cause).help(help)
        };
        bytes.map(|bytes| Binding::parse(&bytes).map_err(broken)).transpose()
    }

    /// The program that was approved under a bare name, if it is here and `PATH` leads elsewhere.
    pub(crate) fn program(&self, request: &Request) -> Result<Option<String>, Finding> {
        let Some(Binding { package, program: Some(program) }) = self.binding(&request.command)? else {
            return Ok(None);
        };
        // The file is not signed, so it may lead only to a package that is held to its approvals.
        let is_here = self.releases(&package)?.exists && resolve::locate(&program, request)?.exists();
        Ok((is_here && !leads_into(request, &package)).then_some(program))
    }
}

/// Whether a request's command is a package's own, rather than missing, a dispatcher or a wrapper.
pub(crate) fn leads_into(request: &Request, package: &PackageName) -> bool {
    let Some(mut glance) = Glance::at(request) else { return false };
    let Resolved { target, executable, .. } = &glance.resolved;
    let file = path::basename(&target.real);
    // A dispatcher has a name of its own, and may lie in a folder that is named after its version.
    let is_own = match executable {
        Some(_)
            if file == glance.resolved.name()
                || file.trim_start_matches('v').parse::<semver::Version>().is_ok() =>
        {
            true
        }
        _ => installed_around(&target.real).contains(package) || glance.owners_version(package).is_some(),
    };
    is_own && !glance.is_wrapper
}

/// A first look at a command, to choose the terms of its examination. No verdict rests on it.
pub(crate) struct Glance<'a> {
    request: &'a Request,
    resolved: Resolved,
    is_wrapper: bool,
    trail: Trail,
    manifests: Manifests,
}

impl<'a> Glance<'a> {
    pub(crate) fn at(request: &'a Request) -> Option<Self> {
        let mut trail = Trail::new(request.options.limits);
        let mut findings = Findings::default();
        let resolved = resolve::command(request, &mut trail, &mut findings).ok()?;
        let is_wrapper = findings.has(Code::OutsideLauncher);
        Some(Self { request, resolved, is_wrapper, trail, manifests: Manifests::new(request.options.limits) })
    }

    /// The packages that say they hold the command, or whose folders do.
    pub(crate) fn holders(&mut self) -> Vec<PackageName> {
        let real = &self.resolved.target.real;
        let ancestry = Ancestry::of(real, &mut self.manifests, &mut self.trail);
        let named = ancestry.holder().and_then(|(name, _)| name.parse().ok());
        named.into_iter().chain(installed_around(real)).collect()
    }

    /// The version that the command seems to be of a package.
    pub(crate) fn version(&mut self, package: &PackageName) -> Option<String> {
        self.owners_version(package).or_else(|| {
            self.resolved.executable?;
            Some(version_in_path(&self.resolved.target.real)?.to_string())
        })
    }

    /// The version in the package's manifest, if the command lies in that package.
    fn owners_version(&mut self, package: &PackageName) -> Option<String> {
        let Self { request, resolved, trail, manifests, .. } = self;
        if resolved.executable.is_none() {
            let ancestry = Ancestry::of(&resolved.target.real, manifests, trail);
            return ancestry.owner(package.as_str(), &mut Findings::default())?.manifest.version.clone();
        }
        package::native::owner(resolved, package, request, manifests, trail).ok()??.manifest.version.clone()
    }
}

/// The names under which a path lies in a `node_modules`, the innermost first. No manifest is read.
pub(super) fn installed_around(real: &RealPath) -> Vec<PackageName> {
    let names: Vec<&str> = real.split('/').collect();
    let packages = (0..names.len()).rev().filter(|&at| path::is_node_modules(names[at])).filter_map(|at| {
        let length = if names.get(at + 1)?.starts_with('@') { 2 } else { 1 };
        names.get(at + 1..=at + length)?.join("/").parse().ok()
    });
    packages.collect()
}
