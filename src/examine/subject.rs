//! From a resolved command to the folders and files that have to be hashed.

use super::Examiner;
use crate::fs::Found;
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::finding::Finding;
use crate::model::report::{Invocation, Kind, Role};
use crate::package::entrypoint;
use crate::package::graph::{self, Covered};
use crate::package::owner::Lineage;
use crate::resolve::interpreter::{self, Interpreter};
use crate::resolve::{self, Resolved, libraries, native};

/// What a command starts, and so what has to be hashed.
pub(super) struct Subject {
    /// Empty for a native command that is covered alone.
    pub roots: Vec<Covered>,
    pub interpreter: Option<Interpreter>,
    /// The interpreter, then the libraries.
    pub runtime: Vec<Found>,
    pub invocation: Option<Invocation>,
}

impl Examiner<'_> {
    pub(super) fn declaration(&mut self, resolved: &Resolved) -> Result<Declaration, Finding> {
        let given = self.request.declaration.clone();
        self.report.declaration = given.or_else(|| Declaration::known().remove(resolved.name()));
        self.report.declaration.clone().ok_or_else(|| {
            entrypoint::undeclared(
                resolved,
                &Lineage::of(&resolved.target.real, &mut self.manifests, &mut self.trail),
            )
        })
    }

    pub(super) fn subject(
        &mut self,
        resolved: &Resolved,
        declaration: &Declaration,
    ) -> Result<Option<Subject>, Finding> {
        let Self { request, trail, manifests, report, findings, .. } = self;
        let target = &resolved.target.real;
        if let Some(executable) = resolved.executable {
            report.kind = Some(Kind::Native);
            native::check(resolved, executable, declaration, findings);
            let invocation =
                Invocation { program: target.clone(), argv0: resolved.command.path.clone(), args: vec![] };
            let lineage = self.native_owner.then(|| Lineage::of(target, manifests, trail));
            let owner = lineage.as_ref().and_then(|it| it.owner(declaration.package_name.as_str(), findings));
            let roots = owner.map(|owner| graph::cover(owner, request, manifests, trail, findings));
            return Ok(Some(Subject {
                roots: roots.transpose()?.unwrap_or_default(),
                interpreter: None,
                runtime: vec![],
                invocation: Some(invocation),
            }));
        }

        let lineage = Lineage::of(target, manifests, trail);
        let Some(owner) = lineage.owner(declaration.package_name.as_str(), findings) else {
            if !lineage.is_broken() || lineage.holder().is_some() {
                findings.push(entrypoint::not_owned(resolved, &lineage, &declaration.package_name));
            }
            return Ok(None);
        };
        report.kind = Some(Kind::PackageTree);
        report.step(Role::Owner, &owner.folder);
        entrypoint::check(resolved, owner, declaration, trail, findings);

        let interpreter = interpreter::of_script(resolved, request, trail, findings);
        let interpreter = findings.note(interpreter);
        let invocation = interpreter.as_ref().map(|Interpreter { node, shebang }| {
            report.step(Role::Interpreter, &node.found.real);
            let args = shebang.flags.iter().chain([target]).cloned().collect();
            Invocation { program: node.found.real.clone(), argv0: shebang.node.clone(), args }
        });
        let runtime = interpreter.iter().map(|interpreter| interpreter.node.found.clone()).collect();
        let roots = graph::cover(owner, request, manifests, trail, findings)?;
        Ok(Some(Subject { roots, interpreter, runtime, invocation }))
    }

    /// Adds to the runtime what the interpreter or a native command loads.
    pub(super) fn add_libraries(&mut self, resolved: &Resolved, subject: &mut Subject) {
        let program = match (&subject.interpreter, resolved.executable) {
            (Some(interpreter), _) => &interpreter.node.found,
            (None, Some(executable)) if executable.runs_here() => &resolved.target,
            _ => return,
        };
        let found = self.findings.note(libraries::of(program, &mut self.trail)).unwrap_or_default();
        subject.runtime.extend(found.covered);
        self.report.runtime.system_libraries = found.system;
    }

    /// Resolves the folders that the caller lets the load guard admit.
    pub(super) fn admit_folders(&mut self) {
        for folder in &self.request.options.allow_load {
            let found = resolve::locate(folder, self.request).and_then(|path| {
                let found = self
                    .trail
                    .follow("/", path)?
                    .filter(|found| found.stamp.is_folder() && !folder.is_empty());
                found.ok_or_else(|| {
                    Finding::new(
                        Code::Unreadable,
                        folder,
                        "is to be admitted by the load guard, but is not a folder",
                    )
                    .help("Create the folder, or drop it from `--allow-load`.")
                })
            });
            self.report.runtime.allow_load.extend(self.findings.note(found).map(|found| found.real));
        }
        self.report.runtime.allow_load.sort();
        self.report.runtime.allow_load.dedup();
    }
}
