#![no_main]

#[allow(dead_code)]
#[path = "../../tests/format/parsers.rs"]
mod parsers;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    parsers::record(input);
});
