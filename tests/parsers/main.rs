//! Gives libFuzzer's inputs to the parser that `PARSER` names. `scripts/fuzz-parsers` builds and runs it.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER names a parser"));

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if warpcheck::parsers::feed(&PARSER, bytes) { Corpus::Keep } else { Corpus::Reject }
});
