//! Reads any bytes as a script over a tiny alphabet, so that random names meet each other.
//!
//! A line is a step, spaces separate its words, and each byte of a word is one letter.

/// Letters, each with its meaning.
pub type Alphabet<T> = [(u8, T)];

/// What a letter means. Every other byte means something too, so no input is wasted.
pub fn meaning<T: Copy>(alphabet: &Alphabet<T>, letter: u8) -> T {
    let listed = alphabet.iter().find(|(it, _)| *it == letter);
    listed.unwrap_or(&alphabet[usize::from(letter) % alphabet.len()]).1
}

/// The path that a word spells, one name a letter.
pub fn spell(names: &Alphabet<&str>, word: &[u8]) -> String {
    word.iter().take(12).map(|&letter| meaning(names, letter)).collect::<Vec<_>>().join("/")
}

/// One line: a letter that says what to do, and two words. A missing word is empty.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub verb: u8,
    pub subject: &'a [u8],
    pub object: &'a [u8],
}

pub fn steps(script: &[u8]) -> impl Iterator<Item = Step<'_>> {
    let steps = script.split(|&byte| byte == b'\n').filter_map(|line| {
        let (&verb, rest) = line.split_first()?;
        let mut words = rest.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        Some(Step {
            verb,
            subject: words.next().unwrap_or_default(),
            object: words.next().unwrap_or_default(),
        })
    });
    steps.take(48)
}
