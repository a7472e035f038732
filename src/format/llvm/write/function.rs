//! One function: its signature, blocks, phis and terminators.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};

use super::operations::verify_writable;
use super::{Parameter, Target, identifier, parameters, ssa};
use crate::analysis::{Cfg, Liveness};
use crate::kernel::LaunchValue::{GroupId, ThreadId};
use crate::kernel::{
    ArgId, ArgKind, ArgValue, BlockId, BufferId, Kernel, Name, OpKind, Operand, Reg, Space, Terminator, low_bits,
};
use crate::transform::{Calls, Unsupported, prepare, with_only_ids};
use crate::warp::scalar::signed;

/// An integer in the IR. It prints with its type.
#[derive(Clone)]
pub struct Int {
    pub text: SmolStr,
    pub width: u8,
    pub literal: Option<u64>,
}

impl Int {
    pub fn literal(bits: u64, width: u8) -> Int {
        let bits = bits & low_bits(width);
        let text =
            if width == 1 { format_smolstr!("{}", bits == 1) } else { format_smolstr!("{}", signed(bits, width)) };
        Int { text, width, literal: Some(bits) }
    }

    pub fn named(text: impl Into<SmolStr>, width: u8) -> Int {
        Int { text: text.into(), width, literal: None }
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {}", self.width, self.text)
    }
}

pub struct Writer<'a> {
    pub kernel: &'a Kernel,
    pub target: Target,
    /// Each buffer's pointer, with its type.
    pub pointers: IndexVec<BufferId, String>,
    /// What each register holds at this point.
    pub values: FxHashMap<Reg, Int>,
    /// What the next values are named after.
    pub stem: Name,
    arguments: IndexVec<ArgId, Int>,
    lane: Int,
    declarations: &'a mut BTreeSet<String>,
    /// For each local name in use, the last number that was put after it.
    names: FxHashMap<SmolStr, u32>,
    body: String,
}

