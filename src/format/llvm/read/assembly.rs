//! Inline assembly: all of PTX, and of AMDGCN what only moves a value or does nothing.

use smallvec::smallvec;

use super::calls::Site;
use super::lex::{Cursor, Kind, unescape};
use super::reader::Reader;
use super::settle::Act;
use super::types::{Scalar, Scalars, Shape};
use super::values::Parts;
use super::{Read, Role, Use};
use crate::format::ptx::{self, Reading};
use crate::kernel::Operand;
use crate::lift::{Bits, Build};

/// The instructions of AMDGCN that only concern timing.
const NO_EFFECT: [&str; 6] = ["s_nop", "v_nop", "s_waitcnt", "s_sleep", "s_setprio", "s_wait_"];

#[derive(Hash)]
pub struct Assembly {
    /// Its operands are `$0`, `$1` and so on: the results, and then the arguments.
    template: String,
    constraints: String,
    /// Such as `sideeffect` and `inteldialect`.
    flags: Vec<String>,
}

impl Assembly {
    /// Reads what follows `asm`.
    pub fn read(cursor: &mut Cursor) -> Read<Assembly> {
        let mut flags = Vec::new();
        while cursor.peek().kind == Kind::Word {
            flags.push(cursor.take().text.into());
        }
        let text = |cursor: &mut Cursor| -> Read<String> {
            Ok(String::from_utf8_lossy(&unescape(cursor.of_kind(Kind::Text, "a string")?.text)).into())
        };
        let template = text(cursor)?;
        cursor.expect(",")?;
        Ok(Assembly { template: without_escapes(&template), constraints: text(cursor)?, flags })
    }

    pub fn is_empty(&self) -> bool {
        self.template.trim().is_empty()
    }

    /// The constraint of each argument.
    fn inputs(&self) -> impl Iterator<Item = &str> {
        self.constraints.split(',').filter(|constraint| !constraint.is_empty() && !constraint.starts_with(['=', '~']))
    }
}

/// Turns `${1:x}` into `$1`, and `$$` into `$`.
fn without_escapes(template: &str) -> String {
    let (mut plain, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        plain += before;
        plain.push('$');
        rest = after.strip_prefix('$').unwrap_or(after);
        if let Some((inside, after)) = after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            // `${:uid}` makes a label unique, which it is here anyway.
            plain += inside.split(':').find(|part| !part.is_empty()).unwrap_or_default();
            rest = after;
        }
    }
    plain + rest
}

/// The scalars of each result.
fn results(site: &Site) -> Read<Vec<Scalars>> {
    match &site.result_type.shape {
        Shape::Void => Ok(Vec::new()),
        Shape::Struct(fields) => fields.iter().map(|(_, of)| of.scalars(site.callee)).collect(),
        _ => Ok(vec![site.result.clone()]),
    }
}

/// The width of a register that holds all of `scalars`.
fn packed_width(scalars: &[Scalar]) -> Option<u8> {
    u8::try_from(scalars.iter().map(|of| usize::from(of.width)).sum::<usize>())
        .ok()
        .filter(|width| (1..=64).contains(width))
}

impl<'m> Reader<'m> {
    pub fn assembly(&mut self, assembly: &Assembly, site: &Site<'m>) -> Read<Parts> {
        if assembly.constraints.contains('*') || assembly.inputs().count() != site.args.len() {
            return self.unmodelled(site, "inline assembly with an operand in memory");
        }
        // A result may start as the argument whose constraint is its number.
        let tied = |result: usize| assembly.inputs().position(|constraint| constraint.parse() == Ok(result));
        if self.module.is_nvptx() {
            let keeps_place =
                assembly.flags.iter().any(|flag| flag == "sideeffect") || assembly.constraints.contains("~{memory}");
            return self.inline_ptx(&assembly.template, site, tied, Some(keeps_place));
        }
        let results = results(site)?;
        let mut operands: Vec<Parts> = Vec::new();
        for (number, scalars) in results.iter().enumerate() {
            let argument = tied(number).map(|position| &site.args[position]).filter(|it| it.scalars == *scalars);
            let undefined = || scalars.iter().map(|of| self.code.resize(Operand::Undef, 64, of.width)).collect();
            match (tied(number), argument) {
                (Some(_), None) => return self.unmodelled(site, "inline assembly that ties operands of two types"),
                _ => operands.push(argument.map_or_else(undefined, |argument| argument.parts.clone())),
            }
        }
        operands.extend(site.args.iter().map(|arg| arg.parts.clone()));
        let scalars: Vec<&Scalars> = results.iter().chain(site.args.iter().map(|arg| &arg.scalars)).collect();
        for line in assembly.template.lines() {
            let code = line.split([';', '#']).next().and_then(|code| code.split("//").next()).unwrap_or_default();
            let words: Vec<&str> = code.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
            let operand =
                |word: &str| word.strip_prefix('$')?.parse::<usize>().ok().filter(|&number| number < scalars.len());
            let moved = match words[..] {
                [] => continue,
                [name, ..] if self.module.is_amdgcn() && NO_EFFECT.iter().any(|start| name.starts_with(start)) => {
                    continue;
                }
                ["v_mov_b32" | "v_mov_b32_e32" | "s_mov_b32" | "s_mov_b64", to, from] if self.module.is_amdgcn() => {
                    operand(to).filter(|&to| to < results.len()).and_then(|to| {
                        match (operand(from), &scalars[to][..]) {
                            (Some(from), _) => (scalars[from] == scalars[to]).then(|| (to, operands[from].clone())),
                            (None, [of]) => Some((
                                to,
                                smallvec![self.code.resize((from.parse::<i32>().ok()? as u64).into(), 64, of.width)],
                            )),
                            _ => None,
                        }
                    })
                }
                _ => None,
            };
            let Some((to, parts)) = moved else {
                return self.unmodelled(site, format!("`{}` in inline assembly", words[0]));
            };
            operands[to] = parts;
        }
        for (part, of, _) in site.scalars() {
            self.hand_over(part, of);
        }
        Ok(operands.into_iter().take(results.len()).flatten().collect())
    }

