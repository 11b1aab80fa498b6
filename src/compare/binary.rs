//! A native command that lies in no package, as a vendor's own installer leaves it.
//!
//! Its publisher releases the same file to the registry, in a package for each platform.

use semver::Version;

use super::archive::TarballIndex;
use super::outcome::Status;
use super::release::Release;
use crate::catalogue::Catalogue;
use crate::examine::Form;
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::name::PackageName;
use crate::model::path::RealPath;
use crate::parse::version::version_in_path;
use crate::verify::Verified;

pub(super) struct LoneBinary {
    pub real: RealPath,
    /// The declared package.
    pub owner: PackageName,
    digest: Digest,
    in_path: Option<Version>,
    stated: Option<Version>,
    /// The packages that may hold it, likeliest first, each with its path there if that is known.
    builds: Vec<(PackageName, Option<String>)>,
}

impl LoneBinary {
    pub(super) fn of(verified: &Verified) -> Option<Self> {
        let Form::Native { file, owner: None, .. } = &verified.subject().form else { return None };
        let owner = verified.declaration()?.package_name.clone();
        let builds = Catalogue::of(verified.request()).platform_packages(owner.as_str());
        let builds: Vec<_> = builds.into_iter().map(|build| (build.package, Some(build.file))).collect();
        Some(Self {
            real: file.real.clone(),
            digest: verified.evidence().hashed.roots.first()?.contents.entries.first()?.content.digest()?,
            in_path: version_in_path(&file.real),
            stated: None,
            builds: if builds.is_empty() { vec![(owner.clone(), None)] } else { builds },
            owner,
        })
    }

    pub(super) fn state_version(&mut self, version: Version) {
        self.stated = Some(version);
    }

    pub(super) fn version(&self) -> Option<&Version> {
        self.stated.as_ref().or(self.in_path.as_ref())
    }

    /// The releases that may hold it, likeliest first.
    pub(super) fn releases(&self) -> impl Iterator<Item = Release> {
        self.builds.iter().filter_map(|(name, _)| Some(Release::of(name.clone(), self.version()?.clone())))
    }

    /// The published file that it equals, as `name@version/path`. `index` gives the files of a release,
    /// or why they are not at hand and what to do about it.
    pub(super) fn judge<'a>(
        &self,
        index: impl Fn(&Release) -> Result<&'a TarballIndex, (String, String)>,
    ) -> Result<String, (Status, Finding)> {
        let (mut others, mut lack) = (Vec::new(), None);
        for (release, (_, place)) in self.releases().zip(&self.builds) {
            let files = match index(&release) {
                Ok(index) => &index.files,
                Err(why) => {
                    lack.get_or_insert(why);
                    continue;
                }
            };
            let mut files = files.iter().filter(|(file, _)| place.as_deref().is_none_or(|it| it == &***file));
            match files.find(|(_, published)| published.digest == self.digest) {
                Some((file, _)) => return Ok(format!("{release}/{file}")),
                None => others.push(release.to_string()),
            }
        }
        let finding = |message: String| Finding::new(Code::UnpublishedContent, &self.real, message);
        if !others.is_empty() {
            let source = if self.stated.is_some() { "was named" } else { "is in its path" };
            let help = format!(
                "Install it again. If the version that {source} is wrong, give the right one with `--release`."
            );
            let message = format!("is not the program that was published in {}", others.join(" or "));
            return Err((Status::Different, finding(message).help(help)));
        }
        let (why, help) = lack.unwrap_or_else(|| {
            let why = format!("it is in no install of {}, and its path names no version", self.owner);
            (why, "Say which release it is with `--release VERSION`.".to_owned())
        });
        Err((Status::Uncompared, finding(format!("could not be compared: {why}")).help(help)))
    }
}
