//! End-to-end tests, which run the `warpcheck` binary as a user would.

mod amdgcn;
mod campaigns;
mod cases;
mod claims;
mod corpora;
mod docs;
mod fuzz;
mod inputs;
mod instructions;
mod litmus;
mod llvm;
mod model_checking;
mod nvidia;
mod one_checker;
mod page;
mod passes;
mod paths;
mod races;
mod rules;
mod shaders;
mod solver;
mod sources;
mod support;
mod sweeps;
mod vulkan;
