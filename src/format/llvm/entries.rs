//! What the rest of warpcheck asks of a module: its functions as sources, alone or in pairs.

use super::read::{Function, Launch, Module, Refusal, Role};
use crate::kernel::{Callee, Calls, Interface, Observed, Processor, Returned, Source};

/// What a function is read for, when there is no second module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// To be written in another language. It has only pure operations.
    Translate,
    /// To be run or checked by itself.
    Run,
    /// To be compared with a listing for this processor, or with one of our own programs.
    Compare(Option<Processor>),
}

/// A refusal, and the module that it is about.
pub enum Refused {
    Before(Refusal),
    After(Refusal),
}

impl Function {
    fn into_source(self) -> Source {
        let Function { kernel, launch, doubt, traits } = self;
        let result = launch.result.map(|buffer| Returned {
            buffer,
            slot_bytes: 4 * launch.result_stride() as usize,
            parts: launch.result_parts(),
        });
        let callees = launch.callees.iter().map(|it| Callee {
            name: it.name.clone(),
            arguments: it.arguments,
            digests: it.globals,
        });
        let calls = launch.calls.map(|buffer| Calls { buffer, callees: callees.collect() });
        Source {
            is_declared: false,
            is_solitary: !launch.is_kernel && !traits.knows_lanes && !traits.has_atomics,
            observed: Observed { result, calls },
            excuse: doubt,
            ..kernel.into()
        }
    }
}

impl Module<'_> {
    /// The functions that can be called from outside. The others are checked as parts of these.
    pub fn entries(&self) -> Vec<&str> {
        self.definitions().filter(|name| !self.is_helper(name)).collect()
    }

    pub fn source(&self, name: &str, purpose: Use) -> Result<Source, Refusal> {
        let role = if matches!(purpose, Use::Compare(_)) { Role::Source } else { Role::Alone };
        self.function(name, role).map(Function::into_source)
    }

    /// A function that a compiler made of what `write_module` wrote for a kernel with this interface.
    pub fn output_of(&self, name: &str, kernel: &Interface) -> Result<Source, Refusal> {
        self.function(name, Role::Target(&Launch::of_kernel(kernel))).map(Function::into_source)
    }
}

/// A compiler's input and its output.
pub struct Pairs<'a> {
    before: Module<'a>,
    after: Module<'a>,
}

impl<'a> Pairs<'a> {
    pub fn new(mut before: Module<'a>, after: Module<'a>) -> Pairs<'a> {
        before.inherit_layout(&after);
        Pairs { before, after }
    }

    /// What `name` is called in the output. A module's only function may have been renamed.
    fn renamed<'n>(&'n self, name: &'n str) -> &'n str {
        let definitions = |module: &'n Module| module.definitions().take(2).collect::<Vec<_>>();
        match (&definitions(&self.before)[..], &definitions(&self.after)[..]) {
            ([_], [only]) => only,
            _ => name,
        }
    }

    /// The names that each get a verdict: all, or those that bear on the `wanted` function.
    pub fn names(&self, wanted: Option<&str>) -> Vec<String> {
        let is_covered = |name: &str| {
            self.before.is_helper(name) || (self.before.is_discardable(name) && !self.after.defines(self.renamed(name)))
        };
        let is_wanted = |name: &&str| wanted.map_or_else(|| !is_covered(name), |wanted| wanted == *name);
        self.before.definitions().filter(is_wanted).map(String::from).collect()
    }

    /// The source and the output. The output's interface starts with the source's.
    pub fn read(&self, name: &str) -> Result<[Source; 2], Refused> {
        let source = self.before.function(name, Role::Source).map_err(Refused::Before)?;
        let output = self.after.function(self.renamed(name), Role::Target(&source.launch)).map_err(Refused::After)?;
        Ok([source.into_source(), output.into_source()])
    }
}
