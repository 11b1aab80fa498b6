//! The little of the shell's syntax that a shim's variable parts may use: quoted text and plain
//! variables. Whatever could run a command, match files or split into more words is not a word here.

/// One shell word, with its quotes resolved.
#[derive(Debug)]
pub(super) struct Word<'a> {
    /// The word as the script spells it.
    pub spelling: &'a str,
    pub pieces: Vec<Piece<'a>>,
}

#[derive(Debug)]
pub(super) enum Piece<'a> {
    Text(String),
    /// `$name`, inside double quotes.
    Variable(&'a str),
}

impl Word<'_> {
    /// The word's value, if it has no variable.
    pub fn literal(&self) -> Option<&str> {
        match self.pieces.as_slice() {
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The two halves of `"$variable/path"`, however it is quoted.
    pub fn below_variable(&self) -> Option<(&str, &str)> {
        match self.pieces.as_slice() {
            [Piece::Variable(name), Piece::Text(text)] => Some((name, text.strip_prefix('/')?)),
            _ => None,
        }
    }
}

/// Whether the shell gives a character no meaning outside quotes.
pub(super) fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "_-+.,/:=@%".contains(character)
}

/// Splits a line into words, or returns `None` if any of it is more than text and variables.
pub(super) fn split(line: &str) -> Option<Vec<Word<'_>>> {
    let mut words = Vec::new();
    let mut rest = line.trim_start_matches(' ');
    while !rest.is_empty() {
        let (word, after) = first_word(rest)?;
        words.push(word);
        rest = after.trim_start_matches(' ');
    }
    Some(words)
}

/// The word that `line` starts with, and what follows it.
pub(super) fn first_word(line: &str) -> Option<(Word<'_>, &str)> {
    let mut pieces = Vec::new();
    let mut rest = line;
    while !rest.is_empty() && !rest.starts_with(' ') {
        rest = if let Some(after) = rest.strip_prefix("\\'") {
            push_text(&mut pieces, "'");
            after
        } else if let Some(quoted) = rest.strip_prefix('\'') {
            let (text, after) = quoted.split_once('\'')?;
            push_text(&mut pieces, text);
            after
        } else if let Some(quoted) = rest.strip_prefix('"') {
            let (text, after) = quoted.split_once('"')?;
            push_double_quoted(&mut pieces, text)?;
            after
        } else {
            let (text, after) = leading(rest, is_plain)?;
            push_text(&mut pieces, text);
            after
        };
    }
    let spelling = &line[..line.len() - rest.len()];
    Some((Word { spelling, pieces }, rest))
}

fn push_double_quoted<'a>(pieces: &mut Vec<Piece<'a>>, text: &'a str) -> Option<()> {
    if text.contains(['`', '\\']) {
        return None;
    }
    let mut parts = text.split('$');
    push_text(pieces, parts.next()?);
    for part in parts {
        let (name, after) = leading(part, |c| c.is_ascii_alphanumeric() || c == '_')?;
        pieces.push(Piece::Variable(name));
        push_text(pieces, after);
    }
    Some(())
}

fn push_text(pieces: &mut Vec<Piece<'_>>, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Text(last)) => last.push_str(text),
        _ if text.is_empty() => {}
        _ => pieces.push(Piece::Text(text.to_owned())),
    }
}

/// Splits off the leading characters that pass `test`. There must be at least one.
fn leading(text: &str, test: impl Fn(char) -> bool) -> Option<(&str, &str)> {
    let end = text.find(|c| !test(c)).unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}
