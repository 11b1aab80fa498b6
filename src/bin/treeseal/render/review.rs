//! A review, for the person who is to approve it.

use std::io::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Serialize, Serializer};
use serde_json::json;
use treeseal::approve::{Review, RuntimeReview};
use treeseal::compare::Status;
use treeseal::report::{Kind, SCHEMA_VERSION, Verdict};
use treeseal::text::{printable, span};
use treeseal::{Finding, Options, Report};

use super::changes::{self, Detail};
use super::findings;
use super::style::{BAD, FAINT, GOOD, NOTICE, STRONG, count, paint, release, size};
use crate::output::Document;

/// What `approve` came to. One named command's review is printed alone.
pub struct Reviews {
    pub reviews: Vec<Review>,
    pub is_dry_run: bool,
    pub is_list: bool,
}

impl Serialize for Reviews {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let verdict = if self.passed() { Verdict::Verified } else { Verdict::Refused };
        match &self.reviews[..] {
            [review] if !self.is_list => review.serialize(serializer),
            all => {
                json!({ "schema": SCHEMA_VERSION, "verdict": verdict, "commands": all }).serialize(serializer)
            }
        }
    }
}

impl Document for Reviews {
    fn passed(&self) -> bool {
        self.reviews.iter().all(|it| it.recorded || (self.is_dry_run && it.verdict == Verdict::Verified))
    }

    fn findings(&self) -> Vec<&Finding> {
        self.reviews.iter().flat_map(|review| &review.findings).collect()
    }

    fn reports(&self) -> Option<Vec<&Report>> {
        Some(self.reviews.iter().map(|review| &review.report).collect())
    }

    fn human(&self, out: &mut dyn Write) -> io::Result<()> {
        self.reviews.iter().try_for_each(|review| write(out, review, Detail::default()))
    }
}

pub fn write(out: &mut dyn Write, review: &Review, detail: Detail) -> io::Result<()> {
    let report = &review.report;
    let is_refused = review.verdict == Verdict::Refused;
    if is_refused && review.comparison.is_none() {
        return report.human(out);
    }
    let word = if is_refused { paint(BAD, "refused") } else { paint(STRONG, "review") };
    writeln!(out, "{word} {}: {}\n", paint(STRONG, printable(&report.command)), title(review))?;
    for (label, value) in rows(review) {
        writeln!(out, "  {} {value}", paint(FAINT, format_args!("{label:12}")))?;
    }
    match &review.changes {
        _ if is_refused => return findings::write(out, &review.findings, report.omitted_findings),
        Some(changes) if report.kind == Some(Kind::Native) => {
            // A native command is one file, so that it differs says nothing.
            let mut others = changes.clone();
            others.packages.retain(|package| !package.root.is_empty());
            others.properties.retain(|property| property.name != "entrypoint");
            changes::write(out, &others, detail)?;
            contents(out, report, detail)?;
        }
        Some(changes) => changes::write(out, changes, detail)?,
        None if review.already_approved => {}
        None => contents(out, report, detail)?,
    }
    changes::section(
        out,
        "Not as published",
        &Vec::from_iter(review.unpublished.iter().map(|it| printable(it))),
        detail,
    )?;
    for package in &review.diffs {
        writeln!(out, "\n{}", paint(STRONG, format_args!("Against {}", printable(&package.against))))?;
        package.diff.iter().try_for_each(|diff| write!(out, "{diff}"))?;
        package.problem.iter().try_for_each(|why| writeln!(out, "  no diff: {}", printable(why)))?;
    }
    Ok(())
}

/// What became of a review that could be approved.
pub fn outcome(out: &mut dyn Write, review: &Review) -> io::Result<()> {
    match &review.file {
        Some(file) => {
            writeln!(out, "\n{} {}, in {}", paint(GOOD, "approved"), title(review), printable(file))
        }
        None => writeln!(out, "\nNothing was recorded."),
    }
}

fn title(review: &Review) -> String {
    release(review.report.declaration.as_ref().map(|it| it.package_name.as_str()), review.version.as_deref())
}

