//! A finding as files: the compiler's input with a RUN line, ready for a bug report, then the kernel and the output.

use super::compiler::{Compiler, Emit, Product};
use super::judge::settings;
use crate::campaign::{Hit, Writeup};
use crate::check::describe_input;
use crate::error::Error;
use crate::format::{Format, shader};
use crate::kernel::Kernel;
use crate::outside::COMPILER;
use crate::shrink::commented;
use crate::uniformity::{Analysis, pins_of};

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
        let header = |mark: &str| commented(mark, &lines);
        let mut files = vec![(".simt".to_string(), (header("#") + &kernel.to_string()).into_bytes())];
        let ending = format!(".{}", self.extension());
        match self.emit {
            Emit::Simt => {}
            Emit::Llvm => files.insert(0, (ending, [header(";").as_bytes(), &source].concat())),
            Emit::Ptx | Emit::Glsl => files.insert(0, (ending, [header("//").as_bytes(), &source].concat())),
            Emit::Spirv => {
                // The same shader in GLSL is the one to read.
                let glsl = header("//") + &shader::write_glsl(kernel).map_err(|why| Error(why.0))?;
                files.splice(0..0, [(ending, source.clone()), (".comp".into(), glsl.into())]);
            }
        }
        if let Some(analysis) = &self.analysis
            && hit.machine != COMPILER
        {
            files.extend(self.wrong_code(analysis, kernel)?);
            return Ok(Writeup { files, replay: replay_of_claim(analysis, kernel) });
        }
        let output = if hit.machine == COMPILER { None } else { self.output(&source, true)?.ok() };
        let Some(output) = output else { return Ok(Writeup::of_breakdown(files, &self.tool)) };
        let extension = Format::of(&output).unwrap_or(Format::Program).extension();
        files.push((format!(".after.{extension}"), output.into()));
        let replay = [
            "warpcheck".into(),
            "validate".into(),
            format!("{{{}}}", files.len() - 2),
            format!("{{{}}}", files.len() - 1),
        ];
        Ok(Writeup { files, replay: replay.into() })
    }

    /// A module that is miscompiled because of the false claim about `kernel`, and its listing, if there is one.
    fn wrong_code(&self, analysis: &Analysis, kernel: &Kernel) -> Result<Vec<(String, Vec<u8>)>, Error> {
        let products = self.compile(std::slice::from_ref(kernel))?;
        let [Product::Claims(claimed, printed)] = &products[..] else { return Ok(Vec::new()) };
        let (_, Some(claim)) = claimed.check(&settings(kernel, 0)) else { return Ok(Vec::new()) };
        let Ok(wrong) = analysis.exploit(&printed.text, &kernel.interface.name, &claim, &kernel.interface)? else {
            return Ok(Vec::new());
        };
        let options = launch_and_pins(kernel).join(" ");
        let header = format!("; RUN: {}\n; {wrong}\n; warpcheck validate %s %t {options}\n", wrong.command.run_line());
        Ok(vec![(".wrong.ll".into(), (header + &wrong.source).into()), (".wrong.s".into(), wrong.listing.into())])
    }
}

/// The options that give IR the input of `kernel`.
fn launch_and_pins(kernel: &Kernel) -> Vec<String> {
    let mut words = match kernel.interface.launch.block {
        Some(block) => vec!["--threads".into(), block.to_string()],
        None => vec!["--lanes".into(), kernel.interface.lanes.to_string()],
    };
    for (option, name, values) in pins_of(&kernel.interface) {
        let values: Vec<String> = values.iter().map(u64::to_string).collect();
        words.extend([option.into(), format!("{name}={}", values.join(","))]);
    }
    words
}

fn replay_of_claim(analysis: &Analysis, kernel: &Kernel) -> Vec<String> {
    let opt = shlex::try_join(analysis.words().iter().map(String::as_str)).unwrap_or_default();
    let words = ["warpcheck", "check", "{0}", "--uniformity", &opt].map(String::from);
    words.into_iter().chain(launch_and_pins(kernel)).collect()
}
