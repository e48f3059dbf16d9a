//! Feeds libFuzzer's input to the parser that `FUZZ_PARSER` names. One binary links sooner than one for each.

#![cfg_attr(fuzzing, no_main)]

use std::sync::LazyLock;
use std::{env, fs};

use chaingate::fuzz::{PARSERS, Parser};

static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    let name = env::var("FUZZ_PARSER").unwrap_or_default();
    let parser = PARSERS.into_iter().find(|parser| parser.name == name);
    parser.unwrap_or_else(|| panic!("FUZZ_PARSER is none of {:?}", PARSERS.map(|it| it.name)))
});

fn plant_seeds() {
    let Ok(corpus) = env::var("FUZZ_CORPUS") else {
        return;
    };
    for (at, seed) in (PARSER.seeds)().into_iter().enumerate() {
        fs::write(format!("{corpus}/seed-{at}"), seed).expect("FUZZ_CORPUS is a folder");
    }
}

libfuzzer_sys::fuzz_target!(init: plant_seeds(), |input: &[u8]| {
    (PARSER.check)(input);
});

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("start this with fuzz/run")
}
