//! Writes kernels as PTX, for `ptxas` to compile.
//!
//! An entry's parameters are its global, input and constant buffers as pointers, in order, and then
//! its uniform arguments. Shared and private buffers become `.shared` and `.local` arrays. In one warp, a lane is `%tid.x`.
//! Subroutines stay functions, so that the listing has real calls. They share the kernel's registers,
//! which therefore travel in and out as one array.

mod compute;
mod effects;
mod values;

use std::fmt::Write;

use index_vec::{IndexVec, index_vec};

use self::values::{Class, Widths};
use super::LANES;
use crate::kernel::{
    ArgId, ArgKind, ArgValue, BlockId, BufferId, Kernel, LaunchValue, Operand, Reg, Space, Terminator,
};
use crate::lift::{Parameter, parameters};
use crate::transform::{Unsupported, callers_first, with_only_ids};

/// Appends one line of code.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.line(&line)
    }};
}
use emit;

/// Every later GPU accepts this target, but schedules its lanes as a Pascal would.
const HEADER: &str = ".version 7.8\n.target sm_61\n.address_size 64\n";

/// One module with an entry for each kernel. Their names have to differ.
pub fn write<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> Result<String, Unsupported> {
    let mut text = HEADER.to_string();
    for kernel in kernels {
        Writer::new(&*with_only_ids(kernel)?, &mut text)?.module()?;
    }
    Ok(text)
}

/// `name` as a PTX identifier.
pub fn symbol(name: &str) -> String {
    let word: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let is_legal = word.len() > usize::from(word.starts_with('_'))
        && !word.starts_with(|c: char| c.is_ascii_digit())
        && !matches!(&*word, "WARP_SZ" | "function_name" | "inlined_at");
    if is_legal { word } else { format!("k_{word}") }
}

struct Writer<'a> {
    kernel: &'a Kernel,
    symbol: String,
    widths: Widths,
    text: &'a mut String,
    /// The code of the function that is being written, which follows its declarations.
    body: String,
    /// Temporaries and inner labels so far, in that function.
    temporaries: usize,
    /// The variables that subroutines get, and how many of the first ones they give back.
    passed: Vec<(String, Class)>,
    returned: usize,
}

