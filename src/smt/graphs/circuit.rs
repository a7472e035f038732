//! Boolean formulas that fold constants, so that an edge which is ruled out costs nothing.

use std::ops::{BitAnd, BitOr, Index, IndexMut, Not};

use z3::Model;
use z3::ast::{Bool, atleast};

use crate::smt::query::Query;

#[derive(Clone)]
pub enum Bit {
    Fixed(bool),
    Open(Bool),
}

pub const NO: Bit = Bit::Fixed(false);
pub const YES: Bit = Bit::Fixed(true);

impl Bit {
    pub fn fresh(name: &str) -> Bit {
        Bit::Open(Bool::fresh_const(name))
    }

    pub fn is_no(&self) -> bool {
        matches!(self, Bit::Fixed(false))
    }

    pub fn term(&self) -> Bool {
        match self {
            Bit::Fixed(value) => Bool::from_bool(*value),
            Bit::Open(term) => term.clone(),
        }
    }

    pub fn holds_in(&self, model: &Model) -> bool {
        match self {
            Bit::Fixed(value) => *value,
            Bit::Open(term) => model.eval(term, true).and_then(|value| value.as_bool()) == Some(true),
        }
    }
}

/// The open terms, or `None` if one is fixed at `decisive`.
fn open_terms(bits: impl IntoIterator<Item = Bit>, decisive: bool) -> Option<Vec<Bool>> {
    let mut terms = Vec::new();
    for bit in bits {
        match bit {
            Bit::Fixed(value) if value == decisive => return None,
            Bit::Fixed(_) => {}
            Bit::Open(term) => terms.push(term),
        }
    }
    Some(terms)
}

fn combine(bits: impl IntoIterator<Item = Bit>, decisive: bool, join: fn(&[Bool]) -> Bool) -> Bit {
    match open_terms(bits, decisive).as_deref() {
        None => Bit::Fixed(decisive),
        Some([]) => Bit::Fixed(!decisive),
        Some([only]) => Bit::Open(only.clone()),
        Some(terms) => Bit::Open(join(terms)),
    }
}

pub fn any(bits: impl IntoIterator<Item = Bit>) -> Bit {
    combine(bits, true, Bool::or)
}

pub fn all(bits: impl IntoIterator<Item = Bit>) -> Bit {
    combine(bits, false, Bool::and)
}

pub fn at_least(count: usize, bits: impl IntoIterator<Item = Bit>) -> Bit {
    let (mut missing, mut terms) = (count, Vec::new());
    for bit in bits {
        match bit {
            Bit::Fixed(value) => missing = missing.saturating_sub(value.into()),
            Bit::Open(term) => terms.push(term),
        }
    }
    match missing {
        0 => YES,
        1 => any(terms.into_iter().map(Bit::Open)),
        _ if missing > terms.len() => NO,
        _ => Bit::Open(atleast(&terms, missing as u32)),
    }
}

macro_rules! operator {
    ($trait:ident $method:ident $combine:ident $decisive:literal) => {
        impl<T: std::borrow::Borrow<Bit>> $trait<T> for &Bit {
            type Output = Bit;

            fn $method(self, other: T) -> Bit {
                match (self, other.borrow()) {
                    (Bit::Fixed($decisive), _) | (_, Bit::Fixed($decisive)) => Bit::Fixed($decisive),
                    (a, b) => $combine([a.clone(), b.clone()]),
                }
            }
        }

        impl<T: std::borrow::Borrow<Bit>> $trait<T> for Bit {
            type Output = Bit;

            fn $method(self, other: T) -> Bit {
                (&self).$method(other)
            }
        }
    };
}

operator!(BitAnd bitand all false);
operator!(BitOr bitor any true);

impl Not for &Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        match self {
            Bit::Fixed(value) => Bit::Fixed(!value),
            Bit::Open(term) => Bit::Open(Bool::not(term)),
        }
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        !&self
    }
}

/// One bit for each pair of blocks.
#[derive(Clone)]
pub struct Relation {
    blocks: usize,
    bits: Vec<Bit>,
}

impl Relation {
    pub fn empty(blocks: usize) -> Relation {
        Relation { blocks, bits: vec![NO; blocks * blocks] }
    }

    pub fn new(blocks: usize, mut bit: impl FnMut(usize, usize) -> Bit) -> Relation {
        Relation { blocks, bits: (0..blocks * blocks).map(|at| bit(at / blocks, at % blocks)).collect() }
    }

    pub fn row(&self, first: usize) -> impl Iterator<Item = Bit> {
        self.bits[first * self.blocks..][..self.blocks].iter().cloned()
    }

    pub fn column(&self, second: usize) -> impl Iterator<Item = Bit> {
        self.bits[second..].iter().step_by(self.blocks).cloned()
    }
}

impl Index<[usize; 2]> for Relation {
    type Output = Bit;

    fn index(&self, [first, second]: [usize; 2]) -> &Bit {
        &self.bits[first * self.blocks + second]
    }
}

impl IndexMut<[usize; 2]> for Relation {
    fn index_mut(&mut self, [first, second]: [usize; 2]) -> &mut Bit {
        &mut self.bits[first * self.blocks + second]
    }
}

/// A solver, and the ways in which formulas are given to it.
pub struct Facts(pub Query);

impl Facts {
    pub fn new() -> Facts {
        Facts(Query::new("QF_FD"))
    }

    pub fn require(&self, bit: Bit) {
        if !matches!(bit, Bit::Fixed(true)) {
            self.0.assert(bit.term());
        }
    }

    /// If all of `causes` hold, so does `effect`.
    pub fn imply(&self, causes: &[&Bit], effect: &Bit) {
        if !causes.iter().any(|cause| cause.is_no()) {
            self.require(any(causes.iter().map(|&cause| !cause).chain([effect.clone()])));
        }
    }

    pub fn equate(&self, a: &Bit, b: &Bit) {
        self.imply(&[a], b);
        self.imply(&[b], a);
    }

    /// A literal that makes `bit` hold when it is assumed.
    pub fn switch(&self, name: &str, bit: &Bit) -> Bool {
        let switch = Bool::fresh_const(name);
        self.0.assert(switch.implies(bit.term()));
        switch
    }
}
