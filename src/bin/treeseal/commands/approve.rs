//! `treeseal approve`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use treeseal::approve::{self, Approve, Review};
use treeseal::text::printable;
use treeseal::trust::Follow;

use super::compare::CompareFlags;
use crate::failure::{Failure, Outcome};
use crate::flags::RequestFlags;
use crate::output::{self, OutputFlags};
use crate::progress;
use crate::render::changes::Detail;
use crate::render::review::{self, Reviews};

/// Review a command against what was published, and record its approval
///
/// From then on `verify`, `exec`, `audit` and launchers hold its package to its approvals. The
/// declaration, the options, `--override` and `--follow` carry over from the last approved release.
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, or a path [default: each command that `audit` finds]
    command: Option<String>,

    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    /// Show the review, and record nothing
    #[arg(long)]
    dry_run: bool,

    /// Show the changed text, against the last approved release's tarballs
    #[arg(long)]
    diff: bool,

    /// Approve it although it differs from what was published, and record what differs
    #[arg(long, requires = "command")]
    accept_unpublished: bool,

    /// Leave self-update on, and approve a newer release at its first start if it is as published
    #[arg(long)]
    follow: bool,

    /// Stop following
    #[arg(long, conflicts_with = "follow")]
    no_follow: bool,

    /// Follow only releases that are at least this old, such as 12h or 3d
    #[arg(long, value_name = "AGE", requires = "follow", value_parser = seconds)]
    min_age: Option<u64>,

    /// Sign with this key, through your ssh-keygen
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,

    /// The command's name, where COMMAND is a path
    #[arg(long, requires = "command")]
    name: Option<String>,

    /// Take nothing from the last approved release
    #[arg(long)]
    fresh: bool,

    #[command(flatten)]
    detail: Detail,
    #[command(flatten)]
    compare: CompareFlags,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut request = self.request.request("")?;
        let commands = self.command.clone().map_or_else(|| approve::installed(&request), |it| vec![it]);
        if commands.is_empty() {
            return self.output.emit(&treeseal::audit(&[], &request));
        }
        if self.command.is_none() && request.declaration.is_some() {
            return Err(Failure::new("`--package` and `--policy` declare one command: name it"));
        }
        let (how, mut reviews) = (self.how()?, Vec::new());
        let mut failures = Vec::new();
        for command in commands {
            request.command = command;
            let settled = approve::review(&request, &how)
                .map_err(Failure::new)
                .and_then(|mut review| self.settle(&mut review, !reviews.is_empty()).map(|()| review));
            match settled {
                Ok(review) => reviews.push(review),
                Err(failure) => failures.push(format!("{}: {failure}", printable(&request.command))),
            }
        }
        if !failures.is_empty() {
            return Err(Failure::new(failures.join("\n")));
        }
        let reviews = Reviews { reviews, is_dry_run: self.dry_run, is_list: self.command.is_none() };
        if self.output.is_human() {
            return Ok(ExitCode::from(u8::from(!output::Document::passed(&reviews))));
        }
        self.output.emit(&reviews)
    }

    fn how(&self) -> Result<Approve, Failure> {
        let mut how = Approve::default();
        self.compare.fill(&mut how)?;
        how.fetch_with = progress::fetch;
        how.accept_unpublished = self.accept_unpublished;
        let follow = Follow { min_age: self.min_age.unwrap_or(0) };
        how.follow = (self.follow || self.no_follow).then_some(self.follow.then_some(follow));
        (how.sign, how.name) = (self.sign.clone(), self.name.clone());
        (how.fresh, how.diff) = (self.fresh, self.diff);
        Ok(how)
    }

    /// Shows a review, asks, and records.
    fn settle(&self, review: &mut Review, follows_another: bool) -> Result<(), Failure> {
        let wanted = review.findings.is_empty() && !self.dry_run;
        let asks = wanted && !self.yes && !review.is_settled() && io::stdin().is_terminal();
        let show = |out: &mut dyn Write| {
            write!(out, "{}", if follows_another { "\n" } else { "" })?;
            review::write(out, review, self.detail)
        };
        if self.output.is_human() {
            output::print(show)?;
        }
        if asks && !(self.output.is_human() && io::stdout().is_terminal()) {
            let _ = show(&mut anstream::stderr());
        }
        if wanted && (!asks || confirm(review)) {
            review.record().map_err(Failure::new)?;
        }
        if self.output.is_human() && review.findings.is_empty() {
            output::print(|out| review::outcome(out, review))?;
        }
        Ok(())
    }
}

fn confirm(review: &Review) -> bool {
    let _ = write!(io::stderr(), "\nApprove {}? [y/N] ", printable(&review.report.command));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && matches!(&*answer.trim().to_lowercase(), "y" | "yes")
}

fn seconds(age: &str) -> Result<u64, &'static str> {
    let units = [('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let parsed = units
        .iter()
        .find_map(|(unit, length)| age.strip_suffix(*unit)?.parse::<u64>().ok()?.checked_mul(*length));
    parsed.ok_or("an age is a whole number and `m`, `h`, `d` or `w`, such as `3d`")
}