impl Writer<'_> {
    /// A local name that is not in use, with its `%`.
    fn fresh(&mut self, stem: &str) -> SmolStr {
        let stem = if stem.is_empty() || stem.contains('\0') { "v" } else { stem };
        let mut name = SmolStr::from(stem);
        while self.names.contains_key(&name) {
            let count = self.names.entry(stem.into()).or_default();
            *count += 1;
            name = format_smolstr!("{stem}.{count}");
        }
        self.names.insert(name.clone(), 0);
        format_smolstr!("%{}", identifier(&name))
    }

    pub fn statement(&mut self, instruction: fmt::Arguments) {
        _ = writeln!(self.body, "  {instruction}");
    }

    /// Writes an instruction, and gives the name of its result.
    pub fn define(&mut self, instruction: fmt::Arguments) -> SmolStr {
        let name = self.fresh(&self.stem.clone());
        self.statement(format_args!("{name} = {instruction}"));
        name
    }

    pub fn int(&mut self, width: u8, instruction: fmt::Arguments) -> Int {
        Int::named(self.define(instruction), width)
    }

    /// Declares `callee`, and gives the text of a call to it. Each argument is a type, a space and a value.
    pub fn call_text(&mut self, result: &str, callee: &str, args: &[&dyn fmt::Display]) -> String {
        let args: Vec<String> = args.iter().map(ToString::to_string).collect();
        let types: Vec<&str> = args.iter().filter_map(|arg| arg.split(' ').next()).collect();
        // LLVM knows the attributes of its intrinsics, but for those that are newer than it is.
        let attributes = match callee {
            "warpcheck.lane" => " nounwind readnone willreturn",
            "warpcheck.sync" => " convergent nounwind",
            "llvm.nvvm.activemask" => " convergent inaccessiblememonly nounwind",
            _ if callee.starts_with("warpcheck.") => " convergent inaccessiblememonly nounwind willreturn",
            _ => "",
        };
        self.declarations.insert(format!("declare {result} @{callee}({}){attributes}", types.join(", ")));
        format!("call {result} @{callee}({})", args.join(", "))
    }

    pub fn call(&mut self, width: u8, callee: &str, args: &[&dyn fmt::Display]) -> Int {
        let call = self.call_text(&format!("i{width}"), callee, args);
        self.int(width, format_args!("{call}"))
    }

    /// `value` cut or zero-extended.
    pub fn resize(&mut self, value: Int, width: u8) -> Int {
        match value.literal {
            _ if value.width == width => value,
            Some(bits) => Int::literal(bits, width),
            None => {
                let cast = if width < value.width { "trunc" } else { "zext" };
                self.int(width, format_args!("{cast} {value} to i{width}"))
            }
        }
    }

    /// `operand` at the width that it has anyway.
    pub fn whole(&mut self, operand: Operand) -> Int {
        match operand {
            Operand::Reg(reg) => self.values.get(&reg).cloned().unwrap_or(Int::literal(0, 1)),
            Operand::Arg(argument) => self.arguments[argument].clone(),
            Operand::Lane => self.lane.clone(),
            Operand::Imm(bits) => Int::literal(
                bits,
                if bits < 2 {
                    1
                } else if bits >> 32 == 0 {
                    32
                } else {
                    64
                },
            ),
            Operand::Address(buffer) => self.address(buffer),
            Operand::Undef => Int::named("undef", 64),
            Operand::Poison | Operand::Warp(_) | Operand::Pred(_) => Int::named("poison", 64),
        }
    }

    pub fn operand(&mut self, operand: Operand, width: u8) -> Int {
        let whole = self.whole(operand);
        self.resize(whole, width)
    }

    pub fn condition(&mut self, operand: Operand) -> Int {
        match self.whole(operand) {
            value if value.width == 1 => value,
            Int { literal: Some(bits), .. } => Int::literal((bits != 0).into(), 1),
            value => self.int(1, format_args!("icmp ne {value}, 0")),
        }
    }

    fn address(&mut self, buffer: BufferId) -> Int {
        let mut pointer = self.pointers[buffer].clone();
        if pointer.starts_with("ptr addrspace") {
            pointer = format!("ptr {}", self.define(format_args!("addrspacecast {pointer} to ptr")));
        }
        self.int(64, format_args!("ptrtoint {pointer} to i64"))
    }

    /// A thread's or a group's id. Nothing reads the other parts of the launch any more.
    fn id(&mut self, kind: ArgKind) -> Int {
        let (stem, axis) = match (kind, self.target) {
            (ArgKind::Launch(ThreadId(axis)), Target::Amdgcn) => ("amdgcn.workitem.id", axis),
            (ArgKind::Launch(GroupId(axis)), Target::Amdgcn) => ("amdgcn.workgroup.id", axis),
            (ArgKind::Launch(ThreadId(axis)), _) => ("nvvm.read.ptx.sreg.tid", axis),
            (ArgKind::Launch(GroupId(axis)), _) => ("nvvm.read.ptx.sreg.ctaid", axis),
            _ => return Int::literal(0, 32),
        };
        self.call(32, &format!("llvm.{stem}.{}", axis.letter()), &[])
    }

    /// Names the buffers and arguments. Gives the globals that they need, and the function's first line.
    fn prologue(&mut self, function: &str) -> String {
        let (interface, target) = (&self.kernel.interface, self.target);
        let mut text = String::new();
        let global = |kind: &str, number: usize| format!("@{}", identifier(&format!("{function}.{kind}{number}")));
        for (id, buffer) in interface.buffers.iter_enumerated() {
            let (space, bytes) = (target.address_space(buffer.space), buffer.bytes(interface.running_threads()));
            let is_shared = buffer.space == Space::Shared;
            let name = if is_shared { global("shared", id.index()).into() } else { self.fresh(&buffer.name) };
            if is_shared {
                _ = writeln!(text, "{name} = internal{space} global [{bytes} x i8] undef, align 8");
            } else if buffer.space == Space::Private {
                let comma = if space.is_empty() { "" } else { "," };
                self.statement(format_args!("{name} = alloca [{bytes} x i8], align 8{comma}{space}"));
            }
            self.pointers.push(format!("ptr{space} {name}"));
        }
        self.stem = "lane".into();
        let lane = match target {
            Target::Amdgcn => "llvm.amdgcn.workitem.id.x",
            Target::Nvptx => "llvm.nvvm.read.ptx.sreg.tid.x",
            Target::None => "warpcheck.lane",
        };
        self.lane = self.call(32, lane, &[]);
        for (id, argument) in interface.arguments.iter_enumerated() {
            self.stem = argument.name.clone();
            let value = match &argument.value {
                _ if matches!(argument.kind, ArgKind::Launch(_)) => self.id(argument.kind),
                ArgValue::Uniform(_) => Int::named(self.fresh(&argument.name), argument.width),
                ArgValue::Pointer(buffer) => self.address(*buffer),
                ArgValue::PerLane(values) => {
                    let (table, space) = (global("table", id.index()), target.address_space(Space::Constant));
                    let entry = |lane| Int::literal(values.get(lane).copied().unwrap_or(0), 64).to_string();
                    let entries = (0..64).map(entry).collect::<Vec<_>>().join(", ");
                    _ = writeln!(text, "{table} = internal{space} constant [64 x i64] [{entries}]");
                    let lane = self.lane.clone();
                    let slot = self.define(format_args!("getelementptr i64, ptr{space} {table}, {lane}"));
                    let value = self.int(64, format_args!("load i64, ptr{space} {slot}"));
                    self.resize(value, argument.width)
                }
            };
            self.arguments.push(value);
        }
        let spell = |parameter| match parameter {
            Parameter::Buffer(buffer) => self.pointers[buffer].clone(),
            Parameter::Argument(argument) => self.arguments[argument].to_string(),
        };
        let convention = match target {
            Target::Amdgcn => "amdgpu_kernel ",
            Target::Nvptx => "ptx_kernel ",
            Target::None => "",
        };
        let parameters = parameters(interface).map(spell).collect::<Vec<_>>().join(", ");
        text + &format!("define {convention}void @{}({parameters}) convergent {{\n", identifier(function))
    }

    fn terminator(&mut self, terminator: &Terminator, labels: &IndexVec<BlockId, SmolStr>) {
        match *terminator {
            Terminator::Jump(next) => self.statement(format_args!("br label {}", labels[next])),
            Terminator::Branch { condition, taken, not_taken } => {
                let condition = self.condition(condition);
                self.statement(format_args!("br {condition}, label {}, label {}", labels[taken], labels[not_taken]));
            }
            Terminator::Switch { value, width, ref cases, default } => {
                let value = self.operand(value, width);
                let case = |&(case, to): &(u64, _)| format!(" {}, label {}", Int::literal(case, width), labels[to]);
                let cases: String = cases.iter().map(case).collect();
                self.statement(format_args!("switch {value}, label {} [{cases} ]", labels[default]));
            }
            _ => self.statement(format_args!("ret void")),
        }
    }
}

