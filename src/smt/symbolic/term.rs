//! One lane's value as solver terms, with the same three parts as [`Value`].

use z3::ast::{Ast, BV, Bool};

use crate::kernel::low_bits;
use crate::warp::Value;

/// The terms may be narrower than 64 bits, and count as filled up with zeros. An undefined bit is 0 in
/// `bits`, and poison has all 64 bits undefined.
#[derive(Clone, PartialEq, Eq)]
pub struct Term {
    pub bits: BV,
    /// `None` if every bit is defined, whatever the inputs.
    pub taint: Option<Taint>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Taint {
    /// 64 bits.
    pub undefined: BV,
    pub poison: Bool,
}

pub fn number(value: u64, width: u8) -> BV {
    BV::from_u64(value & low_bits(width), width.into())
}

/// Cuts `bits` to `width`, or fills it up with zeros.
pub fn resize(bits: &BV, width: u8) -> BV {
    match (bits.get_size(), u32::from(width)) {
        (has, wanted) if has > wanted => {
            bits.as_u64().map_or_else(|| bits.extract(wanted - 1, 0), |n| number(n, width))
        }
        (has, wanted) if has < wanted => bits.zero_ext(wanted - has),
        _ => bits.clone(),
    }
}

pub fn is_zero(bits: &BV) -> Bool {
    bits.eq(BV::from_u64(0, bits.get_size()))
}

pub fn as_bit(holds: &Bool) -> BV {
    holds.ite(&number(1, 1), &number(0, 1))
}

fn all_bits_if(holds: &Bool) -> BV {
    holds.ite(&number(u64::MAX, 64), &number(0, 64))
}

pub fn any_poison<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Bool {
    let flags = terms.into_iter().filter_map(|term| Some(term.taint.as_ref()?.poison.clone()));
    flags.reduce(|a, b| a | b).unwrap_or_else(|| Bool::from_bool(false))
}

impl From<BV> for Term {
    fn from(bits: BV) -> Term {
        Term { bits, taint: None }
    }
}

impl From<Value> for Term {
    fn from(value: Value) -> Term {
        let taint = || Taint { undefined: number(value.undefined, 64), poison: Bool::from_bool(value.poison) };
        Term { bits: number(value.bits, 64), taint: (value.undefined != 0).then(taint) }
    }
}

impl Term {
    /// Brings the three parts into their normal form.
    pub fn new(bits: &BV, undefined: &BV, poison: &Bool) -> Term {
        let undefined = poison.ite(&number(u64::MAX, 64), &resize(undefined, 64)).simplify();
        if undefined.as_u64() == Some(0) {
            return bits.clone().into();
        }
        let bits = bits & !resize(&undefined, bits.get_size() as u8);
        Term { bits, taint: Some(Taint { undefined, poison: poison.simplify() }) }
    }

    /// `bits`, unless `poison` holds. Nearly all taint in LLVM IR is of this kind, and it needs no simplifying.
    pub fn poisoned(bits: &BV, poison: Bool) -> Term {
        if poison.as_bool() == Some(false) {
            return bits.clone().into();
        }
        let bits = poison.ite(&BV::from_u64(0, bits.get_size()), bits);
        Term { bits, taint: Some(Taint { undefined: all_bits_if(&poison), poison }) }
    }

    /// Whether it is plain to see that it is either defined or poison.
    pub fn is_whole(&self) -> bool {
        let is_whole =
            |Taint { undefined, poison }: &Taint| poison.as_bool() == Some(true) || *undefined == all_bits_if(poison);
        self.taint.as_ref().is_none_or(is_whole)
    }

    pub fn partial(bits: &BV, undefined: &BV) -> Term {
        Term::new(bits, undefined, &Bool::from_bool(false))
    }

    /// Poison becomes undefined bits, as it does when a mask is taken apart.
    pub fn unpoisoned(&self) -> Term {
        let taint = self.taint.clone().map(|taint| Taint { poison: Bool::from_bool(false), ..taint });
        Term { bits: self.bits.clone(), taint }
    }

