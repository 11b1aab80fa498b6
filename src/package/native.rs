//! Finds the package that a native command belongs to.

use std::collections::HashSet;

use super::owner::{Ancestry, Owner, is_installed};
use super::{Manifests, graph};
use crate::fs::Trail;
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::name::PackageName;
use crate::model::path::{self, NODE_MODULES, RealPath};
use crate::model::request::Request;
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
        return Ok(Ancestry::of(real, manifests, trail)
            .owner(declared.as_str(), &mut Findings::default())
            .cloned());
    };
    let holder = holder?;
    if holder.is_named(declared.as_str()) {
        return Ok(Some(holder));
    }

    let mut anywhere = request.clone();
    anywhere.options.bind_external = true;
    for folder in places(resolved, declared, trail)? {
        let Ok(Some(candidate)) = Owner::at(folder, manifests, trail) else { continue };
        if candidate.is_named(declared.as_str()) {
            let reach = graph::cover(&candidate, &anywhere, manifests, trail, &mut Findings::default())?;
            if reach.dependencies.iter().any(|dependency| dependency.to == holder.folder) {
                return Ok(Some(candidate));
            }
        }
    }
    let name = holder.manifest.name.as_deref().unwrap_or("a package with no name");
    let message = format!("belongs to {name}, which is neither {declared} nor a dependency of it");
    Err(Finding::new(Code::OutsideLauncher, real, message)
        .help(format!("Reinstall {declared}, or name the package that you expect with `--package`.")))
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
