//! The source of `fuzz --seeds`: mutants of the user's functions that are sound.
//!
//! A mutant is sound if `check` finds nothing wrong with it by itself. Inputs on which it has undefined behaviour or
//! never ends are skipped later, as for any source.

use std::path::{Path, PathBuf};

use rand::RngExt;

use crate::check::{Settings, Target, check};
use crate::error::Error;
use crate::format::llvm::{Module, needs_tokens};
use crate::format::{Use, text_of};
use crate::generate::Rng;
use crate::generate::mutants::Seed;
use crate::kernel::{Kernel, Verdict};
use crate::outside::files_in;

/// How many mutants are made for one kernel of the campaign, before it gives up.
const TRIES: usize = 200;

pub struct Seeds(Vec<(PathBuf, Seed)>);

/// A module of which one function has been changed.
pub struct Mutated {
    pub seed: PathBuf,
    pub function: String,
    pub text: String,
    pub changes: Vec<&'static str>,
}

impl Mutated {
    /// Mutants are many and most are right, so each gets few inputs and few steps.
    pub fn settings() -> Settings {
        Settings { samples: 2, max_steps: 200_000, ..Settings::default() }
    }
}

/// The function as a kernel, if it is sound.
pub fn sound_kernel(text: &str, function: &str) -> Option<Kernel> {
    let source = Module::parse(text).ok()?.source(function, Use::Run).ok()?;
    // Real code seldom has convergence tokens, and without them nothing says which trips of a cycle meet.
    if needs_tokens(&source.kernel) {
        return None;
    }
    let verdict = check(&source, &[Target::Reference], &Mutated::settings())[0].outcome.verdict;
    (verdict == Verdict::Ok).then_some(source.kernel)
}

impl Seeds {
    /// A file that cannot be read is an error, and a function that is unsupported is left out.
    pub fn read(folder: &Path) -> Result<Seeds, Error> {
        let mut seeds = Vec::new();
        for path in files_in(folder, |path| path.extension().is_some_and(|it| it == "ll"))? {
            let bytes = std::fs::read(&path).map_err(|cause| Error::at(&path, cause))?;
            let text = text_of(&bytes).map_err(|why| Error::at(&path, why))?;
            let module = Module::parse(&text).map_err(|error| Error(format!("{}:{error}", path.display())))?;
            let mut functions = module.entries();
            functions.retain(|function| module.source(function, Use::Run).is_ok());
            seeds.extend(Seed::all(&text, &functions).into_iter().map(|seed| (path.clone(), seed)));
        }
        if seeds.is_empty() {
            return Err(Error::at(folder, "no .ll file here has a function for AMDGPU or NVPTX that can be read"));
        }
        Ok(Seeds(seeds))
    }

    pub fn mutant(&self, rng: &mut Rng) -> Result<(Mutated, Kernel), Error> {
        for _ in 0..TRIES {
            let (path, seed) = &self.0[rng.random_range(0..self.0.len())];
            if let Some(mutant) = seed.mutant(rng)
                && let Some(kernel) = sound_kernel(&mutant.text, &seed.function)
            {
                let (seed, function) = (path.clone(), seed.function.clone());
                return Ok((Mutated { seed, function, text: mutant.text, changes: mutant.changes }, kernel));
            }
        }
        Err(Error(format!("--seeds: none of {TRIES} mutants is sound: see whether `check` calls the seeds `ok`")))
    }
}
