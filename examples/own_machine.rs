//! A machine of one's own: every lane has a pc, and the lowest pc runs. Its bug: lanes that arrive at
//! a pc replace those that wait there.
//!
//!     cargo run --example own_machine

use std::collections::BTreeMap;

use warpcheck::kernel::{Kernel, Operand, Terminator};
use warpcheck::machine::{Control, Fetched, Field, Label, Machine, Options, Pc, Program, Step, Unsupported};
use warpcheck::warp::{Domain, Mask, Trap, Trapped};
use warpcheck::{Generator, Verdict, check_on, shrink};

#[derive(Clone, Debug, PartialEq)]
enum Instr {
    JumpIf(Operand, Label),
    Stop,
}

impl Control for Instr {
    fn spell(&self) -> (&'static str, Vec<Field>) {
        match *self {
            Instr::JumpIf(condition, target) => ("jump_if", vec![Field::Operand(condition), Field::Label(target)]),
            Instr::Stop => ("stop", vec![]),
        }
    }
}

struct LowestPc<const IS_FIXED: bool>;

impl<const IS_FIXED: bool> Machine for LowestPc<IS_FIXED> {
    const NAME: &'static str = "lowest-pc";
    type Control = Instr;
    type State = BTreeMap<Pc, Mask>;

    fn lower(kernel: &Kernel, _: &Options) -> Result<Program<Instr>, Unsupported> {
        let (mut program, kernel) = Program::prepare(kernel)?;
        let labels: Vec<Label> = kernel.blocks.iter().map(|block| program.label(block.name.clone())).collect();
        for (block, &label) in kernel.blocks.iter().zip(&labels) {
            program.bind(label);
            program.push_ops(&block.ops);
            if let Terminator::Branch { condition, taken, .. } = block.terminator {
                program.push(Instr::JumpIf(condition, labels[taken.index()]));
            }
            program.push(
                block
                    .terminator
                    .successors()
                    .last()
                    .map_or(Instr::Stop, |next| Instr::JumpIf(1.into(), labels[next.index()])),
            );
        }
        Ok(program)
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> Self::State {
        BTreeMap::from([(Pc::new(0), domain.lanes())])
    }

    fn step(program: &Program<Instr>, state: &mut Self::State, domain: &mut dyn Domain) -> Trapped<Step> {
        let Some((pc, active)) = state.pop_first() else { return Ok(Step::Finished) };
        let mut send = |to: Pc, lanes: Mask| {
            if lanes.any() {
                let waiting = state.entry(to).or_default();
                *waiting = if IS_FIXED { *waiting | lanes } else { lanes };
            }
        };
        match program.fetch(pc, active, domain)?.0 {
            Fetched::Data => send(pc + 1, active),
            Fetched::Control(&Instr::JumpIf(condition, target)) => {
                let jumping = domain.test(condition, active)?;
                send(program.pc(target), jumping);
                send(pc + 1, active - jumping);
            }
            Fetched::Control(Instr::Stop) => {}
            _ => return Err(Trap::new(Verdict::Unknown, active, "this machine has no barriers")),
        }
        Ok(Step::Issued(pc, active))
    }
}

fn counterexample<M: Machine>() -> Option<Kernel> {
    let fails = |kernel: &Kernel| check_on::<M>(kernel).is_failure();
    (0..100).map(|seed| Generator::default().kernel(seed)).find(fails).map(|kernel| shrink(kernel, fails))
}

fn main() {
    if let Some(kernel) = counterexample::<LowestPc<false>>() {
        println!("{}\n\n{kernel}", check_on::<LowestPc<false>>(&kernel));
    }
    println!("With the fix, a failure is found: {}", counterexample::<LowestPc<true>>().is_some());
}

#[test]
fn the_bug_is_caught_and_shrunk_and_its_fix_passes() {
    let kernel = counterexample::<LowestPc<false>>().unwrap();
    assert!(kernel.blocks.len() <= 4 && kernel.interface.lanes <= 4, "{kernel}");
    assert!(counterexample::<LowestPc<true>>().is_none());
}
