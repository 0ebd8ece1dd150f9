//! The input is a JSON array of an old and a new schema.

#![no_main]

use serde_json::Value;
use trapline_schema::{Proof, Sampler, Schema, Side, compare};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(pair) = serde_json::from_str::<[Value; 2]>(text) else { return };
    let [Ok(old), Ok(new)] = pair.each_ref().map(Schema::parse_leniently) else { return };
    for change in compare(&old, &new, Side::Input) {
        if let Some(Proof::Witness(value)) = &change.proof {
            assert!(old.accepts(value), "a witness was never valid: {value}");
        }
    }
    compare(&old, &new, Side::Output);
    assert!(Sampler::new(&new, Side::Input).fullest().ok().is_none_or(|value| new.accepts(&value)));
    new.tree();
});
