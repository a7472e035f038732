use std::collections::HashSet;

use rand::seq::IndexedRandom;
use strum::IntoEnumIterator;

use super::circuit::Facts;
use super::encoding::Encoder;
use super::skeleton::Skeleton;
use super::*;
use crate::generate::rng;
use crate::smt::query::{Answer, Effort};

fn requirements(list: &str) -> Vec<Requirement> {
    list.split_terminator(',').map(|text| text.parse().unwrap()).collect()
}

fn graphs(blocks: usize, list: &str, seed: u64, most: usize) -> Result<Vec<Shape>, GaveUp> {
    let mut graphs = Graphs::new(blocks, &requirements(list), seed, &Limits::default());
    (0..most).map_while(|index| graphs.get(index).map(|shape| shape.cloned()).transpose()).collect()
}

#[test]
fn graphs_run_out_at_the_known_counts() {
    let count = |blocks, list| graphs(blocks, list, 0, 1000).unwrap().len();
    assert_eq!([1, 2, 3, 4].map(|blocks| count(blocks, "")), [1, 3, 32, 565]);
    assert_eq!(count(4, "irreducible"), 24);
}

#[test]
fn a_requirement_and_its_opposite_share_out_all_graphs() {
    let all = graphs(4, "", 0, 1000).unwrap();
    for list in ["early-join", "not-nesting=1", "needs-init=1", "shared-predicate", "loop-exits=2", "not-loop-depth>=1"]
    {
        let wanted = requirements(list)[0];
        let expected: HashSet<&Shape> = all.iter().filter(|shape| wanted.is_met_by(shape)).collect();
        assert_eq!(graphs(4, list, 1, 1000).unwrap().iter().collect::<HashSet<_>>(), expected, "{list}");
    }
}

#[test]
fn impossible_requests_name_what_clashes() {
    let refusal = |blocks, list| graphs(blocks, list, 0, 1).unwrap_err().0;
    assert_eq!(
        refusal(3, "irreducible"),
        "no such graph exists with 3 blocks: `irreducible` cannot be met at that size"
    );
    assert_eq!(
        refusal(9, "exits=2,acyclic,loop-depth=1"),
        "no such graph exists with 9 blocks: `acyclic` and `loop-depth=1` clash at that size"
    );
}

/// On any graph, the formula that is called sure holds only if the requirement does, and the one that
/// is called possible fails only if the requirement does. So neither a graph nor a refusal is wrong.
#[test]
fn formulas_agree_with_the_analyses() {
    let rng = &mut rng(1, 0);
    for blocks in [5, 7, 10] {
        let mut shapes = graphs(blocks, "", 2, 60).unwrap();
        let makers = [Shape::structured, Shape::reducible, Shape::irreducible];
        shapes.extend((0..60).map(|_| assembly::renumber(&makers.choose(rng).unwrap()(blocks, rng))));
        shapes.iter_mut().flat_map(|shape| &mut shape.0).for_each(|targets| targets.dedup());
        isolated(|| {
            let facts = Facts::new();
            let skeleton = Skeleton::new(&facts, blocks, |_, _| true);
            let encoder = Encoder::new(&facts, &skeleton);
            let values = |measure: Measure| if measure.is_count() { 0..4 } else { 1..2 };
            let all = Measure::iter().flat_map(|measure| values(measure).map(move |value| (measure, value)));
            let all = all.flat_map(|(measure, value)| {
                [false, true].map(|negated| Requirement { measure, value, or_more: false, negated })
            });
            let encoded: Vec<_> = all.map(|requirement| (requirement, encoder.encode(&requirement))).collect();
            let mut sure = 0;
            for shape in &shapes {
                let is_shape = facts.switch("shape", &skeleton.is(shape));
                let Ok(Answer::Possible(model)) = Limits::default().ask(&facts.0, &[is_shape], Effort::Unbounded)
                else {
                    panic!("{shape:?} has no model");
                };
                for (requirement, formulas) in &encoded {
                    let (surely, possibly) = (formulas.surely.holds_in(&model), formulas.possibly.holds_in(&model));
                    let is_met = requirement.is_met_by(shape);
                    assert!(surely <= is_met && is_met <= possibly, "{requirement} on {shape:?}");
                    sure += usize::from(surely == possibly);
                }
            }
            assert!(10 * sure > 8 * shapes.len() * encoded.len(), "only {sure} answers were exact");
        });
    }
}

#[test]
fn large_graphs_are_distinct_and_meet_their_requirements() {
    for (blocks, list) in [(24, "nesting=9,acyclic"), (20, "irreducible,needs-init=6"), (60, "loop-depth=12,exits=3")] {
        let made = graphs(blocks, list, 3, 6).unwrap();
        assert_eq!(made.iter().map(assembly::renumber).collect::<HashSet<_>>().len(), 6);
        for shape in &made {
            assert_eq!((shape.0.len(), shape.cfg().order().len()), (blocks, blocks));
            assert!(requirements(list).iter().all(|requirement| requirement.is_met_by(shape)));
        }
    }
}

#[test]
fn the_seed_fixes_the_graphs() {
    let made = |seed| graphs(9, "irreducible", seed, 20).unwrap();
    assert_eq!(made(5), std::thread::spawn(move || made(5)).join().unwrap());
    assert_ne!(made(5), made(6));
}

#[test]
fn every_combination_in_the_rotation_reads() {
    ROTATION.iter().for_each(|list| assert!(!requirements(list).is_empty()));
}
