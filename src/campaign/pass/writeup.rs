//! A finding as files: the compiler's input with a RUN line, ready for a bug report, then the kernel and the output.

use super::compiler::{Compiler, Emit};
use crate::campaign::{Hit, Writeup};
use crate::check::describe_input;
use crate::error::Error;
use crate::format::Format;
use crate::outside::COMPILER;

impl Compiler {
    pub fn write_up(&self, hit: &Hit) -> Result<Writeup, Error> {
        let kernel = &hit.sample.kernel;
        let source = self.source(std::slice::from_ref(kernel)).map_err(|why| Error(why.0))?;
        let input = describe_input(&kernel.interface);
        let lines = [
            format!("RUN: {}", self.tool.command().run_line()),
            format!("{} on {}: {}", hit.verdict, hit.machine, hit.message),
            format!(
                "lanes = {}{}{input}; other memory starts as 0",
                kernel.interface.lanes,
                if input.is_empty() { "" } else { ", " }
            ),
        ];
        let header = |mark: &str| {
            lines.iter().map(|line| format!("{mark} {}\n", line.replace(char::is_control, " "))).collect::<String>()
        };
        let mut files = vec![(".simt".to_string(), header("#") + &kernel.to_string())];
        if self.emit != Emit::Simt {
            let mark = if self.emit == Emit::Llvm { ";" } else { "//" };
            files.insert(0, (format!(".{}", self.extension()), header(mark) + &source));
        }
        let output = if hit.machine == COMPILER { None } else { self.output(&source, true)?.ok() };
        let Some(output) = output else {
            let words = self
                .tool
                .command()
                .words
                .into_iter()
                .map(|word| word.replace("{in}", "{0}").replace("{out}", "/dev/null"));
            return Ok(Writeup { files, replay: words.collect() });
        };
        let extension = Format::of(&output).unwrap_or(Format::Program).extension();
        files.push((format!(".after.{extension}"), output));
        let replay = [
            "warpcheck".into(),
            "validate".into(),
            format!("{{{}}}", files.len() - 2),
            format!("{{{}}}", files.len() - 1),
        ];
        Ok(Writeup { files, replay: replay.into() })
    }
}
