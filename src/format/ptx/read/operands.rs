//! The modifiers and operands of the instruction at hand.

use super::calls::function_address;
use super::lifter::{Lifted, Lifter, Reading, Symbol, Unread, lacking, unknown};
use super::statements::Field;
use super::types::Type;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Axis, FloatFormat, LaunchValue, low_bits};
use crate::lift::{self, Bits, Build};

/// The bits of a literal as a value of the type `of`.
pub fn literal(field: &Field, of: Type) -> Option<u64> {
    let format = of.format().unwrap_or(FloatFormat::of_width(of.width));
    match (field, format) {
        (&Field::Integer(value), _) if of.width == 1 => Some((value != 0).into()),
        (&Field::Integer(value), _) => Some(value & low_bits(of.size())),
        _ if of.is_pair => None,
        (&Field::Single(bits), FloatFormat::Single) => Some(bits.into()),
        (&Field::Single(bits), _) => Some(format.bits(f32::from_bits(bits).into())),
        (&Field::Double(value), FloatFormat::Double) => Some(value.to_bits()),
        (&Field::Double(value), _) => Some(format.bits(value)),
        _ => None,
    }
}

/// The part of the launch that a special register holds.
fn launch_value(register: &str) -> Option<LaunchValue> {
    let (stem, letter) = register.split_once('.')?;
    let axis = Axis::ALL.into_iter().find(|axis| letter.chars().eq([axis.letter()]))?;
    Some(match stem {
        "%tid" => LaunchValue::ThreadId(axis),
        "%ntid" => LaunchValue::BlockSize(axis),
        "%ctaid" => LaunchValue::GroupId(axis),
        "%nctaid" => LaunchValue::GridSize(axis),
        _ => return None,
    })
}

/// How the names of the special registers start whose values are opaque.
const OPAQUE: [&str; 8] = ["%clock", "%globaltimer", "%smid", "%nsmid", "%nwarpid", "%gridid", "%envreg", "%pm"];
/// The same for those that are unsupported.
const UNSUPPORTED: [&str; 8] = [
    "%cluster",
    "%ncluster",
    "%is_explicit",
    "%dynamic_smem",
    "%total_smem",
    "%aggr_smem",
    "%reserved_smem",
    "%current_graph",
];

