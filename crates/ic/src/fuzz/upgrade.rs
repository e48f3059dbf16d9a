//! A module's metadata, its initialiser, and its interface beside an older one.

use std::sync::LazyLock;

use chaingate_core::fuzz::assert_refusal;

use super::candid::{compile, wait_for};
use crate::candid::{Service, compile_initialiser};
use crate::jobs::metadata;

const SERVICE: &str = "type T = variant { Leaf; Node : vec T }; service : (opt T) -> { m : (T, opt nat) -> (record { a : int }) }";
const ARGUMENTS: &str = "type A = record { owner : opt principal };\n(opt A)";

static OLD: LazyLock<Service> = LazyLock::new(|| compile(SERVICE).expect("sound Candid"));

pub fn module(input: &[u8]) -> bool {
    let Some(mut sections) = metadata(input) else {
        return false;
    };
    let text = sections.remove("candid:service").unwrap_or_default();
    if let Ok(new) = compile(&text).inspect_err(assert_refusal) {
        assert_eq!(new.breaks(&new), [""; 0], "it breaks itself");
        assert!(!new.breaks(&OLD).is_empty() || new.methods().iter().any(|it| it.name == "m"));
        assert!(OLD.breaks(&new).len() + 1 >= new.methods().len());
    }
    let initialiser = wait_for(compile_initialiser(text, sections.remove("candid:args")));
    let initialiser = initialiser.inspect_err(assert_refusal);
    initialiser
        .inspect(|it| assert_eq!(it.service.methods().len(), 1))
        .is_ok()
}

pub fn module_seeds() -> Vec<Vec<u8>> {
    let section = |name: &str, text: &str| {
        let (name_bytes, bytes) = (name.len(), 1 + name.len() + text.len());
        // Its size is two digits of LEB128.
        let head = [0, (bytes % 128) | 128, bytes / 128, name_bytes]
            .map(|it| u8::try_from(it).expect("a byte"));
        [&head, name.as_bytes(), text.as_bytes()].concat()
    };
    let plain = [
        b"\0asm\x01\0\0\0".to_vec(),
        section("icp:public candid:service", SERVICE),
    ]
    .concat();
    vec![
        [plain.clone(), section("icp:private candid:args", ARGUMENTS)].concat(),
        plain,
    ]
}
