//! The measure of a client's message, beside the parser that then reads it.

use chaingate_core::Json;
use chaingate_core::fuzz::assert_printable;
use chaingate_core::json::{Ambiguity, Measure};

/// It counts the values that are parsed, however the text is split.
pub fn check(input: &[u8]) -> bool {
    let (mut measure, whole) = (Measure::default(), Measure::of(input));
    input.chunks(3).for_each(|it| measure.add(it));
    assert_eq!(
        (measure.weight(), measure.outline()),
        (whole.weight(), whole.outline())
    );
    if let Some(ambiguity) = Ambiguity::of(input) {
        assert_printable(&ambiguity.to_string());
        return false;
    }
    let Ok(json) = serde_json::from_slice(input) else {
        return false;
    };
    assert_eq!((whole.values(), whole.excess()), (values(&json), None));
    true
}

fn values(json: &Json) -> usize {
    1 + match json {
        Json::Array(items) => items.iter().map(values).sum(),
        Json::Object(members) => members.values().map(values).sum(),
        _ => 0,
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    vec![
        br#"{"id": 1, "method": "a\"]", "params": {"b": [[], {}, null, -1e3], "\u0063": "\\"}}"#
            .into(),
    ]
}
