//! The choices that bear on a verdict, and the one way to amend those that a seal records.

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use super::limits::Limits;
use super::text::{printable, shell_word};

/// Choices that bear on the verdict. A seal records them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Options {
    /// Hashes required dependencies outside the root instead of refusing them.
    pub bind_external: bool,
    /// The Node executable to use, whatever the shebang would find.
    pub interpreter: Option<String>,
    /// A host's stricter rules, to apply on top of ours.
    pub profile: Option<Profile>,
    /// Folders that the load guard admits, unhashed.
    pub allow_load: Vec<String>,
    /// Folders that are hashed with the install, and that the load guard admits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cover: Vec<String>,
    /// Variables that the handoff keeps whole, although they can load code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep_env: Vec<String>,
    /// The bounds on the work.
    pub limits: Limits,
}

/// A host whose own verdict can be predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Profile {
    /// OpenClaw 2026.9.6.
    OpenClaw,
}

/// The [`Options`] that a caller gave, with nothing filled in. See [`Options::amend`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[allow(missing_docs, reason = "the fields are those of `Options`")]
#[non_exhaustive]
pub struct Overrides {
    pub bind_external: Option<bool>,
    /// `Some(None)`, which is `null` in JSON, sets a recorded choice aside.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub interpreter: Option<Option<String>>,
    pub profile: Option<Profile>,
    pub allow_load: Vec<String>,
    pub cover: Vec<String>,
    pub keep_env: Vec<String>,
    pub limits: LimitOverrides,
}

fn given<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(value).map(Some)
}

/// The [`Limits`] that a caller gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[allow(missing_docs, reason = "the fields are those of `Limits`")]
#[non_exhaustive]
pub struct LimitOverrides {
    pub max_files: Option<u64>,
    pub max_bytes: Option<u64>,
}

/// One value of one option.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Setting {
    /// The option's key, such as `allowLoad` or `maxFiles`.
    pub option: &'static str,
    /// Its value, or one item of its list. An option that is unset has `none`.
    pub value: String,
}

/// As the command line spells it. It is safe to show.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dashed = |c: char| c.is_ascii_uppercase().then_some('-').into_iter().chain(c.to_lowercase());
        write!(f, "--{}", String::from_iter(self.option.chars().flat_map(dashed)))?;
        if self.option == "bindExternal" {
            Ok(())
        } else {
            write!(f, " {}", printable(&shell_word(&self.value)))
        }
    }
}

impl Options {
    /// What `given` allows that these do not. Another interpreter or covered folder allows nothing,
    /// as it has to have the recorded contents.
    pub(crate) fn widened_by(&self, given: &Options) -> Vec<Setting> {
        let mut widened = Vec::new();
        let mut add =
            |option, value: &dyn ToString| widened.push(Setting { option, value: value.to_string() });
        if given.bind_external && !self.bind_external {
            add("bindExternal", &true);
        }
        if given.profile.is_none() && self.profile.is_some() {
            add("profile", &"none");
        }
        for (option, recorded, given) in
            [("allowLoad", &self.allow_load, &given.allow_load), ("keepEnv", &self.keep_env, &given.keep_env)]
        {
            let mut known = HashSet::<&String>::from_iter(recorded);
            given.iter().filter(|item| known.insert(item)).for_each(|item| add(option, item));
        }
        for (option, recorded, given) in [
            ("maxFiles", self.limits.max_files, given.limits.max_files),
            ("maxBytes", self.limits.max_bytes, given.limits.max_bytes),
        ] {
            if given > recorded {
                add(option, &given);
            }
        }
        widened
    }

    /// Adds what a caller gave. A list is added to, any other value is replaced, and what the caller
    /// left out stays.
    pub fn amend(&mut self, given: &Overrides) {
        self.bind_external = given.bind_external.unwrap_or(self.bind_external);
        self.interpreter = given.interpreter.clone().unwrap_or(self.interpreter.take());
        self.profile = given.profile.or(self.profile);
        self.limits.max_files = given.limits.max_files.unwrap_or(self.limits.max_files);
        self.limits.max_bytes = given.limits.max_bytes.unwrap_or(self.limits.max_bytes);
        for (list, more) in [
            (&mut self.allow_load, &given.allow_load),
            (&mut self.cover, &given.cover),
            (&mut self.keep_env, &given.keep_env),
        ] {
            let new: Vec<String> = more.iter().filter(|item| !list.contains(item)).cloned().collect();
            list.extend(new);
        }
    }
}

/// Options that stand alone, as what a caller gave: whatever is not the default.
impl From<&Options> for Overrides {
    fn from(options: &Options) -> Self {
        let Options { bind_external, interpreter, profile, allow_load, cover, keep_env, limits } =
            options.clone();
        let usual = Limits::default();
        let limits = LimitOverrides {
            max_files: Some(limits.max_files).filter(|&it| it != usual.max_files),
            max_bytes: Some(limits.max_bytes).filter(|&it| it != usual.max_bytes),
        };
        Self {
            bind_external: bind_external.then_some(true),
            interpreter: interpreter.map(Some),
            profile,
            allow_load,
            cover,
            keep_env,
            limits,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_null_sets_an_interpreter_aside() {
        let mut options = Options { interpreter: Some("/node".into()), ..Options::default() };
        options.amend(&from_value(json!(Overrides::default())).unwrap());
        assert_eq!(options.interpreter.as_deref(), Some("/node"));
        options.amend(&from_value(json!({ "interpreter": null })).unwrap());
        assert_eq!(options.interpreter, None);
    }

    #[test]
    fn a_list_is_added_to_and_what_is_left_out_stays() {
        let sealed =
            json!({ "bindExternal": true, "allowLoad": ["/a"], "limits": { "maxFiles": 1, "maxBytes": 2 } });
        let mut options: Options = from_value(sealed).unwrap();
        options
            .amend(&from_value(json!({ "allowLoad": ["/b", "/a"], "limits": { "maxBytes": 3 } })).unwrap());
        let amended = json!({ "bindExternal": true, "allowLoad": ["/a", "/b"], "limits": { "maxFiles": 1, "maxBytes": 3 } });
        assert_eq!(options, from_value(amended).unwrap());
    }
}
