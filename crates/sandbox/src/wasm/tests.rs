//! What no Motoko canister shows: globals, 32-bit memory, and modules that break the rules.

use std::collections::BTreeSet;

use candid::Principal;

use super::*;
use crate::log::Log;
use crate::reject::{Cause, Outcome, Reject};

/// `$report` replies with four counters: a global, main memory, stable memory and the page count.
/// `$bump` adds one to the first three.
const PRELUDE: &str = r#"
    (import "ic0" "msg_reply" (func $reply))
    (import "ic0" "msg_reply_data_append" (func $append (param i32 i32)))
    (import "ic0" "accept_message" (func $accept))
    (import "ic0" "msg_arg_data_copy" (func $copy_arg (param i32 i32 i32)))
    (import "ic0" "stable_grow" (func $stable_grow (param i32) (result i32)))
    (import "ic0" "stable_read" (func $stable_read (param i32 i32 i32)))
    (import "ic0" "stable_write" (func $stable_write (param i32 i32 i32)))
    (import "ic0" "from_the_future" (func $unknown))
    (memory 1)
    (global $count (mut i32) (i32.const 0))
    (func $increment (param $at i32)
        (i32.store8 (local.get $at) (i32.add (i32.load8_u (local.get $at)) (i32.const 1))))
    (func $bump
        (global.set $count (i32.add (global.get $count) (i32.const 1)))
        (call $increment (i32.const 1))
        (call $stable_read (i32.const 2) (i32.const 0) (i32.const 1))
        (call $increment (i32.const 2))
        (call $stable_write (i32.const 0) (i32.const 2) (i32.const 1)))
    (func $report (export "canister_query report")
        (i32.store8 (i32.const 0) (global.get $count))
        (call $stable_read (i32.const 2) (i32.const 0) (i32.const 1))
        (i32.store8 (i32.const 3) (memory.size))
        (call $append (i32.const 0) (i32.const 4))
        (call $reply))
    (func (export "canister_init") (drop (call $stable_grow (i32.const 1))))
"#;

fn parse(fields: &str) -> Result<Module, Reject> {
    Module::parse(&wat::parse_str(format!("(module {fields})")).unwrap())
}

fn module(fields: &str) -> Module {
    parse(&format!("{PRELUDE} {fields}")).unwrap()
}

fn message(method: &str) -> Message {
    Message {
        canister: Principal::management_canister(),
        controllers: BTreeSet::new(),
        is_running: true,
        version: 0,
        cycles: 0,
        caller: Principal::anonymous(),
        time: 0,
        method: method.into(),
        arg: Vec::new(),
        certificate: None,
        incoming: Incoming::default(),
        log: Log::default(),
        meter: Meter::default(),
    }
}

fn run(instance: &mut Instance, kind: MethodKind, context: Context, method: &str) -> Outcome {
    let export = format!("{}{method}", kind.export_prefix());
    instance
        .run(Entry::Export(&export), context, message(method))?
        .outcome()
}

fn install(fields: &str) -> Instance {
    Instance::install(module(fields), message("")).unwrap()
}

fn report(instance: &mut Instance) -> Vec<u8> {
    let outcome = run(instance, MethodKind::Query, Context::Query, "report");
    outcome.unwrap()
}

/// Runs an update that changes every counter and then does `ending`.
#[track_caller]
fn check_update(ending: &str, failure: Option<Cause>, counters: [u8; 4]) {
    let mut instance = install(&format!(
        r#"(func (export "canister_update go")
            (call $bump) (drop (memory.grow (i32.const 1))) {ending})"#
    ));
    let outcome = run(&mut instance, MethodKind::Update, Context::Update, "go");
    assert_eq!(outcome.err().map(|reject| reject.cause), failure);
    assert_eq!(report(&mut instance), counters);
}

#[test]
fn an_update_commits_whether_or_not_it_replies() {
    check_update("(call $reply)", None, [1, 1, 1, 2]);
    check_update("", Some(Cause::DidNotReply), [1, 1, 1, 2]);
}

#[test]
fn a_trap_undoes_globals_both_memories_and_growth() {
    let traps = [
        ("(call $reply) unreachable", Cause::Trapped),
        (
            "(call $append (i32.const -1) (i32.const 2))",
            Cause::Trapped,
        ),
        ("(call $reply) (call $reply)", Cause::ContractViolation),
        ("(call $unknown)", Cause::ContractViolation),
        (
            "(call $copy_arg (i32.const 0) (i32.const 0) (i32.const 1))",
            Cause::ContractViolation,
        ),
        (
            "(loop (call $append (i32.const 0) (i32.const 65536)) (br 0))",
            Cause::ContractViolation,
        ),
        (
            "(loop (call $stable_read (i32.const 0) (i32.const 0) (i32.const 65536)) (br 0))",
            Cause::InstructionLimit,
        ),
    ];
    for (ending, cause) in traps {
        check_update(ending, Some(cause), [0, 0, 0, 1]);
    }
}

