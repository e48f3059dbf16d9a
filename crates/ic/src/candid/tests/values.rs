//! Single values: their JSON forms, and what is refused.

use std::fmt::Write;

use chaingate_core::{Code, Json};
use serde_json::json;

use super::Subject;

const TRANSFER: &str = "type Account = record { owner : principal; subaccount : opt blob };
    service : { m : (args : record { to : Account; amount : nat; fee : opt nat; memo : opt text }) -> () }";

#[test]
fn replies_read_as_the_interface_names_them() {
    for (ty, reply, expected) in [
        (
            "record { owner : text }",
            "4449444c016c01b3b0dac3037101000161",
            json!({"owner": "a"}),
        ),
        (
            "record { owner : text; memo : opt blob }",
            "4449444c016c01b3b0dac3037101000161",
            json!({"owner": "a", "memo": null}),
        ),
        ("opt opt nat", "4449444c026e7d6e00010100", json!(null)),
        (
            "opt opt nat",
            "4449444c026e7d6e0001010100",
            json!({"some": null}),
        ),
        (
            "opt opt nat",
            "4449444c026e7d6e000101010105",
            json!({"some": "5"}),
        ),
        (
            "vec nat64",
            "4449444c016d78010001ffffffffffffffff",
            json!(["18446744073709551615"]),
        ),
        ("vec nat", "4449444c016d7b010000", json!([])),
        ("vec opt nat8", "4449444c016d7b01000107", json!([7])),
    ] {
        assert_eq!(
            Subject::echoing("", ty).decode_hex(reply).unwrap(),
            (expected, vec![]),
            "{ty}"
        );
    }
}

#[test]
fn what_the_interface_cannot_read_is_said() {
    let (result, warnings) = Subject::echoing("", "opt variant { A }")
        .decode_hex("4449444c026b02417f427f6e0001010101")
        .unwrap();
    assert_eq!(result, json!(null));
    assert!(warnings[0].contains("could not be read"), "{warnings:?}");

    let newer = Subject::echoing("", "vec record { a : opt text; b : nat; c : opt nat }");
    let reply = newer
        .encode(&json!({"arg0": [{"b": "1"}, {"a": "x", "b": "2"}, {"a": "y", "b": "3"}]}))
        .unwrap();
    let (result, warnings) = Subject::echoing("", "vec record { a : opt nat }")
        .decode(&reply)
        .unwrap();
    assert_eq!(result, json!([{"a": null}, {"a": null}, {"a": null}]));
    insta::assert_debug_snapshot!(warnings);
}

#[test]
fn a_reply_of_another_type_is_an_error() {
    let error = Subject::echoing("", "nat")
        .decode_hex("4449444c0001710161")
        .unwrap_err();
    assert_eq!(error.code, Code::InterfaceUnavailable);
}

#[test]
fn canonical_forms_come_back_unchanged() {
    for (ty, values) in [
        (
            "opt vec record { nat8; text }",
            json!([[[1, "a"]], [], null]),
        ),
        ("opt null", json!([null, {"some": null}])),
        (
            "int",
            json!(["-340282366920938463463374607431768211457", "0"]),
        ),
        ("int32", json!([-2_147_483_648, 2_147_483_647])),
        (
            "float32",
            json!([0.1, 3.402_823_5e38, "NaN", "-0", "-Infinity"]),
        ),
        ("float64", json!([0.1, 5e-324, "Infinity"])),
        ("text", json!(["{\"a\": 1}", "null", ""])),
        ("service {}", json!(["aaaaa-aa"])),
        (
            "func () -> ()",
            json!([{"principal": "aaaaa-aa", "method": "a b"}]),
        ),
        (
            "record { 5 : bool; \"7\" : reserved; _ : bool }",
            json!([{"_5_": true, "7": null, "_": false}]),
        ),
        (
            "record { 5 : bool; _5_ : bool }",
            json!([{"_5_": true, "_4736169_": false}]),
        ),
        (
            "record { 4294967295 : bool }",
            json!([{"_4294967295_": true}]),
        ),
        (
            "variant { \"a,b\"; \"\" : opt nat; 1 : reserved }",
            json!([{"tag": "a,b"}, {"tag": "", "value": null}, {"tag": "_1_", "value": null}]),
        ),
    ] {
        let subject = Subject::echoing("", ty);
        let mut seen = Vec::new();
        for value in values.as_array().unwrap() {
            let bytes = subject.encode(&json!({"arg0": value})).unwrap();
            assert_eq!(&subject.decode(&bytes).unwrap().0, value, "{ty}");
            assert!(!seen.contains(&bytes));
            seen.push(bytes);
        }
    }
}

