//! One lane's value, with what is known of it.

use std::fmt;

use crate::kernel::low_bits;

/// Up to 64 bits. An undefined bit is 0 in `bits`, and poison has every bit undefined, so that
/// equal values are equal structs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    pub bits: u64,
    pub undefined: u64,
    pub poison: bool,
}

impl Value {
    pub const UNDEFINED: Value = Value { bits: 0, undefined: u64::MAX, poison: false };
    pub const POISON: Value = Value { poison: true, ..Value::UNDEFINED };

    #[inline]
    pub const fn of(bits: u64) -> Value {
        Value { bits, undefined: 0, poison: false }
    }

    #[inline]
    pub fn partial(bits: u64, undefined: u64) -> Value {
        Value { bits: bits & !undefined, undefined, poison: false }
    }

    /// Its bits, if all are defined.
    #[inline]
    pub fn defined(self) -> Option<u64> {
        (self.undefined == 0).then_some(self.bits)
    }

    /// Whether it is not zero, if its defined bits settle that.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        if self.bits != 0 { Some(true) } else { self.defined().map(|_| false) }
    }

    #[inline]
    pub fn cut(self, width: u8) -> Value {
        let keep = low_bits(width);
        if self.poison { self } else { Value::partial(self.bits & keep, self.undefined & keep) }
    }

    /// Whether a compiler may give `self` where the source gave `source`.
    pub fn refines(self, source: Value) -> bool {
        source.poison || (!self.poison && ((self.bits ^ source.bits) | self.undefined) & !source.undefined == 0)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Value { poison: true, .. } => f.write_str("poison"),
            Value { undefined: 0, bits, .. } => write!(f, "{bits}"),
            Value { bits: 0, undefined, .. } if undefined.trailing_ones() >= 32 => f.write_str("undefined"),
            Value { bits, undefined, .. } => write!(f, "{bits:#x} with bits {undefined:#x} undefined"),
        }
    }
}
