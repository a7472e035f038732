//! Pure operations, in terms of those that SPIR-V and GLSL both have, and that neither leaves undefined.

use crate::kernel::Opcode::{self, *};
use crate::kernel::{ArgId, Axis, Reg, low_bits};

/// The unsigned types of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Bool,
    Word,
    Long,
}

impl Type {
    /// The narrowest that holds so many bits.
    pub fn holding(bits: u8) -> Type {
        match bits {
            ..=1 => Type::Bool,
            2..=32 => Type::Word,
            _ => Type::Long,
        }
    }

    pub fn bits(self) -> u8 {
        [1, 32, 64][self as usize]
    }
}

/// An operation on whole values of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Div,
    Divu,
    Remu,
    /// The amount of a shift has to be below the width.
    Shl,
    Shr,
    Sar,
    Eq,
    Ne,
    Lt,
    Le,
    Ltu,
    Leu,
    Min,
    Max,
    Minu,
    Maxu,
    Select,
    /// Between a word and a long.
    Resize,
    /// These four take only words. A search gives all ones for 0.
    Popcount,
    Brev,
    LowestBit,
    HighestBit,
    /// One word of a ballot.
    Ballot(u32),
    Readfirst,
    Shuffle,
}

#[derive(Clone, Debug)]
pub enum Term {
    Literal(u64),
    Variable(Reg),
    PushConstant(ArgId),
    ThreadId(Axis),
    GroupId(Axis),
    Apply(Operator, Vec<Expression>),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub of: Type,
    pub term: Term,
}

impl Type {
    pub fn literal(self, value: u64) -> Expression {
        Expression { of: self, term: Term::Literal(value & low_bits(self.bits())) }
    }

    /// An operation with a result of this type.
    pub fn apply<const N: usize>(self, operator: Operator, operands: [&Expression; N]) -> Expression {
        Expression { of: self, term: Term::Apply(operator, operands.map(Expression::clone).into()) }
    }
}

impl Expression {
    /// As another type. A number is true if any of its bits is set.
    pub fn to(self, of: Type) -> Expression {
        match (&self.term, self.of, of) {
            _ if self.of == of => self,
            (&Term::Literal(value), _, Type::Bool) => of.literal((value != 0).into()),
            (&Term::Literal(value), ..) => of.literal(value),
            (_, _, Type::Bool) => self.test(Operator::Ne, &self.of.literal(0)),
            (_, Type::Bool, _) => self.select(&of.literal(1), &of.literal(0)),
            _ => of.apply(Operator::Resize, [&self]),
        }
    }

    /// Its low `width` bits.
    pub fn cut(self, width: u8) -> Expression {
        match self.term {
            _ if width >= self.of.bits() => self,
            Term::Literal(value) => self.of.literal(value & low_bits(width)),
            _ => self.by(Operator::And, low_bits(width)),
        }
    }

    pub fn with(&self, operator: Operator, other: &Expression) -> Expression {
        self.of.apply(operator, [self, other])
    }

    pub fn by(&self, operator: Operator, literal: u64) -> Expression {
        self.with(operator, &self.of.literal(literal))
    }

    pub fn test(&self, operator: Operator, other: &Expression) -> Expression {
        Type::Bool.apply(operator, [self, other])
    }

    pub fn select(&self, yes: &Expression, no: &Expression) -> Expression {
        yes.of.apply(Operator::Select, [self, yes, no])
    }

    pub fn not(&self) -> Expression {
        self.of.apply(Operator::Not, [self])
    }

    /// The low and the high word of a long.
    pub fn halves(&self) -> [Expression; 2] {
        [self.clone(), self.by(Operator::Shr, 32)].map(|half| half.to(Type::Word))
    }

    pub fn joined([low, high]: [Expression; 2]) -> Expression {
        low.to(Type::Long).with(Operator::Or, &high.to(Type::Long).by(Operator::Shl, 32))
    }

    /// With copies of bit `width - 1` in all those above.
    fn signed(&self, width: u8) -> Expression {
        match u64::from(self.of.bits() - width) {
            0 => self.clone(),
            spare => self.by(Operator::Shl, spare).by(Operator::Sar, spare),
        }
    }
}

