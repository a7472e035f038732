//! Writes a kernel as Promela, so that SPIN can give a second opinion on the reference.
//!
//! Each lane is a process, and each operation one statement. The claim is that all lanes exit, and the
//! last one to do so asserts the `ensure` lines. Promela's `int` has 32 bits, so nothing wider is written.
//! Undefined values are not modelled: shared and private memory starts at 0.

use std::fmt::Write;

use crate::kernel::text::Spelling;
use crate::kernel::{
    ArgValue, Atomic, Block, BlockId, Dest, Interface, Kernel, Location, Number, Op, OpKind, Opcode, Operand, Relation,
    Space, Term, Terminator, low_bits,
};
use crate::transform::{Calls, Unsupported, prepare};

/// SPIN copies the whole state at each step.
const MOST_BYTES: u64 = 1 << 16;

const PRELUDE: &str = "\
/* spin -a FILE && gcc -O2 -fwrapv -DNFAIR=$fairness -DVECTORSZ=$vector -o pan pan.c && ./pan -a -f -m1000000 */

#define SIGN (-2147483647 - 1)
#define LTU(a, b) (((a) ^ SIGN) < ((b) ^ SIGN))
#define SHR(a, n) (((a) >> (n)) & ~((SIGN >> (n)) << 1))
#define GUESS(a, b) ((SHR(a, 1) / (b)) << 1)
#define DIVU(a, b) ((b) < 0 -> !LTU(a, b) : GUESS(a, b) + !LTU((a) - GUESS(a, b) * (b), b))

hidden int old;
";

/// `waits[i]` is the mask that lane i waits with, or 0. Hidden names become C globals, so they avoid SPIN's own.
const RELEASE: &str = "
int waits[$lanes];
hidden int i, j, wanted, there;

inline release() {
    for (i : 0 .. $lanes - 1) {
        wanted = waits[i];
        there = 0;
        for (j : 0 .. $lanes - 1) { there = there | ((waits[j] == wanted) << j) };
        for (j : 0 .. $lanes - 1) { waits[j] = (waits[j] == wanted && (wanted & live & ~there) == 0 -> 0 : waits[j]) }
    };
    skip
}
";

fn literal(bits: u64) -> String {
    match bits as i32 {
        i32::MIN => "SIGN".into(),
        negative @ ..0 => format!("({negative})"),
        other => other.to_string(),
    }
}

/// A Promela name: the id keeps it apart, and the rest keeps it readable.
fn name(prefix: char, id: usize, name: &str) -> String {
    let tail: String = name.chars().take(24).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{prefix}{id}_{tail}")
}

fn expression(opcode: Opcode, [a, b, c]: [String; 3]) -> Option<String> {
    use Opcode::*;
    let infix = |symbol: &str| format!("{a} {symbol} {b}");
    Some(match opcode {
        Mov | Freeze => a,
        Not => format!("~{a}"),
        Add => infix("+"),
        Sub => infix("-"),
        Mul => infix("*"),
        And => infix("&"),
        Or => infix("|"),
        Xor => infix("^"),
        Andn => format!("{a} & ~{b}"),
        Shl => format!("{a} << ({b} & 31)"),
        Shr => format!("SHR({a}, {b} & 31)"),
        Sar => format!("{a} >> ({b} & 31)"),
        Eq => infix("=="),
        Ne => infix("!="),
        Lt => infix("<"),
        Le => infix("<="),
        Ltu => format!("LTU({a}, {b})"),
        Leu => format!("!LTU({b}, {a})"),
        Select => format!("({a} != 0 -> {b} : {c})"),
        Addc => format!("{a} + {b} + ({c} != 0)"),
        Carry => format!("({c} != 0 -> !LTU({a}, ~{b}) : LTU(~{b}, {a}))"),
        Div => infix("/"),
        Rem => infix("%"),
        Divu => format!("DIVU({a}, {b})"),
        Remu => format!("{a} - DIVU({a}, {b}) * {b}"),
        Min => format!("({a} < {b} -> {a} : {b})"),
        Max => format!("({a} < {b} -> {b} : {a})"),
        Minu => format!("(LTU({a}, {b}) -> {a} : {b})"),
        Maxu => format!("(LTU({a}, {b}) -> {b} : {a})"),
        _ => return None,
    })
}

struct Writer<'a> {
    kernel: &'a Kernel,
    has_syncs: bool,
}

