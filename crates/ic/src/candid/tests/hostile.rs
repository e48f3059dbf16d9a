//! Interfaces and replies that are built to hang, overflow or exhaust their reader.

use std::time::{Duration, Instant};

use chaingate_core::Code;
use chaingate_core::shape::{MAX_DEPTH, MAX_DIGITS};
use serde_json::json;

use super::{Subject, block_on, on_server_stack, try_compile};
use crate::candid::lower::{MAX_ALIASES, MAX_METHODS};
use crate::candid::parse::MAX_NESTING;
use crate::candid::{MAX_DID_BYTES, compile_file};

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn taking(definitions: &str, ty: &str) -> String {
    format!("{definitions} service : {{ m : ({ty}) -> () }}")
}

fn aliases(count: usize) -> String {
    taking(
        &format!(
            "{} type A{count} = nat;",
            each(count, |n| format!("type A{n}=A{};", n + 1))
        ),
        "A0",
    )
}

fn methods(count: usize) -> String {
    format!(
        "service : {{ {} }}",
        each(count, |n| format!("m{n} : () -> ();"))
    )
}

/// The service's brace and the method's parenthesis are two levels already.
fn nested(depth: usize) -> String {
    taking("", &format!("{}nat", "opt ".repeat(depth - 2)))
}

fn padded(bytes: usize) -> String {
    let did = methods(1);
    format!("{did}{}", " ".repeat(bytes - did.len()))
}

#[test]
fn each_limit_holds_exactly() {
    let builders = [
        (aliases as fn(usize) -> String, MAX_ALIASES),
        (methods, MAX_METHODS),
        (nested, MAX_NESTING),
        (padded, MAX_DID_BYTES),
    ];
    for (build, most) in builders {
        assert!(try_compile(&build(most)).is_ok(), "{most}");
        assert_eq!(
            try_compile(&build(most + 1)).unwrap_err().code,
            Code::LimitExceeded,
            "{most}"
        );
    }
}

#[test]
fn what_overflows_the_stock_checker_is_refused() {
    for did in [
        aliases(10_000),
        nested(2_000),
        taking(
            "",
            &format!("{}nat{}", "record {".repeat(1_000), "}".repeat(1_000)),
        ),
        taking(
            "",
            &format!(
                "{}nat{}",
                format!("{}record {{ nat;", "opt ".repeat(60)).repeat(60),
                "}".repeat(60)
            ),
        ),
        taking(
            "",
            &format!("{}nat{}", "opt opt func () -> (".repeat(40), ")".repeat(40)),
        ),
    ] {
        assert_eq!(try_compile(&did).unwrap_err().code, Code::LimitExceeded);
    }
}

#[test]
fn what_is_only_slow_or_deep_for_the_stock_tools_works() {
    on_server_stack(|| {
        let doubling = each(26, |n| {
            format!(
                "type F{n} = func (service {{ a : F{0}; b : F{0} }}) -> ();",
                n + 1
            )
        });
        let wide = each(60, |n| {
            format!(
                "type R{n} = record {{ a : opt R{0}; b : opt R{0} }};",
                n + 1
            )
        });
        let chain = each(9_000, |n| format!("type L{n}=vec L{};\n", n + 1));
        let room = MAX_DID_BYTES - 100;
        for (did, arguments) in [
            (
                taking(&format!("{doubling} type F26 = func () -> ();"), "opt F0"),
                json!({}),
            ),
            (taking(&format!("{wide} type R60 = nat;"), "R0"), json!({})),
            (
                taking(&format!("{chain} type L9000 = nat;"), "L0"),
                json!({"arg0": []}),
            ),
            (taking(&"//\n".repeat(room / 3), ""), json!({})),
            (taking(&"/**/".repeat(room / 4), ""), json!({})),
            (
                taking(&format!("//{}\n", "é".repeat(room / 2)), ""),
                json!({}),
            ),
            (
                taking(
                    "",
                    &format!("record {{ \"{}\" : opt nat }}", "é".repeat(room / 2)),
                ),
                json!({"arg0": {}}),
            ),
        ] {
            let began = Instant::now();
            let subject = Subject::new(&did);
            let (method, shapes) = (&subject.method, &subject.method.shapes);
            assert!(
                serde_json::to_vec(&shapes.listed_schema(&method.params))
                    .unwrap()
                    .len()
                    <= 4_500
            );
            assert!(shapes.described_arguments(&method.params).is_object());
            assert!(subject.service.source(method, None).contains("service"));
            if let Err(error) = subject.encode(&arguments) {
                assert_eq!(error.code, Code::LimitExceeded);
            }
            assert!(began.elapsed() < Duration::from_secs(10));
        }
    });
}

#[test]
fn many_methods_of_one_huge_type_cost_little_more_than_one() {
    let fields = each(15_000, |n| format!("{n}9:nat;"));
    for (definition, method) in [
        (format!("type R = record {{ {fields} }};"), "(R) -> ()"),
        (
            format!("type R = record {{ \"{}\" : nat }};", "k".repeat(200_000)),
            "(R, R) -> ()",
        ),
        (
            format!("type F = func ({0}) -> ({0});", "nat,\n".repeat(20_000)),
            "F",
        ),
    ] {
        let began = Instant::now();
        let methods = each(MAX_METHODS, |n| format!("m{n} : {method};\n"));
        let service = try_compile(&format!("{definition}\nservice : {{ {methods} }}")).unwrap();
        for method in service.methods() {
            assert!(!method.shapes.listed_schema(&method.params).is_empty());
        }
        assert!(began.elapsed() < Duration::from_secs(10));
    }
}

