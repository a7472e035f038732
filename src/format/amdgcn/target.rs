//! What differs between processors, and between the modes that a descriptor sets.

use super::listing::Function;
use crate::kernel::Processor;
use crate::transform::Unsupported;

#[derive(Clone, Copy)]
pub struct Target {
    /// 9, 10 or 11.
    pub generation: u8,
    /// 32 or 64 lanes.
    pub wave: u32,
    /// How many neighbouring lanes `ds_bpermute` reaches.
    pub permute_reach: u32,
    /// Whether floats round to nearest and keep their subnormals.
    pub has_ieee_floats: bool,
    /// Whether a minimum or maximum with a signalling NaN is a NaN.
    pub is_ieee_mode: bool,
    /// Whether it is one of the data-centre processors, whose registers have error correction.
    pub has_ecc: bool,
    /// Whether a thread's three ids share v0.
    pub packs_thread_ids: bool,
    /// Whether an LDS access of several words goes wrong unless it is aligned to its size, as on gfx10.1.
    pub has_misaligned_lds_bug: bool,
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

    pub fn processor(&self) -> Processor {
        let generation = self.generation().unwrap_or(0);
        let wave = if generation >= 10 && self.setting("wavefront_size32", 1) != Some(0) { 32 } else { 64 };
        // gfx10 and gfx11 run a wave of 64 as two halves, and the crossbar spans one.
        Processor { wave, permute_reach: if matches!(generation, 10 | 11) { 32 } else { wave } }
    }

    pub fn target(&self) -> Result<Target, Unsupported> {
        let Some(generation @ 9..=11) = self.generation() else {
            return Err(Unsupported(format!("the processor `{}` is not of gfx9 to gfx11", self.processor)));
        };
        let Processor { wave, permute_reach } = self.processor();
        let mut has_ieee_floats = true;
        for (mode, default, ieee) in
            [("round_mode_32", 0, 0), ("round_mode_16_64", 0, 0), ("denorm_mode_32", 0, 3), ("denorm_mode_16_64", 3, 3)]
        {
            has_ieee_floats &= self.number(&format!("float_{mode}"), default)? == ieee;
        }
        let is_cdna2_or_later = self.is_one_of(&["gfx90a", "gfx94", "gfx95", "gfx9-4"]);
        Ok(Target {
            generation,
            wave,
            permute_reach,
            has_ieee_floats,
            is_ieee_mode: self.number("ieee_mode", 1)? != 0,
            has_ecc: is_cdna2_or_later || self.is_one_of(&["gfx906", "gfx908"]),
            packs_thread_ids: is_cdna2_or_later || generation >= 11,
            has_misaligned_lds_bug: self.is_one_of(&["gfx101", "gfx10-1"])
                && self.number("workgroup_processor_mode", 1)? != 0,
        })
    }
}
