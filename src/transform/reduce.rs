//! The steps of shrinking: small changes that keep a kernel valid and make it simpler.

use index_vec::{Idx, IndexVec, index_vec};

use crate::kernel::{
    ArgValue, BlockId, BufferId, Dest, Dimensions, Kernel, Op, OpKind, Opcode, Operand, Size, Term, Terminator,
};

type Step = Box<dyn Fn(&mut Kernel)>;

/// Valid kernels that are strictly simpler than `kernel`, the boldest first, made on demand. A step
/// that gives no such kernel yields `None`, so that positions mean the same after a success.
pub fn reductions(kernel: &Kernel, skip: usize) -> impl Iterator<Item = Option<Kernel>> + use<> {
    let mut steps: Vec<Step> = vec![Box::new(|_| {})];
    match kernel.interface.launch.block {
        Some(block) => thread_steps(kernel.interface.lanes, block, &mut steps),
        None => lane_steps(kernel, &mut steps),
    }
    kernel.blocks.indices().for_each(|block| edge_steps(kernel, block, &mut steps));
    kernel.blocks.indices().for_each(|block| op_steps(kernel, block, &mut steps));
    input_steps(kernel, &mut steps);
    let (kernel, before) = (kernel.clone(), complexity(kernel));
    steps.into_iter().skip(skip).map(move |step| {
        let mut smaller = kernel.clone();
        step(&mut smaller);
        drop_unused(&mut smaller);
        (complexity(&smaller) < before && smaller.verify().is_ok()).then_some(smaller)
    })
}

/// Compared in order. Every step lowers it, so shrinking ends.
fn complexity(kernel: &Kernel) -> [u64; 6] {
    let interface = &kernel.interface;
    let magnitude = |value: u64| u64::from(64 - value.leading_zeros());
    let weight = |operand| match operand {
        Operand::Imm(value) => magnitude(value),
        Operand::Lane => 2,
        _ => 100,
    };
    let ends = kernel.blocks.iter().map(|block| &block.terminator);
    let operands = kernel.ops().flat_map(Op::operands).chain(ends.clone().filter_map(Terminator::condition));
    let words = interface.buffers.iter().flat_map(|buffer| &buffer.initial).map(|&word| 1 + magnitude(word.into()));
    let arguments = interface.arguments.iter().map(|argument| match &argument.value {
        ArgValue::Uniform(value) => 1 + magnitude(*value),
        ArgValue::PerLane(values) => values.iter().map(|&value| 1 + magnitude(value)).sum(),
        ArgValue::Pointer(_) => 1,
    });
    [
        kernel.blocks.len() as u64,
        (interface.running_threads() + interface.lanes).into(),
        ends.map(|end| end.successors().len() as u64 + u64::from(end.callee().is_some())).sum(),
        kernel.ops().count() as u64,
        operands.map(weight).sum(),
        words.chain(arguments).sum::<u64>() + (interface.buffers.len() + kernel.registers.len()) as u64,
    ]
}

/// Takes one lane's inputs out, so that the lanes above it move down.
fn remove_lane(kernel: &mut Kernel, lane: usize) {
    let interface = &mut kernel.interface;
    interface.lanes -= 1;
    for buffer in interface
        .buffers
        .iter_mut()
        .filter(|buffer| buffer.size == Size::WordsPerLane(1) && lane < buffer.initial.len())
    {
        buffer.initial.remove(lane);
    }
    for argument in &mut interface.arguments {
        if let ArgValue::PerLane(values) = &mut argument.value
            && lane < values.len()
        {
            values.remove(lane);
        }
    }
}

fn lane_steps(kernel: &Kernel, steps: &mut Vec<Step>) {
    let lanes = kernel.interface.lanes as usize;
    for kept in [1, 2, 3, 4, 8, 16, 32].into_iter().filter(|&kept| kept < lanes) {
        steps.push(Box::new(move |kernel| (kept..lanes).rev().for_each(|lane| remove_lane(kernel, lane))));
    }
    if lanes > 1 {
        for lane in (0..lanes).rev() {
            steps.push(Box::new(move |kernel| remove_lane(kernel, lane)));
        }
    }
}

/// Fewer groups, a smaller block, and smaller warps.
fn thread_steps(lanes: u32, block: Dimensions, steps: &mut Vec<Step>) {
    for groups in [1, 2] {
        steps.push(Box::new(move |kernel| {
            if kernel.interface.launch.runs_grid {
                kernel.interface.launch.grid = Dimensions::along_x(groups);
            }
        }));
    }
    let [x, y, z] = block.0;
    let flat = [1, 2, lanes, lanes + 1, 2 * lanes].map(|size| [size, 1, 1]);
    for sizes in flat.into_iter().chain([[x.div_ceil(2), y, z], [x, y.div_ceil(2), z], [x, y, z.div_ceil(2)]]) {
        steps.push(Box::new(move |kernel| kernel.interface.set_block(Dimensions(sizes))));
    }
    for fewer in [1, 2, lanes.div_ceil(2)] {
        steps.push(Box::new(move |kernel| kernel.interface.lanes = fewer));
    }
}

