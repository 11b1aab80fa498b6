//! What is known of one CLI. docs/catalogue.md describes it as users write it.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use serde_json::Value;

use super::declaration::Declaration;
use super::name::PackageName;

/// What is known of one CLI: its names, its owner, and how to keep it from running other code.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a catalogue entry")]
pub struct Entry {
    #[serde(default)]
    pub(crate) commands: Vec<FileName>,
    pub(crate) package: PackageName,
    #[serde(default)]
    pub(crate) native: Vec<FileName>,
    /// Confines the entry to this release and later ones.
    pub(crate) since: Option<Bound>,
    /// Confines the entry to releases below this one.
    pub(crate) before: Option<Bound>,
    pub(crate) binary: Option<Binary>,
    #[serde(default)]
    pub(crate) remove_env: Vec<Variable>,
    #[serde(default)]
    pub(crate) set_env: BTreeMap<Variable, Template>,
    /// Variables to set for an approved command.
    #[serde(default)]
    pub(crate) stop_updates: BTreeMap<Variable, Template>,
    #[serde(default)]
    pub(crate) add_arguments: Vec<Word>,
    #[serde(default)]
    pub(crate) refuse_arguments: Vec<Word>,
    pub(crate) unpack: Option<Unpack>,
}

/// Where the publisher releases the native program.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `file` and `packages`")]
pub(crate) struct Binary {
    /// Its path in each of the packages.
    pub file: String,
    pub packages: BTreeMap<Platform, Vec<PackageName>>,
}

/// A system and a processor, as npm names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Platform {
    DarwinArm64,
    DarwinX64,
    LinuxArm64,
    LinuxX64,
}

/// How to make a CLI unpack the program that it carries.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `folder`")]
pub(crate) struct Unpack {
    #[serde(default)]
    pub arguments: Vec<Word>,
    #[serde(default)]
    pub env: BTreeMap<Variable, Template>,
    /// The folder in `$UNPACKED` that then holds the program.
    pub folder: FileName,
    /// Names of the files, such as locks, that the running program leaves there.
    #[serde(default)]
    pub ignore: Vec<FileName>,
}

/// Defines text that is checked as it is read, so that an error can name its line.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $what:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[serde(try_from = "String")]
        pub(crate) struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) { Ok(Self(text)) } else { Err(format!("`{text}` is not {}", $what)) }
            }
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }
    };
}

checked_text!(
    /// One name in a folder. It is safe to join to a path.
    FileName,
    "the name of a file",
    |text| !matches!(text, "" | "." | "..") && !text.contains(['/', '\0'])
);
checked_text!(
    /// The name of an environment variable.
    Variable,
    "the name of a variable",
    |text| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
);
checked_text!(
    /// One argument.
    Word,
    "an argument",
    |text| !text.is_empty() && !text.contains('\0')
);

/// One end of the releases that an entry fits.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Bound(Version);

impl TryFrom<String> for Bound {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a version"))
    }
}

/// A path that is known only at the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// The file that the command starts.
    Entrypoint,
    /// A new, private folder.
    Scratch,
    /// The folder that the CLI unpacks itself into.
    Unpacked,
}

impl Place {
    fn named(text: &str) -> Option<Self> {
        match text {
            "$ENTRYPOINT" => Some(Self::Entrypoint),
            "$SCRATCH" => Some(Self::Scratch),
            "$UNPACKED" => Some(Self::Unpacked),
            _ => None,
        }
    }
}

/// A variable's value: text, or an object that is passed as JSON. Either may name a [`Place`].
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Template(Value);

impl TryFrom<Value> for Template {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        if !value.is_string() && !value.is_object() {
            return Err(format!("`{value}` is not a variable's value; put it in quotes"));
        }
        let template = Self(value);
        for text in template.texts() {
            if text.contains('\0') {
                return Err(format!("`{text}` is not a variable's value"));
            }
            if text.starts_with('$') && Place::named(text).is_none() {
                return Err(format!("`{text}` is none of `$ENTRYPOINT`, `$SCRATCH` and `$UNPACKED`"));
            }
        }
        Ok(template)
    }
}

impl Template {
    fn texts(&self) -> impl Iterator<Item = &str> {
        let fields = self.0.as_object().into_iter().flat_map(|object| object.values());
        fields.chain([&self.0]).filter_map(Value::as_str)
    }

    pub fn names(&self, place: Place) -> bool {
        self.texts().any(|text| Place::named(text) == Some(place))
    }

    /// The value, or nothing if it names a place that this start does not have.
    pub fn fill<'a>(&self, path_of: impl Fn(Place) -> Option<&'a str>) -> Option<String> {
        let filled = |value: &Value| match value.as_str().and_then(Place::named) {
            Some(place) => path_of(place).map(Value::from),
            None => Some(value.clone()),
        };
        match &self.0 {
            Value::Object(object) => {
                let fields = object.iter().map(|(key, value)| Some((key.clone(), filled(value)?)));
                Some(Value::Object(fields.collect::<Option<_>>()?).to_string())
            }
            text => filled(text)?.as_str().map(str::to_owned),
        }
    }
}

impl Entry {
    /// The names that it is started by.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.commands.iter().map(FileName::as_str)
    }

    /// What is declared for a command when the caller declares nothing.
    pub fn declaration(&self) -> Declaration {
        let mut declaration = Declaration::new(self.package.clone());
        declaration.native_executable_names =
            self.native.iter().map(|name| name.as_str().to_owned()).collect();
        declaration
    }

    /// Whether `package` is the CLI's own, or one that its publisher releases its binary in.
    pub(crate) fn is_for(&self, package: &str) -> bool {
        let builds = self.binary.iter().flat_map(|binary| binary.packages.values().flatten());
        builds.chain([&self.package]).any(|it| it.as_str() == package)
    }

    /// Whether it describes a release. One of unknown version counts as the newest.
    pub(crate) fn fits(&self, version: Option<&Version>) -> bool {
        let is_below = |bound: &Bound| version.is_some_and(|version| *version < bound.0);
        !self.since.as_ref().is_some_and(is_below) && self.before.as_ref().is_none_or(is_below)
    }
}

impl FileName {
    /// Whether a name is this one, where a `*` stands for a number.
    pub fn matches(&self, name: &str) -> bool {
        let Some((start, end)) = self.0.split_once('*') else { return name == self.0 };
        let number = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        number.is_some_and(|number| !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit()))
    }
}
