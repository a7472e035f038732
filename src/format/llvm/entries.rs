//! What the rest of warpcheck asks of a module: its functions as sources, alone or in pairs.

use super::read::{Module, Role, store_first_difference};
use crate::format::reading::{Refusal, Use};
use crate::kernel::{Asked, Interface, Operand, Source};

/// A refusal, and the module that it is about.
#[derive(Debug)]
pub enum Refused {
    Before(Refusal),
    After(Refusal),
}

impl Module<'_> {
    /// The functions that can be called from outside. The others are checked as parts of these.
    pub fn entries(&self) -> Vec<&str> {
        self.definitions().filter(|name| !self.is_helper(name)).collect()
    }

    /// Where the user gives a launch, only the kernels among `names` are meant, if there are any.
    pub fn launchable<N: AsRef<str>>(&self, mut names: Vec<N>, asked: &Asked) -> Vec<N> {
        if (asked.threads.is_some() || asked.groups.is_some()) && names.iter().any(|name| self.is_kernel(name.as_ref()))
        {
            names.retain(|name| !self.defines(name.as_ref()) || self.is_kernel(name.as_ref()));
        }
        names
    }

    pub fn source(&self, name: &str, purpose: Use) -> Result<Source, Refusal> {
        Ok(self.function(name, Role::Alone(purpose))?.source)
    }

    /// A function that a compiler made of what `write_module` wrote for a kernel with this interface.
    pub fn output_of(&self, name: &str, kernel: &Interface) -> Result<Source, Refusal> {
        Ok(self.function(name, Role::Written(kernel))?.source)
    }
}

/// A compiler's input and its output.
pub struct Pairs<'a> {
    before: Module<'a>,
    after: Module<'a>,
    asked: Asked,
}

impl<'a> Pairs<'a> {
    pub fn new(mut before: Module<'a>, after: Module<'a>, asked: Asked) -> Pairs<'a> {
        before.inherit_target(&after);
        Pairs { before, after, asked }
    }

    /// What `name` is called in the output. A module's only function may have been renamed.
    fn renamed<'n>(&'n self, name: &'n str) -> &'n str {
        let definitions = |module: &'n Module| module.definitions().take(2).collect::<Vec<_>>();
        match (&definitions(&self.before)[..], &definitions(&self.after)[..]) {
            ([_], [only]) => only,
            _ => name,
        }
    }

    /// Whether a function needs no verdict of its own. A pass may fit it to its callers, or delete it.
    fn is_covered(&self, name: &str) -> bool {
        let renamed = self.renamed(name);
        self.before.is_helper(name)
            || (self.before.is_discardable(name) && (!self.after.defines(renamed) || self.after.is_helper(renamed)))
    }

    /// The names that each get a verdict: all, or those that bear on the `wanted` function. An exported global whose
    /// definition has changed is among them, as `@name`.
    pub fn names(&self, wanted: Option<&str>) -> Vec<String> {
        let is_wanted = |name: &&str| wanted.map_or_else(|| !self.is_covered(name), |wanted| wanted == *name);
        let mut names: Vec<String> = self.before.definitions().filter(is_wanted).map(String::from).collect();
        let reached = wanted.map(|wanted| self.before.reached_from(wanted.strip_prefix('@').unwrap_or(wanted)));
        for global in self.before.changed_globals(&self.after) {
            if reached.as_ref().is_none_or(|reached| reached.contains(&global)) {
                names.push(format!("@{global}"));
            }
        }
        self.before.launchable(names, &self.asked)
    }

    /// The source and the output. The output's interface starts with the source's.
    pub fn read(&self, name: &str) -> Result<[Source; 2], Refused> {
        if let Some(global) = name.strip_prefix('@')
            && !self.before.defines(name)
        {
            return self.read_first_values(global);
        }
        let renamed = self.renamed(name);
        let source = self.before.function(name, Role::Before(&self.after, renamed)).map_err(Refused::Before)?;
        let output = self.after.function(renamed, Role::After(&source.convention)).map_err(Refused::After)?;
        let unmatched = source.convention.unmatched_failure(&output.convention);
        let mut sides = [source.source, output.source];
        if let Some(fails) = unmatched {
            let ops = sides.iter_mut().flat_map(|side| &mut side.kernel.blocks).flat_map(|block| &mut block.ops);
            for operand in ops.flat_map(|op| op.operands_mut()).filter(|operand| **operand == Operand::Arg(fails)) {
                *operand = Operand::Imm(0);
            }
        }
        Ok(sides)
    }

    fn read_first_values(&self, name: &str) -> Result<[Source; 2], Refused> {
        let source = self.before.first_value(name, Role::Before(&self.after, ""), None).map_err(Refused::Before)?;
        let output = self.after.first_value(name, Role::After(&source.convention), Some(&self.before));
        let mut sides = [source.source, output.map_err(Refused::After)?.source];
        let [ours, theirs] = sides.each_mut().map(|side| &mut side.kernel.interface.buffers.raw[0]);
        store_first_difference(ours, theirs);
        Ok(sides)
    }
}
