//! Applies a command's catalogue entries to its start.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::scratch;
use crate::examine::Form;
use crate::model::approval::Standing;
use crate::model::code::Code;
use crate::model::entry::{Place, Template, Variable, Word};
use crate::model::finding::Finding;
use crate::verify::Verified;

/// Removes and sets the variables that the entries name. Returns the names of those that it removed.
pub(super) fn amend(verified: &Verified, env: &mut BTreeMap<OsString, OsString>) -> Vec<String> {
    let entries = &verified.subject().catalogued.entries;
    let request = verified.request();
    let is_kept = |name: &Variable| request.options.keep_env.iter().any(|kept| kept == name.as_str());

    let mut removed = Vec::new();
    for name in entries.iter().flat_map(|entry| &entry.remove_env).filter(|name| !is_kept(name)) {
        if env.remove(OsStr::new(name.as_str())).is_some_and(|value| !value.is_empty()) {
            removed.push(name.as_str().to_owned());
        }
    }
    let is_users = |(name, value): &(&Variable, &Template)| {
        is_kept(name) && request.var(name.as_str()).is_some() && !value.names(Place::Unpacked)
    };
    let settings = settings(verified).into_iter().filter(|setting| !is_users(setting));
    env.extend(filled(verified, settings, verified.subject().catalogued.cache.as_deref()));
    removed
}

/// The variables to set. Of two entries that set one, the earlier counts.
pub(crate) fn settings(verified: &Verified) -> BTreeMap<&Variable, &Template> {
    let entries = verified.subject().catalogued.entries.iter().rev();
    let may_update = verified.standing() != Standing::Approved;
    entries.flat_map(|it| it.stop_updates.iter().filter(|_| !may_update).chain(&it.set_env)).collect()
}

/// Variables with their places filled in.
pub(super) fn filled<'a>(
    verified: &Verified,
    settings: impl Iterator<Item = (&'a Variable, &'a Template)>,
    unpacked: Option<&Path>,
) -> impl Iterator<Item = (OsString, OsString)> {
    settings.filter_map(move |(name, value)| {
        // The variable's own value may be there because the usual folder allows no programs.
        let named = [name.as_str(), "TMPDIR"].map(|name| verified.request().var(name));
        let temporary = named.into_iter().flatten().map(Path::new).chain([Path::new("/tmp")]);
        let scratch = value.names(Place::Scratch).then(|| scratch::for_a_start(temporary)).flatten();
        let value = value.fill(|place| match (place, &verified.subject().form) {
            (Place::Entrypoint, Form::Script { file, .. } | Form::Native { file, .. }) => Some(&*file.real),
            (Place::Entrypoint, Form::Folder) => None,
            (Place::Scratch, _) => scratch.as_ref()?.to_str(),
            (Place::Unpacked, _) => unpacked?.to_str(),
        })?;
        Some((name.as_str().into(), value.into()))
    })
}

/// What goes before the caller's own arguments.
pub(super) fn added_arguments(verified: &Verified) -> impl Iterator<Item = String> {
    let entries = verified.subject().catalogued.entries.iter();
    entries.flat_map(|entry| &entry.add_arguments).map(|word| word.as_str().to_owned())
}

/// The arguments with which a command would run another copy of itself.
#[derive(Clone)]
pub(super) struct RefusedArguments(Vec<Word>);

impl RefusedArguments {
    pub fn of(verified: &Verified) -> Self {
        let entries = verified.subject().catalogued.entries.iter();
        Self(entries.flat_map(|entry| &entry.refuse_arguments).cloned().collect())
    }

    /// A `--` makes no difference, as a launcher may search all of its arguments.
    pub fn check(&self, command: &str, argument: &OsStr) -> Result<(), Finding> {
        let is_given = |word: &&Word| {
            let rest = argument.as_encoded_bytes().strip_prefix(word.as_str().as_bytes());
            matches!(rest, Some([] | [b'=', ..]))
        };
        let Some(word) = self.0.iter().find(is_given) else { return Ok(()) };
        let message = format!("would run code that was not verified, if given `{}`", word.as_str());
        Err(Finding::new(Code::RefusedArgument, command, message))
    }
}
