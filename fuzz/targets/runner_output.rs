#![no_main]

libfuzzer_sys::fuzz_target!(|output: &str| trapline::fuzz_runner_output(output));
