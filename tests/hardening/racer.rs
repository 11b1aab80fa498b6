//! Changes a scratch install while it is being verified, and judges each verdict.
//!
//! A race is a cycle of steps, each a single system call, so the states that can exist are known.
//! Each state is first verified at rest. A verdict under the race must then be that of a state that
//! existed during the call, or `changed-while-reading`. A verified state must have existed after the
//! last byte was read.
//!
//! `TREESEAL_RACE_ROUNDS` sets the least rounds of each race, and `TREESEAL_RACE_SEED` its choices.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, RenameFlags, inotify, renameat_with};
use serde_json::json;
use treeseal::{Code, Digest, Request};

use crate::common::*;

/// Long enough that the kernel's clock for files has moved on.
const TICK: Duration = Duration::from_millis(11);

/// A call that is still running after this is blocked, however busy the machine.
const HANG: Duration = Duration::from_secs(300);

/// How many more rounds a race may take to change the install under a call.
const SPARE_ROUNDS: u64 = 2000;

/// One system call. Paths are relative to the world.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Exchange(&'a str, &'a str),
    Rename(&'a str, &'a str),
    /// Overwrites or appends one byte, at an offset.
    Poke(&'a str, u64, u8),
    Resize(&'a str, u64),
    Create(&'a str),
    Delete(&'a str),
    Chmod(&'a str, u32),
}

impl Step<'_> {
    fn take(self, world: &World) {
        let writable = |file| File::options().write(true).open(world.path(file)).unwrap();
        match self {
            Self::Exchange(one, other) => {
                renameat_with(CWD, world.path(one), CWD, world.path(other), RenameFlags::EXCHANGE).unwrap();
            }
            Self::Rename(from, to) => fs::rename(world.path(from), world.path(to)).unwrap(),
            Self::Poke(file, offset, byte) => writable(file).write_all_at(&[byte], offset).unwrap(),
            Self::Resize(file, size) => writable(file).set_len(size).unwrap(),
            Self::Create(file) => drop(File::create_new(world.path(file)).unwrap()),
            Self::Delete(file) => fs::remove_file(world.path(file)).unwrap(),
            Self::Chmod(file, mode) => world.chmod(file, mode),
        }
    }
}

/// An install with a dependency, and a folder `outside` that nothing may read.
pub fn track() -> World {
    let world = World::new();
    world.manifest(json!({ "dependencies": { "dep": "1" }, "optionalDependencies": { "beside": "1" } }));
    world.package(root("node_modules/dep"), "dep", json!({}));
    // Read last, it leaves time to change the files that have had their turn.
    File::create(world.path(root("padding"))).unwrap().set_len(2 << 20).unwrap();
    for name in ["a.js", "b.js"] {
        world.write(format!("outside/{name}"), "secret");
    }
    world
}

/// Runs a race, and prints how its rounds ended.
pub fn race(world: &World, cycle: &[Step]) {
    let outside = Tripwire::on(world);
    let started = Instant::now();
    let mut states = Vec::new();
    for step in cycle {
        states.push(verdict(&world.request()));
        step.take(world);
    }
    let mut span = started.elapsed() / cycle.len() as u32;
    assert!(states[0].is_ok() && states[0] == verdict(&world.request()), "not a cycle: {states:?}");
    assert!(states.iter().any(|state| *state != states[0]), "the steps change nothing");

    let (seed, rounds) = (setting("TREESEAL_RACE_SEED", 1), setting("TREESEAL_RACE_ROUNDS", 30));
    let mut random = fastrand::Rng::with_seed(seed);
    let racer = Racer { world, cycle, taken: AtomicUsize::new(0), taken_early: AtomicUsize::new(0) };
    let (mut verified, mut changed, mut overlapped) = (0, 0, 0);
    let mut round = 0;
    // A busy machine can run the steps and the call one after the other, which tests nothing.
    while round < rounds || changed == 0 {
        assert!(round < rounds + SPARE_ROUNDS, "in {round} rounds, no call saw a step being taken");
        round += 1;
        // An install that changed just now is looked at twice. Take both ways.
        if random.bool() {
            thread::sleep(TICK);
        }
        let first = racer.taken.load(SeqCst);
        let started = Instant::now();
        let (outcome, last) = racer.round(span, &mut random);
        span = (span * 3 + started.elapsed().min(span * 2)) / 4;

        // The step after the last that was counted may have been under way.
        let since = |first: usize| (first..=last + 1).map(|taken| &states[taken % states.len()]);
        let saw_change = outcome.as_ref().is_err_and(|codes| codes.contains(&Code::ChangedWhileReading));
        let explained = match &outcome {
            Ok(_) => since(racer.taken_early.load(SeqCst).max(first)).any(|state| *state == outcome),
            Err(codes) => {
                let broken =
                    since(first).filter_map(|state| state.as_ref().err()).flatten().copied().collect();
                saw_change || codes.is_subset(&broken)
            }
        };
        let context = format!("seed {seed}, round {round}, steps {first} to {last}");
        assert!(explained, "{context}: {outcome:?} is the verdict on no state then, of {states:?}");
        assert!(!outside.tripped(), "{context}: something outside was read");
        verified += u64::from(outcome.is_ok());
        changed += u64::from(saw_change);
        overlapped += u64::from(last > first);
    }
    println!(
        "{round} rounds, {overlapped} with a step during the call: {verified} verified, {changed} seen to \
         change, {} refused by another rule",
        round - verified - changed
    );

    assert_eq!(verdict(&world.request()), states[racer.taken.load(SeqCst) % states.len()]);
    fs::read(world.path("outside/a.js")).unwrap();
    assert!(outside.tripped(), "a read outside would have gone unnoticed");
}

/// The digest and fingerprint, or the codes of the refusal.
type Verdict = Result<(Digest, Digest), BTreeSet<Code>>;

fn verdict(request: &Request) -> Verdict {
    let outcome = treeseal::verify(request).map(|verified| (verified.digest(), verified.fingerprint()));
    outcome.map_err(|refusal| refusal.findings().iter().map(|finding| finding.code).collect())
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

struct Racer<'a> {
    world: &'a World,
    cycle: &'a [Step<'a>],
    /// The steps taken in all rounds.
    taken: AtomicUsize,
    /// How many that was after the latest step that ended while bytes were still to be read.
    taken_early: AtomicUsize,
}

impl Racer<'_> {
    /// Verifies once, with steps spread over about `span`. Also returns `taken` as the call ended.
    fn round(&self, span: Duration, random: &mut fastrand::Rng) -> (Verdict, usize) {
        let mut request = self.world.request();
        request.threads = random.usize(1..=3).try_into().ok();
        let progress = request.progress.clone();
        let steps = random.usize(1..=self.cycle.len());
        // Half of the rounds wait for the reading to start, and then strike at once.
        let while_reading = random.bool();
        let longest = span / steps as u32 / if while_reading { 20 } else { 1 };
        let pauses: Vec<_> = (0..steps).map(|_| longest.mul_f64(random.f64())).collect();

        let (running, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while while_reading && progress.bytes().1 == 0 && ended.try_recv() == Err(TryRecvError::Empty)
                {
                    thread::sleep(Duration::from_micros(200));
                }
                for pause in pauses {
                    thread::sleep(pause);
                    self.cycle[self.taken.load(SeqCst) % self.cycle.len()].take(self.world);
                    let taken = self.taken.fetch_add(1, SeqCst) + 1;
                    let (read, total) = progress.bytes();
                    if read < total {
                        self.taken_early.store(taken, SeqCst);
                    }
                }
                if ended.recv_timeout(HANG) == Err(RecvTimeoutError::Timeout) {
                    std::process::abort();
                }
            });
            let _running = running;
            (verdict(&request), self.taken.load(SeqCst))
        })
    }
}

/// The kernel's record of every read and listing in the folder `outside`.
struct Tripwire(OwnedFd);

impl Tripwire {
    fn on(world: &World) -> Self {
        let events = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
        inotify::add_watch(&events, world.path("outside"), inotify::WatchFlags::ACCESS).unwrap();
        Self(events)
    }

    fn tripped(&self) -> bool {
        rustix::io::ioctl_fionread(&self.0).unwrap() > 0
    }
}
