//! Chooses the name that a command is approved under.

use super::Approve;
use crate::examine::Form;
use crate::model::name::PackageName;
use crate::model::path;
use crate::model::request::Request;
use crate::model::text::printable;
use crate::parse::bin::Bin;
use crate::trust::TrustError;
use crate::trust::command::{self, Binding};
use crate::verify::Verified;

/// The command's name, and what that is to stand for.
pub(super) fn binding(
    request: &Request,
    how: &Approve,
    verified: &Verified,
    package: &PackageName,
) -> Result<Option<(String, Binding)>, TrustError> {
    if let Some(name) = how.name.as_deref().filter(|name| !command::is_name(name)) {
        return Err(TrustError::new(format!("`{}` cannot be a command's name", printable(name))));
    }
    let spelt = path::basename(&request.command);
    let name = match &verified.subject().form {
        _ if !request.command.contains('/') => Some(spelt.to_owned()),
        Form::Script { owner, .. } => match &owner.manifest.bin {
            Bin::Targets(targets) if !targets.contains_key(spelt) => {
                let entrypoint = verified.subject().entrypoint();
                targets.iter().find(|(_, target)| **target == *entrypoint).map(|(name, _)| name.clone())
            }
            _ => Some(spelt.to_owned()),
        },
        _ => Some(spelt.trim_end_matches(".exe").to_owned()),
    };
    let Some(name) = how.name.clone().or(name).filter(|name| command::is_name(name)) else { return Ok(None) };

    let by_name = Request { command: name.clone(), ..verified.request().clone() };
    let examined = &verified.request().command;
    let program = (examined.contains('/') && !command::leads_into(&by_name, package)).then(|| {
        let program = crate::resolve::locate(examined, request).unwrap_or_default();
        let program: std::path::PathBuf = program.components().collect();
        // The same file then serves a user of any name.
        match request
            .var("HOME")
            .filter(|home| home.len() > 1)
            .and_then(|home| program.strip_prefix(home).ok())
        {
            Some(inside) => format!("~/{}", inside.display()),
            None => program.display().to_string(),
        }
    });
    Ok(Some((name, Binding { package: package.clone(), program })))
}
