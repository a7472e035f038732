//! Runs compute shaders on a Vulkan driver and compares the buffers with warpcheck's, or prints the driver's listing.
//!
//! docs/vulkan.md is its manual. It calls the `warpcheck` command, and uses nothing of the library.

mod compare;
mod device;
mod dispatch;
mod listing;
mod module;
mod pipeline;
mod probe;
mod radv;
mod sgprs;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::device::Device;
use crate::module::Module;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs compute shaders on a Vulkan driver, or prints what the driver compiles them to
#[derive(Parser)]
#[command(name = "vulkan")]
struct Options {
    /// Take the first device with this in its name
    #[arg(long, global = true, value_name = "TEXT", default_value = "", hide_default_value = true)]
    device: String,
    /// The size of a subgroup, if not the device's usual one
    #[arg(long, global = true, value_name = "LANES")]
    subgroup: Option<u32>,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Runs each file on the driver and on warpcheck's reference, and compares the final buffers
    Run(compare::Options),
    /// Prints the driver's assembly for a module. RADV's gets the header that warpcheck needs to read it.
    Listing {
        module: PathBuf,
        /// Print all that the driver tells, with its statistics and its intermediate forms
        #[arg(long)]
        all: bool,
    },
}

fn perform(options: &Options) -> Result<ExitCode> {
    let device = Device::open(&options.device, options.subgroup)?;
    match &options.task {
        Task::Run(options) => compare::run_all(&device, options),
        Task::Listing { module, all } => {
            let module = Module::read(module)?;
            let compiled = listing::compile(&device, &module)?;
            let text = match (all, device.is_radv) {
                (true, _) => compiled.everything(),
                (false, true) => radv::listing(&device, &module, &compiled)?,
                (false, false) => compiled.assembly()?.into(),
            };
            std::io::stdout().write_all(text.as_bytes())?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn main() -> ExitCode {
    perform(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
