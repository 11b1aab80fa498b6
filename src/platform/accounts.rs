//! The machine's users and groups, as its own files list them.
//!
//! A directory service is not asked: that would load its libraries and use the network.

use super::IS_MACOS;

/// The id of the superuser, and of the superuser's group.
pub(crate) const ROOT: u32 = 0;

/// The groups whose members can become root.
const ADMINISTRATORS: [&str; 4] = ["root", "wheel", "sudo", "admin"];

/// Debian gives `/usr/local` to this group, and counts its members as root's equals. On macOS the
/// group of that name has another id, and holds every user.
const DEBIAN_STAFF: (&str, u32) = ("staff", 50);

pub(crate) fn current_user() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[derive(Debug)]
pub(crate) struct Accounts {
    users: Vec<Account>,
    groups: Vec<Account>,
}

/// A line of either file.
#[derive(Debug)]
struct Account {
    name: String,
    id: u32,
    /// A user's primary group, or a group's members.
    fourth: String,
}

impl Accounts {
    /// A file that cannot be read lists nobody, as in a container that has none.
    pub(crate) fn read() -> Self {
        let [users, groups] =
            ["/etc/passwd", "/etc/group"].map(|file| std::fs::read(file).unwrap_or_default());
        Self::parse(&String::from_utf8_lossy(&users), &String::from_utf8_lossy(&groups))
    }

    fn parse(users: &str, groups: &str) -> Self {
        let account = |line: &str| {
            let mut fields = line.trim().split(':');
            let (name, id) = (fields.next()?.to_owned(), fields.nth(1)?.parse().ok()?);
            Some(Account { name, id, fourth: fields.next()?.to_owned() })
        };
        let [users, groups] = [users, groups].map(|text| text.lines().filter_map(account).collect());
        Self { users, groups }
    }

    pub(crate) fn group_name(&self, group: u32) -> Option<&str> {
        self.groups.iter().find(|it| it.id == group).map(|it| it.name.as_str())
    }

    pub(crate) fn is_administrators(&self, group: u32) -> bool {
        let is_known = |name| ADMINISTRATORS.contains(&name) || (!IS_MACOS && (name, group) == DEBIAN_STAFF);
        group == ROOT || self.group_name(group).is_some_and(is_known)
    }

    /// Whether a group was made for one of these users, and holds nobody else.
    ///
    /// Such a group has its user's name. One that is not listed is known by having its user's id.
    pub(crate) fn is_private(&self, group: u32, users: &[u32]) -> bool {
        let is_theirs =
            |name: &str| self.users.iter().any(|user| user.name == name && users.contains(&user.id));
        let mut listings = self.groups.iter().filter(|it| it.id == group);
        let mut primaries = self.users.iter().filter(|user| user.fourth.parse() == Ok(group));
        self.group_name(group).map_or(users.contains(&group), is_theirs)
            && listings.all(|it| it.fourth.split(',').filter(|name| !name.is_empty()).all(is_theirs))
            && primaries.all(|user| users.contains(&user.id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USERS: &str = "root:x:0:0::/root:/bin/sh\nann:x:1000:1007::/:/bin/sh\r\nbob:x:1001:1001::/:/bin/sh\n\
                         eve:x:1002:1002::/:/bin/sh\nguest:x:1003:1002::/:/bin/sh\nold:x:100:100::/:/bin/sh";
    const GROUPS: &str =
        "# local\nusers:x:100:\nstaff:x:20:\nadmin:x:80:ann,bob\nann:x:1007:ann\nbob:x:1001:eve\neve:x:1002:";

    #[test]
    fn a_private_group_has_its_users_name_and_no_other_member() {
        let accounts = Accounts::parse(USERS, GROUPS);
        for (group, user, is_private) in [
            (1007, 1000, true),
            (4321, 4321, true),
            (1007, 1001, false),
            (1001, 1001, false),
            (1002, 1002, false),
            (100, 100, false),
            (4322, 4321, false),
        ] {
            assert_eq!(accounts.is_private(group, &[ROOT, user]), is_private, "{group} of {user}");
        }
    }

    #[test]
    fn everyones_staff_is_no_administrators_group() {
        let accounts = Accounts::parse(USERS, GROUPS);
        assert_eq!(
            [0, 80, 20, 100].map(|group| accounts.is_administrators(group)),
            [true, true, false, false]
        );
    }
}