impl<'a> Writer<'a> {
    fn new(kernel: &'a Kernel, text: &'a mut String) -> Result<Writer<'a>, Unsupported> {
        let interface = &kernel.interface;
        if interface.lanes > LANES {
            return Err(Unsupported(format!("an NVIDIA warp has {LANES} lanes, not {}", interface.lanes)));
        }
        let (symbol, widths, body) = (symbol(&interface.name), Widths::of(kernel), String::new());
        Ok(Writer { kernel, symbol, widths, text, body, temporaries: 0, passed: Vec::new(), returned: 0 })
    }

    fn line(&mut self, line: &str) {
        // Writing to a string cannot fail.
        _ = writeln!(self.body, "    {line};");
    }

    fn module(mut self) -> Result<(), Unsupported> {
        let kernel = self.kernel;
        let routines = kernel.routines().map_err(|error| Unsupported(error.message))?;
        let mut members: IndexVec<BlockId, Vec<BlockId>> = index_vec![Vec::new(); kernel.blocks.len()];
        for (id, routine) in routines.iter_enumerated().filter_map(|(id, routine)| Some((id, (*routine)?))) {
            members[routine].push(id);
        }
        if kernel.has_calls() {
            self.choose_passed(&kernel.subroutine_registers(&routines));
            for &first in callers_first(kernel, &routines)?[1..].iter().rev() {
                let (input, output) = (array("in", self.passed.len()), array("out", self.returned));
                self.transfer("ld", "in", self.passed.len());
                emit!(self, "bra $b{}", first.index());
                self.function(&format!(".func ({output}) {}({input})", self.callee(first)), &members[first])?;
            }
        }
        let parameters = self.prologue().join(", ");
        self.function(&format!(".visible .entry {}({parameters})", self.symbol), &members[Kernel::ENTRY])
    }

    fn callee(&self, first: BlockId) -> String {
        format!("{}$b{}", self.symbol, first.index())
    }

    /// Subroutines get `registers`, the buffers and the arguments. They give back only the registers.
    fn choose_passed(&mut self, registers: &[Reg]) {
        let interface = &self.kernel.interface;
        self.passed = registers.iter().map(|&reg| self.register(reg)).collect();
        self.returned = self.passed.len();
        self.passed.extend(interface.buffers.indices().map(|id| (base(id), Class::B64)));
        let arguments: Vec<_> = interface.arguments.indices().map(|id| self.argument(id)).collect();
        self.passed.extend(arguments);
    }

    /// Loads or stores the first `count` passed variables.
    fn transfer(&mut self, verb: &str, array: &str, count: usize) {
        for slot in 0..count {
            let ((name, class), place) = (&self.passed[slot], format!("[${array}+{}]", 8 * slot));
            let (first, second) = if verb == "ld" { (name, &place) } else { (&place, name) };
            emit!(self, "{verb}.param.b{class} {first}, {second}");
        }
    }

    /// Sets up buffers, arguments and registers, and gives the entry's parameters.
    fn prologue(&mut self) -> Vec<String> {
        let interface = &self.kernel.interface;
        let mut declarations = Vec::new();
        for (position, parameter) in parameters(interface).enumerate() {
            let (name, class) = match parameter {
                Parameter::Buffer(id) => (base(id), Class::B64),
                Parameter::Argument(id) => self.argument(id),
            };
            emit!(self, "ld.param.u{class} {name}, [$p{position}]");
            declarations.push(format!(".param .u{class} $p{position}"));
        }
        for (id, buffer) in interface.buffers.iter_enumerated() {
            let (base, space) = (base(id), state_space(buffer.space));
            if buffer.space.starts_undefined() {
                emit!(
                    self,
                    ".{space} .align 8 .b8 $m{}[{}]",
                    id.index(),
                    buffer.bytes(interface.running_threads()).max(1)
                );
                emit!(self, "mov.u64 {base}, $m{}", id.index());
            } else {
                emit!(self, "cvta.to.global.u64 {base}, {base}");
            }
        }
        for (id, argument) in interface.arguments.iter_enumerated() {
            let ((name, class), width) = (self.argument(id), argument.width);
            let value = match (argument.kind, &argument.value) {
                (ArgKind::Launch(LaunchValue::ThreadId(axis)), _) => format!("%tid.{}", axis.letter()),
                (ArgKind::Launch(LaunchValue::GroupId(axis)), _) => format!("%ctaid.{}", axis.letter()),
                // `with_only_ids` has left no use of the other parts of the launch.
                (ArgKind::Launch(_), _) => continue,
                (_, ArgValue::Uniform(_)) => self.cut(name.clone(), width),
                (_, ArgValue::Pointer(buffer)) => self.unsigned(Operand::Address(*buffer), width),
                (_, ArgValue::PerLane(values)) => self.per_lane(values, width),
            };
            emit!(self, "mov.b{class} {name}, {value}");
        }
        for reg in self.kernel.registers.indices() {
            let (name, class) = self.register(reg);
            emit!(self, "mov.b{class} {name}, 0");
        }
        declarations
    }

    /// Picks each lane's own literal, since a parameter cannot differ between lanes.
    fn per_lane(&mut self, values: &[u64], width: u8) -> String {
        let (lane, mut picked) = (self.unsigned(Operand::Lane, 32), self.unsigned(0.into(), width));
        for (number, &value) in values.iter().enumerate().take(LANES as usize) {
            let (is_own, value) =
                (self.compare("eq.u32", &lane, &number.to_string()), self.unsigned(value.into(), width));
            picked = self.define(Class::holding(width), "selp.b", &[&value, &picked, &is_own]);
        }
        picked
    }

    fn function(&mut self, head: &str, blocks: &[BlockId]) -> Result<(), Unsupported> {
        for (position, &id) in blocks.iter().enumerate() {
            let block = &self.kernel.blocks[id];
            _ = writeln!(self.body, "$b{}: // {}", id.index(), block.name.escape_default());
            block.ops.iter().try_for_each(|op| self.op(op))?;
            self.terminator(&block.terminator, blocks.get(position + 1).copied());
        }
        let (interface, temporaries) = (&self.kernel.interface, std::mem::take(&mut self.temporaries));
        let (registers, arguments) = (self.kernel.registers.len(), interface.arguments.len());
        _ = writeln!(self.text, "\n{head}\n{{");
        for class in [32, 64] {
            let counts = [("r", registers), ("a", arguments), ("t", temporaries)];
            let families = counts.map(|(prefix, count)| format!("%{prefix}{class}_<{}>", count.max(1)));
            _ = writeln!(self.text, "    .reg .b{class} {};", families.join(", "));
        }
        _ = writeln!(self.text, "    .reg .b64 %m<{}>;", interface.buffers.len().max(1));
        _ = writeln!(self.text, "    .reg .pred %p<{}>;", temporaries.max(1));
        _ = writeln!(self.text, "{}}}", std::mem::take(&mut self.body));
        Ok(())
    }

    fn terminator(&mut self, terminator: &Terminator, following: Option<BlockId>) {
        let next = match *terminator {
            Terminator::Jump(next) => next,
            Terminator::Branch { condition, taken, not_taken } => {
                let holds = self.condition(condition);
                emit!(self, "@{holds} bra $b{}", taken.index());
                not_taken
            }
            Terminator::Switch { value, width, ref cases, default } => {
                self.switch(value, width, cases, default);
                default
            }
            Terminator::Call { callee, next } => {
                self.body += "    {\n";
                emit!(self, "{}", array("to", self.passed.len()));
                emit!(self, "{}", array("from", self.returned));
                self.transfer("st", "to", self.passed.len());
                emit!(self, "call ($from), {}, ($to)", self.callee(callee));
                self.transfer("ld", "from", self.returned);
                self.body += "    }\n";
                next
            }
            Terminator::Return => {
                self.transfer("st", "out", self.returned);
                return emit!(self, "ret");
            }
            Terminator::Exit => return emit!(self, "ret"),
        };
        if Some(next) != following {
            emit!(self, "bra $b{}", next.index());
        }
    }

    /// Sends the lanes that match a case to it. Small values go through a table.
    fn switch(&mut self, value: Operand, width: u8, cases: &[(u64, BlockId)], default: BlockId) {
        let (class, value) = (Class::holding(width), self.unsigned(value, width));
        let largest = cases.iter().map(|&(case, _)| case).max().unwrap_or(0);
        if class == Class::B32 && cases.len() >= 2 && largest < (4 * cases.len() as u64).min(256) {
            let target = |index| cases.iter().find(|&&(case, _)| case == index).map_or(default, |&(_, target)| target);
            let targets: Vec<String> = (0..=largest).map(|index| format!("$b{}", target(index).index())).collect();
            let (inside, index) =
                (self.compare("le.u32", &value, &largest.to_string()), self.define(class, "mov.b", &[&value]));
            emit!(self, "@!{inside} bra $b{}", default.index());
            emit!(self, "$table{}: .branchtargets {}", self.temporaries, targets.join(", "));
            return emit!(self, "brx.idx {index}, $table{}", self.temporaries);
        }
        for &(case, target) in cases {
            let matches = self.compare(&format!("eq.b{class}"), &value, &format!("{case:#x}"));
            emit!(self, "@{matches} bra $b{}", target.index());
        }
    }

    fn register(&self, reg: Reg) -> (String, Class) {
        let class = Class::holding(self.widths.of_register(reg));
        (format!("%r{class}_{}", reg.index()), class)
    }

    fn argument(&self, id: ArgId) -> (String, Class) {
        let class = Class::holding(self.kernel.interface.arguments[id].width);
        (format!("%a{class}_{}", id.index()), class)
    }
}

/// The variable that holds a buffer's address within its state space.
fn base(buffer: BufferId) -> String {
    format!("%m{}", buffer.index())
}

fn state_space(space: Space) -> &'static str {
    match space {
        Space::Shared => "shared",
        Space::Private => "local",
        Space::Global | Space::Input | Space::Constant => "global",
    }
}

fn array(name: &str, slots: usize) -> String {
    format!(".param .align 8 .b8 ${name}[{}]", 8 * slots.max(1))
}
