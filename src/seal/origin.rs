//! Who could have written a file that a verdict will rest on.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::fs::{Fault, Sighting, Trail, Writers};
use crate::model::finding::{Finding, Findings};
use crate::platform::{self, Stamp};

/// Opens a file, and holds it and the way to it to the rule on writers.
///
/// A pipe or a nameless file that the caller hands over by its descriptor is the caller's word.
pub(super) fn open(path: &Path) -> io::Result<(File, Vec<Finding>)> {
    let file = File::open(path)?;
    let (path, opened) = (std::path::absolute(path)?, Stamp::of_file(&file)?);
    let mut trail = Trail::default();
    let fault = trail.find(&path).err();
    let way = trail.into_sightings();
    let is_opened =
        |seen: &Sighting| seen.relied_on && seen.stamp.is_some_and(|it| it.is_same_object(&opened));
    let leads_there = way.iter().any(is_opened);
    if platform::names_descriptor(&path) && !(leads_there && opened.is_file()) {
        return Ok((file, Vec::new()));
    }

    let mut findings = Findings::default();
    if leads_there {
        Writers::default().check_way(&way, &mut findings);
    } else {
        findings.push(fault.unwrap_or_else(|| Fault::changed(&path)));
    }
    Ok((file, findings.into_sorted().0))
}
