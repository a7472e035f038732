//! An index of a module's definitions. A function's body is read only when it is asked for, so that an
//! unsupported construct costs that one function and no more.

use std::ops::Range;
use std::sync::OnceLock;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lex::{Cursor, Kind, Token, readable, tokens};
use super::types::{Layout, Type};
use crate::kernel::SyntaxError;

/// Where the parts of a `define` or a `declare` begin.
#[derive(Clone, Copy)]
pub struct Entry {
    /// Just after the keyword.
    pub start: usize,
    /// Just after the parameters.
    pub attributes: usize,
    /// Just after the `{`.
    pub body: Option<usize>,
    /// Just after its last token.
    pub end: usize,
}

pub struct Module<'a> {
    tokens: Vec<Token<'a>>,
    pub(super) triple: &'a str,
    pub(super) layout: Layout,
    has_layout: bool,
    pub(super) has_probes: bool,
    pub(super) functions: IndexMap<String, Entry, FxBuildHasher>,
    pub(super) types: FxHashMap<&'a str, (usize, OnceLock<Type>)>,
    /// For each global, the tokens after its `=`.
    pub(super) globals: IndexMap<&'a str, Range<usize>, FxBuildHasher>,
    /// For each `#0` and `!0`, the place after its `=`.
    pub(super) tags: FxHashMap<&'a str, usize>,
    /// The functions that `!nvvm.annotations` calls kernels.
    pub(super) annotated_kernels: FxHashSet<String>,
    /// The functions that the body of another one calls.
    called: FxHashSet<String>,
    /// Whether some function has an `invoke`.
    pub(super) has_handlers: bool,
    /// The names that code or a global's first value uses as an address.
    pub(super) address_taken: FxHashSet<String>,
    /// The internal globals that something may write, once that has been asked.
    pub(super) written: OnceLock<FxHashSet<String>>,
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str) -> Result<Module<'a>, SyntaxError> {
        let mut module = Module {
            tokens: Vec::new(),
            triple: "",
            layout: Layout::parse(""),
            has_layout: false,
            has_probes: false,
            functions: IndexMap::default(),
            types: FxHashMap::default(),
            globals: IndexMap::default(),
            tags: FxHashMap::default(),
            annotated_kernels: FxHashSet::default(),
            called: FxHashSet::default(),
            has_handlers: false,
            address_taken: FxHashSet::default(),
            written: OnceLock::new(),
        };
        let tokens = tokens(text)?;
        let mut position = 0;
        while tokens[position].kind != Kind::End {
            position = module.index(&tokens, position)?;
        }
        if !module.has_layout {
            module.take_layout_of_target();
        }
        Ok(Module { tokens, ..module })
    }

    /// Notes the definition at `start`, and gives the place after it.
    fn index(&mut self, tokens: &[Token<'a>], start: usize) -> Result<usize, SyntaxError> {
        let mut cursor = Cursor::new(tokens, start + 1);
        let first = &tokens[start];
        match (first.kind, first.text) {
            (Kind::Word, "define" | "declare") => return self.index_function(tokens, start),
            (Kind::Local, name) => {
                cursor.expect("=")?;
                cursor.expect("type")?;
                self.types.insert(name, (cursor.position, OnceLock::new()));
            }
            (Kind::Global, name) => {
                cursor.expect("=")?;
                cursor.skip_statement()?;
                self.globals.insert(name, start + 2..cursor.position);
                self.note_mentions(&tokens[start + 2..=cursor.position], name);
            }
            (Kind::Word, "attributes") | (Kind::Tag, _) => {
                let name = if first.kind == Kind::Tag { first.text } else { tokens[start + 1].text };
                cursor.position += usize::from(first.kind == Kind::Word && cursor.peek().kind == Kind::Tag);
                cursor.expect("=")?;
                self.tags.insert(name, cursor.position);
                // An entry of a summary, as in `^0 = gv: (…)`.
                cursor.position += usize::from(cursor.peek().kind == Kind::Label);
            }
            (Kind::Word, "target") => {
                let is_layout = cursor.take().is("datalayout");
                cursor.expect("=")?;
                cursor.of_kind(Kind::Text, "a string")?;
                let text = tokens[cursor.position - 1].text;
                if is_layout {
                    (self.layout, self.has_layout) = (Layout::parse(text), true);
                } else {
                    self.triple = text;
                }
            }
            (Kind::Word, "source_filename" | "module" | "uselistorder" | "uselistorder_bb") => {}
            (Kind::Word, comdat) if comdat.starts_with('$') => {}
            _ => return Err(Cursor::new(tokens, start).expected("`define`, `declare`, a global, a type or metadata")),
        }
        cursor.skip_statement()?;
        if first.kind == Kind::Tag {
            let node = &tokens[start..cursor.position];
            if node.windows(3).any(|three| three[0].text == "kernel" && three[2].is("i32")) {
                let function = node.iter().find(|token| token.kind == Kind::Global);
                self.annotated_kernels.extend(function.map(|token| readable(token.text)));
            }
        }
        Ok(cursor.position)
    }

    fn index_function(&mut self, tokens: &[Token<'a>], start: usize) -> Result<usize, SyntaxError> {
        let mut cursor = Cursor::new(tokens, start + 1);
        while cursor.peek().kind != Kind::Global {
            cursor.skip().map_err(|_| tokens[start].error("this function has no name"))?;
        }
        let name = cursor.take();
        if !cursor.peek().is("(") {
            return Err(cursor.expected("`(`"));
        }
        cursor.skip()?;
        let mut entry = Entry { start: start + 1, attributes: cursor.position, body: None, end: 0 };
        if tokens[start].is("define") {
            while !cursor.peek().is("{") {
                // An attachment may spell out its node: `!prof !{…}`.
                cursor.eat("!");
                cursor.skip().map_err(|_| name.error("this function has no body"))?;
            }
            let open = cursor.position;
            cursor.skip()?;
            entry.body = Some(open + 1);
            self.has_handlers |= tokens[open..cursor.position].iter().any(|token| token.is("invoke"));
            self.note_mentions(&tokens[open..cursor.position], name.text);
        } else {
            cursor.skip_statement()?;
        }
        entry.end = cursor.position;
        match self.functions.insert(readable(name.text), entry) {
            Some(_) => Err(name.error(format!("`@{}` is given twice", name.text))),
            None => Ok(cursor.position),
        }
    }

    /// Notes the names in the definition of `own`. The last of `tokens` is only there to look ahead.
    fn note_mentions(&mut self, tokens: &[Token<'a>], own: &str) {
        for pair in tokens.windows(2).filter(|pair| pair[0].kind == Kind::Global) {
            if !pair[1].is("(") {
                self.address_taken.insert(readable(pair[0].text));
            } else if pair[0].text != own {
                self.called.insert(readable(pair[0].text));
            }
        }
    }

    pub(super) fn tokens(&self, places: Range<usize>) -> &[Token<'_>] {
        &self.tokens[places]
    }

    pub(super) fn is_amdgcn(&self) -> bool {
        self.triple.starts_with("amdgcn")
    }

    pub(super) fn is_nvptx(&self) -> bool {
        self.triple.starts_with("nvptx")
    }

    pub fn is_gpu(&self) -> bool {
        self.is_amdgcn() || self.is_nvptx()
    }

    pub(super) fn cursor(&self, position: usize) -> Cursor<'_> {
        Cursor::new(&self.tokens, position)
    }

    /// The names of the functions that have a body, in order.
    pub fn definitions(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().filter(|(_, entry)| entry.body.is_some()).map(|(name, _)| name.as_str())
    }

    pub fn defines(&self, name: &str) -> bool {
        self.functions.get(name).is_some_and(|entry| entry.body.is_some())
    }

    /// Whether only this module's own functions call it. A pass may then fit it to those calls, so it is checked
    /// as a part of them.
    pub fn is_helper(&self, name: &str) -> bool {
        self.called.contains(name) && !self.address_taken.contains(name) && self.is_internal(name)
    }

    pub(super) fn is_internal(&self, name: &str) -> bool {
        matches!(self.linkage(name), "internal" | "private")
    }

    /// Whether the linker may put another body in its place.
    pub(super) fn is_interposable(&self, name: &str) -> bool {
        matches!(self.linkage(name), "weak" | "linkonce")
    }

    /// Whether a pass may delete it once nothing calls it.
    pub fn is_discardable(&self, name: &str) -> bool {
        matches!(self.linkage(name), "internal" | "private" | "linkonce" | "linkonce_odr" | "available_externally")
    }

    /// The word after `define`, which is the linkage if there is one.
    pub(super) fn linkage(&self, name: &str) -> &str {
        self.functions.get(name).map_or("", |entry| self.tokens[entry.start].text)
    }

    /// A back end lays out types as its target does, whether or not the module says how.
    fn take_layout_of_target(&mut self) {
        if self.is_amdgcn() {
            self.layout =
                Layout::parse("p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256-p8:128:128-p9:192:256-i64:64-A5");
        } else if self.triple.starts_with("nvptx64") {
            self.layout = Layout::parse("i64:64-i128:128");
        }
    }

    /// `llc -mtriple` compiles for its target, whatever the module says. `machine` is how the triple starts.
    pub fn compile_for(&mut self, machine: &'static str) {
        let is_own = self.triple.starts_with(machine.trim_end_matches("64"));
        if !is_own {
            self.triple = machine;
        }
        // NVPTX has several layouts, which options choose between.
        if !is_own || self.is_amdgcn() {
            self.take_layout_of_target();
        }
    }

    /// `opt` gives a module that states no target or data layout those of its options, and reads it under those.
    pub fn inherit_target(&mut self, output: &Module<'a>) {
        if self.triple.is_empty() {
            self.triple = output.triple;
        }
        if !self.has_layout {
            self.layout = output.layout.clone();
        }
    }
}
