//! Runs jobs on all cores, each thread with a cursor of its own.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::cursor::MAX_DESCRIPTORS;
use crate::model::finding::Finding;
use crate::model::progress::Progress;
use crate::platform::{descriptor_limit, step_aside};

/// Past this, memory bandwidth is the limit.
const MAX_THREADS: usize = 16;

/// The threads of one call. They are not rayon's global pool, which belongs to the host.
pub(crate) struct Workers {
    /// The threads besides the caller's own.
    helpers: usize,
    /// Started on first need. If the system has no threads to give, the caller works alone.
    pool: OnceLock<Option<ThreadPool>>,
    pub progress: Arc<Progress>,
}

impl Workers {
    pub(crate) fn new(threads: Option<NonZeroUsize>, progress: Arc<Progress>) -> Self {
        let wanted =
            threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        // Half of the descriptors are left to the rest of the process.
        let affordable = usize::try_from(descriptor_limit() / 2 / MAX_DESCRIPTORS).unwrap_or(usize::MAX);
        let helpers = wanted.min(affordable).min(MAX_THREADS).saturating_sub(1);
        Self { helpers, pool: OnceLock::new(), progress }
    }

    pub(crate) fn threads(&self) -> usize {
        self.helpers + 1
    }

    /// Does each job, starting them in order, and returns the results in that order.
    ///
    /// Each thread keeps one `State` across its jobs. Fails only if the work was cancelled.
    pub(crate) fn map<State: Default, Job: Send, Done: Send>(
        &self,
        jobs: impl IntoIterator<Item = Job, IntoIter: ExactSizeIterator + Send>,
        work: impl Fn(&mut State, Job) -> Done + Sync,
    ) -> Result<Vec<Done>, Finding> {
        let jobs = jobs.into_iter().enumerate();
        let helpers = self.helpers.min(jobs.len().saturating_sub(1));
        let results = Mutex::new(Vec::with_capacity(jobs.len()));
        let jobs = Mutex::new(jobs);
        let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = || {
            let mut state = State::default();
            let mut done = Vec::new();
            while !self.progress.is_cancelled()
                && let Some((index, job)) = next()
            {
                done.push((index, work(&mut state, job)));
            }
            results.lock().unwrap_or_else(PoisonError::into_inner).append(&mut done);
        };

        match (helpers > 0).then(|| self.pool()).flatten() {
            Some(pool) => pool.in_place_scope(|scope| {
                (0..helpers).for_each(|_| scope.spawn(|_| drain()));
                drain();
            }),
            None => drain(),
        }

        self.progress.proceed()?;
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, done)| done).collect())
    }

    /// Does two things at once if there are threads. A helper that is done `beside` joins in `main`'s jobs.
    pub(crate) fn join<A, B: Send>(
        &self,
        main: impl FnOnce() -> A,
        beside: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        let Some(pool) = (self.helpers > 0).then(|| self.pool()).flatten() else { return (main(), beside()) };
        let mut done = None;
        let result = pool.in_place_scope(|scope| {
            scope.spawn(|_| done = Some(beside()));
            main()
        });
        (result, done.expect("a scope waits for its work"))
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let pool = ThreadPoolBuilder::new().num_threads(self.helpers).start_handler(step_aside()).build();
            // The new threads need this core for a moment, to leave it.
            std::thread::yield_now();
            pool.ok()
        };
        self.pool.get_or_init(start).as_ref()
    }
}
