//! From a resolved command to the folders and files that have to be hashed.

use super::Examiner;
use super::catalogued::Catalogued;
use crate::catalogue::Catalogue;
use crate::fs::{Found, Writers};
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::executable::Executable;
use crate::model::finding::Finding;
use crate::model::path::{self, InnerPath, RealPath, TypedPath};
use crate::model::report::{Invocation, Kind};
use crate::package::graph::{self, Covered, Dependency};
use crate::package::owner::{Ancestry, Owner};
use crate::package::{self, entrypoint};
use crate::resolve::interpreter::{self, Interpreter};
use crate::resolve::libraries::{self, Libraries};
use crate::resolve::{self, Resolved, native};

/// What is examined, and so what has to be hashed.
pub(crate) struct Subject {
    pub form: Form,
    /// What the digest covers. The first holds the entrypoint, or is the native command alone.
    pub roots: Vec<Covered>,
    /// What a later stage wants hashed in the same reading. No digest covers it, and it may not load.
    pub aside: Vec<Covered>,
    /// Every declared dependency that resolved.
    pub dependencies: Vec<Dependency>,
    /// The licence that the manifest in a folder states. No digest or seal holds it.
    pub licenses: Vec<(RealPath, String)>,
    /// What the interpreter or a native command loads.
    pub libraries: Libraries,
    /// The folders that the load guard admits unhashed, in order.
    pub allow_load: Vec<RealPath>,
    pub catalogued: Catalogued,
}

pub(crate) enum Form {
    Script {
        file: Found,
        owner: Owner,
        /// Absent if none was accepted.
        interpreter: Option<Interpreter>,
    },
    Native {
        file: Found,
        /// Absent if it lies in no package, and was matched by its name alone.
        owner: Option<Owner>,
        found_by: TypedPath,
    },
    /// A folder that is no command.
    Folder,
}

impl Subject {
    fn new(form: Form, roots: Vec<Covered>) -> Self {
        let libraries = Libraries::default();
        Self {
            form,
            roots,
            aside: Vec::new(),
            dependencies: Vec::new(),
            licenses: Vec::new(),
            libraries,
            allow_load: Vec::new(),
            catalogued: Catalogued::default(),
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self.form {
            Form::Script { .. } => Kind::PackageTree,
            Form::Native { .. } => Kind::Native,
            Form::Folder => Kind::Folder,
        }
    }

    /// The declared package, where the command was found to belong to it.
    pub(crate) fn owner(&self) -> Option<&Owner> {
        match &self.form {
            Form::Script { owner, .. } => Some(owner),
            Form::Native { owner, .. } => owner.as_ref(),
            Form::Folder => None,
        }
    }

    pub(crate) fn interpreter(&self) -> Option<&Interpreter> {
        if let Form::Script { interpreter, .. } = &self.form { interpreter.as_ref() } else { None }
    }

    /// The file that starts, as the first root knows it. A folder's is empty.
    pub(crate) fn entrypoint(&self) -> InnerPath {
        match &self.form {
            Form::Script { file, owner, .. } => {
                file.real.inside(&owner.folder).expect("an owner holds its script")
            }
            Form::Native { file, .. } => InnerPath::new(path::basename(&file.real)),
            Form::Folder => InnerPath::default(),
        }
    }

    /// What would start, apart from the load guard.
    pub(crate) fn invocation(&self) -> Option<Invocation> {
        match &self.form {
            Form::Script { file, interpreter, .. } => {
                interpreter.as_ref().map(|Interpreter { node, shebang }| {
                    let args = shebang.flags.iter().cloned().chain([file.real.to_string()]).collect();
                    Invocation { program: node.found.real.to_string(), argv0: shebang.node.clone(), args }
                })
            }
            Form::Native { file, found_by, .. } => {
                Some(Invocation { program: file.real.to_string(), argv0: found_by.into(), args: Vec::new() })
            }
            Form::Folder => None,
        }
    }

    /// The roots that no command's dependencies lead to.
    pub(crate) fn added_roots(&self) -> impl Iterator<Item = &Covered> {
        self.roots.iter().filter(|root| root.label.starts_with('+') || matches!(self.form, Form::Folder))
    }

    /// Adds a folder that no dependency leads to, unless a root holds it. Its label is `+` and `name`.
    pub(crate) fn add_root(&mut self, name: &str, folder: Found) {
        if self.roots.iter().any(|root| folder.real.inside(&root.found.real).is_some()) {
            return;
        }
        let mut labels = (1..).map(|repeat| graph::label(&format!("+{name}"), repeat));
        let label = labels.find(|label| self.roots.iter().all(|root| root.label != *label));
        self.roots.push(Covered { label: label.expect("some label is free"), ..Covered::alone(folder) });
    }
}

impl Examiner<'_> {
    pub(super) fn declaration(&mut self, resolved: &Resolved) -> Result<Declaration, Finding> {
        let Self { request, manifests, trail, .. } = self;
        let mut ancestry = || Ancestry::of(&resolved.target.real, manifests, trail);
        let holder = || ancestry().holder().map(|(name, _)| name.to_owned());
        let declaration = request.declaration.clone();
        let declaration = declaration.or_else(|| Catalogue::of(request).declare(resolved.name(), holder));
        declaration.ok_or_else(|| entrypoint::undeclared(resolved, &ancestry()))
    }

