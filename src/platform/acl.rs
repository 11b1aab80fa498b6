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
    let entries = list.strip_prefix(&2_u32.to_le_bytes());
    let entries =
        entries.ok_or_else(|| io::Error::other("its access control list is of an unknown version"))?;
    let entries = entries.as_chunks::<8>().0.iter();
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
    // Room for 511 entries, which is more than ext4 stores. A longer list is an error.
    let mut list = [0; 4096];
    let length = match file {
        Some(file) => fgetxattr(file, NAME, &mut list),
        None => lgetxattr(path, NAME, &mut list),
    };
    match length {
        Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
        length => Ok(Some(list[..length?].to_vec())),
    }
}

#[cfg(not(target_os = "linux"))]
fn read_list(_: &Path, _: Option<&File>) -> io::Result<Option<Vec<u8>>> {
    Ok(None)
}
