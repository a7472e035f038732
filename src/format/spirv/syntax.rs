//! A module's instructions, and an index of what they define and decorate.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::kernel::SyntaxError;

pub struct Instruction<'a> {
    pub line: usize,
    pub result: Option<&'a str>,
    /// Without `Op`.
    pub name: &'a str,
    /// The type of the result comes first, if there is one. A string keeps its quotes.
    pub operands: Vec<&'a str>,
}

#[derive(Default)]
pub struct Module<'a> {
    pub(super) instructions: Vec<Instruction<'a>>,
    definitions: FxHashMap<&'a str, usize>,
    /// For each id, the instructions that name or decorate it or its members.
    notes: FxHashMap<&'a str, Vec<usize>>,
    /// What lies between each `OpFunction` and its end.
    functions: FxHashMap<&'a str, Range<usize>>,
}

/// A listing has a header, and every module opens with its capabilities.
pub fn is_module(text: &str) -> bool {
    let mut code = text.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with(';'));
    text.starts_with("; SPIR-V\n") || code.next().is_some_and(|first| first.starts_with("OpCapability"))
}

/// The length of the word or the string that `text` starts with. A string may run over several lines.
fn word_length(text: &str) -> Option<usize> {
    let Some(inside) = text.strip_prefix('"') else {
        return Some(text.find(|c: char| c.is_whitespace() || c == ';').unwrap_or(text.len()));
    };
    let mut is_escaped = false;
    let end = inside.find(|c| {
        let is_end = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    });
    Some(end? + 2)
}

/// The words of each instruction, with the line where it starts.
fn statements(mut text: &str) -> Result<Vec<(usize, Vec<&str>)>, SyntaxError> {
    let (mut all, mut line, mut is_open) = (Vec::<(usize, Vec<&str>)>::new(), 1, false);
    while let Some(first) = text.chars().next() {
        let length = match first {
            ';' => text.find('\n').unwrap_or(text.len()),
            _ if first.is_whitespace() => first.len_utf8(),
            _ => word_length(text).ok_or_else(|| SyntaxError::new(line, 1, "this string has no end"))?,
        };
        let (taken, rest) = text.split_at(length);
        match all.last_mut() {
            _ if first == ';' || first.is_whitespace() => is_open &= first != '\n',
            Some((_, words)) if is_open => words.push(taken),
            _ => {
                all.push((line, vec![taken]));
                is_open = true;
            }
        }
        (text, line) = (rest, line + taken.matches('\n').count());
    }
    Ok(all)
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Result<Module<'a>, SyntaxError> {
        let (mut module, mut open_function) = (Module::default(), None);
        for (position, (line, words)) in statements(text)?.into_iter().enumerate() {
            let error = |why: &str| SyntaxError::new(line, 1, why);
            let (result, opcode, operands) = match words[..] {
                [result, "=", opcode, ref operands @ ..] => (Some(result), opcode, operands),
                [opcode, ref operands @ ..] => (None, opcode, operands),
                [] => continue,
            };
            let name = opcode.strip_prefix("Op").ok_or_else(|| error("expected an instruction, such as `OpLoad`"))?;
            if result.is_some_and(|id| module.definitions.insert(id, position).is_some()) {
                return Err(error("this id is defined twice"));
            }
            match (name, operands, open_function) {
                ("Name" | "MemberName" | "Decorate" | "MemberDecorate", [target, ..], _) => {
                    module.notes.entry(target).or_default().push(position);
                }
                ("Function", _, None) => open_function = result.map(|id| (id, position + 1)),
                ("FunctionEnd", _, Some((id, start))) => {
                    module.functions.insert(id, start..position);
                    open_function = None;
                }
                ("Function" | "FunctionEnd", ..) => return Err(error("functions do not nest")),
                _ => {}
            }
            module.instructions.push(Instruction { line, result, name, operands: operands.to_vec() });
        }
        let error = |why| SyntaxError::new(module.instructions.last().map_or(1, |last| last.line), 1, why);
        let lacks_body = |entry: &Instruction| entry.operands.get(1).is_none_or(|id| module.function(id).is_none());
        if open_function.is_some() || module.all("EntryPoint").any(lacks_body) {
            return Err(error("the module is cut short: a function lacks its body or its end"));
        } else if module.all("EntryPoint").next().is_none() {
            return Err(error("the module has no entry point"));
        }
        Ok(module)
    }

    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &Instruction<'a>> {
        self.instructions.iter().filter(move |instruction| instruction.name == name)
    }

    pub(super) fn definition(&self, id: &str) -> Option<&Instruction<'a>> {
        self.definitions.get(id).map(|&position| &self.instructions[position])
    }

    /// Whether `id` is defined outside of all functions.
    pub(super) fn is_global(&self, id: &str) -> bool {
        let position = self.definitions.get(id);
        position.is_some_and(|position| !self.functions.values().any(|body| body.contains(position)))
    }

    pub(super) fn function(&self, id: &str) -> Option<&[Instruction<'a>]> {
        self.functions.get(id).map(|body| &self.instructions[body.clone()])
    }

    /// What follows `start` in an instruction called `name` that is about `id`.
    fn note(&self, name: &str, id: &str, start: &[&str]) -> Option<&[&'a str]> {
        let mut notes = self.notes.get(id)?.iter().map(|&position| &self.instructions[position]);
        let fits = |note: &&Instruction| note.name == name && note.operands[1..].starts_with(start);
        notes.find(fits).map(|note| &note.operands[1 + start.len()..])
    }

    pub(super) fn has_decoration(&self, id: &str, decoration: &str) -> bool {
        self.note("Decorate", id, &[decoration]).is_some()
    }

    /// The operand of a decoration.
    pub(super) fn decoration(&self, id: &str, decoration: &str) -> Option<&'a str> {
        self.note("Decorate", id, &[decoration])?.first().copied()
    }

    pub(super) fn member_decoration(&self, id: &str, member: usize, decoration: &str) -> Option<&[&'a str]> {
        self.note("MemberDecorate", id, &[&member.to_string(), decoration])
    }

    /// Its name in the source, or else `id` itself.
    pub(super) fn name_of(&self, id: &'a str) -> &'a str {
        let given = self.note("Name", id, &[]).and_then(<[_]>::first).map(|name| name.trim_matches('"'));
        let stem = given.and_then(|name| name.split('(').next()).filter(|name| !name.is_empty());
        stem.unwrap_or(id.trim_start_matches('%'))
    }
}
