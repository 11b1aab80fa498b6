//! Has a verified command unpack the program that it carries.
//!
//! A copy on disk could be anyone's. It runs only if a seal or an approval vouches for it, or if it
//! equals what the verified command has unpacked just now.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::{catalogued, scratch};
use crate::examine::{SharedRuntime, examine};
use crate::model::code::Code;
use crate::model::entry::{Place, Unpack};
use crate::model::finding::Finding;
use crate::model::inventory::{Entry, Root};
use crate::model::options::Options;
use crate::model::path;
use crate::model::request::Request;
use crate::platform;
use crate::verify::{Refusal, Verified, conclude, verify_folder};

/// A hundred times what the largest known program takes.
const DEADLINE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(5);

/// Enough of a failed command's standard error to show its cause.
const MAX_COMPLAINT_BYTES: u64 = 400;

impl Verified {
    /// Covers the program that a catalogued command unpacks, by running the verified command to make
    /// it. Call this before sealing; [`handoff`](Self::handoff) does it when it has to.
    ///
    /// For any other command it does nothing.
    ///
    /// # Errors
    /// If the command fails, changes meanwhile, or unpacks something other than its seal records.
    pub fn unpack(self) -> Result<Self, Refusal> {
        Ok(self.unpacked_anew()?.unwrap_or(self))
    }

    /// Whether it unpacks no program, or what was hashed is known to be the one that it unpacks.
    pub(crate) fn is_vouched_for(&self) -> bool {
        let vouched = &self.inquiry().vouched;
        let is_known = !vouched.is_empty() && vouched.iter().all(|digest| *digest == self.digest());
        self.subject().catalogued.unpack().is_none() || (is_known && self.evidence().unpacked().is_some())
    }

    /// The verdict after unpacking, unless this one will do.
    pub(crate) fn unpacked_anew(&self) -> Result<Option<Self>, Refusal> {
        let catalogued = &self.subject().catalogued;
        let Some(unpack) = catalogued.unpack().filter(|_| !self.is_vouched_for()) else { return Ok(None) };
        let cache = catalogued.cache.as_deref().ok_or_else(|| {
            let finding = self.failure("has to unpack itself, and there is no folder to do that in");
            self.refuse(finding.help("Set `HOME` or `XDG_CACHE_HOME` to an absolute path."))
        })?;
        let unwritable = |error: io::Error| {
            let message = format!("cannot take the program that the command unpacks: {error}");
            let finding = Finding::new(Code::NotUnpacked, cache.to_string_lossy(), message);
            self.refuse(finding.help("Set `XDG_CACHE_HOME` to a folder of yours that has room."))
        };

        platform::scratch::make_folders(cache).map_err(unwritable)?;
        let draft = scratch::folder_in(cache).map_err(unwritable)?;
        let [made, kept] = [draft.path(), cache].map(|it| it.join(unpack.folder.as_str()));
        self.run_to_unpack(unpack, draft.path())?;
        if !fs::read_dir(&made).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(self.refuse(self.failure("unpacked nothing into the folder that it was given")));
        }
        platform::scratch::close_to_others(&made).map_err(unwritable)?;
        let program = self.hash(&made, unpack)?;

        let is_program = |verified: &Self| {
            verified.evidence().unpacked().is_some_and(|copy| copy.contents.portable().entries == program)
        };
        // An equal copy stays where it is, as a session may be running from it.
        if !is_program(self) {
            if self.evidence().unpacked().is_some() {
                let _ = fs::rename(&kept, made.with_extension("replaced"));
            }
            // Another start may have been quicker. Its copy is judged like this one.
            fs::rename(&made, &kept)
                .or_else(|error| kept.is_dir().then_some(()).ok_or(error))
                .map_err(unwritable)?;
        }

