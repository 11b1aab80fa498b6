//! What stands before a command, for an audit.

use serde::Serialize;

use crate::model::request::Request;
use crate::resolve::search;
use crate::trust;

/// The launcher that is first in `PATH` for a command.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Protection {
    /// Where it is.
    pub path: String,
    /// False if it only monitors.
    pub enforcing: bool,
    /// The release of treeseal that it is a copy of.
    pub written_by: String,
    /// The trust folder that it holds to, if that is not the audit's.
    pub other_trust: Option<String>,
}

impl Protection {
    pub(crate) fn of(request: &Request) -> Option<Self> {
        let (path, label) = search::launcher_before(request)?;
        let other_trust = label.trust.filter(|own| trust::folder(request).ok().as_ref() != Some(own));
        Some(Self {
            path: path.into(),
            enforcing: !label.monitor,
            written_by: label.written_by,
            other_trust: other_trust.map(|folder| folder.to_string_lossy().into_owned()),
        })
    }
}
