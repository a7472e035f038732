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

#[derive(Clone, Copy)]
pub struct Bounds {
    /// How often one lane's way may depend on the input.
    pub unroll: u32,
    pub work: u64,
}

/// What counts towards [`Bounds::unroll`].
#[derive(Clone, Copy)]
pub enum Counting {
    /// Each test of something that depends on the input.
    Tests,
    /// Only the tests that the path has not settled, and four times as many are allowed. A machine tests
    /// one condition many times, and in several forms.
    Forks,
    Nothing,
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
    bounds: Bounds,
    /// For each lane, how often its way has depended on the input in this run.
    turns: [u32; 64],
    /// The terms made in this run.
    terms: u64,
    /// What all of its runs have cost, in about the time of one concrete operation in one lane.
    pub work: u64,
}

impl<'a> Path<'a> {
    /// The work that making a term is.
    const TERM: u64 = 40;
    /// The work that passing it again is.
    const WALK: u64 = 8;

    /// `values` must agree with `script`.
    pub fn new(session: &'a Session<'a>, values: Values, script: Vec<Decision>, bounds: Bounds) -> Path<'a> {
        Path {
            session,
            values,
            known: script.iter().map(|Decision { literal, .. }| (literal.0.clone(), literal.1)).collect(),
            decisions: script,
            branch: None,
            can_split: false,
            lanes: Mask::first(session.unknowns.first_input.lanes),
            may_share: false,
            bounds,
            turns: [0; 64],
            terms: 0,
            work: 0,
        }
    }

    /// Starts another run on the same input.
    pub fn renew(&mut self) {
        (self.turns, self.terms) = ([0; 64], 0);
    }

    /// Whether `condition` holds, if that is the same for all inputs on the path so far.
    pub fn settled(&self, condition: &Bool) -> Option<bool> {
        let Literal(atom, sign) = self.session.literal(condition);
        atom.as_bool().or_else(|| self.known.get(&atom).copied()).map(|holds| holds == sign)
    }

    /// Keeps to the inputs on which `condition` is as it is on this one. A fork is left for the others.
    pub fn decide(&mut self, condition: &Bool, holds: bool) -> Trapped<()> {
        if condition.as_bool().is_none() {
            self.spend_on_simplifying()?;
        }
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
    pub fn steer(&mut self, lane: u32, condition: &Bool, holds: bool, counting: Counting) -> Trapped<()> {
        let (counts, bound) = match counting {
            Counting::Tests => (self.session.literal(condition).0.as_bool().is_none(), self.bounds.unroll),
            Counting::Forks => (self.settled(condition).is_none(), 4 * self.bounds.unroll),
            Counting::Nothing => (false, 0),
        };
        self.turns[lane as usize] += u32::from(counts);
        if counts && self.turns[lane as usize] > bound {
            let why =
                format!("a loop is cut off: a lane's way depends on its input more than {bound} times (--unroll)");
            return Err(give_up(why));
        }
        self.decide(condition, holds)
    }

    pub fn spend(&mut self, work: u64) -> Trapped<()> {
        self.work += work;
        let why = || format!("a path is cut off at the bound on its work, that of {} operations", self.bounds.work);
        if self.work > self.bounds.work { Err(give_up(why())) } else { Ok(()) }
    }

    pub fn spend_on_terms(&mut self, terms: u64) -> Trapped<()> {
        self.terms += terms;
        self.spend(terms * Path::TERM)
    }

    /// Simplifying walks a whole term, which may hold all that a lane has made so far.
    pub fn spend_on_simplifying(&mut self) -> Trapped<()> {
        self.spend(Path::WALK * self.terms / u64::from(self.lanes.count()))
    }
}

fn give_up(why: String) -> Box<Trap> {
    Trap::new(Verdict::Unknown, Mask::NONE, why)
}
