//! A set of lanes.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use serde::{Deserialize, Serialize};

/// A set of lanes. Bit i is lane i, and `a - b` is the lanes of `a` that are not in `b`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mask(pub u64);

impl Mask {
    /// No lane.
    pub const NONE: Mask = Mask(0);

    /// Lanes 0 to `lanes - 1`, for 1 to 64 lanes.
    #[inline]
    pub fn first(lanes: u32) -> Mask {
        Mask(!u64::MAX.unbounded_shl(lanes))
    }

    /// One lane.
    #[inline]
    pub fn lane(lane: u32) -> Mask {
        Mask(1 << lane)
    }

    /// Whether it holds no lane.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it holds a lane.
    #[inline]
    pub fn any(self) -> bool {
        self.0 != 0
    }

    /// How many lanes it holds.
    #[inline]
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Whether it holds `lane`.
    #[inline]
    pub fn has(self, lane: u32) -> bool {
        lane < 64 && self.0 >> lane & 1 == 1
    }

    /// Whether it holds every lane of `other`.
    #[inline]
    pub fn covers(self, other: Mask) -> bool {
        (other - self).is_empty()
    }

    /// Its lowest lane.
    #[inline]
    pub fn lowest(self) -> Option<u32> {
        self.any().then(|| self.0.trailing_zeros())
    }

    /// Its highest lane.
    #[inline]
    pub fn highest(self) -> Option<u32> {
        self.0.checked_ilog2()
    }

    /// Its lanes, lowest first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u32> {
        let mut rest = self;
        std::iter::from_fn(move || rest.lowest().inspect(|_| rest.0 &= rest.0 - 1))
    }

    /// One digit a lane, with lane 0 on the right.
    pub fn digits(self, lanes: u32) -> String {
        format!("{:0width$b}", self.0, width = lanes as usize)
    }

    /// Picks the verb form that goes with these lanes as its subject.
    pub(crate) fn verb<'a>(self, one: &'a str, several: &'a str) -> &'a str {
        if self.count() > 1 { several } else { one }
    }
}

impl FromIterator<u32> for Mask {
    fn from_iter<T: IntoIterator<Item = u32>>(lanes: T) -> Mask {
        lanes.into_iter().fold(Mask::NONE, |mask, lane| mask | Mask::lane(lane))
    }
}

macro_rules! operator {
    ($trait:ident $method:ident, $assign_trait:ident $assign_method:ident, $combine:expr) => {
        impl $trait for Mask {
            type Output = Mask;

            #[inline]
            fn $method(self, other: Mask) -> Mask {
                let combine: fn(u64, u64) -> u64 = $combine;
                Mask(combine(self.0, other.0))
            }
        }

        impl $assign_trait for Mask {
            #[inline]
            fn $assign_method(&mut self, other: Mask) {
                *self = self.$method(other);
            }
        }
    };
}

operator!(BitAnd bitand, BitAndAssign bitand_assign, |a, b| a & b);
operator!(BitOr bitor, BitOrAssign bitor_assign, |a, b| a | b);
operator!(Sub sub, SubAssign sub_assign, |a, b| a & !b);

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#b}", self.0)
    }
}

/// As words: `lane 3`, or `lanes 0-2, 5`.
impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("no lane");
        }
        let mut separator = self.verb("lane ", "lanes ");
        let mut rest = *self;
        while let Some(first) = rest.lowest() {
            let last = first + (rest.0 >> first).trailing_ones() - 1;
            write!(f, "{separator}{first}")?;
            if last > first {
                write!(f, "-{last}")?;
            }
            rest -= Mask::first(last + 1);
            separator = ", ";
        }
        Ok(())
    }
}
