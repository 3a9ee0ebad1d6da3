//! A quick, seeded run of the entry points that `.fuzz/` gives to libFuzzer.

use super::parsers::{self, Parser};

const WORDS: [&[u8]; 16] = [
    b"\0",
    b"\n",
    b"\r\n",
    b"\"",
    b"\\u001b",
    b"\x1b",
    b"\xff",
    "\u{feff}".as_bytes(),
    "重".as_bytes(),
    b"%",
    b"-",
    b"99999999999999999999",
    b"4294967295",
    b"null",
    b"[]",
    b"../",
];

fn mutate(random: &mut fastrand::Rng, seeds: &[&str]) -> Vec<u8> {
    let mut input = random.choice(seeds).unwrap().as_bytes().to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=input.len());
        let end = (start + random.usize(..8)).min(input.len());
        let other = random.choice(seeds).unwrap().as_bytes();
        match random.u8(..8) {
            0 => input.truncate(start),
            1 => drop(input.drain(start..end)),
            2 => drop(input.splice(start..end, [random.u8(..)])),
            3 => drop(input.splice(start.., other[random.usize(..other.len())..].iter().copied())),
            4 => input[start..end]
                .iter_mut()
                .filter(|byte| byte.is_ascii_digit())
                .for_each(|byte| *byte = random.u8(b'0'..=b'9')),
            _ => drop(input.splice(start..start, random.choice(WORDS).unwrap().iter().copied())),
        }
    }
    input
}

fn fuzz(parser: &Parser, rounds: usize) {
    parser.seeds.iter().for_each(|seed| assert!((parser.run)(seed.as_bytes()), "the seed is refused: {seed}"));
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(11), 0);
    for _ in 0..rounds {
        let input = mutate(&mut random, parser.seeds);
        let outcome = std::panic::catch_unwind(|| (parser.run)(&input));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("on the input \"{}\"", input.escape_ascii())));
    }
    assert!(accepted > rounds / 100, "only {accepted} inputs got past the first check");
}

/// With `GIT_MILESTONE_FUZZ_SEEDS` set to a directory, also writes the seeds there for libFuzzer.
#[test]
fn no_input_breaks_a_parser() {
    for parser in parsers::ALL {
        fuzz(parser, 1500);
        if let Some(root) = std::env::var_os("GIT_MILESTONE_FUZZ_SEEDS") {
            let directory = std::path::Path::new(&root).join(parser.name);
            std::fs::create_dir_all(&directory).unwrap();
            for (number, seed) in parser.seeds.iter().enumerate() {
                std::fs::write(directory.join(format!("seed-{number}")), seed).unwrap();
            }
        }
    }
}