impl Writer<'_> {
    /// The low 32 bits of `operand`.
    fn operand(&self, operand: Operand) -> Option<String> {
        Some(match operand {
            Operand::Reg(reg) => name('r', reg.index(), &self.kernel.registers[reg]),
            Operand::Lane => "_pid".into(),
            Operand::Imm(bits) => literal(bits),
            Operand::Arg(id) => {
                let argument = &self.kernel.interface.arguments[id];
                let value = |bits: u64| literal(bits & low_bits(argument.width));
                match &argument.value {
                    _ if argument.width > 32 => return None,
                    ArgValue::Uniform(bits) => value(*bits),
                    ArgValue::PerLane(all) => all.iter().enumerate().rev().fold("0".into(), |others, (lane, &bits)| {
                        format!("(_pid == {lane} -> {} : {others})", value(bits))
                    }),
                    ArgValue::Pointer(_) => return None,
                }
            }
            _ => return None,
        })
    }

    /// An operand of which all 64 bits count.
    fn whole(&self, operand: Operand) -> Option<String> {
        self.operand(operand).filter(|_| !matches!(operand, Operand::Imm(bits) if bits >> 32 != 0))
    }

    /// SPIN checks the index against the bounds.
    fn word(&self, at: &Location, is_written: bool) -> Option<String> {
        let id = at.buffer.filter(|_| at.width == 32)?;
        let buffer = &self.kernel.interface.buffers[id];
        let is_allowed = !(is_written && buffer.space == Space::Constant);
        Some(format!("{}[{}]", name('m', id.index(), &buffer.name), self.whole(at.index).filter(|_| is_allowed)?))
    }

    fn statement(&self, op: &Op) -> Option<String> {
        let dest = |dest: Dest| self.operand(dest.into());
        Some(match op.kind {
            OpKind::Compute { dest: to, opcode, width, args } => {
                // No register has more than 32 bits, so these are the same at any larger width.
                let ignores_width = matches!(opcode, Opcode::Mov | Opcode::Eq | Opcode::Ne | Opcode::Ltu | Opcode::Leu);
                let operand = |position: usize| match opcode.operand_width(position, width) {
                    32 => self.operand(args[position]),
                    _ => self.whole(args[position]),
                };
                let [a, b, c] = [operand(0)?, operand(1)?, operand(2)?];
                let overflows = if matches!(opcode, Opcode::Div | Opcode::Rem) {
                    format!(" && !({a} == SIGN && {b} == -1)")
                } else {
                    String::new()
                };
                let legal = format!("assert({b} != 0{overflows})");
                let value = expression(opcode, [a, b, c]).filter(|_| width == 32 || (width > 32 && ignores_width))?;
                let assignment = format!("{} = ({value})", dest(to)?);
                if opcode.is_division() { format!("d_step {{ {legal}; {assignment} }}") } else { assignment }
            }
            OpKind::Load { dest: to, from } => format!("{} = {}", dest(to)?, self.word(&from, false)?),
            OpKind::Store { to, value } => format!("{} = {}", self.word(&to, true)?, self.operand(value)?),
            OpKind::Atomic { dest: to, atomic, at, args } => {
                let (word, first, second) = (self.word(&at, true)?, self.operand(args[0])?, self.operand(args[1])?);
                let new = match atomic.opcode() {
                    Some(opcode) => expression(opcode, ["old".into(), first, second])?,
                    None if atomic == Atomic::Cas => format!("(old == {first} -> {second} : old)"),
                    None if atomic == Atomic::Exch => first,
                    None => return None,
                };
                format!("d_step {{ old = {word}; {word} = {new}; {} = old }}", dest(to)?)
            }
            OpKind::Assume(condition) => format!("assert({} != 0)", self.whole(condition)?),
            OpKind::Sync(mask) => {
                let (mask, all) = (self.operand(mask)?, literal(low_bits(self.kernel.interface.lanes as u8)));
                format!(
                    "d_step {{ assert(({mask} >> _pid) & 1); waits[_pid] = {mask} & {all}; release() }};\n    waits[_pid] == 0"
                )
            }
            _ => return None,
        })
    }

    fn terminator(&self, block: &Block) -> Option<String> {
        let label = |id: BlockId| name('L', id.index(), &self.kernel.blocks[id].name);
        Some(match block.terminator {
            // SPIN refuses a loop of jumps alone.
            Terminator::Jump(next) if block.ops.iter().all(is_mark) => format!("old = 0;\n    goto {}", label(next)),
            Terminator::Jump(next) => format!("goto {}", label(next)),
            Terminator::Branch { condition, taken, not_taken } => {
                format!(
                    "if :: {} != 0 -> goto {} :: else -> goto {} fi",
                    self.whole(condition)?,
                    label(taken),
                    label(not_taken)
                )
            }
            _ => "goto finish".into(),
        })
    }

    fn declarations(&self, is_private: bool, text: &mut String) {
        let interface = &self.kernel.interface;
        for (id, buffer) in
            interface.buffers.iter_enumerated().filter(|(_, at)| (at.space == Space::Private) == is_private)
        {
            let words = (buffer.bytes(interface.lanes) / 4) as usize;
            // SPIN takes no minus sign here, and wraps what is too large.
            let word = |index: usize| buffer.initial.get(index).unwrap_or(&0).to_string();
            let has_values =
                !buffer.space.starts_undefined() && buffer.initial.iter().take(words).any(|&word| word != 0);
            let values = if has_values {
                format!(" = {{ {} }}", (0..words).map(word).collect::<Vec<_>>().join(", "))
            } else {
                String::new()
            };
            let prefix = match buffer.space {
                Space::Private => "    ",
                Space::Constant => "hidden ",
                _ => "",
            };
            _ = writeln!(text, "{prefix}int {}[{}]{values};", name('m', id.index(), &buffer.name), words.max(1));
        }
    }
}

