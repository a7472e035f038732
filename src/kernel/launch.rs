//! The thread block and the grid that a kernel runs in. A compiler's input and output share one launch, and every
//! reader gets its ids and sizes from here.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Action, ArgKind, ArgValue, Argument, Barrier, Company, Interface, Kernel, OpKind, Operand, Size, limits};

/// Sizes along x, y and z. None is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dimensions(pub [u32; 3]);

impl Default for Dimensions {
    fn default() -> Dimensions {
        Dimensions::ONE
    }
}

impl Dimensions {
    pub const ONE: Dimensions = Dimensions([1; 3]);

    pub fn along_x(size: u32) -> Dimensions {
        Dimensions([size, 1, 1])
    }

    pub fn count(self) -> u64 {
        self.0.iter().fold(1, |all, &size| all.saturating_mul(size.into()))
    }

    /// The place of number `index`, where x counts fastest.
    pub fn place(self, index: u64) -> [u32; 3] {
        let [x, y, _] = self.0.map(u64::from);
        if index < x {
            return [index as u32, 0, 0];
        }
        [index % x, index / x % y, index / x / y].map(|id| id as u32)
    }

    /// A place in it: `3`, or `(3, 2)` if it has rows.
    pub(crate) fn name_of(self, [x, y, z]: [u32; 3]) -> String {
        match self.0 {
            [_, 1, 1] => x.to_string(),
            [_, _, 1] => format!("({x}, {y})"),
            _ => format!("({x}, {y}, {z})"),
        }
    }
}

/// `X`, `X,Y` or `X,Y,Z`.
impl FromStr for Dimensions {
    type Err = String;

    fn from_str(text: &str) -> Result<Dimensions, String> {
        let mut sizes = Dimensions::ONE;
        for (axis, part) in text.split(',').enumerate() {
            match (sizes.0.get_mut(axis), part.trim().parse()) {
                (Some(size), Ok(parsed @ 1..=0x7fff_ffff)) => *size = parsed,
                _ => return Err("give X, X,Y or X,Y,Z, each from 1 to 2147483647".into()),
            }
        }
        Ok(sizes)
    }
}

impl fmt::Display for Dimensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x},{y}"),
            [x, y, z] => write!(f, "{x},{y},{z}"),
        }
    }
}

/// What a launch has besides [`Interface::lanes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The lanes of the hardware's wave, for code that can switch on more than were launched. Those have
    /// registers and private memory too.
    pub wave: u32,
    /// The most lanes in a warp that the code's target and attributes allow.
    pub most_lanes: u32,
    /// The most threads in a block. It is 0 for a function that is no kernel, which runs as one warp.
    pub most_threads: u32,
    /// The block that the code declares.
    pub required: Option<Dimensions>,
    /// The threads of a block. `None` is one warp, laid out along x.
    pub block: Option<Dimensions>,
    pub grid: Dimensions,
    /// Whether several blocks of the grid run side by side. If not, one does, and its number is an input.
    pub runs_grid: bool,
    /// Whether the code may wait for all blocks of the grid, as after a cooperative launch.
    pub is_cooperative: bool,
    /// Whether it is a shader whose lanes need not meet again after they have diverged.
    pub leaves_meetings_open: bool,
    /// The size of dynamic shared memory. `None` is as much as the code needs.
    pub shared_bytes: Option<u64>,
}

impl Launch {
    /// The grid of a kernel that declares none, along each axis that it asks about.
    pub const GUESSED_GROUPS: u32 = 4;

    /// That of code which declares no grid.
    pub fn with_guessed_grid() -> Launch {
        Launch { grid: Dimensions::along_x(Launch::GUESSED_GROUPS), ..Launch::default() }
    }

    /// Takes on what a listing declares of its block.
    pub fn limit_block(&mut self, required: Option<Dimensions>, most_threads: Option<u64>) {
        self.required = self.required.or(required);
        self.most_threads = most_threads.unwrap_or(u64::MAX).min(self.most_threads.into()) as u32;
    }

    /// How many blocks run. A few show a race between blocks as well as all would.
    pub fn running_groups(&self) -> u32 {
        if !self.runs_grid {
            return 1;
        }
        let most = match self.block.map_or(0, Dimensions::count) {
            ..=32 => 8,
            33..=512 => 4,
            _ => 3,
        };
        self.grid.count().min(most) as u32
    }

    /// The place in the grid of the `nth` block that runs: the first two, the start of the next row, and the last.
    pub fn running_group(&self, nth: u32) -> [u32; 3] {
        let (all, running) = (self.grid.count(), u64::from(self.running_groups()));
        let row = u64::from(self.grid.0[0]);
        match u64::from(nth) {
            nth if nth + 1 == running => self.grid.0.map(|size| size - 1),
            2 if (2..all - 1).contains(&row) => self.grid.place(row),
            nth => self.grid.place(nth),
        }
    }
}

