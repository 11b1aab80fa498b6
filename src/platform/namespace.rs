//! The ids that a user namespace cannot show.

use std::fs::read_to_string;

/// The user and the group that stand for all those whom this process's user namespace does not map.
/// Outside a namespace there are none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unmapped {
    pub user: Option<u32>,
    pub group: Option<u32>,
}

/// The kernel's default for both.
const OVERFLOW: u32 = 65534;

impl Unmapped {
    pub(crate) fn read() -> Self {
        let [user, group] = ["uid", "gid"].map(|id| {
            let map = read_to_string(format!("/proc/self/{id}_map")).ok()?;
            let counts = map.lines().filter_map(|range| range.split_whitespace().nth(2)?.parse::<u64>().ok());
            (counts.sum::<u64>() < u32::MAX.into()).then(|| {
                let setting = read_to_string(format!("/proc/sys/kernel/overflow{id}"));
                setting.ok().and_then(|it| it.trim().parse().ok()).unwrap_or(OVERFLOW)
            })
        });
        Self { user, group }
    }
}
