#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| trapline::fuzz_suite(text));
