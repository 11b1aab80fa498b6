//! The options of one line of `allowed_signers`: what its key may sign, and when.

use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use tz::{DateTime, TimeZone};

use super::{NAMESPACE, pattern};

/// The machine's zone, which no variable can move. Like the C library, it is UTC if none is set.
static LOCAL_ZONE: LazyLock<TimeZone> =
    LazyLock::new(|| TimeZone::local().unwrap_or_else(|_| TimeZone::utc()));

#[derive(Clone, Debug, Default)]
pub(super) struct KeyTerms {
    namespaces: Option<String>,
    valid_after: Option<Moment>,
    valid_before: Option<Moment>,
}

#[derive(Clone, Debug)]
struct Moment {
    written: String,
    unix_time: i64,
}

impl KeyTerms {
    /// Reads options such as `namespaces="git,treeseal",valid-before="20300101Z"`.
    pub(super) fn parse(mut text: &str) -> Result<Self, String> {
        let mut terms = Self::default();
        loop {
            let (name, rest) = text.split_at(text.find(['=', ',']).unwrap_or(text.len()));
            let value = || {
                let quoted = rest.strip_prefix("=\"").and_then(|rest| rest.split_once('"'));
                quoted.ok_or_else(|| format!("`{name}` needs a value in straight double quotes"))
            };
            let was_set = match name.to_ascii_lowercase().as_str() {
                "namespaces" => terms.namespaces.replace(value()?.0.to_owned()).is_some(),
                "valid-after" => terms.valid_after.replace(Moment::parse(value()?.0)?).is_some(),
                "valid-before" => terms.valid_before.replace(Moment::parse(value()?.0)?).is_some(),
                "cert-authority" => return Err("`cert-authority` is not supported: list each key".into()),
                "" => return Err("a comma among the options has no option right after it".into()),
                _ => return Err(format!("`{name}` is not a known option or key type")),
            };
            if was_set {
                return Err(format!("`{name}` is given twice"));
            }
            text = match value()?.1 {
                "" => break,
                rest => rest.strip_prefix(',').ok_or_else(|| format!("a comma has to follow `{name}`"))?,
            };
        }
        match (&terms.valid_after, &terms.valid_before) {
            (Some(after), Some(before)) if before.unix_time <= after.unix_time => {
                Err("`valid-before` is not later than `valid-after`".into())
            }
            _ => Ok(terms),
        }
    }

    /// Why the key cannot vouch for anything now. A signature holds no time, so only the present counts.
    pub(super) fn objection(&self, now: SystemTime) -> Option<String> {
        let now = now.duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs().try_into().unwrap_or(i64::MAX));
        match self {
            Self { namespaces: Some(list), .. } if !pattern::admits(list, NAMESPACE) => {
                Some(format!("is listed for the namespaces `{list}`, which leave out `{NAMESPACE}`"))
            }
            Self { valid_after: Some(start), .. } if now < start.unix_time => {
                Some(format!("is not valid until {}", start.written))
            }
            Self { valid_before: Some(end), .. } if now > end.unix_time => {
                Some(format!("expired at {}", end.written))
            }
            _ => None,
        }
    }
}

impl Moment {
    fn parse(text: &str) -> Result<Self, String> {
        let unix_time = unix_time(text, || &LOCAL_ZONE).filter(|time| *time > 0);
        let unix_time = unix_time.ok_or_else(|| {
            format!("`{text}` is not a time: write YYYYMMDD or YYYYMMDDHHMM[SS], then Z for UTC")
        })?;
        Ok(Self { written: text.to_owned(), unix_time })
    }
}

fn unix_time<'a>(text: &str, local: impl FnOnce() -> &'a TimeZone) -> Option<i64> {
    let (digits, zone) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let zone = match (digits.len(), zone.to_ascii_uppercase().as_str()) {
        (8 | 12 | 14, "Z" | "UTC") => tz::TimeZoneRef::utc(),
        (8 | 12 | 14, "") => local().as_ref(),
        _ => return None,
    };
    let [month, day, hour, minute, second] =
        [4, 6, 8, 10, 12].map(|at| digits.get(at..at + 2).and_then(|it| it.parse().ok()).unwrap_or(0));
    let found = DateTime::find(digits[..4].parse().ok()?, month, day, hour, minute, second, 0, zone);
    Some(found.ok()?.earliest()?.unix_time())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_local_unless_it_says_utc() {
        let tokyo = TimeZone::fixed(9 * 3600).unwrap();
        let read = |text| unix_time(text, || &tokyo);
        assert_eq!(read("20300101Z"), Some(1_893_456_000));
        assert_eq!(read("20300101000102utc"), Some(1_893_456_062));
        assert_eq!(read("203001010900"), Some(1_893_456_000));
        for other in ["", "Z", "2030-01-01", "20301301", "20300230", "2030010100", "20300101+09"] {
            assert_eq!(read(other), None, "{other}");
        }
    }
}
