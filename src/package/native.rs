//! Finds the package that a native command belongs to.

use std::collections::{BTreeSet, HashSet};

use super::owner::{Ancestry, Owner, is_installed};
use super::{Manifests, graph};
use crate::fs::{Fault, Trail};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::name::PackageName;
use crate::model::path::{self, NODE_MODULES, RealPath};
use crate::model::request::Request;
use crate::parse::manifest::MANIFEST;
use crate::resolve::Resolved;

/// The declared package, if the command lies in it or in a dependency of it.
///
/// A command in any other installed package is refused. One in no package has no owner.
pub(crate) fn owner(
    resolved: &Resolved,
    declared: &PackageName,
    request: &Request,
    manifests: &mut Manifests,
    trail: &mut Trail,
) -> Result<Option<Owner>, Finding> {
    let real = &resolved.target.real;
    let mut installed =
        real.parent().ancestors().filter(|it| is_installed(it)).collect::<Vec<_>>().into_iter();
    let Some(holder) = installed.find_map(|folder| Owner::at(folder, manifests, trail).transpose()) else {
        // Outside `node_modules`, a manifest above the file may be anyone's, and counts only by its name.
        let ancestry = Ancestry::of(real, manifests, trail);
        let owner = ancestry.owner(declared.as_str(), &mut Findings::default());
        owner.iter().try_for_each(|owner| rely_on_manifest(&owner.folder, trail))?;
        return Ok(owner.cloned());
    };
    let holder = holder?;
    rely_on_manifest(&holder.folder, trail)?;

    // A platform's build can be published under the package's own name, as version `1.2.3-linux-x64`.
    let is_named = holder.is_named(declared.as_str());
    if is_named && holder.manifest.version.as_ref().is_none_or(|version| !version.contains('-')) {
        return Ok(Some(holder));
    }
    let is_its_release = |candidate: &Owner| {
        let (build, release) = (holder.manifest.version.as_ref()?, candidate.manifest.version.as_ref()?);
        Some(build.strip_prefix(release)?.starts_with('-'))
    };

    let mut anywhere = request.clone();
    anywhere.options.bind_external = true;
    for folder in places(resolved, declared, trail)? {
        let Ok(Some(candidate)) = Owner::at(folder, manifests, trail) else { continue };
        if candidate.is_named(declared.as_str()) && (!is_named || is_its_release(&candidate) == Some(true)) {
            let reach = graph::cover(&candidate, &anywhere, manifests, trail, &mut Findings::default())?;
            if reach.dependencies.iter().any(|dependency| dependency.to == holder.folder) {
                let declaring = BTreeSet::from_iter(reach.dependencies.iter().map(|it| &it.from));
                declaring.into_iter().try_for_each(|folder| rely_on_manifest(folder, trail))?;
                return Ok(Some(candidate));
            }
        }
    }
    if is_named {
        return Ok(Some(holder));
    }
    let name = holder.manifest.name.as_deref().unwrap_or("a package with no name");
    let message = format!("belongs to {name}, which is neither {declared} nor a dependency of it");
    Err(Finding::new(Code::OutsideLauncher, real, message)
        .help(format!("Reinstall {declared}, or name the package that you expect with `--package`.")))
}

/// Holds a manifest to the rule on writers. No walk does, as only the command's own file is hashed.
fn rely_on_manifest(folder: &RealPath, trail: &mut Trail) -> Result<(), Fault> {
    trail.follow(folder, MANIFEST).map(drop)
}

/// The real folders where the declared package may be installed: around the file, around a link to
/// it, or where a search from one of those finds its name.
fn places(resolved: &Resolved, declared: &PackageName, trail: &mut Trail) -> Result<Vec<RealPath>, Finding> {
    let way = [&resolved.target.real].into_iter().chain(&resolved.target.links).chain(resolved.shim());
    let mut places = Vec::new();
    for above in way.flat_map(|file| file.parent().ancestors().collect::<Vec<_>>()) {
        let beside = trail.follow(&above, path::join(NODE_MODULES, declared.as_str()))?;
        places.extend(is_installed(&above).then_some(above));
        places.extend(beside.filter(|found| found.stamp.is_folder()).map(|found| found.real));
    }
    let mut seen = HashSet::new();
    places.retain(|place| seen.insert(place.clone()));
    Ok(places)
}
