//! What must hold of each parser, whatever it is given. `fuzz/run` drives these checks with
//! libFuzzer, and the tests with seeded damage. A broken promise is a panic.
//!
//! Each check is beside its parser, in a module named `fuzz`. None of this is a public interface.

mod amounts;
mod json;
#[cfg(test)]
mod tests;
mod times;

use chaingate_evm as evm;
use chaingate_ic as ic;
use chaingate_mineswap as mineswap;

use crate::cli::install;
use crate::config;

/// One kind of input.
#[derive(Debug)]
pub struct Parser {
    /// As `fuzz/run` takes it.
    pub name: &'static str,
    /// Says whether the input was accepted.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that are accepted, for damage to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every parser of ours.
pub const PARSERS: [Parser; 17] = [
    Parser {
        name: "values",
        check: |input| ic::fuzz::values(input) | evm::fuzz::values(input),
        seeds: || [ic::fuzz::value_seeds(), evm::fuzz::value_seeds()].concat(),
    },
    Parser {
        name: "amounts",
        check: amounts::check,
        seeds: amounts::seeds,
    },
    Parser {
        name: "accounts",
        check: |input| ic::fuzz::account(input) | evm::fuzz::address(input),
        seeds: || [ic::fuzz::account_seeds(), evm::fuzz::address_seeds()].concat(),
    },
    Parser {
        name: "candid",
        check: ic::fuzz::interface,
        seeds: ic::fuzz::interface_seeds,
    },
    Parser {
        name: "abi",
        check: evm::fuzz::abi,
        seeds: evm::fuzz::abi_seeds,
    },
    Parser {
        name: "keys",
        check: |input| ic::fuzz::key(input) | evm::fuzz::key(input),
        seeds: || [ic::fuzz::key_seeds(), evm::fuzz::key_seeds()].concat(),
    },
    Parser {
        name: "config",
        check: config::fuzz::check,
        seeds: config::fuzz::seeds,
    },
    Parser {
        name: "calldata",
        check: mineswap::fuzz::check,
        seeds: mineswap::fuzz::seeds,
    },
    Parser {
        name: "candid-text",
        check: ic::fuzz::literal,
        seeds: ic::fuzz::literal_seeds,
    },
    Parser {
        name: "modules",
        check: ic::fuzz::module,
        seeds: ic::fuzz::module_seeds,
    },
    Parser {
        name: "delegations",
        check: ic::fuzz::delegation,
        seeds: ic::fuzz::delegation_seeds,
    },
    Parser {
        name: "nested-calls",
        check: evm::fuzz::nested_call,
        seeds: evm::fuzz::nested_call_seeds,
    },
    Parser {
        name: "signatures",
        check: |input| evm::fuzz::typed_data(input) | evm::fuzz::offer(input),
        seeds: || [evm::fuzz::typed_data_seeds(), evm::fuzz::offer_seeds()].concat(),
    },
    Parser {
        name: "json",
        check: json::check,
        seeds: json::seeds,
    },
    Parser {
        name: "times",
        check: times::check,
        seeds: times::seeds,
    },
    Parser {
        name: "projects",
        check: config::fuzz::project::check,
        seeds: config::fuzz::project::seeds,
    },
    Parser {
        name: "clients",
        check: install::fuzz::check,
        seeds: install::fuzz::seeds,
    },
];