#[test]
fn each_case_in_a_vector_keeps_its_own_tag() {
    let subject = Subject::echoing("", "vec variant { Nat : nat; Text : text }");
    let value = json!([{"tag": "Nat", "value": "1"}, {"tag": "Text", "value": "a"}]);
    let ours = subject.encode(&json!({"arg0": value})).unwrap();
    let theirs = hex::decode("4449444c026b02c189ee017dcdf1cbbe03716d000101020001010161").unwrap();
    assert_eq!(
        candid::IDLArgs::from_bytes(&ours).unwrap(),
        candid::IDLArgs::from_bytes(&theirs).unwrap()
    );
    assert_eq!(subject.decode(&theirs).unwrap().0, value);
}

#[test]
fn other_spellings_encode_as_the_canonical_one() {
    let transfer = json!({"to": {"owner": "aaaaa-aa"}, "amount": "1"});
    let lone = |ty: &str| format!("service : {{ m : ({ty}) -> () }}");
    for (did, canonical, spellings) in [
        (
            TRANSFER.to_owned(),
            transfer.clone(),
            json!([
                {"to": "{\"owner\":\"aaaaa-aa\"}", "amount": "1"},
                {"amount": 1, "fee": null, "to": {"owner": " AAAAA-AA "}, "wait_for_previous": true},
                {"arg0": transfer},
                {"args": transfer},
            ]),
        ),
        (
            lone("a : nat8, b : opt text"),
            json!({"a": 7}),
            json!([{"arg0": "7"}, {"a": 7.0, "arg1": null}]),
        ),
        (
            lone("arg1 : nat8, \"a b\" : nat8"),
            json!({"arg0": 1, "arg1": 2}),
            json!([{"arg1": 2, "arg0": 1}]),
        ),
        (
            lone("blob"),
            json!({"arg0": "c3a9"}),
            json!([{"arg0": "0xC3A9"}, {"arg0": {"utf8": "é"}}]),
        ),
        (
            lone("variant { A; B : nat }"),
            json!({"arg0": {"tag": "A"}}),
            json!([{"arg0": "A"}, {"arg0": "{\"tag\":\"A\"}"}]),
        ),
        (
            lone("vec nat16"),
            json!({"arg0": [1]}),
            json!([{"arg0": "[1]"}]),
        ),
    ] {
        let subject = Subject::new(&did);
        for spelling in spellings.as_array().unwrap() {
            assert_eq!(
                subject.encode(spelling).unwrap(),
                subject.encode(&canonical).unwrap(),
                "{spelling}"
            );
        }
    }
}

#[test]
fn refusals_name_the_path_and_the_form() {
    let transfer = Subject::new(TRANSFER);
    let with = |key: &str, value: Json| {
        let mut arguments = json!({"to": {"owner": "aaaaa-aa"}, "amount": "1"});
        arguments[key] = value;
        (
            format!("{key}: {}", arguments[key]),
            transfer.refusal(&arguments),
        )
    };
    let lone = |ty: &str, value: Json| {
        let refusal =
            Subject::echoing("type T = record { T };", ty).refusal(&json!({"arg0": value}));
        (format!("{ty}: {value}"), refusal)
    };
    let refusals = [
        with("amount", json!(1_000_000_000_000_000_000_u64)),
        with("amount", json!(9_007_199_254_740_992_u64)),
        with("amount", json!("1.5")),
        with("amount", json!(1.5)),
        with("amount", json!(1.0)),
        with("amount", json!("-1")),
        with("amount", json!("1_000")),
        with("amount", json!("+1")),
        with("amount", json!("")),
        with("amount", json!(null)),
        with("fee", json!("")),
        with("feee", json!("1")),
        with("private_key", json!("hunter2")),
        with("to", json!({})),
        with("to", json!("aaaaa-aa")),
        with("to", json!("\"{\\\"owner\\\":\\\"aaaaa-aa\\\"}\"")),
        with("to", json!({"owner": "aaaaa-ab"})),
        with("to", json!({"owner": "aaaaa-aa", "subacount": "00"})),
        with("to", json!({"owner": "aaaaa-aa", "subaccount": "0"})),
        with(
            "to",
            json!({"owner": "aaaaa-aa", "wait_for_previous": true}),
        ),
        with("memo", json!(5)),
        lone("nat8", json!(256)),
        lone("int64", json!("9223372036854775808")),
        lone("float32", json!(16_777_217)),
        lone("float32", json!(1e39)),
        lone("bool", json!("true")),
        lone("opt opt nat", json!("5")),
        lone("record { nat; text }", json!(["1"])),
        lone("vec nat", json!(["1", "x"])),
        lone("variant { Start; Stop : nat }", json!("Strat")),
        lone("variant { Start; Stop : nat }", json!("Stop")),
        lone("variant { Start; Stop : nat }", json!({"Stop": "1"})),
        lone(
            "variant { Start; Stop : nat }",
            json!({"tag": "Start", "value": "1"}),
        ),
        lone("T", json!([])),
    ];
    let mut table = String::new();
    for (input, error) in refusals {
        assert_eq!(error.code, Code::InvalidArgument);
        assert!(!error.to_string().contains("hunter2"));
        writeln!(table, "{input}\n    {error}").unwrap();
    }
    insta::assert_snapshot!(table);
}

