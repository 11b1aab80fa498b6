//! The Node flags that load no code, for shebangs, shims and `NODE_OPTIONS`.

const FLAGS: &str = include_str!("node_flags.txt");

/// One of Node's flags.
#[derive(Clone, Copy)]
struct Flag {
    name: &'static str,
    /// Without a value of its own, it would take the entrypoint for one.
    needs_value: bool,
    is_harmless: bool,
}

fn flags() -> impl Iterator<Item = Flag> {
    let words = FLAGS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let mut is_harmless = false;
    words.filter_map(move |word| {
        is_harmless |= word == "[harmless]";
        let name = word.trim_end_matches('=');
        word.starts_with('-').then_some(Flag { name, needs_value: name != word, is_harmless })
    })
}

/// Node reads `_` in a flag's name as `-`. To turn a switch off loads nothing.
fn find(name: &str) -> Option<Flag> {
    let name =
        name.strip_prefix("--").map_or_else(|| name.to_owned(), |it| format!("--{}", it.replace('_', "-")));
    let named = |name: &str| flags().find(|flag| flag.name == name);
    named(&name).or_else(|| {
        let switch = named(&format!("--{}", name.strip_prefix("--no-")?)).filter(|flag| !flag.needs_value)?;
        Some(Flag { is_harmless: true, ..switch })
    })
}

/// The flags that take the next word for their value, if they have none.
pub(crate) fn taking_a_value() -> impl Iterator<Item = &'static str> {
    flags().filter(|flag| flag.needs_value).map(|flag| flag.name)
}

/// Whether a flag turns on Node's permission model.
pub(crate) fn limits_reads(flag: &str) -> bool {
    matches!(flag.replace('_', "-").as_str(), "--permission" | "--experimental-permission")
}

/// Whether one word is a complete flag that loads nothing. Node ignores a value after a switch, and
/// real shebangs have them.
fn loads_nothing(word: &str) -> bool {
    match word.split_once('=') {
        Some((name, value)) => {
            name.starts_with("--") && !value.is_empty() && find(name).is_some_and(|flag| flag.is_harmless)
        }
        None => find(word).is_some_and(|flag| flag.is_harmless && !flag.needs_value),
    }
}

/// The same, for a word that also has to mean nothing to a shell or to `env -S`. A `*` can only match
/// a name that starts with the same flag.
pub(crate) fn is_harmless(word: &str) -> bool {
    loads_nothing(word)
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.=/:,*".contains(&byte))
}

/// `NODE_OPTIONS`, sorted into what stays and what goes.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct NodeOptions {
    /// Harmless flags, each with its value, and quoted so that Node reads it as one word.
    pub kept: Vec<String>,
    /// The names of the other flags. Values may be secrets.
    pub removed: Vec<String>,
}

impl NodeOptions {
    pub(crate) fn parse(text: &str) -> Self {
        let mut options = Self::default();
        let mut words = words(text).into_iter().peekable();
        while let Some(mut flag) = words.next() {
            if find(&flag).is_some_and(|it| it.needs_value)
                && let Some(value) = words.next_if(|word| !word.starts_with('-'))
            {
                flag = format!("{}={value}", if flag == "-C" { "--conditions" } else { &flag });
            }
            if loads_nothing(&flag) {
                options.kept.push(quoted(flag));
            } else if flag.starts_with('-') {
                let is_name = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
                options.removed.push(flag.chars().take_while(is_name).collect());
            }
        }
        options
    }
}

fn quoted(word: String) -> String {
    if !word.contains([' ', '"']) {
        return word;
    }
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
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
        for flag in [
            "--no-warnings",
            "--no-warnings=DEP0040",
            "--max_old_space_size=512",
            "--permission",
            "--allow-fs-read=*",
            "--no-addons",
            "--no-inspect",
        ] {
            assert!(is_harmless(flag), "{flag}");
        }
        for flag in [
            "-r",
            "--import=x",
            "--disable-warning",
            "--disable-warning=",
            "--stack-size=1;x",
            "__no-warnings",
            "--no-require",
            "--inspect=9229",
            "--title=$(id)",
            "--a-flag-of-a-later-node",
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

    #[test]
    fn a_kept_value_stays_one_word() {
        let options = NodeOptions::parse(r#"--title "a \" \\ --require=x" -C dev --tls-cipher-list=A:!B"#);
        let read_back = words(&options.kept.join(" "));
        assert_eq!(read_back, [r#"--title=a " \ --require=x"#, "--conditions=dev", "--tls-cipher-list=A:!B"]);
    }
}
