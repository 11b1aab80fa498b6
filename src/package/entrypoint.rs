//! The rules that tie a command to its declared owner.

use super::owner::{Ancestry, Owner};
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::finding::{Finding, Findings};
use crate::model::name::PackageName;
use crate::model::path;
use crate::model::text::shell_word;
use crate::parse::bin::Bin;
use crate::parse::manifest::MANIFEST;
use crate::parse::shebang::{Shebang, ShebangError};
use crate::resolve::interpreter::unknown_script;
use crate::resolve::{Dispatcher, Resolved};

const UNPUBLISHED: &str = "is not among the `bin` targets of its package";

/// Checks the owner's version, and that its `bin` publishes the script under the invoked name.
pub(crate) fn check(
    resolved: &Resolved,
    owner: &Owner,
    declaration: &Declaration,
    trail: &mut Trail,
    findings: &mut Findings,
) {
    if owner.manifest.version.is_none() {
        let help = "If the package is your own, give it a `version`. Every published one has one.";
        findings.push(
            Finding::new(Code::InvalidManifest, owner.folder.child(MANIFEST), "has no version").help(help),
        );
    } else {
        findings.note(check_version(Some(owner), resolved, declaration));
    }
    findings.note(require_published(resolved, owner, trail));
}

/// Holds the owner's version to the declaration's floor, if there is one.
pub(crate) fn check_version(
    owner: Option<&Owner>,
    resolved: &Resolved,
    declaration: &Declaration,
) -> Result<(), Finding> {
    let Some(policy) = &declaration.version_policy else { return Ok(()) };
    let Some((owner, version)) = owner.and_then(|owner| Some((owner, owner.manifest.version.as_ref()?)))
    else {
        let message = "is a native executable that no manifest gives a version, so that cannot be known without running it";
        return Err(Finding::new(Code::UnsupportedVersion, &resolved.target.real, message).help(
            "Install the command from its npm package, or drop the version policy from the declaration.",
        ));
    };
    policy
        .check(version)
        .map_err(|why| Finding::new(Code::UnsupportedVersion, owner.folder.child(MANIFEST), why))
}

fn require_published(resolved: &Resolved, owner: &Owner, trail: &mut Trail) -> Result<(), Finding> {
    let (script, name) = (&resolved.target.real, resolved.name());
    let relative = path::within(&owner.folder, script).expect("the owner is above the script");
    let bin = &owner.manifest.bin;
    let published_under_name = match bin {
        Bin::Targets(targets) => targets.get(name).cloned(),
        Bin::Folder(folder) => {
            let target = path::join(folder, name);
            let is_file = trail.follow(&owner.folder, &target)?.is_some_and(|found| found.stamp.is_file());
            (is_file && path::basename(relative) != name).then_some(target)
        }
    };
    let refuse = |message: &str| Finding::new(Code::EntrypointMismatch, script, message);
    let give = |target: &str| {
        let target = path::join(&owner.folder, target);
        format!("Give {} as the command, or make the link lead there.", shell_word(&target))
    };
    match (published_under_name, bin) {
        (Some(target), _) if target != relative => {
            Err(refuse(&format!("is started as `{name}`, but `bin` gives that name to {target}"))
                .help(give(&target)))
        }
        _ if bin.publishes(relative) => Ok(()),
        (_, Bin::Targets(targets)) if targets.len() <= 1 => {
            let no_command =
                "The package publishes no command. If it is your own, list this script in `bin`.";
            let help = targets.values().next().map_or_else(|| no_command.to_owned(), |target| give(target));
            Err(refuse(UNPUBLISHED).help(help))
        }
        _ => Err(refuse(UNPUBLISHED)),
    }
}

/// Says what a file is, given that the declared package does not own it.
pub(crate) fn not_owned(resolved: &Resolved, ancestry: &Ancestry, declared: &PackageName) -> Finding {
    let real = &resolved.target.real;
    let outside = |message: String| Finding::new(Code::OutsideLauncher, real, message);
    if let Some(dispatcher) = Dispatcher::at(real) {
        return dispatcher.refuse_command(Code::OutsideLauncher, real, resolved.name());
    }
    match (Shebang::parse(&resolved.head), ancestry.holder()) {
        (Err(error @ ShebangError::Missing), _) => unknown_script(real, &error),
        (Err(ShebangError::NotNode(shell)), _) => {
            let help = match &resolved.way_forward {
                Some(way) => format!("{way} Pass `--package {}` with it.", shell_word(declared.as_str())),
                None => "Read the wrapper, and give the path of the file that it starts as the command. Set any \
                         variables that it sets yourself."
                    .to_owned(),
            };
            outside(format!("is a `{shell}` wrapper outside {declared}")).help(help)
        }
        (_, Some((holder, _))) => outside(format!("belongs to {holder}, not to {declared}")).help(format!(
            "If that is the package you expect, pass `--package {}`. Otherwise install {declared}, and put its \
             command first on PATH or give its path.",
            shell_word(holder)
        )),
        (_, None) => outside(format!("belongs to no package, so not to {declared}")),
    }
}

/// Says how to declare an owner, naming the package that holds the file.
pub(crate) fn undeclared(resolved: &Resolved, ancestry: &Ancestry) -> Finding {
    let message = format!("no package is declared to own `{}`", resolved.name());
    let finding = Finding::new(Code::NoDeclaration, &resolved.command.path, message);
    let holder = ancestry.holder().and_then(|(name, _)| name.parse::<PackageName>().ok());
    let native = resolved.executable.map(|_| shell_word(path::basename(&resolved.target.real)));
    match (holder, native) {
        (Some(holder), native) => finding.help(format!(
            "The file is in {holder}. If that is the package you expect, pass `--package {}{}`.",
            shell_word(holder.as_str()),
            native.map(|name| format!(" --native {name}")).unwrap_or_default(),
        )),
        (None, Some(name)) => finding.help(format!(
            "It is a native executable. If it is the whole program, pass `--package NAME --native {name}`, \
             with the name that its publisher uses."
        )),
        (None, None) => finding,
    }
}
