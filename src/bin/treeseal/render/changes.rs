//! The differences between two states of an install, for a person.

use std::io::{self, Write};

use treeseal::report::{Change, Changes, PackageChange, Release};
use treeseal::text::{grouped, printable};

use super::style::{BAD, FAINT, GOOD, NOTICE, STRONG, count, paint, release};

/// The lines that a section, or one package's list of files, takes unless all are asked for.
const SHORT_LIST: usize = 20;

/// An upgrade with more differing files than this shows only their number for each package.
const FEW_FILES: usize = 40;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Detail {
    /// List every difference, however many
    #[arg(long)]
    all: bool,
}

pub fn write(out: &mut dyn Write, changes: &Changes, Detail { all }: Detail) -> io::Result<()> {
    let limit = if all { usize::MAX } else { SHORT_LIST };
    let (upgraded, edited): (Vec<_>, Vec<_>) = changes.packages.iter().partition(|it| it.old != it.new);
    let few = all || upgraded.iter().map(|package| package.files.len()).sum::<usize>() <= FEW_FILES;
    let everywhere =
        |lines: fn(&PackageChange) -> Vec<String>| changes.packages.iter().flat_map(lines).collect();

    let properties = changes.properties.iter().map(|property| {
        let [old, new] =
            [&property.old, &property.new].map(|value| printable(value.as_deref().unwrap_or("none")));
        format!("{}\n    was {old}\n    now {new}", printable(&property.name))
    });
    let sections: [(&str, Vec<String>); 5] = [
        ("Versions", upgraded.iter().map(|it| package(it, if few { limit } else { 0 })).collect()),
        ("Changed without a new version", edited.iter().map(|it| package(it, limit)).collect()),
        ("New native files", everywhere(native_files)),
        ("New install scripts", everywhere(install_scripts)),
        ("Interpreter and settings", properties.collect()),
    ];
    sections.iter().try_for_each(|(title, items)| section(out, title, items, Detail { all }))?;
    if !few {
        let files: usize = changes.packages.iter().map(|package| package.files.len()).sum();
        writeln!(out, "\n{} differ. `--all` or `--json` lists them.", count(files, "path"))?;
    }
    Ok(())
}

/// A title and its items, unless there are none.
pub fn section(out: &mut dyn Write, title: &str, items: &[String], Detail { all }: Detail) -> io::Result<()> {
    let limit = if all { usize::MAX } else { SHORT_LIST };
    if !items.is_empty() {
        writeln!(out, "\n{} ({})", paint(STRONG, title), grouped(items.len() as u64))?;
    }
    items.iter().take(limit).try_for_each(|item| writeln!(out, "  {item}"))?;
    if items.len() > limit {
        writeln!(out, "  {}", more(items.len() - limit))?;
    }
    Ok(())
}

/// A package's heading, and up to `listed` of its files.
fn package(package: &PackageChange, listed: usize) -> String {
    let mut text = match (&package.old, &package.new) {
        (None, Some(new)) => format!("{} {}", paint(GOOD, "added"), named(new)),
        (Some(old), None) => format!("{} {}", paint(BAD, "removed"), named(old)),
        (Some(old), Some(new)) if old.name != new.name => format!("{} -> {}", named(old), named(new)),
        (Some(old), Some(new)) if old != new => {
            format!("{} -> {}", named(old), printable(new.version.as_deref().unwrap_or("(no version)")))
        }
        _ => holder(package),
    };
    let tally = [Change::Added, Change::Removed, Change::Changed].into_iter().filter_map(|kind| {
        let number = package.files.iter().filter(|file| file.change == kind).count();
        (number > 0).then(|| format!("{} {}", grouped(number as u64), word(kind)))
    });
    let name = package.new.as_ref().or(package.old.as_ref()).and_then(|it| it.name.as_deref());
    let place = match (package.root.as_str(), package.folder.as_str()) {
        ("", folder) if folder.is_empty() || folder.strip_prefix("node_modules/") == name => String::new(),
        ("", folder) => format!(" in {folder}"),
        (root, "") => format!(" outside the root, as {root}"),
        (root, folder) => format!(" outside the root, in {root}/{folder}"),
    };
    text += &paint(FAINT, format_args!(": {}{}", tally.collect::<Vec<_>>().join(", "), printable(&place)));

    for file in package.files.iter().take(listed) {
        text += &format!(
            "\n    {} {}",
            paint(NOTICE, format_args!("{:7}", word(file.change))),
            printable(&file.path)
        );
    }
    if (1..package.files.len()).contains(&listed) {
        text += &format!("\n    {}", more(package.files.len() - listed));
    }
    text
}

fn native_files(package: &PackageChange) -> Vec<String> {
    package.new_native_files.iter().map(|path| format!("{}: {}", holder(package), printable(path))).collect()
}

fn install_scripts(package: &PackageChange) -> Vec<String> {
    let line = |(event, script): (&String, &String)| {
        format!("{}: {}: {}", holder(package), printable(event), printable(script))
    };
    package.new_install_scripts.iter().map(line).collect()
}

fn holder(package: &PackageChange) -> String {
    package.new.as_ref().map_or_else(|| "(no package)".into(), named)
}

fn named(Release { name, version }: &Release) -> String {
    release(name.as_deref(), version.as_deref())
}

pub fn word(change: Change) -> &'static str {
    match change {
        Change::Added => "added",
        Change::Removed => "removed",
        Change::Changed => "changed",
    }
}

fn more(number: usize) -> String {
    paint(FAINT, format_args!("and {} more, which `--all` lists", grouped(number as u64)))
}
