//! Jumps and calls.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::lifter::{Frame, Lifted, Lifter, Reading, Scope, Symbol, Unread, unknown};
use super::runtime;
use super::statements::{Field, Statement, instructions, names};
use super::syntax::{Function, Module, Variable};
use super::types::Type;
use crate::kernel::Opcode::Eq;
use crate::kernel::Operand::Imm;
use crate::kernel::{BlockId, Terminator};
use crate::lift::Build;

/// Calls in progress. Reading recurses up to here.
const DEEPEST: usize = 32;

fn label<'m>(p: &mut Lifter<'_, 'm>, name: &'m str) -> Lifted<BlockId> {
    match p.symbol(name) {
        Some(Symbol::Label(block)) => Ok(block),
        _ => Err(Unread::Invalid(format!("there is no label `{name}`"))),
    }
}

fn indexed_branch(p: &mut Lifter) -> Lifted<Terminator> {
    let ((), index) = (p.required(&[("idx", ())])?, p.source(Type::WORD)?);
    let table = if let &Field::Name(name, 0) = p.field()? { p.symbol(name) } else { None };
    let Some(Symbol::Targets(labels)) = table else { return unknown("with no table") };
    let cases = (0..).zip(labels).map(|(case, name)| Ok((case, label(p, name)?))).collect::<Lifted<_>>()?;
    let (code, here, default) = (p.code, p.code.block.get(), p.code.continuation());
    code.block.set(default);
    code.promise(Imm(0), "an indexed branch is past its table");
    code.block.set(here);
    Ok(Terminator::Switch { value: index, width: 32, cases, default })
}

pub fn jump(p: &mut Lifter) -> Lifted {
    p.ignore(&["uni"]);
    let terminator = match (p.stem, p.fields) {
        ("bra", &[Field::Name(name, 0)]) => Terminator::Jump(p.field().and_then(|_| label(p, name))?),
        ("brx", _) => indexed_branch(p)?,
        ("ret", []) if p.module.is_some() => p.frame.after.map_or(Terminator::Exit, Terminator::Jump),
        ("exit", []) => Terminator::Exit,
        ("trap", []) => {
            p.code.promise(Imm(0), "a `trap` is reached");
            Terminator::Exit
        }
        _ => return unknown(""),
    };
    p.code.end(terminator);
    p.code.block.set(p.code.continuation());
    Ok(())
}

impl<'m> Frame<'m> {
    pub fn of(body: &'m [Statement<'m>], after: Option<BlockId>) -> Frame<'m> {
        let mut frame = Frame { after, ..Frame::default() };
        let mut others = FxHashSet::default();
        for instruction in instructions(body) {
            let mut fields = &instruction.fields[..];
            if let ("ld", [dests @ Field::Vector(_), rest @ ..]) = (instruction.stem(), fields) {
                frame.unread.extend(names(dests));
                fields = rest;
            }
            others.extend(fields.iter().flat_map(names));
            if let ("mov" | "cvta", [_, Field::Name(name, _)]) = (instruction.stem(), &instruction.fields[..]) {
                frame.addressed.insert(name);
            }
        }
        frame.unread.retain(|name| !others.contains(name));
        frame
    }
}

/// What the caller hands over for each of `formal`.
fn handed<'m>(
    p: &mut Lifter<'_, 'm>,
    actual: &'m [Field<'m>],
    formal: &[Variable],
    are_results: bool,
) -> Lifted<Vec<Symbol<'m>>> {
    if actual.len() != formal.len() {
        return unknown("with other parameters than its callee's");
    }
    let mut all = Vec::new();
    for (field, variable) in actual.iter().zip(formal) {
        let symbol = if let &Field::Name(name, 0) = field { p.symbol(name) } else { None };
        all.push(match (symbol, variable.space, variable.of) {
            (Some(slot @ Symbol::Parameter(_)), "param", _) => slot,
            (Some(register @ Symbol::Register(..)), "reg", _) if are_results => register,
            (_, "reg", Some(of)) if !are_results => {
                let value = p.value(field, of)?;
                Symbol::Register(p.code.copy_of(value, of.size()), of.size())
            }
            _ => return unknown("with such a parameter"),
        });
    }
    Ok(all)
}

/// Functions lie far above all buffers, each at a place that its name gives.
pub fn function_address(p: &mut Lifter, name: &str) -> u64 {
    p.effects.excuse = Some("each compiler has addresses of its own for functions");
    1 << 62 | (FxBuildHasher.hash_one(name) & 0xffff_ffff_fff0)
}