#[test]
fn one_argument_cannot_be_given_under_both_its_names() {
    let subject = Subject::new("service : { m : (a : nat, b : nat) -> () }");
    assert!(
        subject
            .refusal(&json!({"a": 1, "arg0": 2, "b": 3}))
            .to_string()
            .contains("only one")
    );
}

#[test]
fn a_record_with_an_unsafe_key_is_not_spread() {
    for key in ["__proto__", "a b", "wait_for_previous"] {
        let subject = Subject::echoing("", &format!("record {{ \"{key}\" : bool }}"));
        assert!(subject.encode(&json!({key: true})).is_err());
        let bytes = subject.encode(&json!({"arg0": {key: true}})).unwrap();
        assert_eq!(subject.decode(&bytes).unwrap().0, json!({key: true}));
    }
}

#[test]
fn results_are_unwrapped_and_errors_raised() {
    let vote = "record { command : opt variant { Error : text; Voted } }";
    let failed = json!({"command": {"tag": "Error", "value": "no"}});
    for (ty, mode, value, expected) in [
        (
            "variant { Ok : nat; Err : text }",
            "query",
            json!({"tag": "Ok", "value": "1"}),
            Ok(json!("1")),
        ),
        (
            "variant { ok; err : text }",
            "",
            json!("ok"),
            Ok(json!(null)),
        ),
        (
            "variant { Ok : nat; Err : text }",
            "query",
            json!({"tag": "Err", "value": "no"}),
            Err(json!("no")),
        ),
        (
            "variant { Ok; Err; Later }",
            "query",
            json!("Err"),
            Ok(json!({"tag": "Err"})),
        ),
        (vote, "", failed.clone(), Err(json!("no"))),
        (vote, "query", failed.clone(), Ok(failed)),
    ] {
        let subject = Subject::new(&format!("service : {{ m : ({ty}) -> ({ty}) {mode} }}"));
        let answer = subject.decode(&subject.encode(&json!({"arg0": value})).unwrap());
        let answer = answer.map(|(result, _)| result).map_err(|error| {
            assert_eq!(error.code, Code::MethodError);
            *error.detail.unwrap()
        });
        assert_eq!(answer, expected, "{ty} {mode}");
    }
}

#[test]
fn no_result_is_null_and_several_are_an_array() {
    let none = Subject::echoing("", "");
    assert_eq!(
        none.decode(&none.encode(&json!({})).unwrap()).unwrap().0,
        json!(null)
    );
    let two = Subject::echoing("", "nat, text");
    assert_eq!(
        two.decode(&two.encode(&json!({"arg0": 1, "arg1": "a"})).unwrap())
            .unwrap()
            .0,
        json!(["1", "a"])
    );
}

#[test]
fn shown_arguments_keep_hostile_text_inside_one_literal() {
    let subject = Subject::echoing("", "record { memo : text; amounts : vec nat; data : blob }");
    let memo = "\"quoted\" \\ \n amount = 1; ``` \u{202e}gnp.exe [x](http://y)";
    let amounts: Json = (0..25).map(|power| 3_u64.pow(power)).collect();
    let bytes = subject
        .encode(&json!({"memo": memo, "amounts": amounts, "data": "00ff"}))
        .unwrap();
    let shown = subject
        .service
        .show_arguments(&subject.method, &bytes)
        .unwrap();
    super::properties::assert_parses_back(&subject.service, &subject.method, &bytes);
    insta::assert_snapshot!(shown);
}
