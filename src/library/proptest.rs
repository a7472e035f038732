//! Kernels as a proptest strategy.

use proptest::prelude::{Arbitrary, Strategy, any};
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;

use super::Generator;
use crate::format::shader::is_writable;
use crate::generate::Family;
use crate::kernel::Kernel;
use crate::shrink::{Manners, Shrinker};

/// How proptest shrinks a kernel. A full shrink can take a few thousand tries: see `max_shrink_iters`.
pub struct KernelTree {
    shrinker: Shrinker,
    manners: Option<Manners>,
    /// Whether every candidate has to have a structured form.
    is_shader: bool,
    /// What is being tried in place of the shrinker's kernel.
    candidate: Option<Kernel>,
}

impl KernelTree {
    fn next_candidate(&mut self) -> bool {
        let manners = *self.manners.get_or_insert_with(|| Manners::of(&self.shrinker.kernel));
        let is_sound =
            |candidate: &Kernel| (!self.is_shader || is_writable(candidate)) && manners.are_kept_by(candidate);
        self.candidate = self.shrinker.find(is_sound);
        self.candidate.is_some()
    }
}

impl ValueTree for KernelTree {
    type Value = Kernel;

    fn current(&self) -> Kernel {
        self.candidate.as_ref().unwrap_or(&self.shrinker.kernel).clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(failing) = self.candidate.take() {
            self.shrinker.accept(failing);
        }
        self.next_candidate()
    }

    /// Moves on to the next candidate, and after the last one goes back to the kernel that failed.
    fn complicate(&mut self) -> bool {
        let was_trying = self.candidate.is_some();
        if was_trying {
            self.next_candidate();
        }
        was_trying
    }
}

impl Strategy for Generator {
    type Tree = KernelTree;
    type Value = Kernel;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let seed = any::<u64>().new_tree(runner)?.current();
        let (shrinker, is_shader) = (Shrinker::new(self.kernel(seed)), self.family == Family::Shader);
        Ok(KernelTree { shrinker, manners: None, is_shader, candidate: None })
    }
}

impl Arbitrary for Kernel {
    type Parameters = Generator;
    type Strategy = Generator;

    fn arbitrary_with(generator: Generator) -> Generator {
        generator
    }
}
