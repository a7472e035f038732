//! Functions, blocks, phis and branches.
//!
//! Under maximal reconvergence, lanes that leave a loop on different trips stay apart until its merge block, even in
//! the code before a `break` or a `return`. That code is no part of the cycle, where the reference keeps trips apart.
//! So it gets an edge back to the header, which no lane takes.

use rustc_hash::FxHashMap;

use super::constants::integer;
use super::reader::{Plain, Read, Reader, Unread, Value, invalid, unknown};
use super::syntax::Instruction;
use super::table;
use crate::kernel::Operand::Imm;
use crate::kernel::{BlockId, Reg, Terminator, low_bits};

/// Instructions that one shader may take to read.
const WORK: usize = 2_000_000;

/// Where an inlined function returns to, and the registers that take its result.
pub struct Caller {
    pub after: BlockId,
    pub result: Vec<Reg>,
}

#[derive(Clone, Copy)]
struct Loop {
    header: BlockId,
    merge: BlockId,
}

#[derive(Default)]
struct Body<'m> {
    starts: FxHashMap<&'m str, BlockId>,
    /// The block that holds the terminator of each label.
    ends: FxHashMap<&'m str, BlockId>,
    /// Each with the registers that its predecessors write.
    phis: Vec<(&'m Instruction<'m>, Vec<Reg>)>,
    /// The loops around each block that a branch has led to so far, the innermost last.
    loops: FxHashMap<BlockId, Vec<Loop>>,
    /// The block that is being read, and the loops around it.
    label: Option<&'m str>,
    around: Vec<Loop>,
}

impl Body<'_> {
    fn block(&self, label: &str) -> Read<BlockId> {
        self.starts.get(label).copied().map_or_else(|| invalid(format!("`{label}` is no block of this function")), Ok)
    }
}

impl<'m> Reader<'m> {
    /// Writes the code of `function` from the current block on.
    pub fn inline(&mut self, function: &'m str, arguments: Vec<Value>, caller: Option<&Caller>) -> Read {
        let Some(instructions) = self.module.function(function) else { return unknown("to what is no function") };
        let parameters: Vec<_> = instructions.iter().filter(|it| it.name == "FunctionParameter").collect();
        if parameters.len() != arguments.len() {
            return invalid("this call has other arguments than its function has parameters");
        }
        let locals = parameters.iter().filter_map(|parameter| parameter.result).zip(arguments).collect();
        let (outer, mut body) = (std::mem::replace(&mut self.locals, locals), Body::default());
        let prefix = if caller.is_some() { format!("{}.", self.module.name_of(function)) } else { String::new() };
        for label in instructions.iter().filter(|it| it.name == "Label").filter_map(|label| label.result) {
            let block = self.code.new_block(format!("{prefix}{}", label.trim_start_matches('%')));
            if body.starts.is_empty() {
                self.code.end(Terminator::Jump(block));
            }
            body.starts.insert(label, block);
        }
        if body.starts.is_empty() {
            self.locals = outer;
            return unknown("to a function that is only declared");
        }
        self.nested(|reader| instructions.iter().try_for_each(|it| reader.statement(it, &mut body, caller)))?;
        if body.label.is_some() {
            return invalid("the last block of this function has no end");
        }
        self.feed_phis(&body)?;
        self.locals = outer;
        Ok(())
    }

    fn statement(&mut self, instruction: &'m Instruction<'m>, body: &mut Body<'m>, caller: Option<&Caller>) -> Read {
        let code = self.code;
        self.move_to(instruction);
        self.work += 1;
        if let Some(limit) = code.passed_limit().or((self.work > WORK).then(|| format!("{WORK} instructions"))) {
            return Err(Unread::Refused(format!("a shader that inlines to over {limit}")));
        }
        code.stem.replace(instruction.result.map_or("t", |id| self.module.name_of(id)).into());
        let start = code.here();
        let done = match (instruction.name, &instruction.operands[..], instruction.result, body.label) {
            ("FunctionParameter" | "Line" | "NoLine" | "SelectionMerge", ..) => Ok(()),
            ("Label", _, Some(label), None) => {
                code.block.set(body.block(label)?);
                (body.label, body.around) = (Some(label), body.loops.remove(&code.block.get()).unwrap_or_default());
                Ok(())
            }
            ("Label", ..) | (.., None) => invalid("a block starts with a label, and ends with a branch"),
            ("LoopMerge", [merge, ..], _, Some(label)) => {
                body.around.push(Loop { header: body.block(label)?, merge: body.block(merge)? });
                Ok(())
            }
            ("Phi", [of, ..], Some(id), _) => self.phi(id, of).map(|incoming| body.phis.push((instruction, incoming))),
            _ => match self.terminator(instruction, body, caller) {
                Ok(Some(terminator)) => {
                    self.end_block(terminator, body, caller);
                    Ok(())
                }
                Ok(None) => table::decode(self, instruction),
                Err(Unread::Unknown(detail)) => {
                    code.unmodelled(format!("`Op{}` {detail}", instruction.name));
                    self.end_block(Terminator::Exit, body, caller);
                    Ok(())
                }
                Err(other) => Err(other),
            },
        };
        let Err(Unread::Unknown(detail)) = done else { return done };
        // It goes before whatever the rule has written so far.
        code.insert(start, || code.unmodelled(format!("`Op{}` {detail}", instruction.name).trim_end()));
        if let (Some(id), Some(of)) = (instruction.result, instruction.operands.first()) {
            let stand_in = self.filled(of, Imm(0)).map_or(Value::Other, Value::Plain);
            self.locals.insert(id, stand_in);
        }
        Ok(())
    }

