//! A GPU as compilers name it, and the machine that models it.

use std::fmt;
use std::str::FromStr;

/// The options by which nvcc and clang are told a GPU.
const OPTIONS: [&str; 7] = [
    "-arch",
    "--gpu-architecture",
    "-gencode",
    "--generate-code",
    "--cuda-gpu-arch",
    "--offload-arch",
    "--amdgpu-target",
];

/// Such as `sm_86` or `gfx942`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arch(String);

impl FromStr for Arch {
    type Err = String;

    fn from_str(text: &str) -> Result<Arch, String> {
        let arch = Arch(text.replace("compute_", "sm_"));
        let is_spelt_well = text.chars().all(|c| c.is_ascii_alphanumeric() || "_:+-".contains(c));
        let is_amd = text.strip_prefix("gfx").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if is_spelt_well && (is_amd || arch.compute_capability().is_some()) {
            return Ok(arch);
        }
        Err(format!("expected a GPU such as sm_86 or gfx942, not `{text}`"))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Arch {
    /// For CUDA that is the oldest GPU which every current toolkit knows.
    pub fn usual(is_hip: bool) -> Arch {
        Arch(if is_hip { "gfx942" } else { "sm_75" }.into())
    }

    pub fn is_amd(&self) -> bool {
        self.0.starts_with("gfx")
    }

    fn compute_capability(&self) -> Option<u32> {
        self.0.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
    }

    pub fn machine(&self) -> &'static str {
        match self.compute_capability() {
            None => "execmask",
            // Volta brought independent thread scheduling.
            Some(..70) => "stack",
            Some(_) => "barriers",
        }
    }

    /// Ten times a version of PTX that has this GPU, and warp syncs.
    pub(super) fn least_ptx(&self) -> u32 {
        match self.compute_capability() {
            None | Some(..=75) => 63,
            Some(..=86) => 71,
            Some(..=90) => 80,
            Some(_) => 88,
        }
    }

    /// The first GPU that a compiler's `flags` name, and the flags that name none.
    pub fn take_from(flags: &[String]) -> Result<(Option<Arch>, Vec<String>), String> {
        let (mut first, mut others, mut flags) = (None, Vec::new(), flags.iter());
        while let Some(flag) = flags.next() {
            let (name, value) = flag.split_once('=').map_or((&**flag, None), |(name, value)| (name, Some(value)));
            if !OPTIONS.contains(&name) {
                others.push(flag.clone());
                continue;
            }
            // `-gencode` takes `arch=compute_80,code=sm_80`, and clang takes lists.
            let value = value.or_else(|| flags.next().map(String::as_str)).unwrap_or_default();
            let arch = value.trim_start_matches("arch=").split(',').next().unwrap_or_default().parse()?;
            first.get_or_insert(arch);
        }
        Ok((first, others))
    }
}

#[test]
fn the_first_gpu_is_taken_out_of_the_flags() {
    let take = |line: &str| {
        let (arch, others) = Arch::take_from(&shlex::split(line).unwrap())?;
        Ok::<_, String>((arch.map(|arch| (arch.to_string(), arch.machine())), others.join(" ")))
    };
    assert_eq!(take("-DA=1 -arch sm_61 -O3"), Ok((Some(("sm_61".into(), "stack")), "-DA=1 -O3".into())));
    let two = "--generate-code=arch=compute_90a,code=[sm_90a] -gencode arch=compute_52,code=sm_52";
    assert_eq!(take(two), Ok((Some(("sm_90a".into(), "barriers")), String::new())));
    assert_eq!(take("--offload-arch=gfx90a,gfx1100"), Ok((Some(("gfx90a".into(), "execmask")), String::new())));
    assert!(take("-arch=native").is_err());
}
