//! The thread block and the grid that a kernel runs in. A compiler's input and output share one launch, and every
//! reader gets its ids and sizes from here.

use super::{ArgKind, ArgValue, Argument, Interface, Kernel, Operand, limits};

/// What a launch has besides [`Interface::lanes`]. The block is one warp, laid out along x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The lanes of the hardware's wave, for code that can switch on more than were launched. Those have
    /// registers and private memory too.
    pub wave: u32,
    /// The most lanes that the code's target and attributes allow.
    pub most_lanes: u32,
    /// The blocks of the grid, along x. One of them runs.
    pub groups: u32,
}

impl Launch {
    /// The grid of a kernel that declares none.
    pub const GUESSED_GROUPS: u32 = 4;
}

impl Default for Launch {
    fn default() -> Launch {
        Launch { wave: 0, most_lanes: limits::LANES, groups: 1 }
    }
}

/// What the hardware does where a source language leaves that to it. A listing knows this, and its source is read
/// under the same rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    /// The lanes of a warp or a wave.
    pub wave: u32,
    /// How many neighbouring lanes `ds_bpermute` reaches.
    pub permute_reach: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

    pub fn letter(self) -> char {
        ['x', 'y', 'z'][self as usize]
    }
}

/// A number that a thread can ask of its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaunchValue {
    /// The thread's place in its block. [`Operand::Lane`] is its place in its warp.
    ThreadId(Axis),
    /// The threads of the block.
    BlockSize(Axis),
    /// The block's place in the grid.
    GroupId(Axis),
    /// The blocks of the grid.
    GridSize(Axis),
}

impl LaunchValue {
    fn name(self) -> String {
        let (stem, axis) = match self {
            LaunchValue::ThreadId(axis) => ("thread", axis),
            LaunchValue::BlockSize(axis) => ("threads", axis),
            LaunchValue::GroupId(axis) => ("group", axis),
            LaunchValue::GridSize(axis) => ("groups", axis),
        };
        format!("{stem}.{}", axis.letter())
    }
}

impl Interface {
    /// The operand that holds `value`, in 32 bits. It becomes an argument on first use, so that code which has been
    /// read once can run under any launch.
    pub(crate) fn launch_operand(&mut self, value: LaunchValue) -> Operand {
        // Which block runs is an input like any other.
        let is_input = value == LaunchValue::GroupId(Axis::X) && self.launch.groups > 1;
        let kind = if is_input { ArgKind::Group } else { ArgKind::Launch(value) };
        if let Some(known) = self.arguments.position(|argument| argument.kind == kind) {
            return Operand::Arg(known);
        }
        let width = if is_input { self.launch.groups.ilog2() as u8 } else { 32 };
        let example = match value {
            LaunchValue::ThreadId(_) => ArgValue::PerLane(Vec::new()),
            _ => ArgValue::Uniform(0),
        };
        let name = self.unused_argument_name(&value.name());
        Operand::Arg(self.arguments.push(Argument { kind, ..Argument::new(name, width, example) }))
    }

    /// What `value` is in `lane`.
    pub(crate) fn launch_value(&self, value: LaunchValue, lane: u32) -> u64 {
        u64::from(match value {
            LaunchValue::ThreadId(Axis::X) => lane,
            LaunchValue::BlockSize(Axis::X) => self.lanes,
            LaunchValue::GridSize(Axis::X) => self.launch.groups,
            LaunchValue::ThreadId(_) | LaunchValue::GroupId(_) => 0,
            LaunchValue::BlockSize(_) | LaunchValue::GridSize(_) => 1,
        })
    }

    /// Its lanes, or the `chosen` ones if it can have that many.
    pub(crate) fn launched_with(&self, chosen: Option<u32>) -> Result<u32, String> {
        match chosen {
            Some(lanes) if lanes > self.launch.most_lanes => {
                Err(format!("it runs on at most {} lanes, not {lanes}", self.launch.most_lanes))
            }
            _ => Ok(chosen.unwrap_or(self.lanes)),
        }
    }

    /// The lanes that have registers and private memory.
    pub(crate) fn hardware_lanes(&self) -> u32 {
        self.lanes.max(self.launch.wave)
    }
}

impl Kernel {
    /// Writes the launch into the code, for languages that cannot ask for it.
    pub(crate) fn fix_launch(&mut self) {
        let old = self.interface.clone();
        self.interface.arguments.clear();
        let mut replacements = Vec::new();
        for argument in &old.arguments {
            replacements.push(match argument.kind {
                ArgKind::Launch(LaunchValue::ThreadId(Axis::X)) => Operand::Lane,
                ArgKind::Launch(value) => Operand::Imm(old.launch_value(value, 0)),
                _ => Operand::Arg(self.interface.arguments.push(argument.clone())),
            });
        }
        for block in &mut self.blocks {
            let in_operations = block.ops.iter_mut().flat_map(|op| op.operands_mut());
            for operand in in_operations.chain(block.terminator.condition_mut()) {
                if let Operand::Arg(id) = *operand {
                    *operand = replacements[id.index()];
                }
            }
        }
    }
}