/// Makes every edge to `old` lead to `new`.
fn redirect(kernel: &mut Kernel, old: BlockId, new: BlockId) {
    for block in &mut kernel.blocks {
        block.terminator.rename(|to| if to == old { new } else { to });
    }
}

fn edge_steps(kernel: &Kernel, id: BlockId, steps: &mut Vec<Step>) {
    let terminator = &kernel.blocks[id].terminator;
    let mut end_with = |new: Terminator| steps.push(Box::new(move |kernel| kernel.blocks[id].terminator = new.clone()));
    end_with(Terminator::Exit);
    end_with(Terminator::Return);
    terminator.successors().for_each(|next| end_with(Terminator::Jump(next)));
    if let Terminator::Switch { value, width, ref cases, default } = *terminator {
        for (position, &(_, target)) in cases.iter().enumerate() {
            end_with(Terminator::branch(value, target, default));
            end_with(Terminator::Switch {
                value,
                width,
                cases: [&cases[..position], &cases[position + 1..]].concat(),
                default,
            });
        }
    }
    for next in terminator.successors().filter(|&next| next != id) {
        // Leave the block out.
        steps.push(Box::new(move |kernel| {
            redirect(kernel, id, next);
            if id == Kernel::ENTRY {
                kernel.blocks.swap(id, next);
                redirect(kernel, next, id);
            }
        }));
        // Take the next block in.
        steps.push(Box::new(move |kernel| {
            let next = kernel.blocks[next].clone();
            kernel.blocks[id].ops.extend(next.ops);
            kernel.blocks[id].terminator = next.terminator;
        }));
        // Move the next block's work here, and send every edge past it.
        if let Terminator::Jump(after) = kernel.blocks[next].terminator {
            steps.push(Box::new(move |kernel| {
                let ops = kernel.blocks[next].ops.clone();
                kernel.blocks[id].ops.splice(0..0, ops);
                redirect(kernel, next, after);
            }));
        }
    }
    if let Some(callee) = terminator.callee() {
        steps.push(Box::new(move |kernel| inline_once(kernel, id, callee)));
    }
    if terminator.condition().is_some() {
        for simpler in [Operand::Lane, Operand::Imm(0), Operand::Imm(1)] {
            steps.push(Box::new(move |kernel| {
                if let Some(condition) = kernel.blocks[id].terminator.condition_mut() {
                    *condition = simpler;
                }
            }));
        }
    }
}

/// Makes a subroutine part of one caller. The result is valid only if there was no other.
fn inline_once(kernel: &mut Kernel, caller: BlockId, callee: BlockId) {
    let (Ok(routines), Some(next)) = (kernel.routines(), kernel.blocks[caller].terminator.successors().next()) else {
        return;
    };
    kernel.blocks[caller].terminator = Terminator::Jump(callee);
    for (block, routine) in kernel.blocks.iter_mut().zip(routines) {
        if routine == Some(callee) && block.terminator == Terminator::Return {
            block.terminator = Terminator::Jump(next);
        }
    }
}

fn op_steps(kernel: &Kernel, id: BlockId, steps: &mut Vec<Step>) {
    let ops = &kernel.blocks[id].ops;
    for length in std::iter::successors(Some(ops.len()), |&length| (length > 1).then_some(length / 2))
        .filter(|&length| length > 0)
    {
        for start in (0..=ops.len() - length).rev().step_by(length) {
            steps.push(Box::new(move |kernel| drop(kernel.blocks[id].ops.drain(start..start + length))));
        }
    }
    for (index, op) in ops.iter().enumerate() {
        let mut replace = |new: Op| steps.push(Box::new(move |kernel| kernel.blocks[id].ops[index] = new));
        if let Some(dest) = op.dest() {
            let width = if let OpKind::Compute { width, .. } = op.kind { width } else { 32 };
            let sources = [Operand::Imm(1), Operand::Lane].into_iter().chain(op.operands());
            sources.for_each(|source| replace(Op::compute(dest, Opcode::Mov, width, &[source]).at(op.line)));
        }
        // Another index would make lanes share memory, and so turn the finding into a different one.
        for (position, operand) in op.operands().enumerate().skip(usize::from(op.location().is_some())) {
            let halved = if let Operand::Imm(value @ 4..) = operand { Operand::Imm(value / 2) } else { Operand::Lane };
            for simpler in [Operand::Imm(0), Operand::Imm(1), Operand::Imm(2), halved] {
                let mut new = *op;
                if let Some(operand) = new.operands_mut().nth(position) {
                    *operand = simpler;
                }
                replace(new);
            }
        }
    }
}

