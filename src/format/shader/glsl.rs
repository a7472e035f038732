//! Spells a shader in GLSL for Vulkan.

use std::cell::Cell;
use std::fmt::Write;

use super::Shader;
use super::expression::{Expression, Operator, Term, Type};
use super::statement::{Element, Statement, Update};
use super::variables::identifier;
use crate::kernel::{ArgId, BlockId, BufferId, Kernel, Reg, Space};
use crate::transform::structure::{Case, Flow, Latch};

/// GLSL has no jump out of a loop from a switch. This flag takes a lane there by several of `break`.
const LEAVING: &str = "leaving";

struct Writer<'a> {
    shader: &'a Shader,
    text: String,
    depth: usize,
    has_longs: Cell<bool>,
}

/// `{0}`, `{1}` and `{2}` are the operands, and `{u}` and `{i}` the unsigned and the signed type.
fn template(operator: Operator, on: Type) -> &'static str {
    use Operator::*;
    match (operator, on) {
        (Not, Type::Bool) => "!{0}",
        (And, Type::Bool) => "{0} && {1}",
        (Or, Type::Bool) => "{0} || {1}",
        (Xor, Type::Bool) | (Ne, _) => "{0} != {1}",
        (Not, _) => "~{0}",
        (And, _) => "{0} & {1}",
        (Or, _) => "{0} | {1}",
        (Xor, _) => "{0} ^ {1}",
        (Add, _) => "{0} + {1}",
        (Sub, _) => "{0} - {1}",
        (Mul, _) => "{0} * {1}",
        (Div, _) => "{u}({i}({0}) / {i}({1}))",
        (Divu, _) => "{0} / {1}",
        (Remu, _) => "{0} % {1}",
        (Shl, _) => "{0} << {1}",
        (Shr, _) => "{0} >> {1}",
        (Sar, _) => "{u}({i}({0}) >> {1})",
        (Eq, _) => "{0} == {1}",
        (Lt, _) => "{i}({0}) < {i}({1})",
        (Le, _) => "{i}({0}) <= {i}({1})",
        (Ltu, _) => "{0} < {1}",
        (Leu, _) => "{0} <= {1}",
        (Min, _) => "{u}(min({i}({0}), {i}({1})))",
        (Max, _) => "{u}(max({i}({0}), {i}({1})))",
        (Minu, _) => "min({0}, {1})",
        (Maxu, _) => "max({0}, {1})",
        (Select, _) => "{0} ? {1} : {2}",
        (Resize, Type::Long) => "uint({0})",
        (Resize, _) => "uint64_t({0})",
        (Popcount, _) => "uint(bitCount({0}))",
        (Brev, _) => "bitfieldReverse({0})",
        (LowestBit, _) => "uint(findLSB({0}))",
        (HighestBit, _) => "uint(findMSB({0}))",
        (Ballot(0), _) => "subgroupBallot({0}).x",
        (Ballot(_), _) => "subgroupBallot({0}).y",
        (Readfirst, _) => "subgroupBroadcastFirst({0})",
        (Shuffle, _) => "subgroupShuffle({0}, {1})",
    }
}

fn leaves_loop(flows: &[Flow]) -> bool {
    flows.iter().any(|flow| match flow {
        Flow::BreakLoop => true,
        Flow::If { then, otherwise, .. } => leaves_loop(then) || leaves_loop(otherwise),
        Flow::Switch { cases, .. } => cases.iter().any(|case| leaves_loop(&case.body)),
        _ => false,
    })
}

pub fn write(shader: &Shader) -> String {
    let mut writer = Writer { shader, text: String::new(), depth: 0, has_longs: Cell::new(false) };
    writer.declarations();
    for (first, body) in &shader.routines {
        writer.routine(*first, body);
    }
    let mut extensions = Vec::new();
    if writer.has_longs.get() {
        extensions.push("EXT_shader_explicit_arithmetic_types_int64");
    }
    if shader.has_meetings() {
        extensions.extend(["KHR_shader_subgroup_ballot", "KHR_shader_subgroup_shuffle", "EXT_maximal_reconvergence"]);
    }
    let extensions: String = extensions.iter().map(|name| format!("#extension GL_{name} : require\n")).collect();
    format!("#version 450\n{extensions}{}", writer.text)
}

