//! Shrinks a kernel that the compiler gets wrong.
//!
//! Starting the compiler costs far more than a small kernel does. So each run takes a chain of steps, each made
//! as if the one before it had worked, and then some single steps from further on.

use super::compiler::{Compiler, Product};
use super::judge::{Failed, judge, settings};
use crate::analysis::{Cfg, Cycles};
use crate::error::Error;
use crate::format::llvm::needs_tokens;
use crate::format::shader;
use crate::kernel::{Kernel, Name};
use crate::outside::HANGS;
use crate::shrink::Manners;
use crate::transform::reductions;

/// The most steps in a chain.
const CHAIN: usize = 8;
/// Each step of shrinking a hang waits out the time limit, so there are only this many.
const HANGS_IN_SHRINKING: usize = 4;

/// A kernel to try, and the position among the steps to go on from if it still fails.
type Candidate = (usize, Kernel);

/// What a failure has to keep, besides its kind, while it is shrunk.
pub type Keeps<'a> = &'a dyn Fn(&Failed) -> Result<bool, Error>;

/// In a cycle with several entries, nothing says which lanes meet at a ballot.
fn leaves_meetings_open(kernel: &Kernel) -> bool {
    needs_tokens(kernel) && Cycles::of(&Cfg::of(kernel)).is_irreducible()
}

impl Compiler {
    /// The first of `candidates` that fails as `like` does, and `keeps` the rest.
    fn first_failing(
        &self,
        like: &Failed,
        candidates: &[Candidate],
        keeps: Keeps,
    ) -> Result<Option<(usize, Failed)>, Error> {
        let mut kernels: Vec<Kernel> = candidates.iter().map(|(_, kernel)| kernel.clone()).collect();
        kernels.iter_mut().zip(0..).for_each(|(kernel, number)| kernel.interface.name = Name::numbered("k", number));
        let products = match self.compile_together(&kernels)? {
            Ok(products) => products,
            Err(Product::Broke(breakdown)) if breakdown.signature == HANGS && candidates.len() > 1 => return Ok(None),
            Err(product) if candidates.len() == 1 => vec![product],
            Err(_) => {
                let (first, second) = candidates.split_at(candidates.len() / 2);
                return self
                    .first_failing(like, first, keeps)?
                    .map_or_else(|| self.first_failing(like, second, keeps), |found| Ok(Some(found)));
            }
        };
        for ((position, kernel), product) in candidates.iter().zip(&products) {
            if let Some(failed) = like.recurs(kernel, product)
                && keeps(&failed)?
            {
                return Ok(Some((*position, failed)));
            }
        }
        Ok(None)
    }

    pub fn reduce(&self, mut smallest: Failed, keeps: Keeps, stop: &dyn Fn() -> bool) -> Result<Failed, Error> {
        // A smaller kernel has to end, and must not gain a race.
        let manners = Manners { ends: true, ..Manners::of(&smallest.kernel) };
        // Nor may it gain a ballot in a cycle, which not every compiler can be told the meaning of.
        let had_tokens = needs_tokens(&smallest.kernel);
        let is_sound = |kernel: &Kernel| {
            if self.emit.is_shader() {
                return shader::is_writable(kernel) && manners.are_kept_by(kernel);
            }
            manners.are_kept_by(kernel)
                && if had_tokens { !leaves_meetings_open(kernel) } else { !needs_tokens(kernel) }
        };
        let steps = |kernel: &Kernel, from: usize| {
            (from..).zip(reductions(kernel, from)).filter_map(|(at, kernel)| Some((at, kernel.filter(is_sound)?)))
        };
        let is_hang = smallest.breakdown.as_deref() == Some(HANGS);
        let size = if is_hang { 1 } else { self.batch_size() };
        let mut successes_left = if is_hang { HANGS_IN_SHRINKING } else { usize::MAX };
        let (mut position, mut lap_is_whole, mut singles) = (0, true, 4);
        while !stop() && successes_left > 0 {
            let single: Vec<Candidate> = steps(&smallest.kernel, position).take(singles.min(size)).collect();
            let Some(&(last, _)) = single.last() else {
                if std::mem::replace(&mut lap_is_whole, true) {
                    break;
                }
                position = 0;
                continue;
            };
            let chain = std::iter::successors(single.first().cloned(), |(at, kernel)| steps(kernel, *at).next());
            let mut candidates: Vec<Candidate> = chain.take(CHAIN.min(size)).skip(1).collect();
            candidates.reverse();
            candidates.extend(single);
            match self.first_failing(&smallest, &candidates, keeps)? {
                Some(found) => {
                    (position, smallest) = found;
                    (lap_is_whole, singles, successes_left) = (false, 4, successes_left - 1);
                }
                None => (position, singles) = (last + 1, size.min(4 * singles)),
            }
        }
        Ok(smallest)
    }

    /// Whether this compiler, as a baseline, fails on the kernel too. Wrong code is new where there was a crash.
    pub fn shares(&self, failed: &Failed) -> Result<bool, Error> {
        let products = self.compile(std::slice::from_ref(&failed.kernel))?;
        Ok(products
            .iter()
            .any(|product| failed.is_known_from(&judge(&failed.kernel, product, &settings(&failed.kernel, 0)).0)))
    }
}
