//! Jumps to a computed address, as real code makes them for a switch or a return.

use smallvec::SmallVec;

use super::text::Fields;
use super::{Field, Label, Pc, Program};
use crate::kernel::{Operand, SyntaxError};
use crate::warp::{Domain, Mask, Trap, Trapped, group_by_value};

/// Written `address, 0xc0, first, 0x160, second`. Any other address is a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JumpTable {
    pub address: Operand,
    pub targets: Vec<(u64, Label)>,
}

impl JumpTable {
    /// Where each of `lanes` goes. The lowest lane's group is first.
    pub fn groups<C>(
        &self,
        program: &Program<C>,
        lanes: Mask,
        domain: &mut dyn Domain,
    ) -> Trapped<SmallVec<[(Pc, Mask); 2]>> {
        let resolve = |(address, lanes)| match self.targets.iter().find(|&&(at, _)| at == address) {
            Some(&(_, label)) => Ok((program.pc(label), lanes)),
            None => Err(Trap::fault(lanes, format!("a jump goes to {address:#x}, which is none of its targets"))),
        };
        group_by_value(self.address, lanes, domain)?.into_iter().map(resolve).collect()
    }

    pub fn fields(&self) -> Vec<Field> {
        let targets = self.targets.iter().flat_map(|&(at, label)| [Field::Operand(at.into()), Field::Label(label)]);
        [Field::Operand(self.address)].into_iter().chain(targets).collect()
    }

    pub fn read(fields: &mut Fields) -> Result<JumpTable, SyntaxError> {
        let mut table = JumpTable { address: fields.operand()?, targets: Vec::new() };
        while !fields.at_end() {
            table.targets.push((fields.literal()?, fields.label()?));
        }
        Ok(table)
    }
}