#[test]
fn faults_are_named() {
    let faults = [
        "service : {\n m : (nat -> () }",
        "service : { m : (Missing) -> () }",
        "type A = B; type B = A; service : {}",
        "type A = nat; type A = text; service : {}",
        "type A = nat; service : { m : A }",
        "type A = nat; type S = service { m : A }; service : {}",
        "type A = nat; service : A",
        "service : { m : () -> (nat) oneway }",
        "service : { m : () -> () query oneway }",
        "service : { m : () -> (); m : () -> () }",
        "service : { \"\\ff\" : () -> () }",
        "service : { m : (record { 4294967295 : nat; nat }) -> () }",
        "service : { \u{1b}[2J }",
        "import \"/etc/passwd\"; service : {}",
        "import service \"other.did\"; service : {}",
        "type A = nat;",
        "",
    ];
    let line = |did: &str| {
        let error = try_compile(did).unwrap_err();
        assert_eq!(error.code, Code::InterfaceUnavailable);
        format!("{did:?}\n    {error}\n")
    };
    insta::assert_snapshot!(faults.map(line).concat());
}

#[test]
fn a_file_may_import_even_in_a_circle() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let compile = || block_on(compile_file(folder.path().join("a.did")));
    write(
        "a.did",
        "import \"b.did\"; import service \"c.did\"; service : { a : (B) -> () }",
    );
    write(
        "b.did",
        "import \"./a.did\"; type B = nat; service : { not_served : () -> () }",
    );
    write("c.did", "import \"b.did\"; service : { c : (B) -> () }");
    let before = compile().unwrap();
    let names: Vec<_> = before
        .service
        .methods()
        .iter()
        .map(|method| &method.name)
        .collect();
    assert_eq!(names, ["a", "c"]);

    write("b.did", "type B = int;");
    assert_ne!(compile().unwrap().digest, before.digest);
    write("b.did", &" ".repeat(MAX_DID_BYTES - 10));
    assert_eq!(compile().unwrap_err().code, Code::LimitExceeded);
    std::fs::remove_file(folder.path().join("b.did")).unwrap();
    assert!(
        compile()
            .unwrap_err()
            .to_string()
            .starts_with("import \"b.did\"")
    );
}

#[test]
fn replies_are_decoded_under_quotas() {
    on_server_stack(|| {
        let header = |table: &str| hex::decode(format!("4449444c{table}")).unwrap();
        let millions_of_nulls = header("016d7f010080dac409");
        assert_eq!(millions_of_nulls.len(), 13);
        let options = |depth| [header("016e000100"), vec![1; depth], vec![0]].concat();
        let number = |bytes| [header("00017d"), vec![0xff; bytes], vec![1]].concat();
        for (ty, reply) in [
            ("vec null", millions_of_nulls.clone()),
            ("reserved", millions_of_nulls.clone()),
            ("opt nat", millions_of_nulls),
            (
                &format!("vec record {{ {} : opt nat }}", "k".repeat(100_000)),
                header("026d016c000100c03e"),
            ),
            ("O", options(MAX_DEPTH + 1)),
            ("O", options(1_000_000)),
            ("nat", number(MAX_DIGITS / 2)),
            ("nat", number(2_000_000)),
        ] {
            let error = Subject::echoing("type O = opt O;", ty)
                .decode(&reply)
                .unwrap_err();
            assert_eq!(error.code, Code::LimitExceeded, "{ty}: {error}");
        }
        assert!(
            Subject::echoing("type O = opt O;", "O")
                .decode(&options(MAX_DEPTH))
                .is_ok()
        );
    });
}

#[test]
fn honest_replies_of_the_largest_size_pass_the_quotas() {
    let count = |table: &str, items: Vec<u8>, count: u64| {
        let mut reply = hex::decode(format!("4449444c{table}")).unwrap();
        leb128::write::unsigned(&mut reply, count).unwrap();
        [reply, items].concat()
    };
    for (ty, reply) in [
        ("blob", count("016d7b0100", vec![7; 3_000_000], 3_000_000)),
        (
            "vec nat64",
            count("016d780100", vec![7; 2_000_000], 250_000),
        ),
        (
            "vec record { nat32; bool }",
            count("026d016c020079017e0100", vec![1; 1_000_000], 200_000),
        ),
        (
            "vec variant { 0; 1 }",
            count("026d016b02007f017f0100", vec![1; 200_000], 200_000),
        ),
    ] {
        assert_eq!(
            Subject::echoing("", ty).decode(&reply).unwrap().1,
            [""; 0],
            "{ty}"
        );
    }
}

#[test]
fn arguments_are_bounded_in_depth_digits_and_size() {
    on_server_stack(|| {
        let lists = Subject::echoing("type V = vec V;", "V");
        let deep = |depth| json!({"arg0": (0..depth).fold(json!([]), |inner, _| json!([inner]))});
        let bytes = lists.encode(&deep(MAX_DEPTH)).unwrap();
        assert!(lists.service.show_arguments(&lists.method, &bytes).is_ok());
        assert_eq!(
            lists.refusal(&deep(MAX_DEPTH + 1)).code,
            Code::LimitExceeded
        );

        let number = Subject::echoing("", "nat");
        let longest = number
            .encode(&json!({"arg0": "9".repeat(MAX_DIGITS)}))
            .unwrap();
        assert!(number.decode(&longest).is_ok());
        assert!(
            number
                .refusal(&json!({"arg0": "9".repeat(MAX_DIGITS + 1)}))
                .to_string()
                .contains("digits")
        );

        let text = json!({"arg0": "x".repeat(2 * 1024 * 1024)});
        assert_eq!(
            Subject::echoing("", "text").refusal(&text).code,
            Code::LimitExceeded
        );
    });
}
