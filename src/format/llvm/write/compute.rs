//! Pure operations.

use super::function::{Int, Writer};
use super::ssa::keeps_booleans;
use crate::kernel::{Opcode, Operand};

pub fn float_type(width: u8) -> &'static str {
    if width == 32 { "float" } else { "double" }
}

impl Writer<'_> {
    pub fn binary(&mut self, instruction: &str, a: &Int, b: &Int) -> Int {
        let width = if instruction.starts_with("icmp") { 1 } else { a.width };
        self.int(width, format_args!("{instruction} {a}, {}", b.text))
    }

    pub fn with_literal(&mut self, instruction: &str, a: &Int, bits: u64) -> Int {
        self.binary(instruction, a, &Int::literal(bits, a.width))
    }

    pub fn select(&mut self, condition: &Int, a: &Int, b: &Int) -> Int {
        self.int(a.width, format_args!("select {condition}, {a}, {b}"))
    }

    pub fn compute(&mut self, opcode: Opcode, mut width: u8, args: [Operand; 3]) -> Int {
        let is_condition = |position| {
            matches!(
                (opcode, position),
                (Opcode::Select, 0) | (Opcode::PoisonIf, 1) | (Opcode::Addc | Opcode::Carry, 2)
            )
        };
        let mut values = [(); 3].map(|()| Int::literal(0, 1));
        for position in 0..opcode.arity() {
            let arg = args[position];
            values[position] = if is_condition(position) { self.condition(arg) } else { self.whole(arg) };
        }
        if keeps_booleans(opcode) && values.iter().all(|value| value.width == 1) {
            width = 1;
        }
        for position in (0..opcode.arity()).filter(|&position| !is_condition(position)) {
            values[position] = self.resize(values[position].clone(), opcode.operand_width(position, width));
        }
        if opcode.is_float() { self.on_floats(opcode, width, values) } else { self.on_integers(opcode, width, values) }
    }

    fn on_integers(&mut self, opcode: Opcode, width: u8, [a, b, c]: [Int; 3]) -> Int {
        use Opcode::*;
        let intrinsic = |name: &str| format!("llvm.{name}.i{width}");
        let instruction = match opcode {
            Mov => return a,
            Not => return self.with_literal("xor", &a, u64::MAX),
            Andn => {
                let inverted = self.with_literal("xor", &b, u64::MAX);
                return self.binary("and", &a, &inverted);
            }
            Shl => return self.shift("shl", &a, &b),
            Shr => return self.shift("lshr", &a, &b),
            Sar => return self.shift("ashr", &a, &b),
            Select => return self.select(&a, &b, &c),
            PoisonIf => return self.select(&b, &Int::named("poison", width), &a),
            Addc | Carry => return self.add_with_carry(opcode, &a, &b, c),
            Mulhi => return self.upper_product("sext", &a, &b),
            Mulhiu => return self.upper_product("zext", &a, &b),
            Min => return self.call(width, &intrinsic("smin"), &[&a, &b]),
            Max => return self.call(width, &intrinsic("smax"), &[&a, &b]),
            Minu => return self.call(width, &intrinsic("umin"), &[&a, &b]),
            Maxu => return self.call(width, &intrinsic("umax"), &[&a, &b]),
            Popcount => return self.call(width, &intrinsic("ctpop"), &[&a]),
            Clz => return self.call(width, &intrinsic("ctlz"), &[&a, &"i1 false"]),
            Ctz => return self.call(width, &intrinsic("cttz"), &[&a, &"i1 false"]),
            Brev => return self.call(width, &intrinsic("bitreverse"), &[&a]),
            Sext if width == 64 => return a,
            Sext => return self.int(64, format_args!("sext {a} to i64")),
            Freeze => return self.int(width, format_args!("freeze {a}")),
            Eq => "icmp eq",
            Ne => "icmp ne",
            Lt => "icmp slt",
            Le => "icmp sle",
            Ltu => "icmp ult",
            Leu => "icmp ule",
            Div => "sdiv",
            Divu => "udiv",
            Rem => "srem",
            Remu => "urem",
            _ => opcode.into(),
        };
        self.binary(instruction, &a, &b)
    }

    fn shift(&mut self, instruction: &str, a: &Int, b: &Int) -> Int {
        let width = u64::from(a.width);
        let amount = match b.literal {
            Some(amount) => Int::literal(amount % width, a.width),
            None if width.is_power_of_two() => self.with_literal("and", b, width - 1),
            None => self.with_literal("urem", b, width),
        };
        self.binary(instruction, a, &amount)
    }

    fn add_with_carry(&mut self, opcode: Opcode, a: &Int, b: &Int, carry: Int) -> Int {
        let carry = self.resize(carry, a.width);
        let partial = self.binary("add", a, b);
        let sum = self.binary("add", &partial, &carry);
        if opcode == Opcode::Addc {
            return sum;
        }
        let (first, second) = (self.binary("icmp ult", &partial, a), self.binary("icmp ult", &sum, &partial));
        self.binary("or", &first, &second)
    }

    fn upper_product(&mut self, extend: &str, a: &Int, b: &Int) -> Int {
        let double = if a.width <= 32 { 2 * a.width } else { 128 };
        let [wide_a, wide_b] = [a, b].map(|value| self.int(double, format_args!("{extend} {value} to i{double}")));
        let product = self.binary("mul", &wide_a, &wide_b);
        let upper = self.int(double, format_args!("lshr {product}, {}", a.width));
        self.resize(upper, a.width)
    }

    /// Gives the float with its type.
    pub fn float_of(&mut self, bits: &Int) -> String {
        let float = float_type(bits.width);
        format!("{float} {}", self.define(format_args!("bitcast {bits} to {float}")))
    }

    /// Writes `instruction`, and gives the bits of its result, with any NaN made the positive quiet one.
    fn float_result(&mut self, width: u8, instruction: &str) -> Int {
        let (float, result) = (float_type(width), self.define(format_args!("{instruction}")));
        let is_nan = self.int(1, format_args!("fcmp uno {float} {result}, 0.0"));
        let bits = self.int(width, format_args!("bitcast {float} {result} to i{width}"));
        let nan = if width == 32 { f32::NAN.to_bits().into() } else { f64::NAN.to_bits() };
        self.select(&is_nan, &Int::literal(nan, width), &bits)
    }

    fn on_floats(&mut self, opcode: Opcode, width: u8, bits: [Int; 3]) -> Int {
        use Opcode::*;
        let float = float_type(width);
        if matches!(opcode, Itof | Utof) {
            let cast = if opcode == Itof { "sitofp" } else { "uitofp" };
            let result = self.define(format_args!("{cast} {} to {float}", bits[0]));
            return self.int(width, format_args!("bitcast {float} {result} to i{width}"));
        }
        let floats: Vec<String> = bits[..opcode.arity()].iter().map(|bits| self.float_of(bits)).collect();
        let args: Vec<&dyn std::fmt::Display> = floats.iter().map(|float| float as _).collect();
        let a = &floats[0];
        let both = format!("{a}, {}", floats.get(1).map_or("", |b| &b[float.len() + 1..]));
        let mut compare = |predicate: &str| self.int(1, format_args!("fcmp {predicate} {both}"));
        let name: &str = opcode.into();
        let instruction = match opcode {
            Feq => return compare("oeq"),
            Flt => return compare("olt"),
            Fle => return compare("ole"),
            Funord => return compare("uno"),
            Ftoi => return self.call(64, &format!("llvm.fptosi.sat.i64.f{width}"), &args),
            Ftou => return self.call(64, &format!("llvm.fptoui.sat.i64.f{width}"), &args),
            Fconvert if width == 32 => return self.float_result(64, &format!("fpext {a} to double")),
            Fconvert => return self.float_result(32, &format!("fptrunc {a} to float")),
            // What `minnum` does with zeros and signalling NaNs has changed between versions.
            Fmin | Fmax => {
                let (wins, equal) = (compare(if opcode == Fmin { "olt" } else { "ogt" }), compare("oeq"));
                let alone = self.int(1, format_args!("fcmp uno {}, 0.0", floats[1]));
                let first = self.binary("or", &wins, &alone);
                let tie = self.binary(if opcode == Fmin { "or" } else { "and" }, &bits[0], &bits[1]);
                let winner = self.select(&first, &bits[0], &bits[1]);
                format!("bitcast {} to {float}", self.select(&equal, &tie, &winner))
            }
            Fadd | Fsub | Fmul | Fdiv | Frem => format!("{name} {both}"),
            Fma => self.call_text(float, &format!("llvm.fma.f{width}"), &args),
            _ => self.call_text(float, &format!("llvm.{}.f{width}", &name[1..]), &args),
        };
        self.float_result(width, &instruction)
    }
}