fn is_mark(op: &Op) -> bool {
    matches!(op.kind, OpKind::Mark(_))
}

/// Each `ensure` line for each lane that it can differ in.
fn ensures(interface: &Interface) -> Vec<String> {
    let term = |term, lane| match term {
        Term::Number(number) => literal(Number::value(number, lane, interface.lanes).into()),
        Term::Word(id, index) => {
            format!("{}[{}]", name('m', id.index(), &interface.buffers[id].name), index.value(lane, interface.lanes))
        }
    };
    let all = interface.ensures.iter().flat_map(|ensure| {
        (0..interface.lanes).map(move |lane| {
            let (left, right, relation): (_, _, &str) =
                (term(ensure.left, lane), term(ensure.right, lane), ensure.relation.into());
            match ensure.relation {
                Relation::Equal | Relation::Unequal => format!("{left} {relation} {right}"),
                _ => format!("({left} ^ SIGN) {relation} ({right} ^ SIGN)"),
            }
        })
    });
    let mut all: Vec<String> = all.collect();
    all.dedup();
    all
}

pub fn write(original: &Kernel) -> Result<String, Unsupported> {
    if original.interface.running_warps() > 1 || original.interface.block().0[1..] != [1, 1] {
        return Err(Unsupported("Promela is written for one warp".into()));
    }
    let mut kernel = prepare(original, Calls::Inline)?;
    kernel.interface = kernel.interface.on_one_warp(kernel.interface.lanes);
    kernel.fix_launch();
    for op in kernel.blocks.iter_mut().flat_map(|block| &mut block.ops).filter(|op| op.is_plain_barrier()) {
        op.kind = OpKind::Sync(Operand::Imm(u64::MAX));
    }
    let kernel = &kernel;
    let (interface, lanes) = (&kernel.interface, kernel.interface.lanes);
    let bytes = interface.memory_bytes() + 4 * u64::from(lanes) * (kernel.registers.len() as u64 + 4);
    if lanes > 32 || bytes > MOST_BYTES {
        return Err(Unsupported(format!(
            "Promela is written for up to 32 lanes, and {MOST_BYTES} bytes of memory and registers"
        )));
    }
    let writer = Writer { kernel, has_syncs: kernel.ops().any(Op::is_sync) };
    let vector = (2 * bytes).next_multiple_of(1024).to_string();
    let mut text = PRELUDE.replace("$fairness", &(lanes / 4 + 2).to_string()).replace("$vector", &vector);
    _ = writeln!(text, "int live = {};", literal(low_bits(lanes as u8)));
    writer.declarations(false, &mut text);
    if writer.has_syncs {
        text += &RELEASE.replace("$lanes", &lanes.to_string());
    }
    _ = writeln!(text, "\nactive [{lanes}] proctype lane() {{");
    writer.declarations(true, &mut text);
    for (reg, register) in kernel.registers.iter_enumerated() {
        _ = writeln!(text, "    int {};", name('r', reg.index(), register));
    }
    let refusal =
        |what: String| Unsupported(format!("`{what}` has no Promela form, which has only 32-bit integers and words"));
    for (id, block) in kernel.blocks.iter_enumerated() {
        _ = writeln!(text, "{}:", name('L', id.index(), &block.name));
        for (position, op) in block.ops.iter().filter(|op| !is_mark(op)).enumerate() {
            let statement = writer.statement(op).ok_or_else(|| refusal(Spelling::of_kernel(kernel).op(op)))?;
            // A jump may not lead into a `d_step`, but it may lead to an `atomic` around one.
            let is_wrapped = position == 0 && statement.starts_with("d_step");
            _ = writeln!(
                text,
                "    {};",
                if is_wrapped { format!("atomic {{ skip; {statement} }}") } else { statement }
            );
        }
        let end = writer
            .terminator(block)
            .ok_or_else(|| refusal(Spelling::of_kernel(kernel).terminator(&block.terminator)))?;
        _ = writeln!(text, "    {end};");
    }
    text += "finish:\n    atomic {\n        live = live & ~(1 << _pid);\n";
    ensures(interface).iter().for_each(|holds| _ = writeln!(text, "        assert(live != 0 || {holds});"));
    text += if writer.has_syncs { "        d_step { release() }\n" } else { "" };
    Ok(text + "    }\n}\n\nltl all_lanes_exit { <> (live == 0) }\n")
}
