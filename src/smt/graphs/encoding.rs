//! Requirements as formulas. Only the analyses that they need are built.

use std::cell::OnceCell;

use super::circuit::{Bit, Facts, NO, YES, any, at_least};
use super::joins::{Joins, Regions};
use super::loops::Loops;
use super::predicates::Predicates;
use super::skeleton::Skeleton;
use crate::smt::requirement::{Measure, Requirement};

/// Whether a measure reaches some value.
struct Reaches {
    /// The answer, on a graph for which `is_exact` holds.
    formula: Bit,
    is_exact: Bit,
    /// Holds on every graph where the answer is yes.
    possibly: Bit,
}

pub struct Encoded {
    /// Holds only on graphs that meet the requirement.
    pub surely: Bit,
    /// Holds on all graphs that meet the requirement.
    pub possibly: Bit,
}

pub struct Encoder<'a> {
    facts: &'a Facts,
    graph: &'a Skeleton,
    loops: OnceCell<Loops>,
    joins: OnceCell<Joins>,
    regions: OnceCell<Regions>,
    predicates: OnceCell<Predicates>,
}

impl<'a> Encoder<'a> {
    pub fn new(facts: &'a Facts, graph: &'a Skeleton) -> Encoder<'a> {
        let (loops, joins, regions, predicates) = Default::default();
        Encoder { facts, graph, loops, joins, regions, predicates }
    }

    pub fn encode(&self, &Requirement { measure, value, or_more, negated }: &Requirement) -> Encoded {
        let low = self.reaches(measure, value);
        let mut is_met = low.formula;
        if measure.is_count() && !or_more {
            is_met = is_met & !self.reaches(measure, value + 1).formula;
        }
        let (is_met, elsewhere) = if negated { (!is_met, YES) } else { (is_met, low.possibly) };
        let surely = &low.is_exact & is_met;
        Encoded { possibly: &surely | (!low.is_exact & elsewhere), surely }
    }

    fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(self.facts, self.graph))
    }

    fn joins(&self) -> &Joins {
        self.joins.get_or_init(|| Joins::new(self.facts, self.graph))
    }

    fn predicates(&self) -> &Predicates {
        self.predicates.get_or_init(|| Predicates::new(self.graph, self.loops()))
    }

    fn reaches(&self, measure: Measure, value: usize) -> Reaches {
        let graph = self.graph;
        let exactly = |formula: Bit| Reaches { possibly: formula.clone(), formula, is_exact: YES };
        let branches = |count| at_least(count, graph.is_branch.iter().cloned());
        match measure {
            Measure::Irreducible => exactly(any(self.loops().has_side_entry(graph))),
            Measure::Acyclic => exactly(graph.is_acyclic()),
            // Counting is what the solver is worst at, so it is told what plain counting rules out.
            Measure::LoopDepth | Measure::LoopExits if value >= graph.blocks => exactly(NO),
            Measure::Exits if value > graph.blocks.div_ceil(2) => exactly(NO),
            Measure::LoopDepth => exactly(self.loops().depth_at_least(graph, value)),
            Measure::LoopExits => exactly(self.loops().exits_at_least(graph, value)),
            Measure::Exits => exactly(at_least(value, graph.is_exit.iter().cloned())),
            Measure::EarlyJoin => exactly(self.joins().has_early_join(graph)),
            Measure::NeedsInit => Reaches {
                formula: at_least(value, self.predicates().initialized.iter().cloned()),
                is_exact: self.predicates().are_exact.clone(),
                // A predicate starts at an edge of a branch or at a merge, and each merge needs a branch.
                possibly: branches(value.div_ceil(3)),
            },
            Measure::SharedPredicate => {
                let Predicates { one_is_shared, are_exact, loops_are_plain, .. } = self.predicates();
                let is_exact = are_exact & (one_is_shared | loops_are_plain);
                Reaches { formula: one_is_shared.clone(), is_exact, possibly: branches(1) }
            }
            Measure::Nesting => {
                let regions = self.regions.get_or_init(|| Regions::new(graph, self.joins()));
                let formula = regions.nest_at_least(graph, value);
                Reaches { formula, is_exact: regions.are_exact.clone(), possibly: branches(value) }
            }
        }
    }
}
