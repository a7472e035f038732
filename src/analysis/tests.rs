//! Each analysis against its definition, on any graph at all.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::*;
use crate::kernel::{BlockId, Interface, Kernel, Op, Reg, Terminator};
use crate::testing::seeded;

/// Blocks with up to two successors, which each copy one register to another.
fn kernels() -> impl Strategy<Value = Kernel> {
    let block = |n| (prop::collection::vec(0..n, 0..=2), 0..3usize, 0..3usize, 0..3usize);
    (1..10usize).prop_flat_map(move |n| prop::collection::vec(block(n), n)).prop_map(|blocks| {
        let mut kernel = Kernel::new(Interface::new("k", 1));
        (0..3).for_each(|_| _ = kernel.add_register("r"));
        for (next, written, read, condition) in blocks {
            let terminator = match next[..] {
                [] => Terminator::Exit,
                [next] => Terminator::Jump(BlockId::new(next)),
                [taken, other, ..] => Terminator::branch(Reg::new(condition), BlockId::new(taken), BlockId::new(other)),
            };
            kernel.add_block("b", vec![Op::mov(Reg::new(written), Reg::new(read))], terminator);
        }
        kernel
    })
}

/// The blocks on paths from `start` that stay where `allowed` holds.
fn reached(
    cfg: &Cfg,
    start: impl IntoIterator<Item = BlockId>,
    allowed: impl Fn(BlockId) -> bool,
) -> BTreeSet<BlockId> {
    let mut seen = BTreeSet::new();
    let mut work: Vec<BlockId> = start.into_iter().collect();
    while let Some(block) = work.pop() {
        if allowed(block) && seen.insert(block) {
            work.extend(cfg.successors(block));
        }
    }
    seen
}

fn post_dominates(cfg: &Cfg, later: BlockId, block: BlockId) -> bool {
    let avoiding = reached(cfg, [block], |other| other != later);
    !PostDominators::ends(cfg).iter().any(|end| avoiding.contains(end))
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn dominators_lie_on_every_path_from_the_entry(kernel in kernels()) {
        let cfg = Cfg::of(&kernel);
        let tree = Dominators::of(&cfg);
        for &block in cfg.order() {
            let chain: BTreeSet<_> = std::iter::successors(Some(block), |&b| tree.immediate(b)).collect();
            let cuts = |&cut: &BlockId| !reached(&cfg, [Kernel::ENTRY], |b| b != cut).contains(&block);
            prop_assert_eq!(chain, cfg.order().iter().copied().filter(cuts).collect());
        }
    }

    #[test]
    fn post_dominators_and_control_dependence_meet_their_definitions(kernel in kernels()) {
        let cfg = Cfg::of(&kernel);
        let tree = PostDominators::of(&cfg);
        let dependences = control_dependence(&cfg, &tree);
        for &block in cfg.order() {
            let later: BTreeSet<_> = cfg.order().iter().copied().filter(|&b| post_dominates(&cfg, b, block)).collect();
            prop_assert_eq!(tree.chain(block).collect::<BTreeSet<_>>(), later);
            let mut edges = Vec::new();
            for from in kernel.blocks.indices() {
                for (side, to) in (0..).zip(cfg.successors(from)) {
                    if post_dominates(&cfg, block, to) && (from == block || !post_dominates(&cfg, block, from)) {
                        edges.push(Edge { from, side });
                    }
                }
            }
            prop_assert_eq!(&dependences[block][..], &edges[..]);
        }
    }

    #[test]
    fn cycles_are_the_components_that_remain_without_outer_headers(kernel in kernels()) {
        let cfg = Cfg::of(&kernel);
        let cycles = Cycles::of(&cfg);
        for &block in cfg.order() {
            let mut around: Vec<_> = cycles.around(block).collect();
            let mut removed = Vec::new();
            loop {
                let onward = |from| reached(&cfg, cfg.successors(from), |b| !removed.contains(&b));
                let component: BTreeSet<_> = onward(block).into_iter().filter(|&b| onward(b).contains(&block)).collect();
                let Some(id) = around.pop() else {
                    prop_assert!(component.is_empty());
                    break;
                };
                prop_assert_eq!(&cycles.blocks(id).iter().copied().collect::<BTreeSet<_>>(), &component);
                let entered = |&b: &BlockId| b == Kernel::ENTRY || cfg.predecessors(b).any(|p| !component.contains(&p));
                let entries: BTreeSet<_> = cycles.all[id].entries.iter().copied().collect();
                prop_assert_eq!(entries, component.iter().copied().filter(entered).collect());
                removed.push(cycles.all[id].header());
            }
            for to in cfg.successors(block) {
                let is_back_edge = cycles.headed_by(to).is_some_and(|id| cycles.contains(id, block));
                prop_assert_eq!(cycles.position(to) <= cycles.position(block), is_back_edge);
            }
        }
    }

    #[test]
    fn a_register_is_live_if_a_path_reads_it_first(kernel in kernels()) {
        let cfg = Cfg::of(&kernel);
        let liveness = Liveness::of(&kernel);
        for reg in kernel.registers.indices() {
            let writes = |b: BlockId| kernel.blocks[b].ops[0].dest() == Some(reg.into());
            let reads_first = |b: BlockId| {
                let block = &kernel.blocks[b];
                block.ops[0].operands().any(|o| o == reg.into()) || (!writes(b) && block.terminator.condition() == Some(reg.into()))
            };
            for &block in cfg.order() {
                let passed = reached(&cfg, [block], |b| !writes(b));
                let live = reads_first(block) || passed.iter().any(|&b| cfg.successors(b).any(reads_first));
                prop_assert_eq!(liveness.live_in[block].contains(reg.index()), live);
            }
        }
    }
}
