//! When a release was published, from what `npm view` prints.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tz::UtcDateTime;

/// The time of a version in a registry's table of times, which some releases of npm wrap in a list.
pub(super) fn of(reply: &[u8], version: &str) -> Option<SystemTime> {
    let reply: Value = serde_json::from_slice(reply).ok()?;
    parse(reply.get(0).unwrap_or(&reply).get(version)?.as_str()?)
}

/// Reads RFC 3339, to the second.
fn parse(text: &str) -> Option<SystemTime> {
    let (clock, zone) = text.split_at_checked("2030-01-01T00:00:00".len())?;
    let parts: Vec<&str> = clock.split(['-', 'T', ':']).collect();
    let [year, month, day, hour, minute, second] = parts[..] else { return None };
    let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(|it| it.parse().ok());
    let time = UtcDateTime::new(year.parse().ok()?, month?, day?, hour?, minute?, second?, 0).ok()?;

    let seconds = |text: &str| {
        let (hours, minutes) = text.split_once(':')?;
        Some(i64::from(hours.parse::<u8>().ok()?) * 3600 + i64::from(minutes.parse::<u8>().ok()?) * 60)
    };
    let ahead = match zone.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit()).split_at_checked(1)? {
        ("Z", "") => 0,
        ("+", offset) => seconds(offset)?,
        ("-", offset) => -seconds(offset)?,
        _ => return None,
    };
    UNIX_EPOCH.checked_add(Duration::from_secs((time.unix_time() - ahead).try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_times_that_registries_write() {
        let expected = Some(UNIX_EPOCH + Duration::from_secs(1_893_456_000));
        for text in ["2030-01-01T00:00:00.123Z", "2030-01-01T09:30:00+09:30", "2029-12-31T23:00:00.5-01:00"] {
            assert_eq!(parse(text), expected, "{text}");
        }
        for text in ["", "2030-01-01", "2030-01-01T00:00:00", "2030-02-30T00:00:00Z", "1969-01-01T00:00:00Z"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
        assert_eq!(of(br#"[{"1.0.0":"2030-01-01T00:00:00Z"}]"#, "1.0.0"), expected);
        assert_eq!(of(br#"{"created":"2030-01-01T00:00:00Z"}"#, "1.0.0"), None);
    }
}
