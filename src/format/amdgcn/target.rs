//! What differs between processors, and between the modes that a descriptor or a caller sets.

use super::listing::{Function, Listing};
use super::syntax::Instruction;
use crate::kernel::{Processor, Signature};
use crate::transform::Unsupported;

#[derive(Clone, Copy)]
pub struct Target {
    /// 9 to 12.
    pub generation: u8,
    /// 32 or 64 lanes.
    pub wave: u32,
    /// How many neighbouring lanes `ds_bpermute` reaches.
    pub permute_reach: u32,
    /// Whether floats, and whether doubles, keep their subnormals at the start. `None` in a mode that is not modelled.
    pub keeps_subnormals: Option<[bool; 2]>,
    /// Whether a minimum or maximum with a signalling NaN is a NaN.
    pub is_ieee_mode: bool,
    /// Whether `clamp` turns a NaN into 0.
    pub clamps_nan: bool,
    /// Whether it is one of the data-centre processors, whose registers have error correction.
    pub has_ecc: bool,
    /// Whether a thread's three ids share v0.
    pub packs_thread_ids: bool,
    /// Whether plain accesses may have any address. Only the HSA runtime is known to choose that mode.
    pub allows_misalignment: bool,
    /// Whether an LDS access of several words goes wrong unless it is aligned to its size, as on gfx10.1.
    pub has_misaligned_lds_bug: bool,
}

/// Whether the two bits of a denormal mode keep subnormals. The modes that flush on one side only are not modelled.
pub fn keeps_subnormals(mode: u64) -> Option<bool> {
    matches!(mode, 0 | 3).then_some(mode == 3)
}

impl Function<'_> {
    /// The 9 of `gfx90a` or `gfx9-4-generic`.
    fn generation(&self) -> Option<u8> {
        let number = self.processor.trim_start_matches("gfx");
        match number.split_once('-') {
            Some((major, _)) => major.parse().ok(),
            None => number.get(..number.len().checked_sub(2)?)?.parse().ok(),
        }
    }

    fn is_one_of(&self, families: &[&str]) -> bool {
        families.iter().any(|start| self.processor.starts_with(start))
    }

    /// The lanes of the wave that it was compiled for, if it shows them.
    pub fn own_wave(&self) -> Option<u32> {
        if self.generation().is_none_or(|generation| generation < 10) {
            return Some(64);
        }
        if self.is_kernel {
            return Some(if self.setting("wavefront_size32", 1) == Some(0) { 64 } else { 32 });
        }
        // With no descriptor, the size of its masks tells.
        for line in &self.body {
            let Instruction { mnemonic, operands, .. } = Instruction::parse(line.text);
            let mask = match operands[..] {
                [first, _, _] if mnemonic.starts_with("v_cmp_") => first,
                [_, second, _, _, ..] if mnemonic.starts_with("v_") && mnemonic.contains("_co_") => second,
                [.., last] if mnemonic.starts_with("v_cndmask") => last,
                _ if mnemonic.ends_with("saveexec_b64") => return Some(64),
                _ if mnemonic.ends_with("saveexec_b32") => return Some(32),
                _ => continue,
            };
            if mask != "null" {
                return Some(if mask == "vcc" || mask == "exec" || mask.contains(':') { 64 } else { 32 });
            }
        }
        None
    }

    fn descriptor_keeps_subnormals(&self) -> Option<[bool; 2]> {
        if self.setting("float_round_mode_32", 0)? != 0 || self.setting("float_round_mode_16_64", 0)? != 0 {
            return None;
        }
        let floats = keeps_subnormals(self.setting("float_denorm_mode_32", 0)?)?;
        Some([floats, keeps_subnormals(self.setting("float_denorm_mode_16_64", 3)?)?])
    }
}

impl Listing<'_> {
    pub fn processor(&self, index: usize) -> Processor {
        let function = &self.functions[index];
        let wave = function.own_wave().or(self.usual_wave).unwrap_or(32);
        // gfx10 and gfx11 run a wave of 64 as two halves, and the crossbar spans one.
        Processor { wave, permute_reach: if matches!(function.generation(), Some(10 | 11)) { 32 } else { wave } }
    }

    /// A function that is no kernel runs in the modes of its caller, which only its `signature` knows.
    pub(super) fn target(&self, index: usize, signature: Option<&Signature>) -> Result<Target, Unsupported> {
        let function = &self.functions[index];
        // gfx12.5 has other rules for its registers and its addresses.
        let (Some(generation @ 9..=12), false) = (function.generation(), function.is_one_of(&["gfx125", "gfx12-5"]))
        else {
            return Err(Unsupported(format!("the processor `{}` is not of gfx9 to gfx12.0", function.processor)));
        };
        let (keeps_subnormals, is_ieee_mode) = match signature {
            Some(signature) if !function.is_kernel => {
                let by_default = !signature.convention.is_shader();
                (signature.keeps_subnormals, signature.is_ieee_mode.unwrap_or(by_default))
            }
            _ => (function.descriptor_keeps_subnormals(), function.number("ieee_mode", 1)? != 0),
        };
        let Processor { wave, permute_reach } = self.processor(index);
        let is_cdna2_or_later = function.is_one_of(&["gfx90a", "gfx94", "gfx95", "gfx9-4"]);
        Ok(Target {
            generation,
            wave,
            permute_reach,
            keeps_subnormals,
            // gfx12 has neither mode bit.
            is_ieee_mode: is_ieee_mode && generation < 12,
            clamps_nan: function.number("dx10_clamp", 1)? != 0,
            has_ecc: is_cdna2_or_later || function.is_one_of(&["gfx906", "gfx908"]),
            packs_thread_ids: is_cdna2_or_later || generation >= 11,
            allows_misalignment: self.is_hsa,
            has_misaligned_lds_bug: function.is_one_of(&["gfx101", "gfx10-1"])
                && function.number("workgroup_processor_mode", 1)? != 0,
        })
    }
}