impl Default for Launch {
    fn default() -> Launch {
        Launch {
            wave: 0,
            most_lanes: limits::LANES,
            most_threads: limits::THREADS,
            required: None,
            block: None,
            grid: Dimensions::ONE,
            runs_grid: false,
            is_cooperative: false,
            leaves_meetings_open: false,
            shared_bytes: None,
        }
    }
}

/// What the user says of the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Asked {
    pub lanes: Option<u32>,
    pub threads: Option<Dimensions>,
    pub groups: Option<Dimensions>,
    pub shared_bytes: Option<u64>,
}

impl Asked {
    /// Whether it leaves the block to the code, or to a guess.
    pub fn is_open(&self) -> bool {
        self.lanes.is_none() && self.threads.is_none()
    }
}

/// Which of the running warps one is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seat {
    /// Among the blocks that run.
    pub group: u32,
    /// Within its block.
    pub warp: u32,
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
    /// The warp's number in its block.
    WarpId,
    /// A number that no other running thread has, counted from 0.
    ThreadNumber,
}

impl LaunchValue {
    pub fn all() -> impl Iterator<Item = LaunchValue> {
        use LaunchValue::*;
        let by_axis = [ThreadId, BlockSize, GroupId, GridSize].into_iter().flat_map(|value| Axis::ALL.map(value));
        by_axis.chain([WarpId, ThreadNumber])
    }

    pub fn name(self) -> String {
        let (stem, axis) = match self {
            LaunchValue::ThreadId(axis) => ("thread", axis),
            LaunchValue::BlockSize(axis) => ("threads", axis),
            LaunchValue::GroupId(axis) => ("group", axis),
            LaunchValue::GridSize(axis) => ("groups", axis),
            LaunchValue::WarpId => return "warp".into(),
            LaunchValue::ThreadNumber => return "thread".into(),
        };
        format!("{stem}.{}", axis.letter())
    }

    /// The argument that holds it.
    pub fn argument(self, name: impl Into<super::Name>) -> Argument {
        let example = match self {
            LaunchValue::ThreadId(_) | LaunchValue::ThreadNumber => ArgValue::PerLane(Vec::new()),
            _ => ArgValue::Uniform(0),
        };
        Argument { kind: ArgKind::Launch(self), ..Argument::new(name, 32, example) }
    }
}

impl Interface {
    /// The operand that holds `value`, in 32 bits. It becomes an argument on first use, so that code which has been
    /// read once can run under any launch.
    pub(crate) fn launch_operand(&mut self, value: LaunchValue) -> Operand {
        let mut argument = value.argument(self.unused_argument_name(&value.name()));
        // Which block runs is an input like any other.
        if let LaunchValue::GroupId(axis) = value
            && !self.launch.runs_grid
            && self.launch.grid.0[0] > 1
        {
            self.launch.grid.0[axis as usize] = Launch::GUESSED_GROUPS;
            (argument.kind, argument.width) = (ArgKind::Group(axis), Launch::GUESSED_GROUPS.ilog2() as u8);
        }
        let known = self.arguments.position(|other| other.kind == argument.kind);
        Operand::Arg(known.unwrap_or_else(|| self.arguments.push(argument)))
    }

    /// The part of the launch that `argument` holds, unless it is an input.
    pub(crate) fn launch_value_in(&self, argument: &Argument) -> Option<LaunchValue> {
        match argument.kind {
            ArgKind::Launch(value) => Some(value),
            ArgKind::Group(axis) if self.launch.runs_grid => Some(LaunchValue::GroupId(axis)),
            _ => None,
        }
    }

    /// What `value` is in `lane` of the warp at `seat`.
    pub(crate) fn launch_value(&self, value: LaunchValue, seat: Seat, lane: u32) -> u32 {
        let in_block = seat.warp * self.lanes + lane;
        match (value, self.launch.block) {
            (LaunchValue::ThreadId(axis), None) => [lane, 0, 0][axis as usize],
            (LaunchValue::ThreadId(axis), Some(block)) => block.place(in_block.into())[axis as usize],
            (LaunchValue::BlockSize(axis), _) => self.block().0[axis as usize],
            (LaunchValue::GroupId(_), _) if !self.launch.runs_grid => 0,
            (LaunchValue::GroupId(axis), _) => self.launch.running_group(seat.group)[axis as usize],
            (LaunchValue::GridSize(axis), _) => self.launch.grid.0[axis as usize],
            (LaunchValue::WarpId, _) => seat.warp,
            (LaunchValue::ThreadNumber, _) => seat.group * self.threads() + in_block,
        }
    }

    pub(crate) fn block(&self) -> Dimensions {
        self.launch.block.unwrap_or(Dimensions::along_x(self.lanes))
    }

    /// The threads of one block.
    pub(crate) fn threads(&self) -> u32 {
        self.launch.block.map_or(self.lanes, |block| block.count().min(limits::THREADS.into()) as u32)
    }

    /// The warps of one block. The last may have fewer lanes.
    pub(crate) fn warps(&self) -> u32 {
        self.launch.block.map_or(1, |_| self.threads().div_ceil(self.lanes.max(1)))
    }