        let after = self.examined_again()?;
        if !is_program(&after) {
            let message = "is not what the command has just unpacked";
            return Err(after.refuse(Finding::new(
                Code::ChangedWhileReading,
                kept.to_string_lossy(),
                message,
            )));
        }
        if !after.is_vouched_for() {
            let message =
                "is what the command unpacks here, and differs from what it unpacked when it was sealed";
            return Err(after.refuse(Finding::new(Code::SealMismatch, kept.to_string_lossy(), message)));
        }
        Ok(Some(after))
    }

    fn run_to_unpack(&self, unpack: &Unpack, draft: &Path) -> Result<(), Refusal> {
        let handoff = self.handoff_as_hashed()?;
        let settings =
            catalogued::settings(self).into_iter().filter(|(_, value)| value.names(Place::Unpacked));
        let mut command = handoff.command();
        command.args(unpack.arguments.iter().map(|word| word.as_str())).current_dir(draft);
        // A release that ignores where it is sent must not find, and run, a copy in the user's home.
        let home = draft.join(".home");
        command.env("HOME", &home);
        for name in handoff.env.keys().filter(|name| name.as_encoded_bytes().starts_with(b"XDG_")) {
            command.env_remove(name);
        }
        command.envs(catalogued::filled(self, settings.chain(&unpack.env), Some(draft)));

        let mut run = || {
            fs::create_dir(&home)?;
            let complaints = tempfile::tempfile_in(draft)?;
            let child =
                command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints.try_clone()?).spawn()?;
            match wait(child, self.request())? {
                status if status.success() => Ok(()),
                status => Err(io::Error::other(format!("{status} {}", start_of(complaints)?.trim()))),
            }
        };
        run().map_err(|error: io::Error| {
            self.refuse(self.failure(&format!("could not unpack itself: {error}")))
        })
    }

    /// The entries of a folder, as they will be found once it stands in the copy's place.
    fn hash(&self, folder: &Path, unpack: &Unpack) -> Result<Vec<Entry>, Refusal> {
        let options = Options { limits: self.request().options.limits, ..Options::default() };
        let command = folder.to_string_lossy().into();
        let request = Request { command, declaration: None, options, ..self.request().clone() };
        let hashed = verify_folder(&request)?;
        let Root { mut entries, .. } = hashed.evidence().hashed.roots[0].contents.portable();
        entries.retain(|it| !unpack.ignore.iter().any(|litter| litter.matches(path::basename(&it.path))));
        Ok(entries)
    }

    /// A new verdict on the same install and runtime, with whatever copy is there now.
    fn examined_again(&self) -> Result<Self, Refusal> {
        let mut examination = examine(self.request(), &mut SharedRuntime::new());
        let mut vouched = self.inquiry().vouched.clone();
        if vouched.is_empty() {
            vouched.extend(examination.evidence.as_ref().map(|evidence| evidence.digest));
        }
        examination.inquiry.vouched = vouched;
        examination.inquiry.held.clone_from(&self.inquiry().held);
        examination.inquiry.widened.clone_from(&self.inquiry().widened);
        let after = conclude(examination)?;
        let [before, now] = [self, &after].map(|it| {
            let runtime: Vec<_> = it.evidence().hashed.runtime().map(|file| file.digest).collect();
            (it.evidence().installed_digest(), runtime, it.subject().invocation())
        });
        if before != now {
            let place = after.evidence().hashed.roots[0].place();
            let finding = Finding::new(Code::ChangedWhileReading, place, "changed while it unpacked itself");
            return Err(after.refuse(finding));
        }
        Ok(after)
    }

    fn failure(&self, message: &str) -> Finding {
        Finding::new(Code::NotUnpacked, self.evidence().hashed.roots[0].place(), message)
    }
}

fn wait(mut child: Child, request: &Request) -> io::Result<ExitStatus> {
    let started = Instant::now();
    while started.elapsed() < DEADLINE && !request.progress.is_cancelled() {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(POLL);
    }
    child.kill()?;
    child.wait()?;
    Err(io::Error::other(format!("it was stopped after {} s", started.elapsed().as_secs())))
}

fn start_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_COMPLAINT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