fn input_steps(kernel: &Kernel, steps: &mut Vec<Step>) {
    let simpler = |value: u64| [0, 1, value & 0xf, value / 2];
    for (id, buffer) in kernel.interface.buffers.iter_enumerated() {
        for kept in [0, buffer.initial.len() / 2, buffer.initial.len().saturating_sub(1)] {
            steps.push(Box::new(move |kernel| kernel.interface.buffers[id].initial.truncate(kept)));
        }
        for (index, new) in buffer
            .initial
            .iter()
            .take(64)
            .enumerate()
            .flat_map(|(index, &word)| simpler(word.into()).map(|new| (index, new)))
        {
            steps.push(Box::new(move |kernel| kernel.interface.buffers[id].initial[index] = new as u32));
        }
    }
    for (id, argument) in kernel.interface.arguments.iter_enumerated() {
        let new_values: Vec<ArgValue> = match &argument.value {
            ArgValue::Uniform(value) => simpler(*value).map(ArgValue::Uniform).into(),
            ArgValue::PerLane(values) => {
                (0..4).map(|way| ArgValue::PerLane(values.iter().map(|&value| simpler(value)[way]).collect())).collect()
            }
            ArgValue::Pointer(_) => Vec::new(),
        };
        for new in new_values {
            steps.push(Box::new(move |kernel| kernel.interface.arguments[id].value = new.clone()));
        }
    }
}

/// Keeps the `used` items, and gives each one's new id.
fn compact<I: Idx, T>(items: &mut IndexVec<I, T>, used: &IndexVec<I, bool>) -> IndexVec<I, I> {
    let mut flags = used.iter();
    items.raw.retain(|_| flags.next().is_some_and(|&used| used));
    used.iter().scan(0, |next, &used| Some(I::from_usize(std::mem::replace(next, *next + usize::from(used))))).collect()
}

/// Calls `visit` on every mention of a register, an argument or a buffer.
fn visit_mentions(kernel: &mut Kernel, mut visit: impl FnMut(&mut Operand)) {
    let mut visit_as = |mut operand: Operand| {
        visit(&mut operand);
        operand
    };
    let mut buffers: Vec<&mut BufferId> = Vec::new();
    for block in &mut kernel.blocks {
        if let Some(condition) = block.terminator.condition_mut() {
            *condition = visit_as(*condition);
        }
        for op in &mut block.ops {
            op.operands_mut().for_each(|operand| *operand = visit_as(*operand));
            if let Some(Dest::Reg(reg)) = op.dest_mut()
                && let Operand::Reg(new) = visit_as(Operand::Reg(*reg))
            {
                *reg = new;
            }
            buffers.extend(op.location_mut().and_then(|at| at.buffer.as_mut()));
        }
    }
    let terms = kernel.interface.ensures.iter_mut().flat_map(|ensure| [&mut ensure.left, &mut ensure.right]);
    buffers.extend(terms.filter_map(|term| if let Term::Word(buffer, _) = term { Some(buffer) } else { None }));
    let values = kernel.interface.arguments.iter_mut().map(|argument| &mut argument.value);
    buffers.extend(values.filter_map(|value| if let ArgValue::Pointer(buffer) = value { Some(buffer) } else { None }));
    for buffer in buffers {
        if let Operand::Address(new) = visit_as(Operand::Address(*buffer)) {
            *buffer = new;
        }
    }
}

/// Removes the blocks that cannot be reached, and whatever nothing mentions.
pub fn drop_unused(kernel: &mut Kernel) {
    let mut reached = index_vec![false; kernel.blocks.len()];
    let mut work = vec![Kernel::ENTRY];
    while let Some(id) = work.pop() {
        if !std::mem::replace(&mut reached[id], true) {
            work.extend(kernel.blocks[id].terminator.successors().chain(kernel.blocks[id].terminator.callee()));
        }
    }
    let blocks = compact(&mut kernel.blocks, &reached);
    kernel.blocks.iter_mut().for_each(|block| block.terminator.rename(|old| blocks[old]));
    let mut registers = index_vec![false; kernel.registers.len()];
    let mut arguments = index_vec![false; kernel.interface.arguments.len()];
    let mut buffers = index_vec![false; kernel.interface.buffers.len()];
    visit_mentions(kernel, |operand| match *operand {
        Operand::Reg(id) => registers[id] = true,
        Operand::Arg(id) => arguments[id] = true,
        Operand::Address(id) => buffers[id] = true,
        _ => {}
    });
    kernel.premises.clear();
    kernel.mask_of_exchanges = None;
    let registers = compact(&mut kernel.registers, &registers);
    let arguments = compact(&mut kernel.interface.arguments, &arguments);
    let buffers = compact(&mut kernel.interface.buffers, &buffers);
    visit_mentions(kernel, |operand| match operand {
        Operand::Reg(id) => *id = registers[*id],
        Operand::Arg(id) => *id = arguments[*id],
        Operand::Address(id) => *id = buffers[*id],
        _ => {}
    });
}
