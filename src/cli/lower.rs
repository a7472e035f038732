//! `lower`: a kernel as a machine's program, or in another language.

use std::fmt::Write;
use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::flags::{SEARCHES, Typed, choice};
use super::tuning::Tuning;
use super::{input, output};
use crate::error::Error;
use crate::format::{dot, llvm, promela, ptx, shader, text_of};
use crate::kernel::{Kernel, Name, Source};
use crate::machine::predicated::{self, Tables};
use crate::machine::{Kind, Unsupported};
use crate::report::{json, plain};

#[derive(Args)]
pub struct LowerArgs {
    /// A kernel
    file: PathBuf,
    /// A machine, or `simt`, `llvm`, `ptx`, `spirv`, `glsl`, `promela` or `dot`
    #[arg(long, value_name = "T")]
    to: String,
    /// The target of `--to llvm`
    #[arg(long, value_parser = choice::<llvm::Target>(), default_value = "amdgcn")]
    target: llvm::Target,
    /// Which kernel or function of the file
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Print one JSON object, with the text under `program`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tuning: Tuning,
}

/// The tables of if-conversion, as comments.
fn comments(tables: &Tables) -> String {
    let mut text = String::new();
    let mut line = |left: String, right: String| _ = writeln!(text, "# {}", plain(&format!("{left} = {right}")));
    let set = |items: &[Name]| format!("{{{}}}", items.iter().map(|item| &**item).collect::<Vec<_>>().join(", "));
    tables
        .dependences
        .iter()
        .for_each(|(block, edges)| line(format!("CD({block})"), format!("{{{}}}", edges.join(", "))));
    tables.guards.iter().for_each(|(block, guard)| line(format!("R({block})"), guard.to_string()));
    tables.defines.iter().for_each(|(guard, edges)| line(format!("K({guard})"), format!("{{{}}}", edges.join(", "))));
    line("A(START)".into(), set(&tables.initialized));
    tables.loops.iter().for_each(|(active, cleared)| line(format!("A(each trip under {active})"), set(cleared)));
    text
}

fn module(kernel: &Kernel) -> Result<Vec<u8>, Unsupported> {
    Ok(shader::bytes_of(&shader::write_spirv(kernel)?))
}

/// The text, and any more JSON keys.
fn translate(
    kernel: &Kernel,
    args: &LowerArgs,
    tuning: &Tuning,
) -> Result<Result<(String, serde_json::Value), Unsupported>, Error> {
    let text = match args.to.as_str() {
        "simt" => Ok(kernel.to_string()),
        "llvm" => llvm::write_module([(&*kernel.interface.name, kernel)], args.target),
        "ptx" => ptx::write([kernel]),
        "glsl" => shader::write_glsl(kernel),
        "spirv" => module(kernel).and_then(|bytes| text_of(&bytes).map_err(Unsupported)),
        "dot" => Ok(dot::write(kernel)),
        "promela" => promela::write(kernel),
        machine => (Kind::named(machine).map_err(|why| format!("--to names no language, and {why}"))?.lower)(
            kernel,
            &tuning.settings().options,
        )
        .map(|program| program.text()),
    };
    Ok(text.and_then(|text| match args.to.as_str() {
        "predicated" => predicated::tables(kernel).map(|tables| (text + "\n" + &comments(&tables), json!(tables))),
        _ => Ok((text, json!({}))),
    }))
}

pub fn lower(args: &LowerArgs, typed: &Typed) -> Result<u8, Error> {
    let of_running = ["machine", "sides", "lane-order", "max-steps", "samples", "races", "no-races"];
    typed.refuse(&[&of_running[..], &SEARCHES].concat(), "for `lower`, which runs nothing")?;
    typed.refuse_other_lowerings(&[&args.to], args.tuning.inject)?;
    if args.to != "llvm" {
        typed.refuse(&["target"], "without `--to llvm`")?;
    }
    if args.to == "spirv" || args.to == "glsl" {
        typed.refuse(&["arg", "buffer"], "for a shader, which gets its input when it runs")?;
    }
    let file = input::read(&args.file)?;
    let tuning = args.tuning.for_file(&file)?;
    let translated = match input::plain_source(&file, tuning.launch(), args.kernel.as_deref())? {
        Ok(Source { mut kernel, .. }) => {
            let settings = tuning.settings();
            input::verify_pins(&file, &settings, &kernel.interface)?;
            settings.pins.iter().for_each(|pin| pin.apply(&mut kernel.interface, 0));
            // A person gets the listing, and a file or a pipe the module itself.
            if args.to == "spirv"
                && !args.json
                && !std::io::stdout().is_terminal()
                && let Ok(bytes) = module(&kernel)
            {
                return output::print_bytes(&bytes).map(|()| 0);
            }
            translate(&kernel, args, &tuning)?
        }
        Err(why) => Err(why),
    };
    match translated {
        Ok((text, mut keys)) if args.json => {
            keys["program"] = text.into();
            output::print(&json::document(keys)).map(|()| 0)
        }
        Ok((text, _)) => output::print(&text).map(|()| 0),
        Err(Unsupported(why)) if args.json => {
            output::print(&json::document(json!({ "verdict": "unknown", "message": why }))).map(|()| 3)
        }
        Err(Unsupported(why)) => {
            output::tell(&format!("unknown: {}: {why}", file.path));
            Ok(3)
        }
    }
}
