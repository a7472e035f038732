//! RADV's assembly, under a header with what the driver knows and does not print. docs/vulkan.md has its lines.

use std::fmt::Write;

use crate::Result;
use crate::device::Device;
use crate::listing::Compiled;
use crate::module::Module;
use crate::sgprs;

/// RADV's name of each chip, and LLVM's. The newest have LLVM's in RADV too.
#[rustfmt::skip]
const PROCESSORS: [(&str, &str); 24] = [
    ("VEGA10", "gfx900"), ("RAVEN", "gfx902"), ("VEGA12", "gfx904"), ("VEGA20", "gfx906"), ("RAVEN2", "gfx909"),
    ("RENOIR", "gfx90c"), ("NAVI10", "gfx1010"), ("NAVI12", "gfx1011"), ("NAVI14", "gfx1012"), ("NAVI21", "gfx1030"),
    ("NAVI22", "gfx1031"), ("NAVI23", "gfx1032"), ("VANGOGH", "gfx1033"), ("NAVI24", "gfx1034"),
    ("REMBRANDT", "gfx1035"), ("RAPHAEL_MENDOCINO", "gfx1036"), ("NAVI31", "gfx1100"), ("NAVI32", "gfx1101"),
    ("NAVI33", "gfx1102"), ("PHOENIX", "gfx1103"), ("PHOENIX2", "gfx1103"), ("STRIX1", "gfx1150"),
    ("STRIX_HALO", "gfx1151"), ("KRACKAN1", "gfx1152"),
];

/// For a device such as `AMD Radeon RX 6800 (RADV NAVI21)`. A chip that is not listed keeps its name.
fn processor(device: &str) -> String {
    let chip = device.rsplit_once("RADV ").map_or(device, |(_, chip)| chip).trim_end_matches(')');
    PROCESSORS.iter().find(|(name, _)| *name == chip).map_or(chip, |(_, processor)| processor).to_lowercase()
}

/// LLVM's disassembler leaves out the size of the clusters in which a swizzle rotates, so this takes its whole pattern
/// from the encoding. `None` for any other line.
fn with_whole_rotation(line: &str) -> Option<String> {
    let (code, rest) = line.split_once("swizzle(ROTATE,")?;
    let encoding = rest.split_once("; ")?.1;
    Some(format!("{code}0x{} ; {encoding}", encoding.get(4..8)?))
}

pub fn listing(device: &Device, module: &Module, compiled: &Compiled) -> Result<String> {
    let (processor, wave, [x, y, z]) = (processor(&device.name), compiled.subgroup, module.workgroup);
    let mut text = format!("; {}, {}\n", device.name, device.driver);
    writeln!(text, ".aco_shader {}", module.entry.to_string_lossy())?;
    writeln!(text, ".aco_processor {processor}")?;
    writeln!(text, ".aco_wave {wave}")?;
    writeln!(text, ".aco_workgroup {x},{y},{z}")?;
    writeln!(text, ".aco_lds {}", compiled.statistic("LDS size")?)?;
    writeln!(text, ".aco_scratch {}", compiled.statistic("Scratch size")? / u64::from(wave.max(1)))?;
    if !module.sets_float_modes {
        writeln!(text, ".aco_default_floats")?;
    }
    for set in module.sets() {
        let bindings = module.buffers.keys().filter(|(other, _)| *other == set);
        let bindings: Vec<String> = bindings.map(|(_, binding)| binding.to_string()).collect();
        writeln!(text, ".aco_set {set} {}", bindings.join(" "))?;
    }
    match sgprs::contents(device, module, compiled) {
        Ok(contents) => writeln!(text, ".aco_sgprs {}", contents.join(" "))?,
        Err(why) => writeln!(text, ".aco_unknown it is not known what its first scalar registers hold: {why}")?,
    }
    // The two halves of a wave then exchange values in registers that look like any others.
    let is_gfx10 = processor.starts_with("gfx10");
    if is_gfx10 && wave == 64 && compiled.form("ACO IR")?.contains("p_bpermute") {
        writeln!(text, ".aco_unknown it shuffles through shared VGPRs, which are not modelled: try --subgroup 32")?;
    }
    for line in compiled.form("Assembly")?.trim_end().lines() {
        writeln!(text, "{}", with_whole_rotation(line).as_deref().unwrap_or(line))?;
    }
    Ok(text)
}
