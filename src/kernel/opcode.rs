//! The names of data operations. Their meaning is in `warp::scalar`.

use strum::{EnumIter, EnumString, IntoStaticStr};

use super::FloatFormat;

/// A pure operation on up to three values of one width.
///
/// Operands are cut to the width, and the result is zero-extended. An operand that is a condition
/// is true when any of its 64 bits is set. Floating-point operations have width 32 or 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Opcode {
    /// `a`
    Mov,
    /// `!a`
    Not,
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// `a & !b`
    Andn,
    /// `a << b`. Shift amounts are taken modulo the width.
    Shl,
    /// `a >> b`, filling with zeros.
    Shr,
    /// `a >> b`, filling with the sign.
    Sar,
    /// `a == b`
    Eq,
    /// `a != b`
    Ne,
    /// `a < b`, signed.
    Lt,
    /// `a <= b`, signed.
    Le,
    /// `a < b`, unsigned.
    Ltu,
    /// `a <= b`, unsigned.
    Leu,
    /// `b` if the condition `a` holds, else `c`.
    Select,
    /// `a + b`, plus one if the condition `c` holds.
    Addc,
    /// The carry out of [`Opcode::Addc`].
    Carry,
    /// `a / b`, signed. A zero divisor or an overflow is a fault.
    Div,
    /// `a / b`, unsigned.
    Divu,
    /// `a % b`, with the sign of `a`.
    Rem,
    /// `a % b`, unsigned.
    Remu,
    /// The upper half of the signed product.
    Mulhi,
    /// The upper half of the unsigned product.
    Mulhiu,
    /// The smaller, signed.
    Min,
    /// The larger, signed.
    Max,
    /// The smaller, unsigned.
    Minu,
    /// The larger, unsigned.
    Maxu,
    /// The number of set bits.
    Popcount,
    /// The number of leading zeros.
    Clz,
    /// The number of trailing zeros.
    Ctz,
    /// The bits in reverse order.
    Brev,
    /// `a` sign-extended from the width to 64 bits.
    Sext,
    /// `a`, with some fixed value in place of poison or undefined bits.
    Freeze,
    /// Poison if the condition `b` holds, else `a`.
    PoisonIf,
    /// Floating-point `a + b`.
    Fadd,
    /// Floating-point `a - b`.
    Fsub,
    /// Floating-point `a * b`.
    Fmul,
    /// Floating-point `a / b`.
    Fdiv,
    /// Floating-point remainder, with the sign of `a`.
    Frem,
    /// `a * b + c`, rounded once.
    Fma,
    /// The square root.
    Fsqrt,
    /// The smaller, ignoring a NaN. Negative zero is below zero.
    Fmin,
    /// The larger, ignoring a NaN.
    Fmax,
    /// Rounded down.
    Ffloor,
    /// Rounded up.
    Fceil,
    /// Rounded towards zero.
    Ftrunc,
    /// Rounded to the nearest integer, ties to even.
    Frint,
    /// Ordered `a == b`.
    Feq,
    /// Ordered `a < b`.
    Flt,
    /// Ordered `a <= b`.
    Fle,
    /// Whether either operand is a NaN.
    Funord,
    /// A signed 64-bit integer as a float of the width.
    Itof,
    /// An unsigned 64-bit integer as a float of the width.
    Utof,
    /// A float of the width as a signed 64-bit integer, saturating. NaN gives 0.
    Ftoi,
    /// A float of the width as an unsigned 64-bit integer, saturating. NaN gives 0.
    Ftou,
    /// A float of the width as a float of the other width.
    Fconvert,
    /// A half-precision float, in 16 bits, as a float of the width.
    FromHalf,
    /// A float of the width as a half-precision one.
    ToHalf,
    /// A bfloat16 as a float of the width.
    FromBfloat,
    /// A float of the width as a bfloat16.
    ToBfloat,
    /// `a`, or a zero of its sign if it is subnormal.
    Fflush,
    /// 2 to the power `a`.
    Fexp2,
    /// The logarithm to base 2.
    Flog2,
    /// The sine.
    Fsin,
    /// The cosine.
    Fcos,
    /// The hyperbolic tangent.
    Ftanh,
    /// A value that is not modelled, such as the time. A run that it steers shows nothing.
    #[doc(hidden)]
    Opaque,
    /// Whether the addresses from `a` to `b`, in either order, lie in one buffer or at its very end.
    #[doc(hidden)]
    Spans,
    /// The pointer `a` as a declared function sees it: of one to a private buffer, only the offset counts.
    #[doc(hidden)]
    Identify,
    /// Enters the object at `a`, with the salt `b`, in the ledger `c`. That is one more than a buffer's number.
    #[doc(hidden)]
    Keep,
    /// A hash of the object at `a`, or of `b` bytes there. What those point to is entered in the ledger `c`.
    #[doc(hidden)]
    Digest,
    /// A hash of the exposed buffers that `a` chooses, and of the objects in the ledger `c`.
    #[doc(hidden)]
    DigestKnown,
    /// Overwrites the object at `a` as the key `b` says. If the condition `c` holds, only a private one.
    #[doc(hidden)]
    Clobber,
    /// Overwrites the open buffers and the objects in the ledger `c` as the key `a` says.
    #[doc(hidden)]
    ClobberKnown,
    /// The address of the open buffer, or the object in the ledger `c`, that `a` picks. If there is none, `b`.
    #[doc(hidden)]
    Recall,
    /// Fills the object at `a` with poison.
    #[doc(hidden)]
    Release,
    /// Stands for a call that may free the open buffers.
    #[doc(hidden)]
    MayFree,
    /// Whether the condition `a` holds in a lane that runs alone. If so, all input buffers become poison.
    #[doc(hidden)]
    Abandon,
    /// Whether the pointer `a` leads into a buffer whose [`super::Space`] has the number `b`.
    #[doc(hidden)]
    PointsInto,
}