fn popcount(value: &Expression) -> Expression {
    let count = |word: &Expression| Type::Word.apply(Operator::Popcount, [word]);
    if value.of == Type::Word {
        return count(value);
    }
    let [low, high] = value.halves();
    count(&low).with(Operator::Add, &count(&high))
}

fn reversed(value: &Expression) -> Expression {
    let reverse = |word: &Expression| Type::Word.apply(Operator::Brev, [word]);
    if value.of == Type::Word {
        return reverse(value);
    }
    let [low, high] = value.halves();
    Expression::joined([reverse(&high), reverse(&low)])
}

/// The place of the lowest or the highest set bit, and all ones if there is none.
fn search(operator: Operator, value: &Expression) -> Expression {
    let find = |word: &Expression| Type::Word.apply(operator, [word]);
    if value.of == Type::Word {
        return find(value);
    }
    let [low, high] = value.halves();
    // All ones stay all ones.
    let (in_low, in_high) = (find(&low), find(&high).by(Operator::Or, 32));
    match operator {
        Operator::LowestBit => low.to(Type::Bool).select(&in_low, &in_high),
        _ => high.to(Type::Bool).select(&in_high, &in_low),
    }
}

/// `opcode` on operands that are already cut to `width`, and whose conditions are Booleans. The result may have bits
/// past the width. `None` if it is not written.
pub fn compute(opcode: Opcode, width: u8, [a, b, c]: &[Expression; 3]) -> Option<Expression> {
    use Operator as Do;
    let signed = |operator| a.signed(width).with(operator, &b.signed(width));
    let amount = || match b.term {
        Term::Literal(amount) => b.of.literal(amount % u64::from(width)),
        _ if width.is_power_of_two() => b.by(Do::And, u64::from(width) - 1),
        _ => b.by(Do::Remu, width.into()),
    };
    let high_half = |a: Expression, b: Expression| a.with(Do::Mul, &b).by(Do::Shr, width.into()).to(Type::Word);
    let long = |value: &Expression| value.clone().to(Type::Long);
    Some(match opcode {
        Mov | Freeze => a.clone(),
        Not => a.not(),
        And => a.with(Do::And, b),
        Or => a.with(Do::Or, b),
        Xor => a.with(Do::Xor, b),
        Andn => a.with(Do::And, &b.not()),
        Add => a.with(Do::Add, b),
        Sub => a.with(Do::Sub, b),
        Mul => a.with(Do::Mul, b),
        Div => signed(Do::Div),
        Divu => a.with(Do::Divu, b),
        // Vulkan leaves the remainder of a negative number undefined.
        Rem => a.with(Do::Sub, &signed(Do::Div).with(Do::Mul, b)),
        Remu => a.with(Do::Remu, b),
        Shl => a.with(Do::Shl, &amount()),
        Shr => a.with(Do::Shr, &amount()),
        Sar => a.signed(width).with(Do::Sar, &amount()),
        Eq => a.test(Do::Eq, b),
        Ne => a.test(Do::Ne, b),
        Lt => a.signed(width).test(Do::Lt, &b.signed(width)),
        Le => a.signed(width).test(Do::Le, &b.signed(width)),
        Ltu => a.test(Do::Ltu, b),
        Leu => a.test(Do::Leu, b),
        Min => signed(Do::Min),
        Max => signed(Do::Max),
        Minu => a.with(Do::Minu, b),
        Maxu => a.with(Do::Maxu, b),
        Select => a.select(b, c),
        Addc => a.with(Do::Add, b).with(Do::Add, &c.clone().to(a.of)),
        Carry => {
            let room = a.not().cut(width);
            c.select(&room.test(Do::Leu, b), &room.test(Do::Ltu, b))
        }
        Mulhi if width <= 32 => high_half(long(a).signed(width), long(b).signed(width)),
        Mulhiu if width <= 32 => high_half(long(a), long(b)),
        Popcount => popcount(a),
        Clz => Type::Word.literal(u64::from(width) - 1).with(Do::Sub, &search(Do::HighestBit, a)),
        Ctz => search(Do::LowestBit, a).by(Do::Minu, width.into()),
        Brev => reversed(a).by(Do::Shr, (a.of.bits() - width).into()),
        Sext => long(a).signed(width),
        _ => return None,
    })
}