    pub(crate) fn running_warps(&self) -> u32 {
        self.warps() * self.launch.running_groups()
    }

    pub(crate) fn running_threads(&self) -> u32 {
        self.threads() * self.launch.running_groups()
    }

    /// The lanes that have registers and private memory.
    pub(crate) fn hardware_lanes(&self) -> u32 {
        self.lanes.max(self.launch.wave)
    }

    /// Gives it a block of `threads`, whose warps have as many lanes as it has now.
    pub(crate) fn set_block(&mut self, threads: Dimensions) {
        self.lanes = u64::from(self.lanes).min(threads.count()) as u32;
        self.launch.block = Some(threads);
    }

    /// The same, as one warp of `lanes` in one block.
    pub(crate) fn on_one_warp(&self, lanes: u32) -> Interface {
        Interface { lanes, launch: Launch { block: None, runs_grid: false, ..self.launch }, ..self.clone() }
    }

    /// Launches it as the user asks, and else as it declares. An error says why it cannot be.
    pub(crate) fn launch_as(&mut self, asked: &Asked) -> Result<(), String> {
        let Launch { most_lanes, most_threads, required, block, .. } = self.launch;
        match asked.lanes {
            Some(lanes) if lanes > most_lanes => {
                return Err(format!("it runs on at most {most_lanes} lanes, not {lanes}"));
            }
            Some(lanes) => self.lanes = lanes,
            None => {}
        }
        if most_threads == 0 && (asked.threads.is_some() || asked.groups.is_some()) {
            return Err("it is no kernel, and so takes neither --threads nor --groups".into());
        }
        match (asked.threads, required) {
            (Some(threads), Some(required)) if threads != required => {
                return Err(format!("it requires a block of {required} threads, not {threads}"));
            }
            (Some(threads), _) if threads.count() > most_threads.into() => {
                return Err(format!("it runs on at most {most_threads} threads, not {}", threads.count()));
            }
            _ => {}
        }
        let declared = if asked.lanes.is_some() { block } else { required.or(block) };
        if let Some(threads) = asked.threads.or(declared) {
            self.set_block(threads);
        }
        // Blocks that are left out would be waited for.
        let cooperative = self.launch.is_cooperative.then_some(Dimensions::ONE);
        if let Some(groups) = asked.groups.or(cooperative) {
            (self.launch.grid, self.launch.runs_grid) = (groups, true);
        }
        self.size_shared_memory(asked.shared_bytes);
        self.verify().map_err(|error| format!("with this launch, {error}"))
    }

    /// Gives dynamic shared memory the size that the user asks for, which can then be overrun.
    pub(crate) fn size_shared_memory(&mut self, bytes: Option<u64>) {
        self.launch.shared_bytes = bytes;
        for buffer in &mut self.buffers {
            if let (Some(bytes), Some(before)) = (bytes, buffer.placement.dynamic_from) {
                (buffer.size, buffer.placement.sparse) = (Size::Bytes(before + bytes), None);
            }
        }
    }
}

impl Kernel {
    /// Launches a kernel that declares its input as the user asks.
    pub(crate) fn launch_as(&mut self, asked: &Asked) -> Result<(), String> {
        // In a kernel that was written for one warp, `barrier` is a sync of all lanes.
        if self.interface.launch.block.is_none() && asked.threads.is_some() {
            for op in self.blocks.iter_mut().flat_map(|block| &mut block.ops) {
                if op.kind == OpKind::Sync(Operand::Imm(u64::MAX)) {
                    op.kind = Barrier::new(Action::Sync, Company::Any).plain_op().kind;
                }
            }
        }
        self.interface.launch_as(asked)
    }

    /// Writes the launch of a single warp into the code, which then needs no words for it.
    pub(crate) fn fix_launch(&mut self) {
        if self.interface.launch.block.is_some() || self.interface.launch.runs_grid {
            return;
        }
        let old = self.interface.clone();
        self.interface.arguments.clear();
        let mut replacements = Vec::new();
        for argument in &old.arguments {
            replacements.push(match argument.kind {
                ArgKind::Launch(LaunchValue::ThreadId(Axis::X) | LaunchValue::ThreadNumber) => Operand::Lane,
                ArgKind::Launch(value) => Operand::Imm(old.launch_value(value, Seat::default(), 0).into()),
                _ => Operand::Arg(self.interface.arguments.push(argument.clone())),
            });
        }
        self.replace_operands(
            |operand| if let Operand::Arg(id) = operand { replacements[id.index()] } else { operand },
        );
    }

    pub(crate) fn replace_operands(&mut self, replacement: impl Fn(Operand) -> Operand) {
        for block in &mut self.blocks {
            let in_operations = block.ops.iter_mut().flat_map(|op| op.operands_mut());
            for operand in in_operations.chain(block.terminator.condition_mut()) {
                *operand = replacement(*operand);
            }
        }
    }
}
