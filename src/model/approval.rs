//! How a command stands to its approvals.

use serde::Serialize;

/// How a command stands to its package's approvals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    /// It is an approved release, and its runtime is approved.
    Approved,
    /// It is not what was approved, or its approval does not count. It is refused.
    Changed,
    /// Its package was never approved.
    None,
}

/// What a verified command's approval means for its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has none, or was not held to one.
    Unapproved,
    /// Any other release would be refused, so it should not update itself.
    Approved,
    /// A newer release that is what its publisher released is approved at its first start.
    Following,
}

/// What came of holding a command to its approvals.
#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub approval: Approval,
    /// The approval that it matches, or the nearest.
    pub file: Option<String>,
    /// Whether that approval follows, and nothing but the release stands in the way of a start.
    pub follows: bool,
}

impl Held {
    pub(crate) fn new(approval: Approval) -> Self {
        Self { approval, file: None, follows: false }
    }

    pub(crate) fn standing(&self) -> Standing {
        match self.approval {
            Approval::Approved if self.follows => Standing::Following,
            Approval::Approved => Standing::Approved,
            Approval::Changed | Approval::None => Standing::Unapproved,
        }
    }
}
