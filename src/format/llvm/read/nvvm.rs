//! The NVVM intrinsics that stand for one PTX instruction. Each is spelled as that, and read as inline PTX.

use super::calls::Site;
use super::types::{Class, Scalar, Shape};
use crate::kernel::FloatFormat;

/// The PTX type of a scalar or a pair. Integers are given without their letter.
fn type_of(scalars: &[Scalar]) -> Option<String> {
    let (of, pair) = (scalars.first()?, if scalars.len() == 2 { "x2" } else { "" });
    Some(match (of.class, of.format()) {
        (Class::Float, FloatFormat::Bfloat) => format!("bf16{pair}"),
        (Class::Float, _) => format!("f{}{pair}", of.width),
        _ => of.width.to_string(),
    })
}

/// The type that LLVM's names spell as in C.
fn c_type(letters: &str) -> Option<&'static str> {
    Some(match letters {
        "s" => "s16",
        "us" => "u16",
        "i" => "s32",
        "ui" => "u32",
        "ll" => "s64",
        "ull" => "u64",
        "h" | "f16" => "f16",
        "f" | "ff" => "f32",
        "d" => "f64",
        "bf16" => "bf16",
        "f16x2" => "f16x2",
        "bf16x2" => "bf16x2",
        "tf32" => "tf32",
        _ => return None,
    })
}

