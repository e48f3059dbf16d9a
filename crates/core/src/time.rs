//! Instants as chains count them, and as people read them.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;
use time::format_description::well_known::{Iso8601, Rfc3339};
use tokio::time::{Instant, sleep};

/// How often a wait looks at the wall clock, which can jump.
const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected a time with its offset, as in \"2027-01-31T00:00:00Z\", a duration from now, as in \"2h\", or a whole number."
)]
pub struct TimeError;

/// Nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Hash)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// The local clock, which may be wrong.
    pub fn now() -> Self {
        Self(0)
            + SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
    }

    /// The last instant that this type holds, for any later one.
    pub fn from_seconds(seconds: u64) -> Self {
        Self(seconds.saturating_mul(1_000_000_000))
    }

    /// An ISO 8601 time with its offset, or a duration from `now`, such as "2h".
    pub fn read(text: &str, now: Self) -> Result<Self, TimeError> {
        let written = || {
            let instant = OffsetDateTime::parse(text.trim(), &Iso8601::DEFAULT).ok()?;
            instant.unix_timestamp_nanos().try_into().ok().map(Self)
        };
        let ahead = read_duration(text).map(|span| now + span);
        ahead.or_else(written).ok_or(TimeError)
    }

    pub fn seconds(self) -> u64 {
        self.0 / 1_000_000_000
    }

    /// As JavaScript writes a date: RFC 3339 in UTC, with three digits of fraction.
    pub fn to_the_millisecond(self) -> String {
        format!(
            "{}.{:03}Z",
            self.to_string().trim_end_matches('Z'),
            self.0 / 1_000_000 % 1_000
        )
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

impl std::ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(nanos(span)))
    }
}

impl std::ops::Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(nanos(span)))
    }
}

fn nanos(span: Duration) -> u64 {
    span.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// RFC 3339 in UTC, to the second.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // 64 bits of nanoseconds end in the year 2554, which both steps can represent.
        let instant = OffsetDateTime::UNIX_EPOCH + Duration::from_secs(self.seconds());
        f.write_str(&instant.format(&Rfc3339).map_err(|_| fmt::Error)?)
    }
}

/// Passes when either clock says so. The monotonic one stands still while the machine sleeps, and
/// the wall clock can be set back.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    monotonic: Instant,
    wall: Timestamp,
}

impl Deadline {
    pub fn after(span: Duration) -> Self {
        Self {
            monotonic: Instant::now() + span,
            wall: Timestamp::now() + span,
        }
    }

    pub fn left(self) -> Duration {
        (self.monotonic - Instant::now()).min(self.wall.since(Timestamp::now()))
    }

    pub fn has_passed(self) -> bool {
        self.left().is_zero()
    }

    pub async fn passed(self) {
        while !self.has_passed() {
            sleep(self.left().min(LOOK_EVERY)).await;
        }
    }
}

/// A number alone is none.
pub fn read_duration(text: &str) -> Option<Duration> {
    let has_unit = text.contains(char::is_alphabetic);
    humantime::parse_duration(text).ok().filter(|_| has_unit)
}

/// A span in the one unit that a person would use, rounded down.
pub fn roughly(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} hours", seconds / 3_600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_written_out_or_counted_from_now() {
        let now = Timestamp::from_seconds(1_000);
        for (text, seconds) in [
            ("2027-01-31T00:00:00Z", Some(1_801_353_600)),
            (" 2027-01-31T02:00+02:00", Some(1_801_353_600)),
            ("2h", Some(8_200)),
            ("1 day 30m", Some(89_200)),
            ("2027-01-31T00:00:00", None),
            ("1969-01-31T00:00:00Z", None),
            ("-2h", None),
            ("0", None),
        ] {
            let read = Timestamp::read(text, now).ok();
            assert_eq!(read.map(Timestamp::seconds), seconds, "{text}");
        }
    }
}