/// What sort of values an operation works on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Integer,
    Division,
    Float,
    /// A float operation that readers need and no writer spells.
    ReadersFloat,
    /// It asks about memory or changes it, so it is not pure. Only readers write these, to state what their
    /// language promises.
    Object,
}

/// The width of a result.
#[derive(Clone, Copy)]
enum Gives {
    Same,
    Bit,
    Wide,
    OtherFloat,
    NarrowFloat,
}

/// All that is known of an opcode but its meaning.
struct Row {
    arity: usize,
    class: Class,
    gives: Gives,
    /// The operand of which all 64 bits are read, whatever the width.
    wide_operand: Option<usize>,
}

impl Opcode {
    #[inline(always)]
    const fn row(self) -> Row {
        use Class::*;
        use Gives::*;
        use Opcode::*;
        let (arity, class, gives, wide_operand) = match self {
            Mov | Not | Popcount | Clz | Ctz | Brev | Freeze => (1, Integer, Same, None),
            Sext => (1, Integer, Wide, None),
            Add | Sub | Mul | And | Or | Xor | Andn | Shl | Shr | Sar => (2, Integer, Same, None),
            Mulhi | Mulhiu | Min | Max | Minu | Maxu => (2, Integer, Same, None),
            Eq | Ne | Lt | Le | Ltu | Leu => (2, Integer, Bit, None),
            Select => (3, Integer, Same, Some(0)),
            Addc => (3, Integer, Same, Some(2)),
            Carry => (3, Integer, Bit, Some(2)),
            PoisonIf => (2, Integer, Same, Some(1)),
            Div | Divu | Rem | Remu => (2, Division, Same, None),
            Fadd | Fsub | Fmul | Fdiv | Frem | Fmin | Fmax => (2, Float, Same, None),
            Fma => (3, Float, Same, None),
            Fsqrt | Ffloor | Fceil | Ftrunc | Frint => (1, Float, Same, None),
            Feq | Flt | Fle | Funord => (2, Float, Bit, None),
            Itof | Utof => (1, Float, Same, Some(0)),
            Ftoi | Ftou => (1, Float, Wide, None),
            Fconvert => (1, Float, OtherFloat, None),
            ToHalf | ToBfloat => (1, ReadersFloat, NarrowFloat, None),
            FromHalf | FromBfloat | Fflush => (1, ReadersFloat, Same, None),
            Fexp2 | Flog2 | Fsin | Fcos | Ftanh => (1, ReadersFloat, Same, None),
            Opaque => (0, Object, Same, None),
            Spans | PointsInto => (2, Object, Bit, None),
            Identify | Release | MayFree | Abandon => (1, Object, Same, None),
            Keep | Digest | DigestKnown | Clobber | ClobberKnown | Recall => (3, Object, Same, None),
        };
        Row { arity, class, gives, wide_operand }
    }

    /// How many operands it takes.
    pub fn arity(self) -> usize {
        self.row().arity
    }

    /// How many bits of operand `position` it reads at `width`.
    #[inline]
    pub(crate) fn operand_width(self, position: usize, width: u8) -> u8 {
        match self {
            Opcode::FromHalf | Opcode::FromBfloat => 16,
            _ if self.row().wide_operand == Some(position) => 64,
            _ => width,
        }
    }

    /// How many bits of the result can be set at `width`.
    #[inline]
    pub(crate) fn result_width(self, width: u8) -> u8 {
        match self.row().gives {
            Gives::Same => width,
            Gives::Bit => 1,
            Gives::Wide => 64,
            Gives::OtherFloat => 96 - width,
            Gives::NarrowFloat => 16,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.row().class, Class::Float | Class::ReadersFloat)
    }

    /// The format of the operands of a float operation.
    pub(crate) fn operand_format(self, width: u8) -> FloatFormat {
        if self == Opcode::FromBfloat {
            FloatFormat::Bfloat
        } else {
            FloatFormat::of_width(self.operand_width(0, width))
        }
    }

