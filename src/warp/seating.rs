//! The warps that run side by side. They share one memory, and take turns in one [`Warp`].

use super::{Mask, Warp};
use crate::kernel::{Dimensions, Interface, Launch, Seat};

/// How the running threads are numbered. Warps count through all blocks, and a thread's number is its warp's times
/// `stride`, plus its lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seating {
    /// The lanes of a full warp.
    pub lanes: u32,
    pub stride: u32,
    /// Of one block.
    pub threads: u32,
    pub warps_per_group: u32,
    pub groups: u32,
    block: Dimensions,
    launch: Launch,
}

impl Seating {
    pub fn of(interface: &Interface) -> Seating {
        Seating {
            lanes: interface.lanes,
            stride: interface.hardware_lanes(),
            threads: interface.threads(),
            warps_per_group: interface.warps(),
            groups: interface.launch.running_groups(),
            block: interface.block(),
            launch: interface.launch,
        }
    }

    pub fn warps(&self) -> usize {
        (self.warps_per_group * self.groups) as usize
    }

    pub fn seat(&self, warp: usize) -> Seat {
        Seat { group: warp as u32 / self.warps_per_group, warp: warp as u32 % self.warps_per_group }
    }

    /// The warps of the block that `warp` is in.
    pub fn group_of(&self, warp: usize) -> std::ops::Range<usize> {
        let first = warp - warp % self.warps_per_group as usize;
        first..first + self.warps_per_group as usize
    }

    pub fn lanes_of(&self, warp: usize) -> Mask {
        Mask::first(self.lanes.min(self.threads - self.seat(warp).warp * self.lanes))
    }

    /// Whether blocks of the grid were left out.
    pub fn is_part_of_grid(&self) -> bool {
        self.launch.grid.count() > self.groups.into()
    }

    fn of_group(&self, group: u32) -> String {
        match self.groups {
            1 => String::new(),
            _ => format!(" of group {}", self.launch.grid.name_of(self.launch.running_group(group))),
        }
    }

    /// `lane 3` of a single warp. Else `thread 35`, or `thread (3, 2) of group 1`.
    pub fn name_thread(&self, thread: u32) -> String {
        let (seat, lane) = (self.seat((thread / self.stride) as usize), thread % self.stride);
        if self.warps() == 1 && self.block.0[1..] == [1, 1] {
            return format!("lane {lane}");
        }
        let place = self.block.place((seat.warp * self.lanes + lane).into());
        format!("thread {}{}", self.block.name_of(place), self.of_group(seat.group))
    }

    /// `warps 0-2 of group 1`. All of `warps` are in one block.
    pub fn name_warps(&self, warps: &[usize]) -> String {
        let mut runs: Vec<(u32, u32)> = Vec::new();
        for number in warps.iter().map(|&warp| self.seat(warp).warp) {
            match runs.last_mut() {
                Some((_, last)) if *last + 1 == number => *last = number,
                _ => runs.push((number, number)),
            }
        }
        let run =
            |&(first, last): &(u32, u32)| if first == last { first.to_string() } else { format!("{first}-{last}") };
        let numbers = runs.iter().map(run).collect::<Vec<_>>().join(", ");
        let group = warps.first().map_or(0, |&warp| self.seat(warp).group);
        format!("{} {numbers}{}", if warps.len() == 1 { "warp" } else { "warps" }, self.of_group(group))
    }

    /// `lanes 0-3`, and which warp they are of if there are several.
    pub fn name_lanes(&self, warp: usize, lanes: Mask) -> String {
        if self.warps() == 1 { lanes.to_string() } else { format!("{lanes} of {}", self.name_warps(&[warp])) }
    }
}

impl Warp {
    /// Puts the registers of `warp` in place, and its copies of private and shared memory.
    pub fn switch_to(&mut self, warp: usize) {
        if warp == self.current {
            return;
        }
        // The slot of the current warp holds nothing of use.
        std::mem::swap(&mut self.data.registers, &mut self.parked[self.current]);
        std::mem::swap(&mut self.data.registers, &mut self.parked[warp]);
        self.current = warp;
        self.lanes = self.seating.lanes_of(warp);
        let memory = &mut self.data.memory;
        (memory.first_thread, memory.group) = (warp as u32 * self.seating.stride, self.seating.seat(warp).group);
    }

    /// The number of the thread in `lane` of the current warp.
    #[inline]
    pub fn thread(&self, lane: u32) -> u32 {
        self.data.memory.first_thread + lane
    }
}
