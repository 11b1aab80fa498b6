//! The way past a difference that an install script may have made. A plain reinstall would make it again.

use super::install::Install;
use crate::examine::Form;
use crate::model::text::shell_word;

pub(super) fn for_script(install: &Install) -> String {
    let accept = "review the files, and give `approve` the flag `--accept-unpublished`";
    // A native command is often put in place by a script, and is missing without it.
    if matches!(install.verified.subject().form, Form::Native { .. }) {
        return format!("Reinstall the package. If this comes back, its script makes it: {accept}.");
    }
    let afresh = global_install(install).map_or_else(
        || {
            "Delete the `node_modules` that holds the command, and install again with `--ignore-scripts`"
                .to_owned()
        },
        |command| format!("Install it without scripts: `{command}`"),
    );
    format!("{afresh}. If it needs what the script makes, {accept}.")
}

/// The command that replaces all of a package that npm installed globally.
fn global_install(install: &Install) -> Option<String> {
    let owner = install.packages.first()?;
    let release = owner.release().filter(|release| release.is_safe_to_fetch())?;
    let prefix = owner.folder.strip_suffix(&format!("/lib/node_modules/{}", release.name()))?;
    let way = &install.verified.inquiry().resolved.as_ref()?.target.links;
    let is_global = way.iter().any(|link| *link.parent() == format!("{prefix}/bin"));
    is_global
        .then(|| format!("npm install --global --prefix {} --ignore-scripts {release}", shell_word(prefix)))
}
