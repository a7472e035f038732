//! The state of writing one function: its names and values, its signature and its terminators.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::tokens::bundle;
use super::{Parameter, Target, identifier, parameters};
use crate::kernel::LaunchValue::{GroupId, ThreadId};
use crate::kernel::{
    ArgId, ArgKind, ArgValue, BlockId, BufferId, Kernel, Name, Operand, Reg, Space, Terminator, low_bits,
};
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
    /// The convergence token of the block that is being written.
    pub token: Option<SmolStr>,
    arguments: IndexVec<ArgId, Int>,
    lane: Int,
    declarations: &'a mut BTreeSet<String>,
    /// For each local name in use, the last number that was put after it.
    names: FxHashMap<SmolStr, u32>,
    pub body: String,
}

impl<'a> Writer<'a> {
    pub fn new(kernel: &'a Kernel, target: Target, declarations: &'a mut BTreeSet<String>) -> Writer<'a> {
        Writer {
            kernel,
            target,
            pointers: IndexVec::new(),
            values: FxHashMap::default(),
            stem: Name::default(),
            token: None,
            arguments: IndexVec::new(),
            lane: Int::literal(0, 32),
            declarations,
            names: FxHashMap::default(),
            body: String::new(),
        }
    }

    /// A local name that is not in use, with its `%`.
    pub fn fresh(&mut self, stem: &str) -> SmolStr {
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
        let types: Vec<&str> = args.iter().filter_map(|arg| Some(arg.rsplit_once(' ')?.0)).collect();
        // LLVM knows the attributes of its intrinsics, but for those that are newer than it is.
        let attributes = match callee {
            "warpcheck.lane" => " nounwind readnone willreturn",
            "warpcheck.sync" => " convergent nounwind",
            "llvm.nvvm.activemask" => " convergent inaccessiblememonly nounwind",
            _ if callee.starts_with("warpcheck.") => " convergent inaccessiblememonly nounwind willreturn",
            _ => "",
        };
        self.declarations.insert(format!("declare {result} @{callee}({}){attributes}", types.join(", ")));
        // Of the target's own functions, only those that give an id are not convergent, and the prologue calls those.
        let is_convergent = ["llvm.amdgcn.", "llvm.nvvm.", "warpcheck."].iter().any(|start| callee.starts_with(start));
        let bundle = match &self.token {
            Some(token) if is_convergent => bundle(token),
            _ => String::new(),
        };
        format!("call {result} @{callee}({}){bundle}", args.join(", "))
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

    /// A thread's or a group's id. `with_only_ids` has left no use of the other parts of the launch.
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
    pub fn prologue(&mut self, function: &str) -> String {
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

    /// What a subroutine gets besides registers, each with its type.
    fn surroundings(&self) -> impl Iterator<Item = String> {
        self.pointers.iter().cloned().chain(self.arguments.iter().chain([&self.lane]).map(Int::to_string))
    }

    /// Names a subroutine's parameters, and gives its first line. `passed` are registers with their widths.
    pub fn subroutine_prologue(&mut self, function: &str, passed: &[(Reg, u8)]) -> String {
        let interface = &self.kernel.interface;
        for buffer in &interface.buffers {
            let name = self.fresh(&buffer.name);
            self.pointers.push(format!("ptr{} {name}", self.target.address_space(buffer.space)));
        }
        for argument in &interface.arguments {
            let width = if matches!(argument.value, ArgValue::Pointer(_)) { 64 } else { argument.width };
            let value = Int::named(self.fresh(&argument.name), width);
            self.arguments.push(value);
        }
        self.lane = Int::named(self.fresh("lane"), 32);
        let mut parameters: Vec<String> = self.surroundings().collect();
        for &(reg, width) in passed {
            let value = Int::named(self.fresh(&self.kernel.registers[reg]), width);
            parameters.push(value.to_string());
            self.values.insert(reg, value);
        }
        format!("define internal {} @{}({}) noinline {{\n", record(passed), identifier(function), parameters.join(", "))
    }

    pub fn call_subroutine(&mut self, function: &str, passed: &[(Reg, u8)]) {
        let mut arguments: Vec<String> = self.surroundings().collect();
        arguments.extend(passed.iter().map(|&(reg, width)| self.operand(reg.into(), width).to_string()));
        self.stem = "result".into();
        let (of, callee) = (record(passed), identifier(function));
        let result = self.define(format_args!("call {of} @{callee}({})", arguments.join(", ")));
        for (position, &(reg, width)) in passed.iter().enumerate() {
            self.stem = self.kernel.registers[reg].clone();
            let value = self.int(width, format_args!("extractvalue {of} {result}, {position}"));
            self.values.insert(reg, value);
        }
    }

    pub fn return_from_subroutine(&mut self, passed: &[(Reg, u8)]) {
        self.stem = "result".into();
        let (of, mut result) = (record(passed), SmolStr::from("zeroinitializer"));
        for (position, &(reg, width)) in passed.iter().enumerate() {
            let value = self.operand(reg.into(), width);
            result = self.define(format_args!("insertvalue {of} {result}, {value}, {position}"));
        }
        self.statement(format_args!("ret {of} {result}"));
    }

    pub fn terminator(&mut self, terminator: &Terminator, labels: &IndexVec<BlockId, SmolStr>) {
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

/// The type of a subroutine's result.
fn record(passed: &[(Reg, u8)]) -> String {
    format!("{{ {} }}", passed.iter().map(|(_, width)| format!("i{width}")).collect::<Vec<_>>().join(", "))
}