    /// Gives nothing if the declared package does not own a script, which is then a finding.
    pub(super) fn subject(
        &mut self,
        resolved: &Resolved,
        declaration: &Declaration,
    ) -> Result<Option<Subject>, Finding> {
        let subject = match resolved.executable {
            Some(executable) => Some(self.native(resolved, executable, declaration)),
            None => self.script(resolved, declaration)?,
        };
        Ok(subject.map(|subject| self.with_folders(subject)))
    }

    pub(super) fn folder_subject(&mut self) -> Result<Subject, Finding> {
        let folder = self.folder(&self.request.command, "is to be hashed", "Give the path of a folder.")?;
        if self.request.declaration.is_some() || self.request.options.profile.is_some() {
            let message = "is a folder, and only a command can be held to a declaration or a profile";
            return Err(Finding::new(Code::CommandNotFound, &folder.real, message).help(
                "Install the command or give its path. For the folder, leave out `--package`, `--policy` and \
                 `--profile`.",
            ));
        }
        self.writers = Writers::trusting(folder.stamp.owner);
        Ok(self.with_folders(Subject::new(Form::Folder, vec![Covered::alone(folder)])))
    }

    fn native(&mut self, resolved: &Resolved, executable: Executable, declaration: &Declaration) -> Subject {
        let Self { request, trail, manifests, findings, .. } = self;
        native::check(resolved, executable, declaration, findings);
        let owner = findings.note(package::native::owner(
            resolved,
            &declaration.package_name,
            request,
            manifests,
            trail,
        ));
        if let Some(owner) = &owner {
            findings.note(entrypoint::check_version(owner.as_ref(), resolved, declaration));
        }

        let file = resolved.target.clone();
        let form = Form::Native {
            file: file.clone(),
            owner: owner.flatten(),
            found_by: resolved.command.path.clone(),
        };
        let libraries = if executable.runs_here() { self.libraries(&file) } else { Libraries::default() };
        Subject { libraries, ..Subject::new(form, vec![Covered::alone(file)]) }
    }

    fn script(&mut self, resolved: &Resolved, declaration: &Declaration) -> Result<Option<Subject>, Finding> {
        let Self { request, trail, manifests, findings, .. } = self;
        let ancestry = Ancestry::of(&resolved.target.real, manifests, trail);
        let Some(owner) = ancestry.owner(declaration.package_name.as_str(), findings) else {
            if !ancestry.is_broken() || ancestry.holder().is_some() {
                findings.push(entrypoint::not_owned(resolved, &ancestry, &declaration.package_name));
            }
            return Ok(None);
        };
        entrypoint::check(resolved, owner, declaration, trail, findings);
        let interpreter = interpreter::of_script(resolved, request, trail, findings);
        let interpreter = findings.note(interpreter);
        let graph::Reach { roots, dependencies } = graph::cover(owner, request, manifests, trail, findings)?;

        let libraries = interpreter.as_ref().map(|it| self.libraries(&it.node.found)).unwrap_or_default();
        let form = Form::Script { file: resolved.target.clone(), owner: owner.clone(), interpreter };
        Ok(Some(Subject { dependencies, libraries, ..Subject::new(form, roots) }))
    }

    fn libraries(&mut self, program: &Found) -> Libraries {
        self.findings.note(libraries::of(program, &mut self.trail, &self.writers)).unwrap_or_default()
    }

    /// Adds the folders that the caller named. The order in which they were named makes no difference.
    fn with_folders(&mut self, mut subject: Subject) -> Subject {
        let options = &self.request.options;
        let admitted =
            self.folders(&options.allow_load, "is to be admitted by the load guard", "--allow-load");
        subject.allow_load = admitted.into_iter().map(|found| found.real).collect();

        // One that lies in another would be hashed twice.
        let mut covered = self.folders(&options.cover, "is to be hashed with the install", "--cover");
        let outer: Vec<RealPath> = covered.iter().map(|found| found.real.clone()).collect();
        covered
            .retain(|found| found.real.ancestors().skip(1).all(|above| outer.binary_search(&above).is_err()));
        covered.sort_by_key(|found| path::basename(&found.real).to_owned());
        for folder in covered {
            subject.add_root(path::basename(&folder.real), folder.clone());
        }
        subject
    }

    /// The distinct folders that a flag names, in order of real path.
    fn folders(&mut self, typed: &[String], purpose: &str, flag: &str) -> Vec<Found> {
        let help = format!("Create the folder, or drop it from `{flag}`.");
        let mut folders = Vec::new();
        for typed in typed {
            let folder = self.folder(typed, purpose, &help);
            folders.extend(self.findings.note(folder));
        }
        folders.sort_by(|a, b| a.real.cmp(&b.real));
        folders.dedup_by(|a, b| a.real == b.real);
        folders
    }

    fn folder(&mut self, typed: &str, purpose: &str, help: &str) -> Result<Found, Finding> {
        let found = self.trail.find(resolve::locate(typed, self.request)?)?;
        let missing =
            || Finding::new(Code::Unreadable, typed, format!("{purpose}, but is not a folder")).help(help);
        found.filter(|found| found.stamp.is_folder() && !typed.is_empty()).ok_or_else(missing)
    }
}
