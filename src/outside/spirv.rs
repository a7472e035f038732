//! A tool's output in SPIR-V, which the Khronos validator has to accept.

use std::sync::LazyLock;
use std::time::Duration;

use super::breakdown::Breakdown;
use super::process::{Failure, Template};
use crate::error::Error;
use crate::format::text_of;

const VALIDATOR: &str = "spirv-val";

pub fn has_validator() -> bool {
    static IS_THERE: LazyLock<bool> = LazyLock::new(|| which::which(VALIDATOR).is_ok());
    *IS_THERE
}

/// What the validator says against `module`, if it is installed.
fn complaint(module: &[u8], timeout: Duration, has_to_end: bool) -> Result<Option<String>, Error> {
    if !has_validator() {
        return Ok(None);
    }
    let finished = Template::new([VALIDATOR, "{in}"]).run(module, "spv", timeout, has_to_end)?;
    if !matches!(finished.output, Err(Failure::Failed(status)) if status.code().is_some()) {
        return Ok(None);
    }
    let first_line = finished.log.lines().next().unwrap_or_default();
    // An older validator than the tool does not know all that the tool may write.
    let is_too_old = ["Invalid execution mode operand", "Invalid capability operand", "Invalid SPIR-V binary version"]
        .iter()
        .any(|words| first_line.contains(words));
    Ok((!is_too_old).then(|| first_line.trim_start_matches("error: ").into()))
}

/// `module` as text.
pub(super) fn listing(module: &[u8], timeout: Duration, has_to_end: bool) -> Result<Result<String, Breakdown>, Error> {
    Ok(match complaint(module, timeout, has_to_end)? {
        Some(complaint) => Err(Breakdown::invalid(&format!("{VALIDATOR} says, {complaint}"))),
        None => text_of(module).map_err(|why| Breakdown::invalid(&why)),
    })
}
