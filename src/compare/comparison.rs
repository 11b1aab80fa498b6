//! The verdict of a comparison.

use super::files::Pair;
use super::install::Install;
use super::outcome::{Comparison, PackageComparison, SCHEMA_VERSION, Status, UncomparedFolder};
use super::shelf::TarballShelf;
use super::wanted;
use crate::fs::Trail;
use crate::model::change::{Change, FileChange};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::inventory::Content;
use crate::model::path;

impl Comparison {
    pub(super) fn of(install: &Install, shelf: &TarballShelf) -> Self {
        let (verified, mut trail, mut findings) = (&install.verified, install.trail(), Findings::default());
        let mut packages: Vec<_> = (0..install.packages.len())
            .map(|index| PackageComparison::of(install, shelf, index, &mut trail, &mut findings))
            .collect();
        for (index, finding) in wanted::objections(install, shelf, &mut trail) {
            packages[index].status = Status::Undeclared;
            findings.push(finding);
        }
        packages.extend(PackageComparison::of_binary(install, shelf, &mut findings));
        let homeless = |real| Finding::new(Code::UnpublishedContent, real, "belongs to no package");
        findings.extend(install.homeless.iter().map(homeless));
        findings.note(install.check_version());
        findings.note(verified.request().progress.proceed());

        let report = match findings.is_empty() {
            true => verified.report().clone(),
            false => verified.refuse(findings).report().clone(),
        };
        let folders = install.added_roots().map(|root| UncomparedFolder {
            path: root.folder.to_string(),
            file_count: file_count(root.contents.entries.iter().map(|entry| &entry.content)),
        });
        Self {
            schema: SCHEMA_VERSION,
            verdict: report.verdict,
            command: report.command.clone(),
            digest: report.digest,
            packages,
            folders: folders.collect(),
            unused_tarballs: shelf.unused.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
            findings: report.findings.clone(),
            omitted_findings: report.omitted_findings,
            report,
        }
    }
}

impl PackageComparison {
    fn of(
        install: &Install,
        shelf: &TarballShelf,
        index: usize,
        trail: &mut Trail,
        findings: &mut Findings,
    ) -> Self {
        let package = &install.packages[index];
        let source = shelf.source(index);
        let (changes, allowances) = match source {
            Some(source) => Pair::new(install, shelf, index, source, shelf.terms(index).as_deref())
                .compare(trail, findings),
            None => {
                let (why, help) = shelf.absence(index);
                let message = format!("could not be compared: {why}");
                findings.push(Finding::new(Code::UnpublishedContent, &package.folder, message).help(help));
                Default::default()
            }
        };
        Self {
            name: package.name.clone(),
            version: package.version.clone(),
            path: package.folder.to_string(),
            status: match source {
                None => Status::Uncompared,
                Some(_) if changes.is_empty() => Status::Identical,
                Some(_) => Status::Different,
            },
            file_count: file_count(package.entries.iter().map(|(_, content)| content)),
            bundled_in: source.and_then(|source| source.bundler).map(|it| install.packages[it].label()),
            published_as: None,
            changes,
            allowances,
        }
    }

    fn of_binary(install: &Install, shelf: &TarballShelf, findings: &mut Findings) -> Option<Self> {
        let binary = install.binary.as_ref()?;
        let outcome = binary.judge(|release| shelf.index(release));
        let status = outcome.as_ref().map_or_else(|(status, _)| *status, |_| Status::Identical);
        let changed = FileChange { path: path::basename(&binary.real).to_owned(), change: Change::Changed };
        Some(Self {
            name: Some(binary.owner.to_string()),
            version: install.version(),
            path: binary.real.to_string(),
            status,
            file_count: 1,
            bundled_in: None,
            published_as: findings.note(outcome.map_err(|(_, finding)| finding)),
            changes: Vec::from_iter((status == Status::Different).then_some(changed)),
            allowances: Vec::new(),
        })
    }
}

fn file_count<'a>(entries: impl Iterator<Item = &'a Content>) -> u64 {
    entries.filter(|content| matches!(content, Content::File { .. } | Content::Shim(_))).count() as u64
}
