//! The flags that make up a request, shared by the commands that verify.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use treeseal::{Declaration, Overrides, PackageName, Profile, Refusal, Request, Seal, SealError};

use crate::failure::Failure;

/// A real policy or registration is a few lines. This keeps a wrong path, such as a device, from being read for ever.
const MAX_TEXT_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct RequestFlags {
    /// The package that must own the command [default: built in, for well-known commands]
    #[arg(long, value_name = "NAME", help_heading = "Declaration")]
    package: Option<PackageName>,

    /// The name of a native executable that is the whole program; repeatable
    #[arg(long, value_name = "NAME", requires = "package", help_heading = "Declaration")]
    native: Vec<String>,

    /// A backend's `runtimeArtifact`, as JSON or JSON5
    #[arg(long, value_name = "FILE", conflicts_with_all = ["package", "native"], help_heading = "Declaration")]
    policy: Option<PathBuf>,

    /// Hash required dependencies that are outside the package, instead of refusing them
    #[arg(long, help_heading = "Rules")]
    bind_external: bool,

    /// The Node executable to use, instead of the one that the shebang finds
    #[arg(long, value_name = "PATH", value_parser = NonEmptyStringValueParser::new(), help_heading = "Rules")]
    interpreter: Option<String>,

    /// Let a Node command load modules from this folder, unhashed; repeatable
    #[arg(long, value_name = "DIR", value_parser = NonEmptyStringValueParser::new(), help_heading = "Rules")]
    allow_load: Vec<String>,

    /// Hash this folder with the install, and let the command load from it; repeatable
    #[arg(long, value_name = "DIR", value_parser = NonEmptyStringValueParser::new(), help_heading = "Rules")]
    cover: Vec<String>,

    /// Keep this variable whole at the start, although it can load code; repeatable
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = "Rules")]
    keep_env: Vec<String>,

    /// Add a host's stricter rules, to learn why it refuses
    #[arg(long, value_name = "HOST", help_heading = "Rules")]
    #[arg(value_parser = PossibleValuesParser::new(["openclaw"]).map(|_| Profile::OpenClaw))]
    profile: Option<Profile>,

    /// The most files, folders and links to accept [default: 250000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_files: Option<u64>,

    /// The most bytes to accept [default: 4294967296, which is 4 GiB]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_bytes: Option<u64>,

    /// The most threads to use [default: one a core, up to 16]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    threads: Option<NonZeroUsize>,

    #[command(flatten)]
    trust: TrustFlag,
}

#[derive(clap::Args)]
pub struct TrustFlag {
    /// The trust folder [default: /etc/treeseal if it is one, else ~/.config/treeseal]
    #[arg(long, value_name = "DIR", help_heading = "Approvals")]
    trust: Option<PathBuf>,
}

impl TrustFlag {
    /// A request with the default options, in this process's environment.
    pub fn request(&self, command: &str) -> Result<Request, Failure> {
        let mut request = Request::new(command, std::env::vars_os(), working_folder()?);
        request.trust.clone_from(&self.trust);
        Ok(request)
    }
}

impl RequestFlags {
    /// A request for a command, in this process's environment.
    pub fn request(&self, command: &str) -> Result<Request, Failure> {
        self.apply(Request::new(command, std::env::vars_os(), working_folder()?))
    }

    /// The request that a seal records, with what the command line says in place of what it does.
    pub fn sealed_request(&self, seal: &Seal, command: Option<&str>) -> Result<Request, Failure> {
        let mut request = seal.request(std::env::vars_os(), working_folder()?);
        request.command = command.map_or(request.command, str::to_owned);
        self.apply(request)
    }

    fn apply(&self, mut request: Request) -> Result<Request, Failure> {
        if let Some(name) = &self.package {
            let mut declaration = Declaration::new(name.clone());
            declaration.native_executable_names.clone_from(&self.native);
            request.declaration = Some(declaration);
        }
        if let Some(file) = &self.policy {
            request.declaration = Some(read_policy(file)?);
        }
        request.options.amend(&self.overrides());
        request.threads = self.threads;
        request.trust.clone_from(&self.trust.trust);
        Ok(request)
    }

    /// The options that the command line gives.
    pub fn overrides(&self) -> Overrides {
        let mut given = Overrides::default();
        given.bind_external = self.bind_external.then_some(true);
        given.interpreter = self.interpreter.clone().map(Some);
        given.allow_load.clone_from(&self.allow_load);
        given.cover.clone_from(&self.cover);
        given.keep_env.clone_from(&self.keep_env);
        given.profile = self.profile;
        (given.limits.max_files, given.limits.max_bytes) = (self.max_files, self.max_bytes);
        given
    }
}

/// `-` is standard input.
pub fn open_seal(path: &Path) -> Result<Seal, Failure> {
    Seal::open(if path.as_os_str() == "-" { "/dev/stdin".as_ref() } else { path })
        .map_err(|error| Failure::file(path, error))
}

/// The same, if `signers` asks for no signature or the seal has a good one.
pub fn open_signed_seal(path: &Path, signers: Option<&Path>) -> Result<Result<Seal, Refusal>, Failure> {
    let Some(signers) = signers else { return open_seal(path).map(Ok) };
    match Seal::open_signed(path, signers) {
        Err(SealError::Refused(refusal)) => Ok(Err(refusal)),
        opened => opened.map(Ok).map_err(|error| Failure::file(path, error)),
    }
}

pub fn working_folder() -> Result<PathBuf, Failure> {
    Request::here("")
        .map(|request| request.cwd)
        .map_err(|error| Failure::new(format!("the working folder cannot be found: {error}")))
}

fn read_policy(path: &Path) -> Result<Declaration, Failure> {
    read_text(path, "policy")?.parse().map_err(|error| Failure::file(path, error))
}

/// A small file that a flag names. `what` is the word for it.
pub fn read_text(path: &Path, what: &str) -> Result<String, Failure> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_TEXT_BYTES + 1)));
    let text = text.map_err(|error| Failure::file(path, error))?;
    if text.len() as u64 > MAX_TEXT_BYTES {
        return Err(Failure::file(path, format!("is larger than the 1 MiB that a {what} may be")));
    }
    Ok(text)
}
