//! Finds out what RADV puts into a shader's first scalar registers.
//!
//! RADV passes only the inputs that are still used after its optimizations, in a fixed order. ACO's intermediate form
//! shows how many registers that takes, but not which inputs those are. So each input is probed: the shader is compiled
//! again with one more use of it. If that takes no more registers, the shader had it already. The inputs that are found
//! have to account for every register.

use rspirv::spirv::BuiltIn;

use crate::Result;
use crate::device::Device;
use crate::listing::{self, Compiled};
use crate::module::Module;
use crate::probe::{self, Input};

/// RADV passes no word of the push constants past this one in a register.
const LAST_WORD: u32 = 63;

/// How many scalar registers are set at the start.
fn count(compiled: &Compiled) -> Result<usize> {
    let start = compiled.form("ACO IR")?.lines().find(|line| line.contains("p_startpgm"));
    let start = start.ok_or("ACO's intermediate form has no `p_startpgm`")?;
    // Each is listed as `%67:s[0-1]` or `%68:s[2]`, and by some versions as `%68:s2`.
    let mut end = None;
    for rest in start.split(":s").skip(1) {
        let numbers = rest.split([']', ',', ' ']).next().unwrap_or_default();
        end = end.max(numbers.rsplit(['[', '-']).next().and_then(|last| last.parse::<usize>().ok()));
    }
    Ok(end.map_or(0, |last| last + 1))
}

/// The inputs that the module may use, in RADV's order.
fn candidates(module: &Module) -> Vec<Input> {
    let mut inputs: Vec<Input> = module.sets().into_iter().map(Input::Set).collect();
    if module.push_constants.is_some() {
        inputs.push(Input::PushMemory);
        inputs.extend((0..LAST_WORD).map(Input::PushWord));
    }
    if module.has_built_in(BuiltIn::NumWorkgroups) {
        inputs.push(Input::Grid);
    }
    if module.has_built_in(BuiltIn::WorkgroupId) || module.has_built_in(BuiltIn::GlobalInvocationId) {
        inputs.extend((0..3).map(Input::Group));
    }
    inputs.push(Input::Waves);
    inputs
}

/// The header's word for each of the `width` registers of `input`.
fn names(input: Input, width: usize) -> Result<Vec<String>> {
    Ok(match (input, width) {
        (Input::Set(set), 1) => vec![format!("set{set}")],
        (Input::PushMemory, 1) => vec!["push".into()],
        (Input::PushWord(word), 1) => vec![format!("push{}", 4 * word)],
        (Input::Grid, 2) => vec!["groups.lo".into(), "groups.hi".into()],
        (Input::Grid, 3) => vec!["groups.x".into(), "groups.y".into(), "groups.z".into()],
        (Input::Group(axis), 1) => vec![format!("group.{}", ["x", "y", "z"][axis as usize])],
        (Input::Waves, 1) => vec!["waves".into()],
        _ => return Err(format!("{input:?} takes {width} registers").into()),
    })
}

/// A word for each register, from s0 on.
pub fn contents(device: &Device, module: &Module, compiled: &Compiled) -> Result<Vec<String>> {
    let count_of = |module: Module| count(&listing::compile(device, &module)?);
    let (all, least) = (count(compiled)?, count_of(probe::alone(module, None)?)?);
    // Where scratch memory needs them, its address comes before all inputs, and the wave's offset into it after them.
    let (leading, trailing) = match least {
        0 => (0, 0),
        2 | 3 => (2, least - 2),
        _ => return Err(format!("an empty shader has {least} of them").into()),
    };
    let mut left = all.checked_sub(least).ok_or("an empty shader has more of them")?;
    // Once the registers run out, one push constant takes the place of another, and every one would seem to be used.
    if module.push_constants.is_some() && count_of(probe::before(module, Input::PushWord(LAST_WORD))?)? != all + 1 {
        return Err("the push constants fill them".into());
    }

    // The words of the push constants are tried last, so that most need no probe.
    let mut inputs: Vec<_> = candidates(module).into_iter().enumerate().collect();
    inputs.sort_by_key(|(_, input)| matches!(input, Input::PushWord(_)));
    let mut found = Vec::new();
    for (position, input) in inputs {
        if left == 0 {
            break;
        }
        // A built-in takes none where it is a constant, or where the hardware has another place for it.
        let width = match input {
            Input::PushMemory | Input::PushWord(_) => 1,
            _ => count_of(probe::alone(module, Some(input))?)?.saturating_sub(least),
        };
        if width == 0 {
            continue;
        }
        let probed = count_of(probe::before(module, input)?)?;
        if probed != all && probed != all + width {
            return Err(format!("a use of {input:?} changes which other inputs are used").into());
        }
        if probed == all {
            left = left.checked_sub(width).ok_or("the probes find more inputs than registers")?;
            found.push((position, names(input, width)?));
        }
    }
    if left > 0 {
        return Err(format!("no probe accounts for {left} of them").into());
    }
    found.sort();
    let scratch = |count| vec!["scratch".to_string(); count];
    Ok([scratch(leading), found.into_iter().flat_map(|(_, names)| names).collect(), scratch(trailing)].concat())
}