    /// The format of the result of an operation that gives a float.
    pub(crate) fn result_format(self, width: u8) -> FloatFormat {
        if self == Opcode::ToBfloat { FloatFormat::Bfloat } else { FloatFormat::of_width(self.result_width(width)) }
    }

    /// Whether it is a function that hardware only approximates, and that the solver knows nothing of.
    pub(crate) fn is_transcendental(self) -> bool {
        matches!(self, Opcode::Fexp2 | Opcode::Flog2 | Opcode::Fsin | Opcode::Fcos | Opcode::Ftanh)
    }

    /// Whether it can be written as LLVM IR.
    pub(crate) fn is_writable(self) -> bool {
        !matches!(self.row().class, Class::Object | Class::ReadersFloat)
    }

    pub(crate) fn is_division(self) -> bool {
        self.row().class == Class::Division
    }

    /// Whether its result depends on its operands alone.
    pub(crate) fn is_pure(self) -> bool {
        self.row().class != Class::Object
    }
}

/// What an atomic read-modify-write stores. Each gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, EnumString, IntoStaticStr)]
#[non_exhaustive]
pub enum Atomic {
    /// The second operand if the old value equals the first, else nothing.
    #[strum(serialize = "cas")]
    Cas,
    /// The operand.
    #[strum(serialize = "exch")]
    Exch,
    /// The sum.
    #[strum(serialize = "atomic_add")]
    Add,
    /// The difference.
    #[strum(serialize = "atomic_sub")]
    Sub,
    /// The bitwise and.
    #[strum(serialize = "atomic_and")]
    And,
    /// The bitwise or.
    #[strum(serialize = "atomic_or")]
    Or,
    /// The bitwise exclusive or.
    #[strum(serialize = "atomic_xor")]
    Xor,
    /// The signed minimum.
    #[strum(serialize = "atomic_min")]
    Min,
    /// The signed maximum.
    #[strum(serialize = "atomic_max")]
    Max,
    /// The unsigned minimum.
    #[strum(serialize = "atomic_minu")]
    Minu,
    /// The unsigned maximum.
    #[strum(serialize = "atomic_maxu")]
    Maxu,
    /// The floating-point sum.
    #[strum(serialize = "atomic_fadd")]
    Fadd,
    /// One more, or 0 if the old value has reached the operand.
    #[strum(serialize = "atomic_inc")]
    Inc,
    /// One less, or the operand if the old value is 0 or above that.
    #[strum(serialize = "atomic_dec")]
    Dec,
    /// The floating-point minimum, ignoring a NaN.
    #[strum(serialize = "atomic_fmin")]
    Fmin,
    /// The floating-point maximum, ignoring a NaN.
    #[strum(serialize = "atomic_fmax")]
    Fmax,
    /// The sum, as an arrival at a barrier counts. Reading the old value orders nothing before this thread.
    #[doc(hidden)]
    #[strum(serialize = "atomic_arrive")]
    Arrive,
}

impl Atomic {
    pub(crate) fn arity(self) -> usize {
        if self == Atomic::Cas { 2 } else { 1 }
    }

    pub(crate) fn is_float(self) -> bool {
        self.opcode().is_some_and(Opcode::is_float)
    }

    /// The operation that combines the old value with the operand, where there is one.
    pub(crate) fn opcode(self) -> Option<Opcode> {
        Some(match self {
            Atomic::Cas | Atomic::Exch | Atomic::Inc | Atomic::Dec => return None,
            Atomic::Add | Atomic::Arrive => Opcode::Add,
            Atomic::Sub => Opcode::Sub,
            Atomic::And => Opcode::And,
            Atomic::Or => Opcode::Or,
            Atomic::Xor => Opcode::Xor,
            Atomic::Min => Opcode::Min,
            Atomic::Max => Opcode::Max,
            Atomic::Minu => Opcode::Minu,
            Atomic::Maxu => Opcode::Maxu,
            Atomic::Fadd => Opcode::Fadd,
            Atomic::Fmin => Opcode::Fmin,
            Atomic::Fmax => Opcode::Fmax,
        })
    }
}

/// An operation across the lanes that execute it together. Each moves whole 64-bit values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Collective {
    /// The mask of the active lanes in which the condition `a` holds.
    Ballot,
    /// The mask of the active lanes.
    Activemask,
    /// `a` of the lowest active lane, or of lane 0 if none is active.
    Readfirst,
    /// `a` of lane `b`, or 0 if that lane is not active.
    Shuffle,
    /// `a` of lane `b`, active or not.
    Readlane,
    /// Writes `a` into lane `b` of the destination, active or not. Machine programs only.
    Writelane,
    /// The mask of the lanes, active or not, in which the condition `a` holds.
    Poll,
}

impl Collective {
    pub(crate) fn arity(self) -> usize {
        match self {
            Collective::Activemask => 0,
            Collective::Ballot | Collective::Readfirst | Collective::Poll => 1,
            _ => 2,
        }
    }
}
