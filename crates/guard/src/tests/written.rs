//! Limits as the operator wrote them.

use chaingate_core::amount::Decimal;

use super::*;

/// An empty text, or no names, leaves that limit out.
fn written(per_call: &str, per_day: &str, names: &[&str]) -> WrittenLimits {
    WrittenLimits {
        source: "config.toml".into(),
        per_call: Decimal::parse(per_call),
        per_day: Decimal::parse(per_day),
        recipients: (!names.is_empty()).then(|| names.iter().copied().map(recipient).collect()),
        ..WrittenLimits::default()
    }
}

#[test]
fn any_one_limit_is_a_limit() {
    assert!(!written("", "", &[]).is_set());
    for one in [
        written("1", "", &[]),
        written("", "1", &[]),
        written("", "", &["a"]),
    ] {
        assert!(one.is_set());
    }
}

#[test]
fn whatever_any_entry_forbids_is_forbidden() {
    let all = [
        &written("1.5", "9", &["a", "b"]),
        &written("", "", &[]),
        &written("2", "3", &["b", "c"]),
    ];
    let unit = Unit::new("T", 1);
    assert_eq!(
        WrittenLimits::strictest(&all, &unit).unwrap(),
        Limits {
            per_call: Some(15_u8.into()),
            per_day: Some(30_u8.into()),
            recipients: Some(["b".to_owned()].into()),
            spenders: Some(["b".to_owned()].into()),
            ..Limits::default()
        }
    );
    for (spent, left, within_limits, approval) in [
        (5_u8, "2.5 T", true, "within-limits"),
        (31, "0 T", false, "ask"),
    ] {
        assert_eq!(
            WrittenLimits::describe(&all, &unit, &[spent.into(), 99_u8.into()], within_limits)
                .unwrap(),
            json!({"per_call": "1.5 T", "per_day": "3 T", "left_today": left, "recipients": ["B"], "approval": approval})
        );
    }
}

#[test]
fn a_limit_finer_than_its_token_is_neither_rounded_nor_dropped() {
    let error =
        WrittenLimits::strictest(&[&written("0.05", "", &[])], &Unit::new("T", 1)).unwrap_err();
    assert_eq!(error.code, Code::SpendUnknown);
    assert_says(&error.to_string(), "config.toml");
}

#[test]
fn the_first_end_holds_and_a_name_must_be_in_every_list() {
    let ending = |until, names| WrittenLimits {
        until: Some(until),
        ..written("", "", names)
    };
    let all = [
        &ending(NOON + DAY, &["a", "b"]),
        &ending(NOON, &["a", "b"]),
        &written("", "", &["b"]),
    ];
    let limits = WrittenLimits::strictest(&all, &Unit::new("T", 1)).unwrap();
    assert_eq!(
        (limits.until, limits.recipients),
        (Some(NOON), Some(["b".to_owned()].into()))
    );
}

#[test]
fn recipients_and_spenders_are_both_listed() {
    let limits = WrittenLimits {
        spenders: Some(vec![recipient("b")]),
        ..written("", "", &["a"])
    };
    assert_eq!(
        Vec::from_iter(limits.listed().map(|it| &*it.key)),
        ["a", "b"]
    );
}
