//! The Node flags that load no code, for shebangs, shims and `NODE_OPTIONS`.

/// Flags that stand alone. Node ignores a value after one, and real shebangs have them.
const SWITCHES: &[&str] = &[
    "--enable-source-maps",
    "--expose-gc",
    "--no-deprecation",
    "--no-network-family-autoselection",
    "--no-warnings",
    "--pending-deprecation",
    "--throw-deprecation",
    "--trace-deprecation",
    "--trace-uncaught",
    "--trace-warnings",
    "--use-bundled-ca",
    "--use-env-proxy",
    "--use-openssl-ca",
    "--use-system-ca",
];

/// Flags that need a value. Without its own, one would take the entrypoint for it.
const SETTINGS: &[&str] = &[
    "--disable-warning",
    "--dns-result-order",
    "--max-http-header-size",
    "--max-old-space-size",
    "--max-old-space-size-percentage",
    "--max-semi-space-size",
    "--network-family-autoselection-attempt-timeout",
    "--stack-size",
    "--stack-trace-limit",
    "--unhandled-rejections",
];

/// Whether one word is a complete flag that loads nothing, and means nothing to a shell.
pub(crate) fn is_harmless(flag: &str) -> bool {
    let Some((name, value)) = flag.split_once('=') else { return is_in(SWITCHES, flag) };
    (is_in(SWITCHES, name) || is_in(SETTINGS, name))
        && value.starts_with(|c: char| c.is_ascii_alphanumeric())
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Node reads `_` in a flag's name as `-`.
fn is_in(list: &[&str], name: &str) -> bool {
    name.starts_with("--") && list.contains(&name.replace('_', "-").as_str())
}

/// `NODE_OPTIONS`, sorted into what stays and what goes.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct NodeOptions {
    /// Harmless flags. They hold no space or quote, so Node splits them as they are here.
    pub kept: Vec<String>,
    /// The names of the other flags. Values may be secrets.
    pub removed: Vec<String>,
}

impl NodeOptions {
    pub(crate) fn parse(text: &str) -> Self {
        let mut options = Self::default();
        let mut words = words(text).into_iter().peekable();
        while let Some(mut flag) = words.next() {
            if is_in(SETTINGS, &flag)
                && let Some(value) = words.next_if(|word| !word.starts_with('-'))
            {
                flag = format!("{flag}={value}");
            }
            if is_harmless(&flag) {
                options.kept.push(flag);
            } else if flag.starts_with('-') {
                let is_name = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
                options.removed.push(flag.chars().take_while(is_name).collect());
            }
        }
        options
    }
}

/// Splits at spaces outside double quotes. Inside them, a backslash escapes.
fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut quoted = false;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let word = words.last_mut().expect("there is always a word");
        match c {
            '"' => quoted = !quoted,
            '\\' if quoted => word.extend(chars.next()),
            ' ' if !quoted => words.push(String::new()),
            c => word.push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_complete_listed_flags_are_harmless() {
        for flag in ["--no-warnings", "--no-warnings=DEP0040", "--max_old_space_size=512"] {
            assert!(is_harmless(flag), "{flag}");
        }
        for flag in [
            "-r",
            "--import=x",
            "--disable-warning",
            "--disable-warning=",
            "--stack-size=1;x",
            "__no-warnings",
        ] {
            assert!(!is_harmless(flag), "{flag}");
        }
    }

    #[test]
    fn node_options_keep_harmless_flags_and_name_the_rest() {
        let options = NodeOptions::parse(
            r#"--require "/a \" --no-warnings" --import=secret  --dns-result-order ipv4first "--stack-size=9" --stack-size -r x"#,
        );
        assert_eq!(options.kept, ["--dns-result-order=ipv4first", "--stack-size=9"]);
        assert_eq!(options.removed, ["--require", "--import", "--stack-size", "-r"]);
    }
}
