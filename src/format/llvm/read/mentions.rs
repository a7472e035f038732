//! Questions about a whole module, answered from its tokens: which internal globals it writes, and which globals a
//! function depends on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::Attributes;
use super::lex::{Cursor, Kind, Token, readable};
use super::module::Module;

/// How often a body is searched again for pointers that are used above their definitions.
const ROUNDS: usize = 8;

/// One instruction, with its operands as plain tokens.
struct Statement<'m> {
    result: Option<&'m str>,
    opcode: &'m str,
    operands: Cursor<'m>,
    end: usize,
}

impl<'m> Statement<'m> {
    fn next(cursor: &mut Cursor<'m>) -> Option<Statement<'m>> {
        while cursor.peek().kind == Kind::Label {
            cursor.take();
        }
        let mut result = None;
        if cursor.peek_second().is("=") {
            result = Some(cursor.take().text);
            cursor.take();
        }
        _ = cursor.eat("tail") || cursor.eat("musttail") || cursor.eat("notail");
        let (opcode, operands) = (cursor.take().text, *cursor);
        cursor.skip_statement().ok()?;
        Some(Statement { result, opcode, operands, end: cursor.position })
    }

    /// The operands through which it may write, or that it may pass on to something that does.
    fn risky_operands(&self) -> &'m [Token<'m>] {
        let all = self.operands.up_to(self.end);
        match self.opcode {
            "icmp" => &[],
            "load" if !self.operands.peek().is("volatile") => &[],
            "call" => {
                let is_copy =
                    |token: &Token| token.text.starts_with("llvm.memcpy") || token.text.starts_with("llvm.memmove");
                let Some(callee) = all.iter().position(is_copy) else { return all };
                // Only the first argument is written.
                let mut cursor = self.operands;
                cursor.position = self.end.min(cursor.position + callee + 2);
                while cursor.position < self.end && !cursor.peek().is(",") && cursor.skip().is_ok() {}
                self.operands.up_to(cursor.position.min(self.end))
            }
            _ => all,
        }
    }
}

impl<'a> Module<'a> {
    /// Whether anything may write the internal global `name`.
    pub(super) fn is_written(&self, name: &str) -> bool {
        self.written.get_or_init(|| self.find_written()).contains(name)
    }

    fn find_written(&self) -> FxHashSet<String> {
        let (mut variables, mut written) = (FxHashSet::default(), FxHashSet::default());
        for (&name, definition) in &self.globals {
            let words = Attributes::before_type(&mut self.cursor(definition.start)).unwrap_or_default();
            if words.has_any(&["internal", "private"]) && words.has("global") {
                variables.insert(name);
            }
            // An address in a global's first value can get anywhere.
            written.extend(globals_in(self.tokens(definition.clone())));
        }
        for entry in self.functions.values() {
            let Some(body) = entry.body else { continue };
            let mentioned: Vec<&str> =
                globals_in(self.tokens(body..entry.end)).filter(|name| variables.contains(name)).collect();
            if !mentioned.is_empty() && !self.follow_pointers(body, entry.end - 1, &variables, &mut written) {
                written.extend(mentioned);
            }
        }
        written.into_iter().map(String::from).collect()
    }

    /// Adds the `variables` that one body may write to `written`. Says whether it could tell.
    fn follow_pointers<'m>(
        &'m self,
        body: usize,
        end: usize,
        variables: &FxHashSet<&str>,
        written: &mut FxHashSet<&'m str>,
    ) -> bool {
        // For each value, the one variable that it may point into.
        let mut derived: FxHashMap<&str, &str> = FxHashMap::default();
        for _ in 0..ROUNDS {
            let (mut cursor, known) = (self.cursor(body), derived.len());
            while cursor.position < end {
                let Some(statement) = Statement::next(&mut cursor) else { return false };
                let derives =
                    matches!(statement.opcode, "getelementptr" | "bitcast" | "addrspacecast" | "phi" | "select");
                for token in statement.risky_operands() {
                    let variable = match token.kind {
                        Kind::Global if variables.contains(token.text) => token.text,
                        Kind::Local if derived.contains_key(token.text) => derived[token.text],
                        _ => continue,
                    };
                    match statement.result {
                        Some(result) if derives && *derived.entry(result).or_insert(variable) == variable => {}
                        _ => _ = written.insert(variable),
                    }
                }
            }
            if derived.len() == known {
                return true;
            }
        }
        false
    }

    /// The names that `function` mentions, and those that their definitions mention in turn.
    pub fn reached_from(&self, function: &str) -> FxHashSet<String> {
        let (mut reached, mut work) = (FxHashSet::default(), vec![function.to_string()]);
        while let Some(name) = work.pop() {
            let definition = match self.functions.get(&name) {
                Some(entry) => entry.attributes..entry.end,
                None => self.globals.get(name.as_str()).cloned().unwrap_or_default(),
            };
            if reached.insert(name) {
                work.extend(globals_in(self.tokens(definition)).map(readable));
            }
        }
        reached
    }
}

pub fn globals_in<'m>(tokens: &'m [Token<'m>]) -> impl Iterator<Item = &'m str> {
    tokens.iter().filter(|token| token.kind == Kind::Global).map(|token| token.text)
}
