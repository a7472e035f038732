//! Runs code with a [`Reel`] looking on.
//!
//! Data operations reach the reel through a watcher. A machine's control instructions pass through no domain, so the
//! program itself is wrapped. Both then run under the usual driver, with its scheduler of warps.

use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::reel::Reel;
use crate::kernel::{Line, Op, Operand, WarpReg};
use crate::machine::{Body, Code, Executable, Execution, Field, Group, Guard, ListingLine, Pc, Status, Step};
use crate::run::{Runner, Watched, Watcher};
use crate::warp::{Domain, Mask, Trapped, Warp};

/// A program has to be `Sync`, and so the reel is behind a lock.
struct Camera<'a>(Mutex<Reel<'a>>);

impl<'a> Camera<'a> {
    fn reel(&self) -> MutexGuard<'_, Reel<'a>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watcher for &Camera<'_> {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        self.reel().before(op, active, warp);
    }

    fn after(&mut self, op: &Op, _: Mask, warp: &mut Warp) {
        self.reel().after(op, warp);
    }

    fn steers(&mut self, operand: Operand, lanes: Mask, warp: &Warp) {
        self.reel().steers(operand, lanes, warp);
    }
}

/// Gives the reel with the run on it, and the warp as the run left it.
pub fn record<'a>(runner: &Runner, warp: Warp, max_steps: u64, reel: Reel<'a>) -> (Reel<'a>, Warp) {
    let camera = Camera(Mutex::new(reel));
    let mut watched = Watched { warp, watcher: &camera };
    match runner.program() {
        None => runner.drive_concretely(&mut watched, max_steps),
        Some(program) => {
            let filmed = Filmed { program, camera: &camera, started: AtomicUsize::new(0) };
            Runner::of_program(&filmed, runner.origin).drive_concretely(&mut watched, max_steps)
        }
    };
    let warp = watched.warp;
    (camera.0.into_inner().unwrap_or_else(PoisonError::into_inner), warp)
}

struct Filmed<'f, 'a> {
    program: &'f dyn Executable,
    camera: &'f Camera<'a>,
    /// Warps are started in the order of their numbers.
    started: AtomicUsize,
}

struct FilmedWarp<'f, 'a> {
    execution: Box<dyn Execution + 'f>,
    camera: &'f Camera<'a>,
    number: usize,
}

impl Executable for Filmed<'_, '_> {
    fn start<'s>(&'s self, domain: &mut dyn Domain) -> Box<dyn Execution + 's> {
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        Box::new(FilmedWarp { execution: self.program.start(domain), camera: self.camera, number })
    }

    fn machine(&self) -> &'static str {
        self.program.machine()
    }

    fn is_lockstep(&self) -> bool {
        self.program.is_lockstep()
    }

    fn code(&self) -> &Code {
        self.program.code()
    }

    fn code_mut(&mut self) -> &mut Code {
        unreachable!("a runner holds only a shared reference to its program")
    }

    fn program(&self) -> &dyn Any {
        self.program.program()
    }

    fn len(&self) -> usize {
        self.program.len()
    }

    fn mnemonic(&self, pc: Pc) -> Option<&'static str> {
        self.program.mnemonic(pc)
    }

    fn stretch(&self, pc: Pc) -> &[Op] {
        self.program.stretch(pc)
    }

    fn line(&self, pc: Pc) -> Line {
        self.program.line(pc)
    }

    fn outline(&self, pc: Pc) -> (&Guard, Body<(Vec<Field>, usize)>) {
        self.program.outline(pc)
    }

    fn numbers_if_symmetric(&self) -> Option<Vec<WarpReg>> {
        self.program.numbers_if_symmetric()
    }

    fn listing(&self) -> Vec<ListingLine> {
        self.program.listing()
    }
}

impl Execution for FilmedWarp<'_, '_> {
    fn step(&mut self, domain: &mut dyn Domain) -> Trapped<Step> {
        let running = self.groups().iter().find(|group| group.status == Status::Running).map(|group| group.pc);
        self.camera.reel().start_instruction();
        let result = self.execution.step(domain);
        self.camera.reel().end_instruction((self.number, running), &result, &*self.execution, domain);
        result
    }

    fn save(&mut self) -> u32 {
        self.execution.save()
    }

    fn restore(&mut self, saved: u32) {
        self.execution.restore(saved);
    }

    fn saved_bytes(&self) -> usize {
        self.execution.saved_bytes()
    }

    fn is_at(&self, saved: u32) -> bool {
        self.execution.is_at(saved)
    }

    fn each_mask(&mut self, visit: &mut dyn FnMut(&mut Mask)) {
        self.execution.each_mask(visit);
    }

    fn groups(&self) -> Vec<Group> {
        self.execution.groups()
    }

    fn describe(&self) -> Vec<(String, String)> {
        self.execution.describe()
    }
}
