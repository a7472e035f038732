//! The fuzz targets: whatever the bytes, each parser refuses them or gives something that can be used.
//!
//! `scripts/fuzz-parsers` drives them with libFuzzer, and the test below with seeded damage.

use super::input::text_of;
use crate::campaign::{Merged, Store};
use crate::check::{Settings, Subject, run_alone};
use crate::format::load::{self, Format, Request};
use crate::kernel::Kernel;
use crate::machine::parse_program;
use crate::report::{self, json, junit};

/// Panics if the parser called `target` mishandles `bytes`. Says whether it was given them at all.
pub fn feed(target: &str, bytes: &[u8]) -> bool {
    let format = match target {
        "simt" => Format::Simt,
        "program" => Format::Program,
        "llvm" => Format::Llvm,
        "amdgcn" => Format::Amdgcn,
        "sass" => Format::Sass,
        "campaign" => return feed_campaign(bytes),
        _ => panic!("there is no parser `{target}`"),
    };
    let text = text_of(bytes).ok().filter(|text| Format::of(text).unwrap_or(Format::Simt) == format);
    text.inspect(|text| feed_code(text)).is_some()
}

fn feed_code(text: &str) {
    let (format, units) = match load::read(text, Request::default()) {
        Ok(read) => read,
        Err(error) => return assert!(error.line >= 1 && error.column >= 1, "an error has no place: {error}"),
    };
    for subject in units.into_iter().filter_map(|unit| Some(Subject::of(unit.content.ok()?, format))) {
        match &subject {
            Subject::Kernel(kernel) => {
                assert_eq!(kernel.verify(), Ok(()));
                assert_eq!(kernel.to_string().parse::<Kernel>().err(), None, "{kernel}");
            }
            Subject::Program(program, _) if format.is_ours() => {
                assert_eq!(parse_program(&program.text()).err(), None, "{}", program.text());
            }
            Subject::Program(..) => {}
        }
        let (_, outcome) = run_alone(&subject, &Settings { max_steps: 20, ..Settings::default() }, true, &mut []);
        assert_ne!(outcome.message, "");
    }
}

fn feed_campaign(bytes: &[u8]) -> bool {
    if let Ok(record) = Store::parse(bytes) {
        let saved = serde_json::to_vec(&record).expect("a record is JSON");
        assert_eq!(
            Store::parse(&saved).map(|again| (again.tally, again.groups)),
            Ok((record.tally.clone(), record.groups.clone()))
        );
        let merged = Merged::single(record);
        _ = (report::campaign::render(&merged), json::campaign(&merged), junit::campaign(&merged));
    }
    true
}

#[cfg(test)]
#[test]
fn damaged_files_are_refused_or_can_be_used() {
    let samples = [
        ("simt", "corpora/kernels/calls.simt"),
        ("program", "corpora/hanoi/spill.prog"),
        ("llvm", "corpora/llvm/if-break-in-inner-loop.ll"),
        ("amdgcn", "tests/amdgcn/walk.gfx1100.s"),
        ("sass", "tests/nvidia/dispatch.sm_75.sass"),
        ("campaign", "tests/saved/format-1/campaign.json"),
    ];
    for (target, path) in samples {
        let text = std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let fed = (0..300).filter(|&seed| feed(target, crate::testing::mangled(&text, seed).as_bytes())).count();
        assert!(fed > 250, "{target} got only {fed}");
    }
}
