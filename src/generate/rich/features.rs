//! What a rich kernel may have. Each kernel gets a few features only, so that none crowds out another, and so that
//! the faults of one do not hide those of the rest.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::generate::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Feature {
    Atomics,
    Collectives,
    Narrow,
    Wide,
    Vectors,
    Floats,
    Private,
    Shared,
    Calls,
    Spills,
    Constants,
    Sequences,
    UniformLoops,
    /// A kind of kernel of its own, which has no other feature.
    Skeleton,
}

impl Feature {
    /// How many of 64 kernels have it. What makes a compiler slow is rare.
    fn odds(self) -> u32 {
        use Feature::*;
        match self {
            Constants | UniformLoops => 36,
            Atomics => 20,
            Sequences => 16,
            Collectives => 10,
            Narrow | Wide | Vectors | Private => 6,
            Floats | Shared | Calls => 4,
            Spills => 1,
            Skeleton => 0,
        }
    }
}

/// The features of one kernel.
pub struct Features(Vec<Feature>);

impl Features {
    /// Whoever allows only a few wants to see those, and gets each in most kernels.
    pub fn draw(allowed: &[Feature], rng: &mut Rng) -> Features {
        let are_chosen = allowed.len() < Feature::VARIANTS.len();
        let least = if are_chosen { 48 / (allowed.len() as u32).div_ceil(3).max(1) } else { 0 };
        let mut features = allowed.to_vec();
        features.retain(|&feature| feature != Feature::Skeleton && rng.random_ratio(feature.odds().max(least), 64));
        let mut features = Features(features);
        // `llc` aborts where it optimizes an atomic beside convergence tokens, and each abort splits a batch.
        if features.has(Feature::Collectives) && !are_chosen && !rng.random_ratio(1, 32) {
            features.remove(Feature::Atomics);
        }
        features
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.0.contains(&feature)
    }

    pub fn remove(&mut self, feature: Feature) {
        self.0.retain(|&other| other != feature);
    }

    pub fn list(&self) -> &[Feature] {
        &self.0
    }
}
