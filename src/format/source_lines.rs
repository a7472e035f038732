//! Which line of source code a line of IR or of a listing was compiled from.
//!
//! Inlining gives a chain of places, from the innermost function out to the kernel. The one that is reported is the
//! innermost in the kernel's own file, and so never a header's.

use rustc_hash::FxHashMap;

/// A chain of inlined calls is cut off here, so that one which loops ends.
const DEEPEST: usize = 256;

/// A file's name, and a line of it.
type Place<'a> = (&'a str, &'a str);

pub struct SourceLines<'a> {
    lines: Vec<&'a str>,
    /// LLVM's metadata nodes and the assembler's files, by their numbers.
    numbered: FxHashMap<&'a str, &'a str>,
    /// Spares a file with no line information the search for it.
    has_no_places: bool,
}

/// The number that follows `label` in `text`.
fn number_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.1.split(|c: char| !c.is_ascii_digit()).next().filter(|digits| !digits.is_empty())
}

/// The file, the line and the column after the first word of `text`.
fn numbers_of(text: &str) -> [&str; 3] {
    let mut fields = text.split(|c: char| c.is_whitespace() || c == ',').filter(|field| !field.is_empty()).skip(1);
    [(); 3].map(|()| fields.next().unwrap_or_default())
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').skip(1).step_by(2)
}

impl<'a> SourceLines<'a> {
    pub fn new(text: &'a str) -> SourceLines<'a> {
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        let numbered = |line: &&'a str| match line.strip_prefix(".file") {
            Some(rest) => rest.trim_start().split_once(char::is_whitespace),
            None => line.strip_prefix('!')?.split_once(" = "),
        };
        let has_no_places = !["!dbg", ".loc", "//## File", "OpLine"].iter().any(|marker| text.contains(marker));
        SourceLines { numbered: lines.iter().filter_map(numbered).collect(), lines, has_no_places }
    }

    /// `file:line` for the file's own line `number`, which is counted from 1.
    pub fn of(&self, number: usize) -> Option<String> {
        if self.has_no_places {
            return None;
        }
        let chain = match number_after(self.lines.get(number.checked_sub(1)?)?, "!dbg !") {
            Some(node) => self.chain_of_node(node),
            None if self.lines[0] == "; SPIR-V" => self.place_in_shader(number).into_iter().collect(),
            None => self.chain_above(number),
        };
        let (kernels_file, _) = *chain.last()?;
        // Line 0 is code that stands for no one line.
        let (file, line) = chain.into_iter().find(|&(file, line)| file == kernels_file && line != "0")?;
        Some(format!("{file}:{line}"))
    }

    /// An `OpLine` holds until the next one, or to the end of the block.
    fn place_in_shader(&self, number: usize) -> Option<Place<'a>> {
        let above = self.lines[..number].iter().rev();
        let marker = above.take_while(|line| !line.ends_with("OpLabel")).find(|line| line.starts_with("OpLine "))?;
        let [file, line, _] = numbers_of(marker);
        let name = self.lines.iter().find_map(|line| line.strip_prefix(file)?.strip_prefix(" = OpString"))?;
        Some((quoted(name).next()?, line))
    }

    /// The same for the first instruction that has a place, from the `label` of a basic block of `function` on.
    pub fn of_label(&self, function: &str, label: &str) -> Option<String> {
        if self.has_no_places {
            return None;
        }
        let is_head = |line: &&str| {
            (line.starts_with("define ") || line.contains(".entry ")) && line.contains(&format!("{function}("))
        };
        let start = self.lines.iter().position(is_head)?;
        // PTX has braces within a function too, so only the next function ends this one.
        let is_next = |line: &str| line.starts_with("define ") || line.contains(".entry ");
        let body = self.lines.iter().zip(1..).skip(start + 1).take_while(|(line, _)| !is_next(line));
        let is_label = |line: &str| line.strip_prefix(label).is_some_and(|rest| rest.starts_with(':'));
        let mut below = body.skip_while(|(line, _)| !is_label(line)).skip(1);
        below.find_map(|(_, number)| self.of(number))
    }

    /// The folder in which the compiler found `file`, where LLVM's metadata gives that.
    pub fn directory_of(&self, file: &str) -> Option<&'a str> {
        let mut files = self.numbered.values().filter(|node| node.starts_with("!DIFile("));
        quoted(files.find(|node| quoted(node).next() == Some(file))?).nth(1)
    }

    fn chain_of_node(&self, first: &str) -> Vec<Place<'a>> {
        let linked = |node: &str, label| self.numbered.get(number_after(node, label)?).copied();
        let place = |location: &'a str| {
            let file = linked(linked(location, "scope: !")?, "file: !")?;
            Some((quoted(file).next()?, number_after(location, "line: ")?))
        };
        let locations = std::iter::successors(self.numbered.get(first).copied(), |node| linked(node, "inlinedAt: !"));
        locations.take(DEEPEST).filter_map(place).collect()
    }

    /// In a listing, a directive or a comment holds until the next one, or to the end of the function.
    fn chain_above(&self, number: usize) -> Vec<Place<'a>> {
        let is_marker = |line: &str| line.starts_with("//## File") || line.split_whitespace().next() == Some(".loc");
        let mut above = self.lines[..number].iter().rev().take_while(|line| !line.starts_with(".type"));
        let Some(&marker) = above.by_ref().find(|line| is_marker(line)) else { return Vec::new() };
        if marker.starts_with("//") {
            // nvdisasm gives one line to each call, the innermost first.
            let mut markers: Vec<&str> = above.copied().take_while(|line| is_marker(line)).collect();
            markers.reverse();
            let parts = markers.into_iter().chain([marker]).flat_map(|line| line.split("inlined at"));
            return parts.filter_map(|part| Some((quoted(part).next()?, number_after(part, "\", line ")?))).collect();
        }
        // LLVM spells the chain out in a comment: `a.h:3:1 @[ k.cu:9:5 ]`.
        let in_comment = |part: &'a str| {
            let (file, line) = part.trim_matches([' ', ']']).rsplit_once(':')?.0.rsplit_once(':')?;
            Some((file, line))
        };
        if let Some((_, comment)) = marker.split_once(';') {
            return comment.split("@[").filter_map(in_comment).collect();
        }
        // PTX names the place of the call, whose own directive came earlier.
        let (mut chain, mut next) = (Vec::new(), Some(marker));
        while let Some(marker) = next.filter(|_| chain.len() < DEEPEST) {
            let [file, line, _] = numbers_of(marker);
            chain.extend(self.numbered.get(file).and_then(|file| quoted(file).last()).map(|file| (file, line)));
            let call = marker.find("inlined_at").map(|start| numbers_of(&marker[start..]));
            next = call.and_then(|call| above.find(|line| is_marker(line) && numbers_of(line) == call).copied());
        }
        chain
    }
}
