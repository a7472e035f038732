//! The fuzz targets: whatever the bytes, each parser refuses them or gives something that can be used.
//!
//! `scripts/fuzz-parsers` drives them with libFuzzer, and the test below with seeded damage.

use crate::campaign::{Merged, Store};
use crate::check::{Settings, run_once};
use crate::format::{File, Format, text_of};
use crate::kernel::Kernel;
use crate::machine::parse_program;
use crate::report::{self, json, junit};
use crate::run::Subject;

/// Panics if the parser called `target` mishandles `bytes`. Says whether it was given them at all.
pub fn feed(target: &str, bytes: &[u8]) -> bool {
    let format = match target {
        "simt" => Format::Simt,
        "program" => Format::Program,
        "llvm" => Format::Llvm,
        "ptx" => Format::Ptx,
        "amdgcn" => Format::Amdgcn,
        "sass" => Format::Sass,
        "spirv" => Format::Spirv,
        "campaign" => return feed_campaign(bytes),
        _ => panic!("there is no parser `{target}`"),
    };
    let text = text_of(bytes).ok().filter(|text| Format::of(text).unwrap_or(Format::Simt) == format);
    text.inspect(|text| feed_code(text)).is_some()
}

fn feed_code(text: &str) {
    let file = match File::parse(text, Default::default()) {
        Ok(file) => file,
        Err(error) => return assert!(error.line >= 1 && error.column >= 1, "an error has no place: {error}"),
    };
    for unit in 0..file.names.len() {
        if let Ok(source) = file.plain_source(unit) {
            assert_eq!(source.kernel.to_string().parse::<Kernel>().err(), None, "{}", source.kernel);
        }
        let Ok(subject) = file.subject(unit, None, None) else { continue };
        match &subject {
            Subject::Kernel(source) => assert_eq!(source.kernel.verify(), Ok(())),
            Subject::Program(program, _) if file.declared().is_some() => {
                assert_eq!(parse_program(&program.text()).err(), None, "{}", program.text());
            }
            Subject::Program(..) => {}
        }
        let (.., outcome) = run_once(&subject, true, &Settings { max_steps: 20, ..Settings::default() });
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
        ("ptx", "corpora/ptx/call_divergent.ptx"),
        ("amdgcn", "tests/amdgcn/walk.gfx1100.s"),
        ("amdgcn", "tests/cases/aco/inputs-gfx1030.aco"),
        ("sass", "tests/nvidia/dispatch.sm_75.sass"),
        ("spirv", "tests/spirv/reverse.spvasm"),
        ("campaign", "tests/saved/format-1/campaign.json"),
    ];
    for (target, path) in samples {
        let text = std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let fed = (0..300).filter(|&seed| feed(target, crate::testing::mangled(&text, seed).as_bytes())).count();
        assert!(fed > 250, "{target} got only {fed}");
    }
}
