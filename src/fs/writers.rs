//! Who can change a path. One rule holds for installs, seals and trust folders.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::{Fault, Sighting};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::text::shell_word;
use crate::platform::{self, Accounts, Grantee, ROOT, Stamp, Unmapped};

/// Trusts root, this user, a path's own owner and perhaps an installer, with the administrators'
/// groups and the private groups of those users.
pub(crate) struct Writers {
    user: u32,
    installer: u32,
    /// Read when the first group matters.
    accounts: OnceLock<Accounts>,
    unmapped: OnceLock<Unmapped>,
    /// Whether a group is trusted on a path of some owner.
    groups: Mutex<HashMap<(u32, u32), bool>>,
}

impl Default for Writers {
    fn default() -> Self {
        Self::trusting(ROOT)
    }
}

impl Writers {
    /// `installer` owns the command's file, and so chose what it does anyway.
    pub(crate) fn trusting(installer: u32) -> Self {
        Self {
            user: platform::current_user(),
            installer,
            accounts: OnceLock::new(),
            unmapped: OnceLock::new(),
            groups: Mutex::default(),
        }
    }

    /// Does not trust this user either.
    pub(crate) fn of_root() -> Self {
        Self { user: ROOT, ..Self::default() }
    }

    /// Refuses a path that others can write to. `file` is that path, if it is open.
    pub(crate) fn check(&self, real: &Path, file: Option<&File>, stamp: &Stamp) -> Result<(), Finding> {
        let refuse = |who: String, command: String| {
            let real = real.to_string_lossy();
            let help = format!("Run `{command} {}`, or keep it somewhere private.", shell_word(&real));
            Err(Finding::new(Code::UntrustedWriter, real, format!("is writable by {who}")).help(help))
        };
        let mode = stamp.permissions();
        if stamp.is_world_writable() {
            return refuse(format!("every user (mode {mode:o})"), "chmod go-w".into());
        }
        let grants = platform::write_grants(real, file, stamp).map_err(|error| Fault::io(real, error))?;
        let listed = "through its access control list";
        match grants.into_iter().find(|grantee| !self.trusts(*grantee, stamp.owner)) {
            None => Ok(()),
            Some(own @ Grantee::OwnGroup(_)) if self.is_unmapped(own) => refuse(
                format!(
                    "a group that this user namespace does not map, which may be anyone's (mode {mode:o})"
                ),
                "chmod g-w".into(),
            ),
            Some(Grantee::OwnGroup(group)) => {
                refuse(format!("the shared group {} (mode {mode:o})", self.name(group)), "chmod g-w".into())
            }
            Some(Grantee::Group(group)) => refuse(
                format!("the shared group {}, {listed}", self.name(group)),
                format!("setfacl -x g:{group}"),
            ),
            Some(Grantee::User(user)) => {
                refuse(format!("another user (uid {user}), {listed}"), format!("setfacl -x u:{user}"))
            }
        }
    }

    /// Refuses the paths that were relied on, and that others could replace.
    ///
    /// In a sticky folder such as `/tmp`, only an entry's owner can replace it. Such a folder may be
    /// on the way, if a trusted user made the entry.
    pub(crate) fn check_way(&self, sightings: &[Sighting], findings: &mut Findings) {
        let relied_on = sightings.iter().filter(|sighting| sighting.relied_on);
        let mut sticky = HashMap::new();
        // A folder sorts before its entries.
        for (path, stamp) in relied_on.filter_map(|it| Some((Path::new(&it.path), it.stamp?))) {
            if stamp.is_folder() && stamp.is_sticky() {
                sticky.insert(path, stamp);
            } else {
                findings.note(self.check(path, None, &stamp));
            }
            if !sticky.is_empty()
                && let Some((folder, folder_stamp)) = path.parent().and_then(|it| sticky.get_key_value(it))
            {
                findings.note(self.check_entry(path, &stamp, folder, folder_stamp));
            }
        }
    }

    /// Refuses an entry that a stranger made in a folder that others can write to.
    pub(crate) fn check_entry(
        &self,
        entry: &Path,
        stamp: &Stamp,
        folder: &Path,
        folder_stamp: &Stamp,
    ) -> Result<(), Finding> {
        if self.trusts(Grantee::User(stamp.owner), folder_stamp.owner)
            || self.check(folder, None, folder_stamp).is_ok()
        {
            return Ok(());
        }
        let (who, help) = match self.is_unmapped(Grantee::User(stamp.owner)) {
            true => (
                "a user whom this user namespace does not map, so root cannot be told from a stranger".into(),
                "Keep it in a folder of your own, or verify outside the namespace.",
            ),
            false => (
                format!("another user (uid {})", stamp.owner),
                "Have it removed, or keep yours outside the shared folder.",
            ),
        };
        let message = format!("was put in a shared folder by {who}");
        Err(Finding::new(Code::UntrustedWriter, entry.to_string_lossy(), message).help(help))
    }

    fn trusts(&self, grantee: Grantee, owner: u32) -> bool {
        let users = [ROOT, self.user, self.installer, owner];
        match grantee {
            _ if self.is_unmapped(grantee) => false,
            Grantee::User(user) => users.contains(&user),
            Grantee::OwnGroup(group) | Grantee::Group(group) => {
                let judge =
                    || self.accounts().is_administrators(group) || self.accounts().is_private(group, &users);
                let mut groups = self.groups.lock().unwrap_or_else(PoisonError::into_inner);
                *groups.entry((group, owner)).or_insert_with(judge)
            }
        }
    }

    /// Whether an id stands for everyone outside this user namespace, and so is equal to nobody.
    fn is_unmapped(&self, grantee: Grantee) -> bool {
        let unmapped = self.unmapped.get_or_init(Unmapped::read);
        match grantee {
            Grantee::User(user) => unmapped.user == Some(user),
            Grantee::OwnGroup(group) | Grantee::Group(group) => unmapped.group == Some(group),
        }
    }

    fn name(&self, group: u32) -> String {
        self.accounts().group_name(group).map_or_else(|| group.to_string(), |name| format!("`{name}`"))
    }

    fn accounts(&self) -> &Accounts {
        self.accounts.get_or_init(Accounts::read)
    }
}
