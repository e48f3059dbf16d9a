//! ABIs, addresses, and JSON on its way to calldata.

use std::sync::LazyLock;

use alloy_primitives::{Address, B256};
use chaingate_core::fuzz::{DIVIDER, assert_printable, assert_refusal, text_and_bytes};
use chaingate_core::{Code, JsonObject};
use chaingate_target::Method;

use crate::abi::{Abi, Entry, Log, decode, encode, read_address};

const EVERY_KIND: &str = "
    struct Leg { address payable to; uint amount; bytes note; }
    function numbers(uint8 a, int8 b, uint c, int d, bytes2 e) pure returns (uint8, int8)
    function nests(Leg[] legs, tuple(string s, uint8[2] pair)[1] fixed, (bool, (bytes3 x)) plain) payable
    event Moved(address indexed from, string indexed tag, uint256 amount) anonymous
    error Short(uint256 by)";

const ARTIFACT: &str = r#"{"abi": [
    {"type": "function", "name": "f", "stateMutability": "view", "outputs": [{"type": "bool"}],
     "inputs": [{"name": "a", "type": "tuple[]", "components": [{"name": "b", "type": "int16[2]"}]}]},
    {"type": "event", "name": "E", "inputs": [{"name": "c", "type": "string", "indexed": true}]},
    {"name": "old", "constant": true}, "error Short(uint256 by)"]}"#;

const ARGUMENTS: [&str; 2] = [
    r#"{"a": 255, "b": "-128", "c": "12", "arg3": -7, "e": "0xabCD"}"#,
    r#"{"legs": [{"to": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "amount": "1", "note": {"utf8": "x"}}],
        "fixed": [{"s": "é", "pair": [1, 2]}], "plain": [true, {"x": "010203"}], "value": "5"}"#,
];

static METHODS: LazyLock<Vec<(Method, Entry)>> =
    LazyLock::new(|| Abi::parse(EVERY_KIND).expect("a sound ABI").methods());

/// Arguments that are accepted are the ones in the bytes that would be shown and signed.
pub fn values(input: &[u8]) -> bool {
    serde_json::from_slice(input).is_ok_and(|arguments| encoded(&arguments).is_some())
}

fn encoded(arguments: &JsonObject) -> Option<Vec<u8>> {
    METHODS.iter().find_map(|(method, Entry { inputs, .. })| {
        let values = method.fuzz_arguments(arguments)?;
        let bytes = encode(inputs, &values).expect("values that were read");
        assert_eq!(decode(inputs, &bytes), Ok(values[..inputs.len()].to_vec()));
        Some(bytes)
    })
}

pub fn value_seeds() -> Vec<Vec<u8>> {
    ARGUMENTS.map(Vec::from).into()
}

/// An ABI's text, then bytes to read as arguments, as a revert and as a log.
pub fn abi(input: &[u8]) -> bool {
    let Some((text, bytes)) = text_and_bytes(input) else {
        return false;
    };
    let Ok(abi) = Abi::parse(text).inspect_err(assert_refusal) else {
        return false;
    };
    abi.skipped.iter().for_each(|why| assert_printable(why));
    for (method, Entry { inputs, .. }) in abi.methods() {
        method.fuzz_schemas();
        if let Ok(values) = decode(&inputs, bytes) {
            let again = encode(&inputs, &values).expect("values that were decoded");
            assert!(again.len() <= bytes.len(), "a reply grew");
            assert_eq!(decode(&inputs, &again), Ok(values));
        }
    }
    assert_refusal(&Abi::explain_revert(Some(&abi), Code::Rejected, bytes));
    let log = Log {
        block_timestamp: None,
        address: Address::ZERO,
        topics: vec![B256::ZERO; bytes.len() / 32 % 4],
        data: bytes.to_vec().into(),
        block_number: None,
        transaction_hash: None,
        log_index: None,
        removed: false,
    };
    assert!(log.to_json(abi.events()).get("event").is_some());
    true
}

pub fn abi_seeds() -> Vec<Vec<u8>> {
    let with_bytes = |arguments: &str| {
        let bytes = encoded(&serde_json::from_str(arguments).ok()?)?;
        Some([EVERY_KIND.as_bytes(), &[DIVIDER], &bytes].concat())
    };
    let seeds = ARGUMENTS.into_iter().filter_map(with_bytes);
    seeds.chain([ARTIFACT.into()]).collect()
}

/// An address is read only in one case, or with its checksum.
pub fn address(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let Ok(address) = read_address(&text).inspect_err(|cause| assert_printable(&cause.to_string()))
    else {
        return false;
    };
    let own = address.to_string().split_off(2);
    let spellings = [own.to_lowercase(), own.to_uppercase(), own];
    assert!(spellings.iter().any(|own| *own == text.trim()[2..]));
    true
}

pub fn address_seeds() -> Vec<Vec<u8>> {
    let address = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
    vec![address.into(), address.to_lowercase().into()]
}
