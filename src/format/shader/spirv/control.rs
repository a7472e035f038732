//! Structured control flow, laid out as glslang would.

use rspirv::dr::Operand::LiteralBit32;
use rspirv::spirv::{LoopControl, SelectionControl, Word};

use super::{Built, Writer};
use crate::kernel::{BlockId, Operand};
use crate::transform::structure::{Case, Flow, Latch, falls_through};

/// The labels that jumps lead to from here.
#[derive(Clone, Copy, Default)]
pub struct Jumps {
    end_of_innermost: Word,
    end_of_loop: Word,
    next_trip: Word,
    /// Whether this is the body of a loop itself, and no construct within it.
    is_loop_body: bool,
}

impl Writer<'_> {
    pub fn flows(&mut self, flows: &[Flow], jumps: Jumps) -> Built {
        for flow in flows {
            match flow {
                Flow::Ops(block) => self.operations(*block)?,
                Flow::Call(callee) => {
                    let void = self.module.type_void();
                    self.module.function_call(void, None, self.functions[callee], [])?;
                }
                Flow::If { condition, then, otherwise } => self.conditional(*condition, [then, otherwise], jumps)?,
                Flow::Switch { value, width, cases } => self.switch(*value, *width, cases, jumps)?,
                Flow::Loop { body, latch } => self.a_loop(body, *latch)?,
                Flow::Break => self.module.branch(jumps.end_of_innermost)?,
                Flow::BreakLoop => self.module.branch(jumps.end_of_loop)?,
                Flow::Continue => self.module.branch(jumps.next_trip)?,
                Flow::Return => self.module.ret()?,
            }
        }
        Ok(())
    }

    fn operations(&mut self, block: BlockId) -> Built {
        self.shader.statements[block].iter().try_for_each(|statement| self.statement(statement))
    }

    fn begin(&mut self, label: Word) -> Built {
        self.module.begin_block(Some(label)).map(drop)
    }

    /// Writes `flows` under `label`. Lanes that come out at their end go to `next`.
    fn arm(&mut self, label: Word, flows: &[Flow], next: Word, jumps: Jumps) -> Built {
        self.begin(label)?;
        self.flows(flows, jumps)?;
        match self.module.selected_block() {
            Some(_) if falls_through(flows) => self.module.branch(next),
            Some(_) => self.module.unreachable(),
            None => Ok(()),
        }
    }

    fn conditional(&mut self, condition: Operand, arms: [&[Flow]; 2], jumps: Jumps) -> Built {
        let (condition, end) = (self.expression(&self.shader.condition(condition))?, self.module.id());
        // The test of a `while` needs no construct of its own.
        if jumps.is_loop_body && matches!(arms, [[Flow::Break], []] | [[], [Flow::Break]]) {
            let [taken, not_taken] = arms.map(|arm| if arm.is_empty() { end } else { jumps.end_of_loop });
            self.module.branch_conditional(condition, taken, not_taken, [])?;
            return self.begin(end);
        }
        let labels = arms.map(|arm| if arm.is_empty() { end } else { self.module.id() });
        self.module.selection_merge(end, SelectionControl::NONE)?;
        self.module.branch_conditional(condition, labels[0], labels[1], [])?;
        for (label, arm) in labels.into_iter().zip(arms).filter(|(_, arm)| !arm.is_empty()) {
            self.arm(label, arm, end, Jumps { is_loop_body: false, ..jumps })?;
        }
        self.begin(end)
    }

    fn switch(&mut self, value: Operand, width: u8, cases: &[Case], jumps: Jumps) -> Built {
        let (selector, end) = (self.expression(&self.shader.selector(value, width))?, self.module.id());
        let labels: Vec<Word> = cases.iter().map(|_| self.module.id()).chain([end]).collect();
        let (mut default, mut targets) = (end, Vec::new());
        for (case, &label) in cases.iter().zip(&labels) {
            targets.extend(case.values.iter().map(|&value| (LiteralBit32(value as u32), label)));
            if case.is_default {
                default = label;
            }
        }
        self.module.selection_merge(end, SelectionControl::NONE)?;
        self.module.switch(selector, default, targets)?;
        let jumps = Jumps { end_of_innermost: end, is_loop_body: false, ..jumps };
        for (position, case) in cases.iter().enumerate() {
            self.arm(labels[position], &case.body, labels[position + 1], jumps)?;
        }
        self.begin(end)
    }

    fn a_loop(&mut self, body: &[Flow], latch: Option<Latch>) -> Built {
        let [header, first, next_trip, end] = [(); 4].map(|()| self.module.id());
        self.module.branch(header)?;
        self.begin(header)?;
        self.module.loop_merge(end, next_trip, LoopControl::NONE, [])?;
        self.module.branch(first)?;
        let jumps = Jumps { end_of_innermost: end, end_of_loop: end, next_trip, is_loop_body: true };
        self.arm(first, body, next_trip, jumps)?;
        self.begin(next_trip)?;
        if let Some(latch) = latch {
            self.operations(latch.block)?;
        }
        if let Some((condition, goes_on_if)) = latch.and_then(|latch| latch.test) {
            let condition = self.expression(&self.shader.condition(condition))?;
            let (taken, not_taken) = if goes_on_if { (header, end) } else { (end, header) };
            self.module.branch_conditional(condition, taken, not_taken, [])?;
        } else {
            self.module.branch(header)?;
        }
        self.begin(end)
    }
}
