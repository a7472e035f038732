//! Code whose inputs the solver may vary.

use super::domain::Binding;
use crate::kernel::{ArgId, ArgValue, BufferId, Interface, Name, Space};
use crate::run::Runner;
use crate::warp::{Budget, Domain, Ending, Warp};

#[derive(Clone, Copy)]
pub struct Solvable<'a> {
    pub runner: &'a Runner<'a>,
    /// The arguments and buffers of the input whose values the user has fixed.
    pub pinned: &'a [Name],
    pub max_steps: u64,
}

impl Solvable<'_> {
    /// Finds out where the code gets each argument, by giving each a value of its own, twice over.
    pub(super) fn binding(&self, input: &Interface) -> Binding {
        let marked = |base: u64| {
            let mut marked = input.clone();
            for (id, argument) in marked.arguments.iter_mut_enumerated() {
                if argument.is_number() && !self.pinned.contains(&argument.name) {
                    argument.value = ArgValue::Uniform(base + id.index() as u64);
                }
            }
            self.runner.bind(&marked).into_owned()
        };
        let (own, again) = (marked(0), marked(1));
        let arguments = own.arguments.iter().zip(&again.arguments).map(|(own, again)| match own.value {
            ArgValue::Uniform(mark) if own != again => Some((ArgId::new(mark as usize), own.width)),
            _ => None,
        });
        let is_input = |&buffer: &BufferId| {
            input.buffers[buffer].space == Space::Input && !self.pinned.contains(&input.buffers[buffer].name)
        };
        let buffers = own.buffers.iter().map(|buffer| input.buffer_named(&buffer.name).filter(is_input));
        Binding { arguments: arguments.collect(), buffers: buffers.collect() }
    }

    pub(super) fn warp(&self, input: &Interface) -> Warp {
        const MOST_WORK: u64 = 1 << 26;
        let mut warp = self.runner.warp(input);
        warp.budget = Budget::new(MOST_WORK, None);
        warp
    }

    pub(super) fn run(&self, domain: &mut dyn Domain) -> Ending {
        self.runner.drive(domain, self.max_steps)
    }
}
