//! A function of a module as a source, or as a compiler's output.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::lifter::{Frame, Lifted, Lifter, Reading, Scope, Symbol, Unread, unknown};
use super::parameters::Slot;
use super::signature::guess_interface;
use super::statements::{Field, Statement, instructions};
use super::syntax::{Function, Module};
use crate::analysis::Liveness;
use crate::format::ptx::LANES;
use crate::format::reading::{Refusal, Use};
use crate::kernel::Opcode::{self, *};
use crate::kernel::{
    Asked, Convention, Dest, Interface, Kernel, Line, Location, Op, OpKind, Open, Operand, Reg, Rounding, Signature,
    Source, Terminator,
};
use crate::lift::{self, Build, Code, Declared, Passed, Piece};

fn refusal(function: &Function, message: String) -> Refusal {
    Refusal::Unsupported { line: Line::new(function.line), message }
}

impl<'m> Module<'m> {
    /// The functions that each get a verdict: kernels, and visible ones that nothing here calls. Where the user gives
    /// a launch, only kernels are meant.
    pub fn names(&self, asked: &Asked) -> Vec<&'m str> {
        let bodies = self.functions.values().filter_map(|function| function.body.as_deref());
        let calls = bodies.flat_map(instructions).filter(|instruction| instruction.stem() == "call");
        let callee = |field: &Field<'m>| if let Field::Name(name, _) = *field { Some(name) } else { None };
        let called: FxHashSet<&str> = calls.filter_map(|call| call.fields.iter().find_map(callee)).collect();
        let is_launched = asked.threads.is_some() || asked.groups.is_some();
        let has_row = |it: &&Function| it.is_kernel || (it.is_visible && !is_launched && !called.contains(it.name));
        self.functions.values().filter(|it| it.body.is_some()).filter(has_row).map(|function| function.name).collect()
    }

    pub fn source(&'m self, name: &str, purpose: Use) -> Result<Source, Refusal> {
        let function = &self.functions[name];
        if !function.is_kernel {
            return Err(refusal(function, "it is no kernel, so only its source says what it is called with".into()));
        }
        let interface =
            guess_interface(function).map_err(|what| refusal(function, format!("{what} is unsupported")))?;
        let reading = match purpose {
            Use::Translate => Reading::Translated,
            Use::Run => Reading::Alone,
            Use::Compare(_) => Reading::Source,
        };
        self.read(function, interface, reading)
    }

    /// What a compiler made of a source with this interface.
    pub fn output_of(&'m self, name: &str, source: &Interface) -> Result<Source, Refusal> {
        let function = &self.functions[name];
        let is_kernel = source.signature.as_ref().is_none_or(|signature| signature.convention == Convention::Kernel);
        if source.lanes > LANES {
            return Err(refusal(function, format!("an NVIDIA warp has {LANES} lanes, not {}", source.lanes)));
        } else if is_kernel != function.is_kernel {
            return Err(refusal(function, "only one side is a kernel".into()));
        }
        let mut interface = source.clone();
        interface.expects.clear();
        self.read(function, interface, Reading::Output)
    }

    fn read(
        &'m self,
        function: &'m Function<'m>,
        mut interface: Interface,
        reading: Reading,
    ) -> Result<Source, Refusal> {
        if !self.has_wide_addresses {
            return Err(refusal(function, "PTX with 32-bit addresses is unsupported".into()));
        }
        let launch = &mut interface.launch;
        launch.limit_block(
            function.required_block,
            function.required_block.or(function.largest_block).map(|it| it.count()),
        );
        launch.most_lanes =
            launch.most_lanes.min(LANES).min(if function.is_kernel { launch.most_threads } else { LANES });
        if reading != Reading::Output {
            interface.lanes = launch.most_lanes;
        }
        let code = Code::new(reading != Reading::Translated);
        code.new_block("entry");
        code.line.set(Line::new(function.line));
        let mut lifter = Lifter::new(&code, &mut interface, Some(self), reading);
        match lifter.function(function, function.body.as_deref().unwrap_or_default()) {
            Ok(()) => {}
            Err(Unread::Refused(refusal)) => return Err(refusal),
            Err(Unread::Unknown(why) | Unread::Invalid(why)) => return Err(refusal(function, why)),
        }
        let Lifter { declared, effects, .. } = lifter;
        let (mut kernel, results) = code.finish(interface);
        kernel.verify().map_err(|error| refusal(function, format!("a function where {error} is unsupported")))?;
        lift::skip_backoff(&mut kernel);
        start_undefined(&mut kernel, declared);
        Ok(Source {
            is_declared: false,
            is_compiled: reading == Reading::Output,
            open: Open { any_nan: true, results },
            excuse: effects.excuse.map(String::from),
            ..kernel.into()
        })
    }
}