fn rows(review: &Review) -> Vec<(&'static str, String)> {
    let report = &review.report;
    let package = report.declaration.as_ref().map_or("", |it| it.package_name.as_str());
    let mut unshown = Vec::from_iter(&review.published);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let age = |time: u64| format!(", published {} ago", span(now.saturating_sub(time)));
    let mut dated = |version: &str| {
        let release = format!("{package}@{version}");
        let time = review.published.iter().find(|it| it.release == release);
        unshown.retain(|it| it.release != release);
        format!("{}{}", printable(version), time.map(|it| age(it.time)).unwrap_or_default())
    };

    let mut rows = vec![("release", dated(review.version.as_deref().unwrap_or("unknown")))];
    rows.push((
        "approved",
        match &review.previous {
            _ if review.already_approved => "these very files".into(),
            Some(previous) => dated(previous),
            None => "no release yet".into(),
        },
    ));
    rows.extend(review.was_revoked.then(|| ("revoked", paint(NOTICE, "yes, and approving lifts that"))));
    rows.extend(unshown.iter().map(|it| ("brings", format!("{}{}", printable(&it.release), age(it.time)))));
    rows.extend(report.chain.first().map(|step| ("command", printable(&step.path))));
    if let (Some(name), Some(program)) = (&review.name, &review.program) {
        rows.push((
            "stands for",
            format!("{name} will mean {}, as PATH leads elsewhere", printable(program)),
        ));
    }
    rows.push(("covers", format!("{}, {}", count(report.file_count, "file"), size(report.total_bytes))));
    if let Some(comparison) = &review.comparison {
        let same = comparison.packages.iter().filter(|it| it.status == Status::Identical).count();
        rows.push(("as published", format!("{same} of {}", count(comparison.packages.len(), "package"))));
    }
    rows.extend(review.overrides.iter().map(|release| ("override", printable(release))));
    let covered = review.options.cover.iter().map(|folder| printable(folder));
    rows.extend(covered.map(|folder| ("also covers", format!("{folder}, which no registry vouches for"))));
    rows.extend(review.runtime.iter().map(|it| ("runtime", runtime(it))));
    rows.extend(options(&review.options).map(|flags| ("options", flags)));
    rows.extend(review.follow.map(|follow| match follow.min_age {
        0 => ("follows", "newer releases that are as published".into()),
        age => ("follows", format!("newer releases that are as published, once {} old", span(age))),
    }));
    rows
}

fn runtime(runtime: &RuntimeReview) -> String {
    let standing = match &runtime.approved_versions[..] {
        _ if runtime.already_approved => "approved already".into(),
        _ if runtime.was_revoked => paint(NOTICE, "revoked, and will be approved again for every command"),
        [] => paint(NOTICE, "new, and will be approved for every command"),
        others => paint(
            NOTICE,
            format_args!("new beside {}, and will be approved for every command", others.join(", ")),
        ),
    };
    format!("{} at {}: {standing}", printable(&runtime.description), printable(&runtime.path))
}

/// The options that are not the default, as flags.
fn options(options: &Options) -> Option<String> {
    let mut flags = Vec::from_iter(options.bind_external.then(|| "--bind-external".to_owned()));
    flags.extend(options.profile.map(|_| "--profile openclaw".into()));
    for (flag, values) in [
        ("interpreter", options.interpreter.as_slice()),
        ("allow-load", &options.allow_load),
        ("cover", &options.cover),
        ("keep-env", &options.keep_env),
    ] {
        flags.extend(values.iter().map(|value| format!("--{flag} {}", printable(value))));
    }
    let limits = options.limits;
    let raised = || format!("--max-files {} --max-bytes {}", limits.max_files, limits.max_bytes);
    flags.extend((limits != Default::default()).then(raised));
    (!flags.is_empty()).then(|| flags.join(" "))
}

/// What deserves a look in a package that has no list of files to be held against.
fn contents(out: &mut dyn Write, report: &Report, detail: Detail) -> io::Result<()> {
    let root = report.packages.first().map_or(String::new(), |owner| format!("{}/", owner.path));
    let native =
        report.native_files.iter().map(|it| printable(it.path.strip_prefix(&root).unwrap_or(&it.path)));
    changes::section(out, "Native files", &native.collect::<Vec<_>>(), detail)?;
    let scripts = report.packages.iter().flat_map(|package| {
        let name = release(package.name.as_deref(), package.version.as_deref());
        let line = move |(event, script): (&String, &String)| {
            format!("{name}: {}: {}", printable(event), printable(script))
        };
        package.install_scripts.iter().map(line)
    });
    changes::section(out, "Install scripts", &scripts.collect::<Vec<_>>(), detail)
}