    fn terminator(&mut self, it: &Instruction<'m>, body: &Body, caller: Option<&Caller>) -> Read<Option<Terminator>> {
        let leave = caller.map_or(Terminator::Exit, |caller| Terminator::Jump(caller.after));
        Ok(Some(match (it.name, &it.operands[..]) {
            ("Branch", [target]) => Terminator::Jump(body.block(target)?),
            ("BranchConditional", [condition, taken, not_taken, ..]) => {
                Terminator::branch(self.scalar(condition)?.0, body.block(taken)?, body.block(not_taken)?)
            }
            ("Switch", [selector, default, cases @ ..]) => {
                let ((value, of), mut targets) = (self.scalar(selector)?, Vec::new());
                for case in cases.chunks(2) {
                    let (Some(number), Some(target)) = (integer(case[0]), case.get(1)) else {
                        return invalid("a case is a number and a block");
                    };
                    targets.push((number & low_bits(of.width), body.block(target)?));
                }
                Terminator::Switch { value, width: of.width, cases: targets, default: body.block(default)? }
            }
            ("Return", []) => leave,
            ("ReturnValue", [value]) => {
                let value = self.plain(value)?;
                self.assign_all(caller.map_or(&[], |caller| &caller.result), &value)?;
                leave
            }
            ("Unreachable", []) => {
                self.code.unreachable();
                Terminator::Exit
            }
            ("Kill" | "TerminateInvocation", _) => return unknown("in a compute shader"),
            _ => return Ok(None),
        }))
    }

    fn end_block(&self, terminator: Terminator, body: &mut Body<'m>, caller: Option<&Caller>) {
        let (code, innermost) = (self.code, body.around.last().copied());
        let mut stays = false;
        for next in terminator.successors() {
            let left = body.around.iter().position(|around| around.merge == next).unwrap_or(body.around.len());
            stays |= left == body.around.len() && Some(next) != caller.map(|caller| caller.after);
            body.loops.entry(next).or_insert_with(|| body.around[..left].to_vec());
        }
        if let (Some(innermost), false, true) = (innermost, stays, self.has_meetings) {
            let exit = code.continuation();
            code.end(Terminator::branch(0, innermost.header, exit));
            code.block.set(exit);
        }
        code.end(terminator);
        body.ends.extend(body.label.take().map(|label| (label, code.block.get())));
    }

    fn assign_all(&self, registers: &[Reg], value: &Plain) -> Read {
        if registers.len() != value.parts.len() {
            return invalid("this value has another type than its use needs");
        }
        for ((&register, &part), (_, of)) in registers.iter().zip(&value.parts).zip(value.of.fields()?) {
            self.code.assign(register, part, of.width);
        }
        Ok(())
    }

    /// A register for each scalar of the type `of`, and the value that they hold now.
    fn registers_for(&mut self, of: &'m str) -> Read<(Vec<Reg>, Plain)> {
        let of = self.type_of(of)?;
        let registers: Vec<Reg> = of.fields()?.iter().map(|_| self.code.register()).collect();
        let parts = registers.iter().map(|&register| register.into()).collect();
        Ok((registers, Plain { of, parts }))
    }

    fn phi(&mut self, id: &'m str, of: &'m str) -> Read<Vec<Reg>> {
        let ((incoming, given), (own, value)) = (self.registers_for(of)?, self.registers_for(of)?);
        self.assign_all(&own, &given)?;
        self.locals.insert(id, Value::Plain(value));
        Ok(incoming)
    }

    fn feed_phis(&mut self, body: &Body<'m>) -> Read {
        for (phi, incoming) in &body.phis {
            self.move_to(phi);
            for pair in phi.operands[1..].chunks(2) {
                let Some(&end) = pair.get(1).and_then(|from| body.ends.get(from)) else {
                    return invalid("a phi has pairs of a value and a block");
                };
                self.code.block.set(end);
                match self.plain(pair[0]) {
                    Err(Unread::Unknown(detail)) => self.code.unmodelled(format!("`OpPhi` {detail}")),
                    value => self.assign_all(incoming, &value?)?,
                }
            }
        }
        Ok(())
    }

    /// `OpFunctionCall`
    pub fn call(&mut self, of: &'m str, function: &'m str, arguments: &[&'m str]) -> Read<Plain> {
        let arguments = arguments.iter().map(|id| self.value(id)).collect::<Read<_>>()?;
        let (result, value) = self.registers_for(of)?;
        let caller = Caller { after: self.code.continuation(), result };
        self.inline(function, arguments, Some(&caller))?;
        self.code.block.set(caller.after);
        Ok(value)
    }
}
