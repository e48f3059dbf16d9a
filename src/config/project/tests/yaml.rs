use serde_json::json;

use crate::config::project::yaml::parse;

#[test]
fn scalars_are_text_and_aliases_are_followed() {
    let parsed = parse("a: &x {port: 80, none: ~, 'null': 'null'}\nb: [*x]\n---\nc: 1").unwrap();
    let inner = json!({"port": "80", "none": null, "null": "null"});
    assert_eq!(parsed, json!({"a": inner, "b": [inner]}));
}

#[test]
fn what_would_not_fit_is_refused() {
    let chain = |item: &dyn Fn(usize) -> String| {
        let lines = (1..100).map(|at| format!("k{at}: &a{at} [{}]\n", item(at - 1)));
        format!("k0: &a0 x\n{}", String::from_iter(lines))
    };
    for (text, cause) in [
        (chain(&|at| format!("*a{at}, *a{at}")), "repeat too much"),
        (chain(&|at| format!("*a{at}")), "too deeply"),
        ("- ".repeat(100_000), "too deeply"),
        ("&a [*a]".to_owned(), "itself"),
        ("a: b\n c: [".to_owned(), "line 2"),
    ] {
        let refusal = parse(&text).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
