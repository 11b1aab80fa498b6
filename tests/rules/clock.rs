//! A file system that keeps its times in whole seconds.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use treeseal::Code;

use crate::common::*;

/// ext4 with inodes too small for nanoseconds, mounted for as long as this lives.
struct Coarse(PathBuf);

impl Coarse {
    fn mount(world: &World, folder: &str) -> Self {
        let script = r#"PATH=$PATH:/usr/sbin; truncate -s 4M disk && mkfs.ext4 -q -I 128 disk && mount -o loop disk "$0""#;
        let ran = Ran::of(Command::new("sh").args(["-c", script, folder]).current_dir(&world.dir));
        assert_eq!(ran.status, Some(0), "{ran:?}");
        Self(world.path(folder))
    }
}

impl Drop for Coarse {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(&self.0).status();
    }
}

#[test]
#[ignore = "needs root and a loop device"]
fn a_write_just_after_the_reading_is_noticed_where_times_are_whole_seconds() {
    require_root();
    let world = World::new();
    let _mounted = Coarse::mount(&world, &root("lib"));
    // Small and large files are read in different steps.
    for size in [10, 200_000, 10] {
        let file = world.write(root("lib/a.js"), vec![b'a'; size]);
        assert_eq!(file.metadata().unwrap().ctime_nsec(), 0);
        let verified = world.verified();
        std::fs::write(&file, vec![b'b'; size]).unwrap();
        let refusal = verified.handoff().err().expect("the write went unnoticed");
        assert_eq!(refusal.findings()[0].code, Code::ChangedWhileReading);
    }
}