pub fn call<'m>(p: &mut Lifter<'_, 'm>) -> Lifted {
    p.ignore(&["uni"]);
    let (results, rest): (&[Field], _) = match std::mem::take(&mut p.fields) {
        [Field::List(results), rest @ ..] => (results, rest),
        rest => (&[], rest),
    };
    let (target, arguments, prototype): (_, &[Field], _) = match rest {
        [target, Field::List(arguments), prototype @ ..] => (target, arguments, prototype),
        [target, prototype @ ..] => (target, &[], prototype),
        [] => return unknown("with so few operands"),
    };
    p.require_all_taken()?;
    let (Some(module), &Field::Name(name, 0)) = (p.module, target) else { return unknown("") };
    match module.functions.get(name) {
        _ if !prototype.is_empty() => call_through(p, module, target, results, arguments),
        Some(callee) => inline(p, callee, results, arguments),
        None => unknown(format!("to `{name}`")),
    }
}

/// Whether `actual` can be the parameters `formal`, by their sizes.
fn fits<'m>(p: &mut Lifter<'_, 'm>, actual: &'m [Field<'m>], formal: &[Variable]) -> bool {
    let mut bytes = |field: &Field<'m>| match *field {
        Field::Name(name, 0) => match p.symbol(name)? {
            Symbol::Parameter(slot) => Some(slot.bytes),
            _ => None,
        },
        _ => None,
    };
    actual.len() == formal.len() && actual.iter().zip(formal).all(|(field, variable)| bytes(field) == variable.bytes())
}

/// A call through a pointer is one to each function of the module that it can lead to.
fn call_through<'m>(
    p: &mut Lifter<'_, 'm>,
    module: &'m Module<'m>,
    target: &'m Field<'m>,
    results: &'m [Field<'m>],
    arguments: &'m [Field<'m>],
) -> Lifted {
    let (code, taken) = (p.code, module.names_of_addresses());
    let (pointer, after) = (code.copy_of(p.value(target, Type::bits(64))?, 64), code.continuation());
    for callee in module.functions.values().filter(|callee| !callee.is_kernel && taken.contains(callee.name)) {
        if !fits(p, results, &callee.results) || !fits(p, arguments, &callee.parameters) {
            continue;
        }
        let (inside, next) = (code.continuation(), code.continuation());
        let is_it = code.wide(Eq, pointer.into(), function_address(p, callee.name));
        code.end(Terminator::branch(is_it, inside, next));
        code.block.set(inside);
        match inline(p, callee, results, arguments) {
            Err(Unread::Unknown(detail)) => code.unmodelled(format!("`call` {detail}")),
            other => other?,
        }
        code.end(Terminator::Jump(after));
        code.block.set(next);
    }
    // A guessed pointer says nothing about what the caller's would do.
    if p.reading == Reading::Translated {
        return unknown("through a pointer");
    }
    code.unmodelled("`call` through a pointer that the kernel is given");
    code.end(Terminator::Jump(after));
    code.block.set(after);
    Ok(())
}

fn inline<'m>(
    p: &mut Lifter<'_, 'm>,
    callee: &'m Function<'m>,
    results: &'m [Field<'m>],
    arguments: &'m [Field<'m>],
) -> Lifted {
    let name = &callee.name;
    let (results, arguments) =
        (handed(p, results, &callee.results, true)?, handed(p, arguments, &callee.parameters, false)?);
    let Some(body) = &callee.body else { return runtime::call(p, name, &results, &arguments) };
    if p.path.contains(name) || p.path.len() == DEEPEST {
        return unknown(format!("to `{name}`, which is recursive or over {DEEPEST} calls deep,"));
    }

    let (code, after, line) = (p.code, p.code.continuation(), p.code.line.get());
    let caller = std::mem::replace(&mut p.frame, Frame::of(body, Some(after)));
    let mut scope = Scope::default();
    scope.symbols.extend(callee.results.iter().map(|result| result.name).zip(results));
    let received = callee.parameters.iter().zip(arguments).try_for_each(|(parameter, argument)| {
        let symbol = match argument {
            Symbol::Parameter(slot) => Symbol::Parameter(p.received(parameter, slot)?),
            other => other,
        };
        scope.symbols.insert(parameter.name, symbol);
        Ok(())
    });
    p.path.push(name);
    let inlined = received.and_then(|()| p.block(body, scope).map_err(Unread::Refused));
    p.path.pop();
    p.frame = caller;
    code.end(Terminator::Jump(after));
    code.block.set(after);
    code.line.set(line);
    // Whatever the callee's last instruction left over has been dealt with.
    (p.modifiers, p.fields, p.writes) = (Vec::new(), &[], Vec::new());
    inlined
}
