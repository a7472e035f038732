//! Finds an input for the other side of a decision.
//!
//! A fork keeps the decisions before it and turns its own round, so the forks of a run share out all
//! other inputs among them. The solver is asked only about the decisions that share an unknown with the
//! turned one. Lanes seldom do, so queries stay small, and most are answered from memory.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use z3::ast::{Ast, Bool, Dynamic};

use super::inputs::{Unknown, Values};
use super::path::{Decision, Literal, Path, Session};
use crate::smt::Limits;
use crate::smt::query::{Answer, Effort, GaveUp, Query};

/// A finished run's input and decisions.
struct Taken {
    values: Values,
    decisions: Vec<Decision>,
}

pub struct Fork {
    run: Rc<Taken>,
    at: usize,
}

impl Fork {
    /// One for each decision of `path` past the `scripted` ones.
    pub fn all_of(path: Path, scripted: usize) -> impl Iterator<Item = Fork> + use<> {
        let run = Rc::new(Taken { values: path.values, decisions: path.decisions });
        (scripted..run.decisions.len()).map(move |at| Fork { run: run.clone(), at })
    }

    pub fn decision(&self) -> &Decision {
        &self.run.decisions[self.at]
    }
}

pub enum Side {
    /// An input, and the decisions that it was made to follow.
    Reached(Values, Vec<Decision>),
    Infeasible,
    TooHard,
}

pub struct Forker<'a> {
    session: &'a Session<'a>,
    limits: &'a Limits,
    supports: FxHashMap<Bool, Rc<BTreeSet<Unknown>>>,
    answers: FxHashMap<Vec<Literal>, Option<Values>>,
    /// How many times the solver was asked.
    pub queries: usize,
}

impl<'a> Forker<'a> {
    pub fn new(session: &'a Session<'a>, limits: &'a Limits) -> Forker<'a> {
        Forker { session, limits, supports: FxHashMap::default(), answers: FxHashMap::default(), queries: 0 }
    }

    /// The unknowns in `condition`.
    fn support(&mut self, condition: &Bool) -> Rc<BTreeSet<Unknown>> {
        let collect = || {
            let (mut found, mut seen) = (BTreeSet::new(), FxHashSet::default());
            let mut work = vec![Dynamic::from(condition)];
            while let Some(term) = work.pop() {
                if term.is_const() {
                    found.extend(self.session.unknowns.named(&term.decl().name()));
                } else if term.is_app() && seen.insert(term.clone()) {
                    work.extend(term.children());
                }
            }
            Rc::new(found)
        };
        self.supports.entry(condition.clone()).or_insert_with(collect).clone()
    }

    /// The last of `script`, those that are linked to it through unknowns, and those unknowns.
    fn slice(&mut self, script: &[Decision]) -> (Vec<Literal>, BTreeSet<Unknown>) {
        let supports: Vec<_> = script.iter().map(|decision| self.support(&decision.literal.0)).collect();
        let (mut is_linked, mut unknowns) = (vec![false; script.len()], BTreeSet::new());
        let mut work = vec![script.len() - 1];
        is_linked[script.len() - 1] = true;
        while !work.is_empty() {
            work.drain(..).for_each(|linked| unknowns.extend(supports[linked].iter()));
            work.extend(
                (0..script.len()).filter(|&other| !is_linked[other] && !supports[other].is_disjoint(&unknowns)),
            );
            work.iter().for_each(|&other| is_linked[other] = true);
        }
        let linked = script.iter().zip(is_linked).filter(|&(_, is_linked)| is_linked);
        (linked.map(|(decision, _)| decision.literal.clone()).collect(), unknowns)
    }

    pub fn take(&mut self, fork: &Fork, effort: Effort) -> Result<Side, GaveUp> {
        let mut script = fork.run.decisions[..=fork.at].to_vec();
        script[fork.at].literal.1 ^= true;
        let (literals, unknowns) = self.slice(&script);
        if !self.answers.contains_key(&literals) {
            let query = Query::new(if self.session.floats.are_used() { "QF_BVFP" } else { "QF_BV" });
            literals.iter().for_each(|Literal(atom, holds)| query.assert(if *holds { atom.clone() } else { !atom }));
            self.queries += 1;
            let answer = match self.limits.ask(&query, &[], effort)? {
                Answer::Possible(model) => {
                    let value =
                        |unknown| Some((unknown, model.eval(&self.session.unknowns.term(unknown), true)?.as_u64()?));
                    let values = unknowns.into_iter().map(value).collect::<Option<Values>>();
                    Some(values.ok_or_else(|| GaveUp("the solver's answer lacks a value".into()))?)
                }
                Answer::Impossible => None,
                Answer::TooHard => return Ok(Side::TooHard),
            };
            self.answers.insert(literals.clone(), answer);
        }
        let Some(changed) = &self.answers[&literals] else { return Ok(Side::Infeasible) };
        Ok(Side::Reached(
            fork.run.values.iter().chain(changed).map(|(&unknown, &value)| (unknown, value)).collect(),
            script,
        ))
    }
}