impl Writer<'_> {
    fn line(&mut self, line: impl std::fmt::Display) {
        _ = writeln!(self.text, "{:1$}{line}", "", 2 * self.depth);
    }

    fn type_name(&self, of: Type) -> &'static str {
        self.has_longs.set(self.has_longs.get() || of == Type::Long);
        ["bool", "uint", "uint64_t"][of as usize]
    }

    fn buffer(&self, id: BufferId) -> String {
        identifier(&self.shader.kernel.interface.buffers[id].name, id.index()) + "b"
    }

    fn argument(&self, id: ArgId) -> String {
        identifier(&self.shader.kernel.interface.arguments[id].name, id.index()) + "a"
    }

    fn function(&self, first: BlockId) -> String {
        identifier(&self.shader.kernel.blocks[first].name, first.index()) + "f"
    }

    fn declarations(&mut self) {
        let shader = self.shader;
        let interface = &shader.kernel.interface;
        let [x, y, z] = interface.block().0;
        self.line(format_args!("layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;"));
        for &(binding, id) in &shader.layout.buffers {
            let (place, name) = (format!("set = {}, binding = {}", binding.set, binding.number), self.buffer(id));
            let access = if interface.buffers[id].space == Space::Constant { "readonly " } else { "" };
            self.line(format_args!("layout({place}) {access}buffer Buffer{} {{ uint {name}[]; }};", id.index()));
        }
        let mut members = String::new();
        for &(offset, id) in &shader.layout.push_constants {
            let of = self.type_name(Type::holding(interface.arguments[id].width.max(2)));
            _ = write!(members, "layout(offset = {offset}) {of} {}; ", self.argument(id));
        }
        if !members.is_empty() {
            self.line(format_args!("layout(push_constant) uniform Arguments {{ {members}}};"));
        }
        for (id, words) in shader.arrays() {
            let (is_shared, name) = (interface.buffers[id].space == Space::Shared, self.buffer(id));
            self.line(format_args!("{}uint {name}[{words}];", if is_shared { "shared " } else { "" }));
        }
        self.variables(true);
    }

    fn variables(&mut self, are_global: bool) {
        for variable in self.shader.variables.all.iter().filter(|variable| variable.is_global == are_global) {
            let (of, zero) = (self.type_name(variable.of()), self.expression(&variable.of().literal(0)));
            self.line(format_args!("{of} {} = {zero};", variable.name));
        }
    }

    fn routine(&mut self, first: BlockId, body: &[Flow]) {
        let is_main = first == Kernel::ENTRY;
        let name = if is_main { "main".into() } else { self.function(first) };
        let attribute = if is_main && self.shader.has_meetings() { " [[maximally_reconverges]]" } else { "" };
        self.text.push('\n');
        self.line(format_args!("void {name}(){attribute} {{"));
        if is_main {
            self.depth += 1;
            self.variables(false);
            self.depth -= 1;
        }
        self.nested(body.strip_suffix(&[Flow::Return]).unwrap_or(body));
        self.line("}");
    }

    fn expression(&self, Expression { of, term }: &Expression) -> String {
        // This also notes that the type is in use.
        let unsigned = self.type_name(*of);
        match term {
            Term::Literal(value) if *of == Type::Bool => (*value != 0).to_string(),
            Term::Literal(value @ ..4096) => format!("{value}{}", if *of == Type::Long { "ul" } else { "u" }),
            Term::Literal(value) => format!("{value:#x}{}", if *of == Type::Long { "ul" } else { "u" }),
            Term::Variable(reg) => self.shader.variables.all[*reg].name.clone(),
            Term::PushConstant(id) => self.argument(*id),
            Term::ThreadId(axis) => format!("gl_LocalInvocationID.{}", axis.letter()),
            Term::GroupId(axis) => format!("gl_WorkGroupID.{}", axis.letter()),
            Term::Apply(operator, operands) => {
                let on = operands[0].of;
                let signed = if on == Type::Long { "int64_t" } else { "int" };
                let mut text = template(*operator, on).replace("{u}", unsigned).replace("{i}", signed);
                for (position, operand) in operands.iter().enumerate() {
                    let (place, inner) = (format!("{{{position}}}"), self.expression(operand));
                    let is_enclosed = text.contains(&format!("({place})"));
                    let is_bare = is_enclosed || !matches!(operand.term, Term::Apply(..));
                    text = text.replace(&place, &if is_bare { inner } else { format!("({inner})") });
                }
                text
            }
        }
    }

    fn element(&self, at: &Element) -> String {
        format!("{}[{}]", self.buffer(at.buffer), self.expression(&at.index))
    }

    /// As expressions, since those of a latch stand in the head of a loop.
    fn statements(&self, block: BlockId) -> Vec<String> {
        let name = |reg: &Reg| &self.shader.variables.all[*reg].name;
        let spell = |statement: &Statement| match statement {
            Statement::Assign(dest, value) => format!("{} = {}", name(dest), self.expression(value)),
            Statement::Load(dest, from) => format!("{} = {}", name(dest), self.element(from)),
            Statement::Store(to, value) => format!("{} = {}", self.element(to), self.expression(value)),
            Statement::Atomic(dest, update, at, operands) => {
                let function = match update {
                    Update::Add => "Add",
                    Update::And => "And",
                    Update::Or => "Or",
                    Update::Xor => "Xor",
                    Update::Min => "Min",
                    Update::Max => "Max",
                    Update::Exchange => "Exchange",
                    Update::CompareAndSwap => "CompSwap",
                };
                let operands: Vec<String> = operands.iter().map(|operand| self.expression(operand)).collect();
                format!("{} = atomic{function}({}, {})", name(dest), self.element(at), operands.join(", "))
            }
            // `barrier` by itself orders only shared memory.
            Statement::Barrier => "memoryBarrierBuffer(), barrier()".into(),
        };
        self.shader.statements[block].iter().map(spell).collect()
    }

    fn nested(&mut self, flows: &[Flow]) {
        self.depth += 1;
        for flow in flows {
            self.flow(flow);
        }
        self.depth -= 1;
    }

    fn flow(&mut self, flow: &Flow) {
        match flow {
            Flow::Ops(block) => {
                for statement in self.statements(*block) {
                    self.line(statement + ";");
                }
            }
            Flow::Call(callee) => self.line(self.function(*callee) + "();"),
            Flow::If { condition, then, otherwise } => {
                let condition = self.shader.condition(*condition);
                let statements = &self.shader.statements;
                let is_empty = |flow: &Flow| matches!(flow, Flow::Ops(it) if statements[*it].is_empty());
                let (condition, then, otherwise) = if then.iter().all(is_empty) {
                    (condition.not(), otherwise, then)
                } else {
                    (condition, then, otherwise)
                };
                self.line(format!("if ({}) {{", self.expression(&condition)));
                self.nested(then);
                if !otherwise.iter().all(is_empty) {
                    self.line("} else {");
                    self.nested(otherwise);
                }
                self.line("}");
            }
            Flow::Switch { value, width, cases } => {
                self.line(format!("switch ({}) {{", self.expression(&self.shader.selector(*value, *width))));
                self.cases(cases);
                self.line("}");
                if leaves_loop(std::slice::from_ref(flow)) {
                    self.line(format_args!("if ({LEAVING}) break;"));
                }
            }
            Flow::Loop { body, latch } => self.a_loop(body, *latch),
            Flow::Break => self.line("break;"),
            Flow::BreakLoop => self.line(format_args!("{LEAVING} = true; break;")),
            Flow::Continue => self.line("continue;"),
            Flow::Return => self.line("return;"),
        }
    }

    fn cases(&mut self, cases: &[Case]) {
        for case in cases {
            for value in &case.values {
                self.line(format_args!("case {value}u:"));
            }
            if case.is_default {
                self.line("default:");
            }
            self.nested(&case.body);
        }
    }

    fn a_loop(&mut self, body: &[Flow], latch: Option<Latch>) {
        let mut step = latch.map_or(Vec::new(), |latch| self.statements(latch.block));
        let test = latch.and_then(|latch| latch.test);
        self.line(if test.is_some() {
            "do {".into()
        } else {
            format!("for (;; {}) {{", step.join(", ")).replace("; )", ";)")
        });
        if leaves_loop(body) {
            self.line(format_args!("  bool {LEAVING} = false;"));
        }
        self.nested(body);
        let Some((condition, goes_on_if)) = test else { return self.line("}") };
        let condition = self.shader.condition(condition);
        step.push(self.expression(&if goes_on_if { condition } else { condition.not() }));
        self.line(format_args!("}} while ({});", step.join(", ")));
    }
}
