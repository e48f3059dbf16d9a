//! ABIs from text to JSON, through the same calls that the server makes.

use chaingate_core::Code;
use chaingate_core::shape::Sampler;
use serde_json::json;

use super::{Abi, AbiSource, BUILT_IN, decode, encode};

const EVERY_KIND: &str = "
    struct Leg { address payable to; uint amount; bytes note; }
    function numbers(uint8 a, int8 b, uint32 c, int40 d, uint e, int f) pure returns (uint8, int8)
    function words(address, bool, bytes1, bytes32, function, bytes calldata, string memory) external
    function nests(Leg[][] legs, tuple(string s, uint8[2] pair)[2] fixed, (bool, (bytes3 x)) plain) payable
    event Moved(address indexed from, string indexed tag, uint256 amount) anonymous
    error Short(uint256 by)";

fn declarations(abi: &Abi) -> Vec<String> {
    abi.entries
        .iter()
        .map(ToString::to_string)
        .chain(abi.skipped.clone())
        .collect()
}

#[test]
fn the_human_readable_form_is_normalised_and_reads_back() {
    let abi = Abi::parse(EVERY_KIND).unwrap();
    insta::assert_debug_snapshot!(declarations(&abi));
    assert_eq!(
        Abi::parse(&declarations(&abi).join("\n")).unwrap().entries,
        abi.entries
    );
}

/// Pins hold these, so a change would refuse every user's writes.
#[test]
fn the_built_in_hashes_are_fixed() {
    let hashes = BUILT_IN.map(|(name, _)| {
        let abi = AbiSource::BuiltIn(name).load().unwrap();
        assert_eq!(abi.skipped, [""; 0]);
        format!("{name} {}", abi.hash())
    });
    insta::assert_snapshot!(hashes.join("\n"));
}

#[test]
fn an_unsupported_entry_is_named_and_the_rest_work() {
    let doubling: Vec<_> = (0..30)
        .map(|n| format!("struct S{n} {{ S{0} a; S{0} b; }}", n + 1))
        .collect();
    let entries = json!([
        {"name": "old", "constant": true, "inputs": [{"type": "uint"}]},
        {"type": "function", "name": "fraction", "inputs": [{"type": "fixed128x18"}]},
        {"type": "function", "name": "library", "inputs": [{"type": "Lib.Kind"}]},
        {"type": "function", "name": "empty", "inputs": [{"type": "uint8[0]"}]},
        {"type": "function", "name": "deep", "inputs": [{"type": format!("bool{}", "[]".repeat(40))}]},
        {"type": "function", "name": "a b\u{1b}"},
        {"type": "function", "name": "both", "constant": true, "payable": true},
        {"type": "constructor"},
        "function open(uint256",
        "function sized(uint7 a)",
        "struct Loop { Loop inner; }",
        "function looped(Loop a)",
        "struct S30 { bool a; }",
        "function doubled(S0 a)",
    ]);
    let entries: Vec<_> = entries
        .as_array()
        .unwrap()
        .iter()
        .cloned()
        .chain(doubling.into_iter().map(Into::into))
        .collect();
    insta::assert_debug_snapshot!(declarations(
        &Abi::parse(&json!(entries).to_string()).unwrap()
    ));
}

#[test]
fn json_to_wire_and_back_is_lossless_and_fits_the_schema() {
    for (method, function) in Abi::parse(EVERY_KIND).unwrap().methods() {
        let schema =
            jsonschema::draft202012::new(&method.shapes.described_arguments(&method.params))
                .unwrap();
        let mut sampler = Sampler::new(&method.shapes, &method.name);
        for _ in 0..100 {
            let arguments = sampler.arguments(&method.params).unwrap();
            assert!(schema.is_valid(&arguments.clone().into()));
            let values = method.read_arguments(&arguments).unwrap();
            let bytes = encode(&function.inputs, &values).unwrap();
            assert_eq!(
                decode(&function.inputs, &bytes).unwrap(),
                values[..function.inputs.len()]
            );
            assert_eq!(
                method.params.write(&method.shapes, &values).unwrap(),
                arguments
            );
        }
    }
}

#[test]
fn decoding_is_strict() {
    let words = |words: &[&str]| {
        hex::decode(
            words
                .iter()
                .map(|word| format!("{word:0>64}"))
                .collect::<String>(),
        )
        .unwrap()
    };
    let left = |digits: &str| format!("{digits:0<64}");
    for (ty, bytes, fault) in [
        ("uint8", words(&["100"]), "range"),
        ("int8", words(&["80"]), "range"),
        ("bool", words(&["2"]), "bool"),
        ("address", words(&[&"1".repeat(41)]), "range"),
        ("bytes1", words(&["1"]), "padding"),
        ("uint256", words(&["1", "0"]), "longer"),
        ("uint256", vec![0; 31], "shorter"),
        ("string", words(&["20", "1", &left("ff")]), "UTF-8"),
        ("bytes", words(&["20", "1", &left("0101")]), "padding"),
        ("uint256[]", words(&["20", "ffffffff"]), "outside"),
        (
            "bytes[]",
            words(&["20", "2", "40", "40", "20", "1"]),
            "overlap",
        ),
    ] {
        let abi = Abi::parse(&format!("function f({ty})")).unwrap();
        let refusal = decode(&abi.entries[0].inputs, &bytes).unwrap_err();
        assert!(refusal.to_string().contains(fault), "{ty}: {refusal}");
    }
}

#[test]
fn a_value_outside_its_type_is_refused() {
    let power = |bits: u8, plus: u8| (num_bigint::BigUint::from(2_u8) << bits) + plus;
    let lower = "0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed";
    let misfits = serde_json::json!({
        "uint8": [300, 256, -1, 1.5, null],
        "int8": [128, -129],
        "uint40": [power(39, 0).to_string()],
        "uint256": ["", "0.01", "0x", "1_0", "-1", "1e18", "1 ether", power(255, 0).to_string(), 1e18],
        "int256": [power(254, 0).to_string(), format!("-{}", power(254, 1))],
        "bool": [1, "yes"],
        "address": ["", "vitalik.eth", lower[..40], format!("{lower}00")],
        "bytes": ["0xabc", "0xzz"],
        "bytes4": ["0x010203", "0x0102030405", {"utf8": "abc"}],
        "uint8[2]": [[1], [1, 2, 3], [1, 256]],
    });
    let mut table = String::new();
    for (ty, values) in misfits.as_object().unwrap() {
        let abi = Abi::parse(&format!("function f({ty})")).unwrap();
        let (method, _) = abi.methods().remove(0);
        for value in values.as_array().unwrap() {
            let arguments = [("arg0".to_owned(), value.clone())].into_iter().collect();
            let refusal = method.read_arguments(&arguments).unwrap_err();
            assert_eq!(refusal.code, Code::InvalidArgument);
            table += &format!("{ty} {value}\n  {refusal}\n");
        }
    }
    insta::assert_snapshot!(table);
}