impl<'m> Lifter<'_, 'm> {
    fn function(&mut self, function: &'m Function<'m>, body: &'m [Statement<'m>]) -> Lifted {
        let (code, signature) = (self.code, self.interface.signature.clone());
        let after = (!function.is_kernel).then(|| code.continuation());
        (self.frame, self.path) = (Frame::of(body, after), vec![function.name]);
        let mut scope = self.parameters(function, signature.as_deref())?;
        let result = match &function.results[..] {
            [] => None,
            [result] if result.space == "param" => {
                let slot = self.new_slot(result).map_err(Unread::Refused)?;
                scope.symbols.insert(result.name, Symbol::Parameter(slot.clone()));
                Some(slot)
            }
            _ => return unknown("results in registers are unsupported"),
        };
        self.block(body, scope).map_err(Unread::Refused)?;
        if let (Some(after), Some(signature)) = (after, signature) {
            code.end(Terminator::Jump(after));
            code.block.set(after);
            self.observe_result(result.as_deref(), &signature)?;
        }
        Ok(())
    }

    /// The function's parameters, filled with the arguments of the interface.
    fn parameters(&mut self, function: &'m Function<'m>, signature: Option<&Signature>) -> Lifted<Scope<'m>> {
        let (mut declared, mut end) = (Vec::new(), 0u64);
        for parameter in &function.parameters {
            let (Some(bytes @ ..0x1_0000), "param") = (parameter.bytes(), parameter.space) else {
                return unknown(format!("the parameter `{}` is unsupported", parameter.name));
            };
            declared.push(Declared { name: parameter.name.into(), passed: Passed::Unsaid, offset: end, bytes });
            end += bytes.next_multiple_of(8);
        }
        let pieces: Rc<[_]> = lift::bind(function.name, &declared, self.interface).map_err(Unread::Unknown)?.into();
        let mut scope = Scope::default();
        for (position, (parameter, declared)) in function.parameters.iter().zip(declared).enumerate() {
            let mut slot = Slot::given(pieces.clone(), declared.offset, declared.bytes);
            // A narrow integer fills a word of a function's parameters. Unless it is extended, the rest is undefined.
            if let Some(passing) = signature.and_then(|signature| signature.parameters.get(position))
                && let ([part], false, 4) = (&passing.parts[..], parameter.is_array, declared.bytes)
                && part.width < 32
            {
                let (value, word) = (slot.read(self, 0, 4)?, self.new_slot(parameter).map_err(Unread::Refused)?);
                let rest = self.word(Shl, Operand::Undef, u64::from(part.width));
                let filled = match passing.extends_sign {
                    Some(true) => self.resize_signed(value, part.width, 32),
                    Some(false) => value,
                    None => self.word(Or, value, rest),
                };
                word.write(self, 0, 4, filled)?;
                slot = word;
            }
            // Nothing writes a kernel's parameters, so one that lies in memory already needs no copy.
            let original = pieces.iter().find(|piece| piece.offset == declared.offset).and_then(Piece::original);
            let slot = match original {
                Some(pointer) if function.is_kernel => Slot::at(pointer, declared.bytes),
                _ => self.received(parameter, slot)?,
            };
            scope.symbols.insert(parameter.name, Symbol::Parameter(slot));
        }
        Ok(scope)
    }

    /// Stores each scalar of the result where the source has it.
    fn observe_result(&self, result: Option<&Slot>, signature: &Signature) -> Lifted {
        let (slot, (buffer, slot_bytes)) = match (result, signature.result_slots) {
            (None, None) => return Ok(()),
            (Some(slot), Some(slots)) => (slot, slots),
            _ => return unknown("only one side has a result"),
        };
        let parts = &signature.result.parts;
        for (number, part) in (0..).zip(parts) {
            if part.element.is_some() && !part.width.is_multiple_of(8) {
                return unknown("a result that is a vector of bits is unsupported");
            }
            let bytes = u64::from(part.width.div_ceil(8).next_power_of_two());
            let value = self.resize(slot.read(self, part.bit_offset / 8, bytes)?, 64, part.width);
            let index = self.word(Add, self.word(Mul, Operand::Lane, parts.len() as u64), number);
            let to = Location { buffer: Some(buffer), index, width: 8 * slot_bytes as u8, volatile: false };
            self.code.push(Op::store(to, value));
        }
        Ok(())
    }
}

/// A kernel's registers start as 0, and those of PTX as undefined. That matters only for one that may be read first.
fn start_undefined(kernel: &mut Kernel, mut declared: Vec<Reg>) {
    if kernel.blocks.len() * kernel.registers.len() <= 1 << 30 {
        let liveness = Liveness::of(kernel);
        declared.retain(|register| liveness.live_in[Kernel::ENTRY].contains(register.index()));
    }
    let entry = &mut kernel.blocks[Kernel::ENTRY];
    let forget = |register| Op::compute(register, Mov, 64, &[Operand::Undef]);
    entry.ops.splice(0..0, declared.into_iter().map(forget));
}

/// What `output` lets `ptxas` do to floats and `source` does not. No run shows that.
pub fn new_freedom(source: &Source, output: &Source) -> Option<String> {
    let allows = |side: &Source, rounding: Rounding, opcodes: &[Opcode]| {
        side.kernel.ops().any(|op| match op.kind {
            OpKind::Compute { dest: Dest::Reg(dest), opcode, .. } => {
                let given = side.open.results.get(&dest).map_or(Rounding::Exact, |freedom| freedom.rounding);
                (opcodes.is_empty() || opcodes.contains(&opcode)) && (given == rounding || given == Rounding::Reordered)
            }
            _ => false,
        })
    };
    let fuses = allows(output, Rounding::Contracted, &[Fmul]) && allows(output, Rounding::Contracted, &[Fadd, Fsub]);
    if fuses && !allows(source, Rounding::Contracted, &[]) {
        return Some("only the output lets floating-point operations be fused".into());
    }
    let approximates = |side| allows(side, Rounding::Approximate, &[]);
    (approximates(output) && !approximates(source)).then(|| "only the output has approximate instructions".into())
}
