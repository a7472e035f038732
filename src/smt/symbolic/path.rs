//! The decisions that a run makes on its input. All inputs that decide alike run alike.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use z3::DeclKind;
use z3::ast::{Ast, Bool};

use super::float::Floats;
use super::inputs::{Unknowns, Values};
use crate::kernel::{BlockId, Interface, Verdict};
use crate::warp::{Mask, Trap, Trapped};

/// A simplified condition that is no negation, and whether it holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Literal(pub Bool, pub bool);

#[derive(Clone)]
pub struct Decision {
    pub literal: Literal,
    /// The block whose branch it decides, where the run keeps track of that.
    pub branch: Option<BlockId>,
    /// Whether lanes that ran the branch together could decide differently.
    pub can_split: bool,
}

/// What the runs of one search share.
pub struct Session<'a> {
    pub unknowns: Unknowns<'a>,
    pub floats: Floats,
    /// Runs build the same terms again and again.
    simplified: RefCell<FxHashMap<Bool, Literal>>,
}

impl<'a> Session<'a> {
    const REMEMBERED: usize = 1 << 18;

    pub fn new(first_input: &'a Interface) -> Session<'a> {
        Session { unknowns: Unknowns::new(first_input), floats: Floats::default(), simplified: RefCell::default() }
    }

    /// The literal that holds exactly when `condition` does.
    fn literal(&self, condition: &Bool) -> Literal {
        let mut simplified = self.simplified.borrow_mut();
        if simplified.len() == Session::REMEMBERED {
            simplified.clear();
        }
        let simplify = || {
            let simple = condition.simplify();
            let negated = (simple.decl().kind() == DeclKind::Not).then(|| simple.nth_child(0)?.as_bool()).flatten();
            negated.map_or(Literal(simple, true), |inner| Literal(inner, false))
        };
        simplified.entry(condition.clone()).or_insert_with(simplify).clone()
    }
}

pub struct Path<'a> {
    pub session: &'a Session<'a>,
    pub values: Values,
    /// Those that the run was made to follow, and then its own.
    pub decisions: Vec<Decision>,
    known: FxHashMap<Bool, bool>,
    /// The branch that is being decided, if any.
    pub branch: Option<BlockId>,
    pub can_split: bool,
    /// The lanes that run.
    pub lanes: Mask,
    /// Whether, on some input of the path, a lane may touch what another writes.
    pub may_share: bool,
    /// For each lane, how many more decisions it may make.
    allowed: [u32; 64],
    bound: u32,
    terms_left: u32,
}

impl<'a> Path<'a> {
    const TERMS: u32 = 500_000;

    /// `values` must agree with `script`. A lane may make `bound` decisions, those of the script included.
    pub fn new(session: &'a Session<'a>, values: Values, script: Vec<Decision>, bound: u32) -> Path<'a> {
        let known = script.iter().map(|Decision { literal, .. }| (literal.0.clone(), literal.1)).collect();
        let (branch, can_split, terms_left) = (None, false, Path::TERMS);
        let (lanes, allowed) = (Mask::first(session.unknowns.first_input.lanes), [bound; 64]);
        Path {
            session,
            values,
            decisions: script,
            known,
            branch,
            can_split,
            lanes,
            may_share: false,
            allowed,
            bound,
            terms_left,
        }
    }

    /// Starts another run on the same input.
    pub fn renew(&mut self) {
        (self.allowed, self.terms_left) = ([self.bound; 64], Path::TERMS);
    }

    /// Whether `condition` holds, if that is the same for all inputs on the path so far.
    pub fn settled(&self, condition: &Bool) -> Option<bool> {
        let Literal(atom, sign) = self.session.literal(condition);
        atom.as_bool().or_else(|| self.known.get(&atom).copied()).map(|holds| holds == sign)
    }

    /// Keeps to the inputs on which `condition` is as it is on this one. A fork is left for the others.
    pub fn decide(&mut self, condition: &Bool, holds: bool) -> Trapped<()> {
        match self.settled(condition) {
            Some(settled) if settled == holds => {}
            Some(_) => return Err(give_up("a bug in warpcheck: the solver and a concrete run disagree".into())),
            None => {
                let Literal(atom, sign) = self.session.literal(condition);
                self.known.insert(atom.clone(), holds == sign);
                let literal = Literal(atom, holds == sign);
                self.decisions.push(Decision { literal, branch: self.branch, can_split: self.can_split });
            }
        }
        Ok(())
    }

    /// A decision about where `lane` goes. These are counted, which is what cuts loops off.
    pub fn steer(&mut self, lane: u32, condition: &Bool, holds: bool, counts: bool) -> Trapped<()> {
        if counts && self.session.literal(condition).0.as_bool().is_none() {
            let bound = self.bound;
            let why =
                || format!("a loop is cut off: a lane's way depends on its input more than {bound} times (--unroll)");
            self.allowed[lane as usize] = self.allowed[lane as usize].checked_sub(1).ok_or_else(|| give_up(why()))?;
        }
        self.decide(condition, holds)
    }

    /// Counts an operation on terms.
    pub fn spend(&mut self) -> Trapped<()> {
        let why = || give_up(format!("a run is cut off after {} operations that depend on its input", Path::TERMS));
        self.terms_left = self.terms_left.checked_sub(1).ok_or_else(why)?;
        Ok(())
    }
}

fn give_up(why: String) -> Box<Trap> {
    Trap::new(Verdict::Unknown, Mask::NONE, why)
}
