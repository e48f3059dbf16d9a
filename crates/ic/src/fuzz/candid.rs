//! Candid interfaces, and JSON on its way to Candid.

use std::sync::LazyLock;

use chaingate_core::fuzz::{DIVIDER, assert_refusal, text_and_bytes};
use chaingate_core::{JsonObject, Result};
use chaingate_target::Method;
use tokio::runtime::{Builder, Runtime};

use crate::candid::{Service, compile_text};

const EVERY_KIND: &str = r#"
    /// A comment.
    type Tree = variant { Leaf : opt text; Node : record { left : Tree; right : Tree }; Never : empty; "a b"; 7 : reserved };
    type Maybe = opt Maybe; type Next = func (nat) -> (opt Next) query;
    service : (init : nat) -> {
        numbers : (nat, nat8, nat64, int, int16, float32, float64) -> (vec nat, vec int, float64) query;
        words : (a : text, b : blob, c : principal, d : Next, e : bool, f : null) -> (text, service { m : Next });
        nests : (record { tree : Tree; maybe : Maybe; 5 : vec record { nat8; opt opt text } }) -> (variant { Ok : vec Tree; Err : Maybe });
    }"#;

const ARGUMENTS: [&str; 3] = [
    r#"{"arg0": "12", "arg1": 255, "arg2": 7, "arg3": "-1", "arg4": "-32768", "arg5": 0.1, "arg6": "-Infinity"}"#,
    r#"{"a": "\u202e`", "b": {"utf8": "é"}, "c": "2vxsx-fae", "d": {"principal": "aaaaa-aa", "method": "m"}, "arg4": true}"#,
    r#"{"tree": {"tag": "Node", "value": {"left": "a b", "right": {"tag": "Leaf", "value": "x"}}},
        "maybe": {"some": {"some": null}}, "_5_": "[[1, {\"some\": \"x\"}], [2, null]]"}"#,
];

static SERVICE: LazyLock<Service> = LazyLock::new(|| compile(EVERY_KIND).expect("sound Candid"));

pub fn wait_for<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = Builder::new_current_thread().enable_time().build();
        runtime.expect("a runtime")
    });
    RUNTIME.block_on(work)
}

pub fn compile(text: &str) -> Result<Service> {
    Ok(wait_for(compile_text(text.to_owned()))?.service)
}

/// Arguments that are accepted are the ones in the bytes that would be shown and signed.
pub fn values(input: &[u8]) -> bool {
    serde_json::from_slice(input).is_ok_and(|arguments| encoded(&arguments).is_some())
}

fn encoded(arguments: &JsonObject) -> Option<Vec<u8>> {
    SERVICE.methods().iter().find_map(|method| {
        let values = method.fuzz_arguments(arguments)?;
        let bytes = SERVICE.encode_arguments(method, &values);
        let bytes = bytes.inspect_err(assert_refusal).ok()?;
        let decoded = SERVICE.decode_arguments(method, &bytes);
        assert_eq!(decoded.expect("our own bytes"), values);
        let shown = SERVICE.show_arguments(method, &bytes);
        assert!(!shown.expect("our own bytes").contains(['`', '\u{1b}']));
        Some(bytes)
    })
}

pub fn value_seeds() -> Vec<Vec<u8>> {
    ARGUMENTS.map(Vec::from).into()
}

/// The same of arguments as Candid text. The first byte chooses the method.
pub fn literal(input: &[u8]) -> bool {
    let Some((first, Ok(text))) = input.split_first().map(|it| (*it.0, str::from_utf8(it.1)))
    else {
        return false;
    };
    let method = &SERVICE.methods()[usize::from(first) % SERVICE.methods().len()];
    let parsed = wait_for(SERVICE.parse_arguments(method, text));
    parsed
        .inspect_err(assert_refusal)
        .is_ok_and(|it| encoded(&it).is_some())
}

pub fn literal_seeds() -> Vec<Vec<u8>> {
    let texts = [
        ("numbers", "(1_000, 0xff, 7 : nat64, -1, -32768, 0.1, 2e3)"),
        (
            "words",
            r#"("\u{202e}\n", blob "\ff", principal "2vxsx-fae", func "aaaaa-aa".m, true, null)"#,
        ),
        (
            "nests",
            r#"(record { tree = variant { Node = record { left = variant { "a b" }; right = variant { Leaf = opt "x" } } };
            maybe = opt opt null; 5 = vec { record { 1; opt opt "x" } } })"#,
        ),
    ];
    let of_method = |(at, method): (u8, &Method)| {
        let (_, text) = texts.iter().find(|it| it.0 == method.name)?;
        Some([&[at], text.as_bytes()].concat())
    };
    (0..).zip(SERVICE.methods()).filter_map(of_method).collect()
}

/// An interface's text, then a reply for its methods to read.
pub fn interface(input: &[u8]) -> bool {
    let Some((text, reply)) = text_and_bytes(input) else {
        return false;
    };
    let Ok(service) = compile(text).inspect_err(assert_refusal) else {
        return false;
    };
    for method in service.methods() {
        method.fuzz_schemas();
        match service.decode_reply(method, reply) {
            Ok((returned, _)) => method.fuzz_answer(&returned),
            Err(error) => assert_refusal(&error),
        }
        if let Some(values) = method.fuzz_arguments(&JsonObject::new()) {
            let bytes = service.encode_arguments(method, &values);
            drop(bytes.inspect_err(assert_refusal));
        }
    }
    // What `describe_method` shows is an interface too.
    if let Some(method) = service.methods().first() {
        let again = compile(&service.source(method, None));
        if let Err(error) = again {
            assert_eq!(error.code, chaingate_core::Code::LimitExceeded, "{error}");
        }
    }
    true
}

pub fn interface_seeds() -> Vec<Vec<u8>> {
    // With arguments and results swapped, encoded arguments serve as replies.
    let mirrored = [
        "service : { m : () -> (nat, nat8, nat64, int, int16, float32, float64) query }",
        "type N = func (nat) -> (opt N) query; service : { m : () -> (text, blob, principal, N, opt bool) }",
        "type T = variant { Leaf : opt text; Node : record { left : T; right : T }; \"a b\" }; type M = opt M;
         service : { m : (opt T) -> (record { tree : opt T; maybe : M; 5 : vec record { nat8; opt opt nat } }) }",
    ];
    let with_reply = |(text, arguments): (&str, &str)| {
        let reply = encoded(&serde_json::from_str(arguments).ok()?)?;
        Some([text.as_bytes(), &[DIVIDER], &reply].concat())
    };
    let seeds = mirrored.into_iter().zip(ARGUMENTS).filter_map(with_reply);
    seeds.chain([EVERY_KIND.into()]).collect()
}