/// The same kernel with no calls, no case listed twice, and no edge to the entry.
fn normalized(kernel: &Kernel) -> Result<Kernel, Unsupported> {
    let mut kernel = if kernel.has_calls() { prepare(kernel, Calls::Inline)? } else { kernel.clone() };
    for block in &mut kernel.blocks {
        block.ops.retain(|op| !matches!(op.kind, OpKind::Mark(_)));
        if let Terminator::Switch { cases, .. } = &mut block.terminator {
            let mut seen = FxHashSet::default();
            cases.retain(|&(case, _)| seen.insert(case));
        }
    }
    if kernel.blocks.iter().any(|block| block.terminator.successors().any(|next| next == Kernel::ENTRY)) {
        kernel.add_block("start", Vec::new(), Terminator::Jump(Kernel::ENTRY));
        kernel.blocks.raw.rotate_right(1);
        kernel.blocks.iter_mut().for_each(|block| block.terminator.rename(|id| id + 1));
    }
    Ok(kernel)
}

pub fn write(
    name: &str,
    kernel: &Kernel,
    target: Target,
    declarations: &mut BTreeSet<String>,
) -> Result<String, Unsupported> {
    let kernel = &normalized(&*with_only_ids(kernel)?)?;
    kernel.ops().try_for_each(|op| verify_writable(op, target))?;
    let (cfg, liveness) = (Cfg::of(kernel), Liveness::of(kernel));
    let (phis, widths) = (ssa::place_phis(kernel, &cfg, &liveness), ssa::register_widths(kernel));
    let mut writer = Writer {
        kernel,
        target,
        pointers: IndexVec::new(),
        values: FxHashMap::default(),
        stem: Name::default(),
        arguments: IndexVec::new(),
        lane: Int::literal(0, 32),
        declarations,
        names: FxHashMap::default(),
        body: String::new(),
    };
    let mut text = writer.prologue(name);
    let labels: IndexVec<BlockId, SmolStr> = kernel.blocks.iter().map(|block| writer.fresh(&block.name)).collect();
    let mut bodies = index_vec![String::new(); cfg.len()];
    let mut phi_values: IndexVec<BlockId, Vec<Int>> = index_vec![Vec::new(); cfg.len()];
    let mut at_end: IndexVec<BlockId, FxHashMap<Reg, Int>> = index_vec![FxHashMap::default(); cfg.len()];
    let mut passed_on = at_end.clone();
    for &id in cfg.order() {
        let block = &kernel.blocks[id];
        // Where there is no phi, every predecessor holds the same value.
        if let Some(from) = cfg.predecessors(id).min_by_key(|&from| cfg.rank(from)) {
            let live = at_end[from].iter().filter(|(reg, _)| liveness.live_in[id].contains(reg.index()));
            writer.values = live.map(|(&reg, value)| (reg, value.clone())).collect();
        }
        for &reg in &phis[id] {
            let value = Int::named(writer.fresh(&kernel.registers[reg]), widths[reg]);
            writer.values.insert(reg, value.clone());
            phi_values[id].push(value);
        }
        let unreachable = block.is_unreachable();
        block.ops[..block.ops.len() - usize::from(unreachable)].iter().for_each(|op| writer.operation(op));
        for &reg in cfg.successors(id).flat_map(|next| &phis[next]) {
            writer.stem = kernel.registers[reg].clone();
            passed_on[id].entry(reg).or_insert_with(|| writer.operand(reg.into(), widths[reg]));
        }
        writer.stem = "c".into();
        if unreachable {
            writer.statement(format_args!("unreachable"));
        } else {
            writer.terminator(&block.terminator, &labels);
        }
        (bodies[id], at_end[id]) = (std::mem::take(&mut writer.body), std::mem::take(&mut writer.values));
    }
    for id in kernel.blocks.indices().filter(|&id| cfg.is_reachable(id)) {
        _ = writeln!(text, "{}:", &labels[id][1..]);
        for (reg, phi) in phis[id].iter().zip(&phi_values[id]) {
            let incoming =
                cfg.predecessors(id).map(|from| format!("[ {}, {} ]", passed_on[from][reg].text, labels[from]));
            _ = writeln!(text, "  {} = phi i{} {}", phi.text, phi.width, incoming.collect::<Vec<_>>().join(", "));
        }
        text += &bodies[id];
    }
    Ok(text + "}\n")
}