    /// What assembly does with a pointer is not followed.
    fn hand_over(&mut self, value: Operand, of: Scalar) {
        if of.is_pointer() {
            self.lose_track(value, of);
            self.note(value, of, Act::Exposes);
        }
    }

    /// Runs `text` on the results and the arguments of `site`. `keeps_place` says of inline assembly whether a pass has
    /// to leave it among the accesses around it. It is `None` for an intrinsic, all of whose pointers are generic.
    pub fn inline_ptx(
        &mut self,
        text: &str,
        site: &Site<'m>,
        tied: impl Fn(usize) -> Option<usize>,
        keeps_place: Option<bool>,
    ) -> Read<Parts> {
        let (code, results) = (self.code, results(site)?);
        let is_shared_address = |of: &Scalar| of.is_pointer() && of.space == 3 && keeps_place.is_some();
        let all = results.iter().chain(site.args.iter().map(|arg| &arg.scalars));
        let Some(widths) = all.map(|scalars| packed_width(scalars)).collect::<Option<Vec<u8>>>() else {
            return self.unmodelled(site, "an operand of inline PTX that has over 64 bits");
        };
        let mut arguments = Vec::new();
        for (arg, &width) in site.args.iter().zip(&widths[results.len()..]) {
            let (value, of) = (code.repack(&arg.parts, arg.scalars[0].width, 1, width)[0], arg.scalars[0]);
            self.hand_over(value, of);
            arguments.push(if of.is_pointer() {
                code.convert_pointer(value, width, if is_shared_address(&of) { 32 } else { 64 })
            } else {
                value
            });
        }
        // A result is never a literal, since it has to be a register.
        let start = |number| {
            tied(number).map_or(Operand::Undef, |position: usize| code.copy_of(arguments[position], 64).into())
        };
        let values = (0..results.len()).map(start).collect::<Vec<_>>().into_iter().chain(arguments.iter().copied());
        // A byte travels in a register of 16 bits.
        let operands: Vec<_> =
            values.zip(&widths).map(|(value, &width)| (value, if width == 8 { 16 } else { width })).collect();

        let reading = match self.role {
            Role::Alone(Use::Translate) => Reading::Translated,
            Role::Alone(Use::Run) => Reading::Alone,
            Role::Alone(Use::Compare(_)) | Role::Before(..) => Reading::Source,
            Role::After(_) | Role::Written(_) => Reading::Output,
        };
        let ptx::Inline { operands: afterwards, effects } =
            match ptx::read_inline(code, &mut self.convention.interface, reading, text, &operands) {
                Ok(inline) => inline,
                Err(what) => return self.unmodelled(site, what),
            };
        self.knows_lanes |= effects.knows_lanes;
        if effects.approximates {
            self.claim(super::floats::APPROXIMATES);
        }
        if let Some(why) = effects.excuse {
            self.excuse(why);
        }
        if effects.accesses_memory && self.role.is_paired() && keeps_place == Some(false) {
            self.excuse("inline assembly touches memory without saying so, and may have been moved");
        }
        let mut parts = Parts::new();
        for ((scalars, value), (_, width)) in results.iter().zip(afterwards).zip(operands) {
            let of = scalars[0];
            if is_shared_address(&of) {
                parts.push(code.convert_pointer(code.resize(value, width, 32), 32, of.width));
            } else {
                parts.extend(code.repack(&[value], width, scalars.len(), of.width));
            }
        }
        Ok(parts)
    }
}
