//! Hashes a subject, and ties what earlier stages parsed to what was hashed.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::evidence::{Hashed, HashedFile};
use super::{Examiner, Form, Inquiry, Subject};
use crate::fs::{Clock, Fault, Found};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::inventory::{Content, Package, UNPACKED};
use crate::model::path;
use crate::parse::manifest::MANIFEST;
use crate::platform::Stamp;
use crate::profile;
use crate::tree::budget::Budget;
use crate::tree::walk::walk;
use crate::tree::{HashedRoot, Pass, State, Tree, hash, rules, shims, survey};

/// The contents of runtime files that earlier commands of one run have hashed.
pub(crate) type SharedRuntime = HashMap<Stamp, Content>;

impl Examiner<'_> {
    /// Gives nothing if a file could not be hashed, which is then a finding.
    pub(super) fn read(
        &mut self,
        inquiry: &Inquiry,
        subject: &Subject,
        shared: &mut SharedRuntime,
    ) -> Result<Option<Hashed>, Finding> {
        let Self { request, trail, manifests, findings, workers, writers } = self;
        let head = inquiry.resolved.as_ref().map(|it| (it.target.stamp, it.head.as_slice()));
        let pass = Pass { limits: request.options.limits, workers, writers, clock: Clock::start(), head };
        let budget = Budget::new(pass.limits);

        let runtime_file = |file: &Found| {
            let mut tree = Tree::of_file(file);
            if let Some(content) = shared.get(&file.stamp) {
                tree.nodes[0].state = State::Read(file.stamp, content.clone());
            }
            tree
        };
        let mut interpreter = subject.interpreter().map(|it| runtime_file(&it.node.found));
        let mut libraries: Vec<Tree> = subject.libraries.covered.iter().map(runtime_file).collect();
        survey::charge_bytes(interpreter.iter().chain(&libraries), &pass)?;

        let mut take_stock = |roots, named: &[&str]| {
            let mut trees = walk(roots, &pass, &budget, findings)?;
            survey::survey(&mut trees, &pass, &budget, findings)?;
            rules::check_entries(&trees, named, manifests, trail, &request.progress, findings)?;
            for Tree { folder, contents, folders, .. } in &mut trees {
                // Every package is listed, whether or not a dependency reaches it.
                for (path, _) in folders.iter().filter(|(path, _)| path::package_folder(path) == &**path) {
                    request.progress.proceed()?;
                    let summary = findings.note(manifests.summary(&folder.join(path), trail)).flatten();
                    contents
                        .packages
                        .extend(summary.map(|it| Package { folder: path.clone(), ..it.package.clone() }));
                }
                contents.packages.sort_by(|a, b| a.folder.cmp(&b.folder));
            }
            Ok::<_, Finding>(trees)
        };
        let added = subject.added_roots().map(|root| root.label.as_str());
        let named: Vec<_> = added.filter(|label| !label.starts_with(UNPACKED)).collect();
        let (mut roots, mut aside) = (take_stock(&subject.roots, &named)?, take_stock(&subject.aside, &[])?);

        let host = match (request.options.profile, &inquiry.resolved, &inquiry.declaration) {
            (Some(_), Some(resolved), Some(declaration)) => {
                let (interpreter, tree) = (subject.interpreter(), &roots[0]);
                profile::judge(
                    &profile::Case { request, declaration, resolved, interpreter, tree },
                    trail,
                    findings,
                )
            }
            _ => None,
        };
        if findings.has(Code::OversizedTree) {
            return Ok(None);
        }

        let trees = roots.iter_mut().chain(&mut aside).chain(&mut interpreter).chain(&mut libraries);
        let (host_identity, faults) = match host {
            Some(host) => workers.join(|| Some(host.identity(&pass)), || hash::hash(trees, &pass)),
            None => (None, hash::hash(trees, &pass)),
        };
        findings.merge(faults?);
        let host_identity = host_identity.and_then(|identity| findings.note(identity));
        shims::recognise(roots.iter_mut().chain(&mut aside), &pass, findings)?;

        let finish = || {
            let mut runtime_file = |tree: Tree| {
                let root = tree.finish()?;
                let entry = root.contents.entries.first()?;
                shared.insert(entry.stamp, entry.content.clone());
                Some(HashedFile { real: root.place(), stamp: entry.stamp, digest: entry.content.digest()? })
            };
            Some(Hashed {
                entrypoint: subject.entrypoint(),
                roots: roots.into_iter().map(Tree::finish).collect::<Option<_>>()?,
                aside: aside.into_iter().map(Tree::finish).collect::<Option<_>>()?,
                interpreter: match interpreter {
                    Some(tree) => Some(runtime_file(tree)?),
                    None => None,
                },
                libraries: libraries.into_iter().map(runtime_file).collect::<Option<_>>()?,
                host_identity,
            })
        };
        let hashed = finish();
        hashed.iter().for_each(|hashed| self.require_hashed(subject, hashed));
        Ok(hashed)
    }

    /// Requires that the entrypoint was hashed, and that each covered manifest was parsed from the
    /// bytes that were hashed. Files are matched by stamp, as a disk may ignore the case of names.
    fn require_hashed(&mut self, subject: &Subject, hashed: &Hashed) {
        if !self.findings.is_empty() {
            return;
        }
        match &subject.form {
            Form::Script { file, .. } | Form::Native { file, .. } => {
                if !hashed.roots[0].contents.entries.iter().any(|entry| entry.stamp == file.stamp) {
                    return self.findings.push(Fault::changed(&file.real));
                }
            }
            Form::Folder if hashed.roots[0].contents.entries.is_empty() => {
                let empty = Finding::new(
                    Code::Unreadable,
                    &hashed.roots[0].folder,
                    "is empty, so nothing was hashed",
                );
                return self.findings.push(empty.help("Give the folder that holds the files."));
            }
            Form::Folder => {}
        }

        let roots = || hashed.roots.iter().chain(&hashed.aside);
        let inodes: BTreeSet<u64> = self.manifests.iter().map(|(_, summary)| summary.stamp.inode).collect();
        let entries = roots().flat_map(|root| &root.contents.entries);
        let manifests = entries.filter(|entry| inodes.contains(&entry.stamp.inode));
        let manifests: HashSet<_> = manifests.map(|entry| (entry.stamp, entry.content.digest())).collect();
        let places: HashSet<_> = roots().map(HashedRoot::place).collect();
        let stale = self.manifests.iter().filter(|(folder, summary)| {
            !manifests.contains(&(summary.stamp, Some(summary.digest)))
                && path::ancestors(folder).any(|it| places.contains(it))
        });
        self.findings.extend(stale.map(|(folder, _)| Fault::changed(folder.child(MANIFEST)).into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::declaration::Declaration;
    use crate::model::digest::Digest;
    use crate::model::inventory::Entry;
    use crate::model::request::Request;
    use crate::resolve;

    /// Reads the example install, and makes one file's hashing differ as a racing writer could.
    /// Returns the files that are then called changed.
    fn changed_after(file: &str, race: fn(&mut Entry<Stamp>)) -> Vec<String> {
        let request = Request::new("fixtures/bin/acme", std::env::vars_os(), env!("CARGO_MANIFEST_DIR"));
        let mut examiner = Examiner::new(&request);
        let resolved = resolve::command(&request, &mut examiner.trail, &mut examiner.findings).unwrap();
        let subject =
            examiner.subject(&resolved, &Declaration::new("@acme/cli".parse().unwrap())).unwrap().unwrap();
        let mut hashed =
            examiner.read(&Inquiry::new(&request), &subject, &mut SharedRuntime::new()).unwrap().unwrap();

        race(hashed.roots[0].contents.entries.iter_mut().find(|entry| &*entry.path == file).unwrap());
        examiner.require_hashed(&subject, &hashed);

        let (findings, _) = examiner.findings.into_sorted();
        assert!(findings.iter().all(|finding| finding.code == Code::ChangedWhileReading), "{findings:?}");
        findings
            .iter()
            .map(|it| path::within(&hashed.roots[0].folder, &it.path).unwrap().to_owned())
            .collect()
    }

    #[test]
    fn what_was_parsed_has_to_be_what_was_hashed() {
        assert_eq!(changed_after(MANIFEST, |_| ()), [""; 0]);
        for file in ["bin/cli.cjs", MANIFEST] {
            assert_eq!(changed_after(file, |entry| entry.stamp.inode ^= 1), [file]);
        }
        let rewrite = |entry: &mut Entry<Stamp>| {
            entry.content = Content::File { digest: Digest::of(b"{}"), executable: false, native: None };
        };
        for file in [MANIFEST, "node_modules/greeting/package.json"] {
            assert_eq!(changed_after(file, rewrite), [file]);
        }
    }
}
