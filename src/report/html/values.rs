//! What the lanes and the machine hold at one step, in words.

use crate::check::line_at;
use crate::format::Format;
use crate::kernel::{Interface, Name, Operand, Reg, WarpReg};
use crate::machine::{Executable, Execution, Status};
use crate::report::names::lanes_in_words;
use crate::report::wording::with_names_demangled;
use crate::run::Runner;
use crate::warp::{Access, Domain, Memory, Value, Warp};

const MOST_COLUMNS: usize = 8;
/// Of more warp registers than this, only those on the step's line are shown.
const FEW_SCALARS: usize = 16;

/// What one register or argument holds in each lane.
pub struct Column {
    pub operand: Operand,
    pub name: Name,
    /// Whether the step wrote it. Otherwise it is what the step read.
    pub is_result: bool,
    pub values: Vec<String>,
}

/// What the user's file calls each register.
pub struct Names<'a> {
    registers: &'a index_vec::IndexSlice<Reg, [Name]>,
    program: Option<&'a dyn Executable>,
    interface: &'a Interface,
    lines: Vec<&'a str>,
    format: Format,
}

/// Whether a listing's reader made this register for a step within one instruction.
fn is_temporary(name: &str) -> bool {
    const FIRST_SCALAR: u32 = 200;
    let number = name.strip_prefix('s').and_then(|digits| digits.parse::<u32>().ok());
    name.starts_with(['t', '[']) || number.is_some_and(|number| number >= FIRST_SCALAR)
}

impl<'a> Names<'a> {
    pub fn new(runner: &Runner<'a>, file: &'a str) -> Names<'a> {
        let (kernel, program) = (runner.kernel(), runner.program());
        let registers = kernel.map(|it| &it.registers).or(program.map(|it| &it.code().registers));
        Names {
            registers: registers.map(|registers| registers.as_slice()).unwrap_or_default(),
            program,
            interface: runner.interface(),
            lines: file.lines().collect(),
            format: Format::of(file).unwrap_or(Format::Simt),
        }
    }

    /// Whether the file is the machine's program, and not a kernel that was lowered to it.
    pub fn is_of_program(&self) -> bool {
        matches!(self.format, Format::Program | Format::Amdgcn | Format::Sass)
    }

    fn is_on_line(&self, name: &str, line: Option<usize>) -> bool {
        let text = line.and_then(|line| self.lines.get(line - 1)).copied().unwrap_or_default();
        let code = text.split(", !").next().unwrap_or_default();
        code.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c))
            .any(|word| word == name.trim_start_matches('%'))
    }

    /// `None` for a literal, and for a register that only our reader has.
    fn of(&self, operand: Operand, line: Option<usize>) -> Option<&'a Name> {
        let name = match operand {
            Operand::Reg(reg) => &self.registers[reg],
            Operand::Arg(argument) => &self.interface.arguments[argument].name,
            Operand::Warp(reg) | Operand::Pred(reg) => &self.program?.code().warp_registers[reg],
            _ => return None,
        };
        let is_users = match self.format {
            Format::Llvm | Format::Ptx | Format::Spirv => self.is_on_line(name, line),
            Format::Amdgcn | Format::Sass => !is_temporary(name),
            _ => true,
        };
        is_users.then_some(name)
    }
}

/// A number, `&out[3]`, or `?` if any bit is undefined.
pub fn word(value: Value, memory: &Memory) -> String {
    match value.defined() {
        None if value.poison => "poison".into(),
        // The upper half of a 32-bit register may never be written.
        None if value.cut(32).undefined == 0 => value.cut(32).bits.to_string(),
        None => "?".into(),
        Some(bits) if memory.split(bits).is_some() => format!("&{}", place(bits, memory)),
        Some(bits) => bits.to_string(),
    }
}

pub fn place(pointer: u64, memory: &Memory) -> String {
    with_names_demangled(&memory.describe(pointer))
}

/// Adds what `operand` holds now to the columns of a step.
pub fn note(columns: &mut Vec<Column>, names: &Names, line: Option<usize>, used: (Operand, bool), warp: &Warp) {
    let (operand, is_result) = used;
    let Some(name) = names.of(operand, line) else { return };
    // One line may take several operations. What counts is the first read of a name, and the last write.
    if is_result {
        columns.retain(|column| !(column.is_result && column.name == *name));
    } else if columns.iter().any(|column| column.name == *name || column.operand == operand) {
        return;
    }
    if columns.len() < MOST_COLUMNS {
        let value = |lane| word(warp.data.registers.get(operand, lane), &warp.data.memory);
        columns.push(Column {
            operand,
            name: name.clone(),
            is_result,
            values: warp.lanes().iter().map(value).collect(),
        });
    }
}

/// What each of `lanes` lanes does in memory, such as `writes 5 to out[3]`.
pub fn accesses(accesses: &[Access], warp: &Warp, lanes: u32) -> Vec<String> {
    let (memory, mut words) = (&warp.data.memory, vec![String::new(); lanes as usize]);
    for access in accesses {
        let at = place(access.pointer, memory);
        let [read, written] = [access.read, access.written].map(|value| Some(word(value?, memory)));
        let Some(entry) = words.get_mut((access.lane % warp.seating.stride) as usize) else { continue };
        if entry.is_empty() {
            *entry = match (read, written) {
                (Some(read), Some(written)) => format!("{at}: {read} → {written}"),
                (Some(read), None) => format!("reads {read} in {at}"),
                (None, written) => format!("writes {} to {at}", written.unwrap_or_default()),
            };
        }
    }
    words
}

/// A mask has a digit for each lane. Any other scalar is a number.
fn scalar(reg: WarpReg, is_mask: bool, domain: &dyn Domain) -> String {
    if !is_mask {
        let value = domain.peek(Operand::Warp(reg), 64, 0).or_else(|| domain.peek(Operand::Warp(reg), 32, 0));
        return value
            .map_or("?".into(), |value| if value < 1 << 16 { value.to_string() } else { format!("{value:#x}") });
    }
    let digit = |lane| domain.peek(Operand::Pred(reg), 1, lane).map_or('?', |bit| if bit == 1 { '1' } else { '0' });
    (0..domain.lanes().count()).rev().map(digit).collect()
}

/// The machine's own state, its warp registers, and who waits for whom.
pub fn state(
    program: &dyn Executable,
    execution: &dyn Execution,
    domain: &dyn Domain,
    names: &Names,
    line: Option<usize>,
) -> Vec<(String, String)> {
    let (code, mut rows) = (program.code(), execution.describe());
    for (reg, name) in code.warp_registers.iter_enumerated() {
        if matches!(names.format, Format::Amdgcn | Format::Sass) && is_temporary(name) {
            continue;
        }
        let is_exec = Some(reg) == code.mask_register;
        if is_exec || code.warp_registers.len() <= FEW_SCALARS || names.is_on_line(name, line) {
            // Our own lowerings keep nothing but masks in scalars.
            let is_mask =
                &**name != "scc" && (!names.is_of_program() || name.starts_with(['p', 'P']) || &**name == "vcc");
            let title = if is_exec { name.to_uppercase() } else { name.to_string() };
            rows.push((title, scalar(reg, is_exec || is_mask, domain)));
        }
    }
    let words = |lanes| lanes_in_words(lanes, domain.lanes().count());
    for group in execution.groups() {
        if let Status::WaitingFor(awaited) = group.status {
            let place =
                line_at(program, group.pc).number().map_or_else(|| code.place(group.pc), |it| format!("line {it}"));
            rows.push(("waits".into(), format!("{} at {place}, for {}", words(group.lanes), words(awaited))));
        }
    }
    rows
}
