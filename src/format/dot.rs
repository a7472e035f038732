//! A kernel as a Graphviz graph.

use std::fmt::Write;

use crate::kernel::text::Spelling;
use crate::kernel::{Kernel, Terminator};

/// Text for the inside of a DOT string, where it must stay text.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}

pub fn write(kernel: &Kernel) -> String {
    let spelling = Spelling::of_kernel(kernel);
    let mut dot =
        format!("digraph \"{}\" {{\n    node [shape=box, fontname=monospace];\n", escaped(&kernel.interface.name));
    for (id, block) in kernel.blocks.iter_enumerated() {
        let code = block.ops.iter().map(|op| spelling.op(op)).chain([spelling.terminator(&block.terminator)]);
        let code: String = code.map(|line| format!("  {}\\l", escaped(&line))).collect();
        _ = writeln!(dot, "    b{} [label=\"{}:\\l{code}\"];", id.index(), escaped(&spelling.blocks[id]));
        for (side, next) in block.terminator.successors().enumerate() {
            let label = match &block.terminator {
                Terminator::Branch { .. } => ["true", "false"][side].into(),
                Terminator::Switch { cases, .. } => {
                    cases.get(side).map_or("default".into(), |(case, _)| case.to_string())
                }
                _ => String::new(),
            };
            _ = writeln!(dot, "    b{} -> b{} [label=\"{label}\"];", id.index(), next.index());
        }
        if let Some(callee) = block.terminator.callee() {
            _ = writeln!(dot, "    b{} -> b{} [label=\"call\", style=dashed];", id.index(), callee.index());
        }
    }
    dot + "}\n"
}