#[test]
fn a_query_undoes_globals_both_memories_and_growth() {
    for growth in [0, 1] {
        let mut instance = install(&format!(
            r#"(func (export "canister_query go")
                (call $bump) (drop (memory.grow (i32.const {growth}))) (call $report))"#
        ));
        let seen = run(&mut instance, MethodKind::Query, Context::Query, "go");
        assert_eq!(seen.unwrap(), [1, 1, 1, 1 + growth]);
        assert_eq!(report(&mut instance), [0, 0, 0, 1]);
    }
}

#[test]
fn neither_memory_grows_past_its_cap() {
    for grow in ["memory.grow", "call $stable_grow"] {
        let ending =
            format!("(if (i32.eq ({grow} (i32.const 20000)) (i32.const -1)) (then (call $reply)))");
        check_update(&ending, None, [1, 1, 1, 2]);
    }
    let refused = Instance::install(parse("(memory 20000)").unwrap(), message(""));
    assert_eq!(refused.err().unwrap().cause, Cause::InvalidWasm);
}

#[test]
fn endless_recursion_traps() {
    let mut instance = install(r#"(func $go (export "canister_update go") (call $go))"#);
    let outcome = run(&mut instance, MethodKind::Update, Context::Update, "go");
    assert_eq!(outcome.unwrap_err().cause, Cause::Trapped);
}

#[test]
fn the_start_function_runs_once() {
    let mut instance = install(
        r#"(func $start (call $increment (i32.const 1))) (start $start)
           (func (export "canister_update go") unreachable)"#,
    );
    let trapped = run(&mut instance, MethodKind::Update, Context::Update, "go");
    assert!(trapped.is_err());
    assert_eq!(report(&mut instance), [0, 1, 0, 1]);
}

#[test]
fn an_ordinary_upgrade_keeps_only_stable_memory() {
    let old = install(r#"(func (export "canister_pre_upgrade") (call $bump))"#);
    for (skip_pre_upgrade, counters) in [(false, [1, 1, 2, 1]), (true, [1, 1, 1, 1])] {
        let new = module(r#"(func (export "canister_post_upgrade") (call $bump))"#);
        let options = Upgrade {
            skip_pre_upgrade,
            main_memory: None,
        };
        let mut upgraded = old.upgrade(new, options, message("")).unwrap();
        assert_eq!(report(&mut upgraded), counters);
    }
}

#[test]
fn a_canister_that_inspects_messages_must_accept_them() {
    let inspect = |body| {
        let export = format!(r#"(func (export "canister_inspect_message") {body})"#);
        let verdict = install(&export).inspect(message("report"));
        verdict.map_err(|reject| reject.cause)
    };
    assert_eq!(inspect("(call $accept)"), Ok(()));
    assert_eq!(inspect(""), Err(Cause::RejectedByCanister));
}

#[test]
fn a_module_that_breaks_a_rule_is_refused_by_name() {
    let modules = [
        (r#"(import "env" "f" (func))"#, "not a function of ic0"),
        (r#"(import "ic0" "m" (memory 1))"#, "not a function of ic0"),
        ("(global (mut funcref) (ref.null func))", "not a number"),
        (
            r#"(func (export "canister_update f") (param i32))"#,
            "has parameters",
        ),
        (
            r#"(func (export "canister_update f") (export "canister_query f"))"#,
            "exported twice",
        ),
        (
            r#"(@custom "icp:public a" "") (@custom "icp:private a" "")"#,
            "two sections named a",
        ),
        (r#"(@custom "icp:secret a" "")"#, "not public or private"),
    ];
    for (fields, explanation) in modules {
        let reject = parse(fields).err().unwrap();
        assert_eq!(reject.cause, Cause::InvalidWasm);
        assert!(reject.message.contains(explanation), "{reject}");
    }
}

#[test]
fn a_truncated_module_is_refused_or_runs() {
    let wasm = wat::parse_str(format!("(module {PRELUDE})")).unwrap();
    for end in 0..wasm.len() {
        let installed = Module::parse(&wasm[..end]).and_then(|m| Instance::install(m, message("")));
        assert!(
            installed
                .err()
                .is_none_or(|e| e.cause == Cause::InvalidWasm)
        );
    }
}
