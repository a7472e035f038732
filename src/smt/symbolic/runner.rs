//! Runs a kernel or a machine program in any domain, through the step functions that all checks use.

use super::domain::Binding;
use crate::kernel::{ArgId, ArgValue, BufferId, Interface, Space};
use crate::machine::{Executable, Step};
use crate::reference::{Reference, Threads};
use crate::warp::{Domain, Ending, Trapped, Warp};

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Kernel(&'a Reference<'a>),
    Program(&'a dyn Executable),
}

/// Some code, and how it is launched on an input of the search.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub code: Code<'a>,
    /// The code's own interface, with the input's values in it.
    pub bind: &'a (dyn Fn(&Interface) -> Interface + Sync),
    pub warp: &'a (dyn Fn(&Interface) -> Warp + Sync),
    /// The arguments and buffers of the input whose values the user has fixed.
    pub pinned: &'a [&'a str],
    pub max_steps: u64,
}

impl Runner<'_> {
    /// Finds out where `bind` puts each argument, by giving each a value of its own, twice over.
    pub(super) fn binding(&self, input: &Interface) -> Binding {
        let marked = |base: u64| {
            let mut marked = input.clone();
            for (id, argument) in marked.arguments.iter_mut_enumerated() {
                if !matches!(argument.value, ArgValue::Pointer(_)) && !self.pinned.contains(&&*argument.name) {
                    argument.value = ArgValue::Uniform(base + id.index() as u64);
                }
            }
            (self.bind)(&marked)
        };
        let (own, again) = (marked(0), marked(1));
        let arguments = own.arguments.iter().zip(&again.arguments).map(|(own, again)| match own.value {
            ArgValue::Uniform(mark) if own != again => Some((ArgId::new(mark as usize), own.width)),
            _ => None,
        });
        let is_input = |&buffer: &BufferId| {
            input.buffers[buffer].space == Space::Input && !self.pinned.contains(&&*input.buffers[buffer].name)
        };
        let buffers = own.buffers.iter().map(|buffer| input.buffer_named(&buffer.name).filter(is_input));
        Binding { arguments: arguments.collect(), buffers: buffers.collect() }
    }

    pub(super) fn run(&self, domain: &mut dyn Domain) -> Ending {
        let ending = match self.code {
            Code::Kernel(reference) => {
                reference.start(domain).and_then(|threads| finish(reference, threads, domain, self.max_steps))
            }
            Code::Program(program) => run_program(program, domain, self.max_steps),
        };
        ending.unwrap_or_else(Ending::Trapped)
    }
}

/// Lets the lanes run on under the reference's fair schedule.
pub fn finish(reference: &Reference, mut threads: Threads, domain: &mut dyn Domain, max_steps: u64) -> Trapped<Ending> {
    let mut steps = 0;
    while steps < max_steps {
        match reference.round(&mut threads, domain)? {
            _ if threads.groups().is_empty() => return Ok(Ending::Finished),
            0 => return Ok(Ending::Stuck),
            taken => steps += taken,
        }
    }
    Ok(Ending::OutOfSteps)
}

fn run_program(program: &dyn Executable, domain: &mut dyn Domain, max_steps: u64) -> Trapped<Ending> {
    let mut execution = program.start(domain);
    for _ in 0..max_steps {
        match execution.step(domain)? {
            Step::Issued(..) => {}
            Step::Finished => return Ok(Ending::Finished),
            Step::Stuck => return Ok(Ending::Stuck),
        }
    }
    Ok(Ending::OutOfSteps)
}