/// `$first` and those after it, `count` in all.
fn operands(first: usize, count: usize) -> String {
    (first..first + count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}

/// The words that are modifiers, each with its dot.
fn modifiers(words: &[&str]) -> String {
    let kept = words.iter().filter(|word| !matches!(**word, "f" | "d") && !word.contains(|c: char| c.is_ascii_digit()));
    kept.map(|word| format!(".{}", word.replace("nan", "NaN"))).collect()
}

/// The mnemonic of an instruction whose operands are the result and then the arguments.
fn arithmetic(words: &[&str], site: &Site) -> Option<String> {
    let (of, (&stem, rest)) = (type_of(&site.result)?, words.split_first()?);
    let is_float = site.result[0].class == Class::Float;
    let how = modifiers(rest);
    Some(match (stem, rest) {
        ("sqrt", ["f"]) => "sqrt.rn.f32".into(),
        ("add" | "sub" | "mul" | "fma" | "div" | "rcp" | "sqrt" | "rsqrt" | "neg", _) if is_float => {
            format!("{stem}{how}.{of}")
        }
        ("ex2" | "lg2" | "sin" | "cos" | "tanh", _) if is_float => format!("{stem}{how}.{of}"),
        ("fmin" | "fmax" | "fabs", _) if is_float => format!("{}{how}.{of}", &stem[1..]),
        ("saturate", _) => format!("cvt.sat{how}.{of}.{of}"),
        ("floor", _) => format!("cvt.rmi{how}.{of}.{of}"),
        ("ceil", _) => format!("cvt.rpi{how}.{of}.{of}"),
        ("trunc", _) => format!("cvt.rzi{how}.{of}.{of}"),
        ("round", _) => format!("cvt.rni{how}.{of}.{of}"),
        ("mul24", [letters]) => format!("mul24.lo.{}", c_type(letters)?),
        ("mulhi", [letters]) => format!("mul.hi.{}", c_type(letters)?),
        ("sad", [letters]) => format!("sad.{}", c_type(letters)?),
        ("idp4a", [a, b]) => format!("dp4a.{a}32.{b}32"),
        ("prmt", []) => "prmt.b32".into(),
        ("bmsk", [mode]) => format!("bmsk.{mode}.b32"),
        ("bitcast", _) => format!("mov.b{}", site.result[0].width),
        (_, [rounding, more @ ..]) => {
            let (from, to) = stem.split_once('2')?;
            let (from, to) = (c_type(from)?, c_type(to)?);
            let to_whole = if to.starts_with(['s', 'u']) { "i" } else { "" };
            format!("cvt.{rounding}{to_whole}{}.{to}.{from}", modifiers(more))
        }
        _ => return None,
    })
}

fn texture(words: &[&str], site: &Site) -> Option<String> {
    let geometry = match words {
        [shape, "array", ..] => format!("a{shape}"),
        _ => words.first()?.to_string(),
    };
    let has_level = words.contains(&"level");
    let coordinates = operands(5, site.args.len().checked_sub(1 + usize::from(has_level))?);
    let (level, last) = if has_level { (".level", format!(", ${}", 3 + site.args.len())) } else { ("", String::new()) };
    (!words.contains(&"grad"))
        .then(|| format!("tex{level}.{geometry}.v4.f32.f32 {{$0, $1, $2, $3}}, [$4, {{{coordinates}}}]{last}"))
}

/// The PTX for `llvm.nvvm.NAME`, whose operands are the results and then the arguments.
pub fn instruction(name: &str, site: &Site) -> Option<String> {
    let words: Vec<&str> = name.split('.').collect();
    let results = match &site.result_type.shape {
        Shape::Struct(fields) => fields.len(),
        _ => usize::from(!site.result.is_empty()),
    };
    let (all_results, arguments) = (operands(0, results), site.args.len());
    let of_argument = |position: usize| type_of(&site.args.get(position)?.scalars);
    let text = match words[..] {
        ["read", "ptx", "sreg", register] => format!("mov.b{} $0, %{register}", type_of(&site.result)?),
        ["d2i", "lo"] => "mov.b64 {$0, _}, $1".into(),
        ["d2i", "hi"] => "mov.b64 {_, $0}, $1".into(),
        ["lohi", "i2d"] => "mov.b64 $0, {$1, $2}".into(),
        ["match", "any", "sync", ..] => format!("match.any.sync.b{} $0, $2, $1", of_argument(1)?),
        ["match", "all", "sync", ..] => format!("match.all.sync.b{} $0|$1, $3, $2", of_argument(1)?),
        ["elect", "sync"] => "elect.sync $0|$1, $2".into(),
        ["redux", "sync", operation] => match operation.strip_prefix('u') {
            Some(operation) => format!("redux.sync.{operation}.u32 $0, $1, $2"),
            None => format!("redux.sync.{operation}.s32 $0, $1, $2"),
        },
        ["atomic", operation, "gen", kind, ..] | ["atomic", "load", operation, kind @ "32", ..] => {
            let letter = if kind == "f" { "" } else { "s" };
            format!("atom.{operation}.{letter}{} $0, [$1], {}", of_argument(1)?, operands(2, arguments - 1))
        }
        ["ldg" | "ldu", "global", ..] if site.result.len() == 1 => format!("ld.b{} $0, [$1]", site.result[0].width),
        ["cp", "async", "commit" | "wait", ..] => "cp.async.wait_all".into(),
        ["cp", "async", "mbarrier", "arrive", ref rest @ ..] => {
            format!("cp.async.mbarrier.arrive{} [$0]", if rest.contains(&"noinc") { ".noinc" } else { "" })
        }
        ["cp", "async", "ca" | "cg", "shared", "global", bytes] => format!("cp.async.generic [$0], [$1], {bytes}"),
        ["mbarrier", "init", ..] => "mbarrier.init [$0], $1".into(),
        ["mbarrier", "inval", ..] => "mbarrier.inval [$0]".into(),
        ["mbarrier", "arrive"] | ["mbarrier", "arrive", "shared"] => "mbarrier.arrive $0, [$1]".into(),
        ["mbarrier", "arrive", "drop"] | ["mbarrier", "arrive", "drop", "shared"] => {
            "mbarrier.arrive_drop $0, [$1]".into()
        }
        ["mbarrier", "test", "wait"] | ["mbarrier", "test", "wait", "shared"] => {
            "mbarrier.test_wait $0, [$1], $2".into()
        }
        ["isspacep", space] => format!("isspacep.{space} $0, $1"),
        ["tex", "unified", ref rest @ ..] if results == 4 => texture(rest, site)?,
        ["ldmatrix", "sync", "aligned", "m8n8", _, "b16", ..] => format!("ldmatrix {{{all_results}}}, [${results}]"),
        ["ldmatrix", "sync", "aligned", "m8n8", _, "trans", "b16", ..] => {
            format!("ldmatrix.trans {{{all_results}}}, [${results}]")
        }
        ["mma", ..] | ["wmma", _, "mma", ..] if results > 0 => format!("mma {{{all_results}}}"),
        ["wmma", shape, verb, matrix, layout, ref rest @ ..] => {
            let (has_stride, of) = (rest.first() == Some(&"stride"), rest.iter().find(|word| **word != "stride")?);
            let stride = if has_stride { format!(", ${}", results + arguments.checked_sub(1)?) } else { String::new() };
            let fields = if verb == "load" { format!("{{{all_results}}}, [${results}]") } else { "[$0], {}".into() };
            format!("wmma.{verb}.{matrix}.{layout}.{shape}.{of} {fields}{stride}")
        }
        _ => format!("{} {}", arithmetic(&words, site)?, operands(0, 1 + arguments)),
    };
    Some(text + ";")
}
