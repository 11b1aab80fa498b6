//! Who may write to a file besides its owner, by its group or its POSIX access control list.

use std::fs::File;
use std::io;
use std::path::Path;

use super::Stamp;

/// Someone who is let write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grantee {
    /// The file's own group.
    OwnGroup(u32),
    /// A user whom its list names.
    User(u32),
    /// A group that its list names.
    Group(u32),
}

/// Reads the list through `file` if it is open, which is quicker.
///
/// Where there is a list, the group's mode bits cap all its entries, so most files cost no call.
pub(crate) fn write_grants(path: &Path, file: Option<&File>, stamp: &Stamp) -> io::Result<Vec<Grantee>> {
    if !stamp.is_group_writable() {
        return Ok(Vec::new());
    }
    let Some(list) = read_list(path, file)? else { return Ok(vec![Grantee::OwnGroup(stamp.group)]) };

    // After a version word, each entry is a tag, its permissions and an id.
    let entries = list.get(4..).unwrap_or_default().as_chunks::<8>().0.iter();
    let grants =
        entries.filter(|entry| entry[2] & 0o2 != 0).filter_map(|&[tag, _, _, _, id @ ..]| match tag {
            0x02 => Some(Grantee::User(u32::from_le_bytes(id))),
            0x04 => Some(Grantee::OwnGroup(stamp.group)),
            0x08 => Some(Grantee::Group(u32::from_le_bytes(id))),
            _ => None,
        });
    Ok(grants.collect())
}

#[cfg(target_os = "linux")]
fn read_list(path: &Path, file: Option<&File>) -> io::Result<Option<Vec<u8>>> {
    use rustix::fs::{fgetxattr, lgetxattr};
    use rustix::io::Errno;

    const NAME: &str = "system.posix_acl_access";
    let read = |list: &mut [u8]| match file {
        Some(file) => fgetxattr(file, NAME, list),
        None => lgetxattr(path, NAME, list),
    };
    let mut list = match read(&mut []) {
        Err(Errno::NODATA | Errno::NOTSUP) => return Ok(None),
        length => vec![0; length?],
    };
    let length = read(&mut list)?;
    list.truncate(length);
    Ok(Some(list))
}

#[cfg(not(target_os = "linux"))]
fn read_list(_: &Path, _: Option<&File>) -> io::Result<Option<Vec<u8>>> {
    Ok(None)
}
