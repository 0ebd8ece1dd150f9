#![no_main]

libfuzzer_sys::fuzz_target!(|stream: &[u8]| trapline_mcp::fuzz_framing(stream));
