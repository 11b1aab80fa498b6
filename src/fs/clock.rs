//! Makes a stamp worth comparing, by waiting out the tick that it was made in.
//!
//! A file system's clock moves in steps. A second write within one step leaves the same stamp, so
//! contents are read only once the step of their last change is over.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Fault;
use crate::model::progress::Progress;
use crate::platform::Stamp;

/// The longest step of the clock that a kernel stamps files with.
const KERNEL_TICK: Duration = Duration::from_millis(10);

/// The steps in which coarse file systems keep time, in nanoseconds: FAT's, that of HFS+ and of ext4
/// with small inodes, and exFAT's.
const COARSE_STEPS: [u32; 3] = [2_000_000_000, 1_000_000_000, 10_000_000];

/// The moment at which the reading of an install began.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub started: SystemTime,
}

impl Clock {
    pub(crate) fn start() -> Self {
        Self { started: SystemTime::now() }
    }

    /// Returns once any further write would change the stamp, or the work is cancelled.
    ///
    /// A change after the start is a fault, so one reading waits for one tick in all.
    pub(crate) fn settle(&self, path: &Path, stamp: &Stamp, progress: &Progress) -> Result<(), Fault> {
        let (changed, settled) = (stamp.changed(), stamp.changed() + tick(stamp));
        // A stamp from further in the future was made by another machine's clock.
        if settled < self.started || changed > SystemTime::now() + KERNEL_TICK {
            return Ok(());
        }
        if changed > self.started + KERNEL_TICK {
            return Err(Fault::changed(path));
        }
        while let Ok(left) = settled.duration_since(SystemTime::now())
            && !progress.is_cancelled()
        {
            std::thread::sleep(left.min(KERNEL_TICK));
        }
        Ok(())
    }
}

/// For how long a write may leave this stamp. A time that is a whole number of steps shows the step.
fn tick(stamp: &Stamp) -> Duration {
    let step = COARSE_STEPS.into_iter().find(|&step| stamp.changed_ns % i64::from(step) == 0);
    KERNEL_TICK + Duration::from_nanos(step.unwrap_or(0).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settle(clock: Clock, changed: SystemTime) -> Result<(), Fault> {
        let changed_ns =
            changed.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_nanos().try_into().unwrap();
        clock.settle("/file".as_ref(), &Stamp { changed_ns, ..Stamp::default() }, &Progress::default())
    }

    #[test]
    fn the_tick_of_a_recent_change_is_waited_out() {
        for ahead in [Duration::ZERO, KERNEL_TICK / 2, KERNEL_TICK] {
            let clock = Clock::start();
            let changed = clock.started - KERNEL_TICK / 2 + ahead;
            settle(clock, changed).unwrap();
            assert!(SystemTime::now() >= changed + KERNEL_TICK);
        }
    }

    #[test]
    fn a_round_time_shows_a_coarse_clock() {
        let ticks = [4_000_000_000, 5_000_000_000, 5_030_000_000, 5_030_000_001]
            .map(|changed_ns| tick(&Stamp { changed_ns, ..Stamp::default() }).as_millis());
        assert_eq!(ticks, [2010, 1010, 20, 10]);
    }

    #[test]
    fn a_change_since_the_start_is_a_fault_unless_another_clock_stamped_it() {
        let clock = Clock { started: SystemTime::now() - Duration::from_secs(60) };
        assert!(settle(clock, clock.started - Duration::from_secs(3)).is_ok());
        assert!(settle(clock, clock.started + Duration::from_secs(3)).is_err());
        assert!(settle(clock, clock.started + Duration::from_secs(3600)).is_ok());
    }
}