impl<'m> Lifter<'_, 'm> {
    /// Takes a modifier, if it is there.
    pub fn flag(&mut self, name: &str) -> bool {
        self.take(|modifier| (modifier == name).then_some(())).is_some()
    }

    /// Takes the first modifier that has a `meaning`.
    pub fn take<T>(&mut self, meaning: impl Fn(&'m str) -> Option<T>) -> Option<T> {
        let position = self.modifiers.iter().position(|modifier| meaning(modifier).is_some())?;
        meaning(self.modifiers.remove(position))
    }

    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take(|modifier| choices.iter().find(|(name, _)| *name == modifier).map(|&(_, meaning)| meaning))
    }

    pub fn required<T: Copy>(&mut self, choices: &[(&str, T)]) -> Lifted<T> {
        self.choice(choices).ok_or(Unread::Unknown(String::new()))
    }

    /// Takes modifiers that change nothing in this model.
    pub fn ignore(&mut self, names: &[&str]) {
        self.modifiers.retain(|modifier| !names.contains(modifier));
    }

    /// Takes the first type among the modifiers.
    pub fn take_type(&mut self) -> Lifted<Type> {
        self.take(Type::named).ok_or(Unread::Unknown(String::new()))
    }

    pub fn field(&mut self) -> Lifted<&'m Field<'m>> {
        let Some((first, rest)) = self.fields.split_first() else { return unknown("with so few operands") };
        self.fields = rest;
        Ok(first)
    }

    /// The next operand's elements. A scalar has one.
    pub fn elements(&mut self) -> Lifted<&'m [Field<'m>]> {
        self.field().map(Field::elements)
    }

    pub fn opaque(&self, width: u8) -> Lifted<Operand> {
        if self.reading == Reading::Translated { unknown("") } else { Ok(lift::opaque(self, width)) }
    }

    fn special_register(&mut self, name: &str, width: u8) -> Lifted<Operand> {
        self.effects.knows_lanes = true;
        let value = match name {
            "%laneid" => Some(Operand::Lane),
            "%warpid" => Some(self.interface.launch_operand(LaunchValue::WarpId)),
            "WARP_SZ" => Some(Imm(32)),
            "%envreg1" | "%envreg2" if self.reading != Reading::Translated => {
                let address = lift::grid_workspace(self.interface).map_err(lacking)?;
                Some(self.op(Mov, 32, [self.wide(Shr, address, if name == "%envreg1" { 32 } else { 0 })]))
            }
            "%reserved_smem_offset_1" => Some(self.reserved_shared_memory()?),
            _ if OPAQUE.iter().any(|start| name.starts_with(start)) => return self.opaque(width),
            _ => match name.strip_prefix("%lanemask_") {
                Some(relation) => self.lanes_that_are(relation),
                None => launch_value(name).map(|value| self.interface.launch_operand(value)),
            },
        };
        let is_function = self.module.is_some_and(|module| module.functions.contains_key(name));
        match value {
            Some(value) => Ok(self.resize(value, 32, width)),
            None if is_function => Ok(Imm(function_address(self, name) & low_bits(width))),
            None if name.contains('.') || UNSUPPORTED.iter().any(|start| name.starts_with(start)) => {
                unknown(format!("with `{name}`"))
            }
            None => Err(Unread::Invalid(format!("`{name}` is not declared"))),
        }
    }

    /// A register may be wider than the type that is read from it.
    pub fn value(&mut self, field: &'m Field<'m>, of: Type) -> Lifted<Operand> {
        let size = of.size();
        let (Field::Name(name, _) | Field::Not(name)) = *field else {
            return literal(field, of).map(Imm).map_or_else(|| unknown("with such an operand"), Ok);
        };
        let value = match self.symbol(name) {
            Some(Symbol::Register(register, width)) => self.resize(register.into(), width, size),
            Some(Symbol::Literal(bits)) => Imm(bits & low_bits(size)),
            Some(symbol @ (Symbol::Variable(_) | Symbol::Parameter(_))) => self.address_in_own_space(&symbol, size)?,
            Some(_) => return unknown("with a label's address"),
            None => self.special_register(name, size)?,
        };
        Ok(match *field {
            Field::Not(_) => self.not(value),
            Field::Name(_, offset @ 1..) => self.op(Add, size, [value, Imm(offset)]),
            _ => value,
        })
    }

    pub fn source(&mut self, of: Type) -> Lifted<Operand> {
        self.field().and_then(|field| self.value(field, of))
    }

    pub fn sources<const N: usize>(&mut self, of: Type) -> Lifted<[Operand; N]> {
        let mut all = [Imm(0); N];
        for value in &mut all {
            *value = self.source(of)?;
        }
        Ok(all)
    }

    /// The next operand, if there is one.
    pub fn optional_source(&mut self, of: Type) -> Lifted<Option<Operand>> {
        if self.fields.is_empty() { Ok(None) } else { self.source(of).map(Some) }
    }

    /// The width of the register that `field` names, if it does.
    pub fn register_width(&mut self, field: &'m Field<'m>) -> Option<u8> {
        let &Field::Name(name, _) = field else { return None };
        if let Some(Symbol::Register(_, width)) = self.symbol(name) { Some(width) } else { None }
    }

    /// `value` has to fit `of`. A wider register gets its sign, or zeros.
    pub fn write_named(&mut self, name: &'m str, value: Operand, of: Type) -> Lifted {
        match self.symbol(name) {
            _ if name == "_" => {}
            Some(Symbol::Register(register, width)) if width >= of.size() => {
                let value = if of.is_signed() { self.resize_signed(value, of.size(), width) } else { value };
                self.writes.push((register, value, width));
            }
            None if !name.contains('.') => return Err(Unread::Invalid(format!("`{name}` is not declared"))),
            _ => return unknown(format!("into `{name}`")),
        }
        Ok(())
    }

    pub fn write(&mut self, dest: &'m Field<'m>, value: Operand, of: Type) -> Lifted {
        if let &Field::Name(name, 0) = dest { self.write_named(name, value, of) } else { unknown("with such a result") }
    }

    /// A result that may have the form `d|p`. The second part is computed only then.
    pub fn write_both(
        &mut self,
        dest: &'m Field<'m>,
        (value, of): (Operand, Type),
        predicate: impl FnOnce(&Self) -> Operand,
    ) -> Lifted {
        let &Field::Both(first, second) = dest else { return self.write(dest, value, of) };
        self.write_named(first, value, of)?;
        self.write_named(second, predicate(self), Type::PREDICATE)
    }

    /// What `compute` makes of `args`, or for a packed type of each half of them.
    pub fn on_each(&self, of: Type, args: &[Operand], compute: impl Fn(&[Operand]) -> Operand) -> Operand {
        if !of.is_pair {
            return compute(args);
        }
        let (size, width) = (of.size(), u64::from(of.width));
        let low: Vec<Operand> = args.iter().map(|&arg| self.resize(arg, size, of.width)).collect();
        let high: Vec<Operand> = args.iter().map(|&arg| self.op(Shr, size, [arg, Imm(width)])).collect();
        self.op(Or, size, [self.op(Shl, size, [compute(&high), Imm(width)]), compute(&low)])
    }
}
