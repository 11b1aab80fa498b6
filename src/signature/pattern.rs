//! OpenSSH's pattern lists: commas between patterns, `*` and `?` in them, and `!` before an exception.

/// Whether some pattern matches a name, and no exception does.
pub(super) fn admits(list: &str, name: &str) -> bool {
    let mut admitted = false;
    for pattern in list.split(',') {
        match pattern.strip_prefix('!') {
            Some(exception) if matches(exception.as_bytes(), name.as_bytes()) => return false,
            Some(_) => {}
            None => admitted |= matches(pattern.as_bytes(), name.as_bytes()),
        }
    }
    admitted
}

/// Only the last star is ever retried, so no pattern takes more than the product of the two lengths.
fn matches(mut pattern: &[u8], mut name: &[u8]) -> bool {
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        (pattern, name) = match (pattern, name, retry) {
            ([], [], _) => return true,
            ([b'*', rest @ ..], ..) => *retry.insert((rest, name)),
            ([wanted, rest @ ..], [found, more @ ..], _) if wanted == found || *wanted == b'?' => {
                (rest, more)
            }
            (.., Some((rest, [_, more @ ..]))) => *retry.insert((rest, more)),
            _ => return false,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_wins_and_alone_admits_nothing() {
        for list in ["treeseal", "git,tree*", "*e?l", "**", "*,!git"] {
            assert!(admits(list, "treeseal"), "{list}");
        }
        for list in ["", "tree", "Treeseal", "treeseal?", "!git", "*,!tree*", "git, treeseal"] {
            assert!(!admits(list, "treeseal"), "{list}");
        }
    }
}
