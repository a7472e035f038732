//! Sizes past which input is refused. docs/limits.md lists them for users.

/// Lanes in a warp: a mask is one machine word.
pub const LANES: u32 = 64;
/// Threads in a block.
pub const THREADS: u32 = 1024;
/// Barriers of a block. Their ids count from 0.
pub const BLOCK_BARRIERS: u64 = 16;
/// Bytes in one input file.
pub const FILE_BYTES: u64 = 32 << 20;
/// Blocks in a kernel, also after calls are inlined.
pub const BLOCKS: usize = 100_000;
/// Operations in a kernel, also after calls are inlined.
pub const OPERATIONS: usize = 1_000_000;
/// Registers in a kernel or a machine program.
pub const REGISTERS: usize = 200_000;
/// Buffers in a kernel.
pub const BUFFERS: usize = 4096;
/// Bytes in all buffers together, private ones counted once a lane.
pub const MEMORY_BYTES: u64 = 16 << 20;
/// Cycles inside one another.
pub const NESTING: usize = 256;
/// Calls in progress in one lane.
pub const CALL_DEPTH: usize = 1024;
/// Bx registers in a machine program.
pub const BARRIERS: u16 = 4096;
