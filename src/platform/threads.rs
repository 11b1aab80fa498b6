//! What the system gives a process to work in parallel with.

use rustix::process::{Resource, getrlimit};

/// How many descriptors this process may hold open.
pub(crate) fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// What a new thread does first: it leaves the caller's core, and may then run anywhere again.
///
/// Linux can start a thread on its parent's core and leave both there for 10 ms, which is a good part
/// of a whole verification.
#[cfg(target_os = "linux")]
pub(crate) fn step_aside() -> impl Fn(usize) + Send + Sync {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
    let taken = sched_getcpu();
    move |_| {
        if let Some(allowed) = sched_getaffinity(None).ok().filter(|_| taken < CpuSet::MAX_CPU) {
            let mut others = allowed;
            others.unset(taken);
            let _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn step_aside() -> impl Fn(usize) + Send + Sync {
    |_| ()
}
