//! A time or a duration.

use chaingate_core::time::Timestamp;

pub fn check(input: &[u8]) -> bool {
    let read = |text: &str| Timestamp::read(text, Timestamp(1)).ok();
    let Some(time) = str::from_utf8(input).ok().and_then(read) else {
        return false;
    };
    assert_eq!(
        read(&time.to_string()).map(Timestamp::seconds),
        Some(time.seconds())
    );
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    [
        "2027-06-30T12:00:00.5+02:00",
        "2027-W01-5T12:00Z",
        "2h 30min",
    ]
    .map(Vec::from)
    .into()
}
