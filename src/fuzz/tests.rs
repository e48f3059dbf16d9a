use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use super::PARSERS;

#[test]
fn every_seed_is_accepted() {
    for parser in PARSERS {
        for (at, seed) in (parser.seeds)().iter().enumerate() {
            assert!((parser.check)(seed), "{}, seed {at}", parser.name);
        }
    }
}

#[test]
fn damaged_seeds_break_no_promise() {
    let config = ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    for parser in PARSERS {
        let seeds = prop::sample::select((parser.seeds)());
        let edits = vec((any::<Index>(), 0..3_usize, vec(0..128_u8, 0..3)), 1..4);
        let outcome = TestRunner::new(config.clone()).run(&(seeds, edits), |(mut input, edits)| {
            for (place, removed, inserted) in edits {
                let at = place.index(input.len() + 1);
                input.splice(at..input.len().min(at + removed), inserted);
            }
            (parser.check)(&input);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{}: {failure}", parser.name));
    }
}