    /// Whether all of its parts are literals.
    pub fn is_constant(&self) -> bool {
        let is_literal = |taint: &Taint| taint.undefined.as_u64().is_some() && taint.poison.as_bool().is_some();
        self.bits.as_u64().is_some() && self.taint.as_ref().is_none_or(is_literal)
    }

    pub fn bits(&self, width: u8) -> BV {
        resize(&self.bits, width)
    }

    pub fn undefined(&self, width: u8) -> BV {
        self.taint.as_ref().map_or_else(|| number(0, width), |taint| resize(&taint.undefined, width))
    }

    pub fn is_poison(&self) -> Bool {
        self.taint.as_ref().map_or_else(|| Bool::from_bool(false), |taint| taint.poison.clone())
    }

    pub fn is_defined(&self) -> Bool {
        self.taint.as_ref().map_or_else(|| Bool::from_bool(true), |taint| is_zero(&taint.undefined))
    }

    /// Whether a defined bit is set.
    pub fn is_true(&self) -> Bool {
        !is_zero(&self.bits)
    }

    /// Whether its defined bits leave open whether it is zero.
    pub fn is_undecided(&self) -> Bool {
        if self.taint.is_some() { is_zero(&self.bits) & !self.is_defined() } else { Bool::from_bool(false) }
    }

    pub fn cut(&self, width: u8) -> Term {
        let bits = if self.bits.get_size() > width.into() { self.bits(width) } else { self.bits.clone() };
        match &self.taint {
            Some(taint) if width < 64 && !self.is_whole() => Term::new(&bits, &self.undefined(width), &taint.poison),
            taint => Term { bits, taint: taint.clone() },
        }
    }

    /// `self` where `condition` holds, else `other`.
    pub fn or_else(&self, condition: &Bool, other: &Term) -> Term {
        let width = self.bits.get_size().max(other.bits.get_size()) as u8;
        let bits = condition.ite(&self.bits(width), &other.bits(width));
        if (self.taint.is_some() || other.taint.is_some()) && self.is_whole() && other.is_whole() {
            let poison = condition.ite(&self.is_poison(), &other.is_poison());
            return Term { bits, taint: Some(Taint { undefined: all_bits_if(&poison), poison }) };
        }
        let taint = || Taint {
            undefined: condition.ite(&self.undefined(64), &other.undefined(64)),
            poison: condition.ite(&self.is_poison(), &other.is_poison()),
        };
        Term { bits, taint: (self.taint.is_some() || other.taint.is_some()).then(taint) }
    }

    /// `width` bits from `low` upwards. Poison stays poison.
    pub fn field(&self, low: u8, width: u8) -> Term {
        let of = |bits: BV| bits.extract(u32::from(low + width - 1), low.into());
        match &self.taint {
            None => of(self.bits(low + width)).into(),
            Some(taint) if self.is_whole() => Term { bits: of(self.bits(low + width)), taint: Some(taint.clone()) },
            Some(taint) => Term::new(&of(self.bits(low + width)), &of(taint.undefined.clone()), &taint.poison),
        }
    }

    /// The `parts`, lowest first, each cut to its width. One poison part makes it all poison.
    pub fn joined(parts: &[(Term, u8)]) -> Term {
        let join = |part: fn(&Term, u8) -> BV| {
            let parts = parts.iter().map(|(term, width)| part(term, *width));
            parts.reduce(|low, high| high.concat(low)).unwrap_or_else(|| number(0, 1))
        };
        if parts.iter().all(|(term, _)| term.taint.is_none()) {
            return join(Term::bits).into();
        }
        Term::new(&join(Term::bits), &join(Term::undefined), &any_poison(parts.iter().map(|(term, _)| term)))
    }

    /// As [`Value::refines`].
    pub fn refines(&self, source: &Term) -> Bool {
        if self.taint.is_none() && source.taint.is_none() {
            let width = self.bits.get_size().max(source.bits.get_size()) as u8;
            return self.bits(width).eq(source.bits(width));
        }
        let differs = ((self.bits(64) ^ source.bits(64)) | self.undefined(64)) & !source.undefined(64);
        source.is_poison() | (!self.is_poison() & is_zero(&differs))
    }
}
