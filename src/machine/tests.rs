//! Properties of all lowerings and text forms.

use proptest::prelude::*;

use super::*;
use crate::kernel::{Buffer, Interface, Kernel, Location, Op, Opcode, Operand, Size, Space, Terminator};
use crate::reference::Reference;
use crate::testing::seeded;
use crate::warp::{Ending, SideOrder, Warp};

/// Any graph at all: irreducible, with dead blocks, endless loops, or both edges to one block. Each
/// lane's branches follow the bits of its own input, which run out, so every state comes back.
fn kernels() -> impl Strategy<Value = Kernel> {
    let graph =
        (1..12usize).prop_flat_map(|blocks| prop::collection::vec(prop::collection::vec(0..blocks, 0..=2), blocks));
    (graph, prop::collection::vec(any::<u32>(), 1..6)).prop_map(|(graph, choices)| {
        let mut kernel = Kernel::new(Interface::new("any", choices.len() as u32));
        let buffer = Buffer { initial: choices, ..Buffer::new("choices", Space::Input, Size::WordsPerLane(1)) };
        let at = Location::word(kernel.interface.buffers.push(buffer), Operand::Lane);
        let (bits, choice) = (kernel.add_register("bits"), kernel.add_register("p1"));
        let consume = [
            Op::load(bits, at),
            Op::binary(choice, Opcode::And, bits, 1),
            Op::binary(bits, Opcode::Shr, bits, 1),
            Op::store(at, bits),
        ];
        for (number, next) in graph.into_iter().enumerate() {
            let terminator = match next[..] {
                [] => Terminator::Exit,
                [next] => Terminator::Jump(next.into()),
                [taken, other, ..] => Terminator::branch(choice, taken.into(), other.into()),
            };
            kernel.add_block(format!("b{number}"), consume.into(), terminator);
        }
        kernel
    })
}

fn options() -> impl Strategy<Value = Options> {
    (1..4u16, prop::sample::select(vec![Reconverge::Ipdom, Reconverge::Early])).prop_map(|(bx, reconverge)| Options {
        bx,
        reconverge,
        fault: None,
    })
}

fn execute(program: &dyn Executable, sides: SideOrder) -> (Ending, Warp) {
    let mut warp = program.code().warp(&program.code().interface);
    (warp.schedule.sides, warp.log.trace) = (sides, Some(Vec::new()));
    let ending = run(&mut *program.start(&mut warp), &mut warp, 1_000_000, |_, _, _: &dyn Execution, _: &Warp| {});
    (ending, warp)
}

fn lowered(machine: &str, kernel: &Kernel, options: &Options) -> Box<dyn Executable> {
    (Kind::named(machine).unwrap().lower)(kernel, options).unwrap()
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn every_lowering_takes_any_graph(kernel in kernels(), options in options()) {
        let reference = Reference::new(&kernel);
        let mut right = reference.warp(&kernel.interface);
        let finishes = reference.run(&mut right, 1_000_000).0 == Ending::Finished;
        for machine in MACHINES {
            let (ending, warp) = execute(&*lowered(machine.name, &kernel, &options), SideOrder::Documented);
            match ending {
                Ending::Finished => prop_assert!(finishes && warp.data.memory == right.data.memory, "{}", machine.name),
                ending => prop_assert!(!finishes && matches!(ending, Ending::Repeats { .. }), "{}: {ending:?}", machine.name),
            }
        }
    }

    #[test]
    fn hanoi_reconverges_exactly_where_the_stack_does(kernel in kernels(), bx in 1..4u16, taken_first: bool) {
        let sides = if taken_first { SideOrder::Taken } else { SideOrder::NotTaken };
        let [(ending, stack), (_, hanoi)] = ["stack", "hanoi"].map(|machine| execute(&*lowered(machine, &kernel, &Options { bx, ..Options::default() }), sides));
        let (stack, hanoi) = (stack.log.trace.unwrap(), hanoi.log.trace.unwrap());
        // The two notice an endless loop after different numbers of trips.
        let length = if ending == Ending::Finished { stack.len().max(hanoi.len()) } else { stack.len().min(hanoi.len()) };
        prop_assert_eq!(stack.get(..length), hanoi.get(..length));
    }

    #[test]
    fn programs_read_back_as_they_were_printed(kernel in kernels(), options in options()) {
        for machine in MACHINES {
            let program = lowered(machine.name, &kernel, &options);
            let read = parse_program(&program.text()).unwrap();
            prop_assert_eq!(read.text(), program.text());
            let [first, second] = [&program, &read].map(|program| execute(&**program, SideOrder::Documented));
            prop_assert_eq!((first.0, first.1.data.memory), (second.0, second.1.data.memory));
        }
    }

    /// A(START) is no larger than it has to be, and the static check sees each of its members go.
    #[test]
    fn each_initialization_is_needed_and_none_is_missing(kernel in kernels()) {
        let text = lowered("predicated", &kernel, &Options::default()).text();
        let alarm = |text: &str| {
            let program = text::parse(text).unwrap();
            predicated::may_be_undefined(&program).unwrap().map(|alarm| program.code.warp_registers[alarm.predicate].clone())
        };
        prop_assert_eq!(alarm(&text), None);
        let tables = predicated::tables(&kernel).unwrap();
        for predicate in tables.initialized {
            // A lane that has exited reads no later guard, so the exits go too.
            let without = text.replacen(&format!("    {predicate} = mov 0\n"), "", 1).replace("EXIT", ".exit");
            // A loop reads the predicate that leads into it through a copy, its active predicate.
            prop_assert!(alarm(&without).is_some_and(|read| read == predicate || tables.loops.contains_key(&read)));
        }
    }
}
